"""Names that have changed their type or spelling on the way through a file, as 7 does to "7.0"."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pypyip_jax.network.names import as_index, number_ends
from pypyip_jax.network.text_codes import as_arrow

MISSING = -1
# A column of whole numbers turns into 1.0, 2.0 once it has had a gap, and R and NumPy write 100000 as 1e+05.
_AS_FLOAT = re.compile(r"-?(?:0|[1-9]\d*)\.0+|-?\d(?:\.\d+)?[eE]\+\d\d")


class Spellings:
    """An index that looks names up as they are, then as text, then in their `plain_spelling`.

    >>> Spellings(pd.Index([7, "José"])).find(pd.Index(["7", "7.0", "007", "Jose\\u0301"])).tolist()
    [0, 0, -1, 1]
    """

    def __init__(self, names: pd.Index) -> None:
        self.names = names
        self._by_spelling: dict[Callable, dict[str, int]] = defaultdict(dict)  # each filled when first needed

    def find(self, wanted: pd.Index) -> np.ndarray:
        """The place of each wanted name in the index, or `MISSING`."""
        found = self.names.get_indexer(wanted)
        for spell in str, plain_spelling:
            if (missing := found < 0).any():
                places = self._places(spell)
                found[missing] = [places.get(spell(name), MISSING) for name in wanted[missing].tolist()]
        return found

    def _places(self, spell: Callable[[Any], str]) -> dict[str, int]:
        """The place of each name by one of its spellings. A spelling that two names share finds neither."""
        if not (places := self._by_spelling[spell]):
            for place, text in enumerate(map(spell, self.names.tolist())):
                places[text] = MISSING if text in places else place
        return places


def plain_spelling(name: Any) -> str:
    """A name as text, in one Unicode form, with whole numbers as digits and midnights as dates.

    >>> [plain_spelling(name) for name in (7.0, "1e+05", "007", pd.Timestamp("2020-03-01"))]
    ['7', '100000', '007', '2020-03-01']
    """
    text = str(pd.Timestamp(name) if isinstance(name, np.datetime64) else name).strip()
    if not text.isascii():
        return unicodedata.normalize("NFC", text)
    if ("." in text or "+" in text) and _AS_FLOAT.fullmatch(text) and (value := Decimal(text)) == int(value):
        return str(int(value))
    return text.removesuffix(" 00:00:00")


def plain_text(name: Any) -> str:
    """A name as text, with 7, 7.0 and "7" alike, and nothing for a blank."""
    return "" if name is None else str(int(name) if isinstance(name, float) and name.is_integer() else name)


def merge_spellings(numbers: np.ndarray, names: pd.Index, typed: bool = False) -> tuple[np.ndarray, pd.Index]:
    """Vertex numbers and names in which an id spelt in two ways, as 1e+05 and 100000 or 7 and "7", is one vertex.

    Args:
        numbers: Each end's vertex number.
        names: The names of the vertices.
        typed: Whether a column's type, rather than the user, may have made some ids numbers and others text.
    """
    respelt = _without_floats(names) if names.inferred_type == "string" else _of_one_type(names, typed)
    if respelt is None:
        return numbers, names
    merged, names = number_ends(respelt)
    return merged[numbers], names


def _without_floats(names: pd.Index) -> pd.Index | None:
    """Names with ids such as "2.0" and "1e+05" spelt as whole numbers, or None if there are none."""
    texts = as_arrow(names)
    places = np.flatnonzero(pc.or_(pc.match_substring(texts, "+"), pc.match_substring(texts, ".0")))
    floats = places[np.flatnonzero(pc.match_substring_regex(texts.take(places), f"^(?:{_AS_FLOAT.pattern})$"))]
    whole = {place: text for place in floats if (text := plain_spelling(names[place])) != names[place]}
    if not whole:
        return None
    plain = pc.sum(pc.match_substring_regex(texts, r"^-?\d+$")).as_py()
    if not plain or plain + len(whole) < len(names):  # among other names, 1.0 may be one in its own right
        whole = {place: text for place, text in whole.items() if "+" in names[place] and text in names}
    respelt = names.to_numpy(object, copy=True)
    respelt[list(whole)] = list(whole.values())
    return as_index(respelt)


def _of_one_type(names: pd.Index, typed: bool) -> pd.Index | None:
    """Names that mix 7 and "7" as all numbers or all text, or None to leave them as they are."""
    if names.dtype != object or not names.inferred_type.startswith("mixed"):
        return None
    texts = {name for name in names if isinstance(name, str)}
    others = [name for name in names if not isinstance(name, str)]
    are_numbers = all(isinstance(name, int | float | np.integer) for name in others)
    if not are_numbers or texts.isdisjoint(map(plain_text, others)):
        return None
    if all(re.fullmatch(r"0|-?[1-9]\d*", text) for text in texts):
        return as_index(int(name) if isinstance(name, str) or name % 1 == 0 else name for name in names)
    return as_index(map(plain_text, names)) if typed else None


def similar_names_note(names: pd.Index) -> list[str]:
    """A note on names that differ only as slips of typing do, in a network small enough to have been typed."""
    if pair := similar_pair(names):
        return [f"{pair[0]!r} and {pair[1]!r} are different vertices. If they are one, spell them alike."]
    return []


def similar_pair(names: pd.Index) -> tuple[str, str] | None:
    """The first two texts that differ only in letter case, spacing or a last full stop, among up to 100,000."""
    seen: dict[str, str] = {}
    for name in names if len(names) < 100_000 and names.inferred_type == "string" else ():
        plain = " ".join(unicodedata.normalize("NFKC", name).casefold().rstrip(".").split())
        if seen.setdefault(plain, name) != name:
            return seen[plain], name
    return None
