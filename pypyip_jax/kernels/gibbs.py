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
from pypyip_jax.model.density import Hyperparameters
from pypyip_jax.model.partition import Partition

Schedule = Sequential | Blocks


class SweepInfo(NamedTuple):
    """After `overflow` the sweep is no draw: replay it with the same key and a larger capacity."""

    overflow: Bool[Array, ""]
    moved: Int[Array, ""]
    passes: Int[Array, ""]  # summed over blocks; 1 for the sequential schedule


def gibbs_sweep(
    key: PRNGKeyArray, partition: Partition, arcs: Arcs, schedule: Schedule, hyperparameters: Hyperparameters
) -> tuple[Partition, SweepInfo]:
    """Redraw every label from its conditional. This leaves p(z | X, α, θ, β) invariant."""
    if isinstance(schedule, Blocks) and schedule.shared is None:
        raise ValueError("Stale blocks do not sample the posterior. Use chromatic_blocks or Sequential.")
    return search_sweep(key, partition, arcs, schedule, hyperparameters, temperature=1)


def search_sweep(
    key: PRNGKeyArray,
    partition: Partition,
    arcs: Arcs,
    schedule: Schedule,
    hyperparameters: Hyperparameters,
    temperature: ArrayLike,
) -> tuple[Partition, SweepInfo]:
    """A sweep at any temperature, 0 being greedy, that also takes stale blocks."""
    arguments = vertex_seeds(key, len(partition.labels)), partition, arcs
    temperature = jnp.asarray(temperature, hyperparameters.beta.dtype)
    if isinstance(schedule, Blocks):
        swept, overflow, passes = chromatic_sweep(*arguments, schedule, hyperparameters, temperature)
    else:
        (swept, overflow), passes = sequential_sweep(*arguments, schedule, hyperparameters, temperature), jnp.int32(1)
    return swept, SweepInfo(overflow, (swept.labels != partition.labels).sum(dtype=jnp.int32), passes)
