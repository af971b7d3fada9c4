"""Run chains in chunks, replaying any chunk that ran out of slots."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array

from pypyip_jax.inference import memory
from pypyip_jax.inference.backend import Backend, Streams, across_chains, as_key
from pypyip_jax.kernels.gibbs import Schedule
from pypyip_jax.kernels.joint import PartitionGibbs, PartitionGibbsState
from pypyip_jax.kernels.sequential import Sequential
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.density import Hyperparameters

STAGE = 1
LONGEST_CHUNK = 50
# The work of a chunk, in arcs: about a tenth of a second on a CPU core, and on a GPU.
CHUNK_WORK = {False: 4_000_000, True: 200_000_000}


class Sampling(NamedTuple):
    """What every chain of a fit does."""

    warmup: int
    draws: int
    keep_every: int  # of the draws, for their labels
    inner: Callable[..., Any] = Slice
    sweep_dtype: Any = np.float32


class Draws(NamedTuple):
    """Every array has a first axis of chains."""

    traces: dict[str, np.ndarray]  # by draw
    labels: np.ndarray  # by kept draw and vertex
    best_labels: np.ndarray  # of the draw with the highest lp


def sample(
    backend: Backend,
    schedule: Schedule,
    chains: range,
    seed: int,
    start: dict[str, np.ndarray],
    capacity: int | None,
    sampling: Sampling,
    advance: Callable[[float], None],
) -> Draws:
    """Run a batch of chains from `start`, which holds NumPyro's `init_params` by chain."""
    # The slice sampler does not adapt, so its compiled code serves any length of warm-up.
    adapting = 0 if sampling.inner is Slice else sampling.warmup
    kernel = {"inner": sampling.inner, "sweep_dtype": sampling.sweep_dtype, "num_warmup": adapting}
    length = int(np.clip(CHUNK_WORK[backend.parallel] // (backend.work * len(chains)), 1, LONGEST_CHUNK))
    state = _start((Streams(seed, STAGE, chains).next(), start), backend.arcs, capacity=capacity, **kernel)
    recorder = _Recorder(len(chains), len(backend.arcs.degrees), sampling)

    for first in range(-sampling.warmup, sampling.draws, length):
        backend.check_running()
        sweeps, chunk_schedule = min(length, sampling.draws - first), schedule
        while True:
            end, record = _chunk(
                state, backend.arcs, chunk_schedule, sweeps, length=length, capacity=capacity, **kernel
            )
            if capacity is None or not np.any(jax.device_get(end.overflow)):
                break
            # Fresh noise here would favour chunks with few communities. The same noise gives the very same draws.
            capacity = backend.capacity_for(capacity)
            memory.require(backend.arcs, backend.device, capacity, len(chains))
            if capacity is None:
                chunk_schedule = Sequential(slots_per_tick=math.inf)
        state = end
        recorder.add(first, sweeps, jax.device_get(record))
        advance(sweeps * len(chains))
    return recorder.draws


def inside_bounds(hyperparameters: Hyperparameters) -> dict[str, np.ndarray]:
    """Maximising values often lie on a boundary, where no chain should start."""
    alpha, theta, beta = hyperparameters
    return {"alpha": np.maximum(alpha, 0.1), "theta": np.clip(theta, 0.01, 0.99), "beta": np.asarray(beta)}


class _Recorder:
    """Copies what is kept of each chunk into arrays that are allocated once."""

    def __init__(self, chains: int, vertices: int, sampling: Sampling) -> None:
        self.sampling, self.best_lp = sampling, np.full(chains, -np.inf)
        kept = -(-sampling.draws // sampling.keep_every)
        self.draws = Draws({}, np.empty((chains, kept, vertices), np.int32), np.zeros((chains, vertices), np.int32))

    def add(self, first: int, sweeps: int, record: dict[str, np.ndarray]) -> None:
        numbers = np.arange(max(first, 0), first + sweeps)
        if not len(numbers):
            return
        record = {name: values[:, numbers[0] - first : sweeps] for name, values in record.items()}
        labels, chains = record.pop("labels"), np.arange(len(self.best_lp))
        for name, values in record.items():
            if name not in self.draws.traces:
                self.draws.traces[name] = np.empty((len(chains), self.sampling.draws), values.dtype)
            self.draws.traces[name][:, numbers] = values
        kept = numbers % self.sampling.keep_every == 0
        self.draws.labels[:, numbers[kept] // self.sampling.keep_every] = labels[:, kept]
        best = record["lp"].argmax(axis=1)
        better = record["lp"][chains, best] > self.best_lp
        self.best_lp[better], self.draws.best_labels[better] = (
            record["lp"][chains, best][better],
            labels[chains, best][better],
        )


@across_chains
def _start(own: tuple, arcs: Arcs, **kernel: Any) -> PartitionGibbsState:
    key_data, start = own
    return PartitionGibbs(**kernel).init(as_key(key_data), kernel["num_warmup"], start, (arcs,))


@across_chains
def _chunk(
    state: PartitionGibbsState, arcs: Arcs, schedule: Schedule, sweeps: Array, *, length: int, **kernel: Any
) -> tuple[PartitionGibbsState, dict[str, Array]]:
    def recorded(state: PartitionGibbsState) -> dict[str, Array]:
        return state.z | state.statistics._asdict()

    def step(index: Array, carry: tuple) -> tuple:
        state = PartitionGibbs(**kernel).sample(carry[0], (arcs, schedule))
        return state, jax.tree.map(lambda rows, row: rows.at[index].set(row), carry[1], recorded(state))

    empty = jax.tree.map(lambda row: jnp.zeros((length, *row.shape), row.dtype), recorded(state))
    return lax.fori_loop(0, sweeps, step, (state, empty))
