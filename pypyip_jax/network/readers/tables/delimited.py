"""Delimited text, as an edge list, an adjacency list or a matrix."""

import re
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.common.table import Cells, Table, any_among
from pypyip_jax.network.readers.tables import header
from pypyip_jax.network.readers.tables.adjacency_list import is_adjacency, read_adjacency, without_colons
from pypyip_jax.network.readers.tables.edge_list import read_edge_list
from pypyip_jax.network.readers.tables.layout import is_matrix
from pypyip_jax.network.readers.tables.matrix_market import lacks_banner, read_without_banner
from pypyip_jax.network.readers.tables.named_matrix import has_same_names, read_matrix_cells
from pypyip_jax.network.readers.tables.splitting import NETWORKX_COMMENTS, split_text, too_many_fields
from pypyip_jax.network.readers.unpack import Content
from pypyip_jax.network.spellings import similar_names_note
from pypyip_jax.network.titles import find_title_pairs


def read_delimited(content: Content, options: ReadOptions) -> Links:
    """The links in delimited UTF-8 text, whatever its layout."""
    data, suffix = content.data, PurePath(content.name).suffix.lower()
    if NETWORKX_COMMENTS.match(data) and options.layout is None:
        options = replace(options, layout="adjacency", header=bool(options.header))
    if options.layout in (None, "adjacency") and ((lists := without_colons(data)) or suffix == ".adjlist"):
        data, options = lists or data, replace(options, layout="adjacency")
    cells, separator, comments = split_text(data, options)
    options = replace(options, separator=separator)
    if options.layout == "adjacency":
        return _read_lists(cells, options)
    if not (options.layout == "edges" or options.columns) and options.header is None and lacks_banner(cells, suffix):
        return read_without_banner(cells, options, len(data)).in_name_order()
    # KONECT and SNAP state the kind of network in their first comment, and start each row with the ends.
    stated = re.match(r"\s*(?:% *(bip|asym|sym)|# *((?:un)?directed) graph)\b", comments.lower())
    kind = stated and (stated[1] or stated[2])
    if kind and not (options.source or options.target or options.layout or find_title_pairs(cells.text(0))):
        options = replace(options, layout="edges", source="1", target="2")
    if kind == "bip" and options.two_mode is None:
        options = replace(options, two_mode=True)
    links = _read_cells(cells, options)
    if kind in ("asym", "directed"):
        return replace(links, directed=True).with_notes("The first comment says that the network is directed.")
    return links


def _read_cells(whole: Cells, options: ReadOptions) -> Links:
    """The links in a file's cells, by the layout that they show, with notes on every line that is not data."""
    start = header.table_start(whole, options)
    notes = [f"What stands above line {whole.lines[start]} is taken as a title."] * (start > 0)
    cells = header.with_corner(whole.part(slice(start, None)))
    first = cells.text(0)
    if len(first) < 2:
        raise InputError("It has one column, but a link needs a source and a target. Put each in its own column.")
    titled = header.shows_header(cells, options) if options.header is None else options.header
    if options.layout != "edges" and has_same_names(cells):
        # The first row may as well be the list of a hub, if what stands in the corner is a vertex.
        named = first[0] is not None and (first[0].isdigit() or any_among(cells.codes[0, :1], cells.codes[1:]))
        if named and options.header is None and is_adjacency(_table(cells, False), options):
            return _read_lists(whole, options)
        return read_matrix_cells(cells, options, same_names=True).with_notes(*notes).in_name_order()
    # Among names, only a header's failing to return below shows it.
    may_be_titled = titled or (options.header is None and not any_among(cells.codes[0], cells.codes[1 : 2**16]))
    if is_adjacency(_table(cells, may_be_titled), options):
        return _read_lists(whole, options)
    if is_matrix(_table(cells, titled), options):
        return read_matrix_cells(cells, options).with_notes(*notes).in_name_order()
    if options.header is None and not header.has_known_titles(first, options):
        titled = header.is_header(cells, titled)
    return _read_edges(cells, titled, options).with_notes(*notes)


def _table(cells: Cells, titled: bool, body: Cells | None = None) -> Table:
    first = cells.text(0)
    titles = [title or "" for title in first] if titled else [str(place + 1) for place in range(len(first))]
    body = cells.part(slice(int(titled), None)) if body is None else body
    return Table(pd.DataFrame(body.codes, pd.Index(body.lines, copy=False), titles, copy=False), cells.texts, titled)


def _read_lists(cells: Cells, options: ReadOptions) -> Links:
    """The links of an adjacency list. Rows of one cell on top are a title above a header, and otherwise vertices."""
    options = replace(options, layout="adjacency")
    table = header.with_corner(cells.part(slice(header.table_start(cells, options), None)))
    if header.lists_have_header(table, options):
        body, note = table.part(table.lines > table.lines[0]), f"Line {table.lines[0]} is the header."
        links = read_adjacency(_table(table, True, body), options).with_notes(note)
    else:
        links = read_adjacency(_table(cells, False), options)
    return replace(links, notes=(*links.notes, *similar_names_note(links.names)))


def _read_edges(cells: Cells, titled: bool, options: ReadOptions) -> Links:
    """The links of an edge list, with notes on its header and on rows that are skipped."""
    first, body = cells.text(0), cells.part(slice(int(titled), None))
    notes = [f"Read as an edge list; line {cells.lines[0]} is {'the header' if titled else 'a link, not a header'}."]
    # A longer row may come from a name that holds the separator; beyond further columns, it cannot shift the ends.
    width = np.flatnonzero(cells.codes[0] >= 0)[-1] + 1
    if width < len(first) and width > 1 and (titled or width == 2 or options.separator == " "):
        raise too_many_fields(cells.lines[(cells.codes[:, width:] >= 0).any(axis=1).argmax()])
    if titled and options.header is None and len(body) > 1:
        body, skipped = header.below_header(cells)
        notes += skipped
    links = read_edge_list(_table(cells, titled, body), options)
    return links.with_notes(*notes, *similar_names_note(links.names))
