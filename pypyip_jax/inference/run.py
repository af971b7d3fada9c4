"""A whole run, from its start or from where another stopped: the searches, the chains, and the best partition."""

import functools
import math
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import jax
import numpy as np

from pypyip_jax.inference import hosts, memory
from pypyip_jax.inference.backend import Backend, choose_devices, local_devices
from pypyip_jax.inference.batches import join, rows
from pypyip_jax.inference.chains import Chains, Sampler, Sampling
from pypyip_jax.inference.cycles import CpuSearchesBetterError, first_communities
from pypyip_jax.inference.draws import Draws
from pypyip_jax.inference.journal import Candidates, Trail
from pypyip_jax.inference.problem import Problem
from pypyip_jax.inference.scoring import Partition, score
from pypyip_jax.inference.search import Quest, effort_for, search
from pypyip_jax.inference.settings import INNER_KERNELS, USUAL_CHAINS, Settings

MOST_VERTICES_SAMPLED_APART = 1000
TIE = 1e-4  # nats; the error of maximising is below this
SECONDS_PER_ROUND = 2.0  # what Ctrl-C can lose
SECONDS_PER_SHARED_SEARCH = 30.0  # after which several processes pause, so that the first can save them all
# Maximising values often lie on a boundary, where no chain should start.
START_BOUNDS = {"alpha": (0.1, None), "theta": (0.01, 0.99), "beta": (1e-6, None), "beta_in": (1e-4, None)}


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

    @property
    def draws(self) -> Draws | None:
        """None until there is one."""
        return self.chains.draws if self.chains and self.chains.draws.length else None

    @property
    def drawn(self) -> int:
        """The draws of each chain so far."""
        return self.draws.length if self.draws else 0

    @property
    def sweeps(self) -> int:
        """Of each chain so far, warm-up included."""
        return self.chains.sweeps if self.chains else 0

    @property
    def progress(self) -> tuple[int, int, int]:
        """Of two stages of one run, the later compares as greater."""
        searched = 0 if self.searches is None else int(self.searches.done.sum())
        return self.sweeps, searched, sum(len(trail.steps) for trail in self.trails.values())

    @property
    def finished(self) -> bool:
        """Whether all that the settings ask for is done."""
        searched = not self.trails and (self.searches is None or bool(self.searches.done.all()))
        return searched and (self.skipped_sampling or self.drawn == self.settings.draws)


class Watch(NamedTuple):
    """How a run is followed and ended. None of it changes a draw."""

    # Opens a display for a stage with this much to do, and gives the function that advances it.
    progress: Callable[[str, float], AbstractContextManager[Callable[[float], Any]]] = lambda *_: nullcontext(id)
    milestone: Callable[[], None] = lambda: None  # called when there is something new to save
    deadline: float = math.inf  # by `time.monotonic`


class _PauseError(Exception):
    """Ends a search between two steps, when its time is up."""


class Runner:
    """`go` does the work. `so_far` can be asked at any milestone, and after an interruption."""

    def __init__(
        self, problem: Problem, settings: Settings, earlier: Run | None = None, *, parallel: bool | None = None
    ) -> None:
        self.asked, self.problem, priors, arcs = settings, problem, problem.usable_priors, problem.arcs()
        platform = "cpu" if earlier and earlier.device.endswith("cpu") else settings.device
        devices = choose_devices(arcs, settings.chains or USUAL_CHAINS, platform)
        self.backend = Backend(arcs, devices, priors, sampling=settings.draws != 0, parallel=parallel)
        self.settings = settings.with_defaults(self.backend)
        self._label_bytes = memory.for_labels(
            self.settings.chains or 0, self.settings.draws or 0, self.backend.vertices
        )
        self.searches, self.chains = (earlier.searches, earlier.chains) if earlier else (None, None)
        self.trails = dict(earlier.trails) if earlier else {}
        self.seconds = dict(earlier.seconds) if earlier else {}
        self.skipped_sampling = False
        sides = np.zeros(self.backend.vertices, bool) if problem.sides is None else problem.sides
        self._score = functools.partial(score, arcs, priors)
        background = ThreadPoolExecutor(1)
        self._apart = background.submit(self._score, np.arange(self.backend.vertices, dtype=np.int32))
        self.together = background.submit(self._score, (sides != sides[0]).astype(np.int32))
        background.shutdown(wait=False)

    def bytes_needed(self) -> int:
        """The memory that the fit will take, if it stays within its first capacity."""
        backend, capacity = self.backend, self.backend.capacity_for(first_communities(self.backend))
        chains = backend.at_once(self.settings.chains or 0, capacity)
        return backend.memory.needed(capacity, chains) + self._label_bytes * (backend.device.platform == "cpu")

    def go(self, watch: Watch) -> None:
        """Search and sample until all is done or the deadline has passed."""
        if self.settings.start == "search":
            try:
                self._search(watch)
            except CpuSearchesBetterError:
                self.backend = Backend(
                    self.backend.arcs, local_devices("cpu"), self.backend.priors, sampling=self.asked.draws != 0
                )
                self.settings, self.searches, self.trails = self.asked.with_defaults(self.backend), None, {}
                self._search(watch)
        if self.settings.draws and not self.trails and (self.searches is None or self.searches.done.all()):
            # Chains would only drift towards one community for each vertex, slowly and with nothing to show.
            large = self.searches is not None and self.backend.vertices > MOST_VERTICES_SAMPLED_APART
            found = max(partition.log_posterior for partition in [self.together.result(), *self._searched()])
            self.skipped_sampling = large and not self.backend.held_groups and self._log_posterior_apart() + TIE > found
            if not self.skipped_sampling:
                self._sample(watch)

    def so_far(self) -> Run | None:
        """None until there is a partition to show."""
        trails = {first: trail.placed(jax.device_get) for first, trail in self.trails.copy().items()}
        candidates, chains = self._searched(), self.chains
        candidates += [self._best_of(found) for trail in trails.values() for found in trail.scored()]
        if chains and chains.draws.length:
            candidates.append(self._score(chains.draws.best_labels[chains.draws.traces["lp"].max(axis=1).argmax()]))
        elif chains and not candidates:
            candidates.append(self._score(chains.state["z.labels"][0]))
        if not candidates:
            return None
        best, together = max(candidates, key=lambda partition: partition.log_posterior), self.together.result()
        structure = best.log_posterior > max(self._log_posterior_apart(), together.log_posterior) + TIE
        best = best if structure or self.backend.held_groups else together
        device, skipped = self.backend.description, self.skipped_sampling
        return Run(self.settings, best, structure, skipped, self.searches, chains, device, self.seconds, trails)

    def _log_posterior_apart(self) -> float:
        return self._apart.result().log_posterior

    def _searched(self) -> list[Partition]:
        return [] if self.searches is None else [self._best_of(self.searches.found)]

    def _best_of(self, found: Candidates) -> Partition:
        labels, hyperparameters, log_posterior, _ = rows(found, found.log_posterior.argmax())
        return Partition(labels[: self.backend.vertices], jax.tree.map(float, hyperparameters), float(log_posterior))

    @contextmanager
    def _stage(self, name: str, total: float, watch: Watch) -> Iterator[Callable[[float], None]]:
        began = time.perf_counter()
        try:
            with watch.progress(name, total / jax.process_count()) as advance:
                yield advance
        finally:
            self.seconds = self.seconds | {name: self.seconds.get(name, 0) + time.perf_counter() - began}

    def _search(self, watch: Watch) -> None:
        backend, chains = self.backend, self.settings.chains or 0
        # Batches are cut before the number of communities is known, so allow for a few hundred.
        capacity = backend.capacity_for(200 if backend.parallel and chains > 1 else 1)
        waiting = [batch for batch in backend.batches(chains, capacity) if not self._is_searched(batch)]
        # Another device may have cut the batches elsewhere.
        self.trails = {batch.start: self.trails[batch.start] for batch in waiting if batch.start in self.trails}
        if not waiting:
            return
        effort, processes = effort_for(backend, sampling=bool(self.settings.draws)), jax.process_count()
        quest = Quest(self.settings.seed, effort, self._log_posterior_apart, self.problem.start)
        with self._stage("search", sum(map(len, waiting)), watch) as advance:
            schedule, shown = backend.search_schedule(), dict.fromkeys(waiting, 0.0)

            def show(batch: range, share: float) -> None:
                advance(len(batch) * max(share - shown[batch], 0))
                shown[batch] = max(share, shown[batch])

            def search_batch(batch: range) -> Candidates | Trail | None:
                if time.monotonic() > pause and batch not in waiting[:processes]:
                    return None
                trail, after_work = self.trails.get(batch.start, Trail()), functools.partial(self._step, batch, pause)
                try:
                    return search(backend, schedule, batch, quest, trail, after_work, functools.partial(show, batch))
                except _PauseError:
                    return self.trails[batch.start].placed(jax.device_get)

            def keep(batch: range, outcome: Candidates | Trail | None) -> None:
                self._keep(batch, outcome)
                watch.milestone()

            while waiting:
                pause = min(watch.deadline, time.monotonic() + SECONDS_PER_SHARED_SEARCH if processes > 1 else math.inf)
                backend.share_out(search_batch, waiting, capacity, keep, watch.milestone)
                late = hosts.from_leader(lambda: time.monotonic() > watch.deadline)
                waiting = [batch for batch in waiting if not (late or self._is_searched(batch))]

    def _step(self, batch: range, pause: float, trail: Trail) -> None:
        """Note a step of a search. End the search if the run has stopped, or is late and has something to show."""
        if not self.backend.parallel:  # or else saving would wait for a step that may take a minute
            jax.block_until_ready((trail.labels, trail.bests))
        self.trails[batch.start] = trail
        self.backend.check_running()
        if time.monotonic() > pause and trail.scored():
            raise _PauseError

    def _keep(self, batch: range, outcome: Candidates | Trail | None) -> None:
        if isinstance(outcome, Trail):
            self.trails[batch.start] = outcome
        elif outcome is not None:
            found = outcome._replace(labels=outcome.labels[:, : self.backend.vertices])
            # A chain without a search yet holds a copy of another's, which is not done.
            others = self.searches or rows(Searches(found, np.zeros(1, bool)), np.zeros(self.settings.chains or 0, int))
            before, after = rows(others, slice(batch.start)), rows(others, slice(batch.stop, None))
            self.searches = join([before, Searches(found, np.ones(len(batch), bool)), after])
            self.trails.pop(batch.start, None)

    def _is_searched(self, batch: range) -> bool:
        return self.searches is not None and bool(self.searches.done[batch].all())

    def _sample(self, watch: Watch) -> None:
        backend, settings = self.backend, self.settings
        warmup = settings.warmup or 0
        total = warmup + (settings.draws or 0)
        remaining = total - (self.chains.sweeps if self.chains else 0)
        if remaining <= 0:
            return
        starts, communities = self._starts()
        sampling = Sampling(warmup, settings.split_merge, INNER_KERNELS[settings.hyperparameter_kernel])
        with self._stage("sampling", (settings.chains or 0) * remaining, watch) as advance:
            sampler = Sampler(backend, sampling, settings.chains or 0, backend.capacity_for(communities))
            fresh = sampler.start(settings.seed, starts)
            self.chains = self.chains or fresh
            speed = 0.0  # in sweeps a second

            def next_round() -> int:
                seconds = min(SECONDS_PER_ROUND, watch.deadline - time.monotonic())
                return max(int(speed * seconds), sampler.chunk_length) if seconds > 0 else 0

            while sweeps := min(hosts.from_leader(next_round), total - self.chains.sweeps):
                began = time.perf_counter()
                self.chains = sampler.advance(self.chains, sweeps, advance)
                speed = sweeps / (time.perf_counter() - began)
                watch.milestone()

    def _starts(self) -> tuple[dict[str, np.ndarray], int]:
        """NumPyro's `init_params` by chain, and the most communities that they hold."""
        if self.searches is None:
            return {}, self.backend.most_conforming(math.ceil(math.log(self.backend.vertices)))
        labels, hyperparameters, _, communities = self.searches.found
        starts = {name: np.clip(values, *START_BOUNDS[name]) for name, values in hyperparameters.by_name().items()}
        return starts | {"labels": self.backend.padded(labels)}, int(communities.max())
