"""The Pitman–Yor prior, and the posterior that it makes with a model's likelihood."""

from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import Histogram, histogram, sizes_and_totals
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.paper import PAPER
from pypyip_jax.model.special import LogRisings

# Stands in for θ = 0, where the closed form of the prior divides by θ.
SMALLEST_THETA = 1e-15


class Tally(NamedTuple):
    """All that the density of the hyperparameters needs to know of a partition."""

    sizes: Histogram
    statistics: Any
    likelihood: Likelihood


def tally(
    arcs: Arcs, labels: Int[Array, "vertices"], capacity: int | None = None, *, likelihood: Likelihood = PAPER
) -> Tally:
    """Summarise a partition whose labels lie below `capacity`, by default the number of vertices.

    >>> sizes = tally(Arcs.from_matrix([[0, 1], [1, 0]]), jnp.array([0, 0])).sizes
    >>> sizes.values[sizes.frequencies > 0].tolist()
    [2]
    """
    capacity = capacity or len(labels)
    sizes = histogram(sizes_and_totals(arcs, labels, capacity)[0], len(labels))
    return Tally(sizes, likelihood.summarise(arcs, labels, capacity), likelihood)


def log_prior(sizes: Histogram, alpha: Float[Array, ""], theta: Float[Array, ""]) -> Float[Array, ""]:
    """log p(z | α, θ) = Σ_{i<K} log(α + iθ) − log[Γ(α + L) / Γ(α + 1)] + Σ_j log[Γ(n_j − θ) / Γ(1 − θ)]."""
    return _log_prior(sizes, alpha, theta).value()


def log_likelihood(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X | z, hyperparameters)."""
    return (LogRisings() + tally.likelihood.log_marginal(tally.statistics, hyperparameters)).value()


def log_joint(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X, z | hyperparameters)."""
    prior = _log_prior(tally.sizes, hyperparameters.alpha, hyperparameters.theta)
    return (prior + tally.likelihood.log_marginal(tally.statistics, hyperparameters)).value()


def log_posterior(tally: Tally, hyperparameters: Hyperparameters, priors: Priors | None = None) -> Float[Array, ""]:
    """log p(X, z, hyperparameters), by default under the model's own priors."""
    return log_joint(tally, hyperparameters) + tally.likelihood.priors(priors).log_density(hyperparameters)


def _log_prior(sizes: Histogram, alpha: Array, theta: Array) -> LogRisings:
    later_communities = sizes.frequencies.sum(keepdims=True, dtype=jnp.int32) - 1
    later_vertices = (sizes.frequencies * sizes.values).sum(keepdims=True, dtype=jnp.int32) - 1
    step, once = jnp.maximum(theta, SMALLEST_THETA), jnp.ones(1, jnp.int32)
    return LogRisings(
        (alpha / step + 1, later_communities, once),
        (alpha + 1, later_vertices, -once),
        (1 - theta, jnp.maximum(sizes.values - 1, 0), sizes.frequencies),
        offset=later_communities[0] * jnp.log(step),
    )
