"""The cells of a text file or a sheet, as an edge list or a matrix."""

import dataclasses
import re

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.cells import TEXT, Cells, kinds_of, recur, spread
from pypyip_jax.network.delimited import split_text, too_many_fields
from pypyip_jax.network.edge_table import read_edge_table
from pypyip_jax.network.header import below_header, has_known_titles, is_header, shows_header, table_start, with_corner
from pypyip_jax.network.layout import is_matrix
from pypyip_jax.network.matrix_cells import has_same_names, read_matrix_cells
from pypyip_jax.network.names import near_twins
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.titles import find_ends


def read_table(data: bytes, options: ReadOptions, name: str) -> Rows:
    """The links in delimited UTF-8 text, from a file called `name`."""
    cells, separator, comments = split_text(data, options)
    # KONECT and SNAP state the kind of network in their first comment.
    stated = re.match(r"\s*(?:% *(bip|asym|sym)|# *((?:un)?directed) graph)\b", comments.lower())
    kind = stated and (stated[1] or stated[2])
    two_mode = True if options.two_mode is None and kind == "bip" else options.two_mode
    rows = read_cells(cells, dataclasses.replace(options, separator=separator, two_mode=two_mode))
    if kind in ("asym", "directed"):
        return dataclasses.replace(rows, directed=True).after("The first comment says that the network is directed.")
    return rows


def read_cells(cells: Cells, options: ReadOptions) -> Rows:
    """An edge list or a matrix, with notes on every line that is not taken as data."""
    start = table_start(cells, options)
    notes = [f"What stands above line {cells.lines[start]} is taken as a title."] * (start > 0)
    cells = with_corner(cells.part(slice(start, None)))
    first = cells.text(0)
    if len(first) < 2:
        raise InputError("It has one column, but a link needs a source and a target. Put each in its own column.")
    titled = shows_header(cells, options) if options.header is None else options.header
    body = cells.part(slice(int(titled), None))
    row_names = body.codes[body.codes[:, 0] >= 0, 0]
    if options.layout != "edges" and has_same_names(cells):
        cells.codes[0, 0] = -1  # whatever stands in the corner
        matrix = True
    else:
        matrix = is_matrix(first if titled else None, body.text(spread(len(body))), pd.Series(row_names), options)
    if matrix:
        return read_matrix_cells(cells, options).after(*notes).in_name_order()
    if options.header is None and not has_known_titles(first, options):
        titled = is_header(cells, titled)
    return _read_edge_list(cells, titled, options).after(*notes)


def _read_edge_list(cells: Cells, titled: bool, options: ReadOptions) -> Rows:
    first, body = cells.text(0), cells.part(slice(int(titled), None))
    titles = [title or "" for title in first] if titled else [str(place + 1) for place in range(len(first))]
    notes = [f"Read as an edge list; line {cells.lines[0]} is {'the header' if titled else 'a link, not a header'}."]
    if not titled and options.weight in (True, "weight") and len(first) > 2:
        options = dataclasses.replace(options, weight="3")
    # A longer row may come from a name that holds the separator; beyond further columns, it cannot shift the ends.
    width = np.flatnonzero(cells.codes[0] >= 0)[-1] + 1
    if width < len(first) and width > 1 and (titled or width == 2 or options.separator == " "):
        raise too_many_fields(cells.lines[(cells.codes[:, width:] >= 0).any(axis=1).argmax()])
    if titled and options.header is None and len(body) > 1:
        body, skipped = below_header(cells)
        notes += skipped
    if len(first) > 2 and len(body) and not (find_ends(titles) or options.source or options.target):
        left, middle, right = body.codes[:, :3].T
        if (kinds_of(body.text(0)[:3]) == TEXT).all() and not recur(left, middle) and recur(right, body.codes[:, :2]):
            raise InputError(
                f"The first two columns share no name, but {titles[2]!r} shares some with one of them. Name the ends "
                f"of a link with `source` and `target` (--source, --target), from: {', '.join(titles)}."
            )
    rows = read_edge_table(pd.DataFrame(body.codes, body.lines, titles, copy=False), options, cells.texts)
    return rows.after(*notes, *near_twins(rows.names))
