"""What is kept of the draws: every trace, and the labels of evenly spaced draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pypyip_jax.inference.batches import join, rows

KEPT_LABELS, MOST_KEPT_DRAWS = 12_000_000, 4_000  # over all chains
LEAST_ROOM = 16  # draws of each chain


def room_for(chains: int, vertices: int) -> int:
    """The most draws of each chain whose labels are kept."""
    return max(min(KEPT_LABELS // vertices, MOST_KEPT_DRAWS) // chains, LEAST_ROOM)


class Draws(NamedTuple):
    """The draws of some chains. Every array has a first axis of chains."""

    traces: dict[str, np.ndarray]  # by draw
    labels: np.ndarray  # by kept draw and vertex
    best_labels: np.ndarray  # of the draw with the highest lp
    room: int  # for the labels of each chain, in draws

    @classmethod
    def none(cls, chains: int, vertices: int) -> Draws:
        """The draws of chains that have made none yet."""
        room = room_for(chains, vertices)
        return cls({}, np.zeros((chains, 0, vertices), np.int32), np.zeros((chains, vertices), np.int32), room)

    @classmethod
    def join(cls, batches: Sequence["Draws"]) -> Draws:
        """The chains of these batches together."""
        return cls(*join([batch[:-1] for batch in batches]), room=batches[0].room)  # type: ignore[misc]

    @property
    def length(self) -> int:
        """The number of draws of each chain."""
        return self.traces["lp"].shape[1] if self.traces else 0

    @property
    def kept(self) -> np.ndarray:
        """The draws whose labels are kept. Their spacing doubles whenever they outgrow the room."""
        return np.arange(0, self.length, self._spacing(self.length))

    def of(self, chains: range) -> Draws:
        """The draws of these chains alone."""
        return Draws(rows(self.traces, chains), self.labels[chains], self.best_labels[chains], self.room)

    def extended(self, record: dict[str, np.ndarray]) -> Draws:
        """These draws followed by more, given their traces and `labels`."""
        labels = record["labels"][..., : self.labels.shape[-1]]
        if not labels.shape[1]:
            return self
        traces = {
            name: np.hstack([self.traces.get(name, values[:, :0]), values])
            for name, values in record.items()
            if name != "labels"
        }
        spacing = self._spacing(traces["lp"].shape[1])
        earlier = self.labels[:, :: spacing // self._spacing(self.length)]
        later = labels[:, -self.length % spacing :: spacing]
        best = traces["lp"].argmax(axis=1) - self.length
        best_labels = np.where(best[:, None] < 0, self.best_labels, labels[np.arange(len(best)), np.maximum(best, 0)])
        return Draws(traces, np.hstack([earlier, later]) if later.size else earlier, best_labels, self.room)

    def _spacing(self, count: int) -> int:
        return 1 << (max(count - 1, 0) // self.room).bit_length()
