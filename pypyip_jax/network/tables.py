"""Find the table among titles and headers, in the cells of a text file or a sheet."""

import dataclasses
import re

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.cells import BLANK, MARK, ONE, SAMPLE, TEXT, Cells, is_number, kinds_of, spread
from pypyip_jax.network.delimited import too_many_fields
from pypyip_jax.network.edge_table import read_edge_table
from pypyip_jax.network.layout import is_matrix
from pypyip_jax.network.matrices import read_named_matrix
from pypyip_jax.network.names import near_twins
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.titles import find_ends

TITLE_ROWS = 30
# Titles such as protein1, protein2 and actor_a, actor_b.
_NUMBERED = re.compile(r"(\D+)1,(\1)2|(.+[^a-z]|node)a,(\3)b", re.IGNORECASE)


def read_cells(cells: Cells, options: ReadOptions) -> Rows:
    """An edge list or a matrix, with notes on every line that is not taken as data."""
    start = _table_start(cells, options)
    notes = [f"What stands above line {cells.lines[start]} is taken as a title."] * (start > 0)
    cells = _with_corner(cells.part(slice(start, None)))
    first = cells.text(0)
    if len(first) < 2:
        raise InputError("It has one column, but a link needs a source and a target. Put each in its own column.")
    titled = _shows_header(cells, options) if options.header is None else options.header
    body = cells.part(slice(int(titled), None))
    row_names = body.codes[body.codes[:, 0] >= 0, 0]
    # Rows and columns under the same names, whatever the names look like.
    square = len(cells) == len(first) > 2 - (first[0] is None) and not is_number(kinds_of(first[:1]))[0]
    if (options.layout is None and square and set(cells.codes[0, 1:]) == set(cells.codes[1:, 0])) or is_matrix(
        first if titled else None, body.text(spread(len(body))), pd.Series(row_names), options
    ):
        return _read_matrix(cells, options).after(*notes).in_name_order()
    if options.header is None and not _has_known_titles(first, options):
        titled = _is_header(cells, titled)
    return _read_edge_list(cells, titled, options).after(*notes)


def _table_start(cells: Cells, options: ReadOptions) -> int:
    """Rows are a title if they stand above a header or have one cell, and name no vertex."""
    top = cells.text(slice(TITLE_ROWS))
    filled = (cells.codes[:TITLE_ROWS] >= 0).sum(axis=1)
    labelled = np.array([str(row[0]).endswith(":") for row in top])  # Exported: 2024-05-01
    with_corner = filled + (cells.codes[:TITLE_ROWS, 0] < 0)
    candidates = (filled > 1) & ~labelled
    wide = int((candidates & (with_corner > with_corner.max() / 2)).argmax())
    starts = [place for place, row in enumerate(top) if _has_known_titles(row, options)][:1]
    starts += [wide] * _shows_header(cells.part(slice(wide, None)), options)
    for start in *starts, int(candidates.argmax()):
        if not start or not _recur(cells.codes[:start, :2], cells.codes[start:, :2]):
            return start
    return 0


def _with_corner(cells: Cells) -> Cells:
    """R leaves out the title of the row names, so that its header is one field short."""
    filled = cells.codes >= 0
    if not filled[:, 0].any() or not filled[:, -1].any():  # only the title stood there
        return _with_corner(cells.part(slice(None), filled.any(axis=0)))
    if len(cells) > 1 and filled[0, :-1].all() and not filled[0, -1] and filled[1:, -1].all():
        numbered = cells.text(slice(1, 3))[:, 0].tolist() == ["1", "2"]
        values = len(cells.codes[0]) > 3 and (kinds_of(cells.text(1)[1:]) != TEXT).all()
        if (numbered or values) and pd.Index(cells.codes[1:, 0]).is_unique and (kinds_of(cells.text(0)) == TEXT).any():
            return dataclasses.replace(cells, codes=np.vstack([np.roll(cells.codes[0], 1), cells.codes[1:]]))
    return cells


def _recur(codes: np.ndarray, among: np.ndarray) -> bool:
    return bool(np.isin(among, codes[codes >= 0]).any())


def _counts_from_zero(row: np.ndarray) -> bool:
    """The titles that pandas gives to columns without any."""
    return all(text == str(place) for place, text in enumerate(row))


def _has_known_titles(row: np.ndarray, options: ReadOptions) -> bool:
    if ends := find_ends(row):
        return not _NUMBERED.fullmatch(",".join(row[list(ends)]))
    named = {title.lower() for title in options.columns if not title.isdigit()}
    return bool(named & {str(title).lower() for title in row})


def _shows_header(cells: Cells, options: ReadOptions) -> bool:
    """Known titles, an empty corner, text above numbers, or 0, 1, 2 above what it cannot be."""
    first = cells.text(0)
    if _has_known_titles(first, options) or (first[0] is None and len(first) > 2):
        return True
    above, below = kinds_of(first), kinds_of(cells.text(spread(len(cells))[1:]))
    if _counts_from_zero(first):
        binary = len(first) > 2 and (below <= ONE).all()
        return len(cells) > 1 and bool(binary or len(first) > 4 or (~is_number(below[:, :2])).all(axis=0).any())
    numeric = (is_number(below) | (below == MARK)).sum(axis=0) > (below == TEXT).sum(axis=0)
    numeric[:2] &= ~(below[:, :2] == TEXT).any(axis=0) | (len(first) > 3)  # names may be a mix of both
    words = (above == TEXT) | ((above == MARK) & (np.arange(len(first)) < 2))
    numbered = len(first) > 4 and above[0] == TEXT and len(set(first)) == len(first) and numeric[1:].all()
    return bool(numbered or ((numeric & words).any() and not is_number(above[:2]).any()))


def _is_header(cells: Cells, shows_header: bool) -> bool:
    """For the first row of an edge list without known titles. A vertex's name tends to return, and a title does not."""
    first = cells.text(0)
    numbers = is_number(kinds_of(first)).any()
    returns = first[0] is not None and _recur(cells.codes[0, :2], cells.codes[1:, :2])
    if shows_header and (not returns or _counts_from_zero(first)):
        return True
    if not shows_header and (returns or len(cells) == 1 or (numbers and not _counts_from_zero(first))):
        return False
    if titles := _NUMBERED.fullmatch(",".join(map(str, first[list(find_ends(first) or (0, 1))]))):
        stem = titles[1] or titles[3]
        if not any(str(name).startswith(stem) for name in cells.text(slice(1, SAMPLE)).flat):
            return True
    raise _header_or_link(cells, "a header")


def _header_or_link(cells: Cells, other: str) -> InputError:
    return InputError(
        f"Line {cells.lines[0]} ({', '.join(map(str, cells.text(0)[:2]))}) may be {other} or a link. "
        "Say whether the first row, and it alone, is a header: `header=True` or `header=False` (--header, --no-header)."
    )


def _read_edge_list(cells: Cells, titled: bool, options: ReadOptions) -> Rows:
    first, body = cells.text(0), cells.part(slice(int(titled), None))
    titles = [title or "" for title in first] if titled else [str(place + 1) for place in range(len(first))]
    notes = [f"Read as an edge list; line {cells.lines[0]} is {'the header' if titled else 'a link, not a header'}."]
    if not titled and options.weight in (True, "weight") and len(first) > 2:
        options = dataclasses.replace(options, weight="3")
    ends = list(find_ends(titles) or (0, 1))
    # A longer row may come from a name that holds the separator; beyond further columns, it cannot shift the ends.
    width = np.flatnonzero(cells.codes[0] >= 0)[-1] + 1
    if width < len(first) and width > 1 and (titled or width == 2 or options.separator == " "):
        raise too_many_fields(cells.lines[(cells.codes[:, width:] >= 0).any(axis=1).argmax()])
    if titled and options.header is None and len(body) > 1:
        below = is_number(kinds_of(body.text(spread(len(body))[1:]))).all(axis=0)
        units = (kinds_of(body.text(0)) == TEXT) & below
        units[ends] = units[ends].all() and len(body) > TITLE_ROWS  # or else they are names among numbers
        blank = (body.codes[0, ends] < 0).all()
        if blank or (units.any() and all(re.fullmatch(r"[(\[].*[)\]]|None", str(cell)) for cell in body.text(0))):
            notes, body = [*notes, f"Line {body.lines[0]} is taken as units."], body.part(slice(1, None))
        elif units.any() and not _recur(body.codes[0, ends], body.codes[1:, ends]):
            raise _header_or_link(body, "units or more titles, which you should delete,")
        again = (body.codes == cells.codes[0]).all(axis=1)
        if again.any() and not again.all() and not _recur(cells.codes[0, ends], body.codes[~again][:, ends]):
            notes, body = [*notes, f"Line {body.lines[again][0]} repeats the header."], body.part(~again)
    rows = read_edge_table(pd.DataFrame(body.codes, body.lines, titles, copy=False), options, cells.texts)
    return rows.after(*notes, *near_twins(rows.names))


def _read_matrix(cells: Cells, options: ReadOptions) -> Rows:
    text = cells.text()
    kinds = kinds_of(text)
    height, width = text.shape
    if options.header is not None:
        has_titles = options.header
    elif is_number(kinds[0, 0]):
        has_titles = _counts_from_zero(text[0]) and height != width and width > 2
    else:
        has_titles = kinds[0, 0] == BLANK or (kinds[0, 1:] == TEXT).any() or _are_distinct(text[0, 1:])
    # Names, groups, units and remarks: rows and columns that hold text and no values.
    words, numbers = kinds == TEXT, is_number(kinds)
    text_columns = (words[1:].sum(axis=0) > 0.5 * (kinds[1:] != BLANK).sum(axis=0)) & (words[1:].sum(axis=0) > 1)
    numbered_rows = not numbers[0, 0] and height != width + 1 and _are_distinct(text[1:, 0])
    text_columns[0] |= has_titles and (kinds[0, 0] == BLANK or words[1:, 0].any() or numbered_rows)
    if text_columns.all():
        raise InputError("It has no column of numbers, so it is not a matrix. Give `layout='edges'` (--layout).")
    word_share, has_values = words[:, ~text_columns].mean(axis=1), numbers[:, ~text_columns].any(axis=1)
    text_rows = ~has_values & (word_share > np.where(kinds[:, 0] == BLANK, 0, 0.5))
    text_rows[0] = has_titles
    text_rows = np.logical_and.accumulate(text_rows)
    name_columns = np.logical_and.accumulate(text_columns) if text_columns[0] else text_columns
    rows, columns = _names(text[~text_rows][:, name_columns].T), _names(text[text_rows][:, ~text_columns])
    values = text[~text_rows][:, ~text_columns]
    if values.shape[0] == values.shape[1] and not options.two_mode:
        rows, columns = rows or columns, columns or rows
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
    return read_named_matrix(pd.DataFrame(values, rows, columns, dtype=object), options).after(note)


def _are_distinct(texts: np.ndarray) -> bool:
    return len(texts) > 1 and None not in texts and len(set(texts)) == len(texts)


def _names(candidates: np.ndarray) -> list[str]:
    """The row of text that tells vertices apart, as species below family; or else all, as genus and species."""
    distinct = [names.tolist() for names in candidates if _are_distinct(names)]
    if distinct or not len(candidates):
        return distinct[-1] if distinct else []
    return [" ".join(filter(None, parts)) for parts in candidates.T]
