"""The data as the model sees it: a sparse matrix of vertices × columns."""

import math
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int
from scipy import sparse

MAX_TOTAL_WEIGHT = 2**31 - 1
SMALLEST_VERTEX_AXIS = 256
SMALLEST_ARC_AXIS = 2048
# A heavy column costs about as much as this many bins of the histogram in `tally`.
BINS_PER_HEAVY_COLUMN = 64


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Arcs:
    """The nonzero entries x_rs, sorted by head. Any axis may end in padding of weight 0.

    Only columns that hold an arc get a row of the count table, the heaviest first.
    """

    starts: Int[Array, "vertices+1"]
    heads: Int[Array, "arcs"]
    rows: Int[Array, "arcs"]  # where each arc's column lies in the count table
    weights: Int[Array, "arcs"]
    degrees: Int[Array, "vertices"]
    vertices: Int[Array, ""]  # without padding
    columns: Int[Array, ""]  # L in the likelihood, empty columns included
    table_rows: int = field(metadata={"static": True})
    weight_bits: int = field(metadata={"static": True})  # 1 when no arc is repeated
    heavy_rows: int = field(metadata={"static": True})  # every later row sums to less than `light_limit`
    light_limit: int = field(metadata={"static": True})

    @property
    def present(self) -> Bool[Array, "vertices"]:
        """Which vertices are not padding."""
        return jnp.arange(len(self.degrees)) < self.vertices

    @classmethod
    def from_matrix(cls, matrix: Any, *, pad: bool = False) -> "Arcs":
        """Take a dense or sparse matrix of whole numbers, vertices × columns.

        `pad` rounds the shapes up, so that networks of similar size share compiled code.

        >>> Arcs.from_matrix([[0, 2], [1, 0]]).degrees.tolist()
        [2, 1]
        """
        matrix = sparse.csr_array(matrix)
        matrix.sum_duplicates()
        weights = matrix.data.astype(np.int32, copy=False)
        if matrix.data.sum(dtype=float) > MAX_TOTAL_WEIGHT or (weights != matrix.data).any() or (weights < 0).any():
            raise ValueError(f"Arc counts must be whole, not negative, and sum to at most {MAX_TOTAL_WEIGHT:,}.")
        vertices, columns = matrix.shape
        column_totals = matrix.sum(axis=0)
        by_total = np.argsort(-column_totals, kind="stable")
        row_of_column = np.empty(columns, np.int32)
        row_of_column[by_total] = np.arange(columns)
        table_rows = max(np.count_nonzero(column_totals), 1)
        vertex_axis, arc_axis = vertices, max(matrix.nnz, 1)
        if pad:
            vertex_axis = round_up(vertex_axis, SMALLEST_VERTEX_AXIS)
            table_rows = round_up(table_rows, SMALLEST_VERTEX_AXIS)
            arc_axis = round_up(arc_axis, SMALLEST_ARC_AXIS)
        heavy_rows, light_limit = _cheapest_cut(column_totals[by_total])

        def padded(values: np.ndarray, length: int, fill: int = 0) -> Array:
            out = np.full(length, fill, np.int32)
            out[: len(values)] = values
            return jax.device_put(out)

        heads = np.repeat(np.arange(vertices, dtype=np.int32), np.diff(matrix.indptr))
        return cls(
            starts=padded(matrix.indptr, vertex_axis + 1, matrix.nnz),
            heads=padded(heads, arc_axis, vertices - 1),
            rows=padded(row_of_column[matrix.indices], arc_axis),
            weights=padded(weights, arc_axis),
            degrees=padded(matrix.sum(axis=1), vertex_axis),
            vertices=jax.device_put(np.int32(vertices)),
            columns=jax.device_put(np.int32(columns)),
            table_rows=int(table_rows),
            weight_bits=int(weights.max(initial=1)).bit_length(),
            heavy_rows=min(heavy_rows, int(table_rows)),
            light_limit=light_limit,
        )


def round_up(size: int, smallest: int = 1) -> int:
    """The next size on a ladder with four rungs to each doubling, and none below `smallest`."""
    step = 2 ** max(int(size).bit_length() - 3, 0)
    return max(math.ceil(size / step) * step, smallest)


def _cheapest_cut(descending_totals: np.ndarray) -> tuple[int, int]:
    """How many columns to call heavy, and a bound on the totals of the others."""
    cuts = [(0, descending_totals[0])] + [
        (heavy, descending_totals[heavy:][:1].sum()) for heavy in (4**power for power in range(1, 9))
    ]
    limits = [(heavy, max(128, 2 ** int(total).bit_length())) for heavy, total in cuts]
    return min(limits, key=lambda cut: BINS_PER_HEAVY_COLUMN * cut[0] + cut[1])
