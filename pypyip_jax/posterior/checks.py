"""Predictive checks: draw the arcs' tails afresh, keeping each vertex's number of arcs, and compare."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.inference.problem import Problem
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.simulate import simulate_labels, simulate_tails
from pypyip_jax.options import check_choice, whole_number
from pypyip_jax.posterior.ensemble import Ensemble

Statistic = Callable[[sparse.csr_array], float]
WEDGES = 20_000
FEWEST_REPLICATES, MOST_REPLICATES, ARCS_OF_ALL_REPLICATES = 20, 100, 5_000_000


class Check(NamedTuple):
    """The result of a predictive check. A `p_value` near 0 or 1 marks what the model does not reproduce.

    Attributes:
        table: By statistic: `observed`, the replicates' `mean`, `lower` and `upper` (a 90% interval), and `p_value`.
        replicates: The statistics of each simulated network.
    """

    table: pd.DataFrame
    replicates: pd.DataFrame

    def __repr__(self) -> str:
        return self.table.to_string()


class Simulation(NamedTuple):
    """A network drawn from the prior, with the values that made it.

    Attributes:
        edges: `source`, `target`, and the arc's count as `weight`.
        labels: Each vertex's true community.
        hyperparameters: The true values, by name.
    """

    edges: pd.DataFrame
    labels: pd.Series
    hyperparameters: dict[str, float]


def tail_degree_spread(arcs: sparse.csr_array) -> float:
    """The standard deviation of the arcs that vertices receive."""
    return arcs.sum(axis=0).std()


def distinct_share(arcs: sparse.csr_array) -> float:
    """The share of arcs that repeat no other."""
    return arcs.nnz / arcs.sum()


def reciprocity(arcs: sparse.csr_array) -> float:
    """The share of distinct arcs that are returned."""
    return arcs.multiply(arcs.T).nnz / arcs.nnz


def transitivity(arcs: sparse.csr_array) -> float:
    """How often one tail of a vertex links to another, over sampled pairs of arcs."""
    return _closed_wedges(arcs, lambda first, second: (first, second))


def shared_partners(arcs: sparse.csr_array) -> float:
    """How often a vertex that shares one tail with another also has a second of its tails, over sampled pairs."""
    by_tail, generator = arcs.T.tocsr(), np.random.default_rng(1)
    return _closed_wedges(arcs, lambda first, second: (_neighbours(by_tail, first, generator), second))


STATISTICS = {
    function.__name__: function
    for function in (tail_degree_spread, distinct_share, reciprocity, transitivity, shared_partners)
}


def check(
    ensemble: Ensemble, kind: str, count: int | None, statistics: Mapping[str, Statistic] | None, seed: int
) -> Check:
    """Compare the network's statistics with those of `count` replicates, from the posterior or the prior.

    A statistic takes a sparse matrix of the arcs from each vertex (row) to each vertex, summed over layers.
    """
    check_choice("kind", kind, ["posterior", "prior"])
    statistics, problem = statistics or STATISTICS, ensemble.problem
    matrix = problem.evidence.matrix
    usual = int(np.clip(ARCS_OF_ALL_REPLICATES // matrix.nnz, FEWEST_REPLICATES, MOST_REPLICATES))
    count = usual if count is None else whole_number("replicates", count, 1)
    heads, seen = np.repeat(np.arange(matrix.shape[0]), matrix.sum(axis=1)), np.repeat(matrix.indices, matrix.data)

    def measure(columns: np.ndarray) -> dict[str, float]:
        arcs = _as_matrix(problem, heads, np.asarray(columns))
        return {name: float(statistic(arcs)) for name, statistic in statistics.items()}

    replicates = pd.DataFrame(map(measure, _replicates(ensemble, kind, count, seed, heads, seen)))
    observed = pd.Series(measure(seen))
    table = {
        "observed": observed,
        "mean": replicates.mean(),
        "lower": replicates.quantile(0.05),
        "upper": replicates.quantile(0.95),
        "p_value": (replicates > observed).mean() + (replicates == observed).mean() / 2,
    }
    return Check(pd.DataFrame(table), replicates)


def simulate(degrees: np.ndarray, likelihood: Likelihood, priors: Priors, seed: int) -> Simulation:
    """A directed network with repeats, in which each vertex is the head of this many arcs."""
    heads = np.repeat(np.arange(len(degrees)), degrees)
    key, vertices = jax.random.key(seed), len(degrees)
    labels, hyperparameters, tails = _from_prior(key, likelihood, priors, heads, np.arange(vertices), vertices)
    edges = pd.DataFrame({"source": heads, "target": tails}).value_counts(sort=False).reset_index(name="weight")
    labels = pd.Series(np.asarray(labels), name="community").rename_axis("vertex")
    return Simulation(edges, labels, jax.tree.map(float, hyperparameters.by_name()))


def _replicates(
    ensemble: Ensemble, kind: str, count: int, seed: int, heads: np.ndarray, seen: np.ndarray
) -> Iterator[Any]:
    """The column of each arc, in one simulated network after another."""
    problem, keys = ensemble.problem, jax.random.split(jax.random.key(seed), count)
    (vertices, columns), likelihood = problem.evidence.matrix.shape, problem.likelihood
    if kind == "prior":
        if not likelihood.is_generative:
            raise InputError(f"The {likelihood.name} model has no prior to simulate from. Use the posterior check.")
        tails = problem.by_column(np.arange(vertices))
        yield from (_from_prior(key, likelihood, problem.usable_priors, heads, tails, vertices)[2] for key in keys)
        return
    draws = ensemble.sample(min(count, len(ensemble.draws.kept) * len(ensemble.draws.labels)))
    for number, key in enumerate(keys):
        labels, hyperparameters = draws[number % len(draws)]
        given = {"seen": seen, "column_labels": problem.by_column(labels), "likelihood": likelihood}
        yield _simulate_tails(key, labels, heads, columns, hyperparameters, **given)


_simulate_tails = jax.jit(simulate_tails, static_argnums=3)


def _draw_from_prior(
    key: Any, likelihood: Likelihood, priors: Priors, heads: Any, tails: Any, vertices: int
) -> tuple[Any, Hyperparameters, Any]:
    keys = jax.random.split(key, 3)
    hyperparameters = priors.sample(keys[0])
    labels = simulate_labels(keys[1], vertices, hyperparameters.alpha, hyperparameters.theta)
    given: Any = {"column_labels": jnp.append(labels, -1)[tails], "likelihood": likelihood}
    return labels, hyperparameters, simulate_tails(keys[2], labels, heads, len(tails), hyperparameters, **given)


_from_prior = jax.jit(_draw_from_prior, static_argnums=5)


def _as_matrix(problem: Problem, heads: np.ndarray, columns: np.ndarray) -> sparse.csr_array:
    """The arcs of the first direction as a matrix of vertices × vertices, summed over layers."""
    evidence, vertices = problem.evidence, len(problem.network.names)
    first = columns < len(evidence.tails) * len(evidence.layer_names)
    ends = evidence.heads[heads[first]], evidence.tails[columns[first] % len(evidence.tails)]
    return sparse.csr_array((np.ones(first.sum(), np.int32), ends), (vertices, vertices))


def _closed_wedges(arcs: sparse.csr_array, pair: Callable[[np.ndarray, np.ndarray], tuple]) -> float:
    """The share of sampled wedges (two arcs from one head) for which the ends that `pair` picks are linked."""
    generator = np.random.default_rng(0)
    heads = np.searchsorted(arcs.indptr, generator.integers(arcs.nnz, size=WEDGES), "right") - 1
    first, second = _neighbours(arcs, heads, generator), _neighbours(arcs, heads, generator)
    sources, targets = pair(first, second)
    proper = (first != second) & (sources != heads)
    return ((arcs[sources, targets] > 0) & proper).sum() / max(proper.sum(), 1)


def _neighbours(arcs: sparse.csr_array, vertices: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    return arcs.indices[generator.integers(arcs.indptr[vertices], arcs.indptr[vertices + 1])]
