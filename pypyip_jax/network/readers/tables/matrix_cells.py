"""A matrix in the cells of a text file or a sheet."""

import re

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.readers.tables.cells import BLANK, TEXT, Cells, is_number, kinds_of
from pypyip_jax.network.readers.tables.header import counts_from_zero
from pypyip_jax.network.readers.tables.matrices import read_named_matrix

_NOT_IN_R = re.compile(r"\W")


def has_same_names(cells: Cells) -> bool:
    """On the rows as on the columns, whatever the names look like."""
    across, down = cells.codes[0, 1:], cells.codes[1:, 0]
    fewest = {BLANK: 1, TEXT: 2}.get(kinds_of(cells.text(0)[:1])[0], 4)  # below that, an edge list may be so by chance
    return len(down) == len(across) == len(set(across)) >= fewest and set(across) == set(down)


def read_matrix_cells(cells: Cells, options: ReadOptions, same_names: bool = False) -> Rows:
    """Part the names from the values. Vertices without names are numbered from 1."""
    text = cells.text()
    corner, text[0, 0] = text[0, 0], None if same_names else text[0, 0]
    kinds = kinds_of(text)
    height, width = text.shape
    if options.header is not None:
        has_titles = options.header
    elif is_number(kinds[0, 0]):
        has_titles = counts_from_zero(text[0]) and height != width and width > 2
    else:
        has_titles = kinds[0, 0] == BLANK or (kinds[0, 1:] == TEXT).any() or _are_distinct(text[0, 1:])
    # Names, groups, units and remarks: rows and columns that hold text and no values.
    words, numbers = kinds == TEXT, is_number(kinds)
    text_columns = (words[1:].sum(axis=0) > 0.5 * (kinds[1:] != BLANK).sum(axis=0)) & (words[1:].sum(axis=0) > 1)
    counts_rows = text[1:, 0].tolist() == list(map(str, range(1, height)))
    numbered_rows = not numbers[0, 0] and (height != width + 1 or counts_rows) and _are_distinct(text[1:, 0])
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
        from_r = all(
            re.fullmatch(f"[XV]?{_NOT_IN_R.sub('[.]', row)}", title) for row, title in zip(rows, columns, strict=False)
        )
        rows, columns = rows or columns, rows if rows and from_r else columns
    rows, columns = (
        names or [str(place + 1) for place in range(length)]
        for names, length in zip((rows, columns), values.shape, strict=True)
    )
    if "" in rows or "" in columns:
        place = f"Line {cells.lines[~text_rows][rows.index('')]}" if "" in rows else f"Column {columns.index('') + 1}"
        raise InputError(f"{place} of the matrix has no name. Give it one, or delete it.")
    note = f"Read as a matrix whose values start on line {cells.lines[text_rows.argmin()]}."
    if remarks := [str(title) for title in text[0, text_columns & ~name_columns]]:
        note += f" Columns of text not used: {', '.join(remarks)}."
    table = pd.DataFrame(values, rows, columns, dtype=object)
    if has_titles and name_columns[0]:
        table = table.rename_axis(**_side_titles(corner, text[text_rows][:, name_columns]))
    return read_named_matrix(table, options).after(note)


def _side_titles(corner: str | None, titles: np.ndarray) -> dict[str, str | None]:
    """What the corner calls the rows, and after a slash, as in plant/insect, the columns."""
    index, *columns = re.split(r"\s*[\\/]\s*", titles[-1, -1] or corner or "", maxsplit=1)
    return {"index": index, "columns": columns[0] if columns else None}


def _are_distinct(texts: np.ndarray) -> bool:
    return len(texts) > 1 and None not in texts and len(set(texts)) == len(texts)


def _names(candidates: np.ndarray) -> list[str]:
    """The row of text that tells vertices apart, as species below family; or else all, as genus and species."""
    distinct = [names.tolist() for names in candidates if _are_distinct(names)]
    if distinct or not len(candidates):
        return distinct[-1] if distinct else []
    return [" ".join(filter(None, parts)) for parts in candidates.T]
