"""The Pitman–Yor prior, the collapsed likelihood and the posterior that they make."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from pypyip_jax.model.counts import Histogram, Tally
from pypyip_jax.model.special import log_rising

# Stands in for θ = 0, where the closed form of the prior divides by θ.
SMALLEST_THETA = 1e-15


class Hyperparameters(NamedTuple):
    """Their dtype sets the precision of whatever is computed from them."""

    alpha: Float[Array, ""]  # concentration of the partition
    theta: Float[Array, ""]  # discount of the partition
    beta: Float[Array, ""]  # concentration of each pattern, per column

    def astype(self, dtype: DTypeLike) -> "Hyperparameters":
        """The same values in another precision."""
        return Hyperparameters(*(jnp.asarray(value, dtype) for value in self))

    def unconstrained(self) -> Float[Array, "3"]:
        """log α, logit θ and log β."""
        return jnp.stack([jnp.log(self.alpha), jax.scipy.special.logit(self.theta), jnp.log(self.beta)])

    @classmethod
    def constrained(cls, position: Float[Array, "... 3"]) -> "Hyperparameters":
        """The inverse of `unconstrained`."""
        return cls(jnp.exp(position[..., 0]), jax.nn.sigmoid(position[..., 1]), jnp.exp(position[..., 2]))


class _Term(NamedTuple):
    """Σ powers · log[Γ(base + factors) / Γ(base)]."""

    base: Float[Array, ""]
    factors: Int[Array, "bins"]
    powers: Int[Array, "bins"]


def log_prior(sizes: Histogram, alpha: Float[Array, ""], theta: Float[Array, ""]) -> Float[Array, ""]:
    """log p(z | α, θ) = Σ_{i<K} log(α + iθ) − log[Γ(α + L) / Γ(α + 1)] + Σ_j log[Γ(n_j − θ) / Γ(1 − θ)]."""
    return _evaluate(*_prior_terms(sizes, alpha, theta))


def log_likelihood(tally: Tally, beta: Float[Array, ""]) -> Float[Array, ""]:
    """log p(X | z, β) = Σ_js log[Γ(N_js + β) / Γ(β)] − Σ_j log[Γ(Lβ + T_j) / Γ(Lβ)]."""
    return _evaluate(0.0, _likelihood_terms(tally, beta))


def log_joint(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X, z | α, θ, β)."""
    alpha, theta, beta = hyperparameters
    offset, terms = _prior_terms(tally.sizes, alpha, theta)
    return _evaluate(offset, terms + _likelihood_terms(tally, beta))


def log_posterior(tally: Tally, hyperparameters: Hyperparameters) -> Float[Array, ""]:
    """log p(X, z, α, θ, β), with α and β from Gamma(1, 1) and θ from Beta(1, 1)."""
    return log_joint(tally, hyperparameters) - hyperparameters.alpha - hyperparameters.beta


def _prior_terms(sizes: Histogram, alpha: Array, theta: Array) -> tuple[Array, list[_Term]]:
    later_communities = sizes.frequencies.sum(keepdims=True, dtype=jnp.int32) - 1
    later_vertices = (sizes.frequencies * sizes.values).sum(keepdims=True, dtype=jnp.int32) - 1
    step, once = jnp.maximum(theta, SMALLEST_THETA), jnp.ones(1, jnp.int32)
    return later_communities[0] * jnp.log(step), [
        _Term(alpha / step + 1, later_communities, once),
        _Term(alpha + 1, later_vertices, -once),
        _Term(1 - theta, jnp.maximum(sizes.values - 1, 0), sizes.frequencies),
    ]


def _likelihood_terms(tally: Tally, beta: Array) -> list[_Term]:
    return [
        _Term(beta, *tally.counts),
        _Term(tally.column_count * beta, tally.totals.values, -tally.totals.frequencies),
    ]


def _evaluate(offset: Array | float, terms: list[_Term]) -> Float[Array, ""]:
    """One call of `log_rising` for all terms, which compiles and runs several times faster than one for each."""
    bases = jnp.concatenate([jnp.broadcast_to(term.base, term.factors.shape) for term in terms])
    factors = jnp.concatenate([term.factors for term in terms])
    powers = jnp.concatenate([term.powers for term in terms])
    return offset + jnp.sum(powers * log_rising(bases, factors))
