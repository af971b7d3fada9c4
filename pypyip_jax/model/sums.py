"""Models that need only a few sums for each community. One formula is enough to write one."""

from abc import abstractmethod
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Labels, Likelihood
from pypyip_jax.model.stores.sums import BlockSums, Community, CutSums, MergeSums, Sums, VisitSums, lay_out_links

BYTES_PER_SUM = 8
SUMS_PER_VERTEX_AND_SLOT = 6  # in a parallel pass, over a block of an eighth of the vertices


class SumsLikelihood(Likelihood):
    """The base of a user's model: a log-likelihood that is a sum over communities, each known by a few sums.

    A subclass gives its `hyperparameters`, `log_community` and `concentrations`. It is then searched and sampled on
    every schedule, with no table of columns. Each vertex scores every community, so a sweep's cost grows with K,
    unless the model `shuns_strangers`.

    Attributes:
        kinds: The kind of link in each layer of columns, numbered from 0; by default all are of one kind.
            `Community.inner_by_kind` counts them apart.
        mirrored: Whether every arc is known to be listed from its other end too, which halves a sweep's work.
        shuns_strangers: Whether a vertex never has positive evidence for a community with which it has no link.
    """

    kinds: tuple[int, ...] = ()
    mirrored: bool = False
    shuns_strangers: bool = False

    @abstractmethod
    def log_community(self, community: Community, network: Community, hyperparameters: Hyperparameters) -> Array:
        """One community's term of the log-likelihood. It must broadcast, and is not asked about empty communities.

        Args:
            community: The community's sums.
            network: The same sums over the whole network, as one community.
            hyperparameters: α, θ and the model's own.

        Returns:
            A term for each community, in the shape of `community.size`.
        """

    def log_gain(
        self, community: Community, entry: Community, network: Community, hyperparameters: Hyperparameters
    ) -> Array | None:
        """The change in `log_community` when `entry` joins, if there is a quicker way to it than a difference.

        The entry's inner arcs include its links with the community, which may be empty.
        """
        return None

    def log_constant(self, network: Community, hyperparameters: Hyperparameters) -> Any:
        """The part of the log-likelihood that no partition changes."""
        return 0

    def vertex_sums(self, arcs: Arcs) -> Float[Array, "vertices sums"]:
        """What each vertex adds to `Community.sums`, as vertices × sums; by default nothing.

        Whole numbers add up alike on every device.
        """
        return jnp.zeros((len(arcs.degrees), 0))

    def summarise(self, arcs: Arcs, labels: Labels, capacity: int) -> Any:
        sums = Sums.of(self, arcs)
        return sums.by_slot(arcs, labels, capacity), sums.replace(by_vertex=None, by_column=None), arcs.all_columns

    def log_marginal(self, statistics: Any, hyperparameters: Hyperparameters) -> Array:
        by_slot, sums, columns = statistics
        constant = self.log_constant(sums.community(sums.network), hyperparameters)
        return self.power(columns) * (sums.evidence(by_slot, hyperparameters).sum() + constant)

    def visit_store(
        self, arcs: Arcs, labels: Labels, capacity: int | None, hyperparameters: Hyperparameters, slots_per_tick: float
    ) -> VisitSums:
        return VisitSums(Sums.of(self, arcs), arcs, labels, capacity, slots_per_tick)

    def block_layout(self, arcs: Arcs, members: np.ndarray, *, exact: bool) -> tuple[Any, Any]:
        return lay_out_links(Sums.of(self, arcs), arcs, members), None

    def block_store(self, arcs: Arcs, labels: Labels, capacity: int) -> BlockSums:
        sums = Sums.of(self, arcs)
        return BlockSums(sums=sums, by_slot=sums.by_slot(arcs, labels, capacity))

    def cut_store(self, arcs: Arcs, labels: Labels, capacity: int) -> CutSums:
        return CutSums.of(Sums.of(self, arcs), arcs, labels, capacity)

    def merge_store(self, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> MergeSums:
        return MergeSums(Sums.of(self, arcs), arcs, labels, hyperparameters)

    def bytes_per_slot(self, arcs: Arcs, *, on_cpu: bool) -> float:
        return (
            BYTES_PER_SUM
            * SUMS_PER_VERTEX_AND_SLOT
            * (max(self.kinds, default=0) + 1)
            * (1 if on_cpu else len(arcs.degrees))
        )
