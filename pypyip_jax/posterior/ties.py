"""Which communities of two partitions of the same vertices are tied: one continues in the other, whole or in part."""

from typing import NamedTuple

import numpy as np
import pandas as pd

LEAST_JACCARD = 1 / 3
MOST_OF = 2 / 3  # of a community's members
FEWEST_MEMBERS = 3  # of a piece that counts as more than stray vertices


class Ties(NamedTuple):
    """Two partitions, by vertex, over the vertices that both place."""

    shared: np.ndarray  # those vertices
    before: np.ndarray
    after: np.ndarray
    together: np.ndarray  # how many vertices have the same two labels
    tied: np.ndarray  # whether the two communities are tied


def find_ties(before: np.ndarray, after: np.ndarray) -> Ties:
    """The ties between two partitions, in which −1 is a vertex that is absent.

    Two communities are tied if they are much alike, or if one holds most of the other.

    >>> find_ties(np.repeat([0, 1], 6), np.repeat([0, 1], [5, 7])).tied.astype(int).tolist()
    [1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1]
    """
    shared = np.flatnonzero((before >= 0) & (after >= 0))
    cells = pd.factorize(before[shared].astype(np.int64) * (int(after.max()) + 1) + after[shared])[0]
    together, first, second = np.bincount(cells)[cells], _sizes(before, shared), _sizes(after, shared)
    alike = together > LEAST_JACCARD * (first + second - together)
    holds = (together >= FEWEST_MEMBERS) & (together > MOST_OF * np.minimum(first, second))
    return Ties(shared, before[shared], after[shared], together, alike | holds)


def _sizes(labels: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The size of each shared vertex's community.

    Members that come or go count only beyond the network's usual turnover. So a community outlasts a high turnover,
    but a crowd of newcomers does not continue the few old vertices that joined it.
    """
    whole = np.bincount(labels[labels >= 0])
    kept = np.bincount(labels[shared], minlength=len(whole))
    return np.maximum(kept, whole * len(shared) / max(int(whole.sum()), 1))[labels[shared]]
