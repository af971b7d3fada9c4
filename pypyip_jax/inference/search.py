"""The search for the best partition: climb, then kick the best so far and try to beat it."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.batches import Streams, join, rows
from pypyip_jax.inference.cycles import CpuSearchesBetterError, Searcher
from pypyip_jax.inference.journal import Candidates, DifferentSearchError, Journal, Trail
from pypyip_jax.inference.multilevel import search_by_levels
from pypyip_jax.inference.scoring import best_structureless
from pypyip_jax.kernels.gibbs import Schedule

STAGE = 0
TRIAL_CLIMBS, MOST_CLIMBS = 3, 40
PATIENCE = 40  # kicks in a row that gain next to nothing
KICKS_WITHOUT_STRUCTURE = 8
SLOW_ANNEAL_CALLS_PER_KICK = 0.6


class Effort(NamedTuple):
    """How long a search goes on: it climbs until the relative gain is below `tolerance`, then makes up to `kicks`."""

    tolerance: float
    kicks: int
    may_hurry: bool = False  # whether a multilevel search ends early on clear communities


class SearchSettings(NamedTuple):
    """What all searches of a fit share."""

    seed: int
    effort: Effort
    structureless: Callable[[], float]  # the log posterior that structure must beat, beside that of one community
    start: np.ndarray | None  # labels to start from, in place of random ones


def effort_for(backend: Backend, *, sampling: bool) -> Effort:
    """How hard to search: about as long as the chains will take, or an eighth of that without chains."""
    budget = (1.2e7 if sampling else 1.5e6) * (4 if backend.parallel and sampling else 1)
    kicks = int(min(budget // backend.work, 150 if sampling else 40))
    return Effort(tolerance=2e-4 if sampling else 5e-4, kicks=kicks, may_hurry=not sampling)


def search(
    backend: Backend,
    schedule: Schedule,
    chains: range,
    settings: SearchSettings,
    trail: Trail,
    after_work: Callable[[Trail], None],
    show: Callable[[float], object],
) -> Candidates:
    """Each chain's best partition, going on from `trail`.

    `after_work` gets the trail after each compiled step, and may raise an exception to end the search there.
    `show` is told what share of the search is done.
    """
    try:
        journal = Journal(trail.placed(backend.place), after_work)
        journal.note(f"{chains} {settings.effort} {backend.device.platform}")
        if backend.links_inward:
            streams = Streams(settings.seed, STAGE, chains)
            return search_by_levels(backend, streams, settings.start, *settings.effort, journal, show)
        return _search_with_seeds(backend, schedule, chains, settings, journal, show)
    except DifferentSearchError:
        return search(backend, schedule, chains, settings, Trail(), after_work, show)


def _search_with_seeds(
    backend: Backend,
    schedule: Schedule,
    chains: range,
    settings: SearchSettings,
    journal: Journal,
    show: Callable[[float], object],
) -> Candidates:
    found = _search(backend, schedule, chains, settings, journal, show)
    for likelihood in backend.likelihood.seeded_by if settings.start is None else ():
        if _has_structure(found, settings).all():
            break
        other = backend.for_model(likelihood)
        structureless = functools.cache(functools.partial(best_structureless, other.arcs, likelihood, other.priors))
        seeding = settings._replace(structureless=structureless)
        seeds = _search(other, other.search_schedule(), chains, seeding, journal, id)
        if _has_structure(seeds, seeding).any():
            start = np.asarray(seeds.labels[seeds.log_posterior.argmax(), : backend.vertices])
            rival = _search(backend, schedule, chains, settings._replace(start=start), journal, id)
            winners = np.arange(len(chains)) + len(chains) * (rival.log_posterior > found.log_posterior)
            found = rows(join([found, rival]), winners)
    return found


def _has_structure(found: Candidates, settings: SearchSettings) -> np.ndarray:
    return np.asarray((found.communities > 1) & (found.log_posterior > settings.structureless() + 1))


def _search(
    backend: Backend,
    schedule: Schedule,
    chains: range,
    settings: SearchSettings,
    journal: Journal,
    show: Callable[[float], object],
) -> Candidates:
    seed, effort, structureless, start = settings
    streams = Streams(seed, STAGE, chains)
    chooser = np.random.default_rng([STAGE, chains[0], seed, 1])
    remaining = 1.0

    def report(share_of_remaining: float) -> None:
        nonlocal remaining
        remaining *= 1 - share_of_remaining
        show(1 - remaining)

    def report_half_a_climb() -> None:
        """Move the progress bar, which a whole climb on millions of edges would leave still for a minute."""
        report(0.5 / (effort.kicks + 4))

    def climb(state: Searcher, cycles: int) -> bool:
        """Climb for up to this many cycles, and say whether the gains have ended."""
        for _ in range(cycles):
            capacity, gain = state.capacity, state.climb(report_half_a_climb)
            report_half_a_climb()
            if gain < effort.tolerance and state.capacity == capacity:
                return True
        return False

    state = Searcher(backend, schedule, streams, journal, structureless, start)
    report_half_a_climb()
    at_top = climb(state, TRIAL_CLIMBS)
    if start is None and state.may_be_too_coarse():
        if backend.parallel:
            raise CpuSearchesBetterError
        rival = Searcher(backend, schedule, streams, journal, structureless, fine=True)
        rival_at_top = climb(rival, TRIAL_CLIMBS - 1)
        if rival.scores.max() > state.scores.max():
            state, at_top = rival, rival_at_top
    if not at_top:
        climb(state, MOST_CLIMBS)
    fruitless = 0
    for kick in range(effort.kicks):
        fruitless = 0 if state.kick(chooser) > effort.tolerance / 10 else fruitless + 1
        report(0.8 / (effort.kicks - kick))
        if fruitless == PATIENCE or (kick >= KICKS_WITHOUT_STRUCTURE and state.drifting()):
            break
    if effort.kicks and not state.drifting():
        state.anneal_slowly(round(SLOW_ANNEAL_CALLS_PER_KICK * effort.kicks))
    report(1)
    return state.finish()
