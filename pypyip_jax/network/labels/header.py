"""Whether the rows on top of a table of labels are titles, or vertices that the network lacks."""

import difflib
from typing import Any

import numpy as np

from pypyip_jax.network.labels.columns import GROUP_TITLES, LABEL_TITLES, NO_LABEL, VERTEX_TITLES, Column, columns_of
from pypyip_jax.network.lookup import Lookup
from pypyip_jax.network.readers.common.table import Cells
from pypyip_jax.network.readers.common.values import TEXT, counts_from, kinds_of
from pypyip_jax.network.spellings import MISSING

MOST_TITLE_ROWS = 30
MOST_NAMES_COMPARED = 5_000  # in search of the one that a row misspells
ENOUGH_TO_REPEAT = 10  # rows, in which every label returns


def find_header(
    cells: Cells, vertex_of_text: np.ndarray, lookup: Lookup, named: list[Any], *, stated: bool, in_doubt: bool
) -> int | None:
    """The row of titles, if there is one.

    Args:
        cells: The whole table.
        vertex_of_text: The vertex that each of its texts names.
        lookup: The network's vertices.
        named: The columns that options name.
        stated: Whether the user says that there is a header.
        in_doubt: Whether a row that could be either is taken for one.
    """
    untitled = [""] * cells.codes.shape[1]
    names = max(columns_of(cells, untitled, vertex_of_text), key=lambda column: column.matches)
    first = min(int((names.vertices != MISSING).argmax()), MOST_TITLE_ROWS)
    # A row with one cell is a caption, unless its corner is empty.
    is_wide = np.count_nonzero(cells.codes[: MOST_TITLE_ROWS + 1, 1:] >= 0, axis=1) > 0
    top = int(is_wide.argmax())
    above = np.flatnonzero(is_wide[:first]).tolist()
    for row in above or [top]:
        below = columns_of(cells.part(slice(max(first, row + 1), None)), untitled, vertex_of_text)
        if _has_known_titles(cells.text(row), below, names.place, named, lookup, is_vertex=not above):
            return row
    if not above:
        return top if stated else None
    verdicts = {row: _is_header(cells.text(row), below, names.place, lookup) for row in reversed(above)}
    for wanted in [True] + [None] * (stated or in_doubt) + [False] * stated:
        if rows := [row for row, verdict in verdicts.items() if verdict is wanted]:
            return rows[0]
    return None


def titles_in(cells: Cells, header: int, vertex_of_text: np.ndarray, *, is_bare_words: bool) -> list[str]:
    """The title of each column. R leaves out that of its row names, so that its header is one field short."""
    titles = ["" if title is None else title for title in cells.text(header)]
    body = columns_of(cells.part(slice(header + 1, None)), titles, vertex_of_text)
    if titles[-1] or not all(titles[:-1]) or (body[-1].codes < 0).any():
        return titles
    names_come_second = body[1].is_unique and 2 * body[1].matches >= body[0].matches
    is_from_r = names_come_second or not (is_bare_words or body[0].is_titled(VERTEX_TITLES))
    return ["", *titles[:-1]] if is_from_r else titles


def _has_known_titles(
    row: np.ndarray, below: list[Column], names: int, named: list[Any], lookup: Lookup, *, is_vertex: bool
) -> bool:
    """Whether a row has titles that an option names, that are usual, or that pandas gives to untitled columns."""
    texts = [str(text).lower() for text in row if text is not None]
    returns = [text is not None and text in column.distinct for text, column in zip(row, below, strict=True)]
    if counts_from(0, texts):
        is_superfluous = returns[names] or below[names].matches == len(lookup.network.names)
        return row[0] is None or is_superfluous or not (is_vertex or all(column.is_numeric for column in below))
    if {str(title).lower() for title in named if not str(title).isdigit()} & set(texts):
        return True
    unique = (str(text).lower() for text, again in zip(row[1:], returns[1:], strict=True) if not again)
    is_label_title = any(map(LABEL_TITLES.fullmatch, unique))
    title = str(row[names]).lower()
    is_vertex_title = bool(VERTEX_TITLES.fullmatch(title)) or lookup.side_titled(title) is not None
    if is_vertex:  # a vertex may be called "name"
        return is_vertex_title and (returns[names] or is_label_title)
    return is_vertex_title or is_label_title or (row[0] is None and not any(returns))


def _is_header(row: np.ndarray, below: list[Column], names: int, lookup: Lookup) -> bool | None:
    """Whether a row that names no vertex and has no usual title is a header. None if it could be either."""
    others = [(text, column) for text, column in zip(row, below, strict=True) if column.place != names and text]
    if any(text in NO_LABEL or text in column.distinct for text, column in others):
        return False
    words = kinds_of(row) == TEXT
    if any(word and column.is_numeric for word, column in zip(words, below, strict=True)):
        return True
    listed = below[names].vertices
    unlisted = np.setdiff1d(np.arange(len(lookup.network.names)), listed)
    name = str(row[names]).lower()
    spellings = [str(other).lower() for other in lookup.network.names[unlisted[:MOST_NAMES_COMPARED]]]
    # The title "plant" is no misspelling of plant1.
    spellings = [other for other in spellings if other == name or other.rstrip("0123456789_ ") != name]
    if not words[names] or difflib.get_close_matches(name, spellings, 1, 0.75):
        return False
    if not len(unlisted) or any(GROUP_TITLES.fullmatch(text.lower()) for text, _ in others):
        return True
    all_return = any(np.bincount(column.groups + 1)[1:].min(initial=2) > 1 for _, column in others)
    return True if all_return and len(listed) >= ENOUGH_TO_REPEAT else None
