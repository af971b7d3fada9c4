"""Neal's slice sampler (2003), one coordinate at a time, as a NumPyro kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, PRNGKeyArray
from numpyro.infer.mcmc import MCMCKernel
from numpyro.infer.util import initialize_model
from numpyro.util import identity, is_prng_key

POINTS_AT_ONCE = 8  # a density of few terms costs little more at 8 points than at one


class SliceState(NamedTuple):
    """The state of a `Slice` chain. No density is cached, so the target may change between steps."""

    z: Any
    rng_key: PRNGKeyArray


class Slice(MCMCKernel):
    """Neal's slice sampler (2003), one coordinate at a time, as a NumPyro kernel.

    Args:
        model: A NumPyro model with continuous latent sites.
        potential_fn: In place of a model, the negative log density, as `NUTS` takes it.
        width: The first interval, which each step grows by whole widths and then shrinks.
        max_steps: The most widths that an interval may span.
    """

    sample_field = "z"

    def __init__(
        self,
        model: Callable | None = None,
        potential_fn: Callable | None = None,
        *,
        width: float = 2.0,
        max_steps: int = 256,
    ) -> None:
        if (model is None) == (potential_fn is None):
            raise ValueError("Give either a model or a potential_fn.")
        self.model, self.width, self.max_steps = model, width, max_steps
        self._potential_for: Callable = lambda *args, **kwargs: potential_fn
        self._postprocess_for: Callable = lambda *args, **kwargs: identity

    def init(
        self, rng_key: PRNGKeyArray, num_warmup: int, init_params: Any, model_args: tuple = (), model_kwargs: Any = None
    ) -> SliceState:
        """The first state of a chain. `init_params` is unconstrained, and optional with a model."""
        if self.model is not None:
            start, self._potential_for, self._postprocess_for, _ = initialize_model(
                rng_key, self.model, dynamic_args=True, model_args=model_args, model_kwargs=model_kwargs
            )
            init_params = start.z if init_params is None else init_params
        elif init_params is None:
            raise ValueError("A potential_fn needs init_params.")
        return SliceState(init_params, rng_key)

    def postprocess_fn(self, model_args: tuple, model_kwargs: dict) -> Callable:
        """The function that maps unconstrained draws back to the model's sites."""
        return self._postprocess_for(*model_args, **model_kwargs)

    def sample(self, state: SliceState, model_args: tuple = (), model_kwargs: Any = None) -> SliceState:
        """Update every coordinate once."""
        if not is_prng_key(state.rng_key):
            return jax.vmap(lambda state: self.sample(state, model_args, model_kwargs))(state)
        potential = self._potential_for(*model_args, **(model_kwargs or {}))
        position, unravel = ravel_pytree(state.z)
        rng_key, step_key = jax.random.split(state.rng_key)

        def update(axis: Array, position: Array) -> Array:
            def along(value: Array) -> Array:
                return potential(unravel(position.at[axis].set(value)))

            key = jax.random.fold_in(step_key, axis)
            return position.at[axis].set(slice_step(key, along, position[axis], self.width, self.max_steps))

        return SliceState(unravel(lax.fori_loop(0, len(position), update, position)), rng_key)


def slice_step(
    key: PRNGKeyArray, potential: Callable[[Array], Array], current: Float[Array, ""], width: float, max_steps: int
) -> Float[Array, ""]:
    """One update of a number whose density is proportional to exp(−potential).

    Where the interval's ends step to, and where its proposals fall while all are rejected, do not depend on
    the density. So both are evaluated several points at a time, with the result of the plain algorithm.
    """
    potentials, dtype = jax.vmap(potential), current.dtype
    start_key, shrink_key = jax.random.split(key)
    height, offset, share = jax.random.uniform(start_key, (3,), dtype)
    ceiling = potential(current) - jnp.log1p(-height)
    outward = jnp.array([-width, width], dtype)
    steps_left = jnp.floor(share * max_steps)
    ahead = jnp.arange(POINTS_AT_ONCE // 2, dtype=dtype)

    def step_out(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        ends, budget = carry
        points = ends[:, None] + outward[:, None] * ahead
        inside = (potentials(points.ravel()).reshape(points.shape) <= ceiling) & (ahead < budget[:, None])
        steps = jnp.where(inside, len(ahead), ahead).min(axis=1)
        return ends + outward * steps, jnp.where(steps < len(ahead), 0, budget - steps)

    first = current + width * jnp.stack([-offset, 1 - offset]), jnp.stack([steps_left, max_steps - 1 - steps_left])
    ends, _ = lax.while_loop(lambda carry: jnp.any(carry[1] > 0), step_out, first)

    def propose(ends: Array, uniform: Array) -> tuple[Array, Array]:
        point = ends[0] + uniform * (ends[1] - ends[0])
        return jnp.where(jnp.array([point < current, point >= current]), point, ends), point

    def shrink(carry: tuple) -> tuple:
        attempt, ends, _, _ = carry
        uniforms = jax.random.uniform(jax.random.fold_in(shrink_key, attempt), (POINTS_AT_ONCE,), dtype)
        ends, points = lax.scan(propose, ends, uniforms, unroll=True)
        # Accepting the current point ends the loop even where the density is not a number.
        inside = (potentials(points) <= ceiling) | (points == current) | jnp.isnan(points)
        return attempt + 1, ends, points[jnp.argmax(inside)], inside.any()

    return lax.while_loop(lambda carry: ~carry[3], shrink, (0, ends, current, False))[2]
