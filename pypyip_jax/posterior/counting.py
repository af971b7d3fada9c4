"""How many communities the draws hold, beside the best partition."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import entr

from pypyip_jax.posterior.estimates import Estimates
from pypyip_jax.posterior.grades import COUNTS, can_grade

PROBABILITY = 0.9
# The ratio and the difference at which two numbers differ much. A few tiny communities must not count.
FAR_IN_NUMBER, FAR_IN_EFFECTIVE = (1.5, 10), (1.2, 0.5)

Support = Literal["agreed", "too few draws", "chains disagree"]


class Count(NamedTuple):
    """The number of communities in the draws. The effective number is the exponential of the entropy of the sizes."""

    lower: int  # of the credible interval
    upper: int
    support: Support  # of that interval
    effective: float  # the median, since a few draws may fall to pieces
    effective_support: Support
    best: int  # in the best partition, which is not the reported one in a cut
    best_effective: float
    unlike_best: bool  # whether the draws differ much from it, in either number


def count_communities(fit: Estimates) -> Count | None:
    """The number of communities in the draws and in the best partition; None without draws."""
    ensemble = fit.ensemble
    if ensemble.run.draws is None:
        return None
    interval = fit.intervals(PROBABILITY).loc["communities"]
    lower, upper, best = math.floor(interval["lower"]), math.ceil(interval["upper"]), ensemble.best_communities
    effective = float(np.median(ensemble.draws.traces["effective_communities"]))
    sizes = np.unique(ensemble.run.best.labels, return_counts=True)[1]
    best_effective = float(np.exp(entr(sizes / sizes.sum()).sum()))
    nearest = min(max(best, lower), upper)
    unlike = _are_far(best, nearest, *FAR_IN_NUMBER) or _are_far(best_effective, effective, *FAR_IN_EFFECTIVE)
    support, effective_support = (_support(fit, name) for name in COUNTS)
    return Count(lower, upper, support, effective, effective_support, best, best_effective, unlike)


def _are_far(first: float, second: float, ratio: float, difference: float) -> bool:
    fewer, more = sorted([first, second])
    return more >= max(ratio * fewer, fewer + difference)


def _support(fit: Estimates, name: str) -> Support:
    if not can_grade(fit.ensemble):
        return "too few draws"
    convergence = fit.ensemble.convergence
    if name in convergence.differing:
        return "chains disagree"
    return "too few draws" if name in convergence.failing else "agreed"
