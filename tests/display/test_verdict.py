"""The grades, the advice and the headline, on draws whose faults are known."""

import json

import networkx as nx
import numpy as np
import pytest
from bs4 import BeautifulSoup

import pypyip_jax as pp
from pypyip_jax.inference.draws import Draws
from tests.fits import made_up

RING, BEST = nx.cycle_graph(60), np.repeat([0, 1, 2], [25, 20, 15])
MERGED = np.minimum(BEST, 1)
NOISE = np.random.default_rng(0).normal(size=(4, 200))
APART = NOISE + np.c_[[0, 0, 5, 5]]


def chains_at(*partitions, draws=200):
    return np.repeat(np.array(partitions)[:, None], draws, axis=1)


def steady(**traces):
    return made_up(RING, BEST, chains_at(*[BEST] * 4), traces=traces)


def levels(fit):
    return fit.grades["trusted"].tolist()


def test_a_sound_fit_gets_one_line():
    fit = steady(beta=NOISE)
    assert levels(fit) == ["yes"] * 4
    assert (fit.trusted_communities, fit.unsettled.tolist()) == ([0, 1, 2], [])
    assert fit.verdict.startswith("Converged")
    assert fit.verdict.endswith("and the hyperparameters can be trusted.")
    assert "\n" not in fit.verdict


@pytest.mark.parametrize(
    ("traces", "expected", "words"),
    [
        ({"beta": APART}, ["yes", "yes", "yes", "no"], "The chains differ on β."),  # α and θ are fixed
        ({"beta": APART, "alpha": NOISE}, ["yes", "yes", "yes", "partly"], "agree on α; they differ on β."),
        ({"effective_communities": APART}, ["yes", "yes", "partly", "yes"], "differ on the effective number."),
        ({"communities": APART, "effective_communities": APART}, ["yes", "yes", "no", "yes"], "differ on the number"),
        ({"total_log_likelihood": APART}, ["yes"] * 4, "Only the log-likelihood falls short"),
    ],
)
def test_a_trace_that_disagrees_lowers_its_own_grade(traces, expected, words):
    fit = steady(**traces)
    assert (fit.converged, levels(fit)) == (False, expected)
    assert words in fit.verdict
    assert "extend" not in fit.verdict
    assert "modes" not in fit.verdict


def test_a_community_that_swallows_another_in_one_chain_does_not_stand():
    fit = made_up(RING, BEST, chains_at(BEST, BEST, BEST, MERGED))
    assert (fit.trusted_communities, fit.unsettled.tolist()) == ([0], list(range(45, 60)))
    assert levels(fit)[:3] == ["partly", "partly", "no"]
    assert "`modes` shows 2" in fit.verdict
    assert "extend" not in fit.verdict


def test_chains_that_lose_as_many_members_but_different_ones_disagree():
    first, second = (np.where(np.arange(60) // 5 == block, 1, BEST) for block in (0, 1))
    assert made_up(RING, BEST, chains_at(first, first, second, second)).trusted_communities == [2]


def test_a_gap_too_small_to_be_disputed_still_lowers_the_grade():
    draws = chains_at(*[BEST] * 4)
    draws[0, ::3, 0] = 1
    fit = made_up(RING, BEST, draws)
    assert (fit.disputed.tolist(), fit.unsettled.tolist(), levels(fit)[:2]) == ([], [0], ["yes", "partly"])
    assert len(fit.modes.table) == 1
    assert "modes" not in fit.verdict


def test_a_community_that_no_draw_holds_does_not_stand():
    fit = made_up(RING, BEST, chains_at(*[MERGED] * 4))
    assert (fit.converged, fit.trusted_communities) == (True, [0, 1])
    assert "the draws do not bear out community 2." in fit.verdict


def test_a_community_that_every_draw_halves_does_not_stand():
    assert made_up(RING, BEST, chains_at(*[np.where(np.arange(60) < 12, 3, BEST)] * 4)).trusted_communities == [1, 2]


def test_many_short_chains_raise_no_false_alarm():
    draws = chains_at(*[BEST] * 128, draws=16)
    draws[..., :5] = np.random.default_rng(0).integers(2, size=(128, 16, 5))
    fit = made_up(RING, BEST, draws)
    assert len(fit.disputed)  # by chance
    assert levels(fit) == ["yes"] * 4


def test_one_chain_among_many_is_not_drowned():
    fit = made_up(RING, BEST, chains_at(*[BEST] * 63, MERGED, draws=100))
    assert 2 not in fit.trusted_communities
    assert len(fit.unsettled) == 15


def test_slow_chains_are_told_to_extend():
    fit = steady(beta=np.sin(np.arange(200) / 16 + np.c_[:4]))
    assert (fit.converged, levels(fit)[-1]) == (False, "partly")
    assert "More draws should help: use `extend()`" in fit.verdict


@pytest.mark.parametrize("draws", [None, chains_at(BEST), chains_at(BEST, MERGED, draws=10)], ids=["0", "1", "short"])
def test_nothing_is_trusted_without_enough_chains_and_draws(draws):
    fit = made_up(RING, BEST, draws)
    assert (levels(fit), fit.trusted_communities) == (["unknown"] * 4, [])
    assert "interval" not in fit.finding + fit.methods
    assert ("too little sampling" in fit.finding) == (draws is not None)
    assert "keep apart" not in fit.verdict


def test_no_structure_has_no_communities_to_trust():
    fit = made_up(RING, 0 * BEST, chains_at(*[0 * BEST] * 4), structure=False)
    assert (levels(fit)[0], fit.trusted_communities) == ("unknown", [])
    assert "large communities" not in fit.verdict + fit.methods
    assert "have 1 community," in fit.finding


def test_a_few_tiny_communities_do_not_call_for_the_consensus():
    draws = chains_at(*[BEST] * 4)
    draws[..., 0], draws[:, ::2, 1] = 3, 4
    finding = made_up(RING, BEST, draws).finding
    assert "3 communities, assortative" in finding
    assert "have 4 to 5 communities, counting tiny ones (90% interval)" in finding
    assert "consensus" not in finding


def test_draws_unlike_the_best_partition_call_for_the_consensus():
    fit = made_up(RING, BEST, chains_at(*[np.arange(60) // 10] * 4))
    for text in fit.finding, fit.methods:
        assert "6 communities, counting tiny ones (90% interval)" in text
        assert "typically 6.0 (2.9 in the best partition)" in text
    assert "`consensus`" in fit.finding


def test_a_cut_is_graded_on_its_own_communities():
    split = made_up(RING, BEST, chains_at(BEST, BEST, MERGED, MERGED))
    cut = pp.Fit(split.record._replace(cut=split.record.run.best._replace(labels=MERGED)))
    assert levels(cut)[:3] == ["yes", "yes", "no"]
    assert "(2.9 in the best partition)" in cut.finding


def test_every_output_says_the_same(tmp_path):
    fit = made_up(RING, BEST, chains_at(BEST, BEST, MERGED, MERGED))
    fit.write(tmp_path)
    facts = json.loads((tmp_path / "summary.json").read_text())
    assert [row["trusted"] for row in facts["grades"].values()] == levels(fit) == ["partly", "partly", "no", "yes"]
    assert facts["trusted_communities"] == [0]
    assert facts["communities_in_draws"].items() >= {"lower": 2, "upper": 3, "support": "chains disagree"}.items()
    assert "gave no support to the number of communities" in fit.methods

    pages = [
        BeautifulSoup(page, "html.parser") for page in ((tmp_path / "report.html").read_bytes(), fit._repr_html_())
    ]
    for page in pages:
        rows = page.select(".verdict tbody tr")
        assert [row.b.text for row in rows] == levels(fit)
        assert [row("td")[-1].text for row in rows] == [reason.replace("`", "") for reason in fit.grades["reason"]]
    for text in repr(fit), fit.methods, facts["verdict"], *(page.text for page in pages):
        assert "roughly 2 to 3 communities, counting tiny ones, but the chains disagree" in text


def test_real_chains_in_different_modes(monkeypatch):
    """The rows and the columns of a rook's board are equally good communities. A clique lies apart from both."""
    monkeypatch.setattr("pypyip_jax.inference.multilevel.KICK_COST", 1000)  # a kick may find the other mode
    board = nx.cartesian_product(nx.complete_graph(10), nx.complete_graph(10))
    network, vertices = nx.disjoint_union(board, nx.complete_graph(19)), np.arange(119)
    options = {"model": "assortative", "chains": 2, "draws": 100, "split_merge": False, "progress": False}
    rows, columns = (
        pp.fit(network, start=dict(enumerate(np.where(vertices < 100, lines, 10))), seed=seed, **options).record
        for seed, lines in enumerate([vertices // 10, vertices % 10])
    )
    chains = rows.run.chains._replace(draws=Draws.join([rows.run.draws, columns.run.draws]))
    fit = pp.Fit(rows._replace(run=rows.run._replace(chains=chains)))
    assert (fit.converged, fit.ensemble.convergence.improving) == (False, False)
    assert (fit.trusted_communities, levels(fit)[:2]) == ([0], ["partly", "no"])
    assert "`modes` shows 2" in fit.verdict
    assert "extend" not in fit.verdict
