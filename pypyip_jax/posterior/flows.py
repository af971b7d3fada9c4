"""Flows between communities, and the kind of structure that they show."""

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.limits import check_table
from pypyip_jax.posterior.patterns import Patterns, View

INTERVAL_DRAWS, INTERVAL_ARCS, INTERVAL_CELLS, FEWEST_INTERVAL_DRAWS = 1000, 40_000_000, 10_000_000, 16
NEARLY_ALL = 0.85  # of the arcs
COLOURING_STEPS = 300


def between(patterns: Patterns) -> sparse.csr_array:
    """The arcs from each community (row) to each; the last of both is for vertices without one."""
    return (patterns.counts.T @ patterns.members).tocsr()


def flow_table(patterns: Patterns, largest: int) -> pd.DataFrame:
    """The flows φ_jl = Σ_{s in l} η_js, among the largest communities."""
    count, unassigned = min(largest, patterns.communities), patterns.tails > patterns.sizes.sum()
    check_table(count, count, "Give `flows_in` a number of `communities`, or use `partners`")
    groups = np.append(np.minimum(np.arange(patterns.communities), count + 1), count)
    weights = _weights(patterns, np.arange(count), groups, count + 2)
    flows = weights[:, : count + unassigned] / weights.sum(axis=1, keepdims=True)
    columns = pd.Index([*range(count), *["unassigned"] * int(unassigned)], name="to")
    return pd.DataFrame(flows, pd.RangeIndex(count, name="from"), columns, copy=False)


def flow_intervals(ensemble: Ensemble, view: View, largest: int, probability: float) -> pd.DataFrame:
    """The posterior mean and a credible interval of each flow among the largest communities.

    Each draw's communities are matched to the reported ones, and its flows drawn from their Dirichlet posterior.
    """
    count = min(largest, ensemble.communities)
    most = np.clip(
        min(INTERVAL_ARCS // view.arcs.nnz, INTERVAL_CELLS // count**2), FEWEST_INTERVAL_DRAWS, INTERVAL_DRAWS
    )
    check_table(most * count, count, "Ask for fewer `communities`")
    generator, flows = np.random.default_rng(ensemble.run.settings.seed), []
    for chain, place, (labels, hyperparameters) in zip(*ensemble.spaced(most), ensemble.sample(most), strict=True):
        patterns, matched = Patterns(view, labels, hyperparameters), ensemble.matched[chain, place]
        groups = np.full(patterns.communities + 1, count)
        groups[labels] = np.where((matched >= 0) & (matched < count), matched, count)
        rows = np.flatnonzero(groups < count)
        drawn = generator.standard_gamma(_weights(patterns, rows, groups, count + 1)) + np.finfo(float).tiny
        # In a cut, several of the draw's communities share a row, each by its arcs.
        arcs = patterns.totals[rows] * patterns.shares[rows]
        summed = np.zeros((count, count + 1))
        np.add.at(summed, groups[rows], drawn * (arcs / drawn.sum(axis=1))[:, None])
        with np.errstate(invalid="ignore"):  # a community that this draw lacks has no flows
            flows.append((summed / summed.sum(axis=1, keepdims=True))[:, :count].ravel())
    ordered = np.sort(np.stack(flows, axis=1), axis=1)
    present, cells = (~np.isnan(ordered)).sum(axis=1), np.arange(count**2)
    last, tail = np.maximum(present - 1, 0), (1 - probability) / 2
    table = {
        "mean": np.where(present, np.nansum(ordered, axis=1) / np.maximum(present, 1), np.nan),
        "lower": ordered[cells, np.floor(tail * last).astype(int)],
        "upper": ordered[cells, np.ceil((1 - tail) * last).astype(int)],
    }
    return pd.DataFrame(table, pd.MultiIndex.from_product([range(count)] * 2, names=["from", "to"]))


def linking(arcs: sparse.csr_array) -> pd.DataFrame:
    """The share of each community's links that stay inside, and the share by chance, from the arcs of `between`."""
    sent, received = arcs.sum(axis=1)[:-1], arcs.sum(axis=0)[:-1]
    with np.errstate(invalid="ignore"):
        inside = 2 * arcs.diagonal()[:-1] / (sent + received)
        expected = 2 * sent * (received / arcs.sum()) / (sent + received)
    inward = (inside > 0) & (inside > expected - 1e-12)
    return pd.DataFrame({"inside": inside, "expected": expected, "links": np.where(inward, "inward", "outward")})


def kind_of_structure(arcs: sparse.csr_array) -> str:
    """Whether the arcs of `between` are assortative, bipartite, disassortative or mixed."""
    links = (arcs + arcs.T).astype(float)
    weights = links.sum(axis=1)
    inward = np.average(linking(arcs)["links"] == "inward", weights=weights[:-1])
    if inward >= NEARLY_ALL:
        return "assortative"
    if 1 - inward < NEARLY_ALL:
        return "mixed"
    # Power iteration finds the most alternating vector on each part of the graph of communities.
    sides = np.random.default_rng(0).normal(size=len(weights))
    for _ in range(COLOURING_STEPS):
        sides = (sides - links @ sides / np.maximum(weights, 1)) / 2
    crossing = (1 - np.sign(sides) @ links @ np.sign(sides) / weights.sum()) / 2
    return "bipartite" if crossing >= NEARLY_ALL else "disassortative"


def _weights(patterns: Patterns, rows: np.ndarray, groups: np.ndarray, width: int) -> np.ndarray:
    """The Dirichlet weights Σ_s (N_js + b_js) of these communities, over the tails in each group of communities."""
    sizes = np.append(patterns.sizes[:-1], patterns.tails - patterns.sizes.sum())
    grouping = sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)), (len(groups), width))
    layers = patterns.view.layers
    weights = (between(patterns)[rows] @ grouping).toarray() + layers * patterns.outside * (sizes @ grouping)
    weights[np.arange(len(rows)), groups[rows]] += layers * sizes[rows] * (patterns.inside - patterns.outside)
    return np.maximum(weights, 0)
