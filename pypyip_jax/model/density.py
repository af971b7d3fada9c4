"""The Pitman–Yor prior, the collapsed likelihood and the posterior that they make."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from pypyip_jax.model.partition import Histogram, Tally
from pypyip_jax.model.special import log_rising

# Stands in for θ = 0, where the closed form of the prior divides by θ.
SMALLEST_THETA = 1e-15


class Hyperparameters(NamedTuple):
    """Their dtype sets the precision of whatever is computed from them."""

    alpha: Float[Array, ""]  # concentration of the partition
    theta: Float[Array, ""]  # discount of the partition
    beta: Float[Array, ""]  # concentration of each pattern, per column


def log_prior(sizes: Histogram, alpha: Float[Array, ""], theta: Float[Array, ""]) -> Float[Array, ""]:
    """log p(z | α, θ) = Σ_{i<K} log(α + iθ) − log[Γ(α + L) / Γ(α + 1)] + Σ_j log[Γ(n_j − θ) / Γ(1 − θ)]."""
    later_communities = sizes.frequencies.sum() - 1
    later_vertices = (sizes.frequencies * sizes.values).sum() - 1
    step = jnp.maximum(theta, SMALLEST_THETA)
    openings = later_communities * jnp.log(step) + log_rising(alpha / step + 1, later_communities)
    seatings = sizes.sum(log_rising(1 - theta, jnp.maximum(sizes.values - 1, 0)))
    return openings + seatings - log_rising(alpha + 1, later_vertices)


def log_likelihood(tally: Tally, beta: Float[Array, ""]) -> Float[Array, ""]:
    """log p(X | z, β) = Σ_js log[Γ(N_js + β) / Γ(β)] − Σ_j log[Γ(Lβ + T_j) / Γ(Lβ)]."""
    cells = tally.counts.sum(log_rising(beta, tally.counts.values))
    return cells - tally.totals.sum(log_rising(tally.columns * beta, tally.totals.values))


def log_joint(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X, z | α, θ, β)."""
    alpha, theta, beta = hyperparameters
    return log_prior(tally.sizes, alpha, theta) + log_likelihood(tally, beta)


def log_posterior(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X, z, α, θ, β), with α and β from Gamma(1, 1) and θ from Beta(1, 1)."""
    return log_joint(tally, hyperparameters) - hyperparameters.alpha - hyperparameters.beta
