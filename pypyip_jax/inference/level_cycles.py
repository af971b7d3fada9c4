"""The cycles of the multilevel search: the ways in which it tries to beat a partition."""

from typing import NamedTuple

import numpy as np

from pypyip_jax.inference.cycles import FIRST_ALPHA, FIRST_THETA
from pypyip_jax.inference.levels import Clusters, Levels
from pypyip_jax.inference.record import Partition
from pypyip_jax.inference.scoring import score
from pypyip_jax.inference.spectral import spectral_parts
from pypyip_jax.kernels.clusters import Anneal
from pypyip_jax.model.hyperparameters import Hyperparameters


class Pace(NamedTuple):
    """How long each step of a cycle takes."""

    seeding: Anneal
    weak_merging: Anneal
    greedy: Anneal
    settling: Anneal


# The whole prior would let one community swallow the rest before the links had formed any. And where
# degrees are high, a vertex would stay alone rather than make a pair, though a larger community would gain.
SEEDING = Anneal(0.7, 0.7, sweeps=6, greedy=1, prior=0.5, must_join=True)
THOROUGH = Pace(SEEDING, Anneal(prior=SEEDING.prior), Anneal(), Anneal(1.0, 0.3, sweeps=6))
BRISK = Pace(
    seeding=SEEDING._replace(sweeps=3, greedy=0),
    weak_merging=THOROUGH.weak_merging._replace(greedy=1),
    greedy=Anneal(greedy=1.5, at_home=0.75),
    settling=Anneal(0.7, 0.3, sweeps=2, greedy=1, at_home=0.6),
)
GATHERING = Anneal(0.1, 0.1, sweeps=1, greedy=0, prior=0, must_join=True)
PARTING = Anneal(0.3, 0.1, sweeps=6, greedy=2, prior=0, must_join=True)
SHRINKING_WORTH_A_LEVEL, LEAST_CLUSTERS_PER_COMMUNITY = 0.9, 1.25
SPLIT_SHARES, KICK_THETAS = (0.1, 0.3, 1.0), (0.0, 0.7)
FIRST_PARTS, WHOLE_PARTS, KICK_PARTS = 4, 8, (0, 2, 3, 8)  # 0 grows them from single vertices


class Cycles:
    """The ways to make another partition from one chain's best. Labels are padded, and numbered with no gaps."""

    def __init__(self, network: Levels, seed: np.ndarray, pace: Pace) -> None:
        self.network, self.generator, self.pace = network, np.random.default_rng(seed), pace

    def begin(self, _: Partition, labels: np.ndarray | None) -> Partition:
        """The given labels, or communities grown from single vertices."""
        if labels is not None:
            return self._scored(self.network.conformed(labels))
        grown = self._scored(self._grown(self.network.sides))
        return self._scored(self._settled(grown.labels, self._usable(grown)), grown)

    def climb(self, best: Partition) -> Partition:
        """Move larger and larger clusters, and then anneal the vertices."""
        values = self._usable(best)
        return self._scored(self._settled(self._by_levels(best.labels, values), values), best)

    def tidy(self, best: Partition) -> Partition:
        """The ends of a climb alone: merge communities, and settle the vertices."""
        values = self._usable(best)
        merged = self._merged(best.labels, self.network.finest, values, self.pace.greedy)
        return self._scored(self._settled(merged, values), best)

    def divide(self, best: Partition) -> Partition:
        """Cut every community into a few parts, which finds the large groups that faint or dense links hide."""
        return self._tried(self._parted(best.labels, FIRST_PARTS), best)

    def divide_whole(self, best: Partition) -> Partition:
        """Cut the whole network into a few parts. Where groups are huge, those grown from single vertices mix them."""
        return self._tried(self._parted(self.network.sides, WHOLE_PARTS), best)

    def divide_by_spectrum(self, best: Partition) -> Partition:
        """Cut the whole network by its eigenvectors, which finds large groups of vertices with few links."""
        if (parts := spectral_parts(self.network.arcs, self.generator)) is None:
            return best
        few, many = map(self.network.conformed, parts)
        return self._tried(self._sorted(many), self._tried(few, best))

    def split(self, best: Partition) -> Partition:
        """Cut some communities into a few parts, or grow communities afresh inside them."""
        chosen, parts = self.generator.random(best.labels.max() + 1), self.generator.choice(KICK_PARTS)
        chosen = chosen < self.generator.choice(SPLIT_SHARES)
        chosen[best.labels[self.generator.integers(self.network.backend.vertices)]] = True
        pieces = self._parted(best.labels, parts) if parts else self._grown(best.labels)
        labels = np.where(chosen[best.labels], len(chosen) + pieces, best.labels)
        return self._tried(self.network.conformed(labels), best)

    def coarsen(self, best: Partition) -> Partition:
        """Climb under other hyperparameters first, because fine and coarse partitions each hold them in place."""
        values = self._usable(best)
        values = values.replace(theta=self.generator.choice([values.theta, *KICK_THETAS]))
        return self._tried(self._by_levels(best.labels, self.network.likelihood.kicked(values, self.generator)), best)

    def restart(self, best: Partition) -> Partition:
        """Begin again, and keep the best of both."""
        return self._tried(self._grown(self.network.sides), best)

    def refit(self, best: Partition) -> Partition:
        """Fit the hyperparameters closely."""
        return self._scored(best.labels, closely=True)

    def finish(self, best: Partition) -> Partition:
        """Polish, fit the hyperparameters closely, and fall back on one community where that is better."""
        candidates = [best.labels, self._polished(best.labels, self._usable(best))]
        candidates += [np.zeros_like(best.labels)] * (self.network.arcs.known is None)
        return max((self._scored(labels, closely=True) for labels in candidates), key=lambda found: found.log_posterior)

    def loosen(self, best: Partition) -> np.ndarray:
        """Labels with every community halved, and merged again where half the prior is enough for that."""
        return self._merged(
            self._parted(best.labels, 2), self.network.finest, self._usable(best), self.pace.weak_merging, best.labels
        )

    def _grown(self, parents: np.ndarray) -> np.ndarray:
        """Small communities, grown from single vertices within each of the `parents`."""
        finest, values = self.network.finest, self._first_values(fine=True)
        # Seeds need only a few of a vertex's links, so lots can part a dense network among the cores.
        lots = self._drawn(parents, self.network.shares_for(finest))
        labels = self._moved(finest.labels, finest, values, self.pace.seeding, lots)
        return self._merged(labels, finest, values, self.pace.weak_merging, parents)

    def _parted(self, parents: np.ndarray, parts: int) -> np.ndarray:
        """Each of the `parents` cut at random into this many parts, among which its vertices then sort themselves."""
        return self._sorted(self._drawn(parents, parts), parents)

    def _sorted(self, parts: np.ndarray, parents: np.ndarray | None = None) -> np.ndarray:
        """The labels once the vertices have sorted themselves among these parts, by their links alone."""
        return self._moved(parts, self.network.finest, self._first_values(fine=False), PARTING, parents)

    def _drawn(self, parents: np.ndarray, parts: int) -> np.ndarray:
        """Each of the `parents` cut into this many parts by lot."""
        if parts == 1:
            return parents
        lots = self.generator.integers(parts, size=len(parents))[self.network.finest.labels]
        return self.network.conformed(parents * parts + lots)

    def _first_values(self, *, fine: bool) -> Hyperparameters:
        own = self.network.likelihood.search_start(self.network.arcs, self.generator, fine=fine)
        return Hyperparameters(alpha=FIRST_ALPHA, theta=FIRST_THETA, **own)

    def _settled(self, labels: np.ndarray, values: Hyperparameters) -> np.ndarray:
        return self._moved(labels, self.network.finest, values, self.pace.settling)

    def _polished(self, labels: np.ndarray, values: Hyperparameters) -> np.ndarray:
        return self._moved(labels, self.network.finest, values, self.pace.greedy)

    def _by_levels(self, labels: np.ndarray, values: Hyperparameters) -> np.ndarray:
        """Gather clusters inside each community and move them, again and again; then merge communities."""
        clusters = self.network.finest
        while True:
            larger = self._moved(clusters.labels, clusters, values, GATHERING, labels)
            fewest = LEAST_CLUSTERS_PER_COMMUNITY * labels.max()
            if not fewest < larger.max() < SHRINKING_WORTH_A_LEVEL * clusters.labels.max():
                return self._merged(labels, clusters, values, self.pace.greedy)
            clusters = self.network.contracted(clusters, larger)
            labels = self._moved(labels, clusters, values, self.pace.greedy)

    def _merged(
        self,
        labels: np.ndarray,
        clusters: Clusters,
        values: Hyperparameters,
        anneal: Anneal,
        parents: np.ndarray | None = None,
    ) -> np.ndarray:
        """Move whole communities, which are made of these clusters, while that makes them fewer."""
        while True:
            clusters = self.network.contracted(clusters, labels)
            labels = self._moved(labels, clusters, values, anneal, parents)
            if labels.max() >= SHRINKING_WORTH_A_LEVEL * clusters.labels.max():
                return labels

    def _tried(self, labels: np.ndarray, best: Partition) -> Partition:
        """Climb from these labels. Then improve the better partition by moving the clusters on which the two agree."""
        values = self._usable(start := self._scored(labels, best))
        for step in self._settled, self._by_levels, self._polished:
            if self._is_same(labels := step(labels, values), best.labels):
                return best
        better = max(self._scored(labels, start), best, key=lambda found: found.log_posterior)
        shared = self.network.conformed(labels.astype(np.int64) * len(labels) + best.labels)
        clusters = self.network.contracted(self.network.finest, shared)
        crossed = self._scored(self._moved(better.labels, clusters, self._usable(better), self.pace.greedy), better)
        return max(better, crossed, key=lambda found: found.log_posterior)

    def _is_same(self, labels: np.ndarray, others: np.ndarray) -> bool:
        """Whether two sets of labels are one partition, as they are after most kicks on a small network."""
        labels, others = (each[: self.network.backend.vertices] for each in (labels, others))
        renamed = np.zeros(labels.max() + 1, others.dtype)
        renamed[labels] = others
        return labels.max() == others.max() and np.array_equal(renamed[labels], others)

    def _usable(self, found: Partition) -> Hyperparameters:
        communities, vertices = found.labels.max() + 1, self.network.backend.vertices
        return self.network.likelihood.revived(found.hyperparameters, communities, vertices)

    def _scored(self, labels: np.ndarray, near: Partition | None = None, *, closely: bool = False) -> Partition:
        if near and self._is_same(labels, near.labels):
            return near
        network, start = self.network, near and self._usable(near)
        found = score(network.arcs, network.likelihood, network.backend.priors, labels, start, roughly=not closely)
        return found._replace(labels=labels)

    def _moved(
        self,
        labels: np.ndarray,
        clusters: Clusters,
        values: Hyperparameters,
        anneal: Anneal,
        parents: np.ndarray | None = None,
    ) -> np.ndarray:
        seed = self.generator.integers(2**32, size=2, dtype=np.uint32)
        return self.network.moved(seed, labels, clusters, parents, values, anneal)
