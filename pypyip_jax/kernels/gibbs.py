"""One collapsed Gibbs sweep over the labels, under any schedule."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from pypyip_jax.kernels.blocks import Blocks
from pypyip_jax.kernels.chromatic import chromatic_sweep
from pypyip_jax.kernels.noise import vertex_seeds
from pypyip_jax.kernels.sequential import Sequential, sequential_sweep
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact
from pypyip_jax.model.hyperparameters import Hyperparameters

Schedule = Sequential | Blocks


class SweepInfo(NamedTuple):
    """After `overflow` the sweep is no draw: replay it with the same key and a larger capacity."""

    overflow: Bool[Array, ""]
    moved: Int[Array, ""]
    passes: Int[Array, ""]  # summed over blocks; 1 for the sequential schedule


def gibbs_sweep(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    schedule: Schedule,
    hyperparameters: Hyperparameters,
    *,
    capacity: int | None,
) -> tuple[Int[Array, "vertices"], SweepInfo]:
    """Redraw every label from its conditional. This leaves p(z | X, α, θ, β) invariant.

    Labels lie below `capacity`, and come back numbered from 0 with no gaps. The sequential schedule also takes
    `capacity=None`: labels then lie below the number of vertices, and it never overflows.
    """
    if isinstance(schedule, Blocks) and schedule.shared is None:
        raise ValueError("Stale blocks do not sample the posterior. Use chromatic_blocks or Sequential.")
    return search_sweep(key, labels, arcs, schedule, hyperparameters, temperature=1, capacity=capacity)


def search_sweep(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    schedule: Schedule,
    hyperparameters: Hyperparameters,
    temperature: ArrayLike,
    *,
    capacity: int | None,
) -> tuple[Int[Array, "vertices"], SweepInfo]:
    """A sweep at any temperature, 0 being greedy, that also takes stale blocks."""
    seeds, old = vertex_seeds(key, len(labels)), compact(arcs, labels, capacity)
    temperature = jnp.asarray(temperature, hyperparameters.beta.dtype)
    if isinstance(schedule, Sequential):
        new, overflow = sequential_sweep(seeds, old, arcs, schedule, hyperparameters, temperature, capacity)
        passes = jnp.int32(1)
    elif capacity is None:
        raise ValueError("Blocks need a capacity: the most communities that a sweep can hold.")
    else:
        new, overflow, passes = chromatic_sweep(seeds, old, arcs, schedule, hyperparameters, temperature, capacity)
    info = SweepInfo(overflow, (new != old).sum(dtype=jnp.int32), passes)
    return compact(arcs, new, capacity or 2 * len(labels)), info
