"""Undo label switching: bring partitions to one numbering."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

COMMUNITIES_AT_ONCE = 1000
LABELS_AT_ONCE = 100_000


def by_size(labels: np.ndarray) -> np.ndarray:
    """Renumber so that 0 is the largest community; among equals, the one with the first vertex comes first.

    >>> by_size(np.array([7, 3, 3, 5])).tolist()
    [1, 0, 0, 2]
    """
    by_appearance = pd.factorize(labels)[0]
    return np.argsort(np.argsort(-np.bincount(by_appearance), kind="stable"))[by_appearance]


def overlap(labels: np.ndarray, reference: np.ndarray, weights: np.ndarray | int = 1) -> sparse.csr_array:
    """The contingency table: how many vertices each community (row) shares with each of the reference's."""
    return sparse.csr_array((np.ones(len(labels), np.int64) * weights, (labels, reference)))


def match(labels: np.ndarray, reference: np.ndarray, weights: np.ndarray | int = 1) -> np.ndarray:
    """Each vertex's label in the reference's numbering, under the one-to-one matching that agrees most; else −1."""
    shared = overlap(labels, reference, weights)
    own, theirs = shared.shape
    # A spare partner for each community lets it stay unmatched. Adding 1 to every choice keeps zeros out.
    shared.data += 1
    choices = sparse.hstack([shared, sparse.eye_array(own)], "csr")
    _, partner = min_weight_full_bipartite_matching(choices, maximize=True)
    return np.where(partner < theirs, partner, -1)[labels]


def renumbered(labels: np.ndarray, reference: np.ndarray, first_free: int) -> np.ndarray:
    """The labels with the reference's numbers where communities match, and numbers from `first_free` on elsewhere."""
    matched = match(labels, reference)
    matched[matched < 0] = first_free + pd.factorize(labels[matched < 0])[0]
    return matched


def absorb(labels: np.ndarray, reference: np.ndarray, weights: np.ndarray | int = 1) -> np.ndarray:
    """Each vertex's label in a coarser reference, where its community joins the one that holds most of it.

    A vertex that is alone would only vouch for itself, so it joins none.
    """
    alone = (np.bincount(labels)[labels] == 1) & (np.bincount(reference)[reference] > 1) & (weights == 1)
    return np.where(alone, -1, largest_in_rows(overlap(labels, reference, weights))[labels])


def match_draws(
    draws: np.ndarray, reference: np.ndarray, *, coarse: bool = False, held: np.ndarray | None = None
) -> np.ndarray:
    """Draws × vertices in the reference's numbering: by `match`, or by `absorb` if `coarse`.

    A held vertex outweighs all free ones.
    """
    # Draws are matched several at a time, as disjoint parts of one problem, because each call has a fixed cost.
    stride = int(max(reference.max(), draws.max())) + 1
    at_once = max(min(COMMUNITIES_AT_ONCE // stride, LABELS_AT_ONCE // len(reference)), 1)
    matched, generator = np.empty(draws.shape, np.int16 if stride < 2**15 else np.int32), np.random.default_rng(0)
    for first in range(0, len(draws), at_once):
        batch = draws[first : first + at_once]
        offsets = stride * np.arange(len(batch))[:, None]
        weights = 1 if held is None else np.tile(1 + len(reference) * (held >= 0), len(batch))
        # Ties must be broken by chance, and not by a draw's own numbering or by the order of the vertices.
        labels, shuffle = pd.factorize((batch + offsets).ravel())[0], generator.permutation(stride * len(batch))
        labels = generator.permutation(labels.max() + 1)[labels]
        found = (absorb if coarse else match)(labels, shuffle[(reference + offsets).ravel()], weights)
        unshuffled = np.where(found < 0, -1, np.argsort(shuffle)[found] % stride)
        matched[first : first + at_once] = unshuffled.reshape(batch.shape)
    return matched


def votes(matched: np.ndarray, communities: int) -> sparse.csr_array:
    """How many of the draws × vertices put each vertex in each community. The last column counts −1."""
    draws, vertices = matched.shape
    choices = np.where(matched < 0, communities, matched).T.ravel().astype(np.int32)
    starts = np.arange(vertices + 1) * draws
    counts = sparse.csr_array((np.ones(len(choices), np.int32), choices, starts), (vertices, communities + 1))
    counts.sum_duplicates()
    return counts


def largest_in_rows(counts: sparse.csr_array) -> np.ndarray:
    """The column of each row's largest count, the first among equals. No row is empty."""
    width = counts.shape[1]
    ranks = counts.data * np.int64(width) + (width - 1 - counts.indices)
    return width - 1 - np.maximum.reduceat(ranks, counts.indptr[:-1]) % width
