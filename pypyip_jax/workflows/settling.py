"""The vertices of a cut whose links leave no doubt about their group.

A posterior favours groups of even weight, and would move part of a large cluster into a small one. So only the doubtful
vertices are left to it.
"""

import numpy as np

from pypyip_jax.posterior.linkage import Wiring, members

LEAST_ODDS = 20
MOST_ROUNDS = 5
CELLS_AT_ONCE = 4_000_000


def settle(links: Wiring, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels once each sure vertex is in its group, and which vertices are sure. No group is emptied."""
    problem = links.problem
    fixed = links.in_small_component if problem.held is None else links.in_small_component | (problem.held >= 0)
    for _ in range(MOST_ROUNDS):
        likeliest, sure = _likeliest(links, labels)
        moving = sure & ~fixed & (likeliest != labels)
        if problem.sides is not None:
            moving &= problem.sides == (np.bincount(labels, problem.sides) > 0)[likeliest]
        moving &= np.bincount(labels, ~moving)[labels] > 0
        labels = np.where(moving, likeliest, labels)
        if not moving.any():
            break
    return labels, fixed | (sure & (likeliest == labels))


def _likeliest(links: Wiring, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The group from which each head's arcs to the groups are likeliest, and whether it is far ahead of every other."""
    arcs = links.to_communities(labels)[0]
    counts = (arcs.T @ members(labels)).tocsr()  # columns × groups
    # A group has its own arcs, and one more that goes by chance.
    by_chance, log_totals = counts.sum(axis=1) / arcs.sum(), np.log1p(counts.sum(axis=0))
    gains = counts.copy()
    gains.data = np.log1p(gains.data / np.repeat(by_chance, np.diff(gains.indptr)))
    likeliest, sure, step = [], [], max(CELLS_AT_ONCE // len(log_totals), 1)
    for start in range(0, len(labels), step):
        part = arcs[start : start + step]
        scores = (part @ gains).toarray() - np.outer(part.sum(axis=1), log_totals)
        likeliest.append(scores.argmax(axis=1))
        sure.append((scores > scores.max(axis=1, keepdims=True) - np.log(LEAST_ODDS)).sum(axis=1) == 1)
    return np.concatenate(likeliest), np.concatenate(sure)
