"""The nonzero counts as a short list for each column: the sequential sweep's store for any number of communities.

A vertex's neighbours are the communities with an arc in one of its columns, and its tie to each is the *boost*.
"""

import functools
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import packed_cells
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.loops import get, in_order, put, snapshot
from pypyip_jax.model.pytree import Pytree
from pypyip_jax.model.special import log_evidence, log_rising
from pypyip_jax.model.stores.neighbours import Neighbours
from pypyip_jax.model.stores.visit import Visit, gather, slots_for


class CellLists(Pytree):
    """A `VisitStore` of N_js. A column has room for as many cells as it has arcs, the most that it can need."""

    cells: Int[Array, "arcs 2"]  # slot and count
    spans: Int[Array, "columns 2"]  # where each column's list starts and ends

    def __init__(self, arcs: Arcs, labels: Array, hyperparameters: Hyperparameters, slots_per_tick: float) -> None:
        """List the cells of a partition with compact labels."""
        numbers = jnp.where(arcs.weights > 0, packed_cells(arcs, labels, len(labels)), len(arcs.heads))
        cell_slots = jnp.zeros_like(numbers).at[numbers].set(labels[arcs.heads], mode="drop")
        starts, slots, dtype = arcs.column_starts[:-1], slots_for(labels, None), hyperparameters.dtype
        self.cells = jnp.stack([cell_slots, jax.ops.segment_sum(arcs.weights, numbers, len(numbers))], axis=1)
        self.spans = jnp.stack([starts, starts.at[arcs.columns].max((numbers + 1) * (arcs.weights > 0))], axis=1)
        self.by_count = self.tabulate(jnp.arange(len(labels) + 1), hyperparameters)
        self.slots_per_tick = jnp.asarray(slots_per_tick, dtype)
        self.no_neighbours = Neighbours.none((slots,), dtype)

    def draw(self, visit: Visit) -> tuple[Self, Int[Array, ""]]:
        """Draw the vertex's new slot: race the neighbours' clocks, and then the strangers'."""
        found, hyperparameters, columns = self.find_neighbours(visit), visit.hyperparameters, visit.arcs.all_columns
        # No stranger weighs more for each member than a community with no arcs would at θ = 0.
        bound = -visit.likelihood.power(columns) * log_rising(columns.total * hyperparameters.beta, visit.degree)
        boosts = functools.partial(gather, found.ties)
        new = found.race(visit, boosts, bound, self.slots_per_tick, self.bound_fails(hyperparameters))
        return self.replace(no_neighbours=found.cleared(new)), new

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
        return visit.over_arcs(in_order(functools.partial(self.add_arc, visit)), self.no_neighbours)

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

        @in_order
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
