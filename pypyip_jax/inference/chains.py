"""Advance chains. Their draws do not depend on where a run is cut into rounds, stopped or resumed."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer import HMC, NUTS

from pypyip_jax.errors import InputError
from pypyip_jax.inference import chunks
from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.batches import Streams, as_key, join, rows
from pypyip_jax.inference.draws import Draws
from pypyip_jax.inference.record import Chains
from pypyip_jax.inference.routes import Atlas
from pypyip_jax.inference.scouting import LOOK, Scout
from pypyip_jax.kernels.gibbs import Schedule
from pypyip_jax.kernels.joint import PartitionGibbsState
from pypyip_jax.kernels.sequential import Sequential
from pypyip_jax.kernels.slice import Slice

STAGE = 1
JUMPS_PER_DRAW = 3
INNER_KERNELS = {"slice": Slice, "nuts": NUTS, "hmc": HMC}
LONGEST_CHUNK = 50
# The work of a chunk, in arcs: about a tenth of a second on a CPU core, and on a GPU.
CHUNK_WORK = {False: 4_000_000, True: 200_000_000}
# A split-merge move costs several sweeps, so larger networks get fewer.
WORK_PER_SPLIT_MERGE, RAREST_SPLIT_MERGE = {False: 6_000, True: 200_000}, 10


class Sampling(NamedTuple):
    """What every chain of a fit does."""

    warmup: int
    split_merge: bool = True
    inner: Callable[..., Any] = Slice
    sweep_dtype: Any = np.float32
    scouting: int = 0  # rounds


class Sampler:
    """Runs the chains of one fit on one back end."""

    def __init__(self, backend: Backend, sampling: Sampling, chains: int, capacity: int | None) -> None:
        self.backend, self.sampling, self.capacity = backend, sampling, capacity
        self.batches = backend.batches(chains, capacity)
        self.schedule = backend.exact_schedule(len(self.batches[0]))
        work = backend.work * backend.on_each_device(len(self.batches[0]))
        shortest = LOOK if sampling.scouting else 1
        self.chunk_length = int(np.clip(CHUNK_WORK[backend.parallel] // work, shortest, LONGEST_CHUNK))
        self.mix = mix_for(backend) if sampling.split_merge else chunks.Mix(None, None, 0)
        # The slice sampler does not adapt, so its compiled code serves any length of warm-up.
        adapting = 0 if sampling.inner is Slice else sampling.warmup
        self.scouting_schedule = backend.search_schedule() if sampling.scouting else None
        self.target = backend.arcs, backend.likelihood, backend.priors
        self.kernel = {"inner": sampling.inner, "sweep_dtype": sampling.sweep_dtype, "num_warmup": adapting}

    def start(self, seed: int, starts: dict[str, np.ndarray]) -> Chains:
        """New chains, from NumPyro's `init_params` by chain. This also tells `advance` the form of a state."""

        def start_batch(batch: range) -> PartitionGibbsState:
            own = Streams(seed, STAGE, batch).next(), rows(starts, batch)
            return chunks.start(own, *self.target, capacity=self.capacity, **self.kernel)

        chains, states = self.batches[-1].stop, self.backend.run(start_batch, self.batches, self.capacity)
        self._form, self._seed = states[0], seed
        state = join(list(map(_leaves, states)))
        if self.sampling.scouting:
            state |= Atlas.empty(chains, len(self.backend.arcs.degrees)).leaves()
        return Chains(0, state, np.full(chains, self.capacity or 0), Draws.none(chains, self.backend.vertices))

    def rehearse(self, starts: dict[str, np.ndarray]) -> None:
        """Compile what chains with such `starts` will need, unless they scout."""
        state = self._restore(self.start(0, starts).state)
        self._call((state, None), self.capacity, self.schedule, self.mix, 0, 0)

    def advance(self, chains: Chains, sweeps: int, report: Callable[[float], None]) -> Chains:
        """Run the chains for this many more sweeps."""
        first, end, warmup = chains.sweeps, chains.sweeps + sweeps, self.sampling.warmup

        def advance_batch(batch: range) -> tuple:
            saved, draws = rows(chains.state, batch), chains.draws.of(batch)
            state, capacity, done = self._restore(saved), int(chains.capacities[batch[0]]) or None, first
            atlas = Atlas.from_leaves(saved)  # chains that began without one go on without
            while done < end:
                self.backend.check_running()
                sweeps = min(self.chunk_length, end - done)
                if atlas and done < self.sampling.scouting:
                    walk = functools.partial(self._walk, atlas, capacity)
                    scout = Scout(self.backend, self.scouting_schedule, capacity, walk)
                    (state, atlas), sweeps = scout.round(state, atlas, self._seed, batch, done), 1
                state, capacity, record = self._run_chunk(state, atlas, capacity, done, sweeps)
                draws = draws.extended({name: values[:, max(warmup - done, 0) :] for name, values in record.items()})
                report(record["lp"].size)
                done += record["lp"].shape[1]
            return _leaves(state) | (atlas.leaves() if atlas else {}), np.full(len(batch), capacity or 0), draws

        widest = int(chains.capacities.max()) or None
        states, capacities, draws = zip(*self.backend.share_out(advance_batch, self.batches, widest), strict=True)
        return Chains(end, join(states), join(capacities), Draws.join(draws))

    def _run_chunk(
        self, state: Any, atlas: Atlas | None, capacity: int | None, done: int, sweeps: int
    ) -> tuple[Any, int | None, dict]:
        """Run up to this many sweeps in one compiled call. The capacity grows at the very sweep that needs it."""
        backend, schedule = self.backend, self.schedule
        while True:
            end, record = self._call((state, atlas), capacity, schedule, self.mix, done, sweeps)
            overflow = record.pop("overflow").max(axis=0)
            if not overflow.any():
                return end, capacity, record
            if not overflow[0]:
                sweeps = int(overflow.argmax())
                continue
            # Fresh noise here would favour sweeps with few communities. The same noise gives the very same draw.
            capacity, sweeps = backend.capacity_for(capacity or 0), 1
            backend.memory.require(capacity, backend.on_each_device(len(record["lp"])))
            if capacity is None:
                schedule = Sequential(slots_per_tick=math.inf)

    def _walk(self, atlas: Atlas, capacity: int | None, state: Any, sweeps: int) -> tuple[Any, dict]:
        """Sweeps with no move of many vertices, so that a chain stays in its mode."""
        never = jax.tree.map(lambda _: sweeps + 1, self.mix)._replace(jumps=0)
        return self._call((state, atlas), capacity, self.schedule, never, 1, sweeps)

    def _call(
        self, own: tuple, capacity: int | None, schedule: Schedule, mix: chunks.Mix, done: int, sweeps: int
    ) -> tuple[Any, dict]:
        counts, static = jax.tree.map(np.int32, (mix, done, sweeps)), {"length": self.chunk_length, **self.kernel}
        end, padded = chunks.chunk(own, *self.target, schedule, *counts, capacity=capacity, **static)
        return end, {name: np.asarray(values)[:, :sweeps] for name, values in padded.items()}

    def _restore(self, saved: dict[str, np.ndarray]) -> PartitionGibbsState:
        def restore(path: tuple, like: Any) -> Any:
            values = saved.get(_name(path))
            if values is None or values.shape[1 : like.ndim] != like.shape[1:]:
                raise InputError("This fit's chains were saved by other versions, and cannot go on. Fit it afresh.")
            return as_key(jnp.asarray(values)) if _is_key(like) else values.astype(like.dtype)

        return self.backend.place(jax.tree.map_with_path(restore, self._form))


def mix_for(backend: Backend) -> chunks.Mix:
    """The moves of many vertices that suit a model, a network's size and a kind of device."""
    gap = min(math.ceil(backend.work / WORK_PER_SPLIT_MERGE[backend.parallel]), RAREST_SPLIT_MERGE)
    if not backend.links_inward:
        return chunks.Mix(gap, None, JUMPS_PER_DRAW)
    # Clusters do part of split-merge's work, and on a CPU their move costs less than a sweep.
    return chunks.Mix(max(gap, 2), gap if backend.parallel else 1, JUMPS_PER_DRAW)


def _leaves(state: PartitionGibbsState) -> dict[str, np.ndarray]:
    return {
        _name(path): np.asarray(jax.random.key_data(leaf) if _is_key(leaf) else leaf)
        for path, leaf in jax.tree.leaves_with_path(state)
    }


def _name(path: tuple) -> str:
    return jax.tree_util.keystr(path, simple=True, separator=".")


def _is_key(leaf: Any) -> bool:
    return jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
