"""Which two columns of an edge list hold the ends of its links."""

import itertools
import re

import numpy as np

from pypyip_jax.errors import InputError
from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import BLANK, MARK, ZERO
from pypyip_jax.network.readers.tables.column_pairs import (
    DOUBTFUL_SHARE,
    MOST_COMPARED,
    PLAIN_COUNT,
    Column,
    Pair,
    pairs_of,
    sharing_pairs,
)
from pypyip_jax.network.titles import END_TITLES, TitlePair, find_title_pairs, is_measure_title, is_row_number_title

WIDEST_EDGE_LIST = 10  # columns, where a matrix is the other reading


def choose_ends(table: Table, given: list[int | None], taken: list[int | None]) -> tuple[int, int]:
    """The places of the sources and the targets, on plain evidence, or else a message that shows the candidates.

    Args:
        table: The edge list.
        given: The places that the options `source` and `target` name.
        taken: The places of the weights and the layers.
    """
    named = [place for place in given if place is not None]
    free = [place for place in range(len(table.titles)) if place not in taken or place in named]
    if len(free) < 2 or len(set(named)) < len(named):
        raise InputError("The source, the target, the weight and the layer each need a column of their own.")
    if len(named) == 2:
        return named[0], named[1]
    titled = [pair for pair in find_title_pairs(table.titles) if {*named} <= {*pair.places} <= {*free}]
    if len(free) == 2 or not len(table):
        ends = titled[0].places if titled else (free[0], free[1])
    else:
        columns = {place: Column(table, place) for place in free}
        if free[0] == 0 and 0 not in named and is_row_number_title(table.titles[0]) and columns[0].is_unique:
            free = free[1:]
        ends = _by_titles(titled, columns, free) or _by_content([columns[place] for place in free], named)
    return (ends[1], ends[0]) if given[0] == ends[1] or given[1] == ends[0] else ends


def has_columns_of_ends(table: Table) -> bool:
    """Whether a table that may be a matrix has two columns that plainly share names. A doubt gets a message."""
    columns = [Column(table, place) for place in range(min(len(table.titles), MOST_COMPARED))]
    if any(pair.share > DOUBTFUL_SHARE for pair in sharing_pairs([column for column in columns if column.is_text])):
        return True
    # A column of a matrix has gaps. In a wide one, some two columns without any will agree by chance.
    has_corner = table.titles[0] == "" and columns[0].is_text
    if len(columns) <= min(WIDEST_EDGE_LIST, len(table) - 1) and not has_corner:
        full = [column for column in columns if np.isin(column.kinds, (BLANK, ZERO, MARK)).mean() < 0.25]
        pairs = [pair for pair in sharing_pairs(full) if min(len(pair.first.names), len(pair.second.names)) > 2]
        if pairs := [pair for pair in pairs if pair.loops < 0.05]:
            if len(pairs) == 1 and pairs[0].is_plain:
                return True
            raise _which_ends(sorted(pairs, key=lambda pair: (pair.is_suspect, -pair.merit)))
    return False


def _by_titles(titled: list[TitlePair], columns: dict[int, Column], free: list[int]) -> tuple[int, int] | None:
    """The ends that titles name, unless the values contradict them. A doubt gets a message."""
    pairs = {pair: Pair(*(columns[place] for place in pair.places)) for pair in titled[:MOST_COMPARED]}
    titles = [str(title).lower().removesuffix(".1") for title in columns[free[0]].table.titles]
    bare = [title for title in pairs if not title.stem and not title.counted]
    sound = [
        title
        for title, pair in pairs.items()
        if not (pair.first.holds_measures and pair.second.holds_measures)
        and (title.name_vertices or not (is_measure_title(title.stem) or (pair.first.is_flag and pair.second.is_flag)))
    ]
    # Source and Target are the ends, whatever else there is.
    if bare and (bare[0] in sound or not sound) and (len(bare) == 1 or {*END_TITLES[0]} <= {*titles}):
        ends = pairs[bare[0]]
        namesakes = [[columns[place] for place in free if titles[place] == titles[end]] for end in ends.places]
        if len(options := list(itertools.starmap(Pair, itertools.product(*namesakes)))) > 1:
            raise _which_ends(sorted(options, key=lambda pair: -pair.merit))
        return ends.places
    best = sorted(
        [title for title in sound if title in bare] or [title for title in sound if title.name_vertices] or sound,
        key=lambda title: min(title.places),
    )
    if not best:
        return None
    chosen, rivals = pairs[best[0]], [pairs[title] for title in best[1:]]
    if not best[0].name_vertices or (best[0].counted and not best[0].stem):
        others = [columns[place] for place in free if not any(place in title.places for title in best)]
        rivals += [
            pair
            for pair in sharing_pairs(others)
            if pair.shared >= chosen.shared and (pair.is_text or not chosen.is_text or pair.places == (*free[:2],))
        ]
        if any(pair.shared > chosen.shared and _describes(chosen, pair) for pair in rivals):
            return None
        if not chosen.shared and {*chosen.places} != {*free[:2]} and not rivals:
            return None
    if rivals := [pair for pair in rivals if not _describes(pair, chosen)]:
        raise _which_ends([chosen, *rivals])
    return chosen.places


def _describes(other: Pair, ends: Pair) -> bool:
    """Whether two columns only say more about the ends: their other names, their attributes, or two numbers."""
    names, values = (np.append(pair.first.sample, pair.second.sample) for pair in (ends, other))
    follows = len(set(zip(names, values, strict=True))) <= 1.05 * len(set(names))
    return (follows and ends.shared > 0) or (ends.is_text and not other.is_text and ends.places[0] < other.places[0])


def _by_content(columns: list[Column], named: list[int]) -> tuple[int, int]:
    """The ends by the columns' values: the first two, unless others outdo them. A doubt gets a message."""
    leading = Pair(*sorted(columns, key=lambda column: column.place not in named)[:2])
    if len(columns) == 2 or (len(columns[0].table) == 1 and not columns[0].table.titled):
        return leading.places
    candidates = [column for column in columns if not column.is_measure or column.place in named]
    texts = [column for column in candidates if column.is_text]
    if leading.is_text and texts == columns[:2] and len(candidates) < 4:  # which spares a pass over every row
        return leading.places
    pairs = [pair for pair in pairs_of(candidates) if {*named} <= {*pair.places}]
    others = [pair for pair in pairs if {*pair.places} != {*leading.places}]
    sharing, rivals = ([pair for pair in among if pair.shares_names] for among in (pairs, others))
    # Names such as 0704.0001 look like fractions, but are too many to be shared by chance.
    if not leading.has_measure or (leading.shares_names and leading.shared >= PLAIN_COUNT) or not pairs:
        rivals = [pair for pair in others if pair.outdoes(leading)]
        if not rivals and not leading.shares_names:
            rivals = [pair for pair in others if pair.is_text and not (leading.is_text and pair.second.is_flag)]
        if not rivals:
            return leading.places
    if len(sharing) == 1 and sharing[0] in rivals:
        only = sharing[0]
        # Two further columns of text may describe two kinds of vertex, as the countries of an actor and a film do.
        describes = leading.is_text and not (leading.is_suspect or leading.has_measure or only.overlaps(leading))
        plain = only.share >= DOUBTFUL_SHARE and not describes if only.is_text else only.is_plain and not texts
        if not leading.shares_names and (plain or len(pairs) == 1):
            return only.places
    if len(pairs) == 1 and pairs[0].is_text:
        return pairs[0].places
    likeliest = sorted(rivals or pairs, key=lambda pair: (-pair.merit * pair.shared, not pair.is_text))
    raise _which_ends([*likeliest[:3], leading])


def _which_ends(pairs: list[Pair]) -> InputError:
    """The message that shows candidates for the ends, the likeliest first."""
    table = pairs[0].first.table
    names = {pair.places: [table.option_names[place] for place in pair.places] for pair in pairs[:4]}
    shown = [
        f"{source!r} and {target!r} (as in {', '.join(str(table.sample[0, place])[:30] for place in places)})"
        for places, (source, target) in names.items()
    ]
    source, target = names[pairs[0].places]
    quoted = [name if re.fullmatch(r"[\w.]+", name) else f'"{name}"' for name in (source, target)]
    return InputError(
        f"The ends of a link could be the columns {', or '.join(shown)}. Name them with `source` and `target`, such as "
        f"`source={source!r}, target={target!r}` (--source {quoted[0]} --target {quoted[1]}). "
        "If a row holds more than one link, give `layout='adjacency'` or `layout='matrix'` (--layout)."
    )
