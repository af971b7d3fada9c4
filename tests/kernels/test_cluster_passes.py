"""The search's move of all clusters at once."""

import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

from pypyip_jax.inference import backend
from pypyip_jax.inference.problem import pose
from pypyip_jax.inference.run import Monitor, Runner
from pypyip_jax.inference.settings import Settings
from pypyip_jax.kernels.cluster_passes import Contracted, picks_of
from pypyip_jax.kernels.cluster_turn import Rules
from pypyip_jax.model import Assortative
from pypyip_jax.model.stores.sums import Sums
from tests import models, oracle
from tests.kernels.test_enumeration import ALPHA, TARGETS, THETA


@pytest.mark.parametrize("target", ["assortative, repeats", "assortative, out", "assortative, signed"])
def test_a_greedy_pick_is_the_best_by_enumeration(float64, target):
    """In every partition, the first community's first two members are one cluster. A pass may hide some offers."""
    evidence, own, _ = TARGETS[target]
    arcs, likelihood, vertices = models.arcs_of(evidence), models.likelihood_for(own, evidence), len(evidence.heads)
    rules = Rules(None, arcs, Sums.of(likelihood, arcs), models.hyperparameters_of(ALPHA, THETA, own, np.float32))
    seeds = np.random.default_rng(0).integers(2**32, size=(40, 5, 2), dtype=np.uint32)
    links = evidence.matrix.toarray()[:, evidence.own_columns].sum(axis=2)

    @jax.jit
    def picks(labels, clusters):
        contracted = Contracted.of(clusters, jnp.zeros_like(labels), rules)
        return jax.vmap(lambda seeds: picks_of(seeds, labels, contracted, rules, 0))(seeds)

    for labels in oracle.partitions(vertices).astype(np.int32):
        moving = (labels == 0) & (np.cumsum(labels == 0) <= 2)
        picked = np.minimum(picks(labels, np.where(moving, 0, np.cumsum(~moving)).astype(np.int32))[:, 0], vertices)
        moved = [np.where(moving, label, labels) for label in range(vertices + 1)]
        scores = np.array([oracle.log_prior(z, ALPHA, THETA) + models.log_likelihood(evidence, own, z) for z in moved])
        neighbours = labels[(links + links.T)[moving].any(axis=0)]
        assert scores[picked].min() > scores[[0, vertices]].max() - 1e-4
        assert np.mean(scores[picked] > scores[neighbours].max(initial=-np.inf) - 1e-4) > 0.2


@pytest.fixture(autouse=True)
def passes_on_any_network(monkeypatch):
    monkeypatch.setattr(backend, "LEAST_WORK_FOR_PASSES", 0)


def searched(network, **options):
    [problem] = pose(network, [Assortative()], **options)
    runner = Runner(problem, Settings(draws=0, chains=1), parallel=True)
    runner.go(Monitor())
    return runner.so_far().best, problem


def test_the_search_by_passes_reaches_the_best_known():
    assert searched("lesmis")[0].log_posterior > 84


def test_passes_keep_known_labels():
    best, problem = searched(nx.ring_of_cliques(6, 6), known={0: "a", 1: "b", 6: "a"})
    labels = best.labels[np.argsort(problem.network.names)]
    assert labels[0] == labels[6] != labels[1]
    assert oracle.same_partition(labels[12:], np.arange(24) // 6)
