"""The prior on partitions, as a NumPyro distribution."""

import math
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int, PRNGKeyArray
from numpyro.distributions import Distribution, constraints
from numpyro.distributions.util import promote_shapes, validate_sample

from pypyip_jax.model.counts import histogram
from pypyip_jax.model.density import log_prior
from pypyip_jax.model.simulate import simulate_labels


class PitmanYor(Distribution):
    """The Pitman–Yor prior on partitions, as a NumPyro distribution over labels.

    Draws are numbered in order of appearance; `log_prob` takes any numbering.

    Args:
        vertices: The number of labels in a partition.
        alpha: The concentration α, above 0.
        theta: The discount θ, from 0 to below 1. 0 gives the Chinese restaurant process.
        validate_args: Whether NumPyro checks the arguments.

    Examples:
        >>> round(float(jnp.exp(PitmanYor(2, alpha=1.0, theta=0.5).log_prob(jnp.array([0, 1])))), 3)
        0.75
    """

    arg_constraints: ClassVar = {"alpha": constraints.positive, "theta": constraints.unit_interval}  # type: ignore[misc]

    def __init__(
        self, vertices: int, alpha: ArrayLike, theta: ArrayLike = 0.0, *, validate_args: bool | None = None
    ) -> None:
        self.alpha, self.theta = promote_shapes(alpha, theta)
        super().__init__(
            jnp.broadcast_shapes(jnp.shape(alpha), jnp.shape(theta)), (vertices,), validate_args=validate_args
        )

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Any:
        """The constraint on a value: every label is below the number of vertices."""
        return constraints.independent(constraints.integer_interval(0, self.event_shape[0] - 1), 1)

    def sample(self, key: PRNGKeyArray, sample_shape: tuple[int, ...] = ()) -> Int[Array, "... vertices"]:  # type: ignore[override]
        """Draw independent partitions."""
        shape = sample_shape + self.batch_shape
        alpha, theta = (jnp.broadcast_to(value, shape).ravel() for value in (self.alpha, self.theta))
        simulate = jax.vmap(simulate_labels, (0, None, 0, 0))
        labels = simulate(jax.random.split(key, math.prod(shape)), self.event_shape[0], alpha, theta)
        return labels.reshape(shape + self.event_shape)

    @validate_sample
    def log_prob(self, value: Int[Array, "... vertices"]) -> Float[Array, "..."]:
        """The log probability of each partition, log p(z | α, θ)."""

        def one(labels: Array, alpha: Array, theta: Array) -> Array:
            sizes = jnp.bincount(labels, length=len(labels)).astype(jnp.int32)
            return log_prior(histogram(sizes, len(labels)), alpha.astype(float), theta.astype(float))

        return jnp.vectorize(one, signature="(n),(),()->()")(value, self.alpha, self.theta)
