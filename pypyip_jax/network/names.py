"""Number the vertices so that the order of the rows does not matter."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pypyip_jax.network.text_codes import text_order

BLOCK = 2**16
_WHOLE = r"-?\d+"
# R writes 100000 as 1e+05, and a column of whole numbers turns into 1.0, 2.0 once it has had a gap.
_EXPONENT = r"-?\d(?:\.\d+)?[eE]\+\d\d"
_AS_FLOAT = rf"-?\d+\.0+|{_EXPONENT}"


def as_index(names: Iterable[Any]) -> pd.Index:
    """Names as they are: a tuple stays one name, and 1 does not become 1.0 beside 2.5."""
    index = pd.Index(
        names if isinstance(names, np.ndarray) else list(names), dtype=object, tupleize_cols=False, name="vertex"
    )
    return index.infer_objects() if index.inferred_type in ("integer", "string") else index


def number(ends: pd.Series | pd.Index, texts: np.ndarray | None = None) -> tuple[np.ndarray, pd.Index]:
    """Each end's vertex number, and the sorted names. With `texts`, the ends are places in it."""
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
        order = text_order(_in_arrow(index if index.inferred_type == "string" else map(repr, index)))
    rank = np.empty(present.max(initial=0) + 1, np.int32)
    rank[present[order]] = np.arange(len(order))
    numbers = np.empty(len(codes), np.int32)
    for block, numbered in zip(_blocks(codes), _blocks(numbers), strict=True):
        rank.take(block.astype(np.intp), out=numbered, mode="wrap")
    return numbers, index[order]


def _blocks(array: np.ndarray) -> list[np.ndarray]:
    """Parts that fit the cache. Indexing by them, in NumPy's own type of index, is four times as fast."""
    return np.split(array, range(BLOCK, len(array), BLOCK))


def _in_arrow(texts: Iterable[str]) -> pa.Array:
    array = pa.array(texts, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def plain_text(name: Any) -> str:
    """A name as text, with 7, 7.0 and "7" alike, and nothing for a blank."""
    return "" if name is None else str(int(name) if isinstance(name, float) and name.is_integer() else name)


def merge_spellings(numbers: np.ndarray, names: pd.Index, typed: bool = False) -> tuple[np.ndarray, pd.Index]:
    """The result of `number`, with one vertex for an id that is spelt in two ways: 1e+05 and 100000, or 7 and "7".

    Args:
        numbers: Each end's vertex number.
        names: The names of the vertices.
        typed: Whether a column's type, rather than the user, may have made some ids numbers and others text.
    """
    respelt = _without_floats(names) if names.inferred_type == "string" else _of_one_type(names, typed)
    if respelt is None:
        return numbers, names
    merged, names = number(respelt)
    return merged[numbers], names


def _without_floats(names: pd.Index) -> pd.Index | None:
    texts = _in_arrow(names)
    places = np.flatnonzero(pc.or_(pc.match_substring(texts, "+"), pc.match_substring(texts, ".0")))
    floats = places[np.flatnonzero(pc.match_substring_regex(texts.take(places), f"^(?:{_AS_FLOAT})$"))]
    whole = {place: str(int(value)) for place in floats if (value := Decimal(names[place])) == int(value)}
    if not whole:
        return None
    plain = pc.sum(pc.match_substring_regex(texts, f"^{_WHOLE}$")).as_py()
    if not plain or plain + len(whole) < len(names):  # among other names, 1.0 may be one in its own right
        whole = {place: text for place, text in whole.items() if "+" in names[place] and text in names}
    respelt = names.to_numpy(object, copy=True)
    respelt[list(whole)] = list(whole.values())
    return as_index(respelt)


def _of_one_type(names: pd.Index, typed: bool) -> pd.Index | None:
    if names.dtype != object or not names.inferred_type.startswith("mixed"):
        return None
    texts = {name for name in names if isinstance(name, str)}
    others = [name for name in names if not isinstance(name, str)]
    if not all(isinstance(name, int | float | np.integer) for name in others):
        return None
    if texts.isdisjoint(map(plain_text, others)):
        return None
    if all(re.fullmatch(r"0|-?[1-9]\d*", text) for text in texts):
        return as_index(int(name) if isinstance(name, str) or name % 1 == 0 else name for name in names)
    return as_index(map(plain_text, names)) if typed else None


def near_twins(names: pd.Index) -> list[str]:
    """A note on names that differ only as slips of typing do, in a network small enough to have been typed."""
    seen: dict[str, str] = {}
    for name in names if len(names) < 100_000 and names.inferred_type == "string" else ():
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if seen.setdefault(plain, name) != name:
            return [f"{seen[plain]!r} and {name!r} are different vertices. If they are one, spell them alike."]
    return []


def side_titles(titles: list[Any], default: tuple[str, str]) -> tuple[str, str]:
    """What to call the sides of two-mode data: the user's titles, where there are any and they differ."""
    first, second = (
        title if isinstance(title, str) and title and not title.startswith("Unnamed: ") else fallback
        for title, fallback in zip(titles or default, default, strict=True)
    )
    return default if first == second else (first, second)


def two_sides(first: pd.Index, second: pd.Index, sides: tuple[str, str]) -> pd.Index:
    """The names of both sides of two-mode data. If any name is on both, each becomes (side, name)."""
    if first.intersection(second).empty:
        return as_index([*first, *second])
    return as_index((side, name) for side, names in zip(sides, (first, second), strict=True) for name in names)
