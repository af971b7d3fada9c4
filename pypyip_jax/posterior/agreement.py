"""Where the chains agree: on which vertices' confidence, and on which of the large communities."""

from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pypyip_jax.inference.matching import votes
from pypyip_jax.posterior.diagnostics import Convergence

WIDEST_GAP = 0.25  # between two chains that agree, in a vertex's chance of a community
MOST_GROUPS = 8  # of chains
ALWAYS_LARGE, LARGE_SHARE, LEAST_LARGE = 10, 0.01, 5  # communities; of the vertices; vertices
MOST_CONTESTED = 0.1  # of a community's size
LEAST_CONFIDENCE = 0.6  # of a community's members, on average; one that the draws cut in half has 0.5


class Agreement(NamedTuple):
    """Where the chains agree. The large communities are the first, so a place in their arrays is a label."""

    unsettled: np.ndarray  # by head: whether the chains differ on its confidence
    contested: np.ndarray  # by large community: whether the chains differ on who is in it
    faint: np.ndarray  # by large community: whether the draws often put its members elsewhere

    @property
    def standing(self) -> np.ndarray:
        """The labels of the large communities that every chain finds."""
        return np.flatnonzero(~self.contested & ~self.faint)


def compare_chains(matched: np.ndarray, labels: np.ndarray, convergence: Convergence) -> Agreement:
    """Compare each vertex's chance of each community between chains. `matched` is numbered like `labels`."""
    sizes, heads = np.bincount(labels), np.arange(len(labels))
    # Each of hundreds of chains keeps so few draws that some pair would differ by chance, so they are pooled.
    groups = [group.reshape(-1, len(labels)) for group in np.array_split(matched, min(len(matched), MOST_GROUPS))]
    chances = [votes(group, len(sizes)) / len(group) for group in groups]
    apart = reduce(sparse.csr_array.maximum, chances) - reduce(sparse.csr_array.minimum, chances) > WIDEST_GAP

    in_own = apart[heads, labels]
    unsettled = in_own | (convergence.disputed & convergence.beyond_chance)  # pooling can hide one chain
    # Outsiders count too: a community may keep all its members in every chain, and swallow another in some.
    in_doubt = apart.sum(axis=0)[:-1] + np.bincount(labels, unsettled & ~in_own)
    confidence = np.bincount(labels, np.mean([chance[heads, labels] for chance in chances], axis=0)) / sizes
    large = slice(count_large(sizes))
    return Agreement(unsettled, (in_doubt > MOST_CONTESTED * sizes)[large], (confidence < LEAST_CONFIDENCE)[large])


def count_large(sizes: np.ndarray) -> int:
    """How many communities are large, given their sizes from the largest down.

    >>> count_large(np.array([50, 20, 4])), count_large(np.array([3, 3]))
    (2, 2)
    """
    prominent = (np.arange(len(sizes)) < ALWAYS_LARGE) | (sizes >= LARGE_SHARE * sizes.sum())
    return int(np.count_nonzero(prominent & (sizes >= min(LEAST_LARGE, sizes[0]))))
