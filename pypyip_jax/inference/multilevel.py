"""The search for communities that link inward: vertices move, then ever larger clusters of them, then communities.

It tries a cluster's neighbours' communities alone, so its cost does not grow with their number.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.batches import Streams, join, rows
from pypyip_jax.inference.journal import Candidates, Journal
from pypyip_jax.inference.level_cycles import BRISK, THOROUGH, Cycles, Pace
from pypyip_jax.inference.levels import Levels
from pypyip_jax.inference.record import Partition
from pypyip_jax.inference.threads import side_by_side
from pypyip_jax.model.hyperparameters import Hyperparameters

MOST_CLIMBS, CLIMB_TOLERANCES = 12, 5  # a gain over no structure is far smaller than a whole log posterior
KICK_COST, PATIENCE, PATIENCE_WITHOUT_STRUCTURE = 2, 12, 8  # a kick's cost is in those of the other search
CLEAR_GAIN_PER_ARC = 1 / 6  # nats
HURRIED_TOLERANCE, TIDY_TOLERANCE = 0.1, 0.01
HURRIED_PATIENCE, WORK_OF_HURRIED_KICKS = 4, 150_000  # with more work, a search that may hurry is brisk instead
FEW_VERTICES = 256  # on which one round of kicks finds what more would, or eigenvectors
CHAINS_PER_UNSPLIT_START = 4
KICKS = Cycles.coarsen, Cycles.split, Cycles.restart, Cycles.split


def search_by_levels(
    backend: Backend,
    streams: Streams,
    start: np.ndarray | None,
    tolerance: float,
    kicks: int,
    may_hurry: bool,
    journal: Journal,
    show: Callable[[float], object],
) -> Candidates:
    """Each chain's best partition: climb until the relative gain is below `tolerance`, then try to beat that.

    Where communities are clear, the first climbs find nearly all the gain, and a search that `may_hurry` ends soon.
    """
    # A search that may hurry is by default the only one of its fit.
    network, chains = _Network(backend, backend.check_running, has_all_cores=may_hurry), len(streams.generators)
    values = Hyperparameters(**{name: np.full(chains, own.start) for name, own in backend.likelihood.declared.items()})
    unscored: Any = np.tile(network.sides, (chains, 1)), values, np.full(chains, -np.inf), np.zeros(chains, np.int32)
    place, scores = journal.add_best(Candidates(*unscored)), unscored[2]

    def attempt(cycle: Callable[[Cycles, Partition], Partition], tolerance: float = tolerance) -> bool:
        """Let each chain try to beat its best by this cycle, and say whether any gained more than the tolerance."""
        nonlocal scores
        seeds = streams.next()
        journal.improve(place, lambda: network.improved(journal.trail.bests[place], cycle, seeds, pace))
        before, scores = scores, journal.read(journal.trail.bests[place].log_posterior)
        return bool((scores - before > tolerance * np.maximum(np.abs(scores), 1)).any())

    def is_clear() -> bool:
        return bool(scores.min() > CLEAR_GAIN_PER_ARC * network.arc_count)

    def hurries() -> bool:
        return may_hurry and is_clear()

    # Passes are cheap, and a few of them leave more undone than a few turns.
    pace = BRISK if may_hurry and backend.work > WORK_OF_HURRIED_KICKS and not backend.searches_in_passes else THOROUGH
    attempt(functools.partial(Cycles.begin, labels=start))
    kicks //= 1 if may_hurry else KICK_COST  # without chains, there is only this one search
    for climb in range(MOST_CLIMBS):
        show((1 - 0.6 ** (climb + 1)) * 4 / (4 + kicks))
        before, gained = scores, attempt(Cycles.climb, CLIMB_TOLERANCES * tolerance)
        if hurries() and (scores - before < HURRIED_TOLERANCE * scores).all():
            break
        if hurries() and pace is BRISK and not attempt(Cycles.tidy, TIDY_TOLERANCE):
            break
        if climb == 0 and not hurries():
            pace = THOROUGH
            if backend.vertices > FEW_VERTICES and not is_clear():
                gained |= attempt(Cycles.divide_by_spectrum, CLIMB_TOLERANCES * tolerance)
            gained |= attempt(Cycles.divide_whole, CLIMB_TOLERANCES * tolerance)
        if not (gained or attempt(Cycles.divide, CLIMB_TOLERANCES * tolerance)):
            break
    kicks = min(kicks, WORK_OF_HURRIED_KICKS // backend.work) if hurries() else kicks
    patience = HURRIED_PATIENCE if hurries() or (may_hurry and backend.vertices <= FEW_VERTICES) else PATIENCE
    fruitless = 0
    for kick in range(kicks):
        fruitless = 0 if attempt(KICKS[kick % len(KICKS)]) else fruitless + 1
        show((5 + kick) / (4 + kicks))
        if fruitless >= (patience if scores.max() > 0 else PATIENCE_WITHOUT_STRUCTURE):
            break
    attempt(Cycles.refit if hurries() else Cycles.finish)
    show(1)
    return jax.device_get(journal.trail.bests[place])


def loosened(backend: Backend, found: Candidates, streams: Streams) -> np.ndarray:
    """Each chain's start: its best partition, with the splits that the links favour and the prior only just forbids.

    A faint split can be made in so many ways that it holds most of the posterior, though no one of them is the best.
    Chains undo a split far sooner than they find one. Some start from the best partition itself, as a check.
    """
    padded: Any = backend.padded(found.labels)
    starts = _Network(backend).of_each_chain(found._replace(labels=padded), Cycles.loosen, streams.next(), THOROUGH)
    labels = np.stack(starts)[:, : backend.vertices]
    labels[::CHAINS_PER_UNSPLIT_START] = found.labels[::CHAINS_PER_UNSPLIT_START]
    return labels


class _Network(Levels):
    """A network on which each chain makes its cycles."""

    def improved(self, best: Candidates, cycle: Callable, seeds: np.ndarray, pace: Pace) -> Candidates:
        """For each chain, the better of its best partition and the one that a cycle makes from it."""

        def better(cycles: Cycles, old: Partition) -> Candidates:
            labels, values, log_posterior = max(old, cycle(cycles, old), key=lambda found: found.log_posterior)
            found = Candidates(labels, values, log_posterior, labels.max() + 1)  # type: ignore[arg-type]
            return jax.tree.map(lambda part: np.asarray(part)[None], found)

        return join(self.of_each_chain(jax.device_get(best), better, seeds, pace))

    def of_each_chain(self, best: Candidates, work: Callable, seeds: np.ndarray, pace: Pace) -> list:
        """The results of `work(cycles, best partition)`, with the chains side by side."""

        def of_chain(chain: int) -> Any:
            return work(Cycles(self, seeds[chain], pace), Partition(*rows(best, chain)[:3]))

        return side_by_side(of_chain, len(seeds), self.device)
