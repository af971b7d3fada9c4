"""The pointwise log-likelihood, against networks rebuilt with one link moved, and against exact leave-one-out."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

from pypyip_jax.model.catalogue import MODELS
from pypyip_jax.posterior.inference_data import observations
from tests import oracle
from tests.fits import made_up
from tests.models import log_likelihood

OWN = {"paper": {"beta": 0.3}, "affinity": {"beta": 0.2, "beta_in": 1.5}, "assortative": {"mu": 0.3}}
LINKS = pd.DataFrame(
    [(0, 1), (1, 0), (0, 2), (1, 2), (2, 3), (3, 4), (4, 5), (5, 3), (3, 3), (5, 6), (1, 4), (2, 7), (4, 2), (0, 3)],
    columns=["source", "target"],
).assign(count=[1, 2, 1, 3, 1, 1, 2] * 2, sign=[4, 1, -1, 2, 3, -2, 5] * 2, year=[2020, 2021] * 7)
CASES = {
    "undirected": {"directed": False},
    "directed": {"directed": True},
    "out": {"directed": True, "direction": "out"},
    "counts": {"directed": False, "weight": "count", "weight_as": "counts"},
    "signed": {"directed": False, "weight": "sign"},
    "directed layers": {"directed": True, "layer": "year"},
    "two-mode": {"two_mode": True},
    "two-mode layers": {"two_mode": True, "layer": "year"},
}


def moved(evidence, source, target, layer, candidate):
    """The evidence with one link moved to end at the candidate."""
    tails, layers = len(evidence.tails), len(evidence.layers)
    arcs, heads = np.zeros((tails, evidence.matrix.shape[1]), int), np.searchsorted(evidence.tails, evidence.heads)
    arcs[heads] = evidence.matrix.toarray()
    for end, change in (target, -1), (candidate, 1):
        arcs[source, layer * tails + end] += change
        if evidence.directions != ("out",):
            arcs[end, (layer + layers * (len(evidence.directions) - 1)) * tails + source] += change
    return evidence._replace(matrix=sparse.csr_array(arcs[heads]))


def log_joints(fit, partitions, link):
    """The log density of each network that differs in one link's target, by partition; the true one is first."""
    evidence, (source, target, layer) = fit.record.problem.evidence, link
    own = {name: value for name, value in fit.hyperparameters.items() if name not in ("alpha", "theta")}
    own = {name: own[name] for name in fit.record.problem.likelihood.hyperparameters}
    tails, power = len(evidence.tails), {"paper": 0, "affinity": 1 - evidence.power, "assortative": 1}[fit.model]
    possible = range(tails) if evidence.second_side is None else np.flatnonzero(evidence.second_side)
    rows = []
    for candidate in [target, *(each for each in possible if each not in (source, target))]:
        other = moved(evidence, source, target, layer, candidate)
        arcs = other.matrix.toarray()[:, layer * tails :][:, :tails]
        loops = np.zeros(tails)
        heads = np.searchsorted(evidence.tails, evidence.heads)
        loops[heads] = arcs[np.arange(len(heads)), heads] * (fit.model == "assortative")
        popularity = power * special.gammaln(arcs.sum(axis=0) - loops + 0.5).sum()
        rows.append([popularity + log_likelihood(other, own, labels) for labels in partitions])
    return np.array(rows)


def pointwise(data):
    [values] = data.log_likelihood.data_vars.values()
    return values.to_numpy()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", CASES)
def test_a_term_is_the_conditional_of_the_models_likelihood(model, case):
    options = CASES[case] | OWN[model] | {"source": "source", "target": "target"}
    evidence = made_up(LINKS, [0], **options).record.problem.evidence
    if model == "assortative":
        options["mu"] = np.linspace(0.1, 0.6, len(evidence.layers))
    heads = len(evidence.heads)
    drawn = [
        np.unique(np.random.default_rng(most).integers(most, size=heads), return_inverse=True)[1] for most in (2, 4)
    ]
    partitions = [*drawn, np.zeros(heads, int), np.arange(heads)]
    fit = made_up(LINKS, partitions[0], [partitions], **options)
    joints = [log_joints(fit, partitions, link) for link in zip(*observations(evidence)[:3], strict=True)]
    expected = [special.log_softmax(each, axis=0)[0] for each in joints]
    np.testing.assert_allclose(pointwise(fit.to_arviz(log_likelihood=True))[0].T, expected, rtol=1e-9)


@pytest.mark.parametrize("model", MODELS)
def test_importance_sampling_gives_exact_leave_one_out(model):
    edges, partitions = [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 3)], oracle.partitions(5)
    fit = made_up(edges, partitions[0], [partitions], **OWN[model])
    evidence = fit.record.problem.evidence
    priors = np.array([oracle.log_prior(labels, 1.0, 0.1) for labels in partitions])
    joints = [log_joints(fit, partitions, link) + priors for link in zip(*observations(evidence)[:3], strict=True)]
    exact = [special.log_softmax(special.logsumexp(each, axis=1))[0] for each in joints]

    posterior = oracle.posterior(5, 1.0, 0.1, lambda labels: log_likelihood(evidence, OWN[model], labels))
    terms = pointwise(fit.to_arviz(log_likelihood=True))[0]
    np.testing.assert_allclose(-np.log(posterior @ np.exp(-terms)), exact, rtol=1e-9)
