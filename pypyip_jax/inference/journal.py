"""A journal of a search's steps, from which it resumes to the same result.

A search decides what to do next from a few numbers: scores, hyperparameters and counts of communities. The journal
keeps those, and the latest labels. A resumed search starts from the top, makes the same decisions from the kept
numbers, and skips the compiled work until it reaches the end of the journal.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from pypyip_jax.model.hyperparameters import Hyperparameters


class Candidates(NamedTuple):
    """One partition for each chain of a batch, with the hyperparameters that suit it best."""

    labels: Int[Array, "chains vertices"]
    hyperparameters: Hyperparameters
    log_posterior: Float[Array, "chains"]
    communities: Int[Array, "chains"]


class Trail(NamedTuple):
    """How far the search of one batch of chains has come."""

    steps: tuple = ()  # each one's name, and the numbers that it read
    labels: Any = None  # after the last move
    bests: tuple[Candidates, ...] = ()  # one for each start that the search has tried

    def placed(self, place: Callable[[Any], Any]) -> Trail:
        """The trail with its arrays moved by `place`, such as `jax.device_get`."""
        return Trail(self.steps, *place((self.labels, self.bests)))

    @property
    def judgements(self) -> int:
        """How many partitions have been scored: the start, and then one for each cycle."""
        return sum(name == "judge" for name, _ in self.steps)

    def scored(self) -> list[Candidates]:
        """The best partitions that have a score, without those of another model that only seed the search."""
        return [
            best
            for best in self.bests
            if best.hyperparameters.by_name().keys() == self.bests[0].hyperparameters.by_name().keys()
            and np.isfinite(np.asarray(best.log_posterior)).all()
        ]


class DifferentSearchError(Exception):
    """The trail was left by a search with other steps, as on another device or in another version."""


class Journal:
    """Skips the steps that `trail` holds, and adds the others to it. `after_work` follows each compiled step."""

    def __init__(self, trail: Trail, after_work: Callable[[Trail], None]) -> None:
        self.trail, self._after_work, self._steps, self._starts = trail, after_work, 0, 0

    def note(self, fact: str) -> None:
        """Record something on which the steps to come depend."""
        if not self._is_done(fact):
            self._add(fact)

    def add_best(self, unscored: Candidates) -> int:
        """Make room in `trail.bests` for one more start, and return its place."""
        if not self._is_done("start"):
            self._add("start", bests=(*self.trail.bests, unscored))
        self._starts += 1
        return self._starts - 1

    def move(self, name: str, work: Callable[[], Array]) -> Array:
        """The labels that `work` gives. A skipped move gives those of the last move, which alone are used again."""
        if not self._is_done(name):
            self._add(name, labels=work())
            self._after_work(self.trail)
        return self.trail.labels

    def improve(self, place: int, work: Callable[[], Candidates]) -> None:
        """Replace one start's best partitions by those that `work` gives."""
        if not self._is_done("judge"):
            self._add("judge", bests=(*self.trail.bests[:place], work(), *self.trail.bests[place + 1 :]))
            self._after_work(self.trail)

    def read[Values](self, values: Values) -> Values:
        """A few numbers on the host, as they were when the search first came here."""
        leaves, structure = jax.tree.flatten(values)
        if not self._is_done("read"):
            self._add("read", [leaf.tolist() for leaf in jax.device_get(leaves)])
        numbers = self.trail.steps[self._steps - 1][1]
        return jax.tree.unflatten(structure, map(np.array, numbers, [leaf.dtype for leaf in leaves], strict=True))

    def _is_done(self, name: str) -> bool:
        self._steps += 1
        is_done = self._steps <= len(self.trail.steps)
        if is_done and self.trail.steps[self._steps - 1][0] != name:
            raise DifferentSearchError
        return is_done

    def _add(self, name: str, numbers: list | None = None, **changes: Any) -> None:
        self.trail = self.trail._replace(steps=(*self.trail.steps, [name, numbers]), **changes)
