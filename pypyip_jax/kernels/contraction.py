"""The network with each cluster contracted to one *node*, so that moving it costs its links to other clusters alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.kernels.cluster_turn import NO_MEMBER, Members, enrol
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.loops import get, in_order, native_loop, put, read, snapshot
from pypyip_jax.model.stores.neighbours import Neighbours, is_tied
from pypyip_jax.model.stores.sums import Sums


class NodeLinks(NamedTuple):
    """Each node's links to other nodes, one node after another."""

    starts: Int[Array, "nodes+1"]
    others: Int[Array, "links"]
    ties: Int[Array, "links kinds"]  # the arcs there and back

    def over[State](
        self, node: Array, step: Callable[[Array, Array, State], State], state: State, *, when: Any = 1
    ) -> State:
        """Fold `step(node at the other end, arcs by kind, state)` over a node's links, `when` that is true."""

        def one(link: Array, state: State) -> State:
            return step(get(self.others, link), get(self.ties, link), state)

        return lax.fori_loop(get(self.starts, node), get(self.starts, node + when), one, state)


class Level(NamedTuple):
    """A network of nodes. Every level has the shapes of the first, so that all share compiled code."""

    clusters: Int[Array, "vertices"]  # each vertex's node
    members: Int[Array, "nodes"]  # one vertex of each
    held: Bool[Array, "nodes"]  # whether any has a known label
    own: Float[Array, "nodes rows"]  # their sums, with the arcs among them
    links: NodeLinks
    nodes: Int[Array, ""]  # how many there are


def first_level(arcs: Arcs, sums: Sums) -> Level:
    """The level with a node for each vertex."""
    numbers = jnp.arange(len(arcs.degrees), dtype=jnp.int32)
    room = len(arcs.heads) * (2 - sums.likelihood.mirrored) + 1
    empty = NodeLinks(jnp.zeros(len(numbers) + 1, jnp.int32), *map(_zeros, (room, (room, sums.kinds))))
    links = native_loop(arcs.vertex_count, _list_vertex, (empty, jnp.int32(0)), (sums, arcs), lambda end: end[0])
    held = jnp.zeros(len(numbers), bool) if arcs.known is None else arcs.known.groups >= 0
    return Level(numbers * arcs.present, numbers, held, sums.by_vertex, links, arcs.vertex_count)


def contract(level: Level, clusters: Int[Array, "vertices"], sums: Sums) -> Level:
    """The level with a node for each of these clusters. They are numbered with no gaps, and part no node."""
    nodes, count = len(clusters), clusters.max() + 1
    groups, nobody = read(clusters, level.members), jnp.full((2, nodes), NO_MEMBER, jnp.int32)
    empty = *map(jnp.zeros_like, level[1:4]), NodeLinks._make(map(jnp.zeros_like, level.links))
    start = empty, *nobody, Neighbours.none((nodes + 1, sums.kinds), jnp.int32)
    parts = native_loop(jnp.minimum(count, 1), _contract_all, start, (level, groups, count, sums), lambda end: end[0])
    return Level._make([clusters, *parts, count])


def _list_vertex(vertex: Array, listed: tuple[NodeLinks, Array], sums: Sums, arcs: Arcs) -> tuple[NodeLinks, Array]:
    links, end = sums.over_links(arcs, vertex, _append, listed)
    return links._replace(starts=put(links.starts, vertex + 1, end)), end


def _append(other: Array, ties: Array, listed: tuple[NodeLinks, Array]) -> tuple[NodeLinks, Array]:
    (starts, others, all_ties), end = listed
    return NodeLinks(starts, put(others, end, other), put(all_ties, end, ties)), end + is_tied(ties)


def _contract_all(_: Array, start: tuple, level: Level, groups: Array, count: Array, sums: Sums) -> tuple:
    def list_member(node: Array, lists: tuple[Array, Array]) -> tuple[Array, Array]:
        return enrol(node, get(groups, node), *lists)[:2]

    firsts, nexts = lax.fori_loop(jnp.int32(0), level.nodes, list_member, start[1:3])

    def tie(other: Array, ties: Array, found: Neighbours) -> Neighbours:
        return found.add(get(groups, other), ties)

    def take_in(node: Array, carry: tuple) -> tuple:
        is_held, row, found = carry
        return is_held | get(level.held, node), row + get(level.own, node), level.links.over(node, tie, found)

    @in_order
    def contract_one(group: Array, carry: tuple) -> tuple:
        (members, held, own, links), end, found = carry
        nodes = Members(get(firsts, group), nexts)
        is_held, row, found = nodes.fold(take_in, (jnp.bool_(False), jnp.zeros_like(sums.network), found))

        def list_link(place: Array, listed: tuple[NodeLinks, Array]) -> tuple[NodeLinks, Array]:
            other = get(found.slots, place)
            return _append(other, get(found.ties, other) * (other != group), listed)

        links, end = lax.fori_loop(jnp.int32(0), found.listed, list_link, (links, end))
        inner = snapshot(get, found.ties, group) >> 1  # each was seen from both ends
        values = get(level.members, nodes.first), is_held, sums.linked(row, inner)
        by_node = (put(array, group, value) for array, value in zip((members, held, own), values, strict=True))
        links = links._replace(starts=put(links.starts, group + 1, end))
        return (*by_node, links), end, found.cleared(inner[0] | end)

    parts, _, found = lax.fori_loop(jnp.int32(0), count, contract_one, (start[0], jnp.int32(0), start[3]))
    return parts, firsts, nexts, found


def _zeros(shape: int | tuple[int, ...]) -> Array:
    return jnp.zeros(shape, jnp.int32)
