"""Adjacency lists and nomination sheets: on each row a vertex, and those that it links to."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.links import Links, ReadOptions, link_ends
from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import ONE, TEXT
from pypyip_jax.network.spellings import plain_text
from pypyip_jax.network.titles import (
    find_ends,
    find_series,
    find_title_pairs,
    is_measure_title,
    is_nominee_title,
    side_titles,
    words_of,
)

MOST_OWNERS = 12  # columns that are tried for the one that names each row's vertex
_LIST_MARKS = re.compile(r"\s*[,;|]\s*")
_FILLER = re.compile(r"0|-\d+|9+|[-–—.]|#?n/?a|nan|none|null", re.IGNORECASE)
_COLON = re.compile(rb"^([^:,;\t\n]+):(?:[ \t]+|$)", re.MULTILINE)
_COLON_SAMPLE_BYTES = 2**16
_NO_NEIGHBOURS = "No row lists a neighbour, so there is nothing to fit. Check that this is the right input."
_AMBIGUOUS = (
    "Each row may list a vertex and its neighbours, or be one link, or a row of a matrix. "
    "Say which with `layout='adjacency'`, `layout='edges'` or `layout='matrix'` (--layout)."
)


class _Lists(NamedTuple):
    """What a sample of rows looks like as lists of neighbours."""

    known: tuple[float, float]  # the shares of first and of further neighbours that have a row of their own
    repeats: float  # the share of rows that hold a name twice
    lengths: int  # how many different ones there are
    packed: bool  # no name follows a gap


def without_colons(data: bytes) -> bytes | None:
    """Text such as "ann: bo, cy" with a separator in the place of each colon, or None for any other text."""
    lines = [line for line in data[:_COLON_SAMPLE_BYTES].splitlines() if line.strip() and not line.startswith(b"#")]
    if len(lines) < 2 or not all(found := [_COLON.match(line) for line in lines[:-1]]):
        return None
    separator = b"," if b"," in data[:_COLON_SAMPLE_BYTES] else b";" if b";" in data[:_COLON_SAMPLE_BYTES] else b" "
    owners = {match[1].strip() for match in found if match} | {lines[-1].partition(b":")[0]}
    listed = {name.strip() for line in lines for name in line.partition(b":")[2].split(separator)}
    return _COLON.sub(rb"\1" + separator, data) if len(owners) == len(lines) and owners & listed else None


def is_adjacency(table: Table, options: ReadOptions) -> bool:
    """Whether the rows plainly list neighbours. If they only may, a message asks for the layout."""
    if options.layout or options.weight or options.layer or (options.source and options.target) or len(table) < 2:
        return options.layout == "adjacency"
    pairs = [pair for pair in find_title_pairs(table.titles) if pair.name_vertices]
    if not all(pair.counted for pair in pairs):
        return False
    owner, places, series = _roles(table, options)
    places = next((series[stem] for stem in series if is_nominee_title(stem)), places)
    if len(places) == 1:
        return _holds_lists(table, owner, places[0])
    nominees = any(is_nominee_title(table.titles[place]) for place in places)
    if find_ends(table.titles) or (pairs and not nominees) or (table.kinds[:, places] <= ONE).all():
        return False
    if len(table.distinct(owner)) < len(table) * (0.5 if nominees else 0.9):
        return False
    lists, text = _sample_lists(table, owner, places), _is_text(table, places[1:])
    # The values of a matrix, or weights, repeat within a row; neighbours do not.
    if lists.repeats > 0.2:
        return False
    if nominees and series and lists.known[0] > 0.3 and (text or len(places) > 2 or lists.lengths > 1):
        return True
    known = lists.known[0] > 0 and lists.known[1] >= 0.6
    ragged = lists.packed and (text or nominees or bool(series) or not table.titled)
    if known and ragged and lists.lengths > (1 if text else 2):
        return True
    alike = not table.titled and text == _is_text(table, places[:1])
    if (
        (nominees and series)
        or (ragged and alike and lists.lengths > (1 if known else 2))
        or (known and (text or nominees))
        or (known and lists.packed and lists.known[1] > 0.9 and len(places) > 2 and len(table) > 4)
    ):
        raise InputError(_AMBIGUOUS)
    return False


def _sample_lists(table: Table, owner: int, places: list[int]) -> _Lists:
    vertices, texts = _names_in(table, owner), table.sample_text[:, places]
    gaps = _fillers(table.sample[:, places], vertices, table.titled) | {""}
    filled = np.array([[text not in gaps for text in row] for row in texts])
    lists = [[text for text in row if text not in gaps] for row in texts]
    owners = table.sample_text[:, owner]
    first = [name in vertices for row in lists for name in row[:1]] or [False]
    further = [name in vertices for row in lists for name in row[1:]] or [False]
    return _Lists(
        known=(float(np.mean(first)), float(np.mean(further))),
        repeats=float(np.mean([len({*row, name}) <= len(row) for row, name in zip(lists, owners, strict=True)])),
        lengths=len(set(map(len, lists))),
        packed=bool((filled[:, :-1] >= filled[:, 1:]).all()),
    )


def read_adjacency(table: Table, options: ReadOptions) -> Links:
    """The links from each row's vertex to the others on the row. A vertex that stands alone is isolated."""
    if options.weight or options.layer:
        raise InputError("An adjacency list has no weights or layers. Leave out `weight` and `layer`.")
    if len(table.titles) < 2:
        raise InputError(_NO_NEIGHBOURS)
    owner, places, series = _roles(table, options)
    if len(series) > 1:
        raise InputError(
            f"It has several series of columns: {', '.join(series)}. Name the one that holds the neighbours, such as "
            f'`target={next(iter(series))!r}` (--target "{next(iter(series))}").'
        )
    if (unnamed := table.blanks(table.column(owner))).any():
        raise InputError(f"{table.where(int(unnamed.argmax()))} names no vertex. Fill it in, or delete the row.")
    stored = table.frame.iloc[:, places].to_numpy(object if table.texts is None else None)
    rows, columns = np.nonzero(~table.blanks(stored))
    owners, targets = table.decode(table.column(owner)), pd.Series(table.decode(stored[rows, columns]), rows, object)
    vertices = _names_in(table, owner)
    if len(places) == 1 and (table.titled or _holds_lists(table, owner, places[0])):
        targets = targets.map(lambda cell: _items(cell, vertices)).explode().dropna()
    fillers = _fillers(table.decode(stored), vertices, table.titled)
    targets = targets[~targets.map(plain_text).isin(fillers).to_numpy(bool)]
    # A column of whole numbers with gaps is one of floats in pandas.
    targets = targets.map(lambda name: int(name) if isinstance(name, float) and name.is_integer() else name)
    titles = [table.titles[owner], *series] if series else []
    sides = side_titles(titles, ("source", "target")) if options.two_mode else None
    links = _with_every_owner(pd.Series(owners, dtype=object), targets.astype(object), sides)
    arcs = pd.MultiIndex.from_arrays([links.sources, links.targets])
    # networkx writes an undirected edge on one row only, and so a link that is returned shows that links are arcs.
    returned = (arcs.swaplevel().isin(arcs) & (links.sources != links.targets)).any()
    note = "Read as an adjacency list: each row holds a vertex and those that it links to."
    if unused := [name for place, name in enumerate(table.option_names) if place not in (owner, *places)]:
        note += f" Columns not used: {', '.join(unused[:20])}."
    return replace(links, directed=True if returned or (series and not sides) else None).with_notes(note)


def _with_every_owner(owners: pd.Series, targets: pd.Series, sides: tuple[str, str] | None) -> Links:
    """The links to `targets`, which are indexed by row. One more link from each owner keeps isolated vertices."""
    if targets.empty:
        raise InputError(_NO_NEIGHBOURS)
    sources = pd.concat([owners.iloc[targets.index], owners])
    links = link_ends(sources, pd.concat([targets, targets.iloc[np.zeros(len(owners), int)]]), None, sides)
    return replace(links, sources=links.sources[: len(targets)], targets=links.targets[: len(targets)])


def _roles(table: Table, options: ReadOptions) -> tuple[int, list[int], dict[str, list[int]]]:
    """The column of each row's own vertex (its owner), those of its neighbours, and their series of titles."""
    everywhere = range(len(table.titles))
    owner = table.find(options.source, "source")
    if not table.titled:
        return owner or 0, [place for place in everywhere if place > (owner or 0)] or [0], {}
    series = {
        stem: places
        for stem, places in find_series(table.titles).items()
        if not is_measure_title(table.titles[places[0]]) and owner not in places and len(places) < len(everywhere)
    }
    stem = " ".join(words_of(options.target))
    if options.target and (options.layout == "adjacency" or stem in series):
        series = {stem: series.get(stem) or [table.find(options.target, "target") or 0]}
    places = sorted(place for places in series.values() for place in places)
    if not places:
        places = [place for place in everywhere if is_nominee_title(table.titles[place]) and place not in (0, owner)]
    if owner is None:
        listed = set(table.sample_text[:, places or everywhere[1:]].flat)
        others = [place for place in everywhere if place not in places][: MOST_OWNERS if places else 1]
        owner = max(others, key=lambda place: len(listed.intersection(table.sample_text[:, place])), default=0)
    if not places:  # all further columns, but not the likes of sex and class
        places = [place for place in everywhere if place > owner and not is_measure_title(table.titles[place])]
        if options.layout == "adjacency" and not options.two_mode:
            vertices = _names_in(table, owner)
            places = [place for place in places if vertices & _names_in(table, place)] or places
    return owner, places or [len(everywhere) - 1], series


def _is_text(table: Table, places: list[int]) -> bool:
    return bool((table.kinds[:, places] == TEXT).any())


def _names_in(table: Table, place: int) -> set[str]:
    return {plain_text(name) for name in table.decode(table.distinct(place).to_numpy())}


def _fillers(cells: np.ndarray, vertices: set[str], titled: bool) -> set[str]:
    """What stands for nobody, and for no row's vertex: NA, or a code such as 0 or 99.

    A code shows itself by repeating within a row. Below a header, 0 and negative numbers need not.
    """
    fillers = set()
    for row in cells:
        strangers = [text for cell in row if cell is not None and (text := plain_text(cell)) not in vertices]
        for text in filter(_FILLER.fullmatch, set(strangers)):
            if not text.lstrip("-").isdigit() or strangers.count(text) > 1 or (titled and int(text) <= 0):
                fillers.add(text)
    return fillers


def _items(cell: object, vertices: set[str]) -> list[object]:
    """The names in a cell such as "bo; cy" or "['bo', 'cy']"."""
    if isinstance(cell, list | set | np.ndarray):
        return list(cell)
    if not isinstance(cell, str) or cell in vertices:
        return [cell]
    items = _LIST_MARKS.split(cell.strip("[]"))
    items = cell.split() if len(items) == 1 and set(cell.split()) <= vertices else items
    return [item.strip("'\"") if cell.startswith("[") else item for item in items if item]


def _holds_lists(table: Table, owner: int, place: int) -> bool:
    """Whether the cells of a column are lists of the rows' own vertices."""
    cells = [cell for cell in table.sample[:, place] if isinstance(cell, str) and re.search(r"[,;| ]", cell)]
    if not cells or len(table.distinct(owner)) < len(table):
        return False
    vertices = _names_in(table, owner)
    items = [item in vertices for cell in cells if cell not in vertices for item in _items(cell, vertices)]
    return len(items) > 2 and bool(np.mean(items) >= 0.8)
