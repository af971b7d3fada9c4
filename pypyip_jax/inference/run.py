"""A whole run, from its start or from where another stopped: the searches, the chains, and the best partition."""

import functools
import math
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from concurrent.futures import CancelledError, Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple

import jax
import numpy as np

from pypyip_jax.inference import hosts, memory
from pypyip_jax.inference.backend import SECONDS_BETWEEN_LOOKS, Backend, choose_devices, local_devices
from pypyip_jax.inference.batches import Streams, join, rows
from pypyip_jax.inference.chains import INNER_KERNELS, Sampler, Sampling
from pypyip_jax.inference.cycles import CpuSearchesBetterError, first_communities
from pypyip_jax.inference.journal import Candidates, Trail
from pypyip_jax.inference.length import with_defaults
from pypyip_jax.inference.multilevel import loosened
from pypyip_jax.inference.problem import Problem
from pypyip_jax.inference.record import Partition, Run, Searches
from pypyip_jax.inference.scoring import best_structureless, score
from pypyip_jax.inference.scouting import FEWEST_VERTICES, rounds_for
from pypyip_jax.inference.search import SearchSettings, effort_for, search
from pypyip_jax.inference.settings import USUAL_CHAINS, Settings
from pypyip_jax.inference.threads import in_background, on_device
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.likelihood import Likelihood

MOST_VERTICES_SAMPLED_APART = 1000
WORK_OF_A_LONG_STEP = 2_000_000  # arcs in a sweep, from which a step of the search takes a CPU a second
LOOSENING_STAGE = 4  # names a stream of keys
TIE = 1e-4  # nats; the error of maximising is below this
SECONDS_PER_ROUND = 2.0  # what Ctrl-C can lose
SECONDS_PER_SHARED_SEARCH = 30.0  # after which several processes pause, so that the first can save them all


class Monitor(NamedTuple):
    """How a run is followed and ended. None of it changes a draw."""

    # Opens a display for a stage with this much to do, and gives the function that advances it.
    progress: Callable[[str, float], AbstractContextManager[Callable[[float], Any]]] = lambda *_: nullcontext(id)
    milestone: Callable[[], None] = lambda: None  # called when there is something new to save
    deadline: float = math.inf  # by `time.monotonic`


class _PauseError(Exception):
    """Ends a search between two steps, when its time is up."""


class Runner:
    """One run of one problem. `go` does the work; `so_far` can be asked at any milestone, or after an interruption."""

    choosing = False  # whether another model may yet take this one's place
    choice: str | None = None  # why this one was taken
    _abandoned = False  # whether nobody waits for its work in the background any more

    def __init__(
        self,
        problem: Problem,
        settings: Settings,
        earlier: Run | None = None,
        *,
        parallel: bool | None = None,
        arcs: Arcs | None = None,
    ) -> None:
        self.asked, self.problem, priors = settings, problem, problem.usable_priors
        self.arcs = arcs = arcs or problem.arcs()
        platform = "cpu" if earlier and earlier.device.endswith("cpu") else settings.device
        devices = choose_devices(arcs, settings.chains or USUAL_CHAINS, platform)
        self.backend = Backend(
            arcs, devices, problem.likelihood, priors, sampling=settings.draws != 0, parallel=parallel
        )
        self.settings = with_defaults(settings, self.backend)
        most_draws = max(self.settings.draws or 0, self.settings.most_draws or 0)
        self._label_bytes = memory.for_labels(self.settings.chains or 0, most_draws, self.backend.vertices)
        self.searches, self.chains = (earlier.searches, earlier.chains) if earlier else (None, None)
        self.trails = dict(earlier.trails) if earlier else {}
        self.seconds = dict(earlier.seconds) if earlier else {}
        self.skipped_sampling = False

    def under(self, model: Likelihood) -> Runner:
        """A fresh run of the same network and settings under another model."""
        problem = self.problem.under(model)
        other = Runner(problem, self.asked, arcs=self.arcs if problem.evidence is self.problem.evidence else None)
        other.choosing, other.choice = self.choosing, self.choice
        return other

    @functools.cached_property
    def _no_structure(self) -> tuple[Future[float], Future[Partition]]:
        """The scores that structure must beat. Asking starts them in the background, where they compile."""
        problem = self.problem
        sides = np.zeros(self.backend.vertices, bool) if problem.sides is None else problem.sides
        own_forms = in_background(best_structureless, self.backend.arcs, problem.likelihood, problem.priors)
        return own_forms, in_background(self._score, (sides != sides[0]).astype(np.int32))

    @functools.cached_property
    def _rehearsal(self) -> Future | None:
        """On a small network, compile the chains beside the search. Their shapes then do not depend on its result."""
        backend = self.backend
        is_foreseen = backend.links_inward and not backend.parallel and backend.vertices < FEWEST_VERTICES
        if not (self.settings.draws and is_foreseen) or (self.choosing and self.problem.network.two_mode):
            return None
        apart = Backend(backend.arcs, backend.devices, backend.likelihood, backend.priors)  # whose jobs end apart
        sampler = Sampler(apart, self._sampling(scouting=0), 1, None)
        starts = {name: np.array([own.start]) for name, own in backend.likelihood.declared.items()}
        starts["labels"] = backend.padded(np.zeros((1, 1)))
        return in_background(on_device, backend.device, sampler.rehearse, starts)

    def _score(self, labels: np.ndarray) -> Partition:
        return score(self.backend.arcs, self.backend.likelihood, self.backend.priors, labels)

    def _structureless(self) -> float:
        return self._no_structure[0].result()

    @property
    def together(self) -> Partition:
        """One community for all, or for each side."""
        return self._no_structure[1].result()

    @property
    def searched(self) -> bool:
        """Whether every search has ended."""
        return not self.trails and (self.searches is None or bool(self.searches.done.all()))

    def gain(self) -> float:
        """The log posterior of the searches' best partition, less that of no structure."""
        [found] = self._searched()
        return found.log_posterior - max(self._structureless(), self.together.log_posterior)

    def bytes_needed(self) -> int:
        """The memory that the fit will take, if it stays within its first capacity."""
        backend, capacity = self.backend, self.backend.capacity_for(first_communities(self.backend))
        chains = backend.at_once(self.settings.chains or 0, capacity)
        return backend.memory.needed(capacity, chains) + self._label_bytes * (backend.device.platform == "cpu")

    def go(self, monitor: Monitor) -> None:
        """Search and sample until all is done or the deadline has passed."""
        self.search(monitor)
        if self.settings.draws and self.searched:
            # Chains would only drift towards one community for each vertex, slowly and with nothing to show.
            large = self.searches is not None and self.backend.vertices > MOST_VERTICES_SAMPLED_APART
            drifts = large and self._structureless() > self.together.log_posterior + TIE and self.gain() < TIE
            self.skipped_sampling = drifts and not self.backend.held_groups
            if not self.skipped_sampling:
                self._sample(monitor)

    def search(self, monitor: Monitor, climbs: int | None = None) -> None:
        """Search until all is done or the deadline has passed, or else pause the first search after some `climbs`."""
        if climbs is None or self.backend.links_inward:  # which needs the same programs
            _ = self._no_structure
        if self.settings.start != "search":
            return
        _ = self._rehearsal
        try:
            self._search(monitor, climbs)
        except CpuSearchesBetterError:
            backend, sampling = self.backend, self.asked.draws != 0
            self.backend = Backend(
                backend.arcs, local_devices("cpu"), backend.likelihood, backend.priors, sampling=sampling
            )
            self.settings, self.searches, self.trails = with_defaults(self.asked, self.backend), None, {}
            self._search(monitor, climbs)

    def glance(self, monitor: Monitor, climbs: int) -> Partition | None:
        """The partition after the search's first climbs, from which `search` can go on; None if time ran out."""
        if self.searches is None and self.trails.get(0, Trail()).judgements <= climbs:
            self.search(monitor, climbs)
        if self.searches is not None:
            return self._searched()[0]
        trail = self.trails[0].placed(jax.device_get)
        return self._best_of(trail.bests[0]) if trail.judgements > climbs else None

    @contextmanager
    def glancing(self, monitor: Monitor, climbs: int) -> Iterator[Callable[[], Partition | None]]:
        """Begin a `glance` in the background, and give the function that waits for it. It ends with the block."""
        shares = list[float]()
        quiet = Monitor(lambda *_: nullcontext(shares.append), deadline=monitor.deadline)
        found = in_background(self.glance, quiet, climbs)

        def wait() -> Partition | None:
            with monitor.progress(f"trying {self.problem.model.name}", 1) as advance:
                while True:
                    is_done = futures.wait([found], SECONDS_BETWEEN_LOOKS).done
                    advance(sum(shares.pop() for _ in range(len(shares))))
                    if is_done:
                        return found.result()
                    monitor.milestone()

        try:
            yield wait
        finally:
            self._abandoned = not found.done()

    def so_far(self) -> Run | None:
        """The run as it stands, or None until there is a partition to show."""
        trails = {first: trail.placed(jax.device_get) for first, trail in self.trails.copy().items()}
        candidates, chains = self._searched(), self.chains
        candidates += [self._best_of(found) for trail in trails.values() for found in trail.scored()]
        if chains and chains.draws.length:
            candidates.append(self._score(chains.draws.best_labels[chains.draws.traces["lp"].max(axis=1).argmax()]))
        elif chains and not candidates:
            candidates.append(self._score(chains.state["z.labels"][0]))
        if not candidates:
            return None
        best, together = max(candidates, key=lambda partition: partition.log_posterior), self.together
        structure = best.log_posterior > max(self._structureless(), together.log_posterior) + TIE
        best = best if structure or self.backend.held_groups else together
        device, skipped = self.backend.description, self.skipped_sampling
        stages = self.searches, chains, device, self.seconds, trails, self.choosing
        return Run(self.settings, best, structure, skipped, *stages)

    def _searched(self) -> list[Partition]:
        return [] if self.searches is None else [self._best_of(self.searches.found)]

    def _best_of(self, found: Candidates) -> Partition:
        labels, hyperparameters, log_posterior, _ = rows(found, found.log_posterior.argmax())
        return Partition(labels[: self.backend.vertices], jax.tree.map(float, hyperparameters), float(log_posterior))

    @contextmanager
    def _stage(self, name: str, total: float, monitor: Monitor, title: str = "") -> Iterator[Callable[[float], None]]:
        began = time.perf_counter()
        try:
            with monitor.progress(title or name, total / jax.process_count()) as advance:
                yield advance
        finally:
            self.seconds = self.seconds | {name: self.seconds.get(name, 0) + time.perf_counter() - began}

    def _search(self, monitor: Monitor, climbs: int | None) -> None:
        backend, chains = self.backend, self.settings.chains or 0
        # Batches are cut before the number of communities is known, so allow for a few hundred.
        capacity = backend.capacity_for(200 if backend.parallel and chains > 1 else 1)
        waiting = [batch for batch in backend.batches(chains, capacity) if not self._is_searched(batch)]
        # Another device may have cut the batches elsewhere.
        self.trails = {batch.start: self.trails[batch.start] for batch in waiting if batch.start in self.trails}
        glances = climbs is not None
        if not (waiting := waiting[:1] if glances else waiting):
            return
        effort, processes = effort_for(backend, sampling=bool(self.settings.draws)), jax.process_count()
        settings = SearchSettings(self.settings.seed, effort, self._structureless, self.problem.start)
        title = f"{'trying' if glances else 'search,'} {self.problem.model.name}" * self.choosing
        with self._stage("search", sum(map(len, waiting)), monitor, title) as advance:
            schedule, shown = backend.search_schedule(), dict.fromkeys(waiting, 0.0)

            def show(batch: range, share: float) -> None:
                advance(len(batch) * max(share - shown[batch], 0))
                shown[batch] = max(share, shown[batch])

            def search_batch(batch: range) -> Candidates | Trail | None:
                if time.monotonic() > pause and batch not in waiting[:processes]:
                    return None
                trail = self.trails.get(batch.start, Trail())
                after_work = functools.partial(self._step, batch, pause, climbs)
                try:
                    return search(backend, schedule, batch, settings, trail, after_work, functools.partial(show, batch))
                except _PauseError:
                    return self.trails[batch.start].placed(jax.device_get)

            def keep(batch: range, outcome: Candidates | Trail | None) -> None:
                self._keep(batch, outcome)
                monitor.milestone()

            while waiting:
                turn = SECONDS_PER_SHARED_SEARCH if processes > 1 and not glances else math.inf
                pause = min(monitor.deadline, time.monotonic() + turn)
                backend.share_out(search_batch, waiting, capacity, keep, monitor.milestone)
                late = hosts.from_leader(lambda: time.monotonic() > monitor.deadline)
                if glances and not late:
                    show(waiting[0], 1)
                waiting = [batch for batch in waiting if not (late or glances or self._is_searched(batch))]

    def _step(self, batch: range, pause: float, climbs: int | None, trail: Trail) -> None:
        """Note a step of a search. End the search if the run has stopped, or is late and has something to show."""
        if self.backend.work > WORK_OF_A_LONG_STEP and not self.backend.parallel:  # or else saving would wait for it
            jax.block_until_ready((trail.labels, trail.bests))
        self.trails[batch.start] = trail
        self.backend.check_running()
        if self._abandoned:
            raise CancelledError
        if (time.monotonic() > pause and trail.scored()) or (climbs is not None and trail.judgements > climbs):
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

    def _sample(self, monitor: Monitor) -> None:
        backend, settings = self.backend, self.settings
        warmup = settings.warmup or 0
        total = warmup + (settings.draws or 0)
        remaining = total - (self.chains.sweeps if self.chains else 0)
        if remaining <= 0:
            return
        starts, communities = self._starts()
        scouting = 0
        if self.searches is not None and settings.split_merge:
            scouting = rounds_for(backend, settings.chains or 0, warmup, int(self.searches.found.communities.max()))
        sampling = self._sampling(scouting)
        with self._stage("sampling", (settings.chains or 0) * remaining, monitor) as advance:
            sampler = Sampler(backend, sampling, settings.chains or 0, backend.capacity_for(communities, for_long=True))
            fresh = sampler.start(settings.seed, starts)
            self.chains = self.chains or fresh
            speed = 0.0  # in sweeps a second

            def next_round() -> int:
                seconds = min(SECONDS_PER_ROUND, monitor.deadline - time.monotonic())
                fewest = 1 if self.chains and self.chains.sweeps < scouting else sampler.chunk_length
                return max(int(speed * seconds), fewest) if seconds > 0 else 0

            while sweeps := min(hosts.from_leader(next_round), total - self.chains.sweeps):
                began = time.perf_counter()
                self.chains = sampler.advance(self.chains, sweeps, advance)
                speed = sweeps / (time.perf_counter() - began)
                monitor.milestone()

    def _sampling(self, scouting: int) -> Sampling:
        settings = self.settings
        inner = INNER_KERNELS[settings.hyperparameter_kernel]
        return Sampling(settings.warmup or 0, settings.split_merge, inner, scouting=scouting)

    def _starts(self) -> tuple[dict[str, np.ndarray], int]:
        """NumPyro's `init_params` by chain, and the most communities that they hold."""
        if self.searches is None:
            return {}, self.backend.most_conforming(math.ceil(math.log(self.backend.vertices)))
        labels, hyperparameters = np.asarray(self.searches.found.labels), self.searches.found.hyperparameters
        if self.backend.links_inward:
            streams = Streams(self.settings.seed, LOOSENING_STAGE, range(len(labels)))
            labels = loosened(self.backend, self.searches.found, streams)
        declared = self.problem.likelihood.declared
        starts = {name: np.clip(getattr(hyperparameters, name), *declared[name].start_range) for name in declared}
        return starts | {"labels": self.backend.padded(labels)}, int(labels.max()) + 1
