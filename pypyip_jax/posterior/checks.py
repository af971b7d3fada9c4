"""Predictive checks: draw the arcs afresh from the model, given each vertex's degrees, and compare."""

import functools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.inference.problem import Problem
from pypyip_jax.model.catalogue import MODELS
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.predictor import Draw
from pypyip_jax.model.simulate import simulate_labels
from pypyip_jax.options import check_choice, whole_number
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.patterns import View

Statistic = Callable[[sparse.csr_array], float]
WEDGES = 20_000
WEDGES_OF_A_VERTEX, WEDGES_OF_ALL_VERTICES = 100, 500_000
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


def degree(arcs: sparse.csr_array) -> np.ndarray:
    """The arcs that each vertex receives."""
    return arcs.sum(axis=0)


def clustering(arcs: sparse.csr_array) -> np.ndarray:
    """For each vertex, how often one of its tails links to another, over sampled pairs; 0 if it has no pair."""
    arcs = (sparse.triu(arcs, 1) + sparse.tril(arcs, -1)).tocsr()
    generator, tails = np.random.default_rng(0), np.diff(arcs.indptr)
    shares, heads = np.zeros(len(tails)), np.flatnonzero(tails > 1)
    if len(heads):
        shape = int(np.clip(WEDGES_OF_ALL_VERTICES // len(heads), 1, WEDGES_OF_A_VERTEX)), len(heads)
        first = generator.integers(tails[heads], size=shape)
        second = (first + generator.integers(1, tails[heads], shape)) % tails[heads]
        sources, targets = (arcs.indices[arcs.indptr[heads] + each].ravel() for each in (first, second))
        shares[heads] = (arcs[sources, targets] > 0).reshape(shape).mean(axis=0)
    return shares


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

    def measure(arcs: sparse.csr_array) -> dict[str, float]:
        return {name: float(statistic(arcs)) for name, statistic in statistics.items()}

    # A tiny network's Poisson replicate may have no arc, and so no statistics.
    drawn = (arcs for arcs in _replicates(ensemble, kind, count, seed) if arcs.nnz)
    replicates = pd.DataFrame(map(measure, drawn), columns=list(statistics), dtype=float)
    observed = pd.Series(measure(View(problem).arcs.copy()))
    table = {
        "observed": observed,
        "mean": replicates.mean(),
        "lower": replicates.quantile(0.05),
        "upper": replicates.quantile(0.95),
        "p_value": (replicates > observed).mean() + (replicates == observed).mean() / 2,
    }
    return Check(pd.DataFrame(table), replicates)


def model_to_simulate(name: str | None, given: Collection[str]) -> Likelihood:
    """The model of this name, or else the first that has the `given` hyperparameters."""
    models = {name: model for name, model in MODELS.items() if model.is_generative}
    if name is not None:
        check_choice("model", name, list(models))
    chosen = models[name] if name else max(models.values(), key=lambda model: len(model.declared.keys() & given))
    for stray in sorted({*given} - chosen.declared.keys()):
        owner = next(name for name, model in models.items() if stray in model.declared)
        raise InputError(f"`{stray}` belongs to the {owner} model, not the {chosen.name} one. Give one model's priors.")
    return chosen


def simulate(degrees: np.ndarray, likelihood: Likelihood, priors: Priors, seed: int) -> Simulation:
    """A network with repeats from the model's prior, given each vertex's degree."""
    key, labels, hyperparameters = _from_prior(jax.random.key(seed), priors, len(degrees))
    sources, targets = likelihood.draw_links(key, degrees, np.asarray(labels), hyperparameters)
    edges = pd.DataFrame({"source": sources, "target": targets}).value_counts(sort=False).reset_index(name="weight")
    labels = pd.Series(np.asarray(labels), name="community").rename_axis("vertex")
    return Simulation(edges, labels, jax.tree.map(float, hyperparameters.by_name()))


def prior_draws(problem: Problem, count: int, seed: int) -> Iterator[tuple[Any, Draw]]:
    """Partitions and hyperparameters from the prior, each with a key for its arcs."""
    for key in jax.random.split(jax.random.key(seed), count):
        rest, labels, hyperparameters = _from_prior(key, problem.usable_priors, len(problem.evidence.heads))
        yield rest, (np.asarray(labels), hyperparameters)


def replicates_at(ensemble: Ensemble, draws: Sequence[Draw], seed: int) -> Iterator[sparse.csr_array]:
    """A simulated network for each of these posterior draws."""
    for key, draw in zip(jax.random.split(jax.random.key(seed), len(draws)), draws, strict=True):
        yield ensemble.draws_predictor.replicate(key, *draw, posterior=True)


def prior_replicates(ensemble: Ensemble, count: int, seed: int) -> Iterator[sparse.csr_array]:
    """A simulated network for each of the `prior_draws`."""
    if not (likelihood := ensemble.problem.likelihood).is_generative:
        raise InputError(f"The {likelihood.name} model has no prior to simulate from. Use the posterior check.")
    for key, draw in prior_draws(ensemble.problem, count, seed):
        yield ensemble.draws_predictor.replicate(key, *draw, posterior=False)


def _replicates(ensemble: Ensemble, kind: str, count: int, seed: int) -> Iterator[sparse.csr_array]:
    """One simulated network after another."""
    if kind == "prior":
        return prior_replicates(ensemble, count, seed)
    draws = ensemble.sample(min(count, len(ensemble.draws.kept) * len(ensemble.draws.labels)))
    return replicates_at(ensemble, [draws[number % len(draws)] for number in range(count)], seed)


@functools.partial(jax.jit, static_argnums=2)
def _from_prior(key: Any, priors: Priors, vertices: int) -> tuple[Any, Any, Hyperparameters]:
    """A key for the arcs, with a partition and hyperparameters from the prior."""
    keys = jax.random.split(key, 3)
    hyperparameters = priors.sample(keys[0])
    return keys[2], simulate_labels(keys[1], vertices, hyperparameters.alpha, hyperparameters.theta), hyperparameters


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
