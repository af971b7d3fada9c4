"""Whether a table is an edge list or a matrix."""

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.cells import BLANK, MARK, NUMBER, TEXT, ZERO, kinds_of
from pypyip_jax.network.network import ReadOptions
from pypyip_jax.network.titles import find_ends

GAPS = BLANK, ZERO, MARK
AMBIGUOUS_LAYOUT = (
    "This table could be an edge list, with a link on each row, or a matrix, with a vertex on each row and column. "
    "Say which with `layout='edges'` or `layout='matrix'` (--layout)."
)


def is_matrix(titles: np.ndarray | None, sample: np.ndarray, first_column: pd.Series, options: ReadOptions) -> bool:
    """Judge by the titles, a sample of the rows below them, and the whole first column without its blanks."""
    if options.layout:
        return options.layout == "matrix"
    rows, width = len(first_column), sample.shape[1]
    if width <= 2 or not rows or options.columns:
        return False
    kinds = kinds_of(sample)
    numeric = (kinds == TEXT).sum(axis=0) * 2 < np.maximum((kinds != BLANK).sum(axis=0), 1)
    names = int(numeric.argmax())  # the columns of text on the left
    values = kinds[:, max(names, 1) :][:, numeric[max(names, 1) :]]
    count = values.shape[1]
    # A matrix is full of gaps, while the target of a link is never blank and seldom 0.
    gaps = count > 0 and np.isin(values, GAPS).mean() > 0.2
    binary = not (values == NUMBER).any()

    # Below an empty corner, titles such as "from" and "to" may be vertices.
    if titles is not None and find_ends(titles) and not (titles[0] is None and names == 1 and count > 3):
        return False
    if count < 2 or (names > 1 and not (gaps and count > 2)):
        return False
    distinct = first_column.is_unique
    if names == 1 and not distinct:
        matrix, edges = False, count == 2 or not gaps
    elif names == 1:
        matrix = gaps or (titles is not None and (count > 2 or titles[0] is None))
        edges = titles is None and count == 2
    elif names == 0:
        square = rows == width and (width > 4 or (kinds.diagonal() == ZERO).all())
        named = titles is not None and distinct
        matrix = square or (binary and (named or not (kinds[:, 0] == NUMBER).any())) or (named and gaps and count > 3)
        could_be_ends = np.isin(kinds[:, :2], GAPS).mean(axis=0).min() < 0.3
        edges = width == 3 or (width == 4 and not named and could_be_ends) or not (gaps or distinct or width > 8)
    else:
        matrix = edges = False
    if not matrix and not edges:
        raise InputError(AMBIGUOUS_LAYOUT)
    return bool(matrix)
