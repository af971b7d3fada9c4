"""The search for the best partition: climb, then kick the best so far and try to beat it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pypyip_jax.inference.backend import Backend, Streams
from pypyip_jax.inference.cycles import Candidates, CpuSearchesBetterError, Searcher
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


def search(
    backend: Backend,
    schedule: Schedule,
    chains: range,
    seed: int,
    effort: Effort,
    log_posterior_apart: Callable[[], float],
    advance: Callable[[float], None],
) -> Candidates:
    """Each chain's best partition. `advance` is told each share of one chain's search as it is done."""
    streams = Streams(seed, STAGE, chains)
    chooser = np.random.default_rng([STAGE, chains[0], seed, 1])
    remaining = float(len(chains))

    def report(share_of_remaining: float) -> None:
        nonlocal remaining
        advance(remaining * share_of_remaining)
        remaining *= 1 - share_of_remaining

    def climb(state: Searcher, cycles: int) -> bool:
        """Whether the top is reached."""
        for _ in range(cycles):
            capacity, gain = state.capacity, state.climb()
            report(1 / (effort.kicks + 4))
            if gain < effort.tolerance and state.capacity == capacity:
                return True
        return False

    state = Searcher(backend, schedule, streams, log_posterior_apart, fine=False)
    at_top = climb(state, TRIAL_CLIMBS)
    if state.may_be_too_coarse():
        if backend.parallel:
            raise CpuSearchesBetterError
        rival = Searcher(backend, schedule, streams, log_posterior_apart, fine=True)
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
