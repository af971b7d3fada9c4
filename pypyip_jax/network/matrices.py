"""Adjacency and incidence matrices, with or without names."""

import io
import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.limits import check_vertices
from pypyip_jax.network.names import as_index, two_sides
from pypyip_jax.network.network import ReadOptions, Rows, is_symmetric
from pypyip_jax.network.numerals import as_numbers

NEARLY_FULL = 0.9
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

    def where(place: int) -> str:
        row, column = divmod(place, len(table.columns))
        return f"Row {table.index[row]!r}, column {table.columns[column]!r} of the matrix"

    values = as_numbers(table.to_numpy().ravel(), options, where, marks=True).reshape(table.shape)
    values, rows, row_notes = _without_totals(values, table.index)
    values, columns, column_notes = _without_totals(values.T, table.columns)
    if set(rows) == set(columns):
        values, columns = values[columns.get_indexer(rows)], rows
    return read_matrix(values.T, options, (as_index(rows), as_index(columns))).after(*row_notes, *column_notes)


def read_matrix_market(data: bytes, options: ReadOptions) -> Rows:
    """Vertices go by the file's numbers, from 1."""
    from scipy.io import mminfo, mmread

    data = b"%%" + data.lstrip().lstrip(b"%") + b"\n"  # the Network Repository writes a single %
    height, width, entries, layout, *_ = mminfo(io.BytesIO(data))
    check_vertices(max(height, width), len(data))
    if (entries := height * width if layout == "array" else entries) > 2 * len(data):
        raise InputError(f"It declares {entries:,} entries, far more than it holds. Correct the count.")
    names = [as_index(map(str, range(1, length + 1))) for length in (height, width)]
    return read_matrix(mmread(io.BytesIO(data), spmatrix=False), options, (names[0], names[1]))


def _without_totals(values: np.ndarray, names: pd.Index) -> tuple[np.ndarray, pd.Index, list[str]]:
    if len(names) < 2 or not _TOTAL.fullmatch(str(names[-1])):
        return values, names, []
    if not np.allclose(values[:-1].sum(axis=0), values[-1], rtol=0.01):
        raise InputError(f"The matrix ends in {names[-1]!r}, which is not the sum of the rest. Delete or rename it.")
    return values[:-1], names[:-1], [f"The sums under {names[-1]!r} are left out."]


def read_matrix(values: Any, options: ReadOptions, names: tuple[pd.Index, pd.Index] | None = None) -> Rows:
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
    if names and not one_mode and not options.two_mode and 2 * row_names.isin(column_names).sum() > len(row_names):
        odd = row_names.symmetric_difference(column_names, sort=False)[0]
        notes.append(f"Rows and columns are different vertices, because their names differ, as {odd!r} does.")
    return Rows(
        names=row_names if one_mode else two_sides(row_names, column_names, ("row", "column")),
        sources=entries.row,
        targets=entries.col + (0 if one_mode else matrix.shape[0]),
        weights=entries.data if options.weight else None,
        directed=directed if one_mode else None,
        second_side=None if one_mode else np.arange(sum(matrix.shape)) >= matrix.shape[0],
        notes=tuple(notes),
    )
