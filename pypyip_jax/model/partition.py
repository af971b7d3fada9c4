"""A partition with its counts, and the few numbers of it that the posterior depends on."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from pypyip_jax.model.arcs import Arcs

# A GPU adds to one address at a time, so a histogram of many arcs is spread over copies.
ARCS_PER_HISTOGRAM_COPY = 2**15


class Partition(NamedTuple):
    """Each community lives in one of `capacity` slots; a vacant slot has size 0."""

    labels: Int[Array, "vertices"]
    counts: Int[Array, "rows capacity"]  # N
    totals: Int[Array, "capacity"]  # T
    sizes: Int[Array, "capacity"]  # n


class Histogram(NamedTuple):
    """Whole numbers and how often each occurs."""

    values: Int[Array, "bins"]
    frequencies: Int[Array, "bins"]

    def sum(self, terms: Float[Array, "bins"]) -> Float[Array, ""]:
        """Add up one term for each occurrence."""
        return jnp.sum(self.frequencies * terms)


class Tally(NamedTuple):
    """All that the density of α, θ and β needs: far smaller than the count table."""

    counts: Histogram
    totals: Histogram
    sizes: Histogram
    columns: Int[Array, ""]


def count(arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> Partition:
    """Build the partition with these labels, each below `capacity`.

    >>> count(Arcs.from_matrix([[0, 1], [1, 0]]), jnp.array([0, 0]), capacity=2).totals.tolist()
    [2, 0]
    """
    labels = jnp.asarray(labels, jnp.int32)
    return Partition(
        labels=labels,
        counts=jnp.zeros((arcs.table_rows, capacity), jnp.int32).at[arcs.rows, labels[arcs.heads]].add(arcs.weights),
        totals=jax.ops.segment_sum(arcs.degrees, labels, capacity),
        sizes=jax.ops.segment_sum(arcs.present.astype(jnp.int32), labels, capacity),
    )


def tally(arcs: Arcs, partition: Partition) -> Tally:
    """Summarise a partition in time proportional to the arcs, whatever the capacity."""
    # The weights of the arcs in a cell sum to its count n, so bin n collects n for each such cell.
    cell_counts = partition.counts[arcs.rows, partition.labels[arcs.heads]]
    bins = jnp.where(arcs.rows < arcs.heavy_rows, arcs.light_limit, cell_counts)
    copies = len(bins) // max(ARCS_PER_HISTOGRAM_COPY, 8 * arcs.light_limit) + 1
    copy = jnp.arange(len(bins), dtype=jnp.int32) % copies
    collected = jnp.zeros((copies, arcs.light_limit), jnp.int32).at[copy, bins].add(arcs.weights, mode="drop")
    light = jnp.arange(arcs.light_limit, dtype=jnp.int32)
    light_frequencies = collected.sum(axis=0, dtype=jnp.int32) // jnp.maximum(light, 1)
    heavy = partition.counts[: arcs.heavy_rows].ravel()
    occupied = (partition.sizes > 0).astype(jnp.int32)
    return Tally(
        counts=Histogram(jnp.append(light, heavy), jnp.append(light_frequencies, jnp.minimum(heavy, 1))),
        totals=Histogram(partition.totals, occupied),
        sizes=Histogram(partition.sizes, occupied),
        columns=arcs.columns,
    )
