"""A table of text, before anything is known of its header or its layout."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.network.readers.tables.numerals import MARKS

BLANK, ZERO, ONE, NUMBER, MARK, TEXT = range(6)
SAMPLE = 100
_NUMERAL = re.compile(r"[+\-−]?[.,]?\d[\d.,'’\s]*(e[+-]?\d+)?")


@dataclass(frozen=True)
class Cells:
    """Each distinct text is held once, which makes millions of rows cheap to compare."""

    codes: np.ndarray  # rows × columns: places in `texts`, and -1 for a blank
    texts: np.ndarray
    lines: np.ndarray  # each row's line in the file

    def __len__(self) -> int:
        return len(self.codes)

    def part(self, rows: Any, columns: Any = slice(None)) -> "Cells":
        """Some rows and columns."""
        return Cells(self.codes[:, columns][rows], self.texts, self.lines[rows])

    def text(self, place: Any = ...) -> np.ndarray:
        """The cells at a place, with None for a blank."""
        codes = self.codes[place]
        return np.where(codes < 0, np.array(None), self.texts[codes])


def recur(codes: np.ndarray, among: np.ndarray) -> bool:
    """Whether any of some cells, blanks aside, is among others."""
    return bool(np.isin(among, codes[codes >= 0]).any())


def spread(rows: int, most: int = SAMPLE) -> np.ndarray:
    """A sample of rows from top to bottom, since the first rows of a sorted file are not typical."""
    return np.linspace(0, rows - 1, min(rows, most)).astype(int)


def kinds_of(values: np.ndarray) -> np.ndarray:
    """What each value looks like: BLANK, ZERO, ONE, another NUMBER, a MARK such as x or NA, or TEXT."""
    codes, distinct = pd.factorize(np.array([None if cell is None else _text(cell) for cell in values.flat], object))
    return np.array([*(_kind(value.lower()) for value in distinct), BLANK], np.int8)[codes].reshape(values.shape)


def is_number(kinds: np.ndarray) -> np.ndarray:
    """Which kinds are numbers."""
    return (kinds >= ZERO) & (kinds <= NUMBER)


def _text(cell: Any) -> str | None:
    """Cells of a DataFrame may be lists, which cannot be compared, or any of pandas's missing values."""
    return cell if isinstance(cell, str) else None if pd.isna(cell) is True else str(cell)


def _kind(text: str) -> int:
    if bit := re.fullmatch(r"([01])([.,]0*(e\+0+)?)?", text):
        return ONE if bit[1] == "1" else ZERO
    return NUMBER if _NUMERAL.fullmatch(text) else MARK if text in MARKS else TEXT
