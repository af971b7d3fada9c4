import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pypyip_jax as pp
from pypyip_jax.posterior import links
from tests import oracle
from tests.fits import made_up, patterns_by_hand

KARATE = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
THIRDS, HALVES = np.arange(34) // 12, np.arange(34) % 2
ARCS = np.random.default_rng(0).random((34, 34)) < 0.2


@pytest.mark.parametrize("beta_in", [None, 2.0])
def test_patterns_partners_and_flows(beta_in):
    result, expected = made_up(KARATE, THIRDS, beta_in=beta_in), patterns_by_hand(KARATE, THIRDS, 0.5, beta_in)
    np.testing.assert_allclose(result.patterns(), expected)
    np.testing.assert_allclose(result.flows, expected @ np.eye(3)[THIRDS])
    np.testing.assert_allclose(result.flows_in(communities=2), result.flows.iloc[:2, :2])
    partners = result.partners(1)
    assert partners["partner"].tolist() == (np.eye(3)[THIRDS].T @ KARATE).argmax(axis=1).tolist()
    np.testing.assert_allclose(partners["probability"], expected[[0, 1, 2], partners["partner"]])


def test_each_direction_and_layer_has_its_own_patterns():
    other = np.random.default_rng(1).random((34, 34)) < 0.1
    rows = [(*pair, year) for year, arcs in ((2020, ARCS), (2021, other)) for pair in np.argwhere(arcs)]
    result = made_up(pd.DataFrame(rows, columns=["source", "target", "year"]), THIRDS, directed=True, layer="year")
    assert result.layers == ["2020", "2021"]
    np.testing.assert_allclose(result.patterns(layer=2021), patterns_by_hand(1 * other, THIRDS, 0.5))
    np.testing.assert_allclose(result.patterns(direction="in"), patterns_by_hand((1 * ARCS + other).T, THIRDS, 1.0))
    pairs = [(0, 1), (5, 3)]
    by_layer = sum(result.predict_links(pairs, layer=year) for year in result.layers)
    np.testing.assert_allclose(result.predict_links(pairs), by_layer)
    with pytest.raises(pp.InputError, match="2020; 2021"):
        result.flows_in(1999)


def test_arcs_to_vertices_without_evidence_are_an_unassigned_flow():
    arcs = np.array([[0, 1, 1, 1], [0, 0, 1, 0], [1, 0, 0, 1], [0, 0, 0, 0]])
    flows = made_up(arcs, [0, 0, 1], direction="out").flows
    assert list(flows.columns) == [0, 1, "unassigned"]
    np.testing.assert_allclose(flows, [[2 / 6, 2.5 / 6, 1.5 / 6], [2 / 4, 0.5 / 4, 1.5 / 4]])


def test_a_flows_interval_is_that_of_its_beta_distribution():
    intervals = made_up(KARATE, THIRDS, np.tile(2 - THIRDS, (2, 500, 1))).flow_intervals(0.8)
    weights = np.eye(3)[THIRDS].T @ (KARATE + 0.5 / np.bincount(THIRDS)[THIRDS, None]) @ np.eye(3)[THIRDS]
    exact = stats.beta(weights.ravel(), (weights.sum(axis=1, keepdims=True) - weights).ravel())
    np.testing.assert_allclose(intervals, np.column_stack([exact.mean(), *exact.interval(0.8)]), atol=0.02)


@pytest.mark.parametrize("beta_in", [None, 2.0])
@pytest.mark.parametrize("direction", [None, "both", "out", "in"])
def test_link_scores_average_the_draws(direction, beta_in):
    matrix = KARATE if direction is None else 1 * ARCS
    result = made_up(matrix, THIRDS, [[THIRDS, HALVES]], beta_in=beta_in, direction=direction or "both")

    def from_heads(arcs):
        chances = np.mean([patterns_by_hand(arcs, z, 0.5, beta_in)[z] for z in (THIRDS, HALVES)], axis=0)
        return (arcs.sum(axis=1, keepdims=True) + 0.5) * chances

    ends = {"out": from_heads(matrix), "in": from_heads(matrix.T).T}
    expected = ends.get(direction, (ends["out"] + ends["in"]) / 2)
    np.testing.assert_allclose(result.predict_links(np.argwhere(expected > 0)), expected.ravel())
    unobserved = np.where(matrix + np.eye(34), 0, expected)
    np.testing.assert_allclose(result.top_links(3, vertex=4)["score"], np.sort(unobserved[4])[:-4:-1])
    unobserved = unobserved if direction else np.triu(unobserved)
    np.testing.assert_allclose(result.top_links(5)["score"], np.sort(unobserved, None)[:-6:-1])


@pytest.mark.parametrize("directed", [False, True])
def test_top_links_are_found_without_scoring_every_pair(monkeypatch, directed):
    graph = nx.scale_free_graph(900, seed=0)
    draws = np.random.default_rng(0).integers(4, size=(2, 5, 900))
    result = made_up(graph, draws[0, 0], draws, directed=directed)
    nominated = result.top_links(30)
    monkeypatch.setattr(links, "MOST_PAIRS_SCORED_WHOLE", 900**2)
    np.testing.assert_allclose(nominated["score"], result.top_links(30)["score"])


def test_two_mode_links_cross_the_sides():
    result = made_up(1 * ARCS[:12], np.arange(46)[ARCS[:12].any(axis=0).tolist().count(False) :] // 12)
    top = result.top_links(10_000)
    assert all(source[0] != target[0] for source, target in zip(top["source"], top["target"], strict=True))
    assert result.predict_links([(("row", 0), ("row", 1))]).item() == 0


def test_a_new_vertex_gets_the_models_conditional():
    placed = made_up(KARATE, THIRDS).place([("new", 0), ("new", 33), (32, "new"), ("lost", "stray")])
    grown = np.vstack([KARATE, np.isin(np.arange(34), [0, 32, 33])])
    options = [np.append(THIRDS, label) for label in range(4)]
    weights = np.exp([oracle.log_prior(z, 1, 0.1) + oracle.log_likelihood(grown, z, 0.5) + 500 for z in options])
    chances = weights / weights.sum()
    assert placed.loc["new"].tolist() == pytest.approx([chances[:3].argmax(), chances[:3].max(), chances[3]])
    assert placed.loc["lost"].isna().all()
