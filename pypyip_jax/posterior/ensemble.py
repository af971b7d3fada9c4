"""The reported partition and the draws round it, which every summary starts from."""

from functools import cached_property
from typing import Any

import jax
import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.inference.draws import Draws
from pypyip_jax.inference.matching import by_size, match_draws, renumbered
from pypyip_jax.inference.record import Record
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.predictor import Draw, Predictor
from pypyip_jax.posterior.agreement import Agreement, compare_chains
from pypyip_jax.posterior.diagnostics import Convergence, judge
from pypyip_jax.posterior.patterns import Patterns, View


class Ensemble:
    """A fit's reported partition and its draws. Labels have one entry for each head: a vertex with evidence."""

    def __init__(self, record: Record) -> None:
        self.problem, self.run, self.is_cut = record.problem, record.run, record.cut is not None
        self.partition = record.cut or record.run.best
        self.labels = by_size(self.partition.labels)
        self.communities = int(self.labels.max()) + 1
        self.best_communities = len(np.unique(self.run.best.labels))  # more or fewer than `communities` in a cut
        self.is_coarser = self.labels.max() < self.run.best.labels.max()
        self._patterns: dict[tuple, Patterns] = {}

    def named(self, labels: np.ndarray, *, align: bool = False) -> pd.Series:
        """These labels as a Series by vertex name; if `align`, with the reported numbers where communities match."""
        spread = self.problem.by_vertex(renumbered(labels, self.labels, self.communities) if align else labels)
        series = pd.Series(spread, self.problem.network.names, "int64", "community")
        return series if len(labels) == len(series) else series.astype("Int64").mask(spread < 0)

    def patterns(self, layer: Any = None, direction: str | None = None) -> Patterns:
        """The patterns of the reported partition, in one layer and direction."""
        if (layer, direction) not in self._patterns:
            view = View(self.problem, direction, layer)
            self._patterns[layer, direction] = Patterns(
                view, self.predictor, self.labels, self.partition.hyperparameters
            )
        return self._patterns[layer, direction]

    @cached_property
    def predictor(self) -> Predictor:
        """The model's predictor for the reported partition."""
        return self._predictor_at((self.labels, self.partition.hyperparameters))

    @cached_property
    def draws_predictor(self) -> Predictor:
        """The model's predictor for the partitions of `sample`, which are unlike the reported one in a cut."""
        return self._predictor_at(self.sample(1)[0]) if self.run.draws else self.predictor

    def _predictor_at(self, typical: Draw) -> Predictor:
        problem = self.problem
        return problem.likelihood.predictor(problem.likelihood, problem.evidence, len(problem.network.names), typical)

    @property
    def draws(self) -> Draws:
        """The chains' draws. If there are none, an `InputError` says why."""
        if self.run.draws is None:
            raise InputError(f"This fit has no draws. {self.why_no_draws}")
        return self.run.draws

    @property
    def why_no_draws(self) -> str:
        """The reason that this fit has no draws, as a sentence."""
        if self.run.skipped_sampling:
            return "Sampling was skipped: chains would only drift towards one community for each vertex."
        if self.run.settings.draws:
            return "The run stopped before its first draw, so there is no measure of confidence."
        return "Sampling was not asked for (draws=0), so there is no measure of confidence."

    @cached_property
    def matched(self) -> np.ndarray:
        """The kept draws' labels, chains × draws × heads, numbered like `labels`; −1 where no community matches."""
        labels = self.draws.labels
        return self.match(labels.reshape(-1, labels.shape[-1])).reshape(labels.shape)

    def match(self, draws: np.ndarray) -> np.ndarray:
        """These draws × heads, numbered like `labels`; −1 where no community matches."""
        return match_draws(draws, self.labels, coarse=self.is_coarser, held=self.problem.held)

    @cached_property
    def convergence(self) -> Convergence:
        """The diagnostics that say whether the chains agree."""
        return judge(self.draws.traces, self.matched, self.labels)

    @cached_property
    def agreement(self) -> Agreement:
        """On which vertices and large communities the chains agree."""
        return compare_chains(self.matched, self.labels, self.convergence)

    def spaced(self, most: int) -> tuple[np.ndarray, np.ndarray]:
        """The chains and the places of at most this many kept draws, spread evenly over all."""
        chains, kept = self.draws.labels.shape[:2]
        count = min(most, chains * kept)
        return np.divmod((2 * np.arange(count) + 1) * (chains * kept) // (2 * count), kept)

    def sample(self, most: int) -> list[Draw]:
        """The labels and hyperparameters of `spaced` draws. Without draws, those of the best partition."""
        if self.run.draws is None:
            return [(self.labels, self.partition.hyperparameters)]
        traces = Hyperparameters(**{name: self.draws.traces[name] for name in self.problem.likelihood.declared})
        kept = self.draws.kept

        def at(chain: int, place: int) -> Draw:
            return self.draws.labels[chain, place], jax.tree.map(lambda values: values[chain, kept[place]], traces)

        return list(map(at, *self.spaced(most), strict=True))
