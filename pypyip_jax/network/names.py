"""Number the vertices so that the order of the rows does not matter."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def as_index(names: Iterable[Any]) -> pd.Index:
    """Names as they are: a tuple stays one name, and 1 does not become 1.0 beside 2.5."""
    index = pd.Index(
        names if isinstance(names, np.ndarray) else list(names), dtype=object, tupleize_cols=False, name="vertex"
    )
    return index.infer_objects() if index.inferred_type in ("integer", "string") else index


def number(ends: pd.Series | pd.Index, texts: np.ndarray | None = None) -> tuple[np.ndarray, pd.Index]:
    """Each end's vertex number, and the sorted names. With `texts`, the ends are places in it."""
    if ends.dtype.kind in "iu" and len(ends) and ends.min() >= 0 and ends.max() < 2 * len(ends):
        used = np.zeros(int(ends.max()) + 1, bool)
        used[ends] = True
        codes, names = (np.cumsum(used, dtype=np.int32) - 1)[ends], np.flatnonzero(used)
    else:
        codes, names = ends.array.factorize()
    names = np.asarray(names) if texts is None else texts[np.asarray(names)]
    if names.dtype.kind in "iuf":
        order, index = np.argsort(names, stable=True), pd.Index(names, name="vertex")
    else:
        index = as_index(names)
        order = _text_order(index)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return rank[codes], index[order]


def _text_order(names: pd.Index) -> np.ndarray:
    """By length first, which puts 2 before 10. Names of other types go by their repr, which keeps 1 from "1"."""
    import pyarrow as pa
    import pyarrow.compute as pc

    texts = pa.array(names if names.inferred_type == "string" else map(repr, names), pa.large_string())
    keys = pa.table({"length": pc.utf8_length(texts), "text": texts})
    return pc.sort_indices(keys, [("length", "ascending"), ("text", "ascending")]).to_numpy()


def near_twins(names: pd.Index) -> list[str]:
    """A note on names that differ only as slips of typing do, in a network small enough to have been typed."""
    seen: dict[str, str] = {}
    for name in names if len(names) < 100_000 and names.inferred_type == "string" else ():
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if seen.setdefault(plain, name) != name:
            return [f"{seen[plain]!r} and {name!r} are different vertices. If they are one, spell them alike."]
    return []


def two_sides(first: pd.Index, second: pd.Index, sides: tuple[str, str]) -> pd.Index:
    """The names of both sides of two-mode data. If any name is on both, each becomes (side, name)."""
    if first.intersection(second).empty:
        return as_index([*first, *second])
    return as_index((side, name) for side, names in zip(sides, (first, second), strict=True) for name in names)
