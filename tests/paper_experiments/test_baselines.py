"""No baseline is a straw man: each recovers a partition that suits it, and the samplers are exact."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from paper.baselines import blocks, crmsbm, irm
from paper.methods import METHODS, Task
from scipy import integrate, special, stats
from sklearn.metrics import adjusted_mutual_info_score, roc_auc_score

from pypyip_jax.model.counts import Histogram
from tests import oracle

TINY = Task(np.array([[0, 1], [0, 2], [1, 2], [2, 3]]))
DRAWS = 20_000


def planted(spread):
    """Four blocks of 50. `spread` is that of the vertices' log weights."""
    generator, truth = np.random.default_rng(0), np.arange(200) % 4
    weights = generator.lognormal(0, spread, len(truth))
    means = np.where(truth[:, None] == truth, 0.5, 0.02) * np.outer(weights, weights)
    linked = np.triu(generator.poisson(means) > 0, 1)
    pairs = np.column_stack(np.triu_indices(len(truth), 1))[::10]
    return Task(np.argwhere(linked), pairs, sweeps=300), truth


@pytest.mark.parametrize(("name", "spread"), [("irm", 0), ("crmsbm", 0.5), ("dglfrm", 0)])
def test_a_planted_partition_is_recovered(name, spread):
    """From so few blocks, a Gibbs chain ends with two joined about half of the time. So it has restarts."""
    task, truth = planted(spread)

    def is_recovered(seed):
        found = METHODS[name].load()(task._replace(seed=seed))
        auc = roc_auc_score(np.equal(*truth[task.pairs].T), found.scores)
        return min(adjusted_mutual_info_score(truth, found.labels), auc) > 0.9

    assert any(map(is_recovered, range(20)))


def swept(graph, starts, conditional, slots):
    keys = jax.random.split(jax.random.key(0), len(starts))
    sweep = jax.vmap(lambda key, labels: blocks.sweep(key, graph, labels, conditional, slots))
    return np.asarray(jax.jit(sweep)(keys, jnp.asarray(starts, jnp.int32)))


def test_an_irm_sweep_keeps_its_posterior():
    alpha, a, b = 1.5, 0.6, 1.7
    linked = {tuple(edge) for edge in TINY.edges.tolist()}

    def log_joint(labels):
        cells = {}
        for pair in itertools.combinations(range(4), 2):
            cells.setdefault(frozenset(labels[[*pair]]), [a, b])[pair not in linked] += 1
        likelihood = sum(special.betaln(*cell) - special.betaln(a, b) for cell in cells.values())
        return oracle.log_prior(labels, alpha, 0) + likelihood

    partitions, graph = oracle.partitions(4), blocks.Graph.of(TINY)
    logs = np.array([log_joint(labels) for labels in partitions])
    parameters = irm.Parameters(*jnp.array([alpha, a, b]))
    own = [parameters.log_density(blocks.count(graph, labels, 4)) for labels in partitions]
    np.testing.assert_allclose(own, logs - alpha - a - b, atol=1e-3)
    starts = np.random.default_rng(0).choice(partitions, DRAWS, p=special.softmax(logs))
    observed = oracle.partition_frequencies(swept(graph, starts, parameters, 4))
    assert oracle.goodness_of_fit(observed, special.softmax(logs)) > oracle.FALSE_ALARM


def test_a_crmsbm_sweep_keeps_its_posterior():
    """Given the rows, over slots. An empty slot's row has the candidates' density."""
    generator, slots = np.random.default_rng(0), 3
    graph = blocks.Graph.of(TINY)._replace(counts=jnp.array([1, 2, 1, 3]))
    rows = jnp.asarray(generator.normal([0, 0, 0, -0.5], 0.3, (slots, 4)))
    parameters, degrees = crmsbm.Parameters(*jnp.array([0.4, 0.8, 1.3])), Histogram(*jnp.ones((2, 1), int))
    states = np.array(list(itertools.product(range(slots), repeat=4)))
    densities = jax.vmap(lambda z: crmsbm.log_density(parameters, rows, blocks.count(graph, z, slots), degrees))
    empty = ~(states[:, :, None] == np.arange(slots)).any(axis=1)
    candidates = stats.norm.logpdf(rows, crmsbm.CANDIDATE_MEAN, crmsbm.CANDIDATE_SPREAD).sum(axis=1)
    chances = special.softmax(
        np.array(densities(states), float) + empty @ candidates + special.gammaln(empty.sum(1) + 1)
    )
    ends = swept(graph, generator.choice(states, DRAWS, p=chances), crmsbm.Conditional.of(parameters, rows), slots)
    observed = np.bincount(ends @ slots ** np.arange(3, -1, -1), minlength=len(states))
    assert oracle.goodness_of_fit(observed, chances) > oracle.FALSE_ALARM


@pytest.mark.parametrize("unseen", [0.3, 1.0, 4.0])
def test_the_unseen_weight_is_inverse_gaussian_at_one_half(unseen):
    mass, angles = 1.7, np.linspace(-25, 12, 4000)
    rows = np.column_stack(np.broadcast_arrays(math.log(mass), 0, math.log(unseen / mass), angles))
    with jax.enable_x64(True):
        density = integrate.trapezoid(np.exp(crmsbm.log_unseen(jnp.asarray(rows), jnp.array(0.5))), angles)
    assert density / unseen == pytest.approx(stats.invgauss.pdf(unseen, 1 / (2 * mass), scale=2 * mass**2), rel=1e-6)


def test_the_links_behind_an_edge_are_poisson_above_zero():
    counts = crmsbm.positive_poisson(np.random.default_rng(0), np.full(DRAWS, 1.3))
    chances = stats.poisson.pmf(np.arange(30), 1.3) * (np.arange(30) > 0)
    assert oracle.goodness_of_fit(np.bincount(counts, minlength=30), chances / chances.sum()) > oracle.FALSE_ALARM
