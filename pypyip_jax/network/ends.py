"""Which two columns of an edge list hold the ends of its links."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.cells import BLANK, MARK, NUMBER, TEXT, ZERO
from pypyip_jax.network.names import plain_text
from pypyip_jax.network.table import Table
from pypyip_jax.network.titles import END_TITLES, Twins, find_twins, is_measure_title, is_row_number_title

MOST_COMPARED = 24  # columns
WIDEST_EDGE_LIST = 10
FEW_ROWS = 4  # too few to tell a flag or a row's id from a name
# Numbers coincide by chance, as ratings and small ids do. So two columns of numbers must have these shares of their
# values in common to raise a doubt, and to settle it; and to settle it, this many.
DOUBTFUL_SHARE, PLAIN_SHARE, PLAIN_COUNT = 0.3, 0.75, 20
PLAIN_LOOPS = 7  # chance gives none of this many expected self-loops once in a thousand times
SCALE = 10  # values
_FRACTION_OR_TIME = re.compile(
    r"[+\-−]?\d*[.,]\d*[1-9]\d*|[+\-−]?[\d.]+e-\d+|(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?:\d\d)([ T:].*)?"
)


@dataclass(frozen=True, eq=False)
class _Column:
    table: Table
    place: int

    @cached_property
    def sample(self) -> np.ndarray:
        return np.array([plain_text(value) for value in self.table.sample[:, self.place]], object)

    @cached_property
    def kinds(self) -> np.ndarray:
        return self.table.kinds[:, self.place]

    @cached_property
    def names(self) -> pd.Index:
        return self.table.distinct(self.place)

    @cached_property
    def is_text(self) -> bool:
        return bool((self.kinds == TEXT).sum() * 2 >= max((self.kinds != BLANK).sum(), 1))

    @cached_property
    def holds_measures(self) -> bool:
        """Fractions, dates, or mostly gaps."""
        measures = np.mean([bool(_FRACTION_OR_TIME.fullmatch(text)) for text in self.sample])
        return bool(measures > 0.2 or np.isin(self.kinds, (BLANK, MARK)).mean() > 0.8)

    @cached_property
    def is_flag(self) -> bool:
        return not np.isin(self.kinds, (NUMBER, TEXT)).any()

    @cached_property
    def is_unique(self) -> bool:
        return len(set(self.sample)) == len(self.sample) and len(self.names) == len(self.table)

    @cached_property
    def is_measure(self) -> bool:
        return self.holds_measures or (self.table.titled and is_measure_title(self.table.titles[self.place]))

    @cached_property
    def is_suspect(self) -> bool:
        """As a flag, a constant or a row's id is, though the vertices of a star or a tree may look the same."""
        return len(self.table) > FEW_ROWS and (self.is_flag or self.is_unique or len(self.names) == 1)


@dataclass(frozen=True, eq=False)
class _Pair:
    first: _Column
    second: _Column

    @property
    def places(self) -> tuple[int, int]:
        return self.first.place, self.second.place

    @property
    def is_text(self) -> bool:
        return self.first.is_text and self.second.is_text

    @property
    def is_suspect(self) -> bool:
        return self.first.is_suspect or self.second.is_suspect

    @property
    def has_measure(self) -> bool:
        return self.first.is_measure or self.second.is_measure

    @cached_property
    def shared(self) -> int:
        """How many names stand in both columns."""
        names = [self.first.names, self.second.names]
        if (names[0].dtype.kind in "iuf") != (names[1].dtype.kind in "iuf"):
            names = [side.map(plain_text) for side in names]
        return int(names[0].isin(names[1]).sum())

    @property
    def share(self) -> float:
        """The share of all their names that stand in both columns."""
        return self.shared / max(len(self.first.names) + len(self.second.names) - self.shared, 1)

    @cached_property
    def loops(self) -> float:
        """The share of self-loops, which are rare between true ends, but not between columns that overlap by chance."""
        return float((self.first.sample == self.second.sample).mean())

    @property
    def merit(self) -> float:
        return self.share - min(2 * self.loops, self.share)

    @property
    def shares_names(self) -> bool:
        """More than chance would have it."""
        if (self.first.is_flag and self.second.is_flag) or self.loops > 0.5:
            return False
        if self.first.is_text or self.second.is_text:
            return self.shared > 0 and self.share > 0.02
        return self.shared > 1 and self.merit >= DOUBTFUL_SHARE

    @property
    def meets_by_chance(self) -> bool:
        """As ratings and small ids do: a column of few numbers, which some rows repeat in the other column."""
        few = min(len(self.first.names), len(self.second.names)) <= SCALE
        return not self.is_text and few and self.loops > 0 and self.share < 1

    @property
    def is_plain(self) -> bool:
        """Whether numbers share too many values, or avoid self-loops too well, for chance."""
        shares = [pd.Series(column.sample).value_counts(normalize=True) for column in (self.first, self.second)]
        chance_loops = (shares[0] * shares[1]).sum() * len(self.first.sample)
        many = self.share >= PLAIN_SHARE and self.shared >= PLAIN_COUNT
        return not self.is_suspect and (many or (not self.loops and chance_loops >= PLAIN_LOOPS))

    def outdoes(self, leading: "_Pair") -> bool:
        """Whether these columns look more like the ends than the first two do."""
        if leading.is_text and not self.is_text:  # two columns of names, followed by numbers
            return leading.is_suspect and not leading.shared
        if self.meets_by_chance and (leading.meets_by_chance or self.loops > leading.loops):
            return False
        if (leading.is_suspect and not self.is_suspect) or (leading.meets_by_chance and not self.loops):
            return True
        if self.is_text:
            overlapping = bool({*self.places} & {*leading.places})
            return overlapping or self.shared > leading.shared or not leading.shares_names
        return self.merit > leading.merit + 0.2 and (self.shared > leading.shared or leading.merit < DOUBTFUL_SHARE)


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
    twins = [pair for pair in find_twins(table.titles) if {*named} <= {*pair.places} <= {*free}]
    if len(free) == 2 or not len(table):
        ends = twins[0].places if twins else (free[0], free[1])
    else:
        columns = {place: _Column(table, place) for place in free}
        if free[0] == 0 and 0 not in named and is_row_number_title(table.titles[0]) and columns[0].is_unique:
            free = free[1:]
        ends = _by_titles(twins, columns, free) or _by_content([columns[place] for place in free], named)
    return (ends[1], ends[0]) if given[0] == ends[1] or given[1] == ends[0] else ends


def has_columns_of_ends(table: Table) -> bool:
    """Whether a table that may be a matrix has two columns of text that share names. Such numbers get a message."""
    columns = [_Column(table, place) for place in range(min(len(table.titles), MOST_COMPARED))]
    if any(pair.share > DOUBTFUL_SHARE for pair in _sharing([column for column in columns if column.is_text])):
        return True
    # A column of a matrix has gaps. In a wide one, some two columns without any will agree by chance.
    if len(columns) <= min(WIDEST_EDGE_LIST, len(table) - 1):
        full = [column for column in columns if np.isin(column.kinds, (BLANK, ZERO, MARK)).mean() < 0.25]
        pairs = [pair for pair in _sharing(full) if min(len(pair.first.names), len(pair.second.names)) > 2]
        if pairs := [pair for pair in pairs if pair.loops < 0.05]:
            raise _which_ends(sorted(pairs, key=lambda pair: (pair.is_suspect, -pair.merit)))
    return False


def _by_titles(twins: list[Twins], columns: dict[int, _Column], free: list[int]) -> tuple[int, int] | None:
    pairs = {pair: _Pair(*(columns[place] for place in pair.places)) for pair in twins[:MOST_COMPARED]}
    titles = [str(title).lower() for title in columns[free[0]].table.titles]
    bare = [twin for twin in pairs if not twin.stem and not twin.counted]
    sound = [
        twin
        for twin, pair in pairs.items()
        if not (pair.first.holds_measures and pair.second.holds_measures)
        and (twin.name_vertices or not (is_measure_title(twin.stem) or (pair.first.is_flag and pair.second.is_flag)))
    ]
    # Source and Target are the ends, whatever else there is.
    if bare and (bare[0] in sound or not sound) and (len(bare) == 1 or {*END_TITLES[0]} <= {*titles}):
        return bare[0].places
    best = sorted(
        [twin for twin in sound if twin in bare] or [twin for twin in sound if twin.name_vertices] or sound,
        key=lambda twin: min(twin.places),
    )
    if not best:
        return None
    chosen, rivals = pairs[best[0]], [pairs[twin] for twin in best[1:]]
    if not best[0].name_vertices or (best[0].counted and not best[0].stem):
        others = [columns[place] for place in free if not any(place in twin.places for twin in best)]
        rivals += [
            pair
            for pair in _sharing(others)
            if pair.shared >= chosen.shared and (pair.is_text or not chosen.is_text or pair.places == (*free[:2],))
        ]
        if not chosen.shared and {*chosen.places} != {*free[:2]} and not rivals:
            return None
    if rivals := [pair for pair in rivals if not _describes(pair, chosen)]:
        raise _which_ends([chosen, *rivals])
    return chosen.places


def _describes(other: _Pair, ends: _Pair) -> bool:
    """Whether two columns only say more about the ends: their other names, their attributes, or two numbers."""
    names, values = (np.append(pair.first.sample, pair.second.sample) for pair in (ends, other))
    follows = len(set(zip(names, values, strict=True))) <= 1.05 * len(set(names))
    return (follows and ends.shared > 0) or (ends.is_text and not other.is_text and ends.places[0] < other.places[0])


def _by_content(columns: list[_Column], named: list[int]) -> tuple[int, int]:
    leading = _Pair(*sorted(columns, key=lambda column: column.place not in named)[:2])
    if len(columns) == 2 or (len(columns[0].table) == 1 and not columns[0].table.titled):
        return leading.places
    candidates = [column for column in columns if not column.is_measure or column.place in named]
    texts = [column for column in candidates if column.is_text]
    if leading.is_text and texts == columns[:2] and len(candidates) < 4:  # which spares a pass over every row
        return leading.places
    pairs = [pair for pair in _pairs(candidates) if {*named} <= {*pair.places}]
    sharing = [pair for pair in pairs if pair.shares_names]
    rivals = [pair for pair in sharing if {*pair.places} != {*leading.places}]
    # Names such as 0704.0001 look like fractions, but are too many to be shared by chance.
    if not leading.has_measure or (leading.shares_names and leading.shared >= PLAIN_COUNT) or not pairs:
        rivals = [pair for pair in rivals if pair.outdoes(leading)]
        if not rivals and not leading.shares_names:
            rivals = [pair for pair in pairs if pair.is_text and {*pair.places} != {*leading.places}]
            rivals = [pair for pair in rivals if not (leading.is_text and pair.second.is_flag)]
        if not rivals:
            return leading.places
    if len(sharing) == 1 and sharing[0] in rivals:
        only = sharing[0]
        if not leading.shares_names and (only.is_text or len(pairs) == 1 or (only.is_plain and not texts)):
            return only.places
    if len(pairs) == 1 and pairs[0].is_text:
        return pairs[0].places
    raise _which_ends([*sorted(rivals or pairs, key=lambda pair: (not pair.is_text, -pair.merit))[:3], leading])


def _pairs(columns: list[_Column]) -> list[_Pair]:
    return list(itertools.starmap(_Pair, itertools.combinations(columns[:MOST_COMPARED], 2)))


def _sharing(columns: list[_Column]) -> list[_Pair]:
    return [pair for pair in _pairs([column for column in columns if not column.is_measure]) if pair.shares_names]


def _which_ends(pairs: list[_Pair]) -> InputError:
    table = pairs[0].first.table
    handles = {pair.places: [table.handles[place] for place in pair.places] for pair in pairs[:4]}
    shown = [
        f"{source!r} and {target!r} (as in {', '.join(str(table.sample[0, place])[:30] for place in places)})"
        for places, (source, target) in handles.items()
    ]
    source, target = handles[pairs[0].places]
    quoted = [handle if re.fullmatch(r"[\w.]+", handle) else f'"{handle}"' for handle in (source, target)]
    return InputError(
        f"The ends of a link could be the columns {', or '.join(shown)}. Name them with `source` and `target`, such as "
        f"`source={source!r}, target={target!r}` (--source {quoted[0]} --target {quoted[1]}). "
        "If a row holds more than one link, give `layout='adjacency'` or `layout='matrix'` (--layout)."
    )
