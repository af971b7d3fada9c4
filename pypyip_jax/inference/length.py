"""How long chains run. It depends on the network, the kind of device and the draws; never on the clock or the cores."""

from typing import Protocol

import numpy as np
import pandas as pd

from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.settings import MOST_RECORDED_DRAWS, USUAL_CHAINS, Settings

# The draws of a chain times a sweep's arcs, before the first look and in all; on a CPU, and on a GPU.
FIRST_WORK, MOST_WORK = {False: 4e7, True: 1e9}, {False: 1e8, True: 2.5e9}
FIRST_DRAWS, MOST_DRAWS = (200, 500), 8_000
AMPLE_ESS = 200
GROWTH = 2
FEWEST_TO_GIVE_UP = 1000  # draws; in fewer, chains that cross now and then can look stuck


class Judgement(Protocol):
    """What the diagnostics say of the draws so far."""

    @property
    def judged(self) -> bool:
        """Whether there are enough chains and draws to tell."""

    @property
    def converged(self) -> bool:
        """Whether every diagnostic passes."""

    @property
    def improving(self) -> bool:
        """Whether more draws can be expected to mend whatever fails."""

    @property
    def table(self) -> pd.DataFrame:
        """The R-hat and the ESS of each quantity."""


def with_defaults(settings: Settings, backend: Backend) -> Settings:
    """Fill in the defaults. Without a number of draws, the run gets a first number, and a cap up to which it adapts."""
    draws, most = settings.draws, settings.most_draws
    if draws is None:
        draws = _draws_for(FIRST_WORK[backend.parallel], backend, *FIRST_DRAWS)
        most = _draws_for(MOST_WORK[backend.parallel], backend, draws, MOST_DRAWS)
    on_cpu, fewest = (USUAL_CHAINS, USUAL_CHAINS) if draws else (2, 1)
    chains = int(np.clip(4e6 // backend.work, fewest, 8)) if backend.parallel else on_cpu
    chains = 1 if backend.links_inward and not draws else chains  # whose one search restarts where that can pay
    chains = settings.chains or chains + -chains % backend.workers
    warmup = draws // 2 if settings.warmup is None else settings.warmup
    most = most and min(most, MOST_RECORDED_DRAWS // chains)
    return settings._replace(chains=chains, draws=draws, warmup=warmup if draws else 0, most_draws=most)


def adapted(settings: Settings, judgement: Judgement) -> Settings:
    """The settings after a look at the draws: with more draws, or with the cap lowered if the run ends here."""
    ample = judgement.converged and judgement.table["ess_bulk"].min() >= AMPLE_ESS
    draws, most = settings.draws or 0, settings.most_draws or 0
    stuck = not judgement.improving and draws >= FEWEST_TO_GIVE_UP
    if ample or stuck or not judgement.judged:
        return settings._replace(most_draws=draws)
    return settings._replace(draws=min(GROWTH * draws, most))


def _draws_for(work: float, backend: Backend, fewest: int, most: int) -> int:
    return int(np.clip(work // backend.work // 100 * 100, fewest, most))
