"""The names of vertices as an index, in an order that does not depend on the order of a file's rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.network.text_codes import as_arrow, text_order

BLOCK = 2**16


def as_index(names: Iterable[Any]) -> pd.Index:
    """An index that keeps names as they are: a tuple stays one name, and 1 does not become 1.0 beside 2.5."""
    values = names if isinstance(names, np.ndarray) else list(names)
    index = pd.Index(values, dtype=object, tupleize_cols=False, name="vertex")
    return index.infer_objects() if index.inferred_type in ("integer", "string") else index


def numbered_names(count: int) -> pd.Index:
    """The names "1", "2" and so on, for the vertices of a file that has none."""
    return as_index(map(str, range(1, count + 1)))


def number_ends(ends: pd.Series | pd.Index, texts: np.ndarray | None = None) -> tuple[np.ndarray, pd.Index]:
    """The vertex number of each end of a link, and the sorted names. With `texts`, the ends are places in it."""
    if ends.dtype.kind in "iu" and len(ends) and ends.min() >= 0 and ends.max() < 2 * len(ends):
        codes = np.asarray(ends)
        used = np.zeros(int(codes.max()) + 1, bool)
        for block in _blocks(codes):
            used[block.astype(np.intp)] = True
        present = names = np.flatnonzero(used)
    else:
        codes, names = ends.array.factorize()
        present = np.arange(len(names))
    names = np.asarray(names) if texts is None else texts[np.asarray(names)]
    if names.dtype.kind in "iuf":
        order, index = np.argsort(names, stable=True), pd.Index(names, name="vertex")
    else:
        index = as_index(names)
        # Names of other types go by their repr, which keeps 1 from "1".
        order = text_order(as_arrow(index if index.inferred_type == "string" else map(repr, index)))
    rank = np.empty(present.max(initial=0) + 1, np.int32)
    rank[present[order]] = np.arange(len(order))
    numbers = np.empty(len(codes), np.int32)
    for block, numbered in zip(_blocks(codes), _blocks(numbers), strict=True):
        rank.take(block.astype(np.intp), out=numbered, mode="wrap")
    return numbers, index[order]


def _blocks(array: np.ndarray) -> list[np.ndarray]:
    """An array in parts that fit the cache. Indexing by these, as `intp`, is four times as fast."""
    return np.split(array, range(BLOCK, len(array), BLOCK))
