import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linear_sum_assignment

import pypyip_jax as pp
from pypyip_jax.inference import matching
from tests import oracle
from tests.fits import made_up

LABELS = arrays(int, 20, elements=st.integers(0, 5))
DRAWS = [[[1, 1, 1, 0, 0], [0, 0, 1, 1, 1]], [[1, 1, 1, 0, 0], [0, 0, 1, 2, 2]]]


@pytest.fixture(scope="module")
def five():
    graph = nx.path_graph("abcde")
    graph.add_node("alone")
    return made_up(graph, [0, 0, 0, 1, 1], DRAWS)


@given(LABELS, LABELS)
def test_matching_is_one_to_one_and_agrees_as_much_as_can_be(labels, reference):
    overlap = np.eye(6)[labels].T @ np.eye(6)[reference]
    for matched in matching.match(labels, reference), *matching.match_draws(np.stack([labels, 5 - labels]), reference):
        assert (matched == reference).sum() == overlap[linear_sum_assignment(overlap, maximize=True)].sum()
        assert len({*labels[matched >= 0]}) == len({*matched[matched >= 0]})


def test_confidence_and_probabilities_ignore_numbering(five):
    np.testing.assert_array_equal(five.confidence, [1, 1, 0.5, 1, 1, np.nan])
    assert five.probabilities(["c"]).loc["c"].to_dict() == {0: 0.5, 1: 0.25, "other": 0.25}
    np.testing.assert_array_equal(five.probabilities().sum(axis=1, min_count=1), [1, 1, 1, 1, 1, np.nan])
    assert five.label_draws(matched=True).loc[1, 1].tolist() == [0, 0, -1, 1, 1]


def test_twins_get_the_same_confidence():
    confidence = made_up([("a", "b")], [0, 0], np.tile([0, 1], (2, 500, 1))).confidence
    np.testing.assert_allclose(confidence, 0.5, atol=0.07)


def test_co_membership(five):
    table = five.co_membership()
    np.testing.assert_array_equal(table.loc["c"], [0.5, 0.5, 1, 0.25, 0.25, np.nan])
    pd.testing.assert_frame_equal(five.co_membership(["e", "c"]), table.loc[["e", "c"], ["e", "c"]])
    np.testing.assert_array_equal(five.co_membership(pairs=[("c", "e"), ("a", "alone")]), [0.25, np.nan])
    with pytest.raises(pp.InputError, match="no vertex 'z'"):
        five.co_membership(["z"])


def test_the_posterior_of_the_number_of_communities(five):
    assert five.number_of_communities.to_dict() == {2: 0.75, 3: 0.25}
    assert five.intervals().at["communities", "mean"] == 2.25


def test_the_consensus_finds_a_community_that_the_best_partition_lacks():
    generator, truth = np.random.default_rng(0), np.arange(60) // 20
    draws = np.where(generator.random((2, 50, 60)) < 0.2, generator.integers(3, size=(2, 50, 60)), truth)
    assert oracle.same_partition(made_up(nx.path_graph(60), np.minimum(truth, 1), draws).consensus, truth)


def test_two_fits_are_aligned(five):
    alignment = five.align({"a": "x", "b": "x", "c": "y", "d": "z", "e": "z", "stranger": "x"})
    assert alignment.labels.tolist() == [0, 0, 2, 1, 1]
    assert alignment.table.loc[0].to_dict() == {"x": 2, "y": 1, "z": 0}
    assert alignment.agreement == 0.8
    assert five.align(five).nmi == 1


def test_scores_against_known_labels(five):
    scores = five.score(pd.Series(list("ppqqq"), list("abcde")).iloc[::-1])
    entropy = -(0.4 * np.log(0.4) + 0.6 * np.log(0.6))
    information = 0.8 * np.log(0.4 / 0.24) + 0.2 * np.log(0.2 / 0.36)
    assert scores["nmi"] == pytest.approx(information / entropy)
    assert scores["ami"] < scores["nmi"]
    assert scores[["f1", "error_rate", "communities"]].tolist() == pytest.approx([0, 0.2, 2])
    assert pp.metrics.f1([0, 1, 1, 0], [0, 1, 0, 0], [(0, 1), (1, 2), (2, 3), (0, 3)]) == 0.5
    with pytest.raises(pp.InputError, match="labels no vertex"):
        five.score({"stranger": 1})


@pytest.mark.long
def test_confidence_is_calibrated():
    generator, truth = np.random.default_rng(0), np.arange(240) % 3
    links = generator.random((240, 240)) < np.where(truth[:, None] == truth, 0.12, 0.035)
    result = pp.fit(np.triu(links, 1), directed=False, model="paper", draws=300, progress=False)
    correct = result.align(truth).agreement
    assert 0.7 < correct < 0.99
    assert result.confidence.mean() == pytest.approx(correct, abs=0.06)


@pytest.mark.parametrize(("drawn", "is_faint"), [(np.arange(20) // 10, True), (np.arange(20), False)])
def test_groups_that_only_the_draws_hold_are_pointed_out(drawn, is_faint):
    fit = made_up(nx.cycle_graph(20), [0] * 20, [[drawn] * 4], structure=False)
    assert "no structure found" in fit.finding
    assert ("agree on 2 large groups" in fit.finding) == is_faint
