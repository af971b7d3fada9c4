"""Whether a table is an edge list or a matrix."""

import numpy as np

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import BLANK, MARK, NUMBER, TEXT, ZERO
from pypyip_jax.network.readers.tables.ends import has_columns_of_ends
from pypyip_jax.network.titles import find_title_pairs

GAPS = BLANK, ZERO, MARK
AMBIGUOUS_LAYOUT = (
    "This table could be an edge list, with a link on each row, or a matrix, with a vertex on each row and column. "
    "Say which with `layout='edges'` or `layout='matrix'` (--layout), or name the columns that hold the ends of a link "
    "with `source` and `target` (--source, --target)."
)


def is_matrix(table: Table, options: ReadOptions) -> bool:
    """Whether a table plainly has a vertex on each row and column. If it only may, a message asks."""
    if options.layout:
        return options.layout == "matrix"
    if len(table.titles) <= 2 or not len(table) or options.columns:
        return False
    matrix, edges = _could_be(table)
    if (edges and not matrix) or has_columns_of_ends(table):
        return False
    if not matrix:
        raise InputError(AMBIGUOUS_LAYOUT)
    return True


def _could_be(table: Table) -> tuple[bool, bool]:
    """Whether a table looks like a matrix, and whether like an edge list."""
    kinds, titles = table.kinds, table.titles if table.titled else None
    rows, width = int((~table.blanks(table.column(0))).sum()), len(table.titles)
    numeric = (kinds == TEXT).sum(axis=0) * 2 < np.maximum((kinds != BLANK).sum(axis=0), 1)
    names = int(numeric.argmax())  # the columns of text on the left
    values = kinds[:, max(names, 1) :][:, numeric[max(names, 1) :]]
    count = values.shape[1]
    # A matrix is full of gaps, while the target of a link is never blank and seldom 0.
    gaps = count > 0 and bool(np.isin(values, GAPS).mean() > 0.2)
    binary = not (values == NUMBER).any()

    # Below an empty corner, titles such as "from" and "to" may be vertices.
    if titles is not None and titles_name_ends(table) and not (titles[0] == "" and names == 1 and count > 3):
        return False, True
    if count < 2 or (names > 1 and not (gaps and count > 2)):
        return False, True
    distinct = len(table.distinct(0)) == rows
    if names == 1 and not distinct:
        matrix, edges = False, count == 2 or not gaps
    elif names == 1:
        matrix = gaps or (titles is not None and (count > 2 or titles[0] == ""))
        edges = titles is None and count == 2
    elif names == 0:
        square = rows == width and numeric.all() and (width > 4 or (kinds.diagonal() == ZERO).all())
        named = titles is not None and distinct
        matrix = square or (binary and (named or not (kinds[:, 0] == NUMBER).any())) or (named and gaps and count > 3)
        could_be_ends = np.isin(kinds[:, :2], GAPS).mean(axis=0).min() < 0.3
        edges = width == 3 or (width == 4 and not named and could_be_ends) or not (gaps or distinct or width > 8)
    else:
        matrix = edges = False
    return bool(matrix), bool(edges)


def titles_name_ends(table: Table) -> bool:
    """Whether titles mark an edge list. The columns of a matrix may well be called A and B, or sp1 and sp2."""
    for pair in find_title_pairs(table.titles):
        if pair.name_vertices and not pair.counted:
            return True
        kinds = table.kinds[:, pair.places]
        plain = pair.name_vertices and (pair.stem or table.titles[pair.places[0]] in ("i", "u"))
        if (plain or not pair.counted) and np.isin(kinds, GAPS).mean() < 0.35 and np.isin(kinds, (NUMBER, TEXT)).any():
            return True
    return False
