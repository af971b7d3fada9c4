"""What the kernels ask of a model's stores. *Evidence* is a log-likelihood, before the normaliser and the power w."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.stores.visit import Visit


class VisitStore(Protocol):
    """Statistics for a sweep that moves one vertex at a time. It runs inside `native_loop`."""

    def draw(self, visit: Visit) -> tuple[Self, Int[Array, ""]]:
        """The store and the vertex's new slot, drawn by `Visit.race` from its evidence for each."""

    def shift(self, visit: Visit, slot: Array, sign: Array) -> Self:
        """The statistics once the vertex just drawn has left (−1) or joined (1) this slot."""


class Block(NamedTuple):
    """What a store sees of one block of vertices, during that block's turn in a parallel sweep."""

    members: Int[Array, "positions"]  # past the last vertex in the padding
    old: Int[Array, "positions"]
    own: Bool[Array, "positions capacity"]  # where each member is now
    labels: Int[Array, "vertices"]
    layout: Any  # this block's part of `Likelihood.block_layout`
    common: Any  # the part for all blocks
    arcs: Arcs
    hyperparameters: Hyperparameters


class BlockStore(Protocol):
    """Statistics for a sweep that moves a block of vertices at a time."""

    def enter(self, block: Block, noise: Array) -> tuple[Callable[[Array], Array], Callable[[Array], Self]]:
        """Start a block's turn, and return two functions of its members' new labels.

        The first gives their evidence for each slot plus `noise`, and the second the statistics afterwards.
        A member's evidence for each slot is what it would see if those before it had moved to their new labels.
        """


class CutStore(Protocol):
    """Statistics for cutting every community in two at once. `second` marks the vertices of the second halves."""

    def nearby(self, arcs: Arcs, values: Int[Array, "vertices"]) -> Int[Array, "arcs"]:
        """The sum of the values of the fellow members to whom each arc ties its head. It only guides proposals."""

    def preference(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "vertices"]:
        """Each vertex's evidence for the second half of its community, less that for the first."""

    def gain(self, arcs: Arcs, second: Array, hyperparameters: Hyperparameters) -> Float[Array, "capacity"]:
        """The evidence of each community's halves, less that of the whole."""


class MergeStore(Protocol):
    """Statistics on the host, for merging one pair of communities after another."""

    def gains(self, community: int) -> np.ndarray:
        """The evidence gained by merging this community with each other."""

    def merge(self, kept: int, gone: int) -> None:
        """Move everything in `gone` to `kept`."""
