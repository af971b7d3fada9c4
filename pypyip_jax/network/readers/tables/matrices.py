"""Adjacency and incidence matrices, with or without names."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index, side_titles, two_sides
from pypyip_jax.network.network import ReadOptions, Rows, is_symmetric
from pypyip_jax.network.readers.limits import check_vertices
from pypyip_jax.network.readers.tables.cells import BLANK, MARK, ZERO, Cells, kinds_of
from pypyip_jax.network.readers.tables.numerals import MARKS, as_numbers

NEARLY_FULL = 0.9
SIDES = "row", "column"
_TOTAL = re.compile(r"((grand|row|column) )?(totals?|sum):?", re.IGNORECASE)


def read_named_matrix(table: pd.DataFrame, options: ReadOptions) -> Rows:
    """A table with a vertex's name on each row and column. A blank is no link."""
    for side, names in ("row", table.index), ("column", table.columns):
        if names.has_duplicates:
            raise InputError(
                f"More than one {side} of the matrix is named {names[names.duplicated()][0]!r}. Rename one."
            )
    if len(table) > len(table.columns) and set(table.columns) == set(table.index[: len(table.columns)]):
        square = table.iloc[len(table.columns) :].isna().all(axis=None)
        table = table.iloc[: len(table.columns)] if square else table  # without the footnotes
    table = _with_whole_triangle(table)

    def where(place: int) -> str:
        row, column = divmod(place, len(table.columns))
        return f"Row {table.index[row]!r}, column {table.columns[column]!r} of the matrix"

    values = as_numbers(table.to_numpy().ravel(), options, where, marks=True).reshape(table.shape)
    values, rows, row_notes = _without_totals(values, table.index)
    values, columns, column_notes = _without_totals(values.T, table.columns)
    values, notes = values.T, [*row_notes, *column_notes]
    if set(rows) == set(columns):
        values, columns = values[:, columns.get_indexer(rows)], rows
        if not (options.two_mode or options.directed) and _is_one_triangle(values, table.loc[rows, rows], options):
            values = values + values.T - np.diag(values.diagonal())
            notes.append("One triangle of the matrix is filled, so its links are undirected.")
    sides = side_titles([table.index.name, table.columns.name], SIDES)
    return read_matrix(values, options, (as_index(rows), as_index(columns)), sides).after(*notes)


def _with_whole_triangle(table: pd.DataFrame) -> pd.DataFrame:
    """A triangle without its diagonal may lack one vertex's row and another's column, as R prints distances."""
    for down, across in (table.index, table.columns), (table.columns, table.index):
        if len(down) == len(across) > 1 and down[:-1].equals(across[1:]) and down[-1] != across[0]:
            names = across[:1].append(down)
            return table.reindex(index=names, columns=names)
    return table


def _is_one_triangle(values: np.ndarray, cells: pd.DataFrame, options: ReadOptions) -> bool:
    """Whether a square matrix gives each undirected link once. Zeros in the other triangle leave it open."""
    above = np.triu(np.ones(values.shape, bool), 1)
    for filled, empty in (above, above.T), (above.T, above):
        if values[filled].any() and not values[empty].any():
            if options.directed is False or (_are_left_out(cells, empty).all() and _says_more(cells, filled)):
                return True
            if np.count_nonzero(values[filled]) > 2:  # fewer arcs lie in one triangle by chance
                raise InputError(
                    "Only one triangle of the matrix holds links, which may be undirected, or arcs from row to column. "
                    "Say which with `directed=False` or `directed=True` (--undirected, --directed)."
                )
    return False


def _are_left_out(cells: pd.DataFrame, part: np.ndarray) -> np.ndarray:
    """Which cells are blank, a dash or NA, rather than an explicit 0 or no."""
    values = cells.to_numpy(object)[part]
    kinds = kinds_of(values)
    left_out = kinds == BLANK
    marks = [str(mark).lower() for mark in values[kinds == MARK]]
    left_out[kinds == MARK] = [MARKS[mark] == "0" and mark not in ("no", "false") for mark in marks]
    return left_out


def _says_more(cells: pd.DataFrame, filled: np.ndarray) -> bool:
    """Whether a blank is not simply how this matrix writes 0."""
    return not _are_left_out(cells, filled).any() or bool((kinds_of(cells.to_numpy(object)[filled]) == ZERO).any())


def read_matrix_market(data: bytes, options: ReadOptions) -> Rows:
    """Vertices go by the file's numbers, from 1."""
    from scipy.io import mminfo, mmread

    data = b"%%" + data.lstrip().lstrip(b"%") + b"\n"  # the Network Repository writes a single %
    height, width, entries, layout, *_ = mminfo(io.BytesIO(data))
    check_vertices(max(height, width), len(data))
    if (entries := height * width if layout == "array" else entries) > 2 * len(data):
        raise InputError(f"It declares {entries:,} entries, far more than it holds. Correct the count.")
    return read_matrix(mmread(io.BytesIO(data), spmatrix=False), options, _numbered(height, width))


def lacks_banner(cells: Cells, suffix: str) -> bool:
    """Whether cells are MatrixMarket's: the numbers of rows, columns and entries, and then the entries."""
    sizes = cells.text(0)
    if len(cells) < 2 or len(sizes) != 3 or not all(str(size).isdecimal() for size in sizes):
        return False
    counted, narrower = int(sizes[2]) == len(cells) - 1, cells.codes[1:, 2].max() < 0
    if not (
        narrower
        or (counted and (len(cells) > 3 or suffix == ".mtx" or sizes[0] == sizes[1]))
        or (suffix == ".mtx" and sizes[0] == sizes[1])
    ):
        return False
    ends = [cells.texts[np.unique(cells.codes[1:, side])] for side in (0, 1)]
    return cells.codes[1:, :2].min() >= 0 and all(
        name.isdecimal() and 1 <= int(name) <= int(size)
        for names, size in zip(ends, sizes, strict=False)
        for name in names
    )


def read_without_banner(cells: Cells, options: ReadOptions, file_bytes: int) -> Rows:
    """MatrixMarket's entries. One triangle is how it stores a symmetric matrix."""
    height, width, count = map(int, cells.text(0))
    check_vertices(max(height, width), file_bytes)
    if count != len(cells) - 1:
        raise InputError(
            f"Line {cells.lines[0]} seems to declare {count:,} entries, as in MatrixMarket, but {len(cells) - 1:,} "
            "follow. Correct the count, or, if the line is a link, give `header=False` (--no-header)."
        )
    rows, columns, values = cells.text(slice(1, None)).T
    values = np.where(cells.codes[1:, 2] < 0, "1", values)
    weights = as_numbers(values, options, lambda row: f"Line {cells.lines[row + 1]}")
    matrix = sparse.coo_array((weights, (rows.astype(int) - 1, columns.astype(int) - 1)), (height, width))
    if height == width and not (options.two_mode or options.directed) and _is_triangular(matrix.row, matrix.col):
        matrix = matrix + matrix.T - sparse.diags_array(matrix.diagonal())
    return read_matrix(matrix, options, _numbered(height, width)).after("Read as MatrixMarket without its banner.")


def _numbered(height: int, width: int) -> tuple[pd.Index, pd.Index]:
    return as_index(map(str, range(1, height + 1))), as_index(map(str, range(1, width + 1)))


def _is_triangular(rows: np.ndarray, columns: np.ndarray) -> bool:
    return bool((rows <= columns).all() or (rows >= columns).all())


def _without_totals(values: np.ndarray, names: pd.Index) -> tuple[np.ndarray, pd.Index, list[str]]:
    if len(names) < 2 or not _TOTAL.fullmatch(str(names[-1])):
        return values, names, []
    if not np.allclose(values[:-1].sum(axis=0), values[-1], rtol=0.01):
        raise InputError(f"The matrix ends in {names[-1]!r}, which is not the sum of the rest. Delete or rename it.")
    return values[:-1], names[:-1], [f"The sums under {names[-1]!r} are left out."]


def read_matrix(
    values: Any, options: ReadOptions, names: tuple[pd.Index, pd.Index] | None = None, sides: tuple[str, str] = SIDES
) -> Rows:
    """Rectangular, or named differently on its two sides, means two-mode; asymmetric means directed."""
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise InputError(
            f"A matrix needs two axes of real numbers, but this has shape {values.shape} and type {values.dtype}."
        )
    if isinstance(options.weight, str) or options.layer is not None:
        raise InputError(
            "A matrix has no column of weights or layers. Give `weight=True` (--weight true) to use its values."
        )
    check_vertices(max(values.shape))
    matrix = sparse.csr_array(values.astype(float))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    row_names, column_names = names or (pd.RangeIndex(length, name="vertex") for length in matrix.shape)
    entries = matrix.tocoo()
    if (bad := ~np.isfinite(entries.data)).any():
        place = f"Row {row_names[entries.row[bad][0]]}, column {column_names[entries.col[bad][0]]}"
        raise InputError(f"{place} of the matrix holds {entries.data[bad][0]}, which is not a finite number.")

    one_mode = row_names.equals(column_names) and not options.two_mode
    if options.two_mode is False and not one_mode:
        raise InputError("With `two_mode=False`, the rows and the columns of the matrix must be the same vertices.")
    unused = not options.weight and (entries.data != 1).any()
    off_diagonal = (entries.row != entries.col).sum() if one_mode else matrix.nnz
    if unused and off_diagonal > NEARLY_FULL * matrix.shape[0] * (matrix.shape[1] - one_mode):
        raise InputError(
            "Nearly every entry of this matrix is a link, so only its values can hold structure. "
            "Give `weight=True` (--weight true) to use them, or set weak links to 0."
        )
    directed = one_mode and not is_symmetric(matrix if options.weight else matrix != 0)
    if one_mode and not directed:
        entries = sparse.triu(entries)
    notes = ["The matrix's values are not used. Give `weight=True` (--weight true) to use them."] * bool(unused)
    if directed and options.directed is None and _is_triangular(entries.row, entries.col):
        notes.append("Only one triangle holds links. If they are undirected, give `directed=False` (--undirected).")
    if names and not one_mode and not options.two_mode and 2 * row_names.isin(column_names).sum() > len(row_names):
        odd = row_names.symmetric_difference(column_names, sort=False)[0]
        notes.append(f"Rows and columns are different vertices, because their names differ, as {odd!r} does.")
    return Rows(
        names=row_names if one_mode else two_sides(row_names, column_names, sides),
        sources=entries.row,
        targets=entries.col + (0 if one_mode else matrix.shape[0]),
        weights=entries.data if options.weight else None,
        directed=directed if one_mode else None,
        second_side=None if one_mode else np.arange(sum(matrix.shape)) >= matrix.shape[0],
        notes=tuple(notes),
    )
