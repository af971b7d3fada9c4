"""Find a name that has changed its type or its spelling on the way through a file."""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

MISSING = -1
# As pandas writes a column of whole numbers that has had a gap, and as R and NumPy write 100000.
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.0+|\d(?:\.\d+)?e\+\d\d")


class Spellings:
    """Looks names up as they are, then as text, then in their plain spelling.

    >>> Spellings(pd.Index([7, "José"])).find(pd.Index(["7", "7.0", "007", "Jose\\u0301"])).tolist()
    [0, 0, -1, 1]
    """

    def __init__(self, names: pd.Index) -> None:
        self.names = names

    def find(self, wanted: pd.Index) -> np.ndarray:
        """Each one's place among the names, or `MISSING`."""
        found = self.names.get_indexer(wanted)
        if (missing := found < 0).any():
            found[missing] = [self._by_text.get(str(name), MISSING) for name in wanted[missing].tolist()]
        if (missing := found < 0).any():
            found[missing] = [self._by_plain.get(plain_spelling(name), MISSING) for name in wanted[missing].tolist()]
        return found

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return self._places(str)

    @cached_property
    def _by_plain(self) -> dict[str, int]:
        return self._places(plain_spelling)

    def _places(self, spell: Callable[[Any], str]) -> dict[str, int]:
        """A spelling that two names share finds neither."""
        places: dict[str, int] = {}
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
    if ("." in text or "+" in text) and (number := _WHOLE_NUMBER.fullmatch(text)):
        return number[1] or (f"{float(text):.0f}" if float(text).is_integer() else text)
    return text.removesuffix(" 00:00:00")
