"""A tree over the communities: merge the pair that costs least in log posterior, again and again."""

from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.inference.problem import Problem
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_community
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.special import wide_types
from pypyip_jax.posterior.matching import by_size

MOST_COMMUNITIES = 10_000
LEAST_JUMP = 0.1


class Hierarchy(NamedTuple):
    """A tree of merges over a fit's K communities. Merge i makes the node K + i, as in SciPy.

    Attributes:
        merges: A row for each merge: its nodes `first` and `second`, its `cost` in nats, its `mixing` (about the cost
            if the two shared no partner), the new node's `size`, and the `communities` left.
    """

    merges: pd.DataFrame

    @property
    def linkage(self) -> np.ndarray:
        """The linkage matrix for `scipy.cluster.hierarchy`. A height is the highest cost so far, and at least 0."""
        count = len(self.merges) + 1
        leaves = np.ones(2 * count - 1)
        for node, (first, second) in enumerate(self.merges[["first", "second"]].to_numpy(), count):
            leaves[node] = leaves[first] + leaves[second]
        heights = np.maximum.accumulate(self.merges["cost"].to_numpy().clip(0))
        return np.column_stack([self.merges["first"], self.merges["second"], heights, leaves[count:]])

    @property
    def order(self) -> np.ndarray:
        """The communities in the order of a dendrogram's leaves."""
        from scipy.cluster.hierarchy import leaves_list

        return leaves_list(self.linkage) if len(self.merges) else np.zeros(1, int)

    @property
    def levels(self) -> pd.Series:
        """The numbers of communities at which the tree has a clear level, clearest first.

        Each comes with its jump: how much more the next merge costs for each nat of mixing.
        """
        mixing = self.merges["mixing"].to_numpy()
        rates = self.merges["cost"].to_numpy().clip(0) / mixing
        # Small merges are noisy, so the large ones set what is usual, and only a large one makes a level.
        usual = np.cumsum(rates * mixing**3) / np.cumsum(mixing**3)
        jumps = np.where(mixing[1:] >= np.maximum.accumulate(mixing)[:-1], rates[1:] - usual[:-1], 0)
        levels = pd.Series(jumps, self.merges["communities"].iloc[:-1], name="jump")
        return levels[levels >= LEAST_JUMP].sort_values(ascending=False)

    def groups(self, communities: int) -> np.ndarray:
        """The group of each community when this many are left."""
        count = len(self.merges) + 1
        made = self.merges[["first", "second"]].to_numpy()[: max(count - communities, 0)]
        group = np.arange(count + len(made))
        for node, children in reversed(list(enumerate(made, count))):
            group[children] = group[node]
        return by_size(group[:count])


def build_hierarchy(problem: Problem, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> Hierarchy:
    """The tree over these communities, at fixed hyperparameters. A merge against what is known comes last."""
    count = int(labels.max()) + 1
    if count > MOST_COMMUNITIES:
        raise InputError(f"A hierarchy is limited to {MOST_COMMUNITIES:,} communities, and this fit has {count:,}.")
    with wide_types(True):
        return _merge_all(_Communities(problem, arcs, labels, jax.tree.map(np.float64, hyperparameters)))


def _merge_all(state: "_Communities") -> Hierarchy:
    """Merge the cheapest pair until one community is left."""
    count, hyperparameters = len(state.sizes), state.hyperparameters
    costs = np.stack([state.costs_with(community) for community in range(count)])
    partners, nodes, rows = costs.argmin(axis=1), np.arange(count), []
    for left in range(count - 1, 0, -1):
        kept = costs[np.arange(count), partners].argmin()
        gone = partners[kept]
        seat = hyperparameters.new_seat(left)
        cost = state.costs_with(kept, penalise=False)[gone] + np.log(seat)
        arcs = state.totals[[kept, gone]]
        mixing = -state.power * arcs @ np.log(arcs / arcs.sum())
        state.merge(kept, gone)
        rows.append((*sorted(nodes[[kept, gone]]), cost, mixing, state.sizes[kept], left))
        nodes[kept] = 2 * count - 1 - left
        costs[kept] = costs[:, kept] = state.costs_with(kept)
        costs[gone] = costs[:, gone] = np.inf
        stale = (partners == kept) | (partners == gone) | (costs[:, kept] < costs[np.arange(count), partners])
        stale &= state.sizes > 0
        partners[stale] = costs[stale].argmin(axis=1)
    table = pd.DataFrame(rows, columns=["first", "second", "cost", "mixing", "size", "communities"])
    return Hierarchy(table.astype(dict.fromkeys(table, int) | {"cost": float, "mixing": float}))


class _Communities:
    """The communities that are left, and what it costs to merge any with the others."""

    PENALTY = 1e13  # above any cost

    def __init__(self, problem: Problem, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> None:
        self.likelihood, self.columns, self.hyperparameters = problem.likelihood, problem.columns, hyperparameters
        self.store = self.likelihood.merge_store(arcs, labels, hyperparameters)
        self.power = self.likelihood.power(self.columns)
        self.sizes, self.totals = np.bincount(labels), np.bincount(labels, problem.evidence.matrix.sum(axis=1))
        self.holds = np.bincount(labels, 0 * labels if problem.held is None else problem.held >= 0) > 0
        self.sides = np.bincount(labels, 0 * labels if problem.sides is None else problem.sides) > 0

    def costs_with(self, community: int, *, penalise: bool = True) -> np.ndarray:
        """The log posterior lost by merging with each other community, apart from the seat α + Kθ."""
        sizes, totals = np.maximum(self.sizes, 1), self.totals
        joined = self._score(np.minimum(sizes + sizes[community], self.sizes.sum()), totals + totals[community])
        apart = self._score(sizes, totals)
        costs = apart + apart[community] - joined - self.power * self.store.gains(community)
        if penalise:
            costs += self.PENALTY * ((self.holds & self.holds[community]) | (self.sides != self.sides[community]))
        return np.where((self.sizes > 0) & (np.arange(len(sizes)) != community), costs, np.inf)

    def merge(self, kept: int, gone: int) -> None:
        self.store.merge(kept, gone)
        self.holds[kept] |= self.holds[gone]
        for values in self.sizes, self.totals:
            values[kept], values[gone] = values[kept] + values[gone], 0

    def _score(self, sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return np.asarray(log_community(sizes, totals, self.columns, self.hyperparameters, self.likelihood))
