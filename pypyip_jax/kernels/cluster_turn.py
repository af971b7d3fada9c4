"""One cluster's turn in a native loop: its vertices leave their community together, and join one together.

It is offered its own community, a new one, its neighbours' and that of a random vertex, so the cost does not grow
with the number of communities.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int, UInt32

from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import get, put, read, snapshot
from pypyip_jax.model.special import log_rising
from pypyip_jax.model.stores.neighbours import Neighbours, bits_per_vertex, is_tied
from pypyip_jax.model.stores.sums import SIZE, Sums
from pypyip_jax.model.stores.visit import TILE, Choice

NO_MEMBER = -1
OWN, NEW, RANDOM = -3, -2, -1  # the places of the offers that come before the neighbours'


class Communities(NamedTuple):
    """The communities between two turns."""

    labels: Int[Array, "vertices"]
    by_slot: Float[Array, "slots rows"]
    parents: Int[Array, "slots"]
    vacant: Int[Array, "slots"]  # from `occupied` on, a stack of the slots that are free
    occupied: Int[Array, ""]
    no_neighbours: Neighbours

    @classmethod
    def of(cls, labels: Array, parents: Array, arcs: Arcs, sums: Sums) -> Communities:
        """The communities with these compact labels. None will ever mix two of the `parents`."""
        empty = cls.uncounted(labels, labels.max() + 1, sums)
        parents = empty.parents.at[labels].max(jnp.where(arcs.present, parents, 0))
        return empty._replace(by_slot=sums.by_slot(arcs, labels, len(parents)), parents=parents)

    @classmethod
    def uncounted(cls, labels: Array, occupied: Array, sums: Sums) -> Communities:
        """This many communities, with 0 for their sums and parents."""
        slots = len(labels) + 1
        return cls(
            labels=labels,
            by_slot=jnp.zeros((slots, len(sums.network)), sums.network.dtype),
            parents=jnp.zeros(slots, jnp.int32),
            vacant=jnp.arange(slots, dtype=jnp.int32),
            occupied=occupied,
            no_neighbours=Neighbours.none((slots + 1, sums.kinds), jnp.int32),
        )


class Rules(NamedTuple):
    """What stays the same through all turns. With a `bond_rate` and the other defaults, a turn is an exact draw."""

    seed: UInt32[Array, "2"]
    arcs: Arcs
    sums: Sums
    hyperparameters: Hyperparameters
    bond_rate: Float[Array, ""] | None = None  # what each arc between a cluster and its community costs
    prior: Any = 1.0  # the weight of the log prior
    must_join: Any = False  # whether a cluster stays alone only for want of a neighbour

    def log_weights(self, rows: Array, entries: Array, communities: Array) -> Float[Array, "... slots"]:
        """The log posterior of a cluster in communities with these rows, up to a constant. An empty one is new."""
        hyperparameters, dtype = self.hyperparameters, self.hyperparameters.dtype
        sizes, joining = rows[..., SIZE].astype(dtype), entries[..., SIZE].astype(dtype)
        seats = log_rising(jnp.maximum(sizes, 1) - hyperparameters.theta, joining - (sizes == 0))
        seats += jnp.where(sizes == 0, jnp.log(hyperparameters.new_seat(communities.astype(dtype))), 0)
        power = self.sums.likelihood.power(self.arcs.all_columns)
        log_weights = self.prior * seats + power * self.sums.joining(rows, entries, hyperparameters)
        if self.bond_rate is None:
            return log_weights
        return log_weights - self.bond_rate * self.sums.community(entries).inner.astype(dtype)


class Cluster(Protocol):
    """What moves in a turn: some of the things that have labels, which are vertices or contracted clusters."""

    @property
    def first(self) -> Int[Array, ""]:
        """One of its members."""

    def population(self, rules: Rules) -> Int[Array, ""]:
        """How many things have labels."""

    def set_aside(self, rules: Rules, labels: Array, slot: Array) -> tuple[Array, Float[Array, "rows"]]:
        """The labels, such that any links among the members lead to this slot; and the members' sums."""

    def relabel(self, labels: Array, slot: Array) -> Array:
        """The labels with the members in this slot."""

    def over_links[State](self, rules: Rules, step: Callable[[Array, Array, State], State], state: State) -> State:
        """Fold `step(other end, arcs by kind, state)` over the members' links."""


class Members(NamedTuple):
    """A `Cluster` of vertices, as a linked list."""

    first: Int[Array, ""]
    nexts: Int[Array, "vertices"]

    def fold[State](self, step: Callable[[Array, State], State], state: State) -> State:
        """Fold `step(vertex, state)` over the members."""

        def one(carry: tuple[Array, State]) -> tuple[Array, State]:
            return get(self.nexts, carry[0]), step(*carry)

        return lax.while_loop(lambda carry: carry[0] != NO_MEMBER, one, (self.first, state))[1]

    def population(self, rules: Rules) -> Int[Array, ""]:
        return rules.arcs.vertex_count

    def set_aside(self, rules: Rules, labels: Array, slot: Array) -> tuple[Array, Float[Array, "rows"]]:
        def one(vertex: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            return put(carry[0], vertex, slot), carry[1] + get(rules.sums.by_vertex, vertex)

        return self.fold(one, (labels, jnp.zeros_like(rules.sums.network)))

    def relabel(self, labels: Array, slot: Array) -> Array:
        return self.fold(lambda vertex, labels: put(labels, vertex, slot), labels)

    def over_links[State](self, rules: Rules, step: Callable[[Array, Array, State], State], state: State) -> State:
        return self.fold(lambda vertex, state: rules.sums.over_links(rules.arcs, vertex, step, state), state)


def holds_known(clusters: Int[Array, "vertices"], arcs: Arcs) -> Bool[Array, "vertices"]:
    """Whether each cluster holds a vertex with a known label, and so must stay where it is."""
    if arcs.known is None:
        return jnp.zeros(len(clusters), bool)
    return jax.ops.segment_max(arcs.known.groups, clusters, len(clusters)) >= 0


def enrol(vertex: Array, cluster: Array, firsts: Array, nexts: Array) -> tuple[Array, Array, Array]:
    """Put a vertex at the front of its cluster's list, in ascending order. Also returns the member that was there."""
    following = snapshot(get, firsts, cluster)
    firsts = put(firsts, cluster, jnp.maximum(vertex, following))  # always `vertex`, but after the read
    return firsts, put(nexts, vertex, following), following


def redraw(
    communities: Communities, members: Cluster, rules: Rules, turn: Array, temperature: Any
) -> tuple[Communities, Array, Array, Array]:
    """Take a cluster out of its community, and put it where it scores best with noise.

    Also returns the old slot, the new one, and the new one's lead over the next best.
    """
    labels, by_slot, parents, vacant, occupied, no_neighbours = communities
    sums, dtype = rules.sums, rules.hyperparameters.dtype
    aside = jnp.int32(len(by_slot))  # the members' slot meanwhile, so that their own links show
    bits = noise.random_bits(rules.seed, 3 * turn + jnp.arange(3, dtype=jnp.int32))
    share = bits_per_vertex(population := members.population(rules))
    random_vertex = lax.div(bits[2], share).astype(jnp.int32)
    old = snapshot(get, labels, members.first)
    labels, own = members.set_aside(rules, labels, jnp.maximum(aside, old))  # always `aside`, but after the read
    found = members.over_links(rules, lambda other, links, found: found.add(get(labels, other), links), no_neighbours)

    def look_up(by_slot: Array, parents: Array, vacant: Array, labels: Array) -> tuple[Array, ...]:
        entry = sums.linked(own, get(found.ties, aside) >> 1)
        left = get(by_slot, old) - sums.linked(entry, get(found.ties, old))
        picks = random_vertex.astype(jnp.uint32) < population.astype(jnp.uint32)
        if rules.bond_rate is not None:  # among strangers, a cluster's own community stands for the random one
            picks &= (left[SIZE] == 0) | is_tied(get(found.ties, old))
        opening = jnp.where(left[SIZE] == 0, old, get(vacant, occupied))
        return entry, left, get(parents, old), opening, jnp.where(picks, get(labels, random_vertex), aside)

    entry, left, parent, opening, picked = snapshot(look_up, by_slot, parents, vacant, labels)
    by_slot, others = put(by_slot, old, left), occupied - (opening == old)
    vacant, parents = put(vacant, others, opening), put(parents, opening, parent)

    def offers(tile: Array) -> tuple[Array, ...]:
        places = tile * TILE + jnp.arange(TILE, dtype=jnp.int32) + OWN
        standing = jnp.where(places == OWN, old, jnp.where(places == NEW, opening, picked))
        slots = jnp.where(places < 0, standing, read(found.slots, places))
        allowed = (slots != aside) & (read(parents, slots) == parent)
        allowed &= (rules.must_join == 0) | ((places != RANDOM) & (slots != opening))
        rows, ties = (read(table, slots).astype(dtype) for table in (by_slot, found.ties))
        # With the offers on the last axis, XLA scores them all in each instruction.
        return slots, allowed, rows.T, sums.linked(entry.astype(dtype), ties).T, ties.T

    def race(tile: Array, leaders: tuple[Choice, Array]) -> tuple[Choice, Array]:
        slots, allowed, rows, entries, ties = snapshot(offers, tile)
        log_weights = rules.log_weights(rows.T, entries.T, others)
        if rules.bond_rate is not None:  # a stranger's weight is divided by its chance of being offered
            chances = rows[SIZE] * share.astype(dtype) * 2.0**-32
            log_weights -= jnp.where(is_tied(ties) | (slots == opening), 0, jnp.log(chances))
        # A slot that is offered twice has the same noise, and so counts once.
        scores = jnp.where(allowed, log_weights + temperature * noise.gumbel(bits[:2], slots, dtype), -jnp.inf)

        def compare(place: Array, leaders: tuple[Choice, Array]) -> tuple[Choice, Array]:
            (best, second), offer = leaders, Choice(get(scores, place), get(slots, place))
            beaten = jnp.where(offer.slot == best.slot, -jnp.inf, jnp.minimum(offer.score, best.score))
            return best.or_better(offer), jnp.maximum(second, beaten)

        return lax.fori_loop(jnp.int32(0), jnp.minimum(length - tile * TILE, TILE), compare, leaders)

    length = found.listed - OWN
    tiles = lax.div(length + TILE - 1, jnp.int32(TILE))
    lowest = jnp.array(-jnp.inf, dtype)
    (score, new), second = lax.fori_loop(jnp.int32(0), tiles, race, (Choice(lowest, old), lowest))
    links, joined = snapshot(lambda by_slot: (get(found.ties, new), get(by_slot, new)), by_slot)
    labels = members.relabel(labels, new)
    by_slot, occupied = put(by_slot, new, joined + sums.linked(entry, links)), others + (new == opening)
    lead = jnp.where(second > lowest, score - second, jnp.inf)
    return Communities(labels, by_slot, parents, vacant, occupied, found.cleared(links[0])), old, new, lead
