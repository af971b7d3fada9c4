"""A user's own model is a full citizen. `kernels/test_enumeration.py` proves its moves exact."""

import networkx as nx
import numpy as np
import numpyro.distributions as dist
import pytest

import pypyip_jax as pp
from pypyip_jax.inference.problem import pose
from pypyip_jax.inference.run import Monitor, Runner
from pypyip_jax.inference.settings import Settings
from tests import oracle
from tests.toy_model import DenseGroups, by_hand

GRAPH, TRUTH = nx.planted_partition_graph(4, 15, 0.7, 0.03, seed=0), np.arange(60) // 15
OPTIONS = {"model": DenseGroups(), "chains": 2, "progress": False}


@pytest.fixture(scope="module")
def fit():
    return pp.fit(GRAPH, draws=40, warmup=20, **OPTIONS)


def log_joint(labels, alpha, theta, background):
    likelihood = by_hand(nx.to_numpy_array(GRAPH), labels, background, np.arange(60)[:, None], 0.5)
    return oracle.log_prior(labels, alpha, theta) + likelihood


def test_it_is_searched_and_sampled(fit):
    assert oracle.same_partition(fit.labels, TRUTH)
    assert fit.confidence.mean() > 0.9
    alpha, _, background = fit.hyperparameters.values()
    hyperpriors = -alpha + np.log(2 * (1 - background))
    assert fit.log_posterior == pytest.approx(log_joint(TRUTH, **fit.hyperparameters) + hyperpriors, abs=1e-4)
    assert 0.05 < fit.intervals().at["background", "mean"] < 0.25
    assert fit.model == "DenseGroups"


def test_it_runs_on_the_parallel_schedule(fit):
    runner = Runner(pose(GRAPH, [DenseGroups()])[0], Settings(chains=2, draws=10), parallel=True)
    runner.go(Monitor())
    assert runner.so_far().best.log_posterior == pytest.approx(fit.log_posterior, abs=1e-3)
    assert runner.so_far().draws.traces["lp"].mean() > fit.log_posterior - 15


def test_it_is_saved_and_extended(fit, tmp_path):
    fit.write(tmp_path)
    assert "background" in (tmp_path / "report.html").read_text(encoding="utf-8")
    with pytest.raises(pp.InputError, match=r"model 'DenseGroups'.*model="):
        pp.load(tmp_path)
    longer = pp.load(tmp_path, model=DenseGroups()).extend(10, progress=False)
    assert longer.label_draws().equals(pp.fit(GRAPH, draws=50, warmup=20, **OPTIONS).label_draws())


def test_it_predicts_links_and_places_vertices(fit):
    links = fit.top_links(10)
    assert (TRUTH[links["source"]] == TRUTH[links["target"]]).all()
    assert fit.place([("new", 0), ("new", 1), ("new", 2)]).at["new", "community"] == fit.labels[0]
    assert fit.predictive_check(replicates=3).replicates.notna().all(axis=None)


def test_its_hierarchy_costs_what_the_merges_lose(fit):
    tree, labels = fit.hierarchy, fit.labels.to_numpy()
    scores = [log_joint(tree.groups(count)[labels], **fit.hyperparameters) for count in (4, 3, 2, 1)]
    np.testing.assert_allclose(tree.merges["cost"], -np.diff(scores), atol=1e-6)


def test_its_hyperparameter_is_an_option():
    [problem] = pose(GRAPH, [DenseGroups()], background=0.2)
    assert (problem.priors.free, problem.priors.background) == (["alpha", "theta"], 0.2)
    for option, message in [
        ({"background": 2}, "number from"),
        ({"background": dist.Gamma(1.0)}, "between 0 and 1"),
        ({"backgrund": 0.2}, "Did you mean `background`"),
        ({"beta": 1.0}, "belongs to the paper model"),
    ]:
        with pytest.raises(pp.InputError, match=message):
            pp.fit(GRAPH, **OPTIONS, **option)
