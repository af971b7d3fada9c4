"""The groups that `to_arviz` adds on request, and what ArviZ makes of them."""

import traceback

import arviz as az
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from arviz_report import predictions
from matplotlib import pyplot

import pypyip_jax as pp
from pypyip_jax.inference.draws import Draws
from pypyip_jax.model import Paper
from pypyip_jax.posterior import checks, inference_data
from tests.fits import made_up

pytestmark = pytest.mark.filterwarnings("ignore:Estimated shape parameter of Pareto")
EVERYTHING = {"log_likelihood": True, "posterior_predictive": True, "prior": True}
MODELS = {"paper": {"beta": 0.3}, "affinity": {"beta": 0.05, "beta_in": 2.0}, "assortative": {"mu": 0.2}}
TRUTH = np.arange(12) // 6
PAIRS = [(one, two) for two in range(12) for one in range(two) if TRUTH[one] == TRUTH[two] and two - one < 4] + [(0, 6)]
LINKS = pd.DataFrame(PAIRS, columns=["source", "target"]).assign(weight=np.arange(len(PAIRS)) % 7 + 1)


def two_groups(links=PAIRS, **options):
    """A fit whose draws are the true groups, each with a few vertices astray."""
    draws = TRUTH ^ (np.random.default_rng(0).random((2, 30, 12)) < 0.1)
    return made_up(links, TRUTH, draws, **options)


def groups_of(data):
    return set(data.groups() if callable(data.groups) else data.children)


def with_draws(fit, draws):
    run = fit.record.run
    return pp.Fit(fit.record._replace(run=run._replace(chains=run.chains._replace(draws=draws))))


@pytest.fixture(scope="module")
def full(lesmis_fit):
    return lesmis_fit.to_arviz(draws=25, **EVERYTHING)


def test_groups_come_only_on_request(lesmis_fit, full):
    plain = {"posterior", "sample_stats"}
    assert groups_of(lesmis_fit.to_arviz()) == plain
    assert groups_of(full) == plain | {"observed_data", "prior_predictive", *EVERYTHING}
    assert set(full.prior.data_vars) == set(full.posterior.data_vars)
    assert "prior_predictive" not in groups_of(two_groups(**MODELS["affinity"]).to_arviz(prior=True, draws=2))


def test_groups_share_the_draws_that_have_labels():
    labels = TRUTH ^ (np.random.default_rng(0).random((2, 100, 12)) < 0.2)
    whole = made_up(PAIRS, TRUTH, labels, traces={"beta": np.linspace(0.1, 1, 200).reshape(2, 100)})
    draws = whole.ensemble.draws
    thin = with_draws(whole, Draws(draws.traces, draws.labels[:, ::4], draws.best_labels, room=30))
    data, every = thin.to_arviz(draws=7, **EVERYTHING), whole.to_arviz(log_likelihood=True)
    numbers = data.posterior["draw"].to_numpy()
    assert len(numbers) == 7
    assert not (numbers % 4).any()
    np.testing.assert_array_equal(data.posterior_predictive["draw"], numbers)
    for group, name in ("posterior", "beta"), ("sample_stats", "lp"), ("log_likelihood", "edge"):
        np.testing.assert_allclose(data[group][name], every[group][name].sel(draw=numbers), rtol=1e-9)


def test_observed_data_describes_the_network(full):
    graph, observed = nx.les_miserables_graph(), full.observed_data
    names = observed["name"].to_numpy()
    assert observed["degree"].to_numpy().tolist() == [graph.degree[name] for name in names]
    # Hoeffding's bound for 100 pairs and 77 vertices, at a false alarm of 1e-4.
    np.testing.assert_allclose(observed["clustering"], pd.Series(nx.clustering(graph))[names], atol=0.27)
    ends = zip(*(full.log_likelihood[end].to_numpy() for end in ("source", "target")), strict=True)
    assert sorted(map(sorted, ends)) == sorted(map(sorted, graph.edges))


def test_replicates_are_those_of_the_predictive_check():
    fit, statistics = two_groups(**MODELS["assortative"]), {"most": lambda arcs: checks.degree(arcs).max()}
    data = fit.to_arviz(draws=5, seed=3, **EVERYTHING)
    for kind in "prior", "posterior":
        expected = fit.predictive_check(kind, replicates=10, statistics=statistics, seed=3).replicates["most"]
        np.testing.assert_array_equal(data[f"{kind}_predictive"]["degree"].max("vertex").to_numpy().ravel(), expected)


def test_loo_beats_a_guess_by_degree(full):
    observed, links = full.observed_data, full.log_likelihood
    degrees = pd.Series(observed["degree"], observed["name"].to_numpy())
    guess = np.log((degrees[links["target"].to_numpy()] - 0.5) / (degrees + 0.5).sum()).sum()
    loo = az.loo(full, pointwise=True)
    assert (loo.elpd if hasattr(loo, "elpd") else loo.elpd_loo) > guess
    assert np.median(loo.pareto_k) < 0.7


def test_loo_takes_draws_that_are_all_alike():
    data = made_up(PAIRS, TRUTH, np.tile(TRUTH, (2, 100, 1))).to_arviz(log_likelihood=True)
    loo = az.loo(data, pointwise=True)
    assert loo.pareto_k.max() < 0.5
    np.testing.assert_allclose(loo.elpd_i if hasattr(loo, "elpd") else loo.loo_i, data.log_likelihood["edge"][0, 0])


def test_models_with_their_own_classes_of_weight_share_the_observations():
    read = {"weight": "weight", "directed": False}
    data = {model: two_groups(LINKS, **own, **read).to_arviz(log_likelihood=True) for model, own in MODELS.items()}
    data["unweighted"] = two_groups().to_arviz(log_likelihood=True)
    for each in data.values():
        for end in "source", "target":
            np.testing.assert_array_equal(each.log_likelihood[end], data["paper"].log_likelihood[end])
    assert set(az.compare(data, var_name="edge").index) == set(data)


@pytest.mark.parametrize(
    ("read", "error", "message"),
    [
        ({"directed": True}, TypeError, "named edge"),
        ({"directed": False, "weight": "weight", "weight_as": "counts"}, ValueError, "number of observations"),
    ],
)
def test_other_observations_do_not_compare(read, error, message):
    data = {"plain": two_groups(), "other": two_groups(LINKS, **read)}
    data = {name: fit.to_arviz(log_likelihood=True) for name, fit in data.items()}
    with pytest.raises(error) as refusal:
        az.compare(data, var_name="edge")
    assert message in "".join(traceback.format_exception(refusal.value))


def test_two_mode_layers_and_odd_names_survive_a_file(tmp_path):
    graph = nx.relabel_nodes(nx.Graph(PAIRS), lambda vertex: (vertex // 6, vertex))
    layered = LINKS.assign(year=2020 + LINKS["weight"] % 2)[["source", "target", "year"]]
    fits = two_groups(graph), made_up(layered, [0] * 21, [[[0] * 21]], mu=0.3, two_mode=True, layer="year")
    for number, (fit, name) in enumerate(zip(fits, ["edge", "two_mode_link"], strict=True)):
        data = fit.to_arviz(draws=2, **EVERYTHING)
        data.to_netcdf(str(tmp_path / f"{number}.nc"))
        np.testing.assert_array_equal(
            az.from_netcdf(tmp_path / f"{number}.nc").log_likelihood[name], data.log_likelihood[name]
        )
    assert set(data.log_likelihood["layer"].to_numpy()) == {"2020", "2021"}
    assert list(data.observed_data.data_vars) == ["degree"]


def test_large_networks_are_thinned_and_then_refused(lesmis_fit, monkeypatch):
    chains = len(lesmis_fit.ensemble.draws.labels)
    monkeypatch.setattr(inference_data, "MOST_VALUES", 254 * chains * 30)
    assert lesmis_fit.to_arviz(log_likelihood=True).log_likelihood["edge"].shape == (chains, 30, 254)
    with pytest.raises(pp.InputError, match="Give `draws=30` or fewer"):
        lesmis_fit.to_arviz(log_likelihood=True, draws=31)
    monkeypatch.setattr(inference_data, "MOST_VALUES", 254)
    with pytest.raises(pp.InputError, match="Use `predictive_check`"):
        lesmis_fit.to_arviz(posterior_predictive=True)


def test_what_has_no_pointwise_term_is_refused():
    class Mine(Paper):
        pass

    fit = two_groups()
    own = pp.Fit(fit.record._replace(problem=fit.record.problem.under(Mine())))
    assert own.to_arviz(posterior_predictive=True, draws=2).posterior_predictive["degree"].shape == (2, 2, 12)
    incoming = made_up([(0, 1), (1, 2), (2, 0)], [0] * 3, [[[0] * 3]], directed=True, direction="in")
    loops = made_up([(0, 0), (1, 1)], [0, 0], [[[0, 0]]])
    for refused, message in (own, "the Mine model"), (incoming, "direction='out'"), (loops, "self-loops"):
        with pytest.raises(pp.InputError, match=message):
            refused.to_arviz(log_likelihood=True)
    with pytest.raises(pp.InputError, match="no draws"):
        made_up(PAIRS, TRUTH).to_arviz(prior=True)


def test_the_report_draws_the_predictive_plots(lesmis_fit, monkeypatch):
    pyplot.switch_backend("agg")
    monkeypatch.setattr(inference_data, "USUAL_DRAWS", 100)
    page = "".join(predictions(lesmis_fit))
    assert page.count("data:image/png") == 2
    assert "254 observations" in page
