"""Titled columns, from a file or a DataFrame alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.network.readers.tables.cells import kinds_of, spread
from pypyip_jax.network.titles import find_column

SAMPLE_ROWS, SAMPLE_CELLS = 1000, 20_000


@dataclass(frozen=True)
class Table:
    """A file's frame holds the codes of its `Cells`, with their `texts`, and is indexed by line."""

    frame: pd.DataFrame
    texts: np.ndarray | None = None
    titled: bool = True  # otherwise the titles are mere numbers

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Table":
        """A DataFrame, whose columns have no titles if pandas has numbered them."""
        return cls(frame, titled=not all(isinstance(title, int) for title in frame.columns))

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def titles(self) -> list[Any]:
        """The title of each column."""
        return list(self.frame.columns)

    @cached_property
    def handles(self) -> list[str]:
        """What an option calls each column: its title, or its number from 1 if that is blank or repeated."""
        titles = pd.Index(map(str, self.titles), object)
        unusable = titles.duplicated(keep=False) | (titles == "")
        return [str(place + 1) if unusable[place] else title for place, title in enumerate(titles)]

    @cached_property
    def sample(self) -> np.ndarray:
        """The values of some rows from top to bottom, with None for a blank."""
        rows = self.frame.iloc[spread(len(self), min(SAMPLE_ROWS, 2 + SAMPLE_CELLS // len(self.titles)))]
        return self.decode(rows.to_numpy(object) if self.texts is None else rows.to_numpy())

    @cached_property
    def kinds(self) -> np.ndarray:
        """What each value of the sample looks like."""
        return kinds_of(self.sample)

    def find(self, wanted: Any, role: str) -> int | None:
        """The place of the column that an option names, by its title or its number from 1."""
        numbers = [str(place + 1) for place in range(len(self.titles))]
        if wanted in numbers and not any(str(title).isdigit() for title in self.titles):
            return numbers.index(wanted)
        return find_column(self.handles, wanted, role)

    def column(self, place: int) -> pd.Series:
        """A column as it is stored."""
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
        """What a message calls a row."""
        return f"{'Row' if self.texts is None else 'Line'} {self.frame.index[row]}"
