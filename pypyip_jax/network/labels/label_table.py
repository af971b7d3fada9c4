"""`LabelTable`: labels in a file or a DataFrame, read with the network's names as the evidence."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.labels import columns as label_columns
from pypyip_jax.network.labels.columns import REST_OF_LINE, Column, column_called, columns_of
from pypyip_jax.network.labels.community_lines import labels_of_rows, read_community_lines
from pypyip_jax.network.labels.header import find_header, titles_in
from pypyip_jax.network.lookup import Lookup
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.common.table import SAMPLE
from pypyip_jax.network.readers.formats import PARQUET, WORKBOOK, format_of
from pypyip_jax.network.readers.tables.frames import parquet_table
from pypyip_jax.network.readers.tables.splitting import SEPARATORS, split_text
from pypyip_jax.network.readers.tables.workbooks import sheet_as_csv
from pypyip_jax.network.readers.unpack import as_utf8, unpack
from pypyip_jax.network.spellings import MISSING
from pypyip_jax.paths import as_path

# The readers that networks share name their own options in messages.
_SHARED_OPTION = re.compile(r"`(sheet|encoding|separator)` \(--\1\)")
_OTHER_LAYOUT = "If each line lists a community's members, give `layout='communities'` (--label-layout)."


@dataclass(frozen=True, eq=False)
class LabelTable:
    """A file or DataFrame of labels, with options that settle what the table itself leaves open.

    It is accepted wherever labels are: by `known`, `start`, `score`, `align` and `truth`. So it is by
    `attributes`.

    Args:
        source: A path or a DataFrame.
        vertex: The column of vertices, by its title or its place from 1. A DataFrame's index is "index", or its name.
        label: The column of labels, by its title or its place from 1. "rest" joins all that follows the vertex, as in
            `ann Team Red`. For `attributes`, the one column or the list of columns to keep; by default all.
        side: The side of two-mode data that the names belong to, where both sides have such names.
        layout: Each row is one of the "vertices", or lists the members of one of the "communities".
        header: Whether a file's first row holds titles.
        sheet: The sheet of a workbook. By default the one called "labels", or the only one with a table.
        encoding: The encoding of a text file.
        separator: The character between fields.

    Examples:
        >>> LabelTable("people.csv", vertex="name", label="department").label
        'department'
    """

    source: str | os.PathLike | pd.DataFrame
    vertex: str | int | None = None
    label: str | int | Sequence[str | int] | None = None
    side: str | None = None
    layout: Literal["vertices", "communities"] | None = None
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.source, str | os.PathLike | pd.DataFrame):
            raise InputError(f"`LabelTable` takes a path or a DataFrame, not a {type(self.source).__name__}.")
        if self.layout not in (None, "vertices", "communities"):
            raise InputError(f"The `layout` of labels is 'vertices' or 'communities', not {self.layout!r}.")
        if self.layout == "communities" and (self.vertex, self.label) != (None, None):
            raise InputError("With a community on each line there are no columns to name. Leave `layout` out.")

    @property
    def label_titles(self) -> list[Any]:
        """The columns that `label` names, as a list."""
        return [] if self.label is None else [self.label] if np.isscalar(self.label) else list(self.label)  # type: ignore[arg-type]


class GivenLabels(NamedTuple):
    """Labels by the names that a user gave, which need not be the network's."""

    labels: pd.Series  # its index has the title of the column of names
    second_side: np.ndarray | None = None  # whether each name is on it, where a column says so


def read_labels(table: LabelTable, lookup: Lookup, *, must_exist: bool) -> GivenLabels:
    """The labels in a table. If every name `must_exist`, a first row that could be a vertex is kept as one."""
    with reading(table, "labels"):
        if not (table.label is None or np.isscalar(table.label)):
            raise InputError("`label` names one column here. Only `attributes` takes several.")
        content, separator = content_of(table, "labels")
        if isinstance(content, pd.DataFrame):
            return _read_frame(content, table, lookup)
        return _read_text(content, separator, table, lookup, must_exist=must_exist)


@contextmanager
def reading(table: LabelTable, subject: str) -> Iterator[None]:
    """A context whose messages say which table they are about, and that it holds this subject."""
    where = "the DataFrame" if isinstance(table.source, pd.DataFrame) else as_path(table.source)
    try:
        yield
    except InputError as error:
        cause = _SHARED_OPTION.sub(r"`LabelTable(..., \1=...)` (--label-\1)", str(error))
        raise InputError(f"The {subject} in {where}: {cause}") from None
    except OSError as error:
        raise InputError(f"The {subject} in {where} cannot be read: {error.strerror}. Check the path.") from None


def content_of(table: LabelTable, usual_sheet: str) -> tuple[Any, str | None]:
    """The source as a DataFrame or as UTF-8 text, and its separator if that is known."""
    if isinstance(table.source, pd.DataFrame):
        return table.source, None
    content = unpack(as_path(table.source))
    if (kind := format_of(content, binary=True)) == PARQUET:
        return parquet_table(content), None
    if kind == WORKBOOK:
        return sheet_as_csv(content, table.sheet, [usual_sheet])[1], ","
    data, separator = as_utf8(content, table.encoding)[0].data, ReadOptions(separator=table.separator).separator
    if not any(mark.encode() in data.strip() for mark in separator or SEPARATORS):
        raise InputError(
            "No row has both a vertex and its label. Give each vertex's name too, or name what stands between them "
            "with `separator` (--separator)."
        )
    return data, separator


def _read_text(
    data: bytes, separator: str | None, table: LabelTable, lookup: Lookup, *, must_exist: bool
) -> GivenLabels:
    if table.layout == "communities" or (table.layout, table.vertex, table.label) == (None, None, None):
        lines = data.lstrip().partition(b"\n")[2] if table.header else data
        if (labels := read_community_lines(lines, separator, lookup, stated=bool(table.layout))) is not None:
            return GivenLabels(labels)
    columns, separator, line_numbers = text_columns(data, separator, table, lookup, must_exist=must_exist)
    if separator != " " and table.label is None:
        _check_widths(columns, line_numbers)
    return _read_columns(columns, table, lookup, is_words=separator == " ")


def text_columns(
    data: bytes, separator: str | None, table: LabelTable, lookup: Lookup, *, must_exist: bool
) -> tuple[list[Column], str, np.ndarray]:
    """The columns of a text below any header, its separator, and each row's line."""
    cells, separator, _ = split_text(data, ReadOptions(separator=separator, header=False))
    vertices, titles = lookup.find(cells.texts), [""] * cells.codes.shape[1]
    header = None
    if table.header is not False:
        named = [title for title in (table.vertex, *table.label_titles) if title not in (None, REST_OF_LINE)]
        header = find_header(cells, vertices, lookup, named, stated=bool(table.header), in_doubt=not must_exist)
    if header is not None:
        titles = titles_in(cells, header, vertices, is_bare_words=separator == " " and not data.startswith(b'"'))
        is_data = (np.arange(len(cells)) > header) & (cells.codes != cells.codes[header]).any(axis=1)
        cells = cells.part(is_data)
    return columns_of(cells, titles, vertices), separator, cells.lines


def _check_widths(columns: list[Column], lines: np.ndarray) -> None:
    """Refuse a row that is longer than the header, which has lost the quotes round a name or a label."""
    if len(columns) == 3 and columns[1].title and not columns[2].title and (columns[2].codes < 0).any():
        raise InputError(
            f"Line {lines[(columns[2].codes >= 0).argmax()]} has more fields than the header. Put quotes round a "
            "name or label that holds the separator, or name the column with `LabelTable(..., label=...)` "
            "(--label-column)."
        )


def _read_frame(frame: pd.DataFrame, table: LabelTable, lookup: Lookup) -> GivenLabels:
    if table.layout == "communities":
        return GivenLabels(
            labels_of_rows([row.dropna().tolist() for _, row in frame.astype(object).iterrows()], lookup)
        )
    index, (index_column, *columns) = frame.index, frame_columns(frame, lookup)
    # Two columns are a vertex and its label if they can be, whatever the numbers of the rows.
    is_numbered = index.name is None and index.inferred_type == "integer" and len(columns) == 2
    has_names = any(column.matches and (column.is_unique or 2 * column.matches >= column.filled) for column in columns)
    if not (is_numbered and has_names and table.vertex is None):
        columns.insert(0, index_column)
    return _read_columns(columns, table, lookup)


def frame_columns(frame: pd.DataFrame, lookup: Lookup) -> list[Column]:
    """A DataFrame's index, and then its columns."""
    index = frame.index.to_flat_index()
    titled = [("index" if index.name is None else index.name, index), *frame.items()]
    return [_column(place, title, values, lookup) for place, (title, values) in enumerate(titled, -1)]


def _column(place: int, title: Any, values: pd.Series | pd.Index, lookup: Lookup) -> Column:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and the like
        codes, distinct = pd.factorize(values.map(str))
    # Spelling out a million fractions in search of vertices would take seconds.
    are_fractions = distinct.dtype.kind == "f" and len(distinct) > SAMPLE and (lookup.find(distinct[:SAMPLE]) < 0).all()
    are_fractions = are_fractions and (distinct[:SAMPLE] != distinct[:SAMPLE].round()).any()
    found = np.full(len(distinct), MISSING) if are_fractions else lookup.find(distinct)
    texts, vertices = np.append(distinct.to_numpy(object), ""), np.append(found, [MISSING])
    return Column(place, str(title), codes, texts, vertices[codes])


def _read_columns(columns: list[Column], table: LabelTable, lookup: Lookup, *, is_words: bool = False) -> GivenLabels:
    if len(columns) < 2:
        raise InputError("It has one column, but needs a vertex and its label on each row.")
    is_rest = table.label == REST_OF_LINE and REST_OF_LINE not in (column.title for column in columns)
    label = None if table.label is None or is_rest else column_called(columns, table.label, "label")
    advice = [_OTHER_LAYOUT] * (len(columns) > 2 and not table.layout and not columns[-1].title)
    try:
        vertex, sides = find_vertices(columns, table, lookup, label), find_sides(columns, lookup)
        rest = columns[columns.index(vertex) + 1 :]
        if rest and (is_rest or (label is None and is_words and label_columns.is_one_label(rest))):
            labels = label_columns.joined(rest)
        else:
            advice = [f"{REST_OF_LINE!r} takes all that follows the vertex as one label."] * is_words
            others = [column for column in columns if column is not sides or len(columns) == 2]
            labels = (label or label_columns.label_column(others, vertex, is_words=is_words)).labels
    except InputError as error:
        raise InputError(" ".join([str(error), *advice])) from None
    names, second_side = given_names(vertex, sides, lookup)
    return GivenLabels(pd.Series(labels, names, object), second_side)


def find_vertices(columns: list[Column], table: LabelTable, lookup: Lookup, label: Column | None) -> Column:
    """The column of the vertices' names, which is not that of the `label`."""
    if table.vertex is None:
        vertex = label_columns.vertex_column(columns, label)
        _check_counting(vertex, lookup)
    else:
        vertex = column_called(columns, table.vertex, "vertex")
    if vertex is label:
        raise InputError("The vertex and the label each need a column of their own.")
    return vertex


def find_sides(columns: list[Column], lookup: Lookup) -> Column | None:
    """The column that gives the side of each row's vertex, if there is one."""
    return next((column for column in columns if lookup.side_titles and _names_sides(column, lookup)), None)


def given_names(vertex: Column, sides: Column | None, lookup: Lookup) -> tuple[pd.Index, np.ndarray | None]:
    """Each row's name, under the title of its column, and whether it is on the second side if a column says so."""
    names = pd.Index(np.where(vertex.codes < 0, "", vertex.texts[vertex.codes]), object, name=vertex.title)
    return names, None if sides is None else sides.labels == lookup.side_titles[1]


def _names_sides(column: Column, lookup: Lookup) -> bool:
    """Whether a column gives the side of each row's vertex."""
    is_full = column.filled == len(column.codes)
    return is_full and 0 < len(column.distinct) <= 2 and set(map(str, column.distinct)) <= set(lookup.side_titles)


def _check_counting(vertex: Column, lookup: Lookup) -> None:
    """Refuse rows counted from 1 for vertices counted from 0, which would give each its neighbour's label."""
    count = len(lookup.network.names)
    if len(vertex.codes) == count == vertex.matches + 1 and vertex.counts_rows:
        start = int(float(vertex.texts[vertex.codes[0]]))
        if (lookup.find(np.arange(count) + 1 - start) >= 0).all():
            raise InputError(
                f"The column {vertex.called!r} counts from {start}, but the network's vertices count from "
                f"{1 - start}. Put the vertices' own names in it, or, if these are their names, say so with "
                f"`LabelTable(..., vertex={vertex.called!r})` (--vertex-column)."
            )
