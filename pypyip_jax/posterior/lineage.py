"""Numbers for communities that last through time."""

from collections.abc import Sequence

import numpy as np

from pypyip_jax.inference.matching import match, overlap
from pypyip_jax.posterior.ties import find_ties

LEAST_JACCARD_TO_RETURN = 1 / 2


def lasting_numbers(partitions: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each partition in turn, the lasting number of each of its communities. A label of −1 is an absent vertex.

    >>> [each.tolist() for each in lasting_numbers([np.repeat([0, 1], 4), np.repeat([1, 0], 4)])]
    [[0, 1], [1, 0]]
    """
    numbers: list[np.ndarray] = []
    ended: dict[int, np.ndarray] = {}  # the last members of each community that is gone
    unused = 0
    for place, labels in enumerate(partitions):
        own = np.full(labels.max() + 1, -1)
        if place:
            earlier, ties = numbers[-1], find_ties(partitions[place - 1], labels)
            if ties.tied.any():
                heirs = ties.after[ties.tied]
                forebears = match(heirs, ties.before[ties.tied])
                own[heirs] = np.where(forebears < 0, -1, earlier[forebears])
            _bring_back(own, labels, ended)
            members = _members(partitions[place - 1])
            ended |= {int(earlier[gone]): members[gone] for gone in np.flatnonzero(~np.isin(earlier, own))}
        new = np.flatnonzero(own < 0)
        own[new], unused = unused + np.arange(len(new)), unused + len(new)
        numbers.append(own)
    return numbers


def _bring_back(own: np.ndarray, labels: np.ndarray, ended: dict[int, np.ndarray]) -> None:
    """Give a community without a number that of an ended one with much the same members."""
    if not ended:
        return
    names, counts = list(ended), np.array([len(members) for members in ended.values()])
    # Column 0 takes the absent vertices.
    table = overlap(np.repeat(np.arange(len(names)), counts), labels[np.concatenate([*ended.values()])] + 1).tocoo()
    jaccard = table.data / (counts[table.row] + np.bincount(labels + 1)[table.col] - table.data)
    alike = np.flatnonzero((jaccard > LEAST_JACCARD_TO_RETURN) & (table.col > 0))
    for cell in alike[np.argsort(-jaccard[alike], kind="stable")]:
        if own[community := table.col[cell] - 1] < 0:
            own[community] = number = names[table.row[cell]]
            del ended[number]


def _members(labels: np.ndarray) -> list[np.ndarray]:
    return np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels + 1)))[1:-1]
