"""Attributes in a file or a DataFrame, which are read by the rules for a table of labels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.labels import columns as label_columns
from pypyip_jax.network.labels.columns import VERTEX_TITLES, Column, column_called
from pypyip_jax.network.labels.label_table import (
    LabelTable,
    content_of,
    find_sides,
    find_vertices,
    frame_columns,
    given_names,
    reading,
    text_columns,
)
from pypyip_jax.network.labels.matching import check_overlap, places_of_names
from pypyip_jax.network.lookup import Lookup
from pypyip_jax.network.titles import is_row_number_title

STRANGERS_SHOWN = 5


class GivenAttributes(NamedTuple):
    """Attributes with a row for each vertex, before their kind is known."""

    values: dict[str, pd.Series]
    notes: list[str]
    is_text: bool  # whether they are a file's text, which may spell numbers
    separator: str | None = None


def read_attributes(table: LabelTable, lookup: Lookup) -> GivenAttributes:
    """The attributes in a table: the columns that its `label` names, or else all."""
    with reading(table, "attributes"):
        if table.layout == "communities":
            raise InputError("Each row holds one vertex and its attributes. Leave `layout` (--label-layout) out.")
        content, separator = content_of(table, "attributes")
        if is_text := not isinstance(content, pd.DataFrame):
            columns, separator, lines = text_columns(content, separator, table, lookup, must_exist=False)
            _check_widths(columns, lines)
        else:
            columns = frame_columns(content, lookup)
        if len(columns) < 2:
            raise InputError("It has one column, but needs a vertex and its attributes on each row.")
        asked = [column_called(columns, title, "label") for title in table.label_titles]
        vertex = find_vertices(columns, table, lookup, asked[0] if len(asked) == 1 else None)
        if table.vertex is None:
            _check_not_the_index(vertex, columns[0])
        sides = find_sides(columns, lookup)
        chosen = _by_title(asked or [column for column in columns if _describes(column, vertex, sides)])
        names, second_side = given_names(vertex, sides, lookup)
        places = np.where(vertex.codes < 0, -1, places_of_names(lookup, names, second_side, table.side, "attributes"))
        is_stranger = (places < 0) & (vertex.codes >= 0)
        strangers = names[is_stranger].unique()
        check_overlap(lookup, len(pd.unique(places[places >= 0])), strangers, "attributes")
        values = {}
        for title, column in chosen.items():
            cells = pd.Series(column.labels, dtype=object) if is_text else _cells(content, column)
            values[title] = _by_vertex(title, cells, places, lookup.network.names)
    nameless = np.count_nonzero((vertex.codes < 0) & np.any([column.codes >= 0 for column in chosen.values()], axis=0))
    return GivenAttributes(values, _notes(lookup, places, strangers, int(nameless)), is_text, separator)


def _check_widths(columns: list[Column], lines: np.ndarray) -> None:
    """Refuse a row that is longer than the header: its values would fall under the wrong titles."""
    last = columns[-1]
    if not last.title and last.filled and any(column.title for column in columns):
        raise InputError(
            f"Line {lines[(last.codes >= 0).argmax()]} has more fields than the header. Put quotes round a name or "
            "a value that holds the separator, or give the last column a title."
        )


def _check_not_the_index(vertex: Column, first: Column) -> None:
    """Refuse a column of numbers, such as ages or ranks, that matches no more vertices than a DataFrame's index."""
    is_doubtful = vertex.is_numeric and not vertex.is_titled(VERTEX_TITLES) and first.matches >= vertex.matches
    if first.place < 0 and is_doubtful and (first.vertices != vertex.vertices).any():
        raise label_columns.choice("More than one column could name the vertices.", "vertex", [first, vertex])


def _describes(column: Column, vertex: Column, sides: Column | None) -> bool:
    """Whether a column is an attribute, rather than the vertices' names, their sides or the numbers of the rows."""
    if column in (vertex, sides) or not (column.title or column.filled):
        return False
    is_in_front = column.place < vertex.place and is_row_number_title(column.title)
    return not (is_in_front and (column.place < 0 or (column.is_numeric and column.is_unique)))


def _by_title(columns: list[Column]) -> dict[str, Column]:
    if not columns:
        raise InputError("It has no column besides the vertices' names. Add one for each attribute.")
    by_title: dict[str, Column] = {}
    for column in columns:
        if by_title.setdefault(column.title or f"column {column.called}", column) is not column:
            raise InputError(f"Two columns have the title {column.title!r}. Rename one of them.")
    return by_title


def _cells(frame: pd.DataFrame, column: Column) -> pd.Series:
    """A DataFrame's column in its own type. Lists and the like become text."""
    cells = pd.Series(frame.index.to_flat_index() if column.place < 0 else frame.iloc[:, column.place])
    return pd.Series(column.labels).infer_objects() if cells.dtype == object else cells


def _by_vertex(title: str, cells: pd.Series, places: np.ndarray, names: pd.Index) -> pd.Series:
    """Each vertex's value. Rows that repeat a vertex may fill each other's blanks, but must not disagree."""
    codes = pd.factorize(cells)[0]
    rows = np.flatnonzero((places >= 0) & (codes >= 0))
    row_of = np.full(len(names), -1)
    row_of[places[rows]] = rows
    if len(clashing := rows[codes[row_of[places[rows]]] != codes[rows]]):
        vertex = places[clashing[0]]
        first, second = cells.iloc[[clashing[0], row_of[vertex]]].tolist()
        raise InputError(
            f"The vertex {names.tolist()[vertex]!r} is on several rows, with {first!r} and {second!r} as its "
            f"{title!r}. Keep one of them."
        )
    values = cells.astype(object) if cells.dtype.kind == "b" else cells
    values = values.convert_dtypes() if values.dtype.kind in "iu" else values  # so that a gap rounds no id
    return pd.Series(values.array.take(row_of, allow_fill=True), names)


def _notes(lookup: Lookup, places: np.ndarray, strangers: pd.Index, nameless: int) -> list[str]:
    """What did not match, with examples."""
    notes, unlisted = [], lookup.network.names.delete(places[places >= 0])
    if len(strangers):
        notes.append(f"Names in the attributes that are no vertex: {_examples(strangers)}.")
    if len(unlisted):
        notes.append(f"Vertices that the attributes do not list: {_examples(unlisted)}.")
    return notes + [f"Rows of attributes without a name: {nameless:,}."] * bool(nameless)


def _examples(names: pd.Index) -> str:
    shown = [repr(name)[:60] for name in names[:STRANGERS_SHOWN].tolist()] + ["..."] * (len(names) > STRANGERS_SHOWN)
    return f"{len(names):,} ({', '.join(shown)})"
