import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.cluster import hierarchy

import pypyip_jax as pp
from tests import oracle
from tests.fits import made_up


@pytest.mark.parametrize("beta_in", [None, 2.0])
def test_each_merge_is_the_cheapest_and_costs_what_it_says(lesmis, beta_in):
    matrix = lesmis.toarray()
    result = made_up(matrix, np.arange(77) // 9, beta_in=beta_in)
    labels, affinity = result.labels.to_numpy(), (beta_in, np.arange(77), 0.5) if beta_in else ()

    def score(labels):
        return oracle.log_prior(labels, 1.0, 0.1) + oracle.log_likelihood(matrix, labels, 0.5, *affinity)

    for node, merge in enumerate(result.hierarchy.merges.itertuples(), 9):
        merged = {
            pair: np.where(np.isin(labels, pair), node, labels) for pair in itertools.combinations(np.unique(labels), 2)
        }
        assert merge.cost == pytest.approx(score(labels) - max(map(score, merged.values())))
        assert merge.cost == pytest.approx(score(labels) - score(merged[merge.first, merge.second]))
        labels = merged[merge.first, merge.second]
    assert hierarchy.is_valid_linkage(result.hierarchy.linkage)
    assert hierarchy.is_monotonic(result.hierarchy.linkage)


def test_both_levels_of_groups_within_groups():
    fine = np.arange(240) // 20
    rates = np.where(fine[:, None] == fine, 0.8, np.where(fine[:, None] // 4 == fine // 4, 0.15, 0.01))
    result = pp.fit(
        np.triu(np.random.default_rng(0).random(rates.shape) < rates, 1), directed=False, draws=50, progress=False
    )
    assert oracle.same_partition(result.labels, fine)
    assert result.hierarchy.levels.index[0] == 3
    coarse = result.cut(3)
    assert oracle.same_partition(coarse.labels, fine // 4)
    assert coarse.confidence.min() > 0.9
    assert "3 communities as asked" in repr(coarse)


@pytest.mark.parametrize("communities", [1, 2, 12, 77])
def test_a_cut_has_the_communities_asked_for(lesmis_fit, communities):
    assert lesmis_fit.cut(communities).labels.nunique() == communities


def test_one_community_has_an_empty_tree():
    tree = made_up(nx.path_graph(4), [0] * 4).hierarchy
    assert (tree.linkage.shape, tree.order.tolist(), len(tree.levels)) == ((0, 4), [0], 0)
