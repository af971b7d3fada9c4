"""Which column of a table holds the vertices, and which their labels."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.table import Cells, sample_rows
from pypyip_jax.network.readers.common.values import is_number, kinds_of
from pypyip_jax.network.spellings import MISSING, plain_spelling
from pypyip_jax.network.titles import is_row_number_title, places_of

VERTEX_TITLES = re.compile(r"((vertex|node|user|item|gene|cell|person|actor|member)[ _.]?)?(id|name)?|species|barcode")
LABEL_TITLES = re.compile(
    r"((true|known)[ _.]?)?(label|community|cluster|partition|membership|module|modularity[ _.]class|leiden|louvain)"
    r"([ _.]?(id|label))?s?|(ground[ _.]?)?truth"
)
# These are as often some other attribute, so they count only where a label is expected.
GROUP_TITLES = re.compile(r"group|class|category|type|team|club|party|faction|family|department|dept|role|block")
# What pandas, R, Excel and databases write for a missing value.
NO_LABEL = {"", "NA", "<NA>", "N/A", "n/a", "#N/A", "#NA", "nan", "NaN", "NULL", "null", "None", "\\N"}
REST_OF_LINE = "rest"
NEARLY_ALL = 0.9
ENOUGH_ROWS = 5  # for values that never repeat to be no accident


@dataclass(frozen=True, eq=False)
class Column:
    """One column of a table of labels, below its title, and the vertices that its cells name."""

    place: int  # −1 for a DataFrame's index
    title: str  # empty if it has none
    codes: np.ndarray  # places in `texts`, and −1 for a blank
    texts: np.ndarray
    vertices: np.ndarray  # the vertex that each cell names, or a negative number as from `Lookup.find`

    @property
    def called(self) -> str:
        """What an option calls the column: its title, or else its place from 1."""
        return self.title or str(self.place + 1)

    @cached_property
    def distinct(self) -> np.ndarray:
        """The column's different values, in order of appearance."""
        return self.texts[pd.unique(self.codes[self.codes >= 0])]

    @cached_property
    def filled(self) -> int:
        """The number of cells that are not blank."""
        return int(np.count_nonzero(self.codes >= 0))

    @cached_property
    def matches(self) -> int:
        """The number of different vertices that the column names."""
        return len(pd.unique(self.codes[self.vertices != MISSING]))

    @property
    def is_unique(self) -> bool:
        """Whether hardly a value repeats."""
        return len(self.distinct) >= NEARLY_ALL * self.filled

    @property
    def looks_like_names(self) -> bool:
        """Whether the column gives every row a value of its own, and so groups nothing."""
        return len(self.distinct) >= ENOUGH_ROWS and self.is_unique

    @cached_property
    def is_numeric(self) -> bool:
        """Whether the column's values are numbers."""
        return bool(len(self._sample) and is_number(kinds_of(self._sample)).all())

    @cached_property
    def is_measurement(self) -> bool:
        """Whether the column holds fractions, as confidences and centralities are."""
        return self.is_numeric and any(re.search(r"[.,]\d*[1-9]|e-", str(value)) for value in self._sample)

    @cached_property
    def counts_rows(self) -> bool:
        """Whether the column runs 0, 1, 2 or 1, 2, 3 to its end."""
        rows = sample_rows(len(self.codes))
        texts = [plain_spelling(text) for text in self.texts[self.codes[rows]]]
        return self.filled == len(self.codes) and texts in ((rows + start).astype(str).tolist() for start in (0, 1))

    @cached_property
    def labels(self) -> np.ndarray:
        """The column's values, with None for a blank or a missing value."""
        codes, distinct = pd.factorize(self.codes)
        values = np.where(distinct < 0, np.array(None), self.texts[distinct])
        values[[isinstance(value, str) and value.strip() in NO_LABEL for value in values]] = None
        return values[codes]

    @cached_property
    def groups(self) -> np.ndarray:
        """The column's labels as numbers, which are equal for two columns that group the rows alike."""
        return pd.factorize(self.labels)[0]

    def is_titled(self, titles: re.Pattern) -> bool:
        """Whether the column's title fits a pattern."""
        return bool(self.title and titles.fullmatch(self.title.lower()))

    @cached_property
    def _sample(self) -> np.ndarray:
        values = self.distinct[sample_rows(len(self.distinct))]
        return values[np.array([str(value) not in NO_LABEL for value in values], bool)]


def columns_of(cells: Cells, titles: list[str], vertex_of_text: np.ndarray) -> list[Column]:
    """The columns of a table's body."""
    vertices = np.append(vertex_of_text, [MISSING])
    return [
        Column(place, title, codes, cells.texts, vertices[codes])
        for place, (title, codes) in enumerate(zip(titles, cells.codes.T, strict=True))
    ]


def column_called(columns: list[Column], wanted: Any, role: str) -> Column:
    """The column that an option names, by its title or its place from 1."""
    for names in [column.title for column in columns], [column.place + 1 for column in columns]:
        if len(places := places_of(names, wanted)) == 1:
            return columns[places[0]]
    raise choice(f"There is no one column {wanted!r}.", role, columns)


def vertex_column(columns: list[Column], label: Column | None) -> Column:
    """The column that names the vertices. Row numbers and labels may pass for names too, where those are numbers."""
    matching = [column for column in columns if column.matches and column is not label]
    counters = [column for column in matching if len(columns) > 2 and _numbers_rows(column, columns)]
    named = [
        column
        for column in matching
        if column not in counters
        and (column.is_unique or column is columns[0] or column.is_titled(VERTEX_TITLES))
        and (not column.is_titled(LABEL_TITLES) or _is_display_name(column, columns))
    ]
    if not named and not counters:
        raise InputError("No column names a vertex of the network. Check that this is the right table.")
    if not named:
        rivals = [column for column in columns if column not in (*counters, label) and _could_be_vertices(column)]
        if rivals:
            problem = f"Only the row numbers match the network's vertices; the column {rivals[0].called!r} does not."
            raise choice(problem, "vertex", [counters[0], *rivals])
        return counters[0]
    most = max(column.matches for column in named)
    named = [column for column in named if 2 * column.matches >= most]
    named = _preferring(named, lambda column: column.is_titled(VERTEX_TITLES) or _is_display_name(column, columns))
    if sum(not (column in counters or column.is_measurement) for column in columns) <= 2:
        named = named[:1]  # a vertex and its label, in that order
    named = _preferring(named, lambda column: column.is_unique)
    if sum(column.is_titled(VERTEX_TITLES) for column in named) > 1:  # as in id, node, label
        named = _preferring(named, lambda column: not (column.counts_rows and column.title.lower() == "id"))
    best = max(named, key=lambda column: column.matches)
    # Beside row numbers that match too, other numbers may as well be ages or degrees.
    is_plain = best.is_titled(VERTEX_TITLES) or not best.is_numeric
    is_plain |= best is not columns[-1] and best.matches >= NEARLY_ALL * len(best.distinct)
    rivals = [column for column in named + counters * (not is_plain) if _name_different_vertices(column, best)]
    if rivals:
        raise choice("More than one column could name the vertices.", "vertex", [best, *rivals])
    return best


def label_column(columns: list[Column], vertex: Column, *, is_words: bool) -> Column:
    """The column of labels: the only one that could be, or the one whose title says so.

    With `is_words`, spaces alone divide the columns, which may then be the words of one label.
    """
    others = [column for column in columns if column is not vertex]
    titled = [column for column in others if column.is_titled(LABEL_TITLES) and not _is_display_name(column, columns)]
    titled = [column for column in titled if not (vertex.title.lower() == "id" and _is_row_names(column, vertex))]
    if len(titled) == 1:
        return titled[0]
    if len(others) == 1 and not _is_row_names(others[0], vertex):
        if _lists_other_vertices(others[0], vertex):
            raise choice("Both columns list vertices, so neither is plainly one of labels.", "label", columns)
        return others[0]
    candidates = titled or [
        column
        for column in others
        if column.groups.max(initial=-1) >= 0
        and not (column.is_measurement or _is_row_names(column, vertex))
        and not (column.place < vertex.place and (column.counts_rows or _numbers_rows(column, columns)))
    ]
    if not candidates:
        raise choice("No column is plainly one of labels.", "label", others)
    grouping = [column for column in candidates if not (column.looks_like_names or _is_display_name(column, columns))]
    if not titled and any(column.groups.max() > 0 for column in grouping):
        candidates = grouping
    first, *rest = candidates
    if all(np.array_equal(first.groups, column.groups) for column in rest):
        return first
    if first.is_titled(GROUP_TITLES) and not any(column.is_titled(GROUP_TITLES) for column in rest):
        return first
    # A vertex and its label come first, and figures about the vertex may follow: a degree, or a confidence of 1.
    if (vertex.place, first.place) == (0, 1) and all(c.is_numeric and not c.is_titled(GROUP_TITLES) for c in rest):
        is_text = not first.is_numeric and bool(first.title or not is_words)
        if not titled and (is_text or not any(column.groups.any() for column in rest)):
            return first
    raise choice("More than one column could hold the labels.", "label", candidates)


def is_one_label(words: list[Column]) -> bool:
    """Whether the words after the name on each line are one label, as in `ann Team Red`, rather than columns."""
    if len(words) < 2 or any(word.title for word in words[1:]) or any(word.is_measurement for word in words):
        return False
    if words[0].title:  # the header has no title for the further words
        return True
    if words[0].is_numeric:
        return False
    if (words[-1].codes < 0).any():
        return True
    varying = [word for word in words if word.groups.any()]
    agree = all(np.array_equal(word.groups, varying[0].groups) for word in varying)
    return agree and (not words[-1].is_numeric or varying == words[-1:])


def joined(words: list[Column]) -> np.ndarray:
    """Each row's words as one label."""
    parts = [np.where(word.codes < 0, "", word.texts[word.codes]).tolist() for word in words]
    lines = (" ".join(str(word) for word in row if word != "") for row in zip(*parts, strict=True))
    return np.array([None if line in NO_LABEL else line for line in lines], object)


def _preferring(columns: list[Column], test: Callable[[Column], bool]) -> list[Column]:
    return list(filter(test, columns)) or columns


def _numbers_rows(column: Column, columns: list[Column]) -> bool:
    """Whether a column holds row numbers. Under a header they may be shuffled or have gaps; otherwise they count."""
    if not any(other.title for other in columns):
        return not column.place and column.counts_rows
    is_titled_so = is_row_number_title(column.title) and not column.is_titled(VERTEX_TITLES)
    return is_titled_so and column.is_numeric and column.is_unique


def _is_display_name(column: Column, columns: list[Column]) -> bool:
    """Whether a column is Gephi's Label beside its Id, which is what a vertex is shown as."""
    is_gephi = len(columns) > 2 and column.title.lower() == "label" and "id" in (c.title.lower() for c in columns)
    return is_gephi and 4 * len(column.distinct) >= 3 * column.filled


def _is_row_names(column: Column, vertex: Column) -> bool:
    """Whether a column is a copy of the vertices' names, or row numbers in front of titled names."""
    is_copy = len(column.codes) >= ENOUGH_ROWS and np.array_equal(column.vertices, vertex.vertices)
    return is_copy or (column.place < vertex.place and bool(vertex.title) and _numbers_rows(column, [vertex]))


def _lists_other_vertices(column: Column, vertex: Column) -> bool:
    """Whether a column holds further vertices, as where each column is a community. Numbers may by chance."""
    are_vertices = column.matches >= max(column.filled - 1, 2) and not column.is_numeric  # but for a title
    return are_vertices and not np.isin(column.vertices[column.vertices >= 0], vertex.vertices).any()


def _could_be_vertices(column: Column) -> bool:
    is_other = column.is_measurement or column.is_titled(LABEL_TITLES)
    return column.is_titled(VERTEX_TITLES) or (column.looks_like_names and not is_other)


def _name_different_vertices(first: Column, second: Column) -> bool:
    both = (first.vertices != MISSING) & (second.vertices != MISSING)
    return bool((first.vertices != second.vertices)[both].any())


def choice(problem: str, role: str, columns: list[Column]) -> InputError:
    """The message that asks the user to choose among these columns for a role."""
    shown = (f"{column.called} ({', '.join(map(str, column.distinct[:2]))[:40]}, ...)" for column in columns[:12])
    return InputError(
        f"{problem} Name the right one with `LabelTable(..., {role}=...)` (--{role}-column): {'; '.join(shown)}."
    )
