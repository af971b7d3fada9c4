"""The evidence that two columns of a table hold names of the same vertices."""

import itertools
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import BLANK, MARK, NUMBER, TEXT
from pypyip_jax.network.spellings import plain_text
from pypyip_jax.network.titles import is_measure_title

MOST_COMPARED = 24  # columns
FEW_ROWS = 4  # too few to tell a flag or a row's id from a name
# Numbers coincide by chance, as ratings and small ids do. So two columns of numbers must have these shares of their
# values in common to raise a doubt, and to settle it; and to settle it, this many.
DOUBTFUL_SHARE, PLAIN_SHARE, PLAIN_COUNT = 0.3, 0.75, 20
PLAIN_LOOPS = 7  # chance gives none of this many expected self-loops once in a thousand times
_FRACTION_OR_TIME = re.compile(
    r"[+\-−]?\d*[.,]\d*[1-9]\d*|[+\-−]?[\d.]+e-\d+|(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}|\d\d?:\d\d)([ T:].*)?"
)
LEAST_SHARE = 0.1  # of their values: columns with fewer in common share none to speak of
SCALE = 10  # values, which is as many as ratings, layers and small weights have
LEAD = 0.5  # in `Pair.score`, by which two other columns must beat the first two
SHORT_TABLE, RUN_LEAD = 50, 0.2  # rows; and the lead in `Pair.share` that counts there
STARS = 5  # values of the most usual rating


@dataclass(frozen=True, eq=False)
class Column:
    """What one column of a table looks like."""

    table: Table
    place: int

    @property
    def sample(self) -> np.ndarray:
        """The column's sampled values, as text."""
        return self.table.sample_text[:, self.place]

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of each sampled value, such as `NUMBER` or `TEXT`."""
        return self.table.kinds[:, self.place]

    @cached_property
    def names(self) -> pd.Index:
        """Every distinct value, as the table stores it."""
        return self.table.distinct(self.place)

    @cached_property
    def is_text(self) -> bool:
        """Whether the column holds mostly text."""
        return bool((self.kinds == TEXT).sum() * 2 >= max((self.kinds != BLANK).sum(), 1))

    @cached_property
    def holds_measures(self) -> bool:
        """Whether the column holds fractions, dates, or mostly gaps."""
        measures = np.mean([bool(_FRACTION_OR_TIME.fullmatch(text)) for text in self.sample])
        return bool(measures > 0.2 or np.isin(self.kinds, (BLANK, MARK)).mean() > 0.8)

    @cached_property
    def is_flag(self) -> bool:
        """Whether the column holds nothing but 0, 1 and marks such as yes."""
        return not np.isin(self.kinds, (NUMBER, TEXT)).any()

    @cached_property
    def is_unique(self) -> bool:
        """Whether no value repeats."""
        return len(set(self.sample)) == len(self.sample) and len(self.names) == len(self.table)

    @cached_property
    def is_measure(self) -> bool:
        """Whether the column's values or title show a time, a weight or the like."""
        return self.holds_measures or (self.table.titled and is_measure_title(self.table.titles[self.place]))

    @cached_property
    def is_suspect(self) -> bool:
        """Whether the column looks like a flag, a constant or a row's id, as one end of a star or a tree does too."""
        return len(self.table) > FEW_ROWS and (self.is_flag or self.is_unique or len(self.names) == 1)


@dataclass(frozen=True, eq=False)
class Pair:
    """Two columns, and what speaks for them as the ends of a link."""

    first: Column
    second: Column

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
        """The share of names in common, less a penalty for self-loops."""
        return self.share - min(2 * self.loops, self.share)

    @property
    def could_be_links(self) -> bool:
        """Whether the columns are neither two flags nor nearly copies of each other."""
        return not (self.first.is_flag and self.second.is_flag) and self.loops <= 0.5

    @property
    def shares_names(self) -> bool:
        """Whether the columns have more names in common than chance would give them."""
        if self.first.is_text or self.second.is_text:
            return self.could_be_links and self.share > 0.02
        return self.could_be_links and self.shared > 1 and self.merit >= DOUBTFUL_SHARE

    @property
    def shares_many(self) -> bool:
        """Whether the columns have more names in common than a scale of ratings has values."""
        return self.shared > SCALE and self.share >= DOUBTFUL_SHARE

    @property
    def score(self) -> float:
        """How much the rows look like links, on the scale of `share`.

        Ends have no self-loops, and often the smaller id first. An id beside a weight, a layer or a time has neither
        trait, and repeats its pairs. The coefficients were chosen on simulated lists, with ends first and not first.
        """
        rows = list(zip(self.first.sample, self.second.sample, strict=True))
        is_ordered = len({(len(one), one) < (len(other), other) for one, other in rows if one != other}) == 1
        repeats = 1 - len(set(rows)) / len(rows)
        traits = (0.3 * (not self.loops) + is_ordered) * (self.share >= LEAST_SHARE) - 0.3 * bool(self.loops)
        return self.share + traits + (0.3 if self.shares_many else -repeats) - self.is_suspect

    @property
    def is_plain(self) -> bool:
        """Whether numbers share too many values, or avoid self-loops too well, for chance."""
        shares = [pd.Series(column.sample).value_counts(normalize=True) for column in (self.first, self.second)]
        chance_loops = (shares[0] * shares[1]).sum() * len(self.first.sample)
        many = self.share >= PLAIN_SHARE and self.shared >= PLAIN_COUNT
        return not self.is_suspect and (many or (not self.loops and chance_loops >= PLAIN_LOOPS))

    def overlaps(self, other: Pair) -> bool:
        """Whether a column belongs to both pairs."""
        return bool({*self.places} & {*other.places})

    def outdoes(self, leading: Pair) -> bool:
        """Whether these columns look more like the ends than the `leading` two do."""
        if self.is_text:
            is_better = self.overlaps(leading) or self.shared > leading.shared or not leading.shares_names
            return self.shares_names and (is_better or (leading.is_suspect and not leading.is_text))
        if leading.is_text:  # two columns of names, followed by numbers
            return self.shares_names and leading.is_suspect and not leading.shared
        are_numbers = not (leading.first.is_text or leading.second.is_text)
        if are_numbers and self.first is leading.first and self.shared <= STARS:
            return False  # a first column of small ids, such as users', and their ratings or weights
        if leading.merit < LEAST_SHARE and self.shares_names and (self.shares_many or not self.loops):
            return True
        # A short table shows little, so any sign that fits other columns better than the first two is a doubt.
        is_short = are_numbers and FEW_ROWS <= len(self.first.table) <= SHORT_TABLE and self.first is not leading.first
        if is_short and self.shared and not self.loops and len(leading.first.names) > 1:  # one name is a star's hub
            is_run = np.all(
                np.diff(pd.to_numeric(leading.first.sample, errors="coerce")) >= 0
            )  # as times and layers are
            if (
                not leading.shared
                or (leading.loops and self.share >= leading.share)
                or (is_run and self.share > leading.share + RUN_LEAD)
            ):
                return True
        shares_some = self.could_be_links and self.shared > 1 and self.share >= LEAST_SHARE
        return shares_some and self.score > leading.score + LEAD


def pairs_of(columns: list[Column]) -> list[Pair]:
    """Every pair among the first `MOST_COMPARED` columns."""
    return list(itertools.starmap(Pair, itertools.combinations(columns[:MOST_COMPARED], 2)))


def sharing_pairs(columns: list[Column]) -> list[Pair]:
    """The pairs of columns that could hold names, and share them."""
    return [pair for pair in pairs_of([column for column in columns if not column.is_measure]) if pair.shares_names]
