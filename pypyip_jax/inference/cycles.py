"""The cycles of the search: compiled steps, and the best partitions that they try to beat."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.batches import Streams, across_chains, as_key
from pypyip_jax.inference.journal import Candidates, Journal
from pypyip_jax.kernels.gibbs import Schedule, search_sweep
from pypyip_jax.kernels.maximise import maximise
from pypyip_jax.kernels.merge import merge
from pypyip_jax.kernels.split import split
from pypyip_jax.kernels.start import conform
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.density import tally
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood

FIRST_COMMUNITIES = 48
LARGE_NETWORK, FIRST_COMMUNITIES_IF_LARGE = 150_000, 96
FIRST_ALPHA, FIRST_THETA, FINE_THETA = 1.0, 0.1, 0.5
SWEEPS = 5  # of each anneal, before its greedy sweep
MOST_SPLIT_ROUNDS, GROWTH_WORTH_A_ROUND = 6, 1.04
REFIT_STEPS, FINAL_REFIT_STEPS = 30, 300
# Hubs or sheer size can make a sweep from one community for each vertex too costly.
FINE_START_WORK_PER_ARC, FINE_START_WORK_FROM_GPU = 300, 5e7
KICK_SHARES = 0.05, 0.15, 0.3, 0.6
KICK_TEMPERATURES = 1.0, 1.3, 2.0
SPLIT_KICK_CHANCE = 0.55
# Fine and coarse partitions each hold the hyperparameters at values that suit them, so some kicks change those too.
KICK_THETAS = 0, 0, 0, 0.5, 0.9  # lower bounds
SLOW_ANNEAL = 1.5, 0.4
# A search that drifts towards one community for each vertex gets no wider table, and few kicks.
MOST_WITHOUT_STRUCTURE = 200
WIDEST_PARALLEL_TABLE = 1024  # past this, the CPU's cell lists are faster


class CpuSearchesBetterError(Exception):
    """The search should start again on the CPU."""


def first_communities(backend: Backend) -> int:
    """The number of communities in a search's random start."""
    return FIRST_COMMUNITIES_IF_LARGE if backend.vertices > LARGE_NETWORK else min(FIRST_COMMUNITIES, backend.vertices)


class Searcher:
    """The best partitions so far of a batch of chains, and the cycles that try to beat them."""

    def __init__(
        self,
        backend: Backend,
        schedule: Schedule,
        streams: Streams,
        journal: Journal,
        structureless: Callable[[], float],
        start: np.ndarray | None = None,
        *,
        fine: bool = False,
    ) -> None:
        """Start from these labels, from a few dozen random communities or, if `fine`, from one for each vertex."""
        self.backend, self.schedule, self.streams, self.journal = backend, schedule, streams, journal
        self.structureless = structureless
        arcs, chains = backend.arcs, streams.generators
        start = np.arange(backend.vertices) if fine else start
        if start is None:
            self.first = first_communities(backend)
            labels = np.stack([chain.integers(self.first, size=len(arcs.degrees), dtype=np.int32) for chain in chains])
        else:
            self.first, labels = int(start.max()) + 1, backend.padded(np.tile(start, (len(chains), 1)))
        if arcs.known is not None:
            labels = np.asarray(conformed(labels, arcs))
        self.capacity = None if fine else backend.capacity_for(max(self.first, int(labels.max()) + 1))
        shared = {"alpha": FIRST_ALPHA, "theta": FINE_THETA if fine else FIRST_THETA}
        by_chain = [
            Hyperparameters(**shared, **backend.likelihood.search_start(arcs, chain, fine=fine)) for chain in chains
        ]
        self.hyperparameters = jax.tree.map(lambda *values: np.array(values, float), *by_chain)
        self.scores: Any = np.full(len(chains), -np.inf)
        unscored = Candidates(labels, self.hyperparameters, self.scores, np.zeros(len(chains), np.int32))  # type: ignore[arg-type]
        self._place = journal.add_best(backend.place(unscored))
        given = start is not None and not fine
        self._offer(self.best.labels if given else self._anneal(self.best.labels, 1.0, 1.0), grow=False)

    @property
    def best(self) -> Candidates:
        """The best partitions so far, on the device."""
        return self.journal.trail.bests[self._place]

    def climb(self, halfway: Callable[[], None]) -> float:
        """Make every merge and split that gains, and anneal. Returns the largest relative gain of a chain."""
        labels = self._anneal(self._split_while_growing(self._merge(self._merge(self.best.labels))), 1.2, 0.5)
        labels = self._split_while_growing(self._merge(labels))
        halfway()
        return self._offer(self._anneal(labels, 0.8, 0.1))

    def kick(self, chooser: np.random.Generator) -> float:
        """Force merges or splits that lose, which an anneal may turn into a gain. Returns the gain, as `climb` does."""
        share, temperature = max(chooser.choice(KICK_SHARES), 1.5 / self.communities), chooser.choice(KICK_TEMPERATURES)
        theta = np.maximum(self.hyperparameters.theta, chooser.choice(KICK_THETAS))
        self.hyperparameters = self.backend.likelihood.kicked(self.hyperparameters.replace(theta=theta), chooser)
        if chooser.random() < SPLIT_KICK_CHANCE:
            labels = self._merge(self._merge(self._anneal(self._split(self.best.labels, share), temperature, 0.5)))
        else:
            labels = self._split(self._merge(self._anneal(self._merge(self.best.labels, 2 * share), temperature, 0.5)))
        return self._offer(self._anneal(labels, 0.8, 0.1), for_long=True)

    def anneal_slowly(self, calls: int) -> None:
        """Make one long anneal, over which the many small communities of a sparse network settle better."""
        labels = self.best.labels
        for temperatures in np.linspace(*SLOW_ANNEAL, calls * (SWEEPS + 1)).reshape(calls, -1):
            labels = self._sweep(labels, temperatures)
        self._offer(self._anneal(self._split(self._merge(labels)), 0.4, 0.1))

    def may_be_too_coarse(self) -> bool:
        """Whether to try a start from single vertices, which finds the many tiny communities that splits miss."""
        arcs, likelihood = self.backend.arcs, self.backend.likelihood
        work, losing = likelihood.fine_start_work(arcs), self.scores.max() < self.structureless()
        if self.backend.parallel:
            return losing and work < FINE_START_WORK_FROM_GPU
        worth_a_try = losing or self.communities > 1.5 * self.first or work < likelihood.cheap_fine_start
        return worth_a_try and work < FINE_START_WORK_PER_ARC * int(np.asarray(arcs.column_starts)[-1])

    def drifting(self) -> bool:
        """Whether the communities are many, and no better than the model's own forms of no structure."""
        return self.communities > MOST_WITHOUT_STRUCTURE and self.scores.max() < self.structureless() + 1

    def finish(self) -> Candidates:
        """Polish, and fall back on one community where that is better."""
        self._offer(self._anneal(self._merge(self.best.labels), 0.0, 0.0), grow=False)
        self._judge(self.best.labels, FINAL_REFIT_STEPS)
        if self.backend.arcs.known is None:
            self._judge(self.backend.place(np.zeros(self.best.labels.shape, np.int32)), FINAL_REFIT_STEPS)
        return jax.device_get(self.best)

    def _judge(self, labels: Array, steps: int) -> None:
        def better() -> Candidates:
            backend = self.backend
            return _better(
                (labels, self.best), backend.arcs, backend.likelihood, backend.priors, steps, capacity=self.capacity
            )

        self.journal.improve(self._place, better)

    def _offer(self, labels: Array, *, grow: bool = True, for_long: bool = False) -> float:
        self._judge(labels, REFIT_STEPS)
        before, (self.hyperparameters, self.scores, communities) = self.scores, self.journal.read(self.best[1:])
        self.communities = int(communities.max())
        self.hyperparameters = self.backend.likelihood.revived(self.hyperparameters, communities, self.backend.vertices)
        capacity = self.backend.capacity_for(self.communities, for_long=for_long)
        if grow and self.capacity is not None and (capacity is None or capacity > self.capacity):
            self._grow(capacity)
        elif grow and self.capacity is not None and not self.backend.parallel:
            self.capacity = capacity  # a CPU's sweep slows with every spare slot of a table
        return float(np.max((self.scores - before) / np.abs(self.scores)))

    def _grow(self, capacity: int | None) -> None:
        if self.drifting():
            return
        room = self.backend.memory.room(capacity)
        if self.backend.parallel and (
            (capacity or 0) > WIDEST_PARALLEL_TABLE or room < self.backend.on_each_device(len(self.scores))
        ):
            raise CpuSearchesBetterError
        self.capacity = capacity

    def _move(self, name: str, step: Callable[..., Array], labels: Array, *shared: Any, **static: Any) -> Array:
        own, capacity = (self.streams.next(), labels, self.hyperparameters), self.capacity
        shared = self.backend.arcs, self.backend.likelihood, *shared
        return self.journal.move(f"{name} {capacity}", lambda: step(own, *shared, capacity=capacity, **static))

    def _anneal(self, labels: Array, hottest: float, coolest: float) -> Array:
        return self._sweep(labels, np.append(np.linspace(hottest, coolest, SWEEPS), 0))

    def _sweep(self, labels: Array, temperatures: np.ndarray) -> Array:
        return self._move("anneal", anneal, labels, self.schedule, temperatures)

    def _merge(self, labels: Array, forced: float = 0.0) -> Array:
        return self._move("merge", regroup, labels, np.float32(forced), move=merge)

    def _split_while_growing(self, labels: Array) -> Array:
        """Split again and again while that adds communities. A round finds only some of the splits that gain."""
        count = self._count(labels)
        for _ in range(MOST_SPLIT_ROUNDS):
            labels = self._split(labels)
            before, count = count, self._count(labels)
            if count < GROWTH_WORTH_A_ROUND * before:
                break
        return labels

    def _count(self, labels: Array) -> int:
        return self.journal.read(np.asarray(labels).max()) + 1

    def _split(self, labels: Array, forced: float = 0.0) -> Array:
        return self._move("split", regroup, labels, np.float32(forced), move=split)


@across_chains
def conformed(labels: Array, arcs: Arcs) -> Array:
    """Each chain's labels, made to respect what is known."""
    return conform(arcs, labels)


@across_chains
def anneal(
    own: tuple, arcs: Arcs, likelihood: Likelihood, schedule: Schedule, temperatures: Array, *, capacity: int | None
) -> Array:
    """One sweep at each temperature. `own` holds a chain's key data, labels and hyperparameters."""
    key_data, labels, hyperparameters = own

    def sweep(labels: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        narrow = hyperparameters.astype(jnp.float32)
        return search_sweep(step[0], labels, arcs, schedule, narrow, step[1], capacity=capacity, likelihood=likelihood)[
            0
        ], None

    return lax.scan(sweep, labels, (jax.random.split(as_key(key_data), len(temperatures)), temperatures))[0]


@across_chains
def regroup(
    own: tuple, arcs: Arcs, likelihood: Likelihood, forced: Array, *, move: Callable[..., Array], capacity: int | None
) -> Array:
    """One round of `merge` or `split`."""
    key_data, labels, hyperparameters = own
    narrow = hyperparameters.astype(jnp.float32)
    return move(as_key(key_data), labels, arcs, narrow, forced, capacity=capacity, likelihood=likelihood)


@across_chains
def _better(
    own: tuple[Array, Candidates],
    arcs: Arcs,
    likelihood: Likelihood,
    priors: Priors,
    steps: Array,
    *,
    capacity: int | None,
) -> Candidates:
    """The better of these labels and the best so far."""
    labels, best = own
    summary = tally(arcs, labels, capacity, likelihood=likelihood)
    hyperparameters, score = maximise(summary, priors, best.hyperparameters, steps)
    offered = Candidates(labels, hyperparameters, score, labels.max() + 1)
    return jax.tree.map(lambda new, old: jnp.where(score > best.log_posterior, new, old), offered, best)
