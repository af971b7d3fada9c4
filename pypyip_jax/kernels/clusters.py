"""Move whole clusters of vertices among their neighbours' communities. For the search alone.

With one vertex in each cluster this is a sweep, and with one community in each it merges. A cluster whose choice was
clear has *slack*, and gets no more turns until its neighbours' moves have used that up.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int, UInt32

from pypyip_jax.kernels.cluster_turn import Communities, Rules, redraw
from pypyip_jax.kernels.contraction import Level
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import add, get, in_order, native_loop, put, read, snapshot, total
from pypyip_jax.model.stores.sums import Sums

CLEAR_LEAD = 5.0  # in units of the temperature; noise overturns it in under one turn of a hundred
NATS_PER_ARC = 2.0  # about what a neighbour's move can change
LEFT_OUT = -1


class Anneal(NamedTuple):
    """So many sweeps from one temperature to another, and then at most `greedy` sweeps' worth of greedy moves.

    The log prior counts with the weight `prior`. If clusters `must_join`, one stays alone only for want of a neighbour.
    One with the share `at_home` of its arcs in its own community gets no turn until a neighbour moves.
    """

    hottest: float = 0.0
    coolest: float = 0.0
    sweeps: float = 0.0
    greedy: float = 4.0
    prior: float = 1.0
    must_join: bool = False
    at_home: float = math.inf


class _Node(NamedTuple):
    """A `Cluster` that is one node of a level. It sees only the links within its parent."""

    first: Int[Array, ""]
    level: Level
    parents: Int[Array, "nodes"]

    def population(self, rules: Rules) -> Int[Array, ""]:
        return self.level.nodes

    def set_aside(self, rules: Rules, labels: Array, slot: Array) -> tuple[Array, Float[Array, "rows"]]:
        return labels, get(self.level.own, self.first)

    def relabel(self, labels: Array, slot: Array) -> Array:
        return put(labels, self.first, slot)

    def over_links[State](self, rules: Rules, step: Callable[[Array, Array, State], State], state: State) -> State:
        parent = get(self.parents, self.first)

        def within(other: Array, ties: Array, state: State) -> State:
            return step(other, ties * (get(self.parents, other) == parent), state)

        return self.level.links.over(self.first, within, state)


def move_clusters(
    seed: UInt32[Array, "2"],
    labels: Int[Array, "vertices"],
    level: Level,
    parents: Int[Array, "vertices"],
    arcs: Arcs,
    hyperparameters: Hyperparameters,
    anneal: Anneal,
    sums: Sums,
) -> Int[Array, "vertices"]:
    """Anneal a partition by moving whole clusters. One that holds a vertex with a known label stays where it is.

    Args:
        seed: The source of randomness.
        labels: Each vertex's community, numbered from 0 with no gaps.
        level: The clusters. Each lies within a community.
        parents: A coarser partition, whose parts no community may mix. The part `LEFT_OUT` stays as it is.
        arcs: The network.
        hyperparameters: α, θ and the model's own.
        anneal: The temperatures and the length of the anneal.
        sums: The model, on this network.

    Returns:
        The new labels, numbered from 0 with no gaps.
    """
    parents, unnumbered = read(parents, level.members), jnp.full(len(labels) + 1, -1, jnp.int32)
    slack = jnp.where(level.held | (parents == LEFT_OUT), jnp.inf, -1).astype(jnp.float32)
    start = Communities.uncounted(read(labels, level.members), labels.max() + 1, sums), slack, unnumbered
    rules = Rules(seed, arcs, sums, hyperparameters, None, anneal.prior, anneal.must_join)
    inputs = level, parents, rules, anneal
    moved = native_loop(jnp.minimum(level.nodes, 1), _work_off, start, inputs, lambda end: end[0].labels)
    return read(moved, level.clusters)


def _work_off(_: Array, start: tuple, level: Level, parents: Array, rules: Rules, anneal: Anneal) -> tuple:
    """Count the communities, sweep over the nodes that have no slack, and renumber."""
    count, most_greedy = level.nodes, (anneal.greedy * level.nodes).astype(jnp.int32)

    def take_turn(node: Array, sweep: Array, turn: Array, partition: Communities, slack: Array) -> tuple:
        progress = (sweep + node.astype(jnp.float32) / count) / jnp.maximum(anneal.sweeps, 1)
        temperature = jnp.where(sweep < anneal.sweeps, anneal.hottest + (anneal.coolest - anneal.hottest) * progress, 0)
        partition, old, new, lead = redraw(partition, _Node(node, level, parents), rules, turn, temperature)
        # A node that has no choice yet may get one, so its slack is finite.
        slack = put(slack, node, jnp.where(jnp.isinf(lead), 0, lead - CLEAR_LEAD * temperature).astype(slack.dtype))

        def unsettle(other: Array, ties: Array, slack: Array) -> Array:
            arcs = total(list(ties)) * (get(partition.labels, other) != new)
            return add(slack, other, -NATS_PER_ARC * arcs.astype(slack.dtype))

        matters = (new != old) & ((sweep + 1 < anneal.sweeps) | (most_greedy > 0))
        return partition, level.links.over(node, unsettle, slack, when=matters)

    def one_sweep(carry: tuple) -> tuple:
        sweep, _, turns, greedy_turns, partition, slack = carry
        limit = jnp.where(sweep < anneal.sweeps, turns + count, turns + most_greedy - greedy_turns)

        def next_from(node: Array, slack: Array) -> Array:
            return lax.while_loop(lambda node: (node < count) & (get(slack, node) >= 0), lambda node: node + 1, node)

        @in_order
        def step(carry: tuple) -> tuple:
            node, turn, *state = carry
            partition, slack = take_turn(node, sweep, turn, *state)
            return next_from(node + 1, slack), turn + 1, partition, slack

        first = next_from(jnp.int32(0), slack), turns, partition, slack
        _, after, partition, slack = lax.while_loop(lambda carry: (carry[0] < count) & (carry[1] < limit), step, first)
        greedy_turns += (after - turns) * (sweep >= anneal.sweeps)
        return sweep + 1, after > turns, after, greedy_turns, partition, slack

    counted = _counted(start[0], start[1], level, parents, rules.sums, anneal.at_home)
    first = jnp.float32(0), jnp.bool_(True), jnp.int32(0), jnp.int32(0), *counted
    partition, slack = lax.while_loop(lambda carry: carry[1], one_sweep, first)[-2:]
    labels, numbers, _ = lax.fori_loop(jnp.int32(0), count, _renumber, (partition.labels, start[2], jnp.int32(0)))
    return partition._replace(labels=labels), slack, numbers


def _counted(
    partition: Communities, slack: Array, level: Level, parents: Array, sums: Sums, at_home: float
) -> tuple[Communities, Array]:
    """These communities with their sums and parents, and the slack with a little for the nodes that are at home."""

    @in_order
    def count_in(node: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        (by_slot, own_parents, slack), slot = carry, get(partition.labels, node)

        def count(other: Array, ties: Array, so_far: tuple[Array, Array]) -> tuple[Array, Array]:
            return so_far[0] + ties * (get(partition.labels, other) == slot), so_far[1] + total(list(ties))

        parent, none = get(parents, node), (jnp.zeros(sums.kinds, jnp.int32), jnp.int32(0))
        inside, arcs = level.links.over(node, count, none, when=parent != LEFT_OUT)
        row = sums.linked(get(level.own, node), inside.astype(float) / 2)
        rests = (total(list(inside)) >= at_home * jnp.maximum(arcs, 1)).astype(slack.dtype)
        return add(by_slot, slot, row), put(own_parents, slot, parent), add(slack, node, rests)

    start = partition.by_slot, partition.parents, slack
    by_slot, own_parents, slack = lax.fori_loop(jnp.int32(0), level.nodes, count_in, start)
    return partition._replace(by_slot=by_slot, parents=own_parents), slack


def _renumber(node: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
    labels, numbers, used = carry
    slot = snapshot(get, labels, node)
    known = snapshot(get, numbers, slot)
    number = jnp.where(known < 0, used, known)
    return put(labels, node, number), put(numbers, slot, number), used + (known < 0)
