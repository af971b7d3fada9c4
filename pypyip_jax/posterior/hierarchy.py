"""A tree over the communities: the merges of their linkage, with what each costs in log posterior."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

from pypyip_jax.inference.matching import by_size
from pypyip_jax.inference.problem import Problem
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_community
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.posterior.levels import as_levels, find_jumps
from pypyip_jax.posterior.linkage import Linkage, Wiring


class Hierarchy(NamedTuple):
    """A tree of merges over a fit's K communities. Merge i makes the node K + i, as in SciPy.

    Each merge joins the two groups that share partners at the highest rate.

    Attributes:
        merges: A row for each merge: its nodes `first` and `second`, its `cost` in nats of log posterior, its `mixing`
            (the entropy of telling the two groups' arcs apart), the new node's `size`, the `communities` left, the
            `rate` at which the two share partners (1 by chance; 0 against known labels or sides), and the `jump` of
            `levels`, or 0.
    """

    merges: pd.DataFrame

    @property
    def linkage(self) -> np.ndarray:
        """The linkage matrix for `scipy.cluster.hierarchy`. Heights are 1 / (1 + rate), lowered to keep order."""
        count = len(self.merges) + 1
        leaves = np.ones(2 * count - 1)
        for node, (first, second) in enumerate(self.merges[["first", "second"]].to_numpy(), count):
            leaves[node] = leaves[first] + leaves[second]
        heights = np.minimum.accumulate(height_of(self.merges["rate"].to_numpy())[::-1])[::-1]
        return np.column_stack([self.merges["first"], self.merges["second"], heights, leaves[count:]])

    @property
    def order(self) -> np.ndarray:
        """The communities in the order of a dendrogram's leaves."""
        from scipy.cluster.hierarchy import leaves_list

        return leaves_list(self.linkage) if len(self.merges) else np.zeros(1, int)

    @property
    def levels(self) -> pd.Series:
        """The numbers of communities at which the tree has a clear level, clearest first. There may be none.

        Each comes with its jump: the share by which the rate falls at the next merge. At 1 the groups share no partner.
        """
        return as_levels(self.merges["jump"].to_numpy())

    def groups(self, communities: int) -> np.ndarray:
        """The group of each community when this many are left."""
        count = len(self.merges) + 1
        made = self.merges[["first", "second"]].to_numpy()[: max(count - communities, 0)]
        group = np.arange(count + len(made))
        for node, children in reversed(list(enumerate(made, count))):
            group[children] = group[node]
        return by_size(group[:count])


def height_of(rates: np.ndarray) -> np.ndarray:
    """The heights in the tree of merges at these rates: ½ by chance, and 1 for groups that share no partner."""
    return 1 / (1 + rates.clip(0))


def build_hierarchy(problem: Problem, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> Hierarchy:
    """The tree over these communities, with its costs at fixed hyperparameters."""
    linkage = Linkage(Wiring(problem), labels)
    count, power = linkage.count, problem.likelihood.power(problem.columns)
    costs = merge_costs(problem, arcs, labels, hyperparameters, (merge[:2] for merge in linkage.merges))
    nodes, sizes, totals, rows = np.arange(count), np.bincount(labels), linkage.totals.copy(), []
    for left, merge, cost in zip(range(count - 1, 0, -1), linkage.merges, costs, strict=True):
        pair = [merge.kept, merge.gone]
        mixing = -power * totals[pair] @ np.log(totals[pair] / totals[pair].sum())
        seat, rate = np.log(hyperparameters.new_seat(left)), 0 if merge.is_forbidden else merge.rate
        rows.append((*sorted(nodes[pair]), cost + seat, mixing, sizes[pair].sum(), left, rate))
        nodes[merge.kept] = 2 * count - 1 - left
        sizes[merge.kept], totals[merge.kept] = sizes[pair].sum(), totals[pair].sum()
    table = pd.DataFrame(rows, columns=["first", "second", "cost", "mixing", "size", "communities", "rate"])
    table = table.astype(dict.fromkeys(table, int) | dict.fromkeys(["cost", "mixing", "rate"], float))
    return Hierarchy(table.assign(jump=find_jumps(linkage)))


def merge_costs(
    problem: Problem, arcs: Arcs, labels: np.ndarray, hyperparameters: Hyperparameters, pairs: Iterable[tuple[int, int]]
) -> np.ndarray:
    """The log posterior lost by each of these merges (kept, gone) in turn, apart from the seat α + Kθ."""
    likelihood, columns = problem.likelihood, problem.columns
    sums = np.column_stack([np.bincount(labels), np.bincount(labels, problem.evidence.matrix.sum(axis=1))])
    gains, parts = [], []
    with jax.enable_x64(True):
        hyperparameters = jax.tree.map(np.float64, hyperparameters)
        store = likelihood.merge_store(arcs, labels, hyperparameters)
        for kept, gone in pairs:
            gains.append(store.gains(gone)[kept])  # the smaller community is the quicker to ask
            store.merge(kept, gone)
            parts.append([sums[kept].copy(), sums[gone], sums[kept] + sums[gone]])
            sums[kept] += sums[gone]
        sizes, totals = np.reshape(parts, (-1, 3, 2)).T
        scores = np.asarray(log_community(sizes.astype(int), totals, columns, hyperparameters, likelihood))
        return scores[0] + scores[1] - scores[2] - likelihood.power(columns) * np.array(gains)
