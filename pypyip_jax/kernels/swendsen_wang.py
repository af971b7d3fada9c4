"""An exact move of whole clusters, after Barbu and Zhu's Swendsen–Wang cuts (2005).

A *rate* is drawn without a look at the labels, and each arc inside a community is bonded with chance 1 − exp(−rate).
Given the bonds, each cluster lies within a community, and a partition's weight is its posterior times exp(−rate) for
each inner arc that has no bond. Redrawing the clusters' labels in turn under that weight is a Gibbs sweep.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from pypyip_jax.kernels.bonds import clusters_at_once, clusters_in_turn, draw_bonds
from pypyip_jax.kernels.cluster_turn import NO_MEMBER, Communities, Members, Rules, enrol, holds_known, redraw
from pypyip_jax.kernels.gibbs import Schedule
from pypyip_jax.kernels.sequential import Sequential
from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.loops import before, get, in_order, native_loop, take
from pypyip_jax.model.stores.interfaces import Block
from pypyip_jax.model.stores.sums import SIZE, BlockLinks, BlockSums, Sums
from pypyip_jax.model.sums import SumsLikelihood

# A link is two arcs. The rates run from half a bond for each vertex to bonds on nearly all inner links.
FEWEST_BONDS_PER_VERTEX, HIGHEST_RATE = 0.5, 1.25
BLOCKS = 8  # of clusters, on the parallel schedule


class ClusterInfo(NamedTuple):
    """The diagnostics of one move of clusters.

    Attributes:
        overflow: Whether the slots ran out. The move is then no draw: replay it with the same key and more capacity.
        clusters: How many clusters the bonds made.
        moved: How many vertices changed their label.
    """

    overflow: Bool[Array, ""]
    clusters: Int[Array, ""]
    moved: Int[Array, ""]


def swendsen_wang(
    key: PRNGKeyArray,
    labels: Int[Array, "vertices"],
    arcs: Arcs,
    schedule: Schedule,
    hyperparameters: Hyperparameters,
    *,
    capacity: int | None,
    likelihood: Likelihood,
) -> tuple[Int[Array, "vertices"], ClusterInfo]:
    """Bond linked members at random, and redraw each cluster's label. This leaves p(z | X, hyperparameters) invariant.

    Args:
        key: The source of randomness.
        labels: Each vertex's community, below `capacity`.
        arcs: The network.
        schedule: With `Sequential()` clusters take turns, as suits a CPU. With any blocks, many are redrawn at once.
        hyperparameters: α, θ and the model's own.
        capacity: The most communities that the move can hold. `Sequential` also takes None, and then never overflows.
        likelihood: A `SumsLikelihood`, such as the assortative model.

    Returns:
        The new labels, numbered from 0 with no gaps, and what happened.
    """
    if not isinstance(likelihood, SumsLikelihood):
        raise ValueError(f"Clusters move only under a `SumsLikelihood`, which the {likelihood.name} model is not.")
    likelihood.check(hyperparameters, arcs)
    rate_key, seed_key = jax.random.split(key)
    seeds, old = jax.random.bits(seed_key, (2, 2), jnp.uint32), compact(arcs, labels, capacity)
    rate = _draw_rate(rate_key, arcs).astype(hyperparameters.dtype)
    bonds = draw_bonds(seeds[0], old, arcs, rate)
    rules = Rules(seeds[1], arcs, Sums.of(likelihood, arcs), hyperparameters, rate)
    if isinstance(schedule, Sequential):
        clusters = clusters_in_turn(bonds, arcs)
        new, overflow = _redraw_in_turn(old, clusters, rules), jnp.bool_(False)
    elif capacity is None:
        raise ValueError("Blocks need a capacity: the most communities that a move can hold.")
    else:
        clusters = clusters_at_once(bonds, arcs)
        new, overflow = _redraw_in_blocks(old, clusters, rules, capacity)
    counts = (((mask & arcs.present).sum(dtype=jnp.int32)) for mask in (clusters == jnp.arange(len(old)), new != old))
    new = compact(arcs, new, max(len(old) + 1, capacity or 0))
    return new, ClusterInfo(overflow | (new.max() >= (capacity or len(old))), *counts)


def _draw_rate(key: PRNGKeyArray, arcs: Arcs) -> Float[Array, ""]:
    """A log-uniform rate, so that clusters of every scale get their turn."""
    lowest = FEWEST_BONDS_PER_VERTEX / 2 * arcs.vertex_count / jnp.maximum(arcs.degrees.sum(), arcs.vertex_count)
    return lowest * (HIGHEST_RATE / lowest) ** jax.random.uniform(key, dtype=jnp.float32)


def _movable(clusters: Array, arcs: Arcs) -> Bool[Array, "vertices"]:
    """Whether each vertex names a cluster that holds no known label."""
    names = arcs.present & (clusters == jnp.arange(len(clusters)))
    return names & ~holds_known(clusters, arcs)


def _redraw_in_turn(labels: Array, clusters: Array, rules: Rules) -> Int[Array, "vertices"]:
    arcs, nobody = rules.arcs, jnp.full((2, len(labels)), NO_MEMBER, jnp.int32)
    sides = jnp.zeros_like(labels) if arcs.known is None else arcs.known.sides
    movable = _movable(clusters, arcs)
    start = Communities.of(labels, sides, arcs, rules.sums), *nobody
    inputs = clusters, jnp.nonzero(movable, size=len(labels))[0].astype(jnp.int32), movable.sum(dtype=jnp.int32), rules
    return native_loop(jnp.minimum(arcs.vertex_count, 1), _take_turns, start, inputs, lambda end: end[0].labels)


def _take_turns(_: Array, start: tuple, clusters: Array, order: Array, turns: Array, rules: Rules) -> tuple:
    """List each cluster's members, and give a turn to the first `turns` clusters in this order."""

    def list_member(vertex: Array, lists: tuple[Array, Array]) -> tuple[Array, Array]:
        return enrol(vertex, get(clusters, vertex), *lists)[:2]

    firsts, nexts = lax.fori_loop(jnp.int32(0), rules.arcs.vertex_count, list_member, start[1:])

    @in_order
    def take_turn(turn: Array, communities: Communities) -> Communities:
        return redraw(communities, Members(get(firsts, get(order, turn)), nexts), rules, turn, 1)[0]

    return lax.fori_loop(jnp.int32(0), turns, take_turn, start[0]), firsts, nexts


def _redraw_in_blocks(labels: Array, clusters: Array, rules: Rules, capacity: int) -> tuple[Array, Bool[Array, ""]]:
    """Redraw a block of clusters at a time, by passes to a fixed point as in `chromatic_sweep`."""
    (seed, arcs, sums, hyperparameters), vertices = rules[:4], len(labels)
    slots, size, movable = jnp.arange(capacity, dtype=jnp.int32), -(-vertices // BLOCKS), _movable(clusters, arcs)
    ends, others, kinds, weights = sums.links_from_both_ends(arcs)
    ends, others = clusters[ends], clusters[others]
    contracted = sums.replace(by_vertex=sums.by_slot(arcs, clusters, vertices))

    def redraw_block(carry: tuple, first: Array) -> tuple[tuple, None]:
        labels, store, overflow = carry
        members, inside = first + jnp.arange(size, dtype=jnp.int32), (first <= ends) & (ends < first + size)
        earlier = jnp.where((first <= others) & (others < ends), others - first, -1)
        layout = BlockLinks(jnp.where(inside & (ends != others), ends - first, size), others, earlier, kinds, weights)
        old, free = take(labels, members), take(movable, members)
        block = Block(members, old, slots == old[:, None], labels, layout, None, arcs, hyperparameters)
        seeds = noise.random_bits(seed, 2 * members[:, None] + jnp.arange(2, dtype=jnp.int32))

        def one_pass(guess: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            rows, entries = store.seen(block, guess[0])
            vacant = rows[..., SIZE] == 0
            opening = jnp.where((vacant & block.own).any(axis=1), old, vacant.argmax(axis=1))
            is_new = vacant & (slots == opening[:, None])
            scores = rules.log_weights(rows, entries, (~vacant).sum(axis=1, keepdims=True))
            scores += noise.gumbel(seeds, jnp.where(is_new, noise.NEW_COMMUNITY, slots), scores.dtype)
            allowed = is_new | (~vacant & _on_own_side(block, guess[0], clusters))
            new = jnp.where(free, lax.argmax(jnp.where(allowed, scores, -jnp.inf), 1, jnp.int32), old)
            return new, jnp.any(new != guess[0]), jnp.any(free & ~vacant.any(axis=1))

        new, _, full = lax.while_loop(lambda guess: guess[1], one_pass, (old, jnp.bool_(True), jnp.bool_(False)))
        return (labels.at[members].set(new, mode="drop"), store.after(block, new), overflow | full), None

    start = labels, BlockSums(sums=contracted, by_slot=sums.by_slot(arcs, labels, capacity)), jnp.bool_(False)
    (labels, _, overflow), _ = lax.scan(redraw_block, start, jnp.arange(0, vertices, size, dtype=jnp.int32))
    return labels[clusters], overflow


def _on_own_side(block: Block, guess: Array, clusters: Array) -> Bool[Array, "positions capacity"] | bool:
    """Whether each occupied slot is on each cluster's side, once those before it have made their guessed moves."""
    if block.arcs.known is None:
        return True
    slots, second = jnp.arange(block.own.shape[1]), block.arcs.known.sides * (clusters == jnp.arange(len(clusters)))
    own = take(second, block.members)[:, None]
    moves = own * ((slots == guess[:, None]).astype(jnp.int32) - block.own)
    return (jax.ops.segment_sum(second, block.labels, len(slots)) + before(moves) > 0) == (own > 0)
