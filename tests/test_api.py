import subprocess
import sys

import networkx as nx
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest

import pypyip_jax as pp
from tests import oracle
from tests.networks import planted


def fit(network, **options):
    return pp.fit(network, progress=False, **options)


def test_the_best_partition_and_its_log_posterior(lesmis_fit, lesmis):
    labels, (alpha, theta, beta) = lesmis_fit.labels, lesmis_fit.hyperparameters.values()
    assert list(labels.index) == list(nx.les_miserables_graph())
    assert labels.value_counts().sort_index().is_monotonic_decreasing
    expected = (
        oracle.log_prior(labels, alpha, theta) + oracle.log_likelihood(lesmis.toarray(), labels, beta) - alpha - beta
    )
    assert lesmis_fit.log_posterior == pytest.approx(expected, abs=1e-6)
    assert lesmis_fit.log_posterior > -1973.8 - 2


def test_confidence_flows_and_the_summary(lesmis_fit):
    assert lesmis_fit.confidence.between(0, 1).all()
    assert lesmis_fit.confidence["Enjolras"] > 0.9 > lesmis_fit.confidence["Napoleon"]
    np.testing.assert_allclose(lesmis_fit.flows.sum(axis=1), np.ones(lesmis_fit.labels.nunique()))
    assert "Valjean" in repr(lesmis_fit)
    assert "R-hat" in repr(lesmis_fit)


def test_arviz_gets_the_chains(lesmis_fit):
    data = lesmis_fit.to_arviz()
    assert set(data.posterior.data_vars) == {"alpha", "theta", "beta", "communities", "effective_communities"}
    assert set(data.sample_stats.data_vars) == {"lp", "total_log_likelihood"}
    assert data.posterior["beta"].dims == ("chain", "draw")
    assert (data.posterior["effective_communities"] <= data.posterior["communities"]).all()
    assert lesmis_fit.converged


def test_a_seed_fixes_the_draws_and_more_draws_extend_them():
    def mixings(**options):
        return fit("lesmis", warmup=10, **options).to_arviz().posterior["mu"].to_numpy()

    np.testing.assert_array_equal(mixings(draws=30, chains=2), mixings(draws=70, chains=3)[:2, :30])
    assert not np.array_equal(mixings(draws=30, chains=2), mixings(draws=30, chains=2, seed=1))


@pytest.mark.parametrize(
    ("rates", "directed", "kind"),
    [
        ([[0.3, 0.005], [0.005, 0.3]], False, "assortative"),
        ([[0, 0.3], [0.3, 0]], False, "bipartite"),
        ([[0, 0.3, 0.3], [0.3, 0, 0.3], [0.3, 0.3, 0]], False, "disassortative"),
        ([[0, 0.2, 0], [0, 0, 0.2], [0.2, 0, 0]], True, "disassortative"),
        ([[0.3, 0.005, 0], [0.005, 0, 0.3], [0, 0.3, 0]], False, "mixed"),
    ],
    ids=["assortative", "bipartite", "disassortative", "directed cycle", "mixed"],
)
@pytest.mark.parametrize("model", ["paper", "affinity"])
def test_each_kind_of_structure_is_recovered(rates, directed, kind, model):
    links, truth = planted(rates)
    result = fit(links if directed else np.triu(links, 1), directed=directed, draws=0, model=model)
    assert oracle.same_partition(result.labels, truth)
    assert result.kind == kind


def test_five_groups_in_a_correlation_matrix():
    generator, truth = np.random.default_rng(0), np.arange(150) // 30
    correlations = np.corrcoef(generator.normal(size=(5, 200))[truth] + 1.5 * generator.normal(size=(150, 200)))
    assert oracle.same_partition(fit(correlations, weight=True, draws=0).labels, truth)


@pytest.mark.parametrize("weights", [None, "twos", "heavy-tailed"])
@pytest.mark.parametrize("mean_degree", [3, 10])
@pytest.mark.parametrize("model", ["paper", "assortative"])
def test_a_random_graph_has_no_structure(model, mean_degree, weights):
    edges = nx.to_pandas_edgelist(nx.gnm_random_graph(2000, 1000 * mean_degree, seed=0))
    edges["weight"] = 2 if weights == "twos" else np.random.default_rng(0).pareto(1.2, len(edges))
    result = fit(edges, weight=weights and "weight", model=model, draws=0)
    assert result.labels.eq(0).all()
    assert "no structure found" in repr(result)


@pytest.mark.parametrize("mean_degree", [3, 10])
def test_the_affinity_model_finds_no_structure_in_a_random_graph(mean_degree):
    assert fit(nx.gnm_random_graph(120, 60 * mean_degree, seed=0), model="affinity", draws=0).labels.nunique() == 1


def test_the_affinity_model_finds_weak_structure():
    links, truth = planted(0.04 + 0.1 * np.eye(3), size=80)
    assert fit(np.triu(links, 1), directed=False, model="affinity", draws=0).score(truth)["nmi"] > 0.7


def test_the_affinity_models_log_posterior():
    result = fit("lesmis", model="affinity", draws=100)
    (alpha, theta, *betas), matrix = result.hyperparameters.values(), result.record.problem.evidence.matrix.toarray()
    likelihood = oracle.log_likelihood(matrix, result.labels, *betas, np.arange(77), 0.5)
    expected = oracle.log_prior(result.labels, alpha, theta) + likelihood - alpha - sum(betas)
    assert result.log_posterior == pytest.approx(expected, abs=1e-6)
    assert result.intervals().at["beta_in", "lower"] > result.intervals().at["beta", "upper"]


def test_priors_and_fixed_values_shape_the_draws():
    result = fit("lesmis", theta=0, alpha=dist.Uniform(5.0, 6.0), beta=dist.LogNormal(0.0, 0.01), draws=200)
    traces = result.to_arviz().posterior
    assert (traces["theta"] == 0).all()
    assert ((traces["alpha"] > 5) & (traces["alpha"] < 6)).all()
    assert traces["beta"].mean() == pytest.approx(1, abs=0.05)
    assert result.hyperparameters["theta"] == 0
    assert result.diagnostics.at["theta", "r_hat"] == 1


@pytest.mark.parametrize("own", [{"beta": 0.2}, {"mu": 0.2}], ids=str)
def test_held_vertices_stay_in_every_draw(tmp_path, own):
    (tmp_path / "known.csv").write_text("vertex,group\nMyriel,=odd\nEnjolras,=odd\nBahorel,other\n")
    result = fit("lesmis", known=tmp_path / "known.csv", draws=50, alpha=1, theta=0.1, **own)
    for labels in result.labels, result.label_draws(), result.cut(2).labels:
        assert np.all(labels["Myriel"] == labels["Enjolras"])
        assert np.all(labels["Bahorel"] != labels["Enjolras"])
    assert result.communities.at[result.labels["Myriel"], "known"] == "=odd"
    assert result.confidence[["Myriel", "Bahorel"]].eq(1).all()


def test_sides_are_kept_apart_when_asked():
    incidence = np.random.default_rng(0).random((30, 60)) < 0.04
    result = fit(incidence, sides_apart=True, draws=50, alpha=1, theta=0.1, beta=0.2)
    sides = result.network.second_side[result.labels.notna()]
    for labels in result.labels.dropna().to_numpy(), *result.label_draws().to_numpy():
        assert oracle.respects(labels, sides=sides)


def test_a_search_from_given_labels_ends_no_worse(lesmis_fit):
    result = fit("lesmis", start=lesmis_fit.labels, model="paper", draws=0, time_budget=1e-9)
    assert oracle.same_partition(result.labels, lesmis_fit.labels)


def test_sampling_is_skipped_where_one_community_for_each_vertex_wins():
    result = fit(nx.random_regular_graph(4, 1100, seed=0), model="paper")
    assert "Sampling was skipped" in repr(result)
    assert result.converged is None


@pytest.mark.parametrize("edges", [[(0, 1)], [(0, 0)], [(0, 1), (1, 2), (2, 0)]])
def test_the_smallest_networks(edges):
    result = fit(edges, draws=20)
    assert result.labels.eq(0).all()
    assert np.isfinite(result.log_posterior)


def test_vertices_without_evidence_have_no_community():
    graph = nx.DiGraph([(source, target) for source in "abc" for target in "xy"] + [("x", "a")])
    graph.add_node("alone")
    result = fit(graph, direction="out", draws=20)
    assert (
        list(result.labels.index[result.labels.isna()])
        == list(result.confidence.index[result.confidence.isna()])
        == ["y", "alone"]
    )
    assert result.flows.columns[-1] == "unassigned"


def test_two_mode_vertices_come_back_under_their_sides(tmp_path):
    result = fit(np.kron(np.eye(2), np.ones((6, 8))), draws=20, out=tmp_path)
    assert result.labels.nunique() == 2
    assert [result.labels[[("row", 0), ("column", place)]].nunique() for place in (0, 8)] == [1, 2]
    assert "row (6): " in repr(result)


def test_without_draws_there_is_no_confidence():
    result = fit("lesmis", draws=0)
    assert result.confidence.isna().all()
    assert result.converged is None
    with pytest.raises(pp.InputError, match="no draws"):
        result.to_arviz()


def test_names_stay_text(tmp_path):
    names = ["<script>", "=1+1", "+x", "@alice", "-1", "007", "NA", "東京", "\x1b[31m"]
    for name in names:
        result = fit([(name, name)], draws=0)
        assert "<script>" not in result._repr_html_()
        assert "\x1b" not in repr(result)
    fit(nx.path_graph(names), draws=0, out=tmp_path)
    written = pd.read_csv(tmp_path / "communities.csv", dtype=str, keep_default_na=False)
    assert list(written["vertex"]) == ["<script>", "'=1+1", "'+x", *names[3:]]


@pytest.mark.parametrize(
    "options",
    [
        {"chains": 0},
        {"draws": -1},
        {"seed": 1.5},
        {"model": "other"},
        {"device": "abacus"},
        {"chains": 10**6},
        {"theta": 1},
        {"theta": dist.Exponential(1.0)},
        {"alpha": dist.Normal(0.0, 1.0)},
        {"beta_in": 1, "model": "paper"},
        {"mu": 1.5},
        {"time_budget": -1},
        {"communities": 78},
        {"sides_apart": True},
        {"known": [1, 2]},
        {"until_converged": True, "draws": 0},
        {"start": "random", "draws": 0},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(pp.InputError, match=next(iter(options))):
        fit("lesmis", **options)


def test_importing_is_light_and_fitting_leaves_jax_as_it_was(monkeypatch):
    monkeypatch.delenv("XLA_FLAGS", raising=False)  # one whole fit is compiled as users compile it
    program = (
        "import sys, pypyip_jax.cli, pypyip_jax as pp; assert not {'jax', 'pandas'} & set(sys.modules); import jax;"
        "before = dict(jax.config.values); assert pp.fit('lesmis', draws=20).log_posterior > 84;"
        "assert before.items() <= jax.config.values.items()"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(
    ("function", "typed", "meant"),
    [("fit", "chain", "chains"), ("fit", "weights", "weight"), ("compare", "split", "splits")],
)
def test_a_mistyped_option_names_the_nearest(function, typed, meant):
    with pytest.raises(pp.InputError, match=f"no option `{typed}`. Did you mean `{meant}`"):
        getattr(pp, function)("lesmis", **{typed: 3})
