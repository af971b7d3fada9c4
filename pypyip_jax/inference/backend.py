"""Where chains run: side by side on a CPU's cores, or under `vmap` on an accelerator."""

import contextlib
import copy
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from pypyip_jax.errors import InputError
from pypyip_jax.inference import hosts
from pypyip_jax.inference.batches import everywhere
from pypyip_jax.inference.memory import Memory
from pypyip_jax.inference.programs import bound_compiled_code
from pypyip_jax.inference.threads import cores, on_device
from pypyip_jax.kernels.blocks import chromatic_blocks, stale_blocks
from pypyip_jax.kernels.gibbs import Schedule
from pypyip_jax.kernels.sequential import Sequential
from pypyip_jax.model.arcs import Arcs, arc_axis_for
from pypyip_jax.model.hyperparameters import Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.sums import SumsLikelihood
from pypyip_jax.network.network import Network

SMALLEST_CAPACITY = 64
FULLEST_SHARE = 0.8  # of the slots; the rest are for births and splits
ARCS_PER_VERTEX_OF_WORK = 10
# On a CPU, a table wider than the first rung repays its compilation only on this much work.
WORK_FOR_WIDE_TABLES = 2_000_000
WORK_FOR_NARROW_TABLES = 30_000  # likewise for a narrower one, in a fit that samples
WIDEST_CPU_TABLE = 256
LEAST_WORK_FOR_ACCELERATOR = 250_000  # of a sweep of all chains
LEAST_WORK_FOR_PASSES = 2_000_000  # a search makes thousands, each of dozens of launches
SEARCH_BLOCKS = 8
SECONDS_BETWEEN_LOOKS = 0.5  # at the clock, while jobs run
ARCS_PER_BLOCK, VERTICES_PER_BLOCK, MOST_BLOCKS = 500_000, 128, 40


class Backend:
    """A network on this process's devices of one kind, with the schedules and capacities that suit it there."""

    def __init__(
        self,
        arcs: Arcs,
        devices: Sequence[Any],
        likelihood: Likelihood,
        priors: Priors | None = None,
        *,
        sampling: bool = False,
        parallel: bool | None = None,
    ) -> None:
        bound_compiled_code()
        self.device, self.likelihood, self.priors = devices[0], likelihood, likelihood.priors(priors)
        self.parallel = self.device.platform != "cpu" if parallel is None else parallel
        # Threads fill a CPU's cores with one compilation, however many devices it is cut into.
        self.devices = list(devices) if self.parallel else [self.device]
        self.workers = len(self.devices) * jax.process_count()
        self.description = f"{self.workers} × " * (self.workers > 1) + self.device.device_kind
        self.arcs = self.place(arcs)
        self.memory = Memory(self.arcs, likelihood, self.device, sampling)
        self.vertices, self.sampling = int(arcs.vertex_count), sampling
        self.work = work_of(arcs)
        self.held_groups = 0 if arcs.known is None else int(np.max(arcs.known.groups)) + 1
        self._stopping = threading.Event()

    def for_model(self, likelihood: Likelihood) -> Backend:
        """The same network, devices and jobs under another model, with the priors that the two have in common."""
        other, common = (
            copy.copy(self),
            {name: vars(self.priors)[name] for name in vars(self.priors).keys() & likelihood.declared},
        )
        other.likelihood, other.priors = likelihood, likelihood.priors(Priors(**common))
        return other

    def place(self, tree: Any) -> Any:
        """Copy a pytree to each device."""
        return jax.device_put(tree, everywhere(self.devices))

    def on_each_device(self, chains: int) -> int:
        """Chains per device in a batch of this many, rounded up."""
        return -(-chains // len(self.devices))

    def padded(self, labels: Any) -> np.ndarray:
        """Labels by chain, as long as the compiled code takes them."""
        return np.pad(labels.astype(np.int32), [(0, 0), (0, len(self.arcs.degrees) - labels.shape[1])])

    def most_conforming(self, communities: int) -> int:
        """The most communities that result when this many are made to respect held labels and sides."""
        return communities if self.arcs.known is None else 2 * communities + self.held_groups

    def capacity_for(self, communities: int, *, for_long: bool = False) -> int | None:
        """A capacity that holds this many communities with room to spare, or None for an unbounded store.

        One that will serve `for_long` is worth compiling narrower.
        """
        if self.links_inward and not (self.parallel and self.sampling):
            return None  # a vertex then scores its neighbours' communities alone
        narrow = for_long and self.sampling and not self.parallel and self.work > WORK_FOR_NARROW_TABLES
        capacity = SMALLEST_CAPACITY // 2 if narrow else SMALLEST_CAPACITY
        while communities > FULLEST_SHARE * capacity:
            capacity *= 2
        if self.parallel:
            return capacity
        widest = WIDEST_CPU_TABLE if self.work > WORK_FOR_WIDE_TABLES else SMALLEST_CAPACITY
        return capacity if capacity <= widest and self.memory.room(capacity) > 1 else None

    @property
    def links_inward(self) -> bool:
        """Whether the model's clusters move: in the multilevel search, which needs no schedule, and in the chains."""
        return isinstance(self.likelihood, SumsLikelihood) and self.likelihood.links_inward

    @property
    def searches_in_passes(self) -> bool:
        """Whether the multilevel search moves all clusters at once on this device, and not in turn on the CPU."""
        return self.parallel and self.work >= LEAST_WORK_FOR_PASSES

    def search_schedule(self) -> Schedule:
        """The search's schedule: the fastest, which may be approximate."""
        if not self.parallel or self.links_inward:
            return Sequential()
        return self.place(stale_blocks(self.arcs, SEARCH_BLOCKS, likelihood=self.likelihood))

    def exact_schedule(self, chains: int) -> Schedule:
        """The fastest exact schedule for this many chains at once."""
        if not self.parallel:
            return Sequential()
        blocks = blocks_for(self.arcs, self.on_each_device(chains))
        return self.place(chromatic_blocks(self.arcs, blocks, likelihood=self.likelihood))

    def batches(self, chains: int, capacity: int | None) -> list[range]:
        """The chains that run together in one compiled call."""
        room = self.memory.require(capacity)
        # Half the room is kept for the capacity to double.
        count = -(-chains // (max(room // 2, 1) * self.workers)) * jax.process_count() if self.parallel else chains
        return [range(part[0], part[-1] + 1) for part in np.array_split(np.arange(chains), min(count, chains))]

    def at_once(self, chains: int, capacity: int | None) -> int:
        """How many of these chains run at the same time."""
        if self.parallel:
            return self.on_each_device(len(self.batches(chains, capacity)[0]))
        return min(chains, cores(), self.memory.require(capacity))

    def run[Job, Result](
        self,
        function: Callable[[Job], Result],
        jobs: Sequence[Job],
        capacity: int | None,
        on_result: Callable[[Job, Result], None] = lambda *_: None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> list[Result]:
        """Do the jobs, side by side on a CPU, with 64-bit types enabled.

        The caller's thread runs `on_result` for each, and `meanwhile` now and then as it waits.
        """
        workers = 1 if self.parallel else max(self.at_once(len(jobs), capacity), 1)
        self._stopping.clear()
        pool, interrupted = ThreadPoolExecutor(workers), False
        finished: queue.SimpleQueue[Future] = queue.SimpleQueue()
        try:
            futures = {pool.submit(on_device, self.device, function, job): job for job in jobs}
            for future in futures:
                future.add_done_callback(finished.put)
            for _ in futures:
                future = _next_of(finished, meanwhile)
                on_result(futures[future], future.result())
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            self._stopping.set()
            # A compiled step can take longer than a scheduler allows for saving.
            pool.shutdown(wait=not interrupted, cancel_futures=True)
        return [future.result() for future in futures]

    def share_out[Job, Result](
        self,
        function: Callable[[Job], Result],
        jobs: Sequence[Job],
        capacity: int | None,
        on_result: Callable[[Job, Result], None] = lambda *_: None,
        meanwhile: Callable[[], None] = lambda: None,
    ) -> list[Result]:
        """Do the jobs as `run` does, with each process taking its share and getting every result."""
        if (processes := jax.process_count()) == 1:
            return self.run(function, jobs, capacity, on_result, meanwhile)
        own = jobs[jax.process_index() :: processes]
        shares = hosts.from_each(lambda: self.run(function, own, capacity, meanwhile=meanwhile))
        results = [shares[place % processes][place // processes] for place in range(len(jobs))]
        for job, result in zip(jobs, results, strict=True):
            on_result(job, result)
        return results

    def check_running(self) -> None:
        """End a job early after Ctrl-C, or after another job failed."""
        if self._stopping.is_set():
            raise CancelledError


def work_of(arcs: Arcs) -> int:
    """The cost of one sweep, in arcs."""
    return len(arcs.heads) + ARCS_PER_VERTEX_OF_WORK * int(arcs.vertex_count)


def most_work_of(network: Network) -> int:
    """A bound on `work_of` the network's arcs, under any model and options."""
    arcs = arc_axis_for(2 * sum(links.nnz for links in network.layers.values()))
    return arcs + ARCS_PER_VERTEX_OF_WORK * len(network.names)


def choose_devices(arcs: Arcs, chains: int, platform: str | None) -> Sequence[Any]:
    """The devices of this platform. By default JAX's own, unless a CPU would finish while a GPU compiled."""
    if platform is None and work_of(arcs) * chains >= LEAST_WORK_FOR_ACCELERATOR:
        [default] = arcs.degrees.devices()
        # A device that the user made the default is taken alone.
        return [default] if jax.config.values["jax_default_device"] is not None else local_devices(default.platform)
    return local_devices(platform or "cpu")


def local_devices(platform: str) -> Sequence[Any]:
    """This process's devices of one platform, or a message. Every fit needs the CPU, even one on a GPU."""
    try:
        return jax.local_devices(backend=platform)
    except RuntimeError:
        remedy = "Add cpu to JAX_PLATFORMS" if platform == "cpu" else "Install the `cuda` extra, or leave `device` out"
        raise InputError(f"JAX finds no {platform.upper()}. {remedy}.") from None


def blocks_for(arcs: Arcs, chains: int) -> int:
    """The number of blocks. More need fewer corrections, but each must fill the device and hold the heaviest vertex."""
    heaviest = int(np.diff(np.asarray(arcs.by_head.starts)).max())
    by_work, by_vertices = len(arcs.heads) * chains // ARCS_PER_BLOCK, len(arcs.degrees) // VERTICES_PER_BLOCK
    return max(min(by_work, by_vertices, len(arcs.heads) // max(heaviest, 1), MOST_BLOCKS), 1)


def _next_of(finished: queue.SimpleQueue[Future], meanwhile: Callable[[], None]) -> Future:
    while True:
        with contextlib.suppress(queue.Empty):
            return finished.get(timeout=SECONDS_BETWEEN_LOOKS)
        meanwhile()
