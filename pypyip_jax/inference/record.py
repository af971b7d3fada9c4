"""The passive record of a fit: what a run leaves behind, and all that estimates and files are made from."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pypyip_jax.inference.draws import Draws
from pypyip_jax.inference.journal import Candidates, Trail
from pypyip_jax.inference.problem import Problem
from pypyip_jax.inference.settings import Settings
from pypyip_jax.model.hyperparameters import Hyperparameters

SAMPLE_STATS = "lp", "total_log_likelihood"


class Partition(NamedTuple):
    """Labels, with the hyperparameters that suit them best."""

    labels: np.ndarray
    hyperparameters: Hyperparameters
    log_posterior: float


class Chains(NamedTuple):
    """All that the chains need to go on. Every array has a first axis of chains."""

    sweeps: int  # done so far, warm-up included
    state: dict[str, np.ndarray]  # the leaves of `PartitionGibbsState`
    capacities: np.ndarray  # 0 for cell lists
    draws: Draws


class Searches(NamedTuple):
    """What each chain's search found. One that is under way or not begun is not `done`."""

    found: Candidates
    done: np.ndarray


class Run(NamedTuple):
    """A run so far. `structure` is false when the best partition lost to a form of no structure."""

    settings: Settings  # with the defaults filled in
    best: Partition
    structure: bool
    skipped_sampling: bool
    searches: Searches | None
    chains: Chains | None
    device: str
    seconds: dict[str, float]
    trails: Mapping[int, Trail] = {}  # of the searches under way, by their batch's first chain
    choosing: bool = False  # whether `model="auto"` may yet take another model

    @property
    def draws(self) -> Draws | None:
        """The draws, or None before the first."""
        return self.chains.draws if self.chains and self.chains.draws.length else None

    @property
    def drawn(self) -> int:
        """The draws of each chain so far."""
        return self.draws.length if self.draws else 0

    @property
    def sweeps(self) -> int:
        """The sweeps of each chain so far, warm-up included."""
        return self.chains.sweeps if self.chains else 0

    @property
    def progress(self) -> tuple[int, ...]:
        """A measure of how far the run has come: a later stage of the same run compares as greater."""
        searched = 0 if self.searches is None else int(self.searches.done.sum())
        return not self.choosing, self.sweeps, searched, sum(len(trail.steps) for trail in self.trails.values())

    @property
    def finished(self) -> bool:
        """Whether all that the settings ask for is done."""
        searched = not self.trails and (self.searches is None or bool(self.searches.done.all()))
        sampled = self.drawn == self.settings.draws and not self.settings.may_grow
        return searched and not self.choosing and (self.skipped_sampling or sampled)


class Record(NamedTuple):
    """All there is to a fit."""

    problem: Problem
    run: Run
    fingerprint: str  # the same for two records only if they belong to the same chains
    versions: dict[str, str]
    cut: Partition | None = None  # at `settings.communities`
    choice: str | None = None  # why `model="auto"` took this model


def arviz_groups(traces: dict[str, np.ndarray]) -> dict[str, Any]:
    """The traces as ArviZ's groups `posterior` and `sample_stats`, each an xarray dataset."""
    import xarray

    chains, draws = traces["lp"].shape
    variables = {name: (("chain", "draw"), values.copy()) for name, values in traces.items()}
    everything = xarray.Dataset(variables, {"chain": np.arange(chains), "draw": np.arange(draws)})
    return {"posterior": everything.drop_vars(SAMPLE_STATS), "sample_stats": everything[list(SAMPLE_STATS)]}
