"""The nonzero counts as a short list for each column: the sequential sweep's store for any number of communities.

A vertex's *neighbours* are the communities with an arc in one of its columns; the rest are *strangers*.
A draw is a race of exponential clocks, one for each community. The neighbours' are drawn one by one, and the
strangers' by thinning one faster clock. So the draw is exact, and its cost does not grow with K.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from pypyip_jax.model import noise
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import packed_cells
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import get, put, snapshot
from pypyip_jax.model.pytree import Pytree
from pypyip_jax.model.special import log_evidence, log_rising
from pypyip_jax.model.stores.visit import Choice, Visit, gather, slots_for

FIRST_TICK_TAG = 2**30  # tags from here on feed the strangers' clock


class Neighbours(NamedTuple):
    """A vertex's neighbouring communities so far: every slot's boost, and a list of the slots that have one."""

    boosts: Float[Array, "slots"]
    neighbours: Int[Array, "slots"]
    listed: Int[Array, ""]

    def add(self, slot: Array, boost: Array) -> "Neighbours":
        before = snapshot(get, self.boosts, slot)
        is_first = (before == 0) & (boost != 0)
        boosts = put(self.boosts, slot, before + boost)
        return Neighbours(boosts, put(self.neighbours, self.listed, slot), self.listed + is_first)


class CellLists(Pytree):
    """A `VisitStore` of N_js. A column has room for as many cells as it has arcs, the most that it can need."""

    cells: Int[Array, "arcs 2"]  # slot and count
    spans: Int[Array, "columns 2"]  # where each column's list starts and ends
    boosts: Float[Array, "slots"]  # zero between visits

    def __init__(self, arcs: Arcs, labels: Array, hyperparameters: Hyperparameters, slots_per_tick: float) -> None:
        """List the cells of a partition with compact labels."""
        numbers = jnp.where(arcs.weights > 0, packed_cells(arcs, labels, len(labels)), len(arcs.heads))
        cell_slots = jnp.zeros_like(numbers).at[numbers].set(labels[arcs.heads], mode="drop")
        starts, slots, dtype = arcs.column_starts[:-1], slots_for(labels, None), hyperparameters.dtype
        self.cells = jnp.stack([cell_slots, jax.ops.segment_sum(arcs.weights, numbers, len(numbers))], axis=1)
        self.spans = jnp.stack([starts, starts.at[arcs.columns].max((numbers + 1) * (arcs.weights > 0))], axis=1)
        self.by_count = self.tabulate(jnp.arange(len(labels) + 1), hyperparameters)
        self.slots_per_tick = jnp.asarray(slots_per_tick, dtype)
        self.boosts, self.neighbours = jnp.zeros(slots, dtype), jnp.zeros(slots, jnp.int32)

    def draw(self, visit: Visit) -> tuple[Self, Int[Array, ""]]:
        """Draw the vertex's new slot: race the neighbours' clocks, and then the strangers'."""
        boosts, neighbours, listed = self.find_neighbours(visit)

        def opening_then_neighbours(places: Array) -> Array:
            return jnp.where(places == 0, visit.opening, gather(neighbours, jnp.maximum(places - 1, 0)))

        evidence_of = functools.partial(gather, boosts)
        best = visit.race_in_tiles(opening_then_neighbours, evidence_of, listed + 1, visit.no_choice())

        # No stranger weighs more for each member than a community with no arcs would at θ = 0.
        hyperparameters, columns = visit.hyperparameters, visit.arcs.all_columns
        power = visit.likelihood.power(columns)
        log_member_weight = -power * log_rising(columns.total * hyperparameters.beta, visit.degree)
        log_rate = log_member_weight + jnp.log(2.0**32 / _bits_per_vertex(visit).astype(boosts.dtype))
        ticks = jnp.exp(log_rate - best.score)
        # This choice looks only at the neighbours' clocks, so it leaves the strangers' fair.
        score_all = (ticks * self.slots_per_tick > visit.in_use) | self.bound_fails(hyperparameters)
        best = visit.race_in_tiles(lambda places: places, evidence_of, jnp.where(score_all, visit.in_use, 0), best)
        new = _race_by_thinning(visit, boosts, log_member_weight, log_rate, jnp.where(score_all, 0, ticks), best).slot

        def clear(place: Array, boosts: Array) -> Array:
            return put(boosts, get(neighbours, place), jnp.zeros((), boosts.dtype))

        # The bound is `listed`, but depending on the winner orders these writes after the reads above.
        boosts = lax.fori_loop(jnp.int32(0), jnp.where(new < 0, 0, listed), clear, boosts)
        return self.replace(boosts=boosts, neighbours=neighbours), new

    def shift(self, visit: Visit, slot: Array, sign: Array) -> Self:
        """Add the vertex's arcs to a slot's counts, or take them away. A list's last cell fills one that empties."""

        def add(column: Array, weight: Array, lists: tuple[Array, Array]) -> tuple[Array, Array]:
            def plan(cells: Array, spans: Array) -> tuple[Array, Array, Array]:
                start, end = get(spans, column)
                cell = lax.while_loop(
                    lambda cell: (cell < end) & (get(cells, cell)[0] != slot), lambda cell: cell + 1, start
                )
                count = jnp.where(cell < end, get(cells, cell)[1], 0) + sign * weight
                content = jnp.where(count == 0, get(cells, end - 1), jnp.stack([slot, count]))
                return cell, content, jnp.stack([start, end + (cell == end) - (count == 0)])

            cell, content, span = snapshot(plan, *lists)
            return put(lists[0], cell, content), put(lists[1], column, span)

        cells, spans = visit.over_arcs(add, (self.cells, self.spans))
        return self.replace(cells=cells, spans=spans)

    def tabulate(self, counts: Array, hyperparameters: Hyperparameters) -> Float[Array, "counts"]:
        """The `boost` of an arc of weight 1, by count."""
        return boost(counts, jnp.int32(1), hyperparameters.beta, repeats=False)

    def find_neighbours(self, visit: Visit) -> Neighbours:
        """The vertex's evidence for each neighbour, over its evidence for a stranger."""
        none_yet = Neighbours(self.boosts, self.neighbours, jnp.int32(0))
        return visit.over_arcs(functools.partial(self.add_arc, visit), none_yet)

    def add_arc(self, visit: Visit, column: Array, weight: Array, found: Neighbours) -> Neighbours:
        """Boost the communities that share one arc's column."""

        def boost_of(_: Array, count: Array) -> Array:
            if visit.arcs.repeats:
                return boost(count, weight, visit.hyperparameters.beta, repeats=True)
            return get(self.by_count, count)

        return self.add_cells(visit, column, weight, boost_of, found)

    def add_cells(
        self, visit: Visit, column: Array, own_weight: Array, boost_of: Callable, found: Neighbours
    ) -> Neighbours:
        """Add `boost_of(slot, count)` for each cell of a column, leaving the vertex's own arc out of the count."""

        def add_cell(cell: Array, found: Neighbours) -> Neighbours:
            slot, count = get(self.cells, cell)
            return found.add(slot, boost_of(slot, count - jnp.where(slot == visit.old, own_weight, 0)))

        start, end = get(self.spans, column)
        return lax.fori_loop(start, jnp.where(column >= 0, end, 0), add_cell, found)

    def bound_fails(self, hyperparameters: Hyperparameters) -> Any:
        """Whether a stranger may outweigh the bound of the fast clock, so that all must be scored."""
        return False


def boost(count: Array, weight: Array, beta: Array, *, repeats: bool) -> Array:
    """An arc's *boost*: what it adds to the log evidence of a community with this count, over one with none."""
    with_count, without = (
        log_evidence([seen.astype(beta.dtype) + beta], [weight], repeats=repeats) for seen in (count, 0 * count)
    )
    return jnp.where(count > 0, jnp.maximum(with_count - without, 0), 0)


def _race_by_thinning(
    visit: Visit, boosts: Array, log_member_weight: Array, log_rate: Array, deadline: Array, best: Choice
) -> Choice:
    """Race the strangers by Poisson thinning until `deadline`. A tick picks a vertex, and may accept its community."""
    vertices = visit.arcs.vertex_count.astype(jnp.uint32)

    def bits_of(tick: Array) -> Array:
        return noise.random_bits(visit.seed, FIRST_TICK_TAG + 4 * tick + jnp.arange(4, dtype=jnp.int32))

    def look_up(member: Array) -> tuple[Array, Array, Array]:
        slot = get(visit.labels, member)
        return slot, get(visit.slot_counts, slot, axis=1), get(boosts, slot)

    def try_stranger(carry: tuple[Array, Array, Choice]) -> tuple[Array, Array, Choice]:
        tick, time, best = carry
        _, member_bits, ring_bits, wait_bits = bits_of(tick)
        member = lax.div(member_bits, _bits_per_vertex(visit))
        slot, slot_counts, boost = snapshot(look_up, member.astype(jnp.int32))
        log_weight = visit.log_weights(slot, slot_counts, boost)
        log_chance = log_weight - log_member_weight - jnp.log(slot_counts[0].astype(boost.dtype))
        rings = (member < vertices) & (boost == 0) & (slot != visit.opening)
        rings &= noise.exponential(ring_bits, boost.dtype) > -log_chance
        gumbel = log_rate - jnp.log(time) - log_weight
        best = best.or_better(Choice(jnp.where(rings, log_weight + visit.temperature * gumbel, -jnp.inf), slot))
        return tick + 1, jnp.where(rings, jnp.inf, time + noise.exponential(wait_bits, boost.dtype)), best

    first = jnp.int32(0), noise.exponential(bits_of(jnp.int32(0))[0], boosts.dtype), best
    return lax.while_loop(lambda carry: carry[1] < deadline, try_stranger, first)[2]


def _bits_per_vertex(visit: Visit) -> Array:
    """How many values of 32 bits pick each vertex. The few left over pick nobody."""
    return lax.div(jnp.uint32(2**32 - 1), visit.arcs.vertex_count.astype(jnp.uint32))
