"""What a partition's labels imply: sizes n_j, totals T_j, and the cells (j, s) whose counts N_js are not zero.

Each community lives in one of `capacity` slots, so every label is below `capacity`.
A capacity of None stands for the number of vertices.
"""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.loops import get, native_loop, put, snapshot

# A GPU adds to one address at a time, so a long histogram is spread over copies.
VALUES_PER_BIN_AND_COPY = 32
FIXED_POINT_UNIT = 2.0**-24


class Histogram(NamedTuple):
    """A histogram of whole numbers above zero: the values, and how often each occurs."""

    values: Int[Array, "bins"]
    frequencies: Int[Array, "bins"]


def sizes_and_totals(
    arcs: Arcs, labels: Int[Array, "vertices"], capacity: int
) -> tuple[Int[Array, "capacity"], Int[Array, "capacity"]]:
    """The number of vertices n_j and of arcs T_j in each slot."""
    sizes = jax.ops.segment_sum(arcs.present.astype(jnp.int32), labels, capacity)
    return sizes, jax.ops.segment_sum(arcs.degrees, labels, capacity)


def count_table(
    arcs: Arcs, labels: Int[Array, "vertices"], capacity: int, bits: int = 32
) -> Int[Array, "columns capacity"]:
    """The counts N_js as a dense table, by column and slot."""
    table = jnp.zeros((len(arcs.column_starts) - 1, capacity), f"int{bits}")
    return table.at[arcs.columns, labels[arcs.heads]].add(arcs.weights.astype(table.dtype))


def ends_inside(arcs: Arcs, labels: Int[Array, "vertices"]) -> Bool[Array, "arcs"]:
    """Whether each arc's tail is in its head's community."""
    tails = arcs.tails.vertices
    return jnp.where(tails >= 0, labels[tails], -1)[arcs.columns] == labels[arcs.heads]


def compact(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int | None) -> Int[Array, "vertices"]:
    """Renumber the labels from 0 with no gaps, in the same order."""
    capacity = capacity or len(labels)
    occupied = jnp.zeros(capacity, jnp.int32).at[jnp.where(arcs.present, labels, capacity)].set(1, mode="drop")
    return jnp.where(arcs.present, jnp.cumsum(occupied, dtype=jnp.int32)[labels] - 1, 0)


def cell_histogram(arcs: Arcs, numbers: Int[Array, "arcs"], weights: Int[Array, "arcs"]) -> Histogram:
    """The histogram of the counts in cells, from each arc's cell and weight."""
    return histogram(jax.ops.segment_sum(weights, numbers, len(weights)), arcs.total_bound)


def histogram(values: Int[Array, "values"], total_bound: int, weights: Int[Array, "values"] | None = None) -> Histogram:
    """The histogram of values whose sum is at most `total_bound`, in about 2√total_bound entries.

    Values below √total_bound are binned. The others are listed, and there can be no more of them than that.
    Each value counts once, or by its weight.
    """
    bins, weights = math.isqrt(total_bound) + 1, jnp.minimum(values, 1) if weights is None else weights
    if len(values) <= 2 * bins:
        return Histogram(values, weights)
    ways = {"cpu": _histogram_in_turn, "default": _histogram_at_once}
    return lax.platform_dependent(values, weights, **{name: partial(way, bins) for name, way in ways.items()})


def _histogram_in_turn(bins: int, values: Array, weights: Array) -> Histogram:
    """The histogram by a native loop, which spares a CPU the prefix sum."""
    entries = jnp.zeros((2 * bins, 2), values.dtype).at[:bins, 0].set(jnp.arange(bins, dtype=values.dtype))
    inputs = values, weights.astype(values.dtype)
    entries = native_loop(jnp.int32(len(values)), _count_value, (entries, jnp.int32(bins)), inputs, lambda end: end[0])
    return Histogram(entries[:, 0], entries[:, 1].astype(weights.dtype))


def _count_value(place: Array, state: tuple, values: Array, weights: Array) -> tuple:
    (entries, unused), value = state, get(values, place)
    is_listed = value >= len(entries) // 2
    entry = jnp.where(is_listed, unused, value.astype(jnp.int32))
    frequency = snapshot(get, entries, entry)[1] + get(weights, place) * (value > 0)
    return put(entries, entry, jnp.stack([value, frequency])), unused + is_listed


def _histogram_at_once(bins: int, values: Array, weights: Array) -> Histogram:
    copies = len(values) // (VALUES_PER_BIN_AND_COPY * bins) + 1
    copy = jnp.arange(len(values), dtype=jnp.int32) % copies
    binned = jnp.zeros((copies, bins), weights.dtype).at[copy, jnp.where(values > 0, values, bins)]
    place = jnp.where(values >= bins, jnp.cumsum(values >= bins, dtype=jnp.int32) - 1, bins)
    listed = jnp.zeros((bins, 2), values.dtype).at[place].set(jnp.column_stack([values, weights]), mode="drop")
    return Histogram(
        jnp.append(jnp.arange(bins, dtype=values.dtype), listed[:, 0]),
        jnp.append(binned.add(weights, mode="drop").sum(axis=0, dtype=weights.dtype), listed[:, 1]),
    )


def cells(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> Int[Array, "arcs"]:
    """The number of each arc's cell (j, s), which is below the number of arcs. A CPU finds it without a table."""
    return lax.platform_dependent(
        labels,
        cpu=lambda labels: packed_cells(arcs, labels, capacity),
        default=lambda labels: tabled_cells(arcs, labels, capacity),
    )


def tabled_cells(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> Int[Array, "arcs"]:
    """Number each arc's cell through a dense table. A cell takes the number of its last arc."""
    index = arcs.columns, labels[arcs.heads]
    table = jnp.zeros((len(arcs.column_starts) - 1, capacity), jnp.int32)
    return table.at[index].max(jnp.arange(len(arcs.heads), dtype=jnp.int32))[index]


def packed_cells(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> Int[Array, "arcs"]:
    """Number each arc's cell in one loop. A column's cells take consecutive numbers from that of its first arc."""
    start = jnp.zeros_like(arcs.heads), jnp.full(capacity, -1, jnp.int32), jnp.int32(0)
    inputs = labels[arcs.heads], arcs.columns, arcs.column_starts
    return native_loop(arcs.column_starts[-1], _number_cell, start, inputs, keep=lambda state: state[0])


def _number_cell(arc: Array, state: tuple, arc_labels: Array, columns: Array, column_starts: Array) -> tuple:
    numbers, latest, unused = state
    label, first = get(arc_labels, arc), get(column_starts, get(columns, arc))
    previous, unused = snapshot(get, latest, label), jnp.maximum(unused, first)
    cell = jnp.where(previous >= first, previous, unused)
    return put(numbers, arc, cell), put(latest, label, cell), unused + (cell == unused)


def repeatable_sum(
    values: Float[Array, "values"], segments: Int[Array, "values"], length: int
) -> Float[Array, "length"]:
    """Sum by segment, in fixed point if 64-bit types are enabled. A GPU adds in any order, which changes a float."""
    if jnp.result_type(int) != jnp.int64:
        return jax.ops.segment_sum(values, segments, length)
    units = jnp.round(values / FIXED_POINT_UNIT).astype(jnp.int64)
    return jax.ops.segment_sum(units, segments, length) * FIXED_POINT_UNIT
