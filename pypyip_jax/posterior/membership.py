"""Membership from the draws: confidence, probabilities, the consensus and co-membership."""

from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.inference.matching import by_size, largest_in_rows, match_draws, votes
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.limits import check_table

CONSENSUS_DRAWS, CONSENSUS_LABELS, CONSENSUS_ROUNDS = 1000, 2_500_000, 4
COMPARISONS_AT_ONCE = 4_000_000


def confidence(ensemble: Ensemble) -> np.ndarray:
    """The share of the draws that put each head in its community."""
    return np.mean([(chain == ensemble.labels).mean(axis=0) for chain in ensemble.matched], axis=0)


def probabilities(ensemble: Ensemble, vertices: np.ndarray) -> pd.DataFrame:
    """The share of the draws that put these vertices in each community, or in one that matches none."""
    check_table(len(vertices), ensemble.communities + 1, "Name the `vertices` that you need")
    heads = _heads(ensemble, vertices)
    matched = ensemble.matched[..., heads].reshape(-1, len(heads))
    shares = (votes(matched, ensemble.communities) / len(matched)).toarray()
    shares[heads < 0] = np.nan
    columns = pd.Index([*range(ensemble.communities), "other"], name="community")
    return pd.DataFrame(shares, ensemble.problem.network.names[vertices], columns, copy=False)


def consensus(draws: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The partition that agrees most with these draws × heads: match them to it, let them vote, and repeat."""
    most = int(np.clip(CONSENSUS_LABELS // draws.shape[1], 16, CONSENSUS_DRAWS))
    draws = draws[:: -(-len(draws) // most)]
    for _ in range(CONSENSUS_ROUNDS):
        matched, communities = match_draws(draws, reference), reference.max() + 1
        winners = largest_in_rows(votes(matched, communities))
        # Vertices that mostly match nothing are grouped as in the most typical draw, so new communities can form.
        typical = draws[(matched == np.where(winners < communities, winners, -1)).sum(axis=1).argmax()]
        previous, reference = reference, by_size(np.where(winners < communities, winners, communities + typical))
        if np.array_equal(previous, reference):
            break
    return reference


def together(ensemble: Ensemble, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The share of the draws in which the vertices of each pair share a community; NaN if either has none."""
    involved, places = np.unique(_heads(ensemble, np.concatenate([first, second])), return_inverse=True)
    draws, (first, second) = _by_head(ensemble, involved), np.split(places, 2)
    shares, step = np.empty(len(first)), max(COMPARISONS_AT_ONCE // draws.shape[1], 1)
    for start in range(0, len(first), step):
        part = slice(start, start + step)
        shares[part] = np.count_nonzero(draws[first[part]] == draws[second[part]], axis=1) / draws.shape[1]
    return np.where((involved[first] < 0) | (involved[second] < 0), np.nan, shares)


def together_table(ensemble: Ensemble, vertices: np.ndarray) -> pd.DataFrame:
    """The share of the draws in which two vertices share a community, for every pair of these."""
    check_table(len(vertices), len(vertices), "Name fewer `vertices`, or give `pairs`")
    heads = _heads(ensemble, vertices)
    draws, shares = _by_head(ensemble, heads), np.empty((len(heads), len(heads)))
    for row, labels in enumerate(draws):
        shares[row, row:] = shares[row:, row] = np.count_nonzero(draws[row:] == labels, axis=1) / len(labels)
    shares[heads < 0] = shares[:, heads < 0] = np.nan
    names = ensemble.problem.network.names[vertices]
    return pd.DataFrame(shares, names, names, copy=False)


def _heads(ensemble: Ensemble, vertices: np.ndarray) -> np.ndarray:
    return ensemble.problem.by_vertex(np.arange(len(ensemble.labels)))[vertices]


def _by_head(ensemble: Ensemble, heads: np.ndarray) -> Any:
    """The draws' labels of these heads, as heads × draws in the narrowest type."""
    labels = (ensemble.matched if ensemble.is_coarser else ensemble.draws.labels)[..., heads]
    labels = np.where(labels < 0, ensemble.communities + heads % len(ensemble.labels), labels)  # alone
    narrow = labels.astype(np.min_scalar_type(labels.max(initial=0)))
    return np.ascontiguousarray(narrow.reshape(labels.shape[0] * labels.shape[1], len(heads)).T)
