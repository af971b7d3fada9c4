"""The cells of a text file or a sheet, as an edge list, an adjacency list or a matrix."""

import dataclasses
import re
from pathlib import PurePath

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import near_twins
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.readers.tables.adjacency import is_adjacency, read_adjacency, without_colons
from pypyip_jax.network.readers.tables.cells import Cells, recur
from pypyip_jax.network.readers.tables.delimited import NETWORKX_COMMENTS, split_text, too_many_fields
from pypyip_jax.network.readers.tables.edge_table import read_edge_table
from pypyip_jax.network.readers.tables.header import (
    below_header,
    has_known_titles,
    is_header,
    lists_have_header,
    shows_header,
    table_start,
    with_corner,
)
from pypyip_jax.network.readers.tables.layout import is_matrix
from pypyip_jax.network.readers.tables.matrices import lacks_banner, read_without_banner
from pypyip_jax.network.readers.tables.matrix_cells import has_same_names, read_matrix_cells
from pypyip_jax.network.readers.tables.table import Table
from pypyip_jax.network.titles import find_twins


def read_table(data: bytes, options: ReadOptions, name: str) -> Rows:
    """The links in delimited UTF-8 text, from a file called `name`."""
    suffix = PurePath(name).suffix.lower()
    if NETWORKX_COMMENTS.match(data) and options.layout is None:
        options = dataclasses.replace(options, layout="adjacency", header=bool(options.header))
    if suffix == ".adjlist" and options.layout is None:
        options = dataclasses.replace(options, layout="adjacency")
    if options.layout in (None, "adjacency") and (lists := without_colons(data)):
        data, options = lists, dataclasses.replace(options, layout="adjacency")
    cells, separator, comments = split_text(data, options)
    options = dataclasses.replace(options, separator=separator)
    if options.layout == "adjacency":
        return _read_lists(cells, options)
    if not (options.layout == "edges" or options.columns) and options.header is None and lacks_banner(cells, suffix):
        return read_without_banner(cells, options, len(data)).in_name_order()
    # KONECT and SNAP state the kind of network in their first comment, and start each row with the ends.
    stated = re.match(r"\s*(?:% *(bip|asym|sym)|# *((?:un)?directed) graph)\b", comments.lower())
    kind = stated and (stated[1] or stated[2])
    if kind and not (options.source or options.target or options.layout or find_twins(cells.text(0))):
        options = dataclasses.replace(options, layout="edges", source="1", target="2")
    if kind == "bip" and options.two_mode is None:
        options = dataclasses.replace(options, two_mode=True)
    rows = _read_cells(cells, options)
    if kind in ("asym", "directed"):
        return dataclasses.replace(rows, directed=True).after("The first comment says that the network is directed.")
    return rows


def _read_cells(whole: Cells, options: ReadOptions) -> Rows:
    """With notes on every line that is not taken as data."""
    start = table_start(whole, options)
    notes = [f"What stands above line {whole.lines[start]} is taken as a title."] * (start > 0)
    cells = with_corner(whole.part(slice(start, None)))
    first = cells.text(0)
    if len(first) < 2:
        raise InputError("It has one column, but a link needs a source and a target. Put each in its own column.")
    titled = shows_header(cells, options) if options.header is None else options.header
    if options.layout != "edges" and has_same_names(cells):
        # The first row may as well be the list of a hub, if what stands in the corner is a vertex.
        named = first[0] is not None and (first[0].isdigit() or recur(cells.codes[0, :1], cells.codes[1:]))
        if named and options.header is None and is_adjacency(_table(cells, False), options):
            return _read_lists(whole, dataclasses.replace(options, layout="adjacency"))
        return read_matrix_cells(cells, options, same_names=True).after(*notes).in_name_order()
    # Among names, only a header's failing to return below shows it.
    may_be_titled = titled or (options.header is None and not recur(cells.codes[0], cells.codes[1 : 2**16]))
    if is_adjacency(_table(cells, may_be_titled), options):
        return _read_lists(whole, dataclasses.replace(options, layout="adjacency"))
    if is_matrix(_table(cells, titled), options):
        return read_matrix_cells(cells, options).after(*notes).in_name_order()
    if options.header is None and not has_known_titles(first, options):
        titled = is_header(cells, titled)
    return _read_edge_list(cells, titled, options).after(*notes)


def _table(cells: Cells, titled: bool, body: Cells | None = None) -> Table:
    first = cells.text(0)
    titles = [title or "" for title in first] if titled else [str(place + 1) for place in range(len(first))]
    body = cells.part(slice(int(titled), None)) if body is None else body
    return Table(pd.DataFrame(body.codes, pd.Index(body.lines, copy=False), titles, copy=False), cells.texts, titled)


def _read_lists(cells: Cells, options: ReadOptions) -> Rows:
    """Rows of one cell on top are a title only above a header. Otherwise they are isolated vertices."""
    start = table_start(cells, options)
    below_title = with_corner(cells.part(slice(start, None)))
    if lists_have_header(below_title, options):
        body = below_title.part(below_title.lines > below_title.lines[0])
        rows = read_adjacency(_table(below_title, True, body), options)
        rows = rows.after(f"Line {below_title.lines[0]} is the header.")
    else:
        rows = read_adjacency(_table(cells, False), options)
    return dataclasses.replace(rows, notes=(*rows.notes, *near_twins(rows.names)))


def _read_edge_list(cells: Cells, titled: bool, options: ReadOptions) -> Rows:
    first, body = cells.text(0), cells.part(slice(int(titled), None))
    notes = [f"Read as an edge list; line {cells.lines[0]} is {'the header' if titled else 'a link, not a header'}."]
    # A longer row may come from a name that holds the separator; beyond further columns, it cannot shift the ends.
    width = np.flatnonzero(cells.codes[0] >= 0)[-1] + 1
    if width < len(first) and width > 1 and (titled or width == 2 or options.separator == " "):
        raise too_many_fields(cells.lines[(cells.codes[:, width:] >= 0).any(axis=1).argmax()])
    if titled and options.header is None and len(body) > 1:
        body, skipped = below_header(cells)
        notes += skipped
    rows = read_edge_table(_table(cells, titled, body), options)
    return rows.after(*notes, *near_twins(rows.names))
