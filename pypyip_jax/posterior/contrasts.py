"""Tests of one attribute, each community against the other vertices: of counts for categories, of ranks for numbers."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

MOST_CELLS_LISTED = 250_000  # past which the values that a community lacks get no row


class Contrast(ABC):
    """One attribute against one partition, among the heads that are `included`.

    An *effect* is the chance that a member's value exceeds an outsider's, less the reverse: the rank-biserial
    correlation. For a category, that is its share inside less its share outside.
    """

    community: np.ndarray  # of each row
    tests: int  # including any that get no row

    def __init__(self, labels: np.ndarray, included: np.ndarray, communities: int) -> None:
        self.included, self.communities, self.total = included, communities, int(included.sum())
        self.labels = labels
        self.sizes = np.bincount(labels[included], minlength=communities)

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """The columns of the table, from `community` to `effect`, and `p`."""

    @abstractmethod
    def effects_after(self, heads: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Each row's effect once these heads have moved to the `targets`. One past the last community is none."""

    def _change(self, heads: np.ndarray, targets: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """What each community gains by the moves."""
        gained, lost = (np.bincount(each, weights, self.communities + 1) for each in (targets, self.labels[heads]))
        return (gained - lost)[:-1]

    def _difference(self, sums: np.ndarray, sizes: np.ndarray, whole: Any) -> np.ndarray:
        """The mean inside less the mean outside; 0 where either has no vertex."""
        pairs = sizes * (self.total - sizes)
        return np.where(pairs > 0, (sums * self.total - sizes * whole) / np.maximum(pairs, 1), 0.0)


class CategoryContrast(Contrast):
    """Fisher's exact test, one-sided, of each value in each community."""

    def __init__(self, values: pd.Series, labels: np.ndarray, included: np.ndarray, communities: int) -> None:
        super().__init__(labels, included, communities)
        self.codes = np.full(len(labels), -1)
        self.codes[included], used = pd.factorize(values.cat.codes.to_numpy()[included], sort=True)
        self.categories, self.totals = values.cat.categories[used], np.bincount(self.codes[included])
        width, present = len(used), np.flatnonzero(self.sizes)
        self.tests = len(present) * width
        cells = labels[included].astype(np.int64) * width + self.codes[included]
        listed = (present[:, None] * width + np.arange(width)).ravel() if self.tests <= MOST_CELLS_LISTED else cells
        self.cells = pd.Index(np.unique(listed))
        self.community, self.value = np.divmod(self.cells.to_numpy(), width)
        self.counts = self._count(cells)

    def columns(self) -> dict[str, Any]:
        sizes, totals = self.sizes[self.community], self.totals[self.value]
        expected = sizes * totals / self.total
        return {
            "community": self.community,
            "value": self.categories[self.value],
            "size": sizes,
            "count": self.counts,
            "expected": expected,
            "fold": self.counts / expected,
            "effect": self._difference(self.counts, sizes, totals),
            "p": _hypergeometric_tail(self.counts, self.total, totals, sizes),
        }

    def effects_after(self, heads: np.ndarray, targets: np.ndarray) -> np.ndarray:
        gained, lost = (
            self._count(each.astype(np.int64) * len(self.categories) + self.codes[heads])
            for each in (targets, self.labels[heads])
        )
        sizes = self.sizes + self._change(heads, targets)
        return self._difference(self.counts + gained - lost, sizes[self.community], self.totals[self.value])

    def _count(self, cells: np.ndarray) -> np.ndarray:
        return np.bincount(self.cells.get_indexer(cells) + 1, minlength=len(self.cells) + 1)[1:]


class RankContrast(Contrast):
    """The Mann–Whitney test, two-sided, of each community."""

    def __init__(self, values: pd.Series, labels: np.ndarray, included: np.ndarray, communities: int) -> None:
        super().__init__(labels, included, communities)
        self.values = pd.Series(values.to_numpy(float, na_value=np.nan)[included])
        self.ranks = np.zeros(len(labels))  # about their mean
        self.ranks[included] = self.values.rank() - (self.total + 1) / 2
        self.sums = np.bincount(labels, self.ranks, communities)
        self.community = np.flatnonzero(self.sizes)
        self.tests = len(self.community)

    def columns(self) -> dict[str, Any]:
        sums, sizes = self.sums[self.community], self.sizes[self.community]
        return {
            "community": self.community,
            "value": np.array(["lower", "same", "higher"])[np.sign(sums).astype(int) + 1],
            "size": sizes,
            "median": self.values.groupby(self.labels[self.included]).median().to_numpy(),
            "overall_median": self.values.median(),
            "effect": self._effects(self.sums, self.sizes),
            "p": _rank_sum_tails(sums, sizes.astype(float), self.ranks[self.included]),
        }

    def effects_after(self, heads: np.ndarray, targets: np.ndarray) -> np.ndarray:
        sums = self.sums + self._change(heads, targets, self.ranks[heads])
        return self._effects(sums, self.sizes + self._change(heads, targets))

    def _effects(self, sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return 2 * self._difference(sums, sizes, 0)[self.community] / self.total


def _hypergeometric_tail(counts: np.ndarray, total: int, marked: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The chance of at least each count. SciPy is slow on each case, so it gets the distinct ones."""
    from scipy import stats

    cases = pd.DataFrame({"count": counts, "marked": marked, "size": sizes})[counts > 0]
    distinct, p = cases.drop_duplicates(), np.ones(len(counts))
    tails = stats.hypergeom.sf(distinct["count"] - 1, total, distinct["marked"], distinct["size"])
    p[counts > 0] = tails.clip(0, 1)[cases.groupby(list(cases), sort=False).ngroup()]
    return p


def _rank_sum_tails(sums: np.ndarray, sizes: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Two-sided p-values of sums of centred ranks, from their exact moments under shuffling.

    Without ties this is the usual normal approximation. Ties, as in a count that is mostly 0, skew the sum of a small
    community so much that the normal tail would be far too thin, so Pearson's type III takes over where it is thicker.
    """
    from scipy import stats

    total = len(ranks)
    pairs = sizes * (total - sizes) / max(total - 1, 1)
    spread = np.sqrt(pairs * np.mean(ranks**2))
    spread[spread == 0] = np.inf
    skew = pairs * (total - 2 * sizes) / max(total - 2, 1) * np.mean(ranks**2 * ranks) / spread**3
    scores = (abs(sums) - 0.5) / spread
    return np.minimum(2 * np.maximum(stats.norm.sf(scores), stats.pearson3.sf(scores, skew * np.sign(sums))), 1)
