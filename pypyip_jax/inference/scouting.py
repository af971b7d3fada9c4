"""Scouting: how each chain explores the modes round it, at the start of its warm-up.

The search finds the highest peak, but a lower and wider mode may hold more of the posterior. In an *excursion* a copy
of the chain is shaken and cooled. It takes the chain's place if its mode weighs more, and either way the chain learns
routes to it. That is not exact, so it ends before the first draw. No chain sees another.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array
from scipy.special import entr, logsumexp

from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.batches import Streams, across_chains, as_key, join, rows
from pypyip_jax.inference.cycles import SWEEPS, anneal, regroup
from pypyip_jax.inference.routes import SMALLEST_COMMUNITY, Atlas, routes_between, shares_of
from pypyip_jax.kernels.joint import PartitionGibbsState
from pypyip_jax.kernels.jump import jump
from pypyip_jax.kernels.merge import merge
from pypyip_jax.kernels.split import split
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_community
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood

FIRST_STAGE = 1000  # each round names a stream of keys, from this one on
TEMPERATURES, WARMTH = (3.0, 12.0), 2.5  # the range of an excursion by heat, and after a forced move
COOLING_SWEEPS, RESTING_SWEEPS, LOOK = 48, 30, 40
MERGING_HEATS = 5, 50  # the range of the noise, in nats, with which a merge is chosen
TRIALS = 8  # of a new route
WORK_OF_ALL_ROUNDS = {False: 1_400_000, True: 7_000_000}  # their number times a sweep's arcs; on a CPU, and on a GPU
FEWEST_ROUNDS = 12  # with fewer, some chain is likely to miss what the others find
ROUNDS_PER_COMMUNITY, WARMUP_PER_ROUND, MOST_ROUNDS_OF_A_BATCH = 3, 10, 200
FEWEST_VERTICES = 200  # below which the other moves cross between modes
MOST_COMMUNITIES = 32  # with more, modes differ in more places than a few excursions and routes can reach


def rounds_for(backend: Backend, chains: int, warmup: int, communities: int) -> int:
    """How many rounds of excursions each chain makes: one before each of the first sweeps of its warm-up."""
    if backend.vertices < FEWEST_VERTICES or communities > MOST_COMMUNITIES:
        return 0
    affordable = WORK_OF_ALL_ROUNDS[backend.parallel] // backend.work
    rounds = min(affordable, ROUNDS_PER_COMMUNITY * communities, warmup // WARMUP_PER_ROUND)
    if backend.parallel:  # where the host, which weighs each chain's modes in turn, would hold many chains up
        rounds = min(rounds, MOST_ROUNDS_OF_A_BATCH // chains)
    return 0 if rounds < FEWEST_ROUNDS else FEWEST_ROUNDS if backend.links_inward else rounds


class _Look(NamedTuple):
    """A short walk of one chain within its mode."""

    state: PartitionGibbsState  # at its end, as a batch of one
    record: dict[str, np.ndarray]  # by draw
    shares: np.ndarray  # by vertex and community
    log_mass: float  # the mode's, as if its vertices were independent: the mean log posterior, plus their entropy


class Scout(NamedTuple):
    """Makes the excursions of a batch of chains."""

    backend: Backend
    schedule: Any
    capacity: int | None
    walk: Callable[[PartitionGibbsState, int], tuple[PartitionGibbsState, dict]]  # exact sweeps, and their record

    def round(
        self, state: PartitionGibbsState, atlases: Atlas, seed: int, batch: range, number: int
    ) -> tuple[PartitionGibbsState, Atlas]:
        """The chains and their atlases after three excursions: by a forced split, by a forced merge, and by heat.

        Where clusters move, chains lack only routes. Nothing is then heated: all communities are split at once, which
        shows more routes, and the other two excursions each make a merge that loses little.
        """
        streams = Streams(seed, FIRST_STAGE + number, batch)
        hottest = np.random.default_rng([FIRST_STAGE, number, seed]).uniform(*TEMPERATURES)
        excursions: list[tuple[Callable, Any]] = [(partial(self._everywhere, split), ()), *[(self._merged, ())] * 2]
        if not self.backend.links_inward:
            warm = _cooling(WARMTH, COOLING_SWEEPS // 2)
            excursions = [(partial(self._in_one_place, move), warm) for move in (split, merge)]
            excursions.append((lambda start, _: start, _cooling(hottest, COOLING_SWEEPS)))
        homes, own = self._look(state, streams), [rows(atlases, chain) for chain in range(len(batch))]
        for shake, temperatures in excursions:
            aways = self._look(shake(self._joined(homes), streams), streams, temperatures)
            for chain, (away, key) in enumerate(zip(aways, streams.next(), strict=True)):
                homes[chain], lighter = sorted([homes[chain], away], key=lambda look: -look.log_mass)
                own[chain] = self._with_routes(own[chain], homes[chain], lighter, key)
        return self._joined(homes), join([rows(atlas, np.newaxis) for atlas in own])

    def _everywhere(self, move: Callable, start: PartitionGibbsState, streams: Streams) -> PartitionGibbsState:
        """`start` after a `split` or a `merge` of every community that allows one."""
        return self._moved(start, streams, regroup, np.float32(1), move=move)

    def _in_one_place(self, move: Callable, start: PartitionGibbsState, streams: Streams) -> PartitionGibbsState:
        """`start` after only that split or merge which touches a random vertex."""
        old, new = (np.asarray(state.z["labels"]) for state in (start, self._everywhere(move, start, streams)))
        vertex = np.arange(len(old))[:, None], streams.next()[:, :1] % self.backend.vertices
        parted = np.where(old == old[vertex], old.max(axis=1, keepdims=True) + 1, old)
        return self._with_labels(start, np.where(new == new[vertex], old[vertex], parted))

    def _merged(self, start: PartitionGibbsState, streams: Streams) -> PartitionGibbsState:
        """`start` with two communities merged. The less a merge loses, the likelier it is."""
        labels, values = jax.device_get((start.z["labels"], _values(start.z, self.backend.likelihood)))
        labels = labels[:, : self.backend.vertices].copy()
        for chain, generator in enumerate(streams.generators):
            losses = _merge_losses(self.backend, labels[chain], rows(values, chain)).clip(0)
            heat = np.exp(generator.uniform(*np.log(MERGING_HEATS)))
            kept, gone = divmod(np.argmin(losses - heat * generator.gumbel(size=losses.shape)), len(losses))
            labels[chain, labels[chain] == gone] = kept
        return self._with_labels(start, labels)

    def _with_labels(self, state: PartitionGibbsState, labels: np.ndarray) -> PartitionGibbsState:
        labels = self.backend.padded(labels[:, : self.backend.vertices])
        return state._replace(z=state.z | {"labels": self.backend.place(labels)})

    def _look(self, state: PartitionGibbsState, streams: Streams, temperatures: Any = ()) -> list[_Look]:
        """Sweep at these temperatures, rest, and look round each chain's mode."""
        for each in np.append(temperatures, np.ones(RESTING_SWEEPS)).reshape(-1, SWEEPS + 1):
            state = self._moved(state, streams, anneal, self.schedule, each)  # as many as the search has compiled
        state, record = self.walk(state, LOOK)

        def of_chain(chain: int) -> _Look:
            shares = shares_of(record["labels"][chain, :, : self.backend.vertices])
            log_mass = -np.inf if record["overflow"][chain].any() else record["lp"][chain].mean() + entr(shares).sum()
            own = state._replace(overflow=jnp.zeros_like(state.overflow))
            return _Look(
                own if len(record["lp"]) == 1 else rows(own, slice(chain, chain + 1)),
                rows(record, chain),
                shares,
                log_mass,
            )

        return list(map(of_chain, range(len(record["lp"]))))

    def _with_routes(self, atlas: Atlas, home: _Look, away: _Look, key: np.ndarray) -> Atlas:
        """The atlas, once it has been offered each route between two modes."""
        backend, starts = self.backend, rows(home.record, np.s_[None, :: LOOK // TRIALS])
        for route in routes_between(home.shares, away.shares, np.asarray(backend.arcs.degrees)):
            own, target = (
                (key[None], starts, rows(route, np.newaxis)),
                (backend.arcs, backend.likelihood, backend.priors),
            )
            log_ratios = np.asarray(_try_route(own, *target, capacity=self.capacity))
            atlas = atlas.offered(route, logsumexp(np.minimum(log_ratios, 0), b=1 / TRIALS))
        return atlas

    def _moved(self, state: PartitionGibbsState, streams: Streams, step: Callable, *shared: Any, **static: Any) -> Any:
        backend = self.backend
        own = streams.next(), state.z["labels"], jax.device_get(_values(state.z, backend.likelihood))
        backend.check_running()
        labels = step(own, backend.arcs, backend.likelihood, *shared, capacity=self.capacity, **static)
        return state._replace(z=state.z | {"labels": labels})

    def _joined(self, looks: Any) -> PartitionGibbsState:
        states = [look.state for look in looks]
        joined = states[0] if len(states) == 1 else jax.tree.map(lambda *parts: jnp.concatenate(parts), *states)
        return self.backend.place(joined)


def _merge_losses(backend: Backend, labels: np.ndarray, values: Hyperparameters) -> np.ndarray:
    """The log posterior that each merge would lose; ∞ if the other moves can make it, or what is known forbids it."""
    arcs, likelihood = jax.device_get(backend.arcs), backend.likelihood
    sizes, totals = np.bincount(labels), np.bincount(labels, arcs.degrees[: len(labels)])
    store, large = likelihood.merge_store(backend.arcs, labels, values), sizes >= SMALLEST_COMMUNITY
    gains = np.array([store.gains(community) for community in range(len(sizes))])
    apart = log_community(sizes, totals, arcs.all_columns, values, likelihood)
    joined = log_community(sizes + sizes[:, None], totals + totals[:, None], arcs.all_columns, values, likelihood)
    allowed = np.triu(large & large[:, None], 1)
    if arcs.known is not None:
        holds, sides = (
            np.bincount(labels, each[: len(labels)]) > 0 for each in (arcs.known.groups >= 0, arcs.known.sides)
        )
        allowed &= ~(holds & holds[:, None]) & (sides == sides[:, None])
    return np.where(allowed, apart + apart[:, None] - joined - likelihood.power(arcs.all_columns) * gains, np.inf)


def _cooling(hottest: float, sweeps: int) -> np.ndarray:
    return 1 / np.linspace(1 / hottest, 1, sweeps)


def _values(named: dict[str, Any], likelihood: Likelihood) -> Hyperparameters:
    return Hyperparameters(**{name: named[name] for name in likelihood.declared})


@across_chains
def _try_route(own: tuple, arcs: Arcs, likelihood: Likelihood, priors: Priors, *, capacity: int | None) -> Array:
    """The log ratio of a jump along one route from each of some recorded draws."""
    key_data, record, route = own

    def from_draw(start: tuple[Array, dict[str, Array]]) -> Array:
        key, draw = start
        values, routes = _values(draw, likelihood), rows(route, np.newaxis)
        options: Any = {"attempts": 1, "capacity": capacity, "likelihood": likelihood}
        log_joint = draw["lp"] - priors.log_density(values)
        return jump(key, draw["labels"], log_joint, arcs, routes, 1, values, **options)[1].log_ratio

    return lax.map(from_draw, (jax.random.split(as_key(key_data), TRIALS), record))
