"""α, θ and β, and their priors."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.distributions import Distribution, Exponential, biject_to, constraints


class Hyperparameters(NamedTuple):
    """Their dtype sets the precision of whatever is computed from them."""

    alpha: Float[Array, ""]  # concentration of the partition
    theta: Float[Array, ""]  # discount of the partition
    beta: Float[Array, ""]  # concentration of each pattern, per column
    beta_in: Any = None  # the affinity model's, for the columns of the community's own members

    def astype(self, dtype: DTypeLike) -> "Hyperparameters":
        """The same values in another precision."""
        return jax.tree.map(lambda value: jnp.asarray(value, dtype), self)

    def by_name(self) -> dict[str, Any]:
        """Those that the model has."""
        return {name: value for name, value in self._asdict().items() if value is not None}

    def beta_where(self, inside: Any) -> Float[Array, "..."]:
        """b_js, given whether the column's tail is in the community."""
        return self.beta if self.beta_in is None else jnp.where(inside, self.beta_in, self.beta)


class UnitUniform(Distribution):
    """Beta(1, 1). NumPyro's orders its parameters differently in each process, which defeats the compilation cache."""

    support = constraints.unit_interval

    def __init__(self) -> None:
        super().__init__(validate_args=False)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        return jax.random.uniform(key, sample_shape)

    def log_prob(self, value: Any) -> Array:  # type: ignore[override]
        return jnp.zeros_like(value)


class Priors(NamedTuple):
    """A NumPyro distribution or a fixed value for each hyperparameter. The defaults are Gamma(1, 1) and Beta(1, 1).

    A *position* holds the free ones, mapped to the real line.

    >>> Priors(theta=0.0).free
    ['alpha', 'beta']
    """

    # Validating would start JAX's back end on import.
    alpha: Any = Exponential(1.0, validate_args=False)
    theta: Any = UnitUniform()
    beta: Any = Exponential(1.0, validate_args=False)
    beta_in: Any = None

    @property
    def free(self) -> list[str]:
        """The names of those that are not fixed."""
        return list(self._distributions())

    def constrain(self, position: Float[Array, "free"]) -> Hyperparameters:
        """The hyperparameters at this position."""
        free = {name: self._transform(name)(value) for name, value in zip(self.free, position, strict=True)}
        return Hyperparameters(**self._asdict() | free).astype(position.dtype)

    def unconstrain(self, hyperparameters: Hyperparameters) -> Float[Array, "free"]:
        """The inverse of `constrain`. A value that its prior rules out goes to 0."""
        position = jnp.array([self._transform(name).inv(getattr(hyperparameters, name)) for name in self.free], float)
        return jnp.nan_to_num(position)

    def log_jacobian(self, position: Float[Array, "free"]) -> Any:
        """That of `constrain`."""
        pairs = zip(map(self._transform, self.free), position, strict=True)
        return sum(transform.log_abs_det_jacobian(value, transform(value)) for transform, value in pairs)

    def log_density(self, hyperparameters: Hyperparameters) -> Any:
        """That of the free ones."""
        return sum(prior.log_prob(getattr(hyperparameters, name)) for name, prior in self._distributions().items())

    def sample(self, key: PRNGKeyArray) -> Hyperparameters:
        """One draw."""
        keys = dict(zip(self._fields, jax.random.split(key, len(self)), strict=True))
        free = {name: prior.sample(keys[name]) for name, prior in self._distributions().items()}
        return Hyperparameters(**self._asdict() | free).astype(float)

    def _distributions(self) -> dict[str, Distribution]:
        return {name: prior for name, prior in self._asdict().items() if isinstance(prior, Distribution)}

    def _transform(self, name: str) -> Any:
        return biject_to(getattr(self, name).support)


PAPER_PRIORS = Priors()
AFFINITY_PRIORS = Priors(beta_in=PAPER_PRIORS.beta)
