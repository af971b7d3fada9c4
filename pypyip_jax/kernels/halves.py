"""Communities cut in two, and what each gains by being cut. For the search alone; needs 64-bit types enabled.

Given α, θ and β the log posterior is nearly a sum over communities, so all cuts are judged at once.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import cells, sizes_and_totals
from pypyip_jax.model.density import Hyperparameters
from pypyip_jax.model.special import log_rising

FIXED_POINT_UNIT = 2.0**-20


class Halves(NamedTuple):
    """The statistics of every community's first and second half."""

    counts: Int[Array, "2 arcs"]  # of each arc's cell
    sizes: Int[Array, "2 capacity"]
    totals: Int[Array, "2 capacity"]


class Wholes(NamedTuple):
    """The communities before they are cut."""

    labels: Int[Array, "vertices"]
    cells: Int[Array, "arcs"]
    counts: Int[Array, "arcs"]
    sizes: Int[Array, "capacity"]
    totals: Int[Array, "capacity"]

    @classmethod
    def of(cls, arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> "Wholes":
        """Count the communities with these labels."""
        numbers = cells(arcs, labels, capacity)
        return cls(labels, numbers, _by_cell(arcs.weights, numbers), *sizes_and_totals(arcs, labels, capacity))

    def cut(self, arcs: Arcs, second: Bool[Array, "vertices"]) -> Halves:
        """Put the marked vertices in second halves."""
        capacity = len(self.sizes)
        counts = _by_cell(arcs.weights * second[arcs.heads], self.cells)
        sizes, totals = sizes_and_totals(arcs, jnp.where(second, self.labels, capacity), capacity)
        pairs = (self.counts, counts), (self.sizes, sizes), (self.totals, totals)
        return Halves(*(jnp.stack([whole - part, part]) for whole, part in pairs))

    def gain(
        self, arcs: Arcs, second: Bool[Array, "vertices"], hyperparameters: Hyperparameters
    ) -> Float[Array, "capacity"]:
        """The log posterior with each community cut, less that with it whole; −∞ where a half is empty."""
        counts, sizes, totals = self.cut(arcs, second)
        beta = hyperparameters.beta
        by_cell = log_rising(beta, counts[1]) - log_rising(counts[0].astype(beta.dtype) + beta, counts[1])
        by_arc = by_cell * arcs.weights.astype(beta.dtype) / jnp.maximum(self.counts, 1).astype(beta.dtype)
        cell_gain = repeatable_sum(repeatable_sum(by_arc, arcs.heads, len(second)), self.labels, len(self.sizes))

        alpha, theta, beta = (value.astype(jnp.float64) for value in hyperparameters)
        seatings = log_rising(1 - theta, jnp.maximum(jnp.vstack([sizes, self.sizes]) - 1, 0))
        first, other, whole = seatings - log_rising(arcs.column_count * beta, jnp.vstack([totals, self.totals]))
        gain = cell_gain + first + other - whole + jnp.log(alpha + theta * (self.sizes > 0).sum())
        return jnp.where(sizes.min(axis=0) > 0, gain, -jnp.inf)


def repeatable_sum(
    values: Float[Array, "values"], segments: Int[Array, "values"], length: int
) -> Float[Array, "length"]:
    """Sum by segment in fixed point. A GPU adds in any order, which changes a sum of floats but not of integers."""
    units = (values / FIXED_POINT_UNIT).astype(jnp.int64)
    return jax.ops.segment_sum(units, segments, length) * FIXED_POINT_UNIT


def _by_cell(weights: Array, numbers: Array) -> Array:
    return jax.ops.segment_sum(weights, numbers, len(numbers))[numbers]
