"""The search for the best partition: climb, then kick the best so far and try to beat it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.batches import Streams, join, rows
from pypyip_jax.inference.cycles import CpuSearchesBetterError, Searcher
from pypyip_jax.inference.journal import Candidates, DifferentSearchError, Journal, Trail
from pypyip_jax.inference.scoring import score
from pypyip_jax.kernels.gibbs import Schedule

STAGE = 0
TRIAL_CLIMBS, MOST_CLIMBS = 3, 40
PATIENCE = 40  # kicks in a row that gain next to nothing
KICKS_WITHOUT_STRUCTURE = 8
SLOW_ANNEAL_CALLS_PER_KICK = 0.6


class Effort(NamedTuple):
    """The climb ends when a cycle gains less than `tolerance` of the log posterior; at most `kicks` cycles follow."""

    tolerance: float
    kicks: int


class Quest(NamedTuple):
    """What all searches of a fit share."""

    seed: int
    effort: Effort
    log_posterior_apart: Callable[[], float]
    start: np.ndarray | None  # labels to start from, in place of random ones


def effort_for(backend: Backend, *, sampling: bool) -> Effort:
    """A search that starts chains takes about as long as they do. One by itself is about eight times quicker."""
    budget = (1.2e7 if sampling else 1.5e6) * (4 if backend.parallel and sampling else 1)
    return Effort(tolerance=2e-4 if sampling else 5e-4, kicks=int(min(budget // backend.work, 150 if sampling else 40)))


def search(
    backend: Backend,
    schedule: Schedule,
    chains: range,
    quest: Quest,
    trail: Trail,
    after_work: Callable[[Trail], None],
    show: Callable[[float], None],
) -> Candidates:
    """Each chain's best partition, going on from `trail`.

    `after_work` gets the trail after each compiled step, and may raise an exception to end the search there.
    `show` is told what share of the search is done.
    """
    try:
        journal = Journal(trail.placed(backend.place), after_work)
        journal.note(f"{chains} {quest.effort} {backend.device.platform}")
        return _search_with_seeds(backend, schedule, chains, quest, journal, show)
    except DifferentSearchError:
        return search(backend, schedule, chains, quest, Trail(), after_work, show)


def _search_with_seeds(
    backend: Backend, schedule: Schedule, chains: range, quest: Quest, journal: Journal, show: Callable[[float], None]
) -> Candidates:
    found = _search(backend, schedule, chains, quest, journal, show)
    if backend.arcs.tails is None or quest.start is not None or _has_structure(found, quest).all():
        return found
    # Weak structure is hard to seed on the affinity model's halved evidence, so the paper's model gets a try.
    paper = backend.for_paper_model()
    apart = score(paper.arcs, paper.priors, np.arange(backend.vertices)).log_posterior
    paper_quest = quest._replace(log_posterior_apart=lambda: apart)
    seeds = _search(paper, schedule, chains, paper_quest, journal, lambda _: None)
    if not _has_structure(seeds, paper_quest).any():
        return found
    start = np.asarray(seeds.labels[seeds.log_posterior.argmax(), : backend.vertices])
    rival = _search(backend, schedule, chains, quest._replace(start=start), journal, lambda _: None)
    return rows(
        join([found, rival]), np.arange(len(chains)) + len(chains) * (rival.log_posterior > found.log_posterior)
    )


def _has_structure(found: Candidates, quest: Quest) -> np.ndarray:
    return np.asarray((found.communities > 1) & (found.log_posterior > quest.log_posterior_apart() + 1))


def _search(
    backend: Backend, schedule: Schedule, chains: range, quest: Quest, journal: Journal, show: Callable[[float], None]
) -> Candidates:
    seed, effort, log_posterior_apart, start = quest
    streams = Streams(seed, STAGE, chains)
    chooser = np.random.default_rng([STAGE, chains[0], seed, 1])
    remaining = 1.0

    def report(share_of_remaining: float) -> None:
        nonlocal remaining
        remaining *= 1 - share_of_remaining
        show(1 - remaining)

    def report_half_a_climb() -> None:
        """On millions of edges a whole one would leave the progress bar still for a minute."""
        report(0.5 / (effort.kicks + 4))

    def climb(state: Searcher, cycles: int) -> bool:
        """Whether the top is reached."""
        for _ in range(cycles):
            capacity, gain = state.capacity, state.climb(report_half_a_climb)
            report_half_a_climb()
            if gain < effort.tolerance and state.capacity == capacity:
                return True
        return False

    state = Searcher(backend, schedule, streams, journal, log_posterior_apart, start)
    report_half_a_climb()
    at_top = climb(state, TRIAL_CLIMBS)
    if start is None and state.may_be_too_coarse():
        if backend.parallel:
            raise CpuSearchesBetterError
        rival = Searcher(backend, schedule, streams, journal, log_posterior_apart, fine=True)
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
