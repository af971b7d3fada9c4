"""The links of an adjacency or incidence matrix of numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.limits import check_vertices
from pypyip_jax.network.readers.common.links import Links, ReadOptions, is_symmetric, two_mode_links

NEARLY_FULL = 0.9
SIDES = "row", "column"


def read_matrix(
    values: Any, options: ReadOptions, names: tuple[pd.Index, pd.Index] | None = None, sides: tuple[str, str] = SIDES
) -> Links:
    """The links of a matrix: two-mode if it is rectangular or its two axes differ in names, directed if asymmetric."""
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
    if directed and options.directed is None and is_triangular(entries.row, entries.col):
        notes.append("Only one triangle holds links. If they are undirected, give `directed=False` (--undirected).")
    if names and not one_mode and not options.two_mode and 2 * row_names.isin(column_names).sum() > len(row_names):
        odd = row_names.symmetric_difference(column_names, sort=False)[0]
        notes.append(f"Rows and columns are different vertices, because their names differ, as {odd!r} does.")
    links = Links(row_names, entries.row, entries.col, directed=directed)
    if not one_mode:
        links = two_mode_links(row_names, column_names, sides, entries.row, entries.col)
    return replace(links, weights=entries.data if options.weight else None, notes=tuple(notes))


def is_triangular(rows: np.ndarray, columns: np.ndarray) -> bool:
    """Whether all entries lie on one side of the diagonal, or on it."""
    return bool((rows <= columns).all() or (rows >= columns).all())
