"""Greedy splits of all communities at once. For the search alone."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from pypyip_jax.kernels.halves import ACTIVE_SHARE, Wholes
from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.paper import PAPER

PASSES = 6


def split(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    hyperparameters: Hyperparameters,
    forced: ArrayLike,
    *,
    capacity: int | None,
    likelihood: Likelihood = PAPER,
) -> Int[Array, "vertices"]:
    """Split the communities that gain, and a share `forced` of the others, while slots last. Labels are compact."""
    capacity, free = capacity or len(labels), True if arcs.known is None else arcs.known.groups < 0
    wholes = Wholes.of(arcs, labels, capacity, likelihood)
    seeds = jax.random.bits(key, (PASSES + 2, 2), jnp.uint32)

    def reassign(second: Array, seed: Array) -> tuple[Array, None]:
        preferred = wholes.log_odds(arcs, second, hyperparameters) > 0
        active = noise.coin(seed, jnp.arange(len(labels)), ACTIVE_SHARE)
        return jnp.where(active, preferred, second) & free, None

    second, _ = lax.scan(reassign, _first_cut(seeds[0], wholes, arcs), seeds[2:])
    gain = wholes.greedy_gain(arcs, second, hyperparameters)
    splitting = (gain > 0) | (jnp.isfinite(gain) & noise.coin(seeds[1], jnp.arange(capacity), forced))
    new_slot = labels.max() + jnp.cumsum(splitting, dtype=jnp.int32)
    return jnp.where(second & arcs.present & (splitting & (new_slot < capacity))[labels], new_slot[labels], labels)


def _first_cut(seed: Array, wholes: Wholes, arcs: Arcs) -> Bool[Array, "vertices"]:
    """Cut a third of the communities at random, and the others round one member, by the arcs that tie others to it."""
    labels, capacity = wholes.labels, len(wholes.sizes)
    draws = (noise.random_bits(seed, jnp.arange(len(labels))) >> 1).astype(jnp.int32) * arcs.present
    best_draw = jax.ops.segment_max(draws, labels, capacity)[labels]
    shared = wholes.store.nearby(arcs, draws == best_draw) > 0
    overlap = jax.ops.segment_sum(arcs.weights * shared, arcs.heads, len(labels))
    # In a dense community everyone shares something, so take those who share more than is usual.
    usual = jax.ops.segment_sum(overlap, labels, capacity) / wholes.totals
    return jnp.where(best_draw % 3 == 0, draws % 2 == 0, overlap > usual[labels] * arcs.degrees)
