"""Greedy merges of similar communities, all at once. For the search alone."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike
from jaxtyping import Array, Int, PRNGKeyArray

from pypyip_jax.kernels.halves import Wholes
from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact, sizes_and_totals
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.paper import PAPER

MATCHING_ROUNDS = 4
VOTES_PER_SLOT = 128
ONE_RANDOM_VOTE_IN = 32  # communities that share no column can still gain by merging


def merge(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    hyperparameters: Hyperparameters,
    forced: ArrayLike,
    *,
    capacity: int | None,
    likelihood: Likelihood = PAPER,
) -> Int[Array, "vertices"]:
    """Pair the communities up, and merge the pairs that gain, and a share `forced` of the others."""
    capacity = capacity or len(labels)
    seeds = jax.random.bits(key, (3, 2), jnp.uint32)
    target = _pair_up(seeds[:2], labels, arcs, capacity)[labels]
    wholes = Wholes.of(arcs, target, capacity, likelihood)
    gain_apart = wholes.greedy_gain(arcs, target != labels, hyperparameters)
    merging = ((gain_apart < 0) | noise.coin(seeds[2], jnp.arange(capacity), forced)) & wholes.allowed(arcs)
    return compact(arcs, jnp.where(merging[target], target, labels), capacity)


def _pair_up(seeds: Array, labels: Array, arcs: Arcs, capacity: int) -> Int[Array, "capacity"]:
    """Match similar communities in pairs, and return the lower slot of each one's pair.

    Two arcs drawn from one column are a vote to pair their heads' communities.
    """
    votes = min(max(len(arcs.heads) // 4, 1024), VOTES_PER_SLOT * capacity)
    arc_bits, other_bits = (noise.random_bits(seeds, jnp.arange(votes)) >> 1).astype(jnp.int32)
    arc = arc_bits % arcs.column_starts[-1]
    start, end = arcs.column_starts[arcs.columns[arc]], arcs.column_starts[arcs.columns[arc] + 1]
    at_random = jnp.arange(votes) % ONE_RANDOM_VOTE_IN == 0
    other = jnp.where(at_random, other_bits % arcs.column_starts[-1], start + other_bits % (end - start))
    ends = labels[arcs.heads[jnp.stack([arc, other])]].astype(jnp.int64)
    pair_codes = jnp.sort(ends.min(axis=0) * capacity + ends.max(axis=0))
    pairs = jnp.stack(jnp.divmod(pair_codes, capacity))
    run = jnp.cumsum(pair_codes != jnp.roll(pair_codes, 1), dtype=jnp.int32)
    support = jax.ops.segment_sum(jnp.ones_like(run), run, votes + 1)[run]

    # The noise lets later calls try other partners. A positive float's bits sort as it does, and the run breaks ties.
    totals = sizes_and_totals(arcs, labels, capacity)[1].astype(jnp.float32)
    jitter = noise.exponential(noise.random_bits(seeds[0, ::-1], run), jnp.dtype("float32"))
    similarity = support.astype(jnp.float32) * lax.rsqrt(totals[pairs].prod(axis=0)) * (0.5 + jitter)
    rank = similarity.view(jnp.int32).astype(jnp.int64) << 32 | run

    def match(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        target, free = carry
        offer = jnp.where(free[pairs].all(axis=0) & (pairs[0] != pairs[1]), rank, -1)
        best_offer = jnp.zeros(capacity, rank.dtype).at[pairs].max(offer)
        taken = jnp.where((best_offer[pairs] == offer).all(axis=0), pairs, capacity).astype(jnp.int32)
        return target.at[taken[1]].set(taken[0], mode="drop"), free.at[taken].set(False, mode="drop")

    unpaired = jnp.arange(capacity, dtype=jnp.int32), jnp.ones(capacity, bool)
    return lax.fori_loop(0, MATCHING_ROUNDS, match, unpaired)[0]
