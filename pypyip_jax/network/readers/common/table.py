"""Tables in memory: the `Cells` of a text file before its header is known, and a `Table` with titles."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.network.readers.common.values import kinds_of
from pypyip_jax.network.spellings import plain_text
from pypyip_jax.network.titles import find_column

SAMPLE_ROWS, SAMPLE_CELLS = 1000, 20_000
SAMPLE = 100


@dataclass(frozen=True)
class Cells:
    """The cells of a text file. Each distinct text is held once, which makes millions of rows cheap to compare."""

    codes: np.ndarray  # rows × columns: places in `texts`, and -1 for a blank
    texts: np.ndarray
    lines: np.ndarray  # each row's line in the file

    def __len__(self) -> int:
        return len(self.codes)

    def part(self, rows: Any, columns: Any = slice(None)) -> Cells:
        """The cells in some rows and columns."""
        return Cells(self.codes[:, columns][rows], self.texts, self.lines[rows])

    def text(self, place: Any = ...) -> np.ndarray:
        """The texts at a NumPy index, with None for a blank."""
        codes = self.codes[place]
        return np.where(codes < 0, np.array(None), self.texts[codes])

    def whole_numbers(self, place: Any) -> list[int]:
        """The distinct numbers at a place, or none if a cell there is not a whole number."""
        texts = [self.texts[code] if code >= 0 else "" for code in np.unique(self.codes[place])]
        return list(map(int, texts)) if all(map(str.isdecimal, texts)) else []


@dataclass(frozen=True)
class Table:
    """Titled columns from a DataFrame or a file. A file's `frame` holds places in `texts`, and is indexed by line."""

    frame: pd.DataFrame
    texts: np.ndarray | None = None
    titled: bool = True  # otherwise the titles are mere numbers

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Table:
        """The table of a DataFrame, which counts as untitled if pandas has numbered its columns."""
        return cls(frame, titled=not all(isinstance(title, int) for title in frame.columns))

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def titles(self) -> list[Any]:
        """The title of each column."""
        return list(self.frame.columns)

    @cached_property
    def option_names(self) -> list[str]:
        """What an option calls each column: its title, or its number from 1 if that is blank or repeated."""
        titles = pd.Index(map(str, self.titles), object)
        unusable = titles.duplicated(keep=False) | (titles == "")
        return [str(place + 1) if unusable[place] else title for place, title in enumerate(titles)]

    @cached_property
    def sample(self) -> np.ndarray:
        """The values of some rows from top to bottom, with None for a blank."""
        rows = self.frame.iloc[sample_rows(len(self), min(SAMPLE_ROWS, 2 + SAMPLE_CELLS // len(self.titles)))]
        return self.decode(rows.to_numpy(object) if self.texts is None else rows.to_numpy())

    @cached_property
    def sample_text(self) -> np.ndarray:
        """The sample as text, in which 7, 7.0 and "7" are alike and a blank is empty."""
        return np.frompyfunc(plain_text, 1, 1)(self.sample.astype(object))

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of each value in `sample`, such as `NUMBER` or `TEXT`."""
        return kinds_of(self.sample)

    def find(self, wanted: Any, role: str) -> int | None:
        """The place of the column that an option names, by its title or its number from 1."""
        numbers = [str(place + 1) for place in range(len(self.titles))]
        if wanted in numbers and not any(str(title).isdigit() for title in self.titles):
            return numbers.index(wanted)
        return find_column(self.option_names, wanted, role)

    def column(self, place: int) -> pd.Series:
        """One column as it is stored: values, or places in `texts`."""
        return self.frame.iloc[:, place]

    def blanks(self, stored: Any) -> np.ndarray:
        """Which stored cells are blank."""
        return np.asarray(pd.isna(stored) if self.texts is None else stored < 0)

    def decode(self, stored: Any) -> np.ndarray:
        """The values of stored cells, with None for a blank."""
        values = np.asarray(stored) if self.texts is None else self.texts[stored]
        return np.where(blanks, np.array(None), values) if (blanks := self.blanks(stored)).any() else values

    def distinct(self, place: int) -> pd.Index:
        """The stored cells of a column, each once and without blanks."""
        column = self.column(place)
        if self.texts is None:
            return pd.Index(np.asarray(column.dropna().unique()), tupleize_cols=False)
        seen = np.zeros(len(self.texts) + 1, bool)
        seen[column.to_numpy()] = True
        return pd.Index(np.flatnonzero(seen[:-1]))

    def where(self, row: int) -> str:
        """What a message calls a row, such as "Line 7"."""
        return f"{'Row' if self.texts is None else 'Line'} {self.frame.index[row]}"


def any_among(codes: np.ndarray, among: np.ndarray) -> bool:
    """Whether any of some cells, blanks aside, is among others."""
    return bool(np.isin(among, codes[codes >= 0]).any())


def sample_rows(rows: int, most: int = SAMPLE) -> np.ndarray:
    """The places of some rows from top to bottom, since the first rows of a sorted file are not typical."""
    return np.linspace(0, rows - 1, min(rows, most)).astype(int)
