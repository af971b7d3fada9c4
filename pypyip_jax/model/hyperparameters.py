"""Hyperparameters and their priors, by name: α and θ of the partition, and whatever a model adds."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.distributions import Distribution, Exponential, biject_to, constraints

from pypyip_jax.model.pytree import Pytree

POSITIONAL = "alpha", "theta", "beta"  # the paper's, which may be given without their names


class Hyperparameter(NamedTuple):
    """The declaration of one of a model's hyperparameters. `prior` and `start` are enough.

    Attributes:
        prior: The default prior, a NumPyro distribution of one number. Any other must stay within its support.
        start: The value at which a chain starts, unless a search has found a better.
        symbol: What reports and plots call it; by default its name.
        fixed_range: The values at which a user may fix it.
        start_range: The values at which a chain may start. A maximum often lies on a boundary, where none should.
        limits: For maximising, on the real line: the lowest value, the lowest start and the highest value.
        meaning: A sentence for the report.
    """

    prior: Distribution
    start: float
    symbol: str = ""
    fixed_range: tuple[float, float] | None = None
    start_range: tuple[float, float] = (-math.inf, math.inf)
    limits: tuple[float, float, float] = (-14, -7, 7)
    meaning: str = ""


class _ByName(Pytree):
    """A pytree with one attribute for each hyperparameter."""

    def __init__(self, *values: Any, **named: Any) -> None:
        if len(values) > len(POSITIONAL):
            raise TypeError(f"Give any hyperparameter but {', '.join(POSITIONAL)} by its name.")
        super().__init__(**dict(zip(POSITIONAL[: len(values)], values, strict=True)), **named)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"There is no hyperparameter {name!r} among {', '.join(vars(self))}.")

    def by_name(self) -> dict[str, Any]:
        """The values in a fixed order: α, θ, and then the model's own by name."""
        return dict(sorted(vars(self).items(), key=lambda item: (item[0] not in PARTITION, item[0])))


class Hyperparameters(_ByName):
    """A value for each hyperparameter, as attributes of a JAX pytree.

    `alpha`, `theta` and `beta` may be given by position, and any others by name. Kernels need JAX arrays, whose dtype
    sets the precision of whatever is computed from them.

    Examples:
        >>> Hyperparameters(1.0, 0.1, mixing=0.3).by_name()
        {'alpha': 1.0, 'theta': 0.1, 'mixing': 0.3}
    """

    @property
    def dtype(self) -> Any:
        """The precision of the values."""
        return self.alpha.dtype

    def new_seat(self, communities: Any) -> Any:
        """The prior's weight for opening a community beside this many others, α + Kθ."""
        return self.alpha + self.theta * communities

    def astype(self, dtype: DTypeLike) -> Hyperparameters:
        """A copy whose values are JAX arrays of this precision."""
        return jax.tree.map(lambda value: jnp.asarray(value, dtype), self)


class Priors(_ByName):
    """A NumPyro distribution or a fixed value for any of the hyperparameters. `Likelihood.priors` fills in the rest.

    A *position* is a vector of the free hyperparameters, each mapped to the real line.

    Examples:
        >>> Priors(alpha=Exponential(2.0), theta=0.0).free
        ['alpha']
    """

    @property
    def free(self) -> list[str]:
        """The names of the hyperparameters that are not fixed."""
        return [name for name, prior in self.by_name().items() if isinstance(prior, Distribution)]

    def constrain(self, position: Float[Array, "free"]) -> Hyperparameters:
        """The hyperparameters at a position, with the fixed ones filled in."""
        free = {name: self._transform(name)(value) for name, value in zip(self.free, position, strict=True)}
        return Hyperparameters(**vars(self) | free).astype(position.dtype)

    def unconstrain(self, hyperparameters: Hyperparameters) -> Float[Array, "free"]:
        """The position of these hyperparameters on the real line. A value that its prior rules out goes to 0."""
        position = jnp.array([self._transform(name).inv(getattr(hyperparameters, name)) for name in self.free], float)
        return jnp.nan_to_num(position)

    def log_jacobian(self, position: Float[Array, "free"]) -> Any:
        """The log determinant of the Jacobian of `constrain` at a position."""
        pairs = zip(map(self._transform, self.free), position, strict=True)
        return sum(transform.log_abs_det_jacobian(value, transform(value)) for transform, value in pairs)

    def log_density(self, hyperparameters: Hyperparameters) -> Any:
        """The log prior density of the free hyperparameters."""
        return sum(getattr(self, name).log_prob(getattr(hyperparameters, name)) for name in self.free)

    def sample(self, key: PRNGKeyArray) -> Hyperparameters:
        """Hyperparameters drawn from these priors."""
        keys = dict(zip(self.by_name(), jax.random.split(key, len(vars(self))), strict=True))
        free = {name: getattr(self, name).sample(keys[name]) for name in self.free}
        return Hyperparameters(**vars(self) | free).astype(float)

    def _transform(self, name: str) -> Any:
        return biject_to(getattr(self, name).support)


class UnitUniform(Distribution):
    """The uniform distribution on (0, 1), which is Beta(1, 1).

    NumPyro's own orders its parameters differently in each process, which defeats the compilation cache.
    """

    support = constraints.unit_interval

    def __init__(self) -> None:
        super().__init__(validate_args=False)

    def sample(self, key: Any, sample_shape: tuple[int, ...] = ()) -> Array:
        return jax.random.uniform(key, sample_shape)

    def log_prob(self, value: Any) -> Array:  # type: ignore[override]
        return jnp.zeros_like(value)


UNIT_GAMMA = Exponential(1.0, validate_args=False)  # validating would start JAX's back end on import
# The maximum often lies at α = 0 or θ = 0, and the limits come within 1e-6 nats of it.
PARTITION = {
    "alpha": Hyperparameter(UNIT_GAMMA, 1.0, "α", (1e-9, 1e9), (0.1, math.inf), (-20, -4, 7)),
    "theta": Hyperparameter(UnitUniform(), 0.1, "θ", (0, 1 - 1e-6), (0.01, 0.99), (-25, -4, 25)),
}
