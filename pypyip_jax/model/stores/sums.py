"""The stores of a model that keeps a few sums for each community.

They work in the widest floats that JAX allows, because a vertex's evidence is the difference of two large terms.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, Int
from scipy import sparse

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import ends_inside
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import add, before, get, put, read, snapshot, take
from pypyip_jax.model.pytree import Pytree
from pypyip_jax.model.stores.block_layout import by_block, places_in
from pypyip_jax.model.stores.interfaces import Block
from pypyip_jax.model.stores.visit import Visit, gather, slots_for

SIZE, ARCS, INNER = range(3)


class Community(NamedTuple):
    """The sums over a community's members, which `SumsLikelihood.log_community` takes.

    An undirected link is two arcs.

    Attributes:
        size: The number of members.
        arcs: The arcs of which a member is the head.
        inner: The arcs from one member to another; self-loops do not count.
        sums: The members' sums of `SumsLikelihood.vertex_sums`, on a last axis.
    """

    size: Float[Array, "..."]
    arcs: Float[Array, "..."]
    inner: Float[Array, "..."]
    sums: Float[Array, "... sums"]

    @classmethod
    def of(cls, rows: Float[Array, "... 3+sums"]) -> "Community":
        """The community whose size, arcs, inner arcs and further sums lie along the last axis of `rows`."""
        return cls(rows[..., SIZE], rows[..., ARCS], rows[..., INNER], rows[..., INNER + 1 :])


class Sums(Pytree):
    """A model's formula, with each vertex's row of sums and the whole network's."""

    likelihood: Any
    by_vertex: Float[Array, "vertices rows"]
    network: Float[Array, "rows"]

    @classmethod
    def of(cls, likelihood: Any, arcs: Arcs) -> Self:
        """The sums of this model on this network."""
        own = jnp.ones_like(arcs.degrees), arcs.degrees, jnp.zeros_like(arcs.degrees), likelihood.vertex_sums(arcs)
        sums = cls(likelihood=likelihood, by_vertex=jnp.column_stack(own).astype(float) * arcs.present[:, None])
        return sums.replace(network=sums.by_slot(arcs, jnp.zeros_like(arcs.degrees), 1)[0])

    def by_slot(self, arcs: Arcs, labels: Array, slots: int) -> Float[Array, "slots rows"]:
        """The sums of each community."""
        inner = jax.ops.segment_sum(_inner_weights(arcs, labels), labels[arcs.heads], slots)
        return self.linked(jax.ops.segment_sum(self.by_vertex, labels, slots), inner)

    def linked(self, rows: Array, links: Array) -> Float[Array, "... rows"]:
        """Rows of sums with `links` added to their inner arcs."""
        return rows + links[..., None] * (jnp.arange(rows.shape[-1]) == INNER)

    def evidence(self, rows: Array, hyperparameters: Hyperparameters) -> Float[Array, "..."]:
        """The model's term for each of these communities, and 0 for an empty one."""
        occupied = rows[..., SIZE] > 0
        community = Community.of(jnp.where(occupied[..., None], rows, self.network))  # which keeps gradients finite
        terms = self.likelihood.log_community(community, Community.of(self.network), hyperparameters.astype(float))
        return jnp.where(occupied, terms, 0)

    def joining(self, rows: Array, entry: Array, hyperparameters: Hyperparameters) -> Float[Array, "..."]:
        """The evidence for adding `entry` to communities with these rows."""
        gain = self.evidence(rows + entry, hyperparameters) - self.evidence(rows, hyperparameters)
        return gain.astype(hyperparameters.dtype)


class VisitSums(Pytree):
    """A `VisitStore` of each community's sums. A vertex scores every community in use."""

    def __init__(self, sums: Sums, arcs: Arcs, labels: Array, capacity: int | None) -> None:
        slots = slots_for(labels, capacity)
        self.sums, self.by_slot = sums, sums.by_slot(arcs, labels, slots)
        self.links = jnp.zeros(slots, jnp.int32)  # the vertex's arcs to and from each slot; 0 between visits
        self.moving = jnp.zeros(2, jnp.int32)  # those of the slots that it leaves and joins

    def draw(self, visit: Visit) -> tuple[Self, Int[Array, ""]]:
        """Draw the vertex's new slot, by scoring every slot in use."""
        links = _over_links(visit, lambda slot, weight, links: add(links, slot, weight), self.links)
        own = get(self.sums.by_vertex, visit.vertex)

        def evidence(slots: Array) -> Array:
            entries = self.sums.linked(own, gather(links, slots))
            rows = read(self.by_slot, slots) - (slots == visit.old)[:, None] * entries
            return self.sums.joining(rows, entries, visit.hyperparameters)

        new = visit.race_in_tiles(lambda places: places, evidence, visit.in_use, visit.no_choice()).slot
        moving = snapshot(gather, links, jnp.stack([visit.old, new]))
        zero = jnp.minimum(moving.min(), 0)  # depending on the reads above orders the writes after them
        links = _over_links(visit, lambda slot, _, links: put(links, slot, zero), links)
        return self.replace(links=links, moving=moving), new

    def shift(self, visit: Visit, slot: Array, sign: Array) -> Self:
        """Add the vertex's sums to a slot's, or take them away."""
        entry = self.sums.linked(get(self.sums.by_vertex, visit.vertex), get(self.moving, jnp.maximum(sign, 0)))
        return self.replace(by_slot=add(self.by_slot, slot, sign * entry))


class Links(NamedTuple):
    """The arcs to and from a block's members, self-loops aside. Padding has weight 0."""

    positions: Int[Array, "links"]  # of the member
    others: Int[Array, "links"]  # the vertex at the other end
    earlier: Int[Array, "links"]  # its position, if it comes earlier in the block; else −1
    weights: Int[Array, "links"]


def lay_out_links(arcs: Arcs, members: np.ndarray) -> Links:
    """The `Links` of every block."""
    heads, tails, weights = _links_between_vertices(arcs)
    ends, others, (block, position) = np.append(heads, tails), np.append(tails, heads), places_in(members)
    earlier = np.where((block[others] == block[ends]) & (position[others] < position[ends]), position[others], -1)
    return Links(*by_block((position[ends], others, earlier, np.tile(weights, 2)), block[ends], len(members)))


class BlockSums(Pytree):
    """A `BlockStore` of each community's sums."""

    sums: Sums
    by_slot: Float[Array, "capacity rows"]

    def enter(self, block: Block, noise: Array) -> tuple[Callable[[Array], Array], Callable[[Array], Self]]:
        """The members' evidence plus `noise`, and the sums afterwards, as functions of their new labels."""
        layout, own = block.layout, take(self.sums.by_vertex, block.members)

        def entries_and_moves(new: Array) -> tuple[Array, Array]:
            slots = jnp.where(layout.earlier >= 0, read(new, layout.earlier), block.labels[layout.others])
            links = jnp.zeros(block.own.shape, jnp.int32).at[layout.positions, slots].add(layout.weights)
            entries, places = self.sums.linked(own[:, None], links), jnp.arange(len(self.by_slot))
            signs = (places == new[:, None]).astype(jnp.int32) - (places == block.old[:, None])
            return entries, signs[..., None] * entries

        def evidence(guess: Array) -> Array:
            entries, moves = entries_and_moves(guess)
            rows = self.by_slot + before(moves) - block.own[..., None] * entries
            return self.sums.joining(rows, entries, block.hyperparameters) + noise

        return evidence, lambda new: self.replace(by_slot=self.by_slot + entries_and_moves(new)[1].sum(axis=0))


class CutSums(NamedTuple):
    """A `CutStore` that adds up the sums of each half afresh."""

    sums: Sums
    labels: Int[Array, "vertices"]
    capacity: int

    def nearby(self, arcs: Arcs, values: Array) -> Int[Array, "arcs"]:
        """The value of each arc's tail, if that is a fellow member."""
        return _inner_weights(arcs, self.labels) * values[arcs.tail_of_each]

    def preference(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "vertices"]:
        """Each vertex's evidence for the second half of its community, less that for the first."""
        ends, half = jnp.stack([arcs.heads, arcs.tail_of_each]), second.astype(jnp.int32)
        links = jnp.zeros((2, len(second)), jnp.int32).at[half[ends[::-1]], ends].add(_inner_weights(arcs, self.labels))
        entries = self.sums.linked(self.sums.by_vertex, links)
        rows = self._halves(arcs, second)[:, self.labels] - jnp.stack([~second, second])[..., None] * entries
        return jnp.diff(self.sums.joining(rows, entries, hyperparameters), axis=0)[0]

    def gain(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "capacity"]:
        """The evidence of each community's halves, less that of the whole."""
        whole = self.sums.evidence(self.sums.by_slot(arcs, self.labels, self.capacity), hyperparameters)
        return self.sums.evidence(self._halves(arcs, second), hyperparameters).sum(axis=0) - whole

    def _halves(self, arcs: Arcs, second: Array) -> Float[Array, "2 capacity rows"]:
        rows = self.sums.by_slot(arcs, self.labels + self.capacity * second, 2 * self.capacity)
        return rows.reshape(2, self.capacity, -1)


class MergeSums:
    """A `MergeStore` of each community's sums, the arcs between the first communities, and who holds those now."""

    def __init__(self, sums: Sums, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> None:
        (heads, tails, weights), count = _links_between_vertices(arcs), int(labels.max()) + 1
        between = sparse.csr_array((weights, (labels[heads], labels[tails])), (count, count))
        self.sums, self.hyperparameters, self.between = sums, hyperparameters, between + between.T
        self.by_slot = np.array(sums.by_slot(arcs, jnp.pad(labels, (0, len(arcs.degrees) - len(labels))), count))
        self.holders = np.arange(count)

    def gains(self, community: int) -> np.ndarray:
        """The evidence gained by merging this community with each other."""
        return np.asarray(
            _merge_gains(self.sums, self.by_slot, community, self._links(community), self.hyperparameters)
        )

    def merge(self, kept: int, gone: int) -> None:
        """Move the sums of `gone` to `kept`."""
        self.by_slot[kept] += self.by_slot[gone]
        self.by_slot[kept, INNER] += self._links(kept)[gone]
        self.by_slot[gone], self.holders[self.holders == gone] = 0, kept

    def _links(self, community: int) -> np.ndarray:
        return np.bincount(self.holders, self.between[self.holders == community].sum(axis=0), len(self.holders))


@jax.jit
def _merge_gains(sums: Sums, by_slot: Array, community: Array, links: Array, hyperparameters: Hyperparameters) -> Array:
    joined = sums.joining(by_slot, sums.linked(by_slot[community], links), hyperparameters)
    return joined - sums.evidence(by_slot[community], hyperparameters)


def _inner_weights(arcs: Arcs, labels: Array) -> Int[Array, "arcs"]:
    """The weight of each arc that runs from one member of a community to another, and 0 for the rest."""
    return arcs.weights * (ends_inside(arcs, labels) & (arcs.tail_of_each != arcs.heads))


def _links_between_vertices(arcs: Arcs) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heads, tails and weights of the arcs that join two different vertices, on the host."""
    heads, columns, weights = arcs.listed()
    tails = np.asarray(arcs.tails.vertices)[columns]
    kept = (tails >= 0) & (tails != heads)
    return heads[kept], tails[kept], weights[kept]


def _over_links(visit: Visit, step: Callable[[Array, Array, Array], Array], state: Array) -> Array:
    """Fold `step(slot at the other end, weight, state)` over the arcs from and to the vertex."""
    arcs = visit.arcs

    def outgoing(column: Array, weight: Array, state: Array) -> Array:
        slot, is_loop = visit.tail_of(column)
        return step(jnp.maximum(slot, 0), weight * ((slot >= 0) & ~is_loop), state)

    def one_in(arc: Array, state: Array) -> Array:
        head = get(arcs.heads, arc)
        return step(get(visit.labels, head), get(arcs.weights, arc) * (head != visit.vertex), state)

    def incoming(column: Array, _: Array, state: Array) -> Array:
        end = jnp.where(column >= 0, get(arcs.column_starts, column + 1), 0)
        return lax.fori_loop(get(arcs.column_starts, column), end, one_in, state)

    return visit.over_own_columns(incoming, visit.over_arcs(outgoing, state))
