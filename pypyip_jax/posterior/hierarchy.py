"""A tree over the communities: merge the pair that costs least in log posterior, again and again."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import gammaln

from pypyip_jax.errors import InputError
from pypyip_jax.inference.problem import Problem
from pypyip_jax.model.arcs import Columns
from pypyip_jax.model.density import pattern_mass
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.posterior.matching import by_size

MOST_COMMUNITIES = 10_000
LEAST_JUMP = 0.1


class Hierarchy(NamedTuple):
    """Merge i makes the node K + i, as in SciPy."""

    # first, second, cost in nats, mixing (about the cost if the two shared no partner), size, and communities left
    merges: pd.DataFrame

    @property
    def linkage(self) -> np.ndarray:
        """For `scipy.cluster.hierarchy`. A node's height is the highest cost so far, and never below 0."""
        count = len(self.merges) + 1
        leaves = np.ones(2 * count - 1)
        for node, (first, second) in enumerate(self.merges[["first", "second"]].to_numpy(), count):
            leaves[node] = leaves[first] + leaves[second]
        heights = np.maximum.accumulate(self.merges["cost"].to_numpy().clip(0))
        return np.column_stack([self.merges["first"], self.merges["second"], heights, leaves[count:]])

    @property
    def order(self) -> np.ndarray:
        """The communities, as a dendrogram lays them out."""
        from scipy.cluster.hierarchy import leaves_list

        return leaves_list(self.linkage) if len(self.merges) else np.zeros(1, int)

    @property
    def levels(self) -> pd.Series:
        """By number of communities, clearest first: how much more the next merge costs for each nat of mixing."""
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


def build_hierarchy(problem: Problem, labels: np.ndarray, hyperparameters: Hyperparameters) -> Hierarchy:
    """The hyperparameters stay as they are. A merge against what is known comes last, whatever it costs."""
    count = int(labels.max()) + 1
    if count > MOST_COMMUNITIES:
        raise InputError(f"A hierarchy is limited to {MOST_COMMUNITIES:,} communities, and this fit has {count:,}.")
    state = _Communities(problem, labels, hyperparameters)
    costs = np.stack([state.costs_with(community) for community in range(count)])
    partners, nodes, rows = costs.argmin(axis=1), np.arange(count), []
    for left in range(count - 1, 0, -1):
        kept = costs[np.arange(count), partners].argmin()
        gone = partners[kept]
        cost = state.costs_with(kept, penalise=False)[gone] + np.log(
            hyperparameters.alpha + left * hyperparameters.theta
        )
        arcs = state.totals[[kept, gone]]
        mixing = -state.columns.power * arcs @ np.log(arcs / arcs.sum())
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
    """The first cells of the partition, and who owns each now, give any community's cost with all the others."""

    PENALTY = 1e13  # above any cost

    def __init__(self, problem: Problem, labels: np.ndarray, hyperparameters: Hyperparameters) -> None:
        evidence, count = problem.evidence, labels.max() + 1
        members = sparse.csr_array((np.ones(len(labels), np.int64), (labels, np.arange(len(labels)))))
        by_community = members @ evidence.matrix
        self.by_column = by_community.tocsc()  # a merge moves counts to one cell, and leaves 0 in the other
        self.columns_of = np.split(by_community.indices, by_community.indptr[1:-1])
        self.sizes, self.totals = np.bincount(labels), by_community.sum(axis=1)
        self.hyperparameters, self.is_affinity = hyperparameters, hyperparameters.beta_in is not None
        own_columns, width = evidence.own_columns, evidence.matrix.shape[1]
        self.columns = Columns(width, own_columns.shape[1], evidence.power if self.is_affinity else 1)  # type: ignore[arg-type]
        self.owners = np.full(width, count)
        self.owners[own_columns] = labels[:, None]
        self.holds = np.bincount(labels, 0 * labels if problem.held is None else problem.held >= 0) > 0
        self.sides = np.bincount(labels, 0 * labels if problem.sides is None else problem.sides) > 0

    def costs_with(self, community: int, *, penalise: bool = True) -> np.ndarray:
        """The log posterior lost by merging with each other community, apart from the seat α + Kθ."""
        beta, beta_in, count = self.hyperparameters.beta, self.hyperparameters.beta_in, len(self.sizes)
        columns = self.columns_of[community]
        cells, place = self._cells(columns)
        others, theirs = self.by_column.indices[cells], self.by_column.data[cells]
        own = np.bincount(place, theirs * (others == community), len(columns))
        base: object = beta
        gain = np.zeros(count)
        if self.is_affinity:
            owners = self.owners[columns]
            base = np.where((owners[place] == community) | (owners[place] == others), beta_in, beta)
            gain += np.bincount(owners, self._welcome(own), count + 1)[:count]
            inward = self._cells(np.flatnonzero(self.owners == community))[0]
            gain += np.bincount(self.by_column.indices[inward], self._welcome(self.by_column.data[inward]), count)
        gain += np.bincount(others, _log_rising(own[place] + base, theirs) - _log_rising(base, theirs), count)
        sizes, totals = np.maximum(self.sizes, 1), self.totals
        joined = self._score(np.minimum(sizes + sizes[community], self.sizes.sum()), totals + totals[community])
        apart = self._score(sizes, totals)
        costs = apart + apart[community] - joined - self.columns.power * gain
        if penalise:
            costs += self.PENALTY * ((self.holds & self.holds[community]) | (self.sides != self.sides[community]))
        return np.where((self.sizes > 0) & (np.arange(count) != community), costs, np.inf)

    def merge(self, kept: int, gone: int) -> None:
        columns = self.columns_of[kept] = np.union1d(self.columns_of[kept], self.columns_of[gone])
        cells, place = self._cells(columns)
        mine = np.isin(self.by_column.indices[cells], (kept, gone))
        cells, place = cells[mine], place[mine]
        sums = np.bincount(place, self.by_column.data[cells])
        self.by_column.indices[cells] = kept
        self.by_column.data[cells] = np.where(np.diff(place, prepend=-1) > 0, sums[place], 0)
        self.owners[self.owners == gone] = kept
        self.holds[kept] |= self.holds[gone]
        for values in self.sizes, self.totals:
            values[kept], values[gone] = values[kept] + values[gone], 0

    def _cells(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The cells of these columns that hold a count, and the place of each one's column."""
        starts, lengths = (
            self.by_column.indptr[columns],
            self.by_column.indptr[columns + 1] - self.by_column.indptr[columns],
        )
        place = np.repeat(np.arange(len(columns)), lengths)
        cells = np.arange(len(place)) + (starts - np.cumsum(lengths) + lengths)[place]
        live = self.by_column.data[cells] > 0
        return cells[live], place[live]

    def _welcome(self, counts: np.ndarray) -> np.ndarray:
        return _log_rising(self.hyperparameters.beta_in, counts) - _log_rising(self.hyperparameters.beta, counts)

    def _score(self, sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
        mass = pattern_mass(sizes, self.columns, self.hyperparameters)
        return _log_rising(1 - self.hyperparameters.theta, sizes - 1) - self.columns.power * _log_rising(mass, totals)


def _log_rising(base: object, factors: np.ndarray) -> np.ndarray:
    return gammaln(base + factors) - gammaln(base)
