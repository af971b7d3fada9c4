"""What a partition's labels imply: sizes n_j, totals T_j, and the cells (j, s) whose counts N_js are not zero.

Each community lives in one of `capacity` slots, so every label is below `capacity`.
A capacity of None stands for the number of vertices.
"""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Int

from pypyip_jax.model.arcs import Arcs, Columns
from pypyip_jax.model.loops import get, native_loop, put, snapshot

# A GPU adds to one address at a time, so a long histogram is spread over copies.
VALUES_PER_BIN_AND_COPY = 32


class Histogram(NamedTuple):
    """Whole numbers above zero, and how often each occurs."""

    values: Int[Array, "bins"]
    frequencies: Int[Array, "bins"]


class Tally(NamedTuple):
    """All that the density of the hyperparameters needs: about √arcs numbers, or arcs^⅔ for the affinity model."""

    counts: Histogram
    totals: Histogram
    sizes: Histogram
    columns: Columns
    inside_counts: Histogram | None = None  # affinity: the cells whose tail is a member, which `counts` leaves out
    sizes_by_total: Any = 0  # affinity: the size of the communities in each bin of `totals`


def sizes_and_totals(
    arcs: Arcs, labels: Int[Array, "vertices"], capacity: int
) -> tuple[Int[Array, "capacity"], Int[Array, "capacity"]]:
    """The vertices and the arcs in each slot."""
    sizes = jax.ops.segment_sum(arcs.present.astype(jnp.int32), labels, capacity)
    return sizes, jax.ops.segment_sum(arcs.degrees, labels, capacity)


def count_table(
    arcs: Arcs, labels: Int[Array, "vertices"], capacity: int, bits: int = 32
) -> Int[Array, "columns capacity"]:
    """N_js, with the zeros."""
    table = jnp.zeros((len(arcs.column_starts) - 1, capacity), f"int{bits}")
    return table.at[arcs.columns, labels[arcs.heads]].add(arcs.weights.astype(table.dtype))


def ends_inside(arcs: Arcs, labels: Int[Array, "vertices"]) -> Bool[Array, "arcs"]:
    """Whether each arc's tail is in its head's community."""
    assert arcs.tails is not None
    tails = arcs.tails.vertices
    return jnp.where(tails >= 0, labels[tails], -1)[arcs.columns] == labels[arcs.heads]


def compact(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int | None) -> Int[Array, "vertices"]:
    """Move the communities to the first slots, in the same order."""
    capacity = capacity or len(labels)
    occupied = jnp.zeros(capacity, jnp.int32).at[jnp.where(arcs.present, labels, capacity)].set(1, mode="drop")
    return jnp.where(arcs.present, jnp.cumsum(occupied, dtype=jnp.int32)[labels] - 1, 0)


def tally(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int | None = None) -> Tally:
    """Summarise a partition.

    >>> sizes = tally(Arcs.from_matrix([[0, 1], [1, 0]]), jnp.array([0, 0])).sizes
    >>> sizes.values[sizes.frequencies > 0].tolist()
    [2]
    """
    capacity = capacity or len(labels)
    sizes, totals = sizes_and_totals(arcs, labels, capacity)
    numbers = cells(arcs, labels, capacity)

    def counted(weights: Array) -> Histogram:
        return histogram(jax.ops.segment_sum(weights, numbers, len(weights)), arcs.total_bound)

    by_size = histogram(sizes, len(labels))
    if arcs.tails is None:
        return Tally(counted(arcs.weights), histogram(totals, arcs.total_bound), by_size, arcs.all_columns)
    inside = arcs.weights * ends_inside(arcs, labels)
    by_total, their_sizes = _joint_histogram(totals, sizes, arcs.total_bound + len(labels))
    return Tally(counted(arcs.weights - inside), by_total, by_size, arcs.all_columns, counted(inside), their_sizes)


def _joint_histogram(totals: Array, sizes: Array, sum_bound: int) -> tuple[Histogram, Int[Array, "bins"]]:
    """Distinct pairs: those that sum to s at most number s²/2, and their sums add up to s³/3."""
    bins = math.ceil((3 * sum_bound) ** (2 / 3) / 2) + 1
    if len(totals) <= bins:
        return Histogram(totals, jnp.minimum(totals, 1)), sizes
    pairs = jnp.stack(lax.sort((totals, sizes), num_keys=2))
    place = jnp.cumsum((pairs != jnp.roll(pairs, 1, axis=1)).any(axis=0).at[0].set(False), dtype=jnp.int32)
    totals, sizes = jnp.zeros((2, bins), jnp.int32).at[:, place].max(pairs)
    return Histogram(totals, jax.ops.segment_sum(jnp.minimum(pairs[0], 1), place, bins)), sizes


def histogram(values: Int[Array, "values"], total_bound: int) -> Histogram:
    """Bin the values below √total_bound, and list the others, of which there can be no more than that."""
    bins = math.isqrt(total_bound) + 1
    if len(values) <= 2 * bins:
        return Histogram(values, jnp.minimum(values, 1))
    copies = len(values) // (VALUES_PER_BIN_AND_COPY * bins) + 1
    copy = jnp.arange(len(values), dtype=jnp.int32) % copies
    binned = jnp.zeros((copies, bins), jnp.int32).at[copy, jnp.where(values > 0, values, bins)].add(1, mode="drop")
    place = jnp.where(values >= bins, jnp.cumsum(values >= bins, dtype=jnp.int32) - 1, bins)
    listed = jnp.zeros(bins, jnp.int32).at[place].set(values, mode="drop")
    return Histogram(
        jnp.append(jnp.arange(bins, dtype=jnp.int32), listed),
        jnp.append(binned.sum(axis=0, dtype=jnp.int32), jnp.minimum(listed, 1)),
    )


def cells(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> Int[Array, "arcs"]:
    """Number the cells, below the number of arcs, and give each arc's. A CPU needs no table for that."""
    return lax.platform_dependent(
        labels,
        cpu=lambda labels: packed_cells(arcs, labels, capacity),
        default=lambda labels: tabled_cells(arcs, labels, capacity),
    )


def tabled_cells(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> Int[Array, "arcs"]:
    """A cell takes the number of its last arc."""
    index = arcs.columns, labels[arcs.heads]
    table = jnp.zeros((len(arcs.column_starts) - 1, capacity), jnp.int32)
    return table.at[index].max(jnp.arange(len(arcs.heads), dtype=jnp.int32))[index]


def packed_cells(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> Int[Array, "arcs"]:
    """The cells of a column take consecutive numbers from that of its first arc."""
    start = jnp.zeros_like(arcs.heads), jnp.full(capacity, -1, jnp.int32), jnp.int32(0)
    inputs = labels[arcs.heads], arcs.columns, arcs.column_starts
    return native_loop(arcs.column_starts[-1], _number_cell, start, inputs, keep=lambda state: state[0])


def _number_cell(arc: Array, state: tuple, arc_labels: Array, columns: Array, column_starts: Array) -> tuple:
    numbers, latest, unused = state
    label, first = get(arc_labels, arc), get(column_starts, get(columns, arc))
    previous, unused = snapshot(get, latest, label), jnp.maximum(unused, first)
    cell = jnp.where(previous >= first, previous, unused)
    return put(numbers, arc, cell), put(latest, label, cell), unused + (cell == unused)
