"""Communities cut in two, and what each gains by being cut.

Given the hyperparameters the log posterior is nearly a sum over communities, so all cuts are judged at once.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_conditional, log_evidence, log_welcome
from pypyip_jax.model.counts import cells, ends_inside, sizes_and_totals
from pypyip_jax.model.density import pattern_mass
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.special import log_rising

FIXED_POINT_UNIT = 2.0**-24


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
        wholes = cls(labels, cells(arcs, labels, capacity), arcs.weights, *sizes_and_totals(arcs, labels, capacity))
        return wholes._replace(counts=wholes.by_cell(arcs.weights))

    def by_cell(self, values: Int[Array, "arcs"]) -> Int[Array, "arcs"]:
        """The sum over each arc's cell."""
        return jax.ops.segment_sum(values, self.cells, len(self.cells))[self.cells]

    def cut(self, arcs: Arcs, second: Bool[Array, "vertices"]) -> Halves:
        """Put the marked vertices in second halves."""
        capacity = len(self.sizes)
        counts = self.by_cell(arcs.weights * second[arcs.heads])
        sizes, totals = sizes_and_totals(arcs, jnp.where(second, self.labels, capacity), capacity)
        pairs = (self.counts, counts), (self.sizes, sizes), (self.totals, totals)
        return Halves(*(jnp.stack([whole - part, part]) for whole, part in pairs))

    def log_odds(
        self, arcs: Arcs, second: Bool[Array, "vertices"], hyperparameters: Hyperparameters
    ) -> Float[Array, "vertices"]:
        """How much each vertex prefers the second half of its community to the first."""
        counts, sizes, totals = self.cut(arcs, second)
        own, dtype = jnp.stack([~second, second]), hyperparameters.beta.dtype
        seen = (counts - own[:, arcs.heads] * arcs.weights).astype(dtype)
        betas, preference = hyperparameters.beta, jnp.zeros(len(second), dtype)
        if arcs.tails is not None:
            inside, tails = ends_inside(arcs, self.labels), arcs.tails.vertices[arcs.columns]
            betas = hyperparameters.beta_where(inside & own[:, tails])
            welcome = jnp.diff(log_welcome(counts, hyperparameters), axis=0)[0]
            preference += repeatable_sum(self._share(arcs, welcome * inside), tails, len(second)).astype(dtype)
        by_arc = log_evidence([seen + betas], [arcs.weights], repeats=arcs.weight_bits > 1)
        preference += repeatable_sum(by_arc[1] - by_arc[0], arcs.heads, len(second)).astype(dtype)
        scores = log_conditional(
            jnp.stack([jnp.zeros_like(preference), preference]),
            totals=totals[:, self.labels] - own * arcs.degrees,
            sizes=jnp.maximum(sizes[:, self.labels] - own, 1),
            opening=jnp.bool_(False),
            communities=jnp.int32(0),
            degree=arcs.degrees,
            columns=arcs.all_columns,
            hyperparameters=hyperparameters,
        )
        return scores[1] - scores[0]

    def gain(
        self, arcs: Arcs, second: Bool[Array, "vertices"], hyperparameters: Hyperparameters
    ) -> Float[Array, "capacity"]:
        """The log posterior with each community cut, less that with it whole, without the new seat α + Kθ.

        It is −∞ where a half is empty, or the cut goes against what is known.
        """
        counts, sizes, totals = self.cut(arcs, second)
        beta = home_beta = hyperparameters.beta
        if arcs.tails is not None:  # count first the half that holds the tail
            counts = jnp.where(second[arcs.tails.vertices[arcs.columns]], counts[::-1], counts)
            home_beta = hyperparameters.beta_where(ends_inside(arcs, self.labels))
        by_cell = log_rising(beta, counts[1]) - log_rising(counts[0].astype(beta.dtype) + home_beta, counts[1])
        by_vertex = repeatable_sum(self._share(arcs, by_cell), arcs.heads, len(second))
        cell_gain = repeatable_sum(by_vertex, self.labels, len(self.sizes))

        wide, power = hyperparameters.astype(float), arcs.all_columns.power
        sizes, totals = jnp.vstack([sizes, self.sizes]), jnp.vstack([totals, self.totals])
        seatings = log_rising(1 - wide.theta, jnp.maximum(sizes - 1, 0))
        first, other, whole = seatings - power * log_rising(pattern_mass(sizes, arcs.all_columns, wide), totals)
        possible = (sizes.min(axis=0) > 0) & self._may_cut(arcs, second)
        return jnp.where(possible, power * cell_gain + first + other - whole, -jnp.inf)

    def greedy_gain(
        self, arcs: Arcs, second: Bool[Array, "vertices"], hyperparameters: Hyperparameters
    ) -> Float[Array, "capacity"]:
        """The gain of cutting one community alone."""
        seat = hyperparameters.alpha + hyperparameters.theta * (self.sizes > 0).sum()
        return self.gain(arcs, second, hyperparameters) + jnp.log(seat)

    def allowed(self, arcs: Arcs) -> Bool[Array, "capacity"]:
        """Whether each community holds at most one held group, and one side."""
        if arcs.known is None:
            return jnp.ones(len(self.sizes), bool)
        groups, sides = arcs.known
        return self._alike(groups, groups >= 0) & self._alike(sides, arcs.present)

    def _may_cut(self, arcs: Arcs, second: Array) -> Array | bool:
        if arcs.known is None:
            return True
        groups = arcs.known.groups
        halves = self._replace(labels=2 * self.labels + second, sizes=jnp.tile(self.sizes, 2))
        parts_no_group = self._alike(second, groups >= 0) | ~self._alike(groups, groups >= 0)
        return parts_no_group & halves.allowed(arcs).reshape(-1, 2).all(axis=1)

    def _alike(self, values: Array, counted: Array) -> Bool[Array, "capacity"]:
        segments, length = jnp.where(counted, self.labels, len(self.sizes)), len(self.sizes)
        return jax.ops.segment_max(values, segments, length) <= jax.ops.segment_min(values, segments, length)

    def _share(self, arcs: Arcs, by_cell: Float[Array, "arcs"]) -> Float[Array, "arcs"]:
        """Each arc's share of its cell's value."""
        return by_cell * arcs.weights.astype(by_cell.dtype) / jnp.maximum(self.counts, 1).astype(by_cell.dtype)


def repeatable_sum(
    values: Float[Array, "values"], segments: Int[Array, "values"], length: int
) -> Float[Array, "length"]:
    """Sum by segment, in fixed point if 64-bit types are enabled. A GPU adds in any order, which changes a float."""
    if jnp.result_type(int) != jnp.int64:
        return jax.ops.segment_sum(values, segments, length)
    units = jnp.round(values / FIXED_POINT_UNIT).astype(jnp.int64)
    return jax.ops.segment_sum(units, segments, length) * FIXED_POINT_UNIT
