"""The stores of a model that keeps a few sums for each community.

They work in the widest floats that JAX allows, because a vertex's evidence is the difference of two large terms.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int
from scipy import sparse

from pypyip_jax.model.arcs import Arcs, round_up
from pypyip_jax.model.counts import ends_inside
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import add, before, get, read, snapshot, take
from pypyip_jax.model.pytree import Pytree
from pypyip_jax.model.special import namespace_of
from pypyip_jax.model.stores.block_layout import by_block, places_in
from pypyip_jax.model.stores.interfaces import Block
from pypyip_jax.model.stores.neighbours import Neighbours
from pypyip_jax.model.stores.visit import Visit, slots_for

SIZE, ARCS, INNER = range(3)  # a row holds the inner arcs of each kind, and then the model's own sums
FEWEST_MERGE_SLOTS = 64  # so that partitions share compiled code


class Community(NamedTuple):
    """The sums over a community's members, which `SumsLikelihood.log_community` takes.

    An undirected link is two arcs.

    Attributes:
        size: The number of members.
        arcs: The arcs of which a member is the head.
        inner: The arcs from one member to another; self-loops do not count.
        sums: The members' sums of `SumsLikelihood.vertex_sums`, on a last axis.
        inner_by_kind: The inner arcs of each of `SumsLikelihood.kinds`, on a last axis.
    """

    size: Float[Array, "..."]
    arcs: Float[Array, "..."]
    inner: Float[Array, "..."]
    sums: Float[Array, "... sums"]
    inner_by_kind: Float[Array, "... kinds"]


class Sums(Pytree):
    """A model's formula, with each vertex's row of sums and the whole network's."""

    likelihood: Any
    by_vertex: Float[Array, "vertices rows"]
    by_column: Int[Array, "columns"] | None  # the kind of its links, if there are several
    network: Float[Array, "rows"]

    @classmethod
    def of(cls, likelihood: Any, arcs: Arcs) -> Self:
        """The sums of this model on this network."""
        sums, own_columns, columns = cls(likelihood=likelihood, by_column=None), arcs.tails[1], len(arcs.tails.vertices)
        if sums.kinds > 1:
            places = jnp.zeros(columns, jnp.int32).at[jnp.where(own_columns < 0, columns, own_columns)]
            sums.by_column = places.set(jnp.array(likelihood.kinds, jnp.int32), mode="drop")
        inner = jnp.zeros((len(arcs.degrees), sums.kinds))
        own = jnp.ones_like(arcs.degrees), arcs.degrees, inner, likelihood.vertex_sums(arcs)
        sums.by_vertex = jnp.column_stack([part.astype(float) for part in own]) * arcs.present[:, None]
        links = sums.of_kind(jnp.arange(columns), arcs.tails.from_others).sum(axis=0)
        return sums.replace(network=sums.linked(sums.by_vertex.sum(axis=0), links))

    @property
    def kinds(self) -> int:
        """The number of kinds of link."""
        return max(self.likelihood.kinds, default=0) + 1

    def of_kind(self, columns: Array, weights: Array) -> Int[Array, "... kinds"]:
        """The weights of arcs in these columns, each under its kind."""
        if self.by_column is None:
            return weights[..., None]
        return weights[..., None] * (
            read(self.by_column, columns)[..., None] == jnp.arange(self.kinds, dtype=jnp.int32)
        )

    def community(self, rows: Float[Array, "... rows"]) -> Community:
        """The communities with these rows."""
        inner, own = rows[..., INNER : INNER + self.kinds], rows[..., INNER + self.kinds :]
        return Community(rows[..., SIZE], rows[..., ARCS], inner.sum(axis=-1), own, inner)

    def by_slot(self, arcs: Arcs, labels: Array, slots: int) -> Float[Array, "slots rows"]:
        """The sums of each community."""
        # By column and by vertex first, because a GPU adds to one address at a time.
        tails = arcs.tails.vertices
        inner = jax.ops.segment_sum(_inner_weights(arcs, labels), arcs.columns, len(tails))
        inner = jax.ops.segment_sum(self.of_kind(jnp.arange(len(tails)), inner), tails, len(labels))
        return jax.ops.segment_sum(self.linked(self.by_vertex, inner), labels, slots)

    def linked(self, rows: Array, links: Int[Array, "... kinds"]) -> Float[Array, "... rows"]:
        """Rows of sums with `links` added to their inner arcs."""
        after = rows.shape[-1] - INNER - self.kinds
        return rows + jnp.pad(links.astype(rows.dtype), [(0, 0)] * (links.ndim - 1) + [(INNER, after)])

    def evidence(self, rows: Array, hyperparameters: Hyperparameters) -> Float[Array, "..."]:
        """The model's term for each of these communities, and 0 for an empty one."""
        occupied = rows[..., SIZE] > 0
        community = self.community(jnp.where(occupied[..., None], rows, self.network))  # which keeps gradients finite
        terms = self.likelihood.log_community(community, self.community(self.network), hyperparameters.astype(float))
        return jnp.where(occupied, terms, 0)

    def joining(self, rows: Array, entry: Array, hyperparameters: Hyperparameters) -> Float[Array, "..."]:
        """The evidence for adding `entry` to communities with these rows."""
        narrow = (self.community(each.astype(hyperparameters.dtype)) for each in (rows, entry, self.network))
        if (gain := self.likelihood.log_gain(*narrow, hyperparameters)) is None:
            gain = self.evidence(rows + entry, hyperparameters) - self.evidence(rows, hyperparameters)
        return gain.astype(hyperparameters.dtype)

    def links_from_both_ends(self, arcs: Arcs) -> tuple[Any, ...]:
        """The ends, other ends, kinds and weights of the arcs. One that joins no two vertices has weight 0."""
        arrays, heads, tails = namespace_of(arcs.heads), arcs.heads, arcs.tail_of_each
        kinds = 0 * heads if self.by_column is None else arrays.asarray(self.by_column)[arcs.columns]
        weights = arcs.weights * _joins_two(arcs)
        if self.likelihood.mirrored:
            return heads, tails, kinds, 2 * weights
        return arrays.append(heads, tails), arrays.append(tails, heads), arrays.tile(kinds, 2), arrays.tile(weights, 2)

    def over_links[State](
        self, arcs: Arcs, vertex: Array, step: Callable[[Array, Array, State], State], state: State
    ) -> State:
        """Fold `step(vertex at the other end, arcs by kind, state)` over a vertex's links, in a native loop."""
        starts, columns, weights = arcs.by_head

        def outgoing(arc: Array, state: State) -> State:
            tail = get(arcs.tails.vertices, column := get(columns, arc))
            weight = get(weights, arc) * ((tail >= 0) & (tail != vertex)) * (1 + self.likelihood.mirrored)
            return step(jnp.maximum(tail, 0), self.of_kind(column, weight), state)

        def incoming(layer: Array, state: State) -> State:
            def one(arc: Array, state: State) -> State:
                head = get(arcs.heads, arc)
                return step(head, self.of_kind(column, get(arcs.weights, arc) * (head != vertex)), state)

            column = get(get(arcs.tails.own_columns, vertex), layer)
            end = jnp.where(column >= 0, get(arcs.column_starts, column + 1), 0)
            return lax.fori_loop(get(arcs.column_starts, column), end, one, state)

        state = lax.fori_loop(get(starts, vertex), get(starts, vertex + 1), outgoing, state)
        layers = jnp.int32(arcs.tails.own_columns.shape[1])
        return state if self.likelihood.mirrored else lax.fori_loop(jnp.int32(0), layers, incoming, state)


class VisitSums(Pytree):
    """A `VisitStore` of each community's sums. A vertex's ties to its neighbours are its arcs to and from them."""

    def __init__(self, sums: Sums, arcs: Arcs, labels: Array, capacity: int | None, slots_per_tick: float) -> None:
        slots, thins = slots_for(labels, capacity), capacity is None and sums.likelihood.shuns_strangers
        self.sums, self.by_slot = sums, sums.by_slot(arcs, labels, slots)
        self.slots_per_tick = jnp.asarray(slots_per_tick, jnp.float32) if thins else None
        self.no_neighbours = Neighbours.none((slots, sums.kinds), jnp.int32)
        self.moving = jnp.zeros((2, sums.kinds), jnp.int32)  # the ties to the slots that a vertex leaves and joins

    def draw(self, visit: Visit) -> tuple[Self, Int[Array, ""]]:
        """Draw the vertex's new slot."""

        def tie(other: Array, links: Array, found: Neighbours) -> Neighbours:
            return found.add(get(visit.labels, other), links)

        found = self.sums.over_links(visit.arcs, visit.vertex, tie, self.no_neighbours)
        own = get(self.sums.by_vertex, visit.vertex)

        def evidence(slots: Array) -> Array:
            entries = self.sums.linked(own, read(found.ties, slots))
            rows = read(self.by_slot, slots) - (slots == visit.old)[..., None] * entries
            return self.sums.joining(rows, entries, visit.hyperparameters)

        if self.slots_per_tick is None:
            new = visit.race_in_tiles(lambda places: places, evidence, visit.in_use, visit.no_choice()).slot
        else:
            new = found.race(visit, evidence, jnp.zeros_like(visit.temperature), self.slots_per_tick)
        moving = jnp.stack([snapshot(get, found.ties, slot) for slot in (visit.old, new)])
        return self.replace(no_neighbours=found.cleared(moving[0, 0] | moving[1, 0]), moving=moving), new

    def shift(self, visit: Visit, slot: Array, sign: Array) -> Self:
        """Add the vertex's sums to a slot's, or take them away."""
        entry = self.sums.linked(get(self.sums.by_vertex, visit.vertex), get(self.moving, jnp.maximum(sign, 0)))
        return self.replace(by_slot=add(self.by_slot, slot, sign * entry))


class BlockLinks(NamedTuple):
    """The arcs to and from a block's members, self-loops aside. Padding has weight 0."""

    positions: Int[Array, "links"]  # of the member
    others: Int[Array, "links"]  # the vertex at the other end
    earlier: Int[Array, "links"]  # its position, if it comes earlier in the block; else −1
    kinds: Int[Array, "links"]
    weights: Int[Array, "links"]


def lay_out_links(sums: Sums, arcs: Arcs, members: np.ndarray) -> BlockLinks:
    """The `BlockLinks` of every block."""
    (ends, others, kinds, weights), (block, position) = _listed_links(sums, arcs), places_in(members)
    earlier = np.where((block[others] == block[ends]) & (position[others] < position[ends]), position[others], -1)
    return BlockLinks(*by_block((position[ends], others, earlier, kinds, weights), block[ends], len(members)))


class BlockSums(Pytree):
    """A `BlockStore` of each community's sums."""

    sums: Sums
    by_slot: Float[Array, "capacity rows"]

    def enter(self, block: Block, noise: Array) -> tuple[Callable[[Array], Array], Callable[[Array], Self]]:
        """The members' evidence plus `noise`, and the sums afterwards, as functions of their new labels."""

        def evidence(guess: Array) -> Array:
            return self.sums.joining(*self.seen(block, guess), block.hyperparameters) + noise

        return evidence, functools.partial(self.after, block)

    def seen(self, block: Block, guess: Array) -> tuple[Array, Array]:
        """Each slot's row as each member sees it after the guessed moves before its own, and what it would add."""
        entries, moves = self._entries_and_moves(block, guess)
        return self.by_slot + before(moves) - block.own[..., None] * entries, entries

    def after(self, block: Block, new: Array) -> Self:
        """The sums once the members have these labels."""
        return self.replace(by_slot=self.by_slot + self._entries_and_moves(block, new)[1].sum(axis=0))

    def _entries_and_moves(self, block: Block, new: Array) -> tuple[Array, Array]:
        layout, own = block.layout, take(self.sums.by_vertex, block.members)
        slots = jnp.where(layout.earlier >= 0, read(new, layout.earlier), block.labels[layout.others])
        links = jnp.zeros((*block.own.shape, self.sums.kinds), jnp.int32)
        links = links.at[layout.positions, slots, layout.kinds].add(layout.weights, mode="drop")
        entries, places = self.sums.linked(own[:, None], links), jnp.arange(len(self.by_slot))
        signs = (places == new[:, None]).astype(jnp.int32) - (places == block.old[:, None])
        return entries, signs[..., None] * entries


class CutSums(NamedTuple):
    """A `CutStore` of the links inside each community, from both ends. One pass over them counts a cut."""

    sums: Sums
    labels: Int[Array, "vertices"]
    capacity: int
    ends: Int[Array, "links"]
    others: Int[Array, "links"]
    ties: Int[Array, "links kinds"]
    at_home: Int[Array, "vertices kinds"]  # each vertex's sum of ties

    @classmethod
    def of(cls, sums: Sums, arcs: Arcs, labels: Array, capacity: int) -> CutSums:
        """The store of the communities with these labels."""
        ends, others, kinds, weights = sums.links_from_both_ends(arcs)
        weights *= read(labels, ends) == read(labels, others)
        ties = weights[:, None] * (kinds[:, None] == jnp.arange(sums.kinds, dtype=jnp.int32))
        return cls(sums, labels, capacity, ends, others, ties, jax.ops.segment_sum(ties, ends, len(labels)))

    def nearby(self, arcs: Arcs, values: Array) -> Int[Array, "arcs"]:
        """The value of each arc's tail, if that is a fellow member."""
        return _inner_weights(arcs, self.labels) * values[arcs.tail_of_each]

    def preference(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "vertices"]:
        """Each vertex's evidence for the second half of its community, less that for the first."""
        halves, links = self._halves(second)
        entries = self.sums.linked(self.sums.by_vertex, links)
        rows = halves[:, self.labels] - jnp.stack([~second, second])[..., None] * entries
        return jnp.diff(self.sums.joining(rows, entries, hyperparameters), axis=0)[0]

    def gain(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "capacity"]:
        """The evidence of each community's halves, less that of the whole."""
        rows = jnp.vstack([self._halves(second)[0], self._rows(self.labels, self.at_home, self.capacity)[None]])
        first, other, whole = self.sums.evidence(rows, hyperparameters)
        return first + other - whole

    def _halves(self, second: Array) -> tuple[Float[Array, "2 capacity rows"], Int[Array, "2 vertices kinds"]]:
        """The sums of each half, and each vertex's ties to the halves of its community."""
        to_second = jax.ops.segment_sum(self.ties * read(second, self.others)[:, None], self.ends, len(second))
        links = jnp.stack([self.at_home - to_second, to_second])
        own = jnp.where(second[:, None], to_second, links[0])
        rows = self._rows(self.labels + self.capacity * second, own, 2 * self.capacity)
        return rows.reshape(2, self.capacity, -1), links

    def _rows(self, labels: Array, inside: Array, slots: int) -> Float[Array, "slots rows"]:
        return jax.ops.segment_sum(self.sums.linked(self.sums.by_vertex, inside.astype(float) / 2), labels, slots)


class MergeSums:
    """A `MergeStore` of each community's sums, the arcs between the first communities, and who holds those now."""

    def __init__(self, sums: Sums, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> None:
        (ends, others, kinds, weights), count = _listed_links(sums, arcs), int(labels.max()) + 1
        places = labels[ends], labels[others] + count * kinds
        self.between = sparse.csr_array((weights, places), (count, count * sums.kinds))
        self.sums, self.hyperparameters = sums, hyperparameters
        padded = np.pad(labels.astype(np.int32), (0, len(arcs.degrees) - len(labels)))
        self.by_slot = np.array(_by_slot(sums, arcs, padded, round_up(count, FEWEST_MERGE_SLOTS)))
        self.holders = np.arange(count)

    def gains(self, community: int) -> np.ndarray:
        """The evidence gained by merging this community with each other."""
        gains = _merge_gains(self.sums, self.by_slot, community, self._links(community), self.hyperparameters)
        return np.asarray(gains)[: len(self.holders)]

    def merge(self, kept: int, gone: int) -> None:
        """Move the sums of `gone` to `kept`."""
        self.by_slot[kept] += self.by_slot[gone]
        self.by_slot[kept, INNER : INNER + self.sums.kinds] += self._links(kept)[gone]
        self.by_slot[gone], self.holders[self.holders == gone] = 0, kept

    def _links(self, community: int) -> np.ndarray:
        by_kind = self.between[self.holders == community].sum(axis=0).reshape(self.sums.kinds, -1)
        return np.column_stack([np.bincount(self.holders, links, len(self.by_slot)) for links in by_kind])


_by_slot = jax.jit(Sums.by_slot, static_argnums=3)


@jax.jit
def _merge_gains(sums: Sums, by_slot: Array, community: Array, links: Array, hyperparameters: Hyperparameters) -> Array:
    joined = sums.joining(by_slot, sums.linked(by_slot[community], links), hyperparameters)
    return joined - sums.evidence(by_slot[community], hyperparameters)


def _inner_weights(arcs: Arcs, labels: Array) -> Int[Array, "arcs"]:
    """The weight of each arc that runs from one member of a community to another, and 0 for the rest."""
    return arcs.weights * (ends_inside(arcs, labels) & (arcs.tail_of_each != arcs.heads))


def _joins_two(arcs: Arcs) -> Bool[Array, "arcs"]:
    """Whether each arc joins two different vertices that have labels."""
    return (arcs.tail_of_each >= 0) & (arcs.tail_of_each != arcs.heads)


def _listed_links(sums: Sums, arcs: Arcs) -> list[np.ndarray]:
    """`Sums.links_from_both_ends` on the host, without those of weight 0."""
    links = sums.links_from_both_ends(jax.device_get(arcs))
    return [values[links[-1] > 0] for values in links]
