"""The counts N_js of communities that are cut in two, kept by arc so that no table is needed."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import cells, repeatable_sum
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.special import log_evidence, log_rising


class CellCuts:
    """A `CutStore` of the counts N_js, by arc. An arc's *cell* is its column in its head's community."""

    def __init__(self, arcs: Arcs, labels: Int[Array, "vertices"], capacity: int) -> None:
        self.labels, self.capacity, self.cells = labels, capacity, cells(arcs, labels, capacity)
        self.counts = self._by_cell(arcs.weights)

    def nearby(self, arcs: Arcs, values: Array) -> Int[Array, "arcs"]:
        """The sum over each arc's cell of the heads' values, once for each repeat."""
        return self._by_cell(arcs.weights * values[arcs.heads])

    def preference(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "vertices"]:
        """Each vertex's evidence for the second half of its community, less that for the first."""
        halves, dtype = jnp.stack([~second, second]), hyperparameters.dtype
        seen = (self.halved(arcs, second) - halves[:, arcs.heads] * arcs.weights).astype(dtype)
        bases = seen + self.concentration(arcs, halves, hyperparameters)
        by_arc = log_evidence([bases], [arcs.weights], repeats=arcs.repeats)
        return repeatable_sum(by_arc[1] - by_arc[0], arcs.heads, len(second)).astype(dtype)

    def gain(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "capacity"]:
        """The evidence of each community's halves, less that of the whole."""
        staying, leaving = self.staying_and_leaving(arcs, second)
        base = staying.astype(hyperparameters.dtype) + self.concentration(arcs, jnp.ones_like(second), hyperparameters)
        by_cell = log_rising(hyperparameters.beta, leaving) - log_rising(base, leaving)
        by_vertex = repeatable_sum(self.share(arcs, by_cell), arcs.heads, len(second))
        return repeatable_sum(by_vertex, self.labels, self.capacity)

    def concentration(self, arcs: Arcs, halves: Bool[Array, "... vertices"], hyperparameters: Hyperparameters) -> Array:
        """The concentration b_js of each arc's cell, if its community held only the marked vertices."""
        return hyperparameters.beta

    def halved(self, arcs: Arcs, second: Array) -> Int[Array, "2 arcs"]:
        """The count of each arc's cell in the first and the second half."""
        counts = self.nearby(arcs, second)
        return jnp.stack([self.counts - counts, counts])

    def staying_and_leaving(self, arcs: Arcs, second: Array) -> Int[Array, "2 arcs"]:
        """The count of each arc's cell in the half that keeps the cell's b_js, and in the half where it is β."""
        return self.halved(arcs, second)

    def share(self, arcs: Arcs, by_cell: Float[Array, "arcs"]) -> Float[Array, "arcs"]:
        """Each arc's share of its cell's value."""
        return by_cell * arcs.weights.astype(by_cell.dtype) / jnp.maximum(self.counts, 1).astype(by_cell.dtype)

    def _by_cell(self, values: Int[Array, "arcs"]) -> Int[Array, "arcs"]:
        return jax.ops.segment_sum(values, self.cells, len(self.cells))[self.cells]
