import itertools

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import Predictive
from scipy import special

from pypyip_jax import model
from tests import oracle

KEYS = 40_000


@pytest.mark.parametrize(("alpha", "theta"), [(1.5, 0.0), (0.3, 0.6)])
def test_labels_follow_the_prior(alpha, theta):
    keys = jax.random.split(jax.random.key(0), KEYS)
    labels = jax.jit(jax.vmap(lambda key: model.simulate_labels(key, 6, alpha, theta)))(keys)
    prior = np.exp([oracle.log_prior(partition, alpha, theta) for partition in oracle.partitions(6)])
    assert oracle.goodness_of_fit(oracle.partition_frequencies(labels), prior) > oracle.FALSE_ALARM


def test_the_prior_is_a_numpyro_distribution():
    prior, partitions = model.PitmanYor(5, jnp.array([0.5, 2.0]), 0.25), oracle.partitions(5)
    expected = [[oracle.log_prior(labels, alpha, 0.25) for alpha in (0.5, 2.0)] for labels in partitions]
    np.testing.assert_allclose(jax.jit(prior.log_prob)(4 - partitions[:, None]), expected, atol=1e-4)

    def with_a_prior_on_alpha():
        numpyro.sample("labels", model.PitmanYor(5, numpyro.sample("alpha", dist.Gamma(2.0, 1.0))))

    draws = Predictive(with_a_prior_on_alpha, num_samples=2000)(jax.random.key(0))
    assert np.corrcoef(draws["alpha"], draws["labels"].max(axis=1))[0, 1] > 0.4
    assert prior.sample(jax.random.key(0), (3,)).shape == (3, 2, 5)


@pytest.mark.parametrize("given", [False, True], ids=["prior", "posterior"])
@pytest.mark.parametrize("beta_in", [None, 1.5])
def test_tails_follow_the_likelihood(beta_in, given):
    seen, values = (
        np.array([2, 2, 0, 1, 2, 0]),
        model.Hyperparameters(beta=0.4, **({"beta_in": beta_in} if beta_in else {})),
    )
    labels, heads = jnp.array([1, 0, 1]), np.array([0, 1, 2, 0, 1, 2])
    keys = jax.random.split(jax.random.key(0), KEYS)
    options = {
        "seen": seen if given else None,
        "column_labels": labels,
        "likelihood": model.Affinity() if beta_in else model.Paper(),
    }
    tails = jax.jit(jax.vmap(lambda key: model.simulate_tails(key, labels, heads, 3, values, **options)))(keys)
    likelihood = [
        oracle.log_likelihood(
            np.eye(3)[heads].T @ (np.eye(3)[list(outcome)] + given * np.eye(3)[seen]),
            labels,
            0.4,
            beta_in,
            np.arange(3),
        )
        for outcome in itertools.product(range(3), repeat=6)
    ]
    observed = np.bincount(np.ravel_multi_index(np.asarray(tails).T, (3,) * 6), minlength=3**6)
    assert oracle.goodness_of_fit(observed, special.softmax(likelihood)) > oracle.FALSE_ALARM
