import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pypyip_jax import model
from tests import oracle

KEYS = 40_000


@pytest.mark.parametrize(("alpha", "theta"), [(1.5, 0.0), (0.3, 0.6)])
def test_labels_follow_the_prior(alpha, theta):
    keys = jax.random.split(jax.random.key(0), KEYS)
    labels = jax.jit(jax.vmap(lambda key: model.simulate_labels(key, 6, alpha, theta)))(keys)
    prior = np.exp([oracle.log_prior(partition, alpha, theta) for partition in oracle.partitions(6)])
    assert oracle.goodness_of_fit(oracle.partition_frequencies(labels), prior) > oracle.FALSE_ALARM


def test_tails_follow_the_likelihood():
    labels, heads = jnp.array([1, 0, 1]), np.array([0, 1, 2, 0, 1, 2])
    keys = jax.random.split(jax.random.key(0), KEYS)
    tails = jax.jit(jax.vmap(lambda key: model.simulate_tails(key, labels, heads, 3, 0.4)))(keys)
    likelihood = [
        np.exp(oracle.log_likelihood(np.eye(3)[heads].T @ np.eye(3)[list(outcome)], labels, 0.4))
        for outcome in itertools.product(range(3), repeat=6)
    ]
    observed = np.bincount(np.ravel_multi_index(np.asarray(tails).T, (3,) * 6), minlength=3**6)
    assert oracle.goodness_of_fit(observed, np.array(likelihood)) > oracle.FALSE_ALARM
