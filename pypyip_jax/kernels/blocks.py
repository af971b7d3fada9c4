"""The schedule that redraws a block of vertices at once."""

from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int
from scipy import sparse

from pypyip_jax.kernels.colouring import colour, deal
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.paper import PAPER
from pypyip_jax.model.stores.block_layout import NOTHING


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Blocks:
    """A parallel schedule: the vertices of each block, with the arcs laid out as one model's store needs them."""

    members: Int[Array, "blocks positions"]
    layout: Any
    common: Any
    exact: bool = field(metadata={"static": True})
    model: str = field(metadata={"static": True})

    @property
    def order(self) -> np.ndarray:
        """The order in which a sequential sweep gives the same labels."""
        members = np.asarray(self.members).ravel()
        return members[members != NOTHING]


def chromatic_blocks(arcs: Arcs, blocks: int = 8, *, likelihood: Likelihood = PAPER) -> Blocks:
    """The exact parallel schedule, which is the fastest on a GPU.

    Args:
        arcs: The network.
        blocks: How many blocks to make. More need fewer corrections, but each should fill the device.
        likelihood: The model that the schedule will serve.

    Returns:
        A `schedule` for `gibbs_sweep`, `sweep_kernel` and `PartitionGibbs`.

    Examples:
        >>> chromatic_blocks(Arcs.from_matrix(1 - np.eye(4)), blocks=2).members.shape
        (2, 2)
    """
    starts, (_, columns, _) = np.asarray(arcs.by_head.starts)[: int(arcs.vertex_count) + 1], arcs.listed()
    shape = len(starts) - 1, len(arcs.column_starts) - 1
    pattern = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape)
    return _laid_out(arcs, colour(pattern, min(blocks, shape[0])), likelihood, exact=True)


def stale_blocks(arcs: Arcs, blocks: int, *, likelihood: Likelihood = PAPER) -> Blocks:
    """A schedule for the search alone: the vertices of a block do not see each other's moves."""
    lengths = np.diff(np.asarray(arcs.by_head.starts))[: int(arcs.vertex_count)]
    return _laid_out(arcs, deal(lengths, min(blocks, len(lengths))), likelihood, exact=False)


def _laid_out(arcs: Arcs, members: np.ndarray, likelihood: Likelihood, *, exact: bool) -> Blocks:
    layout, common = likelihood.block_layout(arcs, members, exact=exact)
    return jax.device_put(Blocks(np.where(members < 0, NOTHING, members), layout, common, exact, likelihood.name))  # type: ignore[arg-type]
