"""A whole run: defaults that suit the network and the device, the searches, the chains, and the best partition."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from numpyro.infer import HMC, NUTS

from pypyip_jax.inference.backend import Backend, choose_device, first_device
from pypyip_jax.inference.chains import Draws, Sampling, inside_bounds, sample
from pypyip_jax.inference.cycles import Candidates, CpuSearchesBetterError, evaluate
from pypyip_jax.inference.search import Effort, search
from pypyip_jax.inference.structure import log_posterior_apart
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.density import Hyperparameters

# Opens a progress display for a stage with this much to do, and gives the function that advances it.
Progress = Callable[[str, float], AbstractContextManager[Callable[[float], None]]]

INNER_KERNELS = {"slice": Slice, "nuts": NUTS, "hmc": HMC}
USUAL_CHAINS = 4
KEPT_LABELS = 20_000_000  # over all chains, but at least `FEWEST_KEPT_DRAWS` draws
FEWEST_KEPT_DRAWS = 40
MOST_VERTICES_SAMPLED_APART = 1000
TIE = 1e-4  # nats; the error of maximising is below this


class Settings(NamedTuple):
    """None asks for the default."""

    seed: int = 0
    chains: int | None = None
    draws: int | None = None
    warmup: int | None = None
    start: Literal["search", "random"] = "search"
    hyperparameter_kernel: Literal["slice", "nuts", "hmc"] = "slice"
    device: Literal["cpu", "gpu"] | None = None


class Run(NamedTuple):
    """What a run found. `structure` is false when the best partition lost to a form of no structure."""

    labels: np.ndarray
    hyperparameters: dict[str, float]
    log_posterior: float
    structure: bool
    skipped_sampling: bool
    draws: Draws | None
    settings: Settings  # with the defaults filled in
    device: str
    seconds: dict[str, float]


def run(arcs: Arcs, settings: Settings, progress: Progress, backend: Backend | None = None) -> Run:
    """Search and sample. A search that suits the CPU better starts again there."""
    host = first_device("cpu")
    backend = backend or Backend(arcs, choose_device(arcs, settings.chains or USUAL_CHAINS, settings.device))
    with ThreadPoolExecutor(1) as background:
        apart = background.submit(log_posterior_apart, arcs).result
        try:
            return _Runner(backend, settings, progress, apart).run()
        except CpuSearchesBetterError:
            return _Runner(Backend(arcs, host), settings, progress, apart).run()


def with_defaults(settings: Settings, backend: Backend) -> Settings:
    """Defaults follow the network's size and the kind of device, never the clock or the number of cores."""
    draws = settings.draws
    if draws is None:
        draws = int(np.clip((2e9 if backend.parallel else 8e7) // backend.work // 100 * 100, 200, 1000))
    on_cpu, fewest = (USUAL_CHAINS, USUAL_CHAINS) if draws else (2, 1)
    chains = int(np.clip(4e6 // backend.work, fewest, 8)) if backend.parallel else on_cpu
    warmup = draws // 2 if settings.warmup is None else settings.warmup
    return settings._replace(chains=settings.chains or chains, draws=draws, warmup=warmup if draws else 0)


def effort_for(backend: Backend, *, sampling: bool) -> Effort:
    """A search that starts chains takes about as long as they do. One by itself is about eight times quicker."""
    budget = (1.2e7 if sampling else 1.5e6) * (4 if backend.parallel and sampling else 1)
    return Effort(tolerance=2e-4 if sampling else 5e-4, kicks=int(min(budget // backend.work, 150 if sampling else 40)))


class _Runner:
    def __init__(self, backend: Backend, settings: Settings, progress: Progress, apart: Callable[[], float]) -> None:
        self.backend, self.progress, self.apart = backend, progress, apart
        self.settings = with_defaults(settings, backend)
        self.chains, self.draws, self.warmup = (int(value or 0) for value in self.settings[1:4])
        self.seconds: dict[str, float] = {}

    def run(self) -> Run:
        found = self._search() if self.settings.start == "search" else None
        together = self._evaluate(np.zeros((1, len(self.backend.arcs.degrees)), np.int32))
        candidates = [together] if found is None else [together, found]
        # Chains would only drift towards one community for each vertex, slowly and with nothing to show.
        apart_wins = self.apart() + TIE > float(_best(candidates).log_posterior)
        skipped = found is not None and apart_wins and self.backend.vertices > MOST_VERTICES_SAMPLED_APART
        draws = self._sample(found) if self.draws and not skipped else None
        if draws is not None:
            candidates.append(self._evaluate(draws.best_labels[[draws.traces["lp"].max(axis=1).argmax()]]))
            draws = draws._replace(labels=draws.labels[..., : self.backend.vertices])
        best = _best(candidates)
        structure = float(best.log_posterior) > max(self.apart(), float(together.log_posterior[0])) + TIE
        best = best if structure else _best([together])
        return Run(
            labels=np.asarray(best.labels[: self.backend.vertices]),
            hyperparameters={name: float(value) for name, value in best.hyperparameters._asdict().items()},
            log_posterior=float(best.log_posterior),
            structure=structure,
            skipped_sampling=skipped and not structure and self.draws > 0,
            draws=draws,
            settings=self.settings,
            device=self.backend.device.device_kind,
            seconds=self.seconds,
        )

    @contextmanager
    def _stage(self, name: str, total: float) -> Iterator[Callable[[float], None]]:
        began = time.perf_counter()
        with self.progress(name, total) as advance:
            yield advance
        self.seconds[name] = time.perf_counter() - began

    def _search(self) -> Candidates:
        backend, effort = self.backend, effort_for(self.backend, sampling=self.draws > 0)
        # Batches are cut before the number of communities is known, so allow for a few hundred.
        capacity = backend.capacity_for(200 if backend.parallel and self.chains > 1 else 1)
        batches = backend.batches(self.chains, capacity)
        with self._stage("search", self.chains) as advance:
            schedule = backend.search_schedule()

            def search_batch(chains: range) -> Candidates:
                return search(backend, schedule, chains, self.settings.seed, effort, self.apart, advance)

            return _join(backend.run(search_batch, batches, capacity))

    def _sample(self, found: Candidates | None) -> Draws:
        backend = self.backend
        start = {} if found is None else {"labels": found.labels, **inside_bounds(found.hyperparameters)}
        capacity = backend.capacity_for(1 if found is None else int(found.communities.max()))
        kept = max(KEPT_LABELS // backend.vertices, FEWEST_KEPT_DRAWS)
        inner = INNER_KERNELS[self.settings.hyperparameter_kernel]
        sampling = Sampling(self.warmup, self.draws, -(-self.chains * self.draws // kept), inner)
        batches = backend.batches(self.chains, capacity)
        with self._stage("sampling", self.chains * (self.warmup + self.draws)) as advance:
            schedule = backend.exact_schedule(len(batches[0]))

            def sample_batch(chains: range) -> Draws:
                own = {name: np.asarray(values)[chains] for name, values in start.items()}
                return sample(backend, schedule, chains, self.settings.seed, own, capacity, sampling, advance)

            return _join(backend.run(sample_batch, batches, capacity))

    def _evaluate(self, labels: np.ndarray) -> Candidates:
        capacity, start = self.backend.capacity_for(labels.max() + 1), Hyperparameters(*np.array([[1.0], [0.1], [0.1]]))
        return self.backend.run(lambda labels: evaluate(self.backend, labels, start, capacity), [labels], capacity)[0]


def _join(batches: list[Any]) -> Any:
    return jax.tree.map(lambda *parts: np.concatenate(parts), *batches)


def _best(candidates: list[Candidates]) -> Candidates:
    everything = _join(candidates)
    return jax.tree.map(lambda values: values[everything.log_posterior.argmax()], everything)
