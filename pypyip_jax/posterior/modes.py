"""Competing modes: groups of draws that place several vertices differently, with few draws in between."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from pypyip_jax.inference.matching import largest_in_rows, match, votes
from pypyip_jax.posterior.diagnostics import MOST_R_HAT, diagnose
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.membership import consensus

MOST_MODES = 8
MOST_DRAWS, MOST_LABELS = 1200, 4_000_000
DIRECTIONS_TRIED = 3
FEWEST_DRAWS, LEAST_SHARE_OF_DRAWS = 4, 0.02  # in a mode
PIVOTAL_GAP = 0.7  # in the chance of a vertex's place
FEWEST_PIVOTAL, LEAST_SHARE_PIVOTAL = 3, 0.005
MOST_IN_BETWEEN = 0.2  # of the smaller group


class Modes(NamedTuple):
    """The competing partitions among a fit's draws. Mode 0 has the most draws.

    Attributes:
        table: By mode: its `share` of the draws (NaN unless the chains cross between the modes), the `chains` that
            visit it, its `mean_lp`, its `communities`, and the vertices `moved` from mode 0.
        labels: Each mode's consensus, numbered like `Fit.labels` where they match.
    """

    table: pd.DataFrame
    labels: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.to_string()


def find_modes(ensemble: Ensemble) -> Modes:
    """Find the modes, by halving the draws for as long as they fall into clear groups."""
    chains, kept, heads = ensemble.draws.labels.shape
    step = -(-kept // max(min(MOST_DRAWS, MOST_LABELS // heads) // chains, 2 * FEWEST_DRAWS))
    matched, draws = (labels[:, ::step].reshape(-1, heads) for labels in (ensemble.matched, ensemble.draws.labels))
    fewest = max(FEWEST_DRAWS, int(LEAST_SHARE_OF_DRAWS * len(draws)))
    waiting = [np.arange(len(draws))]
    groups: list[np.ndarray] = []
    while waiting:
        group = waiting.pop(0)
        second = _halve(matched[group], fewest) if len(groups) + len(waiting) + 2 <= MOST_MODES else None
        if second is None:
            groups.append(group)
        else:
            waiting += [group[~second], group[second]]
    groups, partitions = _distinct(groups, draws, ensemble.labels)

    visits = {str(mode): np.isin(np.arange(len(draws)), group).reshape(chains, -1) for mode, group in enumerate(groups)}
    crossing = (diagnose(visits)["r_hat"] <= MOST_R_HAT).all()
    lp = ensemble.draws.traces["lp"][:, ensemble.draws.kept[::step]]
    table = pd.DataFrame(
        {
            "share": [visited.mean() if crossing else np.nan for visited in visits.values()],
            "chains": [np.flatnonzero(visited.any(axis=1)).tolist() for visited in visits.values()],
            "mean_lp": [lp[visited].mean() for visited in visits.values()],
            "communities": [labels.max() + 1 for labels in partitions],
            "moved": [_moved(labels, partitions[0]) for labels in partitions],
        }
    ).rename_axis("mode")
    by_mode = {mode: ensemble.named(labels, align=True) for mode, labels in enumerate(partitions)}
    return Modes(table, pd.DataFrame(by_mode).rename_axis(columns="mode"))


def _distinct(groups: list[np.ndarray], draws: np.ndarray, best: np.ndarray) -> tuple[list, list]:
    """The groups and the consensus of each, largest first. Those that were only matched differently are joined."""
    kept: list[list[np.ndarray]] = []
    for group in sorted(groups, key=len, reverse=True):
        labels = consensus(draws[group], best)
        same = next((mode for mode in kept if _moved(labels, mode[1]) < _fewest_differences(len(best))), None)
        if same is None:
            kept.append([group, labels])
        else:
            same[0] = np.append(same[0], [group])
    kept.sort(key=lambda mode: -len(mode[0]))
    return [mode[0] for mode in kept], [mode[1] for mode in kept]


def _moved(labels: np.ndarray, reference: np.ndarray) -> int:
    """How many vertices two partitions place differently, after matching."""
    return int((match(labels, reference) != reference).sum())


def _fewest_differences(vertices: int) -> float:
    """The fewest vertices in which two modes must differ."""
    return max(FEWEST_PIVOTAL, LEAST_SHARE_PIVOTAL * vertices)


def _halve(matched: np.ndarray, fewest: int) -> np.ndarray | None:
    """Split draws in two along a principal direction, and mark the second group; None if there is no clear gap."""
    needed = _fewest_differences(matched.shape[1])
    varying = matched[:, (matched != matched[0]).any(axis=0)] + 1
    if len(matched) < 2 * fewest or varying.shape[1] < needed:
        return None
    usual = (varying == largest_in_rows(votes(varying, varying.max() + 1))).astype(np.float32)
    centred = usual - usual.mean(axis=0)
    strongest = len(centred) - DIRECTIONS_TRIED, len(centred) - 1
    for direction in linalg.eigh(centred @ centred.T, subset_by_index=strongest)[1].T[::-1]:
        order, sizes = np.argsort(direction), np.arange(fewest, len(direction) - fewest + 1)
        separation = np.cumsum(direction[order])[sizes - 1] ** 2 / (sizes * (len(direction) - sizes))
        second = direction > direction[order[sizes[separation.argmax()] - 1]]
        if second.sum() < fewest:
            continue
        gaps = usual[second].mean(axis=0) - usual[~second].mean(axis=0)
        pivotal = np.abs(gaps) >= PIVOTAL_GAP
        if pivotal.sum() >= needed:
            like_second = (usual[:, pivotal] == (gaps[pivotal] > 0)).mean(axis=1)
            if (np.abs(like_second - 0.5) < 1 / 6).sum() <= MOST_IN_BETWEEN * min(second.sum(), (~second).sum()):
                return like_second > 0.5 if fewest <= (like_second > 0.5).sum() <= len(second) - fewest else second
    return None
