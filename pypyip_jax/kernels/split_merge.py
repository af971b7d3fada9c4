"""Exact splits, merges and reshuffles of many communities at once.

Pairs of *anchors* are drawn without a look at the labels, and each claims its one or two communities. Their union
gets `TRIES` *launches*, which never see how it is cut now; each launch gives independent chances of joining the
second anchor. One cut is drawn from each launch, but a union that is cut now keeps that cut as its first. Picking
the whole union with weight π(whole), or cut t with π(cut_t) / (TRIES · q_t(cut_t)), is then a Gibbs step.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from pypyip_jax.kernels.halves import ACTIVE_SHARE, Wholes
from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact, repeatable_sum
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.loops import before, take
from pypyip_jax.model.paper import PAPER

TRIES = 2  # with two, a cut can give way to another without passing through the whole
PASSES, AVERAGED_PASSES = 5, 2
VERTICES_PER_PAIR, FEWEST_PAIRS, MOST_PAIRS = 4, 32, 4096
CLAIM_ROUNDS = 4
ONE_RANDOM_PAIR_IN = 8  # the others share a column
LEAST_CHANCE = 1e-5


class SplitMergeInfo(NamedTuple):
    """The diagnostics of one split-merge move.

    Attributes:
        overflow: Whether the slots ran out. The move is then no draw: replay it with the same key and more capacity.
        proposed: How many pairs of anchors got their communities, and so made a proposal.
        splits: How many communities were split.
        merges: How many pairs of communities were merged.
        reshuffles: How many pairs of communities were cut afresh.
    """

    overflow: Bool[Array, ""]
    proposed: Int[Array, ""]
    splits: Int[Array, ""]
    merges: Int[Array, ""]
    reshuffles: Int[Array, ""]


def split_merge(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    hyperparameters: Hyperparameters,
    *,
    capacity: int | None,
    likelihood: Likelihood = PAPER,
) -> tuple[Int[Array, "vertices"], SplitMergeInfo]:
    """Offer nearly every community a split, a merge or a reshuffle. This leaves p(z | X, hyperparameters) invariant.

    Args:
        key: The source of randomness.
        labels: Each vertex's community, below `capacity`.
        arcs: The network.
        hyperparameters: α, θ and the model's own.
        capacity: The most communities that the move can hold; None for as many as there are vertices.
        likelihood: The model.

    Returns:
        The new labels, numbered from 0 with no gaps, and what happened.
    """
    likelihood.check(hyperparameters, arcs)
    slots, labels = capacity or len(labels), compact(arcs, labels, capacity)
    seeds = jax.random.bits(key, (4 + TRIES * (PASSES + 4), 2), jnp.uint32)
    anchors = _draw_anchors(seeds[:3], arcs)
    active = _claim(labels[anchors], anchors[0] != anchors[1], slots)
    claimed = jnp.where(active, labels[anchors], slots)
    was_cut = claimed[0] != claimed[1]
    union = jnp.arange(slots, dtype=jnp.int32).at[claimed[1]].set(claimed[0], mode="drop")[labels]
    wholes, old_second = Wholes.of(arcs, union, slots, likelihood), union != labels
    pair = jnp.full(slots, len(active), jnp.int32).at[claimed[0]].set(_numbers(active), mode="drop")[union]
    pinned = jnp.zeros(len(labels), jnp.int32).at[jnp.where(active, anchors, len(labels))]
    sides = pinned.set(jnp.array([[-1], [1]], jnp.int32), mode="drop")

    def attempt(step: tuple[Array, Array]) -> tuple[Array, Array]:
        seeds, is_first = step
        fixed = sides
        if arcs.known is not None:  # a held group stays together, on a side that a coin picks
            coins = jnp.where(noise.coin(seeds[-2], arcs.known.groups, 0.5), 1, -1).astype(jnp.int32)
            fixed = jnp.where((sides == 0) & (arcs.known.groups >= 0), coins, sides)
        chances = _launch(seeds[:-2], wholes, arcs, hyperparameters, fixed, pair)
        kept = is_first & take(was_cut, pair)
        second = jnp.where(kept, old_second, noise.coin(seeds[-1], _numbers(labels), chances)) & arcs.present
        log_chances = jnp.log(jnp.where(second, chances, 1 - chances))
        possible = jnp.isfinite(log_chances) | ~arcs.present
        log_proposal = repeatable_sum(jnp.where(possible & arcs.present, log_chances, 0), union, slots)
        weight = wholes.gain(arcs, second, hyperparameters) - log_proposal
        if arcs.known is not None:  # a cut that this launch could not have made must stay
            weight = jnp.where(jax.ops.segment_min(possible, union, slots), weight, jnp.inf)
        return second, weight[claimed[0]] - jnp.log(TRIES)

    seconds, weights = lax.map(attempt, (seeds[4:].reshape(TRIES, -1, 2), jnp.arange(TRIES) == 0))
    weights = jnp.vstack([jnp.where(wholes.allowed(arcs)[claimed[0]], 0, -jnp.inf), weights])
    scores = weights + noise.gumbel(seeds[3], _numbers(weights.ravel()), weights.dtype).reshape(weights.shape)
    choice = _choose_in_turn(scores, active, was_cut, labels.max() + 1, hyperparameters)

    split = (choice > 0) & ~was_cut
    second_slot = jnp.where(was_cut, claimed[1], labels.max() + jnp.cumsum(split, dtype=jnp.int32))
    fits, chosen = second_slot < slots, take(choice, pair)
    second = (chosen > 0) & seconds[chosen - 1, _numbers(labels)] & take(fits, pair)
    new = jnp.where(second, take(second_slot, pair), union)
    counts = (mask.sum(dtype=jnp.int32) for mask in (active, split, was_cut & (choice == 0), was_cut & (choice > 1)))
    return compact(arcs, new, slots), SplitMergeInfo(jnp.any(split & ~fits), *counts)


def _draw_anchors(seeds: Array, arcs: Arcs) -> Int[Array, "2 pairs"]:
    """Random pairs of vertices, most of which share a column."""
    pairs = jnp.arange(min(max(len(arcs.degrees) // VERTICES_PER_PAIR, FEWEST_PAIRS), MOST_PAIRS))
    first_bits, arc_bits, other_bits = (noise.random_bits(seeds, pairs) >> 1).astype(jnp.int32)
    first, starts = first_bits % arcs.vertex_count, arcs.by_head.starts
    column = arcs.by_head.columns[starts[first] + arc_bits % jnp.maximum(starts[first + 1] - starts[first], 1)]
    start, end = arcs.column_starts[column], arcs.column_starts[column + 1]
    sharing = arcs.heads[start + other_bits % jnp.maximum(end - start, 1)]
    at_random = (arc_bits >> 20) % ONE_RANDOM_PAIR_IN == 0
    return jnp.stack([first, jnp.where(at_random, other_bits % arcs.vertex_count, sharing)])


def _claim(ends: Int[Array, "2 pairs"], waiting: Bool[Array, "pairs"], slots: int) -> Bool[Array, "pairs"]:
    """The pairs that get their communities: in each round, those that no earlier waiting pair touches.

    The same pairs would win after the move, because it leaves an anchor of the winner in each community.
    """
    numbers = _numbers(waiting)

    def one_round(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        active, waiting = carry
        earliest = jnp.full(slots, len(numbers), jnp.int32).at[ends].min(jnp.where(waiting, numbers, len(numbers)))
        wins = (earliest[ends] == numbers).all(axis=0)
        return active | wins, waiting & ~take(wins, earliest[ends]).any(axis=0)

    return lax.fori_loop(0, CLAIM_ROUNDS, one_round, (jnp.zeros_like(waiting), waiting))[0]


def _launch(
    seeds: Array, wholes: Wholes, arcs: Arcs, hyperparameters: Hyperparameters, fixed: Array, pair: Array
) -> Float[Array, "vertices"]:
    """Propose a cut, as each vertex's chance of joining the second half. `fixed` is −1 or 1 where that is settled."""
    vertices = _numbers(fixed)
    leaning = jax.ops.segment_sum(jnp.sign(wholes.store.nearby(arcs, fixed)), arcs.heads, len(fixed))
    # Those who lean to neither anchor all go one way, for a lopsided cut, or each toss a coin.
    bias = (noise.random_bits(seeds[0], pair) % 3).astype(jnp.float32) / 2
    second = jnp.where(leaning == 0, noise.coin(seeds[1], vertices, bias), leaning > 0)

    def reassign(second: Array, seed: Array) -> tuple[Array, Array]:
        second = jnp.where(fixed == 0, second, fixed > 0) & arcs.present
        chances = jax.nn.sigmoid(wholes.log_odds(arcs, second, hyperparameters))
        redrawn = noise.coin(seed, vertices, ACTIVE_SHARE * chances + (1 - ACTIVE_SHARE) * second)
        return redrawn, chances

    chances = lax.scan(reassign, second, seeds[2:])[1][-AVERAGED_PASSES:].mean(axis=0)
    return jnp.where(fixed == 0, noise.rounded_for_coin(jnp.clip(chances, LEAST_CHANCE, 1 - LEAST_CHANCE)), fixed > 0)


def _choose_in_turn(
    scores: Float[Array, "1+tries pairs"],
    active: Bool[Array, "pairs"],
    was_cut: Bool[Array, "pairs"],
    communities: Int[Array, ""],
    hyperparameters: Hyperparameters,
) -> Int[Array, "pairs"]:
    """Each pair's choice: 0 for the whole union, or the number of a cut, from 1.

    A cut's seat α + Kθ follows the choices before it, so passes find a fixed point.
    """

    def one_pass(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        guess, _ = carry
        others = communities + before((guess > 0).astype(jnp.int32) - was_cut) - was_cut
        log_seat = jnp.log(hyperparameters.new_seat(jnp.maximum(others, 1)))
        cuts = active & (scores[1:].max(axis=0) + log_seat > scores[0])
        choice = jnp.where(cuts, 1 + lax.argmax(scores[1:], 0, jnp.int32), 0)
        return choice, jnp.any(choice != guess)

    return lax.while_loop(lambda carry: carry[1], one_pass, (was_cut.astype(jnp.int32), jnp.bool_(True)))[0]


def _numbers(values: Array) -> Int[Array, "values"]:
    return jnp.arange(len(values), dtype=jnp.int32)
