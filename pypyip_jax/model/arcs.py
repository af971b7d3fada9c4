"""The data as the model sees it: a sparse matrix of vertices × columns."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int
from scipy import sparse

MAX_TOTAL_WEIGHT = 2**31 - 1
SMALLEST_VERTEX_AXIS = 256
SMALL_ARC_AXES = 2048, 4096, 8192  # few, because compiling for one takes longer than any fit of that size


class ByHead(NamedTuple):
    """The arcs sorted by head."""

    starts: Int[Array, "vertices+1"]
    columns: Int[Array, "arcs"]
    weights: Int[Array, "arcs"]


class Columns(NamedTuple):
    """What a likelihood needs to know of the columns as a whole.

    Attributes:
        total: L, the number of columns, empty ones included.
        layers: m, the number of columns of each tail.
        power: ½ where each link is counted from both ends, and else 1. A model may raise its likelihood to it.
    """

    total: Int[Array, ""]
    layers: Int[Array, ""]
    power: Float[Array, ""]


class Tails(NamedTuple):
    """The map between columns and the vertices that are their tails."""

    vertices: Int[Array, "columns"]  # −1 for a tail that is no head, and so in no community
    own_columns: Int[Array, "vertices layers"]  # −1 for an empty one
    own_loops: Int[Array, "vertices layers"]  # the weight of the vertex's own arc there
    from_others: Int[Array, "columns"]  # the weight of all other arcs; 0 where the tail is no head


class Known(NamedTuple):
    """The constraints that every partition must respect: held groups of vertices, and sides."""

    groups: Int[Array, "vertices"]  # each group is held in a community of its own; −1 is free
    sides: Int[Array, "vertices"]  # 0 or 1; no community mixes them


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Arcs:
    """A network as the kernels take it: the nonzero counts x_rs of arcs from each head r to each column s.

    A column is a tail in a layer. Arcs are sorted by column, empty columns get no number, and any axis may end in
    padding. Make one with `from_matrix`.

    Attributes:
        heads: The head of each arc.
        columns: The column of each arc.
        weights: The count of each arc; 0 in the padding.
        degrees: The sum of the counts of each vertex, as a head.
        vertex_count: The number of vertices, without padding.
    """

    heads: Int[Array, "arcs"]
    columns: Int[Array, "arcs"]
    weights: Int[Array, "arcs"]
    column_starts: Int[Array, "columns+1"]
    by_head: ByHead
    degrees: Int[Array, "vertices"]
    vertex_count: Int[Array, ""]
    all_columns: Columns
    tails: Tails
    known: Known | None
    has_tails: bool = field(metadata={"static": True})  # whether `tails` is known
    weight_bits: int = field(metadata={"static": True})  # 1 when no arc is repeated
    count_bits: int = field(metadata={"static": True})  # 16 or 32: enough for the sum of any column
    total_bound: int = field(metadata={"static": True})  # the weights sum to no more

    @property
    def present(self) -> Bool[Array, "vertices"]:
        """Which vertices are not padding."""
        return jnp.arange(len(self.degrees)) < self.vertex_count

    @property
    def repeats(self) -> bool:
        """Whether any arc has a weight above 1."""
        return self.weight_bits > 1

    @property
    def tail_of_each(self) -> Int[Array, "arcs"]:
        """The vertex at which each arc ends, or −1."""
        return self.tails.vertices[self.columns]

    def listed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The heads, columns and weights of the arcs on the host, sorted by head and without padding."""
        starts, columns, weights = map(np.asarray, self.by_head)
        heads = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
        return heads, columns[: len(heads)], weights[: len(heads)]

    @classmethod
    def from_matrix(
        cls,
        matrix: Any,
        *,
        pad: bool = False,
        own_columns: Any = None,
        power: float = 1.0,
        held: Any = None,
        sides: Any = None,
        symmetric: bool = False,
    ) -> Arcs:
        """The arcs of a dense or sparse matrix of whole numbers, vertices × columns.

        Args:
            matrix: The number of arcs x_rs from each vertex (row) to each column, such as an adjacency matrix.
            pad: Round the shapes up, so that networks of similar size share compiled code.
            own_columns: The columns whose tail each vertex is, vertices × layers. By default, in a square
                matrix, column s belongs to vertex s.
            power: ½ where each link is counted from both ends. The affinity model raises its likelihood to this
                power, and the paper's ignores it.
            held: For each vertex the number of its held group, or −1.
            sides: For each vertex 0 or 1; no community mixes them.
            symmetric: Take the matrix to equal its transpose, which halves the time and the memory.

        Examples:
            >>> Arcs.from_matrix([[0, 2], [1, 0]]).degrees.tolist()
            [2, 1]
        """
        matrix = sparse.csr_array(matrix)
        if not (matrix.has_canonical_format and matrix.data.all()):
            matrix = matrix.copy()
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        total = matrix.data.sum(dtype=float)
        if (
            not total <= MAX_TOTAL_WEIGHT
            or (matrix.data < 0).any()
            or (matrix.dtype.kind == "f" and (matrix.data % 1).any())
        ):
            raise ValueError(f"Arc counts must be whole, not negative, and sum to at most {MAX_TOTAL_WEIGHT:,}.")
        matrix = matrix.astype(np.int32, copy=False)
        by_column = matrix.T if symmetric else matrix.tocsc()
        degrees = matrix @ np.ones(matrix.shape[1], np.int32)
        received = degrees if symmetric else np.ones(len(degrees), np.int32) @ by_column
        used = np.diff(by_column.indptr) > 0
        column_starts = by_column.indptr[np.append(used, True)]
        vertices, columns, arcs = matrix.shape[0], len(column_starts) - 1, matrix.nnz
        renumbered = np.where(used, np.cumsum(used, dtype=np.int32) - 1, -1)
        numbers = matrix.indices if used.all() else renumbered[matrix.indices]
        vertex_axis = round_up(vertices, SMALLEST_VERTEX_AXIS) if pad else vertices
        column_axis = round_up(columns, SMALLEST_VERTEX_AXIS) if pad else max(columns, 1)
        arc_axis = arc_axis_for(arcs) if pad else max(arcs, 1)

        def padded(values: np.ndarray, length: int, fill: int = 0) -> Array:
            out = np.empty((length, *values.shape[1:]), np.int32)
            out[: len(values)], out[len(values) :] = values, fill
            return jax.device_put(out)

        if own_columns is None:
            own_columns = np.arange(vertices) if vertices == matrix.shape[1] else np.full(vertices, -1)
        own_columns, known = np.reshape(own_columns, (vertices, -1)), None
        owners, rows = np.full(matrix.shape[1] + 1, -1), np.indices(own_columns.shape)[0]
        owners[own_columns] = rows
        loops = matrix[rows.ravel(), own_columns.ravel()].reshape(rows.shape) * (own_columns >= 0)
        from_others = np.pad(received, (0, 1)) * (owners >= 0)
        from_others[own_columns] -= loops
        tails = Tails(
            padded(owners[:-1][used], column_axis, -1),
            padded(np.append(renumbered, [-1])[own_columns], vertex_axis, -1),
            padded(loops, vertex_axis),
            padded(from_others[:-1][used], column_axis),
        )
        if held is not None or sides is not None:
            known = Known(
                padded(np.broadcast_to(-1 if held is None else held, vertices), vertex_axis, -1),
                padded(np.broadcast_to(0 if sides is None else sides, vertices), vertex_axis),
            )
        layers = (own_columns[0] >= 0).sum()
        heads, weights = padded(by_column.indices, arc_axis), padded(by_column.data, arc_axis)
        by_head = (
            (heads, weights) if symmetric and used.all() else (padded(numbers, arc_axis), padded(matrix.data, arc_axis))
        )
        return cls(
            heads=heads,
            columns=padded(np.repeat(np.arange(columns, dtype=np.int32), np.diff(column_starts)), arc_axis),
            weights=weights,
            column_starts=padded(column_starts, column_axis + 1, arcs),
            by_head=ByHead(padded(matrix.indptr, vertex_axis + 1, arcs), *by_head),
            degrees=padded(degrees, vertex_axis),
            vertex_count=jax.device_put(np.int32(vertices)),
            all_columns=Columns(*jax.device_put((np.int32(matrix.shape[1]), np.int32(layers), np.float32(power)))),
            tails=tails,
            known=known,
            has_tails=bool((own_columns >= 0).any()),
            weight_bits=int(matrix.data.max(initial=1)).bit_length(),
            count_bits=16 if received.max(initial=0) < 2**15 else 32,
            total_bound=round_up(int(total), arc_axis),
        )


def arc_axis_for(arcs: int) -> int:
    """The padded length of this many arcs."""
    return next((axis for axis in SMALL_ARC_AXES if axis >= arcs), round_up(arcs))


def round_up(size: int, smallest: int = 1) -> int:
    """The next size on a ladder with four rungs to each doubling, and none below `smallest`."""
    step = 2 ** max(int(size).bit_length() - 3, 0)
    return max(math.ceil(size / step) * step, smallest)
