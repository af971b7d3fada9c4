"""Where a table starts, and whether its first row is a header."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.common.table import SAMPLE, Cells, any_among, sample_rows
from pypyip_jax.network.readers.common.values import MARK, ONE, TEXT, counts_from, is_number, kinds_of
from pypyip_jax.network.titles import (
    find_series,
    find_title_pairs,
    is_measure_title,
    is_nominee_title,
    is_row_number_title,
    words_of,
)

TITLE_ROWS = 30


def table_start(cells: Cells, options: ReadOptions) -> int:
    """The first row below a table's title: rows that stand above a header or have one cell, and name no vertex."""
    top = cells.text(slice(TITLE_ROWS))
    filled = (cells.codes[:TITLE_ROWS] >= 0).sum(axis=1)
    labelled = np.array([str(row[0]).endswith(":") for row in top])  # Exported: 2024-05-01
    with_corner = filled + (cells.codes[:TITLE_ROWS, 0] < 0)
    candidates = (filled > 1) & ~labelled
    wide = int((candidates & (with_corner > with_corner.max() / 2)).argmax())
    starts = [place for place, row in enumerate(top) if has_known_titles(row, options)][:1]
    starts += [wide] * shows_header(cells.part(slice(wide, None)), options)
    for start in *starts, int(candidates.argmax()):
        if not start or not any_among(cells.codes[:start, :2], cells.codes[start:, :2]):
            return start
    return 0


def with_corner(cells: Cells) -> Cells:
    """The cells with a blank in front of a header that is one field short, as R writes it above row names."""
    filled = cells.codes >= 0
    if not filled[:, 0].any() or not filled[:, -1].any():  # only the title stood there
        return with_corner(cells.part(slice(None), filled.any(axis=0)))
    if len(cells) > 1 and filled[0, :-1].all() and not filled[0, -1] and filled[1:, -1].all():
        numbered = cells.text(slice(1, 3))[:, 0].tolist() == ["1", "2"]
        values = len(cells.codes[0]) > 3 and (kinds_of(cells.text(1)[1:]) != TEXT).all()
        if (numbered or values) and pd.Index(cells.codes[1:, 0]).is_unique and (kinds_of(cells.text(0)) == TEXT).any():
            return replace(cells, codes=np.vstack([np.roll(cells.codes[0], 1), cells.codes[1:]]))
    return cells


def has_known_titles(row: np.ndarray, options: ReadOptions) -> bool:
    """Whether a row has a title that an option names, or titles of ends that are unlikely as names."""
    if any(not pair.counted for pair in find_title_pairs(row)):
        return True
    named = {title.lower() for title in options.columns if not title.isdigit()}
    return bool(named & {str(title).lower() for title in row})


def shows_header(cells: Cells, options: ReadOptions) -> bool:
    """Whether the first row looks like a header: known titles, an empty corner, text above numbers, or 0, 1, 2."""
    first = cells.text(0)
    if has_known_titles(first, options) or (first[0] is None and len(first) > 2):
        return True
    above, below = kinds_of(first), kinds_of(cells.text(sample_rows(len(cells))[1:]))
    if counts_from(0, first):
        binary = len(first) > 2 and (below <= ONE).all()
        return len(cells) > 1 and bool(binary or len(first) > 4 or (~is_number(below[:, :2])).all(axis=0).any())
    numeric = (is_number(below) | (below == MARK)).sum(axis=0) > (below == TEXT).sum(axis=0)
    numeric[:2] &= ~(below[:, :2] == TEXT).any(axis=0) | (len(first) > 3)  # names may be a mix of both
    words = (above == TEXT) | ((above == MARK) & (np.arange(len(first)) < 2))
    numbered = len(first) > 4 and above[0] == TEXT and len(set(first)) == len(first) and numeric[1:].all()
    return bool(numbered or ((numeric & words).any() and not is_number(above[:2]).any()))


def is_header(cells: Cells, shown: bool) -> bool:
    """Whether an edge list without known titles has a header. A vertex's name tends to return, and a title not."""
    first = cells.text(0)
    numbers = is_number(kinds_of(first)).any()
    returns = first[0] is not None and any_among(cells.codes[0, :2], cells.codes[1:, :2])
    if shown and (not returns or counts_from(0, first)):
        return True
    if not shown and _gives_sizes(cells):
        raise _header_or_link(cells, "the numbers of vertices and links")
    if len(cells) == 1 and len(first) > 2 and kinds_of(first)[2] == TEXT:
        raise _header_or_link(cells, "a header with no rows below it,")
    # The ends may stand in any columns.
    returning = 0 if returns else np.isin(cells.codes[0, cells.codes[0] >= 0], cells.codes[1:]).sum()
    if not shown and (returns or returning > 1 or len(cells) == 1 or (numbers and not counts_from(0, first))):
        return False
    familiar = any(len(str(title)) > 1 and (is_measure_title(title) or is_row_number_title(title)) for title in first)
    if _has_counted_titles(cells) or (familiar and not (returns or returning)):
        return True
    raise _header_or_link(cells, "a header")


def lists_have_header(cells: Cells, options: ReadOptions) -> bool:
    """Whether an adjacency list has a header. The names in a first row return below unless they are titles."""
    if options.header is not None:
        return options.header
    if len(cells) == 1 or any_among(cells.codes[0], cells.codes[cells.lines > cells.lines[0]]):
        return False
    first = cells.text(0)
    if shows_header(cells, options) or _has_counted_titles(cells) or any(map(is_nominee_title, first)):
        return True
    if is_number(kinds_of(first)).any() or (cells.codes[0] >= 0).sum() == 1:
        return False
    raise _header_or_link(cells, "a header")


def _has_counted_titles(cells: Cells) -> bool:
    """Whether the first row has titles such as protein1 and protein2, above names that do not look the same."""
    first = cells.text(0)
    stems = {pair.stem for pair in find_title_pairs(first) if len(pair.stem) > 1 or "i" in first}
    stems |= {stem for stem, places in find_series(first).items() if len(stem) > 1 or len(places) > 2}
    below = {" ".join(words_of(name)[:-1]) for name in cells.text(slice(1, SAMPLE)).flat if len(words_of(name)) > 1}
    return bool(stems - below)


def _gives_sizes(cells: Cells) -> bool:
    """Whether the first row counts the vertices and the rows below, as lists in programming contests do."""
    vertices, links, *others = cells.text(0)
    if len(cells) < 4 or links != str(len(cells) - 1) or any(others) or not str(vertices).isdecimal():
        return False
    names = cells.whole_numbers(np.s_[1:, :2])
    return bool(names) and 0 <= int(vertices) - max(names) <= 1


def below_header(cells: Cells) -> tuple[Cells, list[str]]:
    """The links below a header, without a row of units or repeats of the header; and notes on those."""
    pairs = find_title_pairs(cells.text(0))
    body, ends = cells.part(slice(1, None)), list(pairs[0].places if pairs else (0, 1))
    notes: list[str] = []
    below = is_number(kinds_of(body.text(sample_rows(len(body))[1:]))).all(axis=0)
    units = (kinds_of(body.text(0)) == TEXT) & below
    units[ends] = units[ends].all() and len(body) > TITLE_ROWS  # or else they are names among numbers
    blank = (body.codes[0, ends] < 0).all()
    if blank or (units.any() and all(re.fullmatch(r"[(\[].*[)\]]|None", str(cell)) for cell in body.text(0))):
        notes, body = [*notes, f"Line {body.lines[0]} is taken as units."], body.part(slice(1, None))
    elif units.any() and not any_among(body.codes[0, ends], body.codes[1:, ends]):
        raise _header_or_link(body, "units or more titles, which you should delete,")
    again = (body.codes == cells.codes[0]).all(axis=1)
    if again.any() and not again.all() and not any_among(cells.codes[0, ends], body.codes[~again][:, ends]):
        notes, body = [*notes, f"Line {body.lines[again][0]} repeats the header."], body.part(~again)
    return body, notes


def _header_or_link(cells: Cells, other: str) -> InputError:
    return InputError(
        f"Line {cells.lines[0]} ({', '.join(map(str, cells.text(0)[:2]))}) may be {other} or a link. "
        "Say whether the first row, and it alone, is a header: `header=True` or `header=False` (--header, --no-header)."
    )
