"""Estimates from the best partition and the draws."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from pypyip_jax.network.columns import Evidence

COMMUNITIES_AT_ONCE = 1000
LABELS_AT_ONCE = 100_000


def by_size(labels: np.ndarray) -> np.ndarray:
    """Renumber so that 0 is the largest community; among equals, the one with the first vertex comes first.

    >>> by_size(np.array([7, 3, 3, 5])).tolist()
    [1, 0, 0, 2]
    """
    by_appearance = pd.factorize(labels)[0]
    return np.argsort(np.argsort(-np.bincount(by_appearance), kind="stable"))[by_appearance]


def match(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Each vertex's label in the reference's numbering, under the one-to-one matching that agrees most; else −1."""
    own, theirs = labels.max() + 1, reference.max() + 1
    overlap = sparse.csr_array((np.ones(len(labels)), (labels, reference)), (own, theirs))
    # A spare partner for each community lets it stay unmatched. Adding 1 to every choice keeps zeros out.
    overlap.data += 1
    _, partner = min_weight_full_bipartite_matching(
        sparse.hstack([overlap, sparse.eye_array(own)], "csr"), maximize=True
    )
    return np.where(partner < theirs, partner, -1)[labels]


def confidence(best: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """The share of the draws (draws × vertices) that put each vertex in its best community."""
    # Draws are matched several at a time, as disjoint parts of one problem, because each call has a fixed cost.
    stride = max(best.max(), draws.max()) + 1
    at_once = max(min(COMMUNITIES_AT_ONCE // stride, LABELS_AT_ONCE // len(best)), 1)
    agreed = np.zeros(len(best))
    for first in range(0, len(draws), at_once):
        batch = draws[first : first + at_once]
        offsets = stride * np.arange(len(batch))[:, None]
        reference = (best + offsets).ravel()
        agreed += (match((batch + offsets).ravel(), reference) == reference).reshape(batch.shape).sum(axis=0)
    return agreed / len(draws)


def flows(evidence: Evidence, labels: np.ndarray, beta: float) -> pd.DataFrame:
    """φ_jl = Σ_{s in l} η_js, with η_js ∝ N_js + β over the columns of one direction."""
    communities, tails = labels.max() + 1, len(evidence.tails)
    tail_labels = np.full(tails, communities)
    tail_labels[np.searchsorted(evidence.tails, evidence.heads)] = labels
    arcs = evidence.matrix[:, : evidence.flow_layers * tails].tocoo()
    sizes = np.bincount(tail_labels)
    counts = sparse.coo_array((arcs.data, (labels[arcs.row], tail_labels[arcs.col % tails])), (communities, len(sizes)))
    weights = counts.toarray() + beta * evidence.flow_layers * sizes
    columns = pd.Index([*range(communities), "unassigned"][: len(sizes)], name="to")
    return pd.DataFrame(weights / weights.sum(axis=1, keepdims=True), pd.RangeIndex(communities, name="from"), columns)
