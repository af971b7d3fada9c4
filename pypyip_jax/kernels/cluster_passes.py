"""Move whole clusters all at once, as suits a GPU. For the search alone.

In a *pass* every cluster picks a community from the offers that it would get in its turn, blind to the others' picks,
and half of the clusters move. No table has a side as long as the number of communities, so there can be any number.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.kernels.cluster_turn import Rules, holds_known
from pypyip_jax.kernels.clusters import Anneal
from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import before, read
from pypyip_jax.model.stores.block_layout import NOTHING
from pypyip_jax.model.stores.sums import SIZE, Sums

PASSES_PER_SWEEP = 2
NO_BID = jnp.iinfo(jnp.int64).min


class Contracted(NamedTuple):
    """The clusters, and their links from both ends. In a hash table, a cluster has one *cell* for each link."""

    clusters: Int[Array, "vertices"]  # each vertex's
    parents: Int[Array, "vertices"]
    members: Int[Array, "clusters"]  # one of each
    own: Float[Array, "clusters rows"]  # its sums
    ends: Int[Array, "links"]  # the vertex at this end
    others: Int[Array, "links"]  # and at the other
    ties: Int[Array, "links kinds"]  # 0 inside a cluster, and between two parents
    first_cells: Int[Array, "clusters"]
    cell_counts: Int[Array, "clusters"]
    owners: Int[Array, "cells"]  # the cluster of each

    @classmethod
    def of(cls, clusters: Array, parents: Array, rules: Rules) -> Contracted:
        """The network with these clusters, and without the links between two of the `parents`."""
        arcs, sums, numbers = rules.arcs, rules.sums, jnp.arange(len(clusters), dtype=jnp.int32)
        members = jnp.zeros_like(numbers).at[jnp.where(arcs.present, clusters, NOTHING)].max(numbers, mode="drop")
        # Arcs are sorted by tail, so with the tail as this end a vertex's links lie together.
        others, ends, kinds, weights = sums.links_from_both_ends(arcs)
        weights *= (read(clusters, ends) != read(clusters, others)) & (read(parents, ends) == read(parents, others))
        ties, counts = (
            weights[:, None] * (kinds[:, None] == jnp.arange(sums.kinds)),
            _by_cluster(jnp.sign(weights), ends, clusters),
        )
        starts = jnp.zeros_like(ends).at[jnp.where(counts > 0, before(counts), NOTHING)].set(numbers, mode="drop")
        own = sums.by_slot(arcs, clusters, len(clusters))
        return cls(clusters, parents, members, own, ends, others, ties, before(counts), counts, lax.cummax(starts))

    def cell(self, seed: Array, clusters: Array, slots: Array) -> Int[Array, "..."]:
        """The cell in which each of these clusters looks for its ties to a slot."""
        counts = jnp.maximum(read(self.cell_counts, clusters), 1).astype(jnp.uint32)
        return read(self.first_cells, clusters) + (noise.random_bits(seed, slots) % counts).astype(jnp.int32)

    def filled(
        self, seeds: Array, slots: Array, wanted: Array
    ) -> tuple[Int[Array, "links"], Int[Array, "links kinds"]]:
        """Each cell's slot, or −1, and its cluster's ties to that slot, from the `wanted` links.

        Where two slots meet in a cell, a random link decides, so the one with more links is likelier to be offered.
        """
        cells = jnp.where(wanted, self.cell(seeds[0], read(self.clusters, self.ends), slots), NOTHING)
        lots = noise.random_bits(seeds[1], jnp.arange(len(slots), dtype=jnp.int32)).view(jnp.int32)
        winners = _slot_of(jnp.full(len(slots), NO_BID).at[cells].max(_bid(lots, slots), mode="drop"))
        cells = jnp.where(read(winners, cells) == slots, cells, NOTHING)
        return winners, jnp.zeros_like(self.ties).at[cells].add(self.ties, mode="drop")


def move_clusters_at_once(
    seed: UInt32[Array, "2"],
    labels: Int[Array, "vertices"],
    clusters: Int[Array, "vertices"],
    parents: Int[Array, "vertices"],
    arcs: Arcs,
    hyperparameters: Hyperparameters,
    anneal: Anneal,
    sums: Sums,
) -> Int[Array, "vertices"]:
    """What `move_clusters` does, in passes. It needs 64-bit types."""
    rules = Rules(seed, arcs, sums, hyperparameters, None, anneal.prior, anneal.must_join)
    contracted, count = Contracted.of(clusters, parents, rules), len(labels)
    numbers, exists = jnp.arange(count, dtype=jnp.int32), contracted.own[:, SIZE] > 0
    free = exists & ~holds_known(clusters, arcs)
    annealed, most = (PASSES_PER_SWEEP * sweeps for sweeps in (anneal.sweeps, anneal.sweeps + anneal.greedy))

    def one_pass(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        done, labels, _ = carry
        cooled = anneal.hottest + (anneal.coolest - anneal.hottest) * done.astype(jnp.float32) / jnp.maximum(
            annealed, 1
        )
        seeds = noise.random_bits(seed, 10 * done + jnp.arange(10, dtype=jnp.int32)).reshape(5, 2)
        temperature, old = jnp.where(done < annealed, cooled, 0), labels[contracted.members]
        picks = picks_of(seeds, labels, contracted, rules, temperature)
        restless = free & (picks != old)
        turns = noise.random_bits(seed[::-1] + (done // PASSES_PER_SWEEP).astype(jnp.uint32), numbers)
        leaving = restless & (turns % PASSES_PER_SWEEP == (done % PASSES_PER_SWEEP).astype(jnp.uint32))
        # Two lone clusters would swap for ever, so none joins a community that all its members leave.
        lasts = jnp.zeros(2 * count, bool).at[count:].set(True)
        lasts = lasts.at[jnp.where(exists & ~leaving, old, NOTHING)].set(True, mode="drop")
        new = jnp.where(leaving & read(lasts, picks), picks, old)
        return done + 1, compact(arcs, new[clusters], 2 * count), restless.any()

    def goes_on(carry: tuple[Array, Array, Array]) -> Bool[Array, ""]:
        return (carry[0] < annealed) | ((carry[0] < most) & carry[2])

    return lax.while_loop(goes_on, one_pass, (jnp.int32(0), labels, jnp.bool_(True)))[1]


def picks_of(
    seeds: UInt32[Array, "5 2"], labels: Array, links: Contracted, rules: Rules, temperature: Array
) -> Int[Array, "clusters"]:
    """The slot that each cluster likes best. That of a new community is past all others, and the cluster's own."""
    clusters, parents, members, own = links[:4]
    sums, count, dtype = rules.sums, len(labels), rules.hyperparameters.dtype
    numbers, old, slots = jnp.arange(count, dtype=jnp.int32), labels[members], read(labels, links.others)
    inside = slots == read(labels, links.ends)
    ties_at_home = _by_cluster(links.ties * inside[:, None], links.ends, clusters)
    by_slot = jax.ops.segment_sum(sums.linked(own, ties_at_home / 2), jnp.where(own[:, SIZE] > 0, old, NOTHING), count)
    left = read(by_slot, old) - sums.linked(own, ties_at_home)
    is_lone, by_slot, own = left[:, SIZE] == 0, by_slot.astype(dtype), own.astype(dtype)

    def bids(clusters: Array, slots: Array, rows: Array, ties: Array) -> Int[Array, "..."]:
        scores = rules.log_weights(rows, sums.linked(read(own, clusters), ties), labels.max() + 1 - is_lone[clusters])
        own_seeds = jnp.stack([noise.random_bits(seed, clusters) for seed in seeds[2:4]], axis=-1)
        return _bid(_in_order(scores + temperature * noise.gumbel(own_seeds, slots[..., None], dtype)[..., 0]), slots)

    offered, ties = links.filled(seeds[:2], slots, ~inside & links.ties.any(axis=1))
    bidders = jnp.where(offered >= 0, links.owners, NOTHING)
    best = (
        jnp.full(count, NO_BID).at[bidders].max(bids(links.owners, offered, read(by_slot, offered), ties), mode="drop")
    )

    strangers = (noise.random_bits(seeds[4], numbers) % rules.arcs.vertex_count.astype(jnp.uint32)).astype(jnp.int32)
    picked = labels[strangers]
    cells = links.cell(seeds[0], numbers, picked)
    is_stranger = (picked != old) & (parents[strangers] == parents[members])
    is_stranger &= (links.cell_counts == 0) | (read(offered, cells) < 0)
    may_part, none = rules.must_join == 0, jnp.zeros_like(ties_at_home)
    allowed = jnp.stack([may_part | ~is_lone, may_part & ~is_lone, may_part & is_stranger])
    rows = jnp.stack([left.astype(dtype), jnp.zeros_like(own), read(by_slot, picked)])
    standing = bids(
        numbers[None], jnp.stack([old, count + numbers, picked]), rows, jnp.stack([ties_at_home, none, none])
    )
    picks = _slot_of(jnp.maximum(best, jnp.where(allowed, standing, NO_BID).max(axis=0)))
    return jnp.where(picks < 0, old, picks)


def _by_cluster(values: Array, ends: Array, clusters: Array) -> Array:
    """Sum the links' values by vertex first, because a GPU adds to one address at a time."""
    return jax.ops.segment_sum(jax.ops.segment_sum(values, ends, len(clusters)), clusters, len(clusters))


def _in_order(scores: Float[Array, "..."]) -> Int[Array, "..."]:
    """Whole numbers that sort as these scores do."""
    bits = scores.astype(jnp.float32).view(jnp.int32)
    return jnp.where(bits < 0, bits ^ NOTHING, bits)


def _bid(ranks: Int[Array, "..."], slots: Int[Array, "..."]) -> Int[Array, "..."]:
    """A rank and a slot in one number, so that one maximum finds the best slot, alike in any order."""
    return ranks.astype(jnp.int64) << 32 | (slots + 1).astype(jnp.int64)


def _slot_of(bids: Int[Array, "..."]) -> Int[Array, "..."]:
    return (bids & NOTHING).astype(jnp.int32) - 1
