"""Adjacency and incidence matrices, with or without names."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index, two_sides
from pypyip_jax.network.network import ReadOptions, Rows, is_symmetric

NEARLY_FULL = 0.9


def read_named_matrix(table: pd.DataFrame, options: ReadOptions) -> Rows:
    """A table with a vertex's name on each row and column. A blank is no link."""
    for side, names in ("row", table.index), ("column", table.columns):
        if names.has_duplicates:
            raise InputError(
                f"More than one {side} of the matrix is named {names[names.duplicated()][0]!r}. Rename one."
            )
        if len(names) and str(names[-1]).lower() in ("total", "totals", "sum", "grand total"):
            raise InputError(
                f"The matrix's last {side}, {names[-1]!r}, would be read as a vertex. Delete or rename it."
            )
    if set(table.index) == set(table.columns):
        table = table.reindex(columns=table.index)
    numbers = table.apply(pd.to_numeric, errors="coerce")
    if (text := (numbers.isna() & table.notna()).to_numpy()).any():
        row, column = np.argwhere(text)[0]
        place = f"Row {table.index[row]!r}, column {table.columns[column]!r}"
        raise InputError(f"{place} of the matrix holds {table.iat[row, column]!r}, which is not a number.")
    return read_matrix(
        numbers.astype(float).fillna(0).to_numpy(), options, (as_index(table.index), as_index(table.columns))
    )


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
    if one_mode and not directed and not options.directed:
        entries = sparse.triu(entries)
    return Rows(
        names=row_names if one_mode else two_sides(row_names, column_names, ("row", "column")),
        sources=entries.row,
        targets=entries.col + (0 if one_mode else matrix.shape[0]),
        weights=entries.data if options.weight else None,
        directed=directed,
        second_side=None if one_mode else np.arange(sum(matrix.shape)) >= matrix.shape[0],
        notes=("The matrix's values are not used. Give `weight=True` (--weight true) to use them.",) * bool(unused),
    )
