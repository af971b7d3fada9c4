"""The nonzero counts as a short list for each column: the sequential sweep's store for any number of communities.

A vertex's *neighbours* are the communities with an arc in one of its columns; the rest are *strangers*.
A draw is a race of exponential clocks, one for each community. The neighbours' are drawn one by one, and the
strangers' by thinning one faster clock. So the draw is exact, and its cost does not grow with K.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from pypyip_jax.kernels import noise
from pypyip_jax.kernels.visit import Choice, Visit
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_evidence, log_welcome
from pypyip_jax.model.counts import packed_cells
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import get, put, snapshot
from pypyip_jax.model.special import log_rising

TILE = 16  # communities scored at a time
FIRST_TICK_TAG = 2**30  # tags from here on feed the strangers' clock


class _Found(NamedTuple):
    """Every slot's boost, and a list of the slots that have one."""

    boosts: Float[Array, "slots"]
    neighbours: Int[Array, "slots"]
    listed: Int[Array, ""]

    def add(self, slot: Array, boost: Array) -> "_Found":
        before = snapshot(get, self.boosts, slot)
        is_first = (before == 0) & (boost != 0)
        return _Found(
            put(self.boosts, slot, before + boost), put(self.neighbours, self.listed, slot), self.listed + is_first
        )


class CellLists(NamedTuple):
    """A column has room for as many cells as it has arcs, which is the most that it can need."""

    cells: Int[Array, "arcs 2"]  # slot and count
    spans: Int[Array, "columns 2"]  # where each column's list starts and ends
    by_count: Float[Array, "counts"]  # `_boost` of an arc of weight 1; for affinity also inside, then `_welcome`
    slots_per_tick: Float[Array, ""]
    boosts: Float[Array, "slots"]  # zero between visits
    neighbours: Int[Array, "slots"]

    @classmethod
    def build(
        cls, arcs: Arcs, labels: Array, slots: int, hyperparameters: Hyperparameters, slots_per_tick: float
    ) -> "CellLists":
        """List the cells of a partition with compact labels."""
        numbers = jnp.where(arcs.weights > 0, packed_cells(arcs, labels, len(labels)), len(arcs.heads))
        cell_slots = jnp.zeros_like(numbers).at[numbers].set(labels[arcs.heads], mode="drop")
        starts, beta, counts = arcs.column_starts[:-1], hyperparameters.beta, jnp.arange(len(labels) + 1)
        by_count = [_boost(counts, jnp.int32(1), beta, repeats=False)]
        if arcs.tails is not None:
            by_count.append(_boost(counts, jnp.int32(1), hyperparameters.beta_in, repeats=False))
            by_count.append(_welcome(counts, hyperparameters))
        return cls(
            cells=jnp.stack([cell_slots, jax.ops.segment_sum(arcs.weights, numbers, len(numbers))], axis=1),
            spans=jnp.stack([starts, starts.at[arcs.columns].max((numbers + 1) * (arcs.weights > 0))], axis=1),
            by_count=jnp.concatenate(by_count),
            slots_per_tick=jnp.asarray(slots_per_tick, beta.dtype),
            boosts=jnp.zeros(slots, beta.dtype),
            neighbours=jnp.zeros(slots, jnp.int32),
        )

    def draw(self, visit: Visit) -> tuple["CellLists", Int[Array, ""]]:
        """Race the neighbours, then the strangers, and return the winner."""
        boosts, neighbours, listed = self._find_neighbours(visit)
        best = _race(
            visit, boosts, listed + 1, lambda places: _with_opening(visit, neighbours, places), visit.no_choice()
        )

        # No stranger weighs more for each member than a community with no arcs would at θ = 0.
        (_, _, beta, beta_in), columns = visit.hyperparameters, visit.arcs.all_columns
        log_member_weight = -columns.power.astype(beta.dtype) * log_rising(columns.total * beta, visit.degree)
        log_rate = log_member_weight + jnp.log(2.0**32 / _bits_per_vertex(visit).astype(boosts.dtype))
        ticks = jnp.exp(log_rate - best.score)
        # This choice looks only at the neighbours' clocks, so it leaves the strangers' fair.
        score_all = ticks * self.slots_per_tick > visit.in_use
        if beta_in is not None:
            score_all |= beta_in < beta  # the bound fails there
        best = _race(visit, boosts, jnp.where(score_all, visit.in_use, 0), lambda places: places, best)
        new = _thin(visit, boosts, log_member_weight, log_rate, jnp.where(score_all, 0, ticks), best).slot

        def clear(place: Array, boosts: Array) -> Array:
            return put(boosts, get(neighbours, place), jnp.zeros((), boosts.dtype))

        # The bound is `listed`, but depending on the winner orders these writes after the reads above.
        boosts = lax.fori_loop(jnp.int32(0), jnp.where(new < 0, 0, listed), clear, boosts)
        return self._replace(boosts=boosts, neighbours=neighbours), new

    def shift(self, column: Array, slot: Array, amount: Array) -> "CellLists":
        """Add to one count. The last cell of a list fills the place of one that empties."""

        def plan(cells: Array, spans: Array) -> tuple[Array, Array, Array]:
            start, end = get(spans, column)
            cell = lax.while_loop(
                lambda cell: (cell < end) & (get(cells, cell)[0] != slot), lambda cell: cell + 1, start
            )
            count = jnp.where(cell < end, get(cells, cell)[1], 0) + amount
            content = jnp.where(count == 0, get(cells, end - 1), jnp.stack([slot, count]))
            return cell, content, jnp.stack([start, end + (cell == end) - (count == 0)])

        cell, content, span = snapshot(plan, self.cells, self.spans)
        return self._replace(cells=put(self.cells, cell, content), spans=put(self.spans, column, span))

    def _find_neighbours(self, visit: Visit) -> _Found:
        by_head, hyperparameters = visit.arcs.by_head, visit.hyperparameters
        repeats, beta = visit.arcs.weight_bits > 1, hyperparameters.beta

        def add_cells(column: Array, own_weight: Array, boost_of: Callable[..., Array], found: _Found) -> _Found:
            def add_cell(cell: Array, found: _Found) -> _Found:
                slot, count = get(self.cells, cell)
                return found.add(slot, boost_of(slot, count - jnp.where(slot == visit.old, own_weight, 0)))

            start, end = get(self.spans, column)
            return lax.fori_loop(start, jnp.where(column >= 0, end, 0), add_cell, found)

        def add_arc(arc: Array, found: _Found) -> _Found:
            weight, column = get(by_head.weights, arc), get(by_head.columns, arc)
            tail_slot, is_loop = snapshot(visit.tail_of, column)

            def boost_of(slot: Array, count: Array) -> Array:
                inside = (slot == tail_slot) | is_loop
                if repeats:
                    return _boost(count, weight, hyperparameters.beta_where(inside), repeats=True)
                return get(self.by_count, count + (0 if visit.arcs.tails is None else inside * self._counts))

            if visit.arcs.tails is not None:
                welcome = _welcome(weight, hyperparameters) if repeats else jnp.log(hyperparameters.beta_in / beta)
                found = found.add(tail_slot, jnp.where((tail_slot >= 0) & ~is_loop, welcome, 0))
            return add_cells(column, weight, boost_of, found)

        def welcome_of(_: Array, count: Array) -> Array:
            return _welcome(count, hyperparameters) if repeats else get(self.by_count, count + 2 * self._counts)

        found = _Found(self.boosts, self.neighbours, jnp.int32(0))
        found = lax.fori_loop(visit.first_arc, visit.end_arc, add_arc, found)
        return visit.over_own_columns(lambda column, loop, found: add_cells(column, loop, welcome_of, found), found)

    @property
    def _counts(self) -> int:
        return len(self.by_count) // 3


def _boost(count: Array, weight: Array, beta: Array, *, repeats: bool) -> Array:
    """What an arc adds to the log evidence of a community with this count, over one with none."""
    with_count, without = (
        log_evidence([seen.astype(beta.dtype) + beta], [weight], repeats=repeats) for seen in (count, 0 * count)
    )
    return jnp.where(count > 0, jnp.maximum(with_count - without, 0), 0)


def _welcome(count: Array, hyperparameters: Hyperparameters) -> Array:
    """The same for the arcs to one of the vertex's own columns."""
    return jnp.where(count > 0, log_welcome(count, hyperparameters) - log_welcome(jnp.int32(0), hyperparameters), 0)


def _with_opening(visit: Visit, neighbours: Array, places: Array) -> Array:
    return jnp.where(places == 0, visit.opening, _gather(neighbours, jnp.maximum(places - 1, 0)))


def _race(visit: Visit, boosts: Array, length: Array, slots_at: Callable[[Array], Array], best: Choice) -> Choice:
    def look_up(tile: Array) -> tuple[Array, Array, Array]:
        slots = slots_at(jnp.minimum(tile * TILE + jnp.arange(TILE, dtype=jnp.int32), length - 1))
        return slots, _gather(visit.ledger, slots), _gather(boosts, slots)

    def race_tile(tile: Array, best: Choice) -> Choice:
        return visit.race(*snapshot(look_up, tile), length - tile * TILE, best)

    return lax.fori_loop(jnp.int32(0), lax.div(length + TILE - 1, jnp.int32(TILE)), race_tile, best)


def _thin(
    visit: Visit, boosts: Array, log_member_weight: Array, log_rate: Array, deadline: Array, best: Choice
) -> Choice:
    """Run the fast clock until `deadline`. Each tick picks a vertex, and may ring its community's clock."""
    vertices = visit.arcs.vertex_count.astype(jnp.uint32)

    def bits_of(tick: Array) -> Array:
        return noise.random_bits(visit.seed, FIRST_TICK_TAG + 4 * tick + jnp.arange(4, dtype=jnp.int32))

    def look_up(member: Array) -> tuple[Array, Array, Array]:
        slot = get(visit.labels, member)
        return slot, get(visit.ledger, slot, axis=1), get(boosts, slot)

    def try_stranger(carry: tuple[Array, Array, Choice]) -> tuple[Array, Array, Choice]:
        tick, time, best = carry
        _, member_bits, ring_bits, wait_bits = bits_of(tick)
        member = lax.div(member_bits, _bits_per_vertex(visit))
        slot, ledger, boost = snapshot(look_up, member.astype(jnp.int32))
        log_weight = visit.log_weights(slot, ledger, boost)
        log_chance = log_weight - log_member_weight - jnp.log(ledger[0].astype(boost.dtype))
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


def _gather(values: Array, indices: Array) -> Array:
    return values.at[..., indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
