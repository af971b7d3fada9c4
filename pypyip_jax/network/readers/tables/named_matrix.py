"""Matrices with names on their rows and columns, in a DataFrame or in the cells of a file."""

import re

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import as_index, numbered_names
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.common.matrix import SIDES, read_matrix
from pypyip_jax.network.readers.common.table import Cells
from pypyip_jax.network.readers.common.values import (
    BLANK,
    LEFT_OUT,
    MARK,
    TEXT,
    ZERO,
    as_numbers,
    counts_from,
    is_number,
    kinds_of,
)
from pypyip_jax.network.titles import side_titles

_TOTAL = re.compile(r"((grand|row|column) )?(totals?|sum):?", re.IGNORECASE)
_NOT_IN_R = re.compile(r"\W")


def has_same_names(cells: Cells) -> bool:
    """Whether the first row and the first column hold the same names, whatever these look like."""
    across, down = cells.codes[0, 1:], cells.codes[1:, 0]
    fewest = {BLANK: 1, TEXT: 2}.get(kinds_of(cells.text(0)[:1])[0], 4)  # below that, an edge list may be so by chance
    return len(down) == len(across) == len(set(across)) >= fewest and set(across) == set(down)


def read_matrix_cells(cells: Cells, options: ReadOptions, same_names: bool = False) -> Links:
    """The links of a matrix in a file's cells, names and all. Vertices without names are numbered from 1."""
    text = cells.text()
    corner, text[0, 0] = text[0, 0], None if same_names else text[0, 0]
    kinds = kinds_of(text)
    height, width = text.shape
    if options.header is not None:
        has_titles = options.header
    elif is_number(kinds[0, 0]):
        has_titles = counts_from(0, text[0]) and height != width and width > 2
    else:
        has_titles = kinds[0, 0] == BLANK or (kinds[0, 1:] == TEXT).any() or _are_distinct(text[0, 1:])
    # Names, groups, units and remarks: rows and columns that hold text and no values.
    words, numbers = kinds == TEXT, is_number(kinds)
    text_columns = (words[1:].sum(axis=0) > 0.5 * (kinds[1:] != BLANK).sum(axis=0)) & (words[1:].sum(axis=0) > 1)
    numbered_rows = (
        not numbers[0, 0] and (height != width + 1 or counts_from(1, text[1:, 0])) and _are_distinct(text[1:, 0])
    )
    text_columns[0] |= has_titles and (kinds[0, 0] == BLANK or words[1:, 0].any() or numbered_rows)
    if text_columns.all():
        raise InputError("It has no column of numbers, so it is not a matrix. Give `layout='edges'` (--layout).")
    word_share, has_values = words[:, ~text_columns].mean(axis=1), numbers[:, ~text_columns].any(axis=1)
    # Among numbers, a row with neither a name nor a number holds units, though they may be dashes.
    unnamed = (kinds[:, 0] == BLANK) & ((word_share > 0) | numbers.any())
    text_rows = ~has_values & ((word_share > 0.5) | unnamed)
    text_rows[0] = has_titles
    text_rows = np.logical_and.accumulate(text_rows)
    name_columns = np.logical_and.accumulate(text_columns) if text_columns[0] else text_columns
    rows, columns = _names(text[~text_rows][:, name_columns].T), _names(text[text_rows][:, ~text_columns])
    values = text[~text_rows][:, ~text_columns]
    if values.shape[0] == values.shape[1] and not options.two_mode:
        # R's read.csv turns the titles 7 and "a b" into X7 and a.b, and calls untitled columns V1, V2 and so on.
        patterns = (f"[XV]?{_NOT_IN_R.sub('[.]', row)}" for row in rows)
        from_r = all(map(re.fullmatch, patterns, columns, strict=False))  # either may be missing
        rows, columns = rows or columns, rows if rows and from_r else columns
    rows, columns = rows or list(numbered_names(values.shape[0])), columns or list(numbered_names(values.shape[1]))
    if "" in rows or "" in columns:
        place = f"Line {cells.lines[~text_rows][rows.index('')]}" if "" in rows else f"Column {columns.index('') + 1}"
        raise InputError(f"{place} of the matrix has no name. Give it one, or delete it.")
    note = f"Read as a matrix whose values start on line {cells.lines[text_rows.argmin()]}."
    if remarks := [str(title) for title in text[0, text_columns & ~name_columns]]:
        note += f" Columns of text not used: {', '.join(remarks)}."
    table = pd.DataFrame(values, rows, columns, dtype=object)
    if has_titles and name_columns[0]:
        # The corner names the side of the rows, and after a slash, as in plant/insect, that of the columns.
        sides = re.split(r"\s*[\\/]\s*", text[text_rows][-1, name_columns][-1] or corner or "", maxsplit=1)
        table.index.name, table.columns.name = [*sides, None][:2]
    return read_named_matrix(table, options).with_notes(note)


def _are_distinct(texts: np.ndarray) -> bool:
    return len(texts) > 1 and None not in texts and len(set(texts)) == len(texts)


def _names(candidates: np.ndarray) -> list[str]:
    """The row of text that tells vertices apart, as species below family; or else all, as genus and species."""
    distinct = [names.tolist() for names in candidates if _are_distinct(names)]
    if distinct or not len(candidates):
        return distinct[-1] if distinct else []
    return [" ".join(filter(None, parts)) for parts in candidates.T]


def read_named_matrix(table: pd.DataFrame, options: ReadOptions) -> Links:
    """The links of a DataFrame with a vertex's name on each row and column. A blank is no link."""
    for side, names in ("row", table.index), ("column", table.columns):
        if names.has_duplicates:
            repeated = names[names.duplicated()][0]
            raise InputError(f"More than one {side} of the matrix is named {repeated!r}. Rename one.")
    if len(table) > len(table.columns) and set(table.columns) == set(table.index[: len(table.columns)]):
        square = table.iloc[len(table.columns) :].isna().all(axis=None)
        table = table.iloc[: len(table.columns)] if square else table  # without the footnotes
    table = _with_whole_triangle(table)

    def where(place: int) -> str:
        row, column = divmod(place, len(table.columns))
        return f"Row {table.index[row]!r}, column {table.columns[column]!r} of the matrix"

    values = as_numbers(table.to_numpy().ravel(), options, where, marks=True).reshape(table.shape)
    values, rows, row_notes = _without_totals(values, table.index)
    values, columns, column_notes = _without_totals(values.T, table.columns)
    values, notes = values.T, [*row_notes, *column_notes]
    if set(rows) == set(columns):
        values, columns = values[:, columns.get_indexer(rows)], rows
        if not (options.two_mode or options.directed) and _is_one_triangle(values, table.loc[rows, rows], options):
            values = values + values.T - np.diag(values.diagonal())
            notes.append("One triangle of the matrix is filled, so its links are undirected.")
    sides = side_titles([table.index.name, table.columns.name], SIDES)
    return read_matrix(values, options, (as_index(rows), as_index(columns)), sides).with_notes(*notes)


def _with_whole_triangle(table: pd.DataFrame) -> pd.DataFrame:
    """A matrix with the row and the column that a triangle without its diagonal lacks, as R prints distances."""
    for down, across in (table.index, table.columns), (table.columns, table.index):
        if len(down) == len(across) > 1 and down[:-1].equals(across[1:]) and down[-1] != across[0]:
            names = across[:1].append(down)
            return table.reindex(index=names, columns=names)
    return table


def _is_one_triangle(values: np.ndarray, cells: pd.DataFrame, options: ReadOptions) -> bool:
    """Whether a square matrix gives each undirected link once. Zeros in the other triangle leave it open."""
    above = np.triu(np.ones(values.shape, bool), 1)
    for filled, empty in (above, above.T), (above.T, above):
        if values[filled].any() and not values[empty].any():
            if options.directed is False or _is_left_out(cells.to_numpy(object), empty, filled):
                return True
            if np.count_nonzero(values[filled]) > 2:  # fewer arcs lie in one triangle by chance
                raise InputError(
                    "Only one triangle of the matrix holds links, which may be undirected, or arcs from row to column. "
                    "Say which with `directed=False` or `directed=True` (--undirected, --directed)."
                )
    return False


def _is_left_out(cells: np.ndarray, empty: np.ndarray, filled: np.ndarray) -> bool:
    """Whether the `empty` triangle holds only blanks, dashes or NA, and these are not how the other one writes 0."""
    kinds = kinds_of(cells)
    left_out = kinds == BLANK
    left_out[kinds == MARK] = [str(mark).lower() in LEFT_OUT for mark in cells[kinds == MARK]]
    return bool(left_out[empty].all() and (not left_out[filled].any() or (kinds[filled] == ZERO).any()))


def _without_totals(values: np.ndarray, names: pd.Index) -> tuple[np.ndarray, pd.Index, list[str]]:
    """The values and names of a matrix's rows without a last one of totals, and a note on that."""
    if len(names) < 2 or not _TOTAL.fullmatch(str(names[-1])):
        return values, names, []
    if not np.allclose(values[:-1].sum(axis=0), values[-1], rtol=0.01):
        raise InputError(f"The matrix ends in {names[-1]!r}, which is not the sum of the rest. Delete or rename it.")
    return values[:-1], names[:-1], [f"The sums under {names[-1]!r} are left out."]
