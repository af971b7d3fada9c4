"""The compiled steps of the multilevel search: contracting clusters, and moving them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd

from pypyip_jax.inference.backend import Backend, local_devices
from pypyip_jax.inference.batches import options_for
from pypyip_jax.inference.cycles import conformed
from pypyip_jax.inference.programs import run_compiled
from pypyip_jax.inference.threads import side_by_side
from pypyip_jax.kernels.cluster_passes import move_clusters_at_once
from pypyip_jax.kernels.clusters import LEFT_OUT, Anneal, move_clusters
from pypyip_jax.kernels.contraction import Level, contract, first_level
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.stores.sums import Sums

# A share costs a call, and a few passes over all vertices.
LINKS_PER_SHARE, LINKS_PER_SHARE_AND_VERTEX, MOST_SHARES = 400_000, 3, 16


class Clusters(NamedTuple):
    """Vertices that move together."""

    labels: np.ndarray
    level: Level | None  # None where they move in passes, which read the arcs themselves


class Levels:
    """A back end's network on one device, with the finest and the coarsest partition that respect what is known.

    Labels are padded, and numbered with no gaps. Every method needs 64-bit types.
    """

    def __init__(
        self, backend: Backend, check_running: Callable[[], None] = lambda: None, *, has_all_cores: bool = False
    ) -> None:
        self.backend, self.check_running, self.has_all_cores = backend, check_running, has_all_cores
        self.device = backend.device if backend.searches_in_passes else local_devices("cpu")[0]
        self.arcs, self.likelihood = jax.device_put((backend.arcs, backend.likelihood), self.device)
        known, self.arc_count = self.arcs.known, int(np.asarray(self.arcs.column_starts)[-1])
        self.sides = np.zeros(len(self.arcs.degrees), np.int32) if known is None else np.asarray(known.sides)

    @functools.cached_property
    def finest(self) -> Clusters:
        """Each vertex alone, unless it is held with others."""
        labels = self.conformed(np.arange(self.backend.vertices))
        alone = Clusters(labels, self._prepared[1])
        return self.contracted(alone, labels) if self.backend.held_groups else alone

    def conformed(self, labels: np.ndarray) -> np.ndarray:
        """These labels padded, numbered with no gaps, and made to respect what is known."""
        labels = self.backend.padded(pd.factorize(labels[: self.backend.vertices])[0][None])
        return np.asarray(labels if self.arcs.known is None else conformed(labels, self.arcs))[0]

    def contracted(self, finer: Clusters, labels: np.ndarray) -> Clusters:
        """The clusters with these labels, each of which joins some of the `finer` ones."""
        return Clusters(labels, finer.level and self._run(contract, finer.level, labels, self._prepared[0]))

    def moved(
        self,
        seed: np.ndarray,
        labels: np.ndarray,
        clusters: Clusters,
        parents: np.ndarray | None,
        values: Hyperparameters,
        anneal: Anneal,
    ) -> np.ndarray:
        """The labels after `move_clusters`, or its like in passes. The `parents` are by default the sides."""
        step: Any = move_clusters if clusters.level else move_clusters_at_once
        rules = self.arcs, *jax.tree.map(np.float32, (values, anneal)), self._prepared[0]

        def within(parents: np.ndarray) -> np.ndarray:
            self.check_running()
            return np.asarray(self._run(step, seed, labels, clusters.level or clusters.labels, parents, *rules))

        if parents is None or (count := self.shares_for(clusters)) == 1 or not parents.any():
            return within(self.sides if parents is None else parents)
        # What happens in one parent hardly touches another, so shares of them can run side by side.
        work = np.bincount(parents, np.asarray(self.arcs.degrees) + 1)
        shares = ((work.cumsum() - work / 2) * count / work.sum()).astype(np.int32)[parents]
        moved = side_by_side(lambda share: within(np.where(shares == share, parents, LEFT_OUT)), count, self.device)
        return self.conformed(np.choose(shares, moved) * count + shares)

    def shares_for(self, clusters: Clusters) -> int:
        """Among how many cores moving these clusters is worth sharing. It never depends on how many there are."""
        if not (clusters.level and self.has_all_cores):
            return 1
        links = int(np.asarray(clusters.level.links.starts)[clusters.labels.max() + 1])
        worth = links // (LINKS_PER_SHARE + LINKS_PER_SHARE_AND_VERTEX * self.backend.vertices)
        return 1 << max(min(worth, MOST_SHARES).bit_length() - 1, 0)

    @functools.cached_property
    def _prepared(self) -> tuple[Sums, Level | None]:
        return self._run(_prepare, self.arcs, self.likelihood, static=(self.backend.searches_in_passes,))

    def _run(self, step: Callable, *arguments: Any, static: tuple = ()) -> Any:
        name = f"{step.__module__}.{step.__name__}"
        return run_compiled(step, name, arguments, static, {self.device}, options_for(self.arcs))


def _prepare(arcs: Arcs, likelihood: Likelihood, in_passes: bool) -> tuple[Sums, Level | None]:
    sums = Sums.of(likelihood, arcs)
    return (sums, None) if in_passes else (sums.replace(by_vertex=None), first_level(arcs, sums))
