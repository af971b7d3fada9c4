"""The search for communities that link inward: vertices move, then ever larger clusters of them, then communities.

It tries a cluster's neighbours' communities alone, so its cost does not grow with their number.
"""

import functools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
import pandas as pd

from pypyip_jax.inference.backend import Backend, cores, local_devices
from pypyip_jax.inference.batches import Streams, across_chains, join, rows
from pypyip_jax.inference.cycles import FIRST_ALPHA, FIRST_THETA, conformed
from pypyip_jax.inference.journal import Candidates, Journal
from pypyip_jax.inference.record import Partition
from pypyip_jax.inference.scoring import score
from pypyip_jax.kernels.cluster_passes import move_clusters_at_once
from pypyip_jax.kernels.clusters import Anneal, move_clusters
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.special import wide_types

# The whole prior would let one community swallow the rest before the links had formed any. And where
# degrees are high, a vertex would stay alone rather than make a pair, though a larger community would gain.
SEEDING = Anneal(0.7, 0.7, sweeps=6, greedy=1, prior=0.5, must_join=True)
GATHERING = Anneal(0.1, 0.1, sweeps=1, greedy=0, prior=0, must_join=True)
PARTING = Anneal(0.3, 0.1, sweeps=6, greedy=2, prior=0, must_join=True)
SETTLING, GREEDY = Anneal(1.0, 0.3, sweeps=6), Anneal()
SHRINKING_WORTH_A_LEVEL, LEAST_CLUSTERS_PER_COMMUNITY = 0.9, 1.25
MOST_CLIMBS, CLIMB_TOLERANCES = 12, 5  # a gain over no structure is far smaller than a whole log posterior
KICK_COST, PATIENCE, PATIENCE_WITHOUT_STRUCTURE = 2, 12, 8  # a kick's cost is in those of the other search
CHAINS_PER_UNSPLIT_START = 4
SPLIT_SHARES, KICK_THETAS = (0.1, 0.3, 1.0), (0.0, 0.7)
FIRST_PARTS, KICK_PARTS = 4, (0, 2, 3, 8)  # 0 grows them from single vertices


def search_by_levels(
    backend: Backend,
    streams: Streams,
    start: np.ndarray | None,
    tolerance: float,
    kicks: int,
    journal: Journal,
    show: Callable[[float], object],
) -> Candidates:
    """Each chain's best partition: climb until the relative gain is below `tolerance`, then try to beat that."""
    network, chains = _Network(backend, backend.check_running), len(streams.generators)
    values = Hyperparameters(**{name: np.full(chains, own.start) for name, own in backend.likelihood.declared.items()})
    unscored: Any = np.tile(network.finest, (chains, 1)), values, np.full(chains, -np.inf), np.zeros(chains, np.int32)
    place, scores = journal.add_best(Candidates(*unscored)), unscored[2]

    def attempt(cycle: Callable[[_Cycles, Partition], Partition], tolerance: float = tolerance) -> bool:
        """Let each chain try to beat its best by this cycle, and say whether any gained more than the tolerance."""
        nonlocal scores
        seeds = streams.next()
        journal.improve(place, lambda: network.improved(journal.trail.bests[place], cycle, seeds))
        before, scores = scores, journal.read(journal.trail.bests[place].log_posterior)
        return bool((scores - before > tolerance * np.maximum(np.abs(scores), 1)).any())

    attempt(functools.partial(_Cycles.begin, labels=start))
    kicks //= KICK_COST
    for climb in range(MOST_CLIMBS):
        show((1 - 0.6 ** (climb + 1)) * 4 / (4 + kicks))
        if not any(attempt(cycle, CLIMB_TOLERANCES * tolerance) for cycle in (_Cycles.climb, _Cycles.divide)):
            break
    fruitless = 0
    for kick in range(kicks):
        fruitless = (
            0 if attempt((_Cycles.coarsen, _Cycles.split, _Cycles.restart, _Cycles.split)[kick % 4]) else fruitless + 1
        )
        show((5 + kick) / (4 + kicks))
        if fruitless >= (PATIENCE if scores.max() > 0 else PATIENCE_WITHOUT_STRUCTURE):
            break
    attempt(_Cycles.finish)
    show(1)
    return jax.device_get(journal.trail.bests[place])


def loosened(backend: Backend, found: Candidates, streams: Streams) -> np.ndarray:
    """Each chain's start: its best partition, with the splits that the links favour and the prior only just forbids.

    A faint split can be made in so many ways that it holds most of the posterior, though no one of them is the best.
    Chains undo a split far sooner than they find one. Some start from the best partition itself, as a check.
    """
    padded: Any = backend.padded(found.labels)
    starts = _Network(backend).of_each_chain(found._replace(labels=padded), _Cycles.loosen, streams.next())
    labels = np.stack(starts)[:, : backend.vertices]
    labels[::CHAINS_PER_UNSPLIT_START] = found.labels[::CHAINS_PER_UNSPLIT_START]
    return labels


class _Network:
    """A back end's network on one device, with the finest and the coarsest partition that respect what is known."""

    def __init__(self, backend: Backend, check_running: Callable[[], None] = lambda: None) -> None:
        self.backend, self.check_running = backend, check_running
        self.device = backend.device if backend.searches_in_passes else local_devices("cpu")[0]
        self.move = move_clusters_at_once if backend.searches_in_passes else move_clusters
        self.arcs, self.likelihood = jax.device_put((backend.arcs, backend.likelihood), self.device)
        self.finest = self.conformed(np.arange(backend.vertices))
        self.sides = np.zeros_like(self.finest) if self.arcs.known is None else np.asarray(self.arcs.known.sides)

    def conformed(self, labels: np.ndarray) -> np.ndarray:
        """These labels padded, numbered with no gaps, and made to respect what is known."""
        labels = self.backend.padded(pd.factorize(labels[: self.backend.vertices])[0][None])
        return np.asarray(labels if self.arcs.known is None else conformed(labels, self.arcs))[0]

    def improved(self, best: Candidates, cycle: Callable, seeds: np.ndarray) -> Candidates:
        """For each chain, the better of its best partition and the one that a cycle makes from it."""

        def better(cycles: _Cycles, old: Partition) -> Candidates:
            labels, values, log_posterior = max(old, cycle(cycles, old), key=lambda found: found.log_posterior)
            found = Candidates(labels, values, log_posterior, labels.max() + 1)  # type: ignore[arg-type]
            return jax.tree.map(lambda part: np.asarray(part)[None], found)

        return join(self.of_each_chain(jax.device_get(best), better, seeds))

    def of_each_chain(self, best: Candidates, work: Callable, seeds: np.ndarray) -> list:
        """The results of `work(cycles, best partition)`, with the chains side by side."""

        def of_chain(chain: int) -> Any:
            with wide_types(True), jax.default_device(self.device):
                return work(_Cycles(self, seeds[chain]), Partition(*rows(best, chain)[:3]))

        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(of_chain, range(len(seeds))))


class _Cycles:
    """The ways to make another partition from one chain's best. Labels are padded, and numbered with no gaps."""

    def __init__(self, network: _Network, seed: np.ndarray) -> None:
        self.network, self.generator = network, np.random.default_rng(seed)

    def begin(self, _: Partition, labels: np.ndarray | None = None) -> Partition:
        """The given labels, or communities grown from single vertices."""
        return self._scored(self._grown(self.network.sides) if labels is None else self.network.conformed(labels))

    def climb(self, best: Partition) -> Partition:
        """Anneal the vertices, and then move larger and larger clusters."""
        return self._scored(self._settled(best.labels, self._usable(best)), best)

    def divide(self, best: Partition) -> Partition:
        """Cut every community into a few parts, which finds the large groups that faint or dense links hide."""
        return self._tried(self._parted(best.labels, FIRST_PARTS), best)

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
        labels = self._by_levels(best.labels, self.network.likelihood.kicked(values, self.generator))
        return self._tried(labels, best)

    def restart(self, best: Partition) -> Partition:
        """Begin again, and keep the best of both."""
        return self._tried(self._grown(self.network.sides), best)

    def finish(self, best: Partition) -> Partition:
        """Polish, fit the hyperparameters closely, and fall back on one community where that is better."""
        values = self._usable(best)
        candidates = [best.labels, self._moved(best.labels, self.network.finest, values, GREEDY)]
        candidates += [np.zeros_like(best.labels)] * (self.network.arcs.known is None)
        return max((self._scored(labels, closely=True) for labels in candidates), key=lambda found: found.log_posterior)

    def loosen(self, best: Partition) -> np.ndarray:
        """Labels with every community halved, and merged again where half the prior is enough for that."""
        weakly = GREEDY._replace(prior=SEEDING.prior)
        return self._merged(self._parted(best.labels, 2), self._usable(best), weakly, best.labels)

    def _grown(self, parents: np.ndarray) -> np.ndarray:
        """Small communities, grown from single vertices within each of the `parents`."""
        finest, values = self.network.finest, self._first_values(fine=True)
        labels = self._moved(finest, finest, values, SEEDING, parents)
        return self._merged(labels, values, GREEDY._replace(prior=SEEDING.prior), parents)

    def _parted(self, parents: np.ndarray, parts: int) -> np.ndarray:
        """Each of the `parents` cut at random into this many parts, among which its vertices then sort themselves."""
        finest = self.network.finest
        labels = self.network.conformed(parents * parts + self.generator.integers(parts, size=len(finest))[finest])
        return self._moved(labels, finest, self._first_values(fine=False), PARTING, parents)

    def _first_values(self, *, fine: bool) -> Hyperparameters:
        own = self.network.likelihood.search_start(self.network.arcs, self.generator, fine=fine)
        return Hyperparameters(alpha=FIRST_ALPHA, theta=FIRST_THETA, **own)

    def _settled(self, labels: np.ndarray, values: Hyperparameters) -> np.ndarray:
        return self._by_levels(self._moved(labels, self.network.finest, values, SETTLING), values)

    def _by_levels(self, labels: np.ndarray, values: Hyperparameters) -> np.ndarray:
        """Gather clusters inside each community and move them, again and again; then merge, and move vertices."""
        clusters = self.network.finest
        while True:
            larger = self._moved(clusters, clusters, values, GATHERING, labels)
            if (
                not LEAST_CLUSTERS_PER_COMMUNITY * labels.max()
                < larger.max()
                < SHRINKING_WORTH_A_LEVEL * clusters.max()
            ):
                return self._moved(self._merged(labels, values, GREEDY), self.network.finest, values, GREEDY)
            labels, clusters = self._moved(labels, larger, values, GREEDY), larger

    def _merged(
        self, labels: np.ndarray, values: Hyperparameters, anneal: Anneal, parents: np.ndarray | None = None
    ) -> np.ndarray:
        while True:
            before, labels = labels.max(), self._moved(labels, labels, values, anneal, parents)
            if labels.max() >= SHRINKING_WORTH_A_LEVEL * before:
                return labels

    def _tried(self, labels: np.ndarray, best: Partition) -> Partition:
        """Climb from these labels. Then improve the better partition by moving the clusters on which the two agree."""
        first, second = self.climb(self._scored(labels, best)), best
        if self._is_same(first.labels, second.labels):
            return best
        better = max(first, second, key=lambda found: found.log_posterior)
        clusters = self.network.conformed(first.labels.astype(np.int64) * len(first.labels) + second.labels)
        crossed = self._scored(self._moved(better.labels, clusters, self._usable(better), GREEDY), better)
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
        clusters: np.ndarray,
        values: Hyperparameters,
        anneal: Anneal,
        parents: np.ndarray | None = None,
    ) -> np.ndarray:
        network, seed = self.network, self.generator.integers(2**32, size=2, dtype=np.uint32)
        network.check_running()
        own = [part[None] for part in (seed, labels, clusters, network.sides if parents is None else parents)]
        shared = network.arcs, network.likelihood, *jax.tree.map(np.float32, (values, anneal))
        return np.asarray(_move(own, *shared, move=network.move))[0]


@across_chains
def _move(
    own: list, arcs: Arcs, likelihood: Any, hyperparameters: Hyperparameters, anneal: Anneal, *, move: Callable
) -> jax.Array:
    seed, labels, clusters, parents = own
    return move(seed, labels, clusters, parents, arcs, hyperparameters, anneal, likelihood=likelihood)
