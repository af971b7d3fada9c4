"""The order in which communities merge: average linkage on how often they share partners. It asks no model.

Follow a link of group a to the community at its far end, and come back along any link of the same layer and direction.
The *rate* of a and b is how often that ends in b, over how often it would by chance. With N_jc arcs from j to column c,

    rate_ab = Σ_c (N_ac · N_bc / N_c) / (T_a · T_b / M)

Groups that link inward share partners with their neighbours, and the groups of one side of a bipartite network with
each other, so one rule serves every kind of structure. Unlike a cost in log posterior, a rate does not grow with size.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pypyip_jax.errors import InputError
from pypyip_jax.inference.problem import Problem
from pypyip_jax.model.predictor import indicator
from pypyip_jax.network.weight_classes import NEGATIVE

# A group is small below this share of the vertices, or this many, unless no component is larger.
SMALL_SHARE, SMALL_SIZE = 0.02, 5
# A speck is under half that size, and under this share of the average group. It merges before its turn.
SPECK_SHARE = 0.1
FORBIDDEN = 1e12  # above any rate
MOST_COMMUNITIES = 10_000
DENSE_SHARE = 0.05  # of a column's cells, past which a dense product is quicker


class Merge(NamedTuple):
    """One step of the linkage, which moves the group `gone` into `kept`. A group goes by one of its communities."""

    kept: int
    gone: int
    rate: float
    rides: bool  # whether `gone` is small and shares no partner with any group, and so is merely put out of the way
    is_early: bool  # whether `gone` is a speck
    is_forbidden: bool  # by known labels or sides


class Wiring:
    """A problem's arcs, and the components that they form."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.evidence = problem, problem.evidence

    def to_communities(self, labels: np.ndarray) -> tuple[sparse.csr_array, int]:
        """Each head's arcs to each community in each layer, and the number of columns for one layer.

        A tail that is no head has no community, and keeps a column of its own after theirs.
        """
        matrix, places = self.evidence.matrix, self.problem.by_vertex(labels)[self.evidence.tails]
        places[places < 0] = labels.max() + 1 + np.arange(np.count_nonzero(places < 0))
        width, layers = int(places.max()) + 1, matrix.shape[1] // len(places)
        columns = (width * np.arange(layers)[:, None] + places).ravel()
        return matrix @ members(columns, width * layers), width

    @cached_property
    def is_negative(self) -> np.ndarray:
        """Whether each layer of columns holds negative links."""
        return np.tile([kind == NEGATIVE for _, kind in self.evidence.layers], len(self.evidence.directions))

    @cached_property
    def components(self) -> np.ndarray:
        """Each head's connected component."""
        matrix, tails = self.evidence.matrix, self.evidence.tails
        starts = np.append(0, self.problem.by_vertex(np.diff(matrix.indptr), 0).cumsum())
        ends = np.tile(tails, matrix.shape[1] // len(tails))[matrix.indices]
        graph = sparse.csr_array((np.ones(len(ends)), ends, starts), (len(starts) - 1,) * 2)
        return connected_components(graph, directed=False)[1][self.evidence.heads]

    @cached_property
    def least_size(self) -> float:
        """The size below which a group is small."""
        return min(max(SMALL_SHARE * len(self.components), SMALL_SIZE), int(np.bincount(self.components).max()))

    @cached_property
    def in_small_component(self) -> np.ndarray:
        """Whether each head's component is small."""
        return np.bincount(self.components)[self.components] < self.least_size


class Linkage:
    """The merges that make one group of a partition's communities. A merge against what is known comes last."""

    def __init__(self, links: Wiring, labels: np.ndarray) -> None:
        self.links, self.labels, self.count = links, labels, int(labels.max()) + 1
        if self.count > MOST_COMMUNITIES:
            raise InputError(
                f"A hierarchy is limited to {MOST_COMMUNITIES:,} communities, and this fit has {self.count:,}."
            )
        by_head, width = links.to_communities(labels)
        counts = (members(labels).T @ by_head).tocsr()
        self.totals = counts.sum(axis=1)
        self._profiles = counts @ sparse.diags(np.maximum(counts.sum(axis=0), 1) ** -0.5).tocsr()
        self._hostile = sparse.csr_array((self.count, self.count))
        for layer in np.flatnonzero(links.is_negative):
            between = counts[:, layer * width : layer * width + self.count]
            self._hostile += (between + between.T) / 2
        # Many tiny components in one community do not make it large.
        self.sizes = (members(labels).T @ members(links.components)).max(axis=1).toarray().ravel()

    def shared(self, grouping: Any = None) -> np.ndarray:
        """The walks of two steps between each two communities, less the negative links between them.

        Given `grouping`, the indicator matrix of communities × groups, they are summed by group.
        """
        profiles, hostile = self._profiles, self._hostile
        if grouping is not None:
            profiles, hostile = grouping.T @ profiles, grouping.T @ hostile @ grouping
        profiles = sparse.csc_array(profiles)
        is_dense = np.diff(profiles.indptr) > DENSE_SHARE * profiles.shape[0]
        dense, thin = profiles[:, np.flatnonzero(is_dense)].toarray(), profiles[:, np.flatnonzero(~is_dense)]
        shared, rest = dense @ dense.T, (thin @ thin.T - hostile).tocoo()
        shared[rest.row, rest.col] += rest.data
        return shared

    def rates(self, shared: Any, totals: Any, sizes: Any) -> Any:
        """The rates of pairs, from their walks, the products of their arcs and the sizes of their smaller groups.

        A small group is made up to the least size with vertices that link by chance, so it cannot stand far apart.
        """
        return 1 + np.minimum(sizes / self.links.least_size, 1) * (shared * self.totals.sum() / totals - 1)

    @cached_property
    def merges(self) -> list[Merge]:
        """The merges in order, each of the two groups with the highest rate, or of a speck and its closest group."""
        problem, labels = self.links.problem, self.labels
        shared, totals, sizes = self.shared(), self.totals.astype(float), self.sizes.astype(float)
        holds = np.bincount(labels, 0 * labels if problem.held is None else problem.held >= 0) > 0
        sides = np.bincount(labels, 0 * labels if problem.sides is None else problem.sides) > 0
        least, closed, merges = self.links.least_size, np.zeros(self.count), list[Merge]()
        counted = np.bincount(labels, ~self.links.in_small_component) > 0  # towards the average group's size
        # Every pair ranks no higher than the bound of one of its groups, so a group that meets the top bound is next.
        bounds = np.full(self.count, np.inf)
        while len(merges) < self.count - 1:
            free_sizes = np.where(bounds > -FORBIDDEN / 2, sizes, np.inf)
            is_early = free_sizes.min() < min(least / 2, SPECK_SHARE * len(labels) / counted.sum())
            group = int(free_sizes.argmin()) if is_early else _best(bounds, -sizes)
            rates = self.rates(shared[group], totals[group] * totals, np.minimum(sizes[group], sizes))
            ranks = rates + closed - FORBIDDEN * ((holds & holds[group]) | (sides != sides[group]))
            ranks[group] = -np.inf
            is_forbidden = (best := ranks.max()) < -FORBIDDEN / 2
            if is_forbidden if is_early else best < bounds[group]:
                bounds[group] = best
                continue
            # Among equals, a small group goes where it matters least, and the others keep their sizes even.
            partner = _best(ranks, sizes if sizes[group] < least else -sizes)
            gone, kept = sorted([group, partner], key=lambda each: sizes[each])
            shared[gone, gone] = 0
            rides = sizes[gone] < least and not shared[gone, closed == 0].any()
            merges.append(Merge(kept, gone, rates[partner], rides, is_early, is_forbidden))
            if not rides:
                shared[kept] = shared[:, kept] = shared[kept] + shared[gone]
                totals[kept], sizes[kept] = totals[kept] + totals[gone], sizes[kept] + sizes[gone]
            for marks in holds, counted:
                marks[kept], marks[gone] = marks[kept] | marks[gone], False
            closed[gone], bounds[gone], bounds[kept] = -np.inf, -np.inf, np.inf
        return merges


def grouped(count: int, merges: Sequence[Merge]) -> np.ndarray:
    """For each of this many communities, the one that its group goes by after these merges."""
    groups = np.arange(count)
    for merge in reversed(merges):
        groups[merge.gone] = groups[merge.kept]
    return groups


def members(labels: np.ndarray, count: int | None = None) -> sparse.csr_array:
    """The indicator matrix of these labels, with a row for each."""
    return indicator(labels, count or int(labels.max()) + 1).astype(float)


def _best(values: np.ndarray, second: np.ndarray) -> int:
    """The place of the highest value; among equals, of the highest `second`."""
    ties = np.flatnonzero(values == values.max())
    return int(ties[second[ties].argmax()])
