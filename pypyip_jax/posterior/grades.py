"""How far each part of a result can be trusted, and the figures on which that rests."""

from typing import Literal, NamedTuple

import numpy as np

from pypyip_jax.posterior.diagnostics import LEAST_ESS
from pypyip_jax.posterior.ensemble import Ensemble

Level = Literal["yes", "partly", "no", "unknown"]
PARTS = "large_communities", "confidence", "number_of_communities", "hyperparameters"
COUNTS = "communities", "effective_communities"
ROUGH_R_HAT = 1.2  # the chains' means then differ by about two thirds of a standard deviation
LEAST_SETTLED = 0.5  # of the vertices, for confidence to be of any use


class Grade(NamedTuple):
    """Whether one part of a result can be trusted. A figure that does not bear on it is NaN."""

    trusted: Level = "unknown"
    agreement: float = np.nan  # the share of the large communities that stand, or of the vertices that are settled
    r_hat: float = np.nan  # the largest
    ess: float = np.nan  # the smallest, in the bulk


def can_grade(ensemble: Ensemble) -> bool:
    """Whether there are enough chains and draws. A handful of draws may agree, or differ, by chance."""
    draws = ensemble.run.draws
    return draws is not None and draws.traces["lp"].size >= LEAST_ESS and ensemble.convergence.judged


def grade_parts(ensemble: Ensemble) -> dict[str, Grade]:
    """The grade of each of the `PARTS`."""
    if not can_grade(ensemble):
        return dict.fromkeys(PARTS, Grade())
    of_traces = (_of_traces(ensemble, names) for names in (list(COUNTS), sampled_hyperparameters(ensemble)))
    return dict(zip(PARTS, [_of_communities(ensemble), _of_confidence(ensemble), *of_traces], strict=True))


def trusted_communities(ensemble: Ensemble) -> list[int]:
    """The labels of the large communities that every chain finds; none if they cannot be graded."""
    is_graded = can_grade(ensemble) and _of_communities(ensemble).trusted != "unknown"
    return ensemble.agreement.standing.tolist() if is_graded else []


def sampled_hyperparameters(ensemble: Ensemble) -> list[str]:
    """The names of the hyperparameters that are not fixed."""
    return [name for name in ensemble.problem.likelihood.declared if np.ptp(ensemble.draws.traces[name])]


def _of_communities(ensemble: Ensemble) -> Grade:
    if not ensemble.run.structure and not ensemble.is_cut:
        return Grade()
    share = len(ensemble.agreement.standing) / len(ensemble.agreement.contested)
    return Grade("yes" if share == 1 else "partly" if share else "no", share)


def _of_confidence(ensemble: Ensemble) -> Grade:
    convergence, share = ensemble.convergence, float(np.mean(~ensemble.agreement.unsettled))
    passes = share == 1 and convergence.partitions_agree
    level: Level = "yes" if passes else "partly" if share >= LEAST_SETTLED else "no"
    return Grade(level, share, float(convergence.table.at["partition", "r_hat"]))


def _of_traces(ensemble: Ensemble, names: list[str]) -> Grade:
    table = ensemble.convergence.table.loc[names]
    failing, r_hat = table.index.isin(ensemble.convergence.failing), float(table["r_hat"].max())
    level: Level = "yes" if not failing.any() else "no" if failing.all() and r_hat > ROUGH_R_HAT else "partly"
    return Grade(level, r_hat=r_hat, ess=float(table["ess_bulk"].min()))
