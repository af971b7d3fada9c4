import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer import MCMC
from scipy import stats

from pypyip_jax.kernels import Slice
from pypyip_jax.kernels.slice import slice_step
from pypyip_jax.model import noise
from tests import oracle


@pytest.mark.parametrize(("width", "max_steps"), [(0.05, 256), (0.3, 3), (100.0, 8)])
def test_a_step_keeps_a_density_with_two_modes(width, max_steps):
    mixture = dist.MixtureSameFamily(
        dist.Categorical(jnp.array([0.3, 0.7])), dist.Normal(jnp.array([-2.0, 1.0]), jnp.array([0.3, 1.0]))
    )

    def chain(key):
        def step(value, key):
            return slice_step(key, lambda x: -mixture.log_prob(x), value, width, max_steps), None

        start_key, step_key = jax.random.split(key)
        start = mixture.sample(start_key)
        return start, jax.lax.scan(step, start, jax.random.split(step_key, 10))[0]

    start, end = jax.jit(jax.vmap(chain))(jax.random.split(jax.random.key(0), 30_000))
    assert stats.kstest(np.asarray(mixture.cdf(end)), "uniform").pvalue > oracle.FALSE_ALARM
    assert jnp.abs(end - start).mean() > 0.3


@pytest.mark.parametrize("chain_method", ["vectorized", jax.vmap])
def test_numpyro_runs_it_on_a_model(chain_method):
    def coin(heads):
        numpyro.sample("heads", dist.Binomial(10, numpyro.sample("bias", dist.Beta(2, 2))), obs=heads)

    mcmc = MCMC(
        Slice(coin), num_warmup=20, num_samples=1, num_chains=2000, chain_method=chain_method, progress_bar=False
    )
    mcmc.run(jax.random.key(0), 8)
    assert stats.kstest(np.asarray(mcmc.get_samples()["bias"]), stats.beta(10, 4).cdf).pvalue > oracle.FALSE_ALARM


def test_a_density_that_is_not_a_number_cannot_hang_it():
    assert slice_step(jax.random.key(0), lambda x: x * jnp.nan, jnp.float32(1.5), 1.0, 8) == 1.5


def test_noise_picks_each_tag_with_its_weight():
    tags = jnp.array([0, 1, 2, 3, 64, noise.NEW_COMMUNITY, 65, 2**30])
    weights = np.array([0.3, 0.2, 0.2, 0.1, 0.1, 0.05, 0.0499, 0.0001])
    gumbel = noise.gumbel(noise.vertex_seeds(jax.random.key(0), 1_000_000), tags, jnp.float32)
    winners = np.bincount(np.argmax(np.log(weights) + gumbel, axis=1))
    assert oracle.goodness_of_fit(winners, weights) > oracle.FALSE_ALARM
