"""One collapsed Gibbs sweep over the labels, under any schedule."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from pypyip_jax.kernels.blocks import Blocks
from pypyip_jax.kernels.chromatic import chromatic_sweep
from pypyip_jax.kernels.sequential import Sequential, sequential_sweep
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.noise import vertex_seeds
from pypyip_jax.model.paper import PAPER

Schedule = Sequential | Blocks


class SweepInfo(NamedTuple):
    """The diagnostics of one Gibbs sweep.

    Attributes:
        overflow: Whether the slots ran out. The sweep is then no draw: replay it with the same key and more capacity.
        moved: How many vertices changed their label.
        passes: The passes made, summed over blocks; 1 for the sequential schedule.
    """

    overflow: Bool[Array, ""]
    moved: Int[Array, ""]
    passes: Int[Array, ""]


def gibbs_sweep(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    schedule: Schedule,
    hyperparameters: Hyperparameters,
    *,
    capacity: int | None,
    likelihood: Likelihood = PAPER,
) -> tuple[Int[Array, "vertices"], SweepInfo]:
    """Redraw every label from its conditional. This leaves p(z | X, hyperparameters) invariant.

    Args:
        key: The source of randomness.
        labels: Each vertex's community, below `capacity`.
        arcs: The network.
        schedule: `Sequential()` for a CPU, or `chromatic_blocks` for a GPU.
        hyperparameters: α, θ and the model's own.
        capacity: The most communities that the sweep can hold. `Sequential` also takes None, and then never overflows.
        likelihood: The model.

    Returns:
        The new labels, numbered from 0 with no gaps, and what happened.

    Examples:
        >>> import jax
        >>> arcs, values = Arcs.from_matrix([[0, 1], [1, 0]]), Hyperparameters(*jnp.array([1.0, 0.1, 0.5]))
        >>> gibbs_sweep(jax.random.key(0), jnp.array([0, 0]), arcs, Sequential(), values, capacity=4)[0].shape
        (2,)
    """
    if isinstance(schedule, Blocks) and not schedule.exact:
        raise ValueError("Stale blocks do not sample the posterior. Use chromatic_blocks or Sequential.")
    return search_sweep(
        key, labels, arcs, schedule, hyperparameters, temperature=1, capacity=capacity, likelihood=likelihood
    )


def search_sweep(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    schedule: Schedule,
    hyperparameters: Hyperparameters,
    temperature: ArrayLike,
    *,
    capacity: int | None,
    likelihood: Likelihood = PAPER,
) -> tuple[Int[Array, "vertices"], SweepInfo]:
    """A sweep at any temperature, 0 being greedy, that also takes stale blocks."""
    likelihood.check(hyperparameters, arcs)
    seeds, old = vertex_seeds(key, len(labels)), compact(arcs, labels, capacity)
    temperature = jnp.asarray(temperature, hyperparameters.dtype)
    if isinstance(schedule, Sequential):
        new, overflow = sequential_sweep(seeds, old, arcs, schedule, hyperparameters, temperature, capacity, likelihood)
        passes = jnp.int32(1)
    elif capacity is None:
        raise ValueError("Blocks need a capacity: the most communities that a sweep can hold.")
    elif schedule.model != likelihood.name:
        raise ValueError(f"These blocks are laid out for the {schedule.model} model. Give them the same `likelihood`.")
    else:
        new, overflow, passes = chromatic_sweep(
            seeds, old, arcs, schedule, hyperparameters, temperature, capacity, likelihood
        )
    info = SweepInfo(overflow, (new != old).sum(dtype=jnp.int32), passes)
    return compact(arcs, new, capacity or 2 * len(labels)), info
