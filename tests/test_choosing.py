"""The default answer: which model `model="auto"` takes, and what it finds."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pypyip_jax as pp
from pypyip_jax.inference import run
from tests import oracle
from tests.networks import planted


def fit(network, **options):
    return pp.fit(network, **{"draws": 0, "progress": False} | options)


def test_karate_gives_its_factions():
    result = fit("karate")
    assert (result.model, result.kind, result.labels.nunique()) == ("assortative", "assortative", 2)
    assert result.score(dict(nx.karate_club_graph().nodes(data="club")))["error_rate"] < 2 / 34
    assert "The assortative model was chosen, because" in repr(result)


@pytest.mark.parametrize("sizes", [[3] * 30, [4, 4], [60, 10, 5, 4, 3]], ids=["triangles", "two", "unequal"])
def test_separate_cliques(sizes):
    result = fit(nx.disjoint_union_all(map(nx.complete_graph, sizes)))
    assert oracle.same_partition(result.labels, np.repeat(np.arange(len(sizes)), sizes))


@pytest.mark.parametrize(
    ("rates", "directed", "model"),
    [
        ([[0.3, 0.005], [0.005, 0.3]], False, "assortative"),
        ([[0.3, 0.005], [0.005, 0.3]], True, "assortative"),
        ([[0, 0.3], [0.3, 0]], False, "affinity"),
        ([[0, 0.3, 0.3], [0.3, 0, 0.3], [0.3, 0.3, 0]], False, "affinity"),
        ([[0, 0.2, 0], [0, 0, 0.2], [0.2, 0, 0]], True, "affinity"),
        ([[0.3, 0.005, 0], [0.005, 0, 0.3], [0, 0.3, 0]], False, "affinity"),
    ],
    ids=["assortative", "directed", "bipartite", "disassortative", "directed cycle", "mixed"],
)
@pytest.mark.parametrize("as_if_large", [False, True], ids=["small", "brief rival"])
def test_each_kind_of_structure_gets_a_model_that_finds_it(monkeypatch, rates, directed, model, as_if_large):
    if as_if_large:
        monkeypatch.setattr("pypyip_jax.workflows.choosing.WORK_OF_A_LONG_STEP", 0)
    links, truth = planted(rates)
    result = fit(links if directed else np.triu(links, 1), directed=directed)
    assert result.model == model
    assert oracle.same_partition(result.labels, truth)


def test_the_chosen_model_gives_the_draws_that_it_gives_by_name():
    links = np.triu(planted([[0, 0.3], [0.3, 0]])[0], 1)
    for network, options in ("lesmis", {}), (links, {"directed": False}):
        chosen = fit(network, draws=20, chains=2, **options)
        assert chosen.label_draws().equals(
            fit(network, draws=20, chains=2, model=chosen.model, **options).label_draws()
        )


def skewed_two_mode_noise():
    generator = np.random.default_rng(0)
    activities = (np.minimum(generator.pareto(2.0, size) + 1, 20) for size in (30, 200))
    return tuple(generator.choice(len(each), 450, p=each / each.sum()) for each in activities)


@pytest.mark.parametrize(
    ("network", "options"),
    [
        (nx.gnm_random_graph(100, 300, seed=0), {}),
        (nx.barabasi_albert_graph(200, 3, seed=0), {}),
        (skewed_two_mode_noise(), {"two_mode": True}),
        (skewed_two_mode_noise(), {"two_mode": True, "sides_apart": True}),
        (np.triu(np.random.default_rng(0).random((40, 40)), 1), {"weight": True, "directed": False}),
    ],
    ids=["even", "skewed", "two-mode", "sides apart", "random weights"],
)
def test_noise_has_no_structure(network, options):
    result = fit(network, **options)
    assert not result.structure_found
    assert result.labels.nunique() == 1 + ("sides_apart" in options)
    assert "no model finds structure beyond the degrees" in result.finding


def test_faint_structure_that_the_papers_model_alone_finds(shared):
    result = fit(shared / "data/networks/adjnoun/edges.tsv.gz")
    assert (result.model, result.labels.nunique()) == ("paper", 2)
    assert "rewired copies" in result.finding


def full_matrix(groups):
    """Groups of six, whose weights are only a little above the rest."""
    truth = np.arange(6 * groups) // 6
    weights = np.random.default_rng(0).random((len(truth),) * 2) + (truth[:, None] == truth)
    return np.triu(weights, 1) + np.triu(weights, 1).T, truth


@pytest.mark.parametrize("groups", [2, 4, 20])
def test_groups_that_only_the_weights_show(groups):
    weights, truth = full_matrix(groups)
    result = fit(weights, weight=True)
    assert oracle.same_partition(result.labels, truth)
    assert (result.model, result.kind) == ("assortative", "assortative")


def test_strong_classes_go_by_one_name_and_keep_their_boundaries(tmp_path, monkeypatch):
    result = fit(full_matrix(4)[0], weight=True)
    assert result.layers == ["weak", "strong 1", "strong 2", "strong 3"]
    links = [result.partners(24, layer=layer)["links"].sum() for layer in ["strong", *result.layers]]
    assert links[0] == sum(links[2:]) == links[1] == 24 * 23 / 2
    result.save(tmp_path / "fit.nc")
    monkeypatch.setattr(pp.model.Assortative, "most_weight_classes", 2)
    assert pp.load(tmp_path / "fit.nc").layers == result.layers
    with pytest.raises(KeyError, match="for each layer and class of weight"):
        result.hyperparameters["mu"]


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ({"beta": 0.1}, "paper"),
        ({"start": "random", "draws": 20}, "paper"),
        ({"beta_in": 0.1}, "affinity"),
        ({"beta": 0.2, "beta_in": 0.1}, "affinity"),
        ({"mu": 0.3}, "assortative"),
    ],
    ids=str,
)
def test_an_option_of_one_model_selects_it(options, model):
    result = fit("lesmis", **options)
    assert (result.model, result.record.choice) == (model, None)
    assert all(result.hyperparameters[name] == options[name] for name in options.keys() - {"start", "draws"})


def test_options_of_two_models_are_refused():
    with pytest.raises(pp.InputError, match="`mu` belongs to the assortative model"):
        fit("lesmis", mu=0.3, beta=0.1)


def test_the_assortative_model_cannot_keep_sides_apart():
    with pytest.raises(pp.InputError, match="no link can stay inside"):
        fit("southern-women", model="assortative", sides_apart=True)


def test_what_the_chosen_model_lacks_names_the_model_that_has_it():
    result = fit("lesmis", draws=20, chains=2)
    with pytest.raises(KeyError, match='model="paper"'):
        result.hyperparameters["beta"]
    with pytest.raises(pp.InputError, match='model="paper"'):
        result.plot.traces(quantity="beta")


@pytest.fixture
def bipartite():
    return pp.read_network(np.triu(planted([[0, 0.3], [0.3, 0]])[0], 1), directed=False)


def test_a_choice_that_runs_out_of_time_says_so_and_goes_on(bipartite, tmp_path):
    partial = fit(bipartite, time_budget=1e-9, checkpoint=tmp_path / "fit.nc")
    assert not partial.finished
    assert "before a model was chosen" in partial.finding
    extended = pp.load(tmp_path / "fit.nc").extend(progress=False)
    for finished in extended, fit(bipartite, checkpoint=tmp_path / "fit.nc"):
        assert (finished.model, finished.finished) == ("affinity", True)
        pd.testing.assert_series_equal(finished.labels, fit(bipartite).labels)


def test_a_rivals_search_is_saved_and_resumed(bipartite, tmp_path, monkeypatch):
    unbroken, steps, step = fit(bipartite, chains=1), [], run.Runner._step

    def counted(runner, *arguments):
        step(runner, *arguments)
        steps.append(runner.problem.model.name)
        if steps.count("affinity") == 30:
            raise KeyboardInterrupt

    monkeypatch.setattr(run.Runner, "_step", counted)
    with pytest.raises(KeyboardInterrupt):
        fit(bipartite, chains=1, checkpoint=tmp_path / "fit.nc")
    saved = pp.load(tmp_path / "fit.nc")
    assert (saved.model, saved.finished) == ("affinity", False)
    before, resumed = len(steps), fit(bipartite, chains=1, checkpoint=tmp_path / "fit.nc")
    assert set(steps[before:]) == {"affinity"}
    assert (resumed.log_posterior, resumed.finding) == (unbroken.log_posterior, unbroken.finding)
