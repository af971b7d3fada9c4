"""Labels and hyperparameters together, as a NumPyro kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from numpyro.infer.mcmc import MCMCKernel
from numpyro.util import is_prng_key

from pypyip_jax.kernels.gibbs import gibbs_sweep
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import Tally, compact, tally
from pypyip_jax.model.density import Hyperparameters, log_likelihood, log_posterior


class Statistics(NamedTuple):
    """What a draw is worth recording by, whatever the numbering of its communities."""

    lp: Float[Array, ""]
    total_log_likelihood: Float[Array, ""]
    communities: Int[Array, ""]
    effective_communities: Float[Array, ""]


class PartitionGibbsState(NamedTuple):
    """`overflow` is sticky: no draw counts from the first sweep that set it."""

    z: dict[str, Array]  # labels, alpha, theta and beta
    statistics: Statistics
    overflow: Bool[Array, ""]
    inner_state: Any
    rng_key: PRNGKeyArray


class PartitionGibbs(MCMCKernel):
    """A Gibbs sweep over the labels, then one step of `inner` on α, θ and β. Run it with `(arcs, schedule)`.

    `inner` makes a NumPyro kernel from a `potential_fn`: `Slice`, `NUTS`, `HMC`, or a `functools.partial` of one.
    `sweep_dtype` is the precision of the sweep; the hyperparameters take the widest that JAX allows.
    """

    sample_field = "z"
    default_fields = ("z", "overflow")

    def __init__(
        self,
        inner: Callable[..., MCMCKernel] = Slice,
        *,
        capacity: int | None = None,
        sweep_dtype: DTypeLike = float,
        num_warmup: int = 0,
    ) -> None:
        self.inner, self.capacity, self.sweep_dtype, self.num_warmup = inner, capacity, sweep_dtype, num_warmup

    def init(
        self, rng_key: PRNGKeyArray, num_warmup: int, init_params: Any, model_args: tuple, model_kwargs: Any = None
    ) -> PartitionGibbsState:
        """Start from whichever of labels, alpha, theta and beta `init_params` holds; by default as in the paper."""
        if not is_prng_key(rng_key):
            return jax.vmap(lambda key, given: self.init(key, num_warmup, given, model_args))(rng_key, init_params)
        self.num_warmup, arcs = num_warmup, model_args[0]
        rng_key, label_key, inner_key = jax.random.split(rng_key, 3)
        start = {"alpha": 1.0, "theta": 0.1, "beta": 1.0, **(init_params or {})}
        labels = jnp.asarray(start.pop("labels")) if "labels" in start else random_start(label_key, arcs)
        overflow = labels.max() >= (self.capacity or len(labels))
        position = Hyperparameters(**start).astype(float).unconstrained()
        labels = compact(arcs, labels, self.capacity)
        summary = tally(arcs, labels, self.capacity)
        inner_state = self._inner_for(summary).init(inner_key, num_warmup, position, (), {})
        return _state(labels, summary, overflow, inner_state, rng_key)

    def sample(self, state: PartitionGibbsState, model_args: tuple, model_kwargs: Any = None) -> PartitionGibbsState:
        """One draw."""
        if not is_prng_key(state.rng_key):
            return jax.vmap(lambda state: self.sample(state, model_args))(state)
        arcs, schedule = model_args
        rng_key, sweep_key = jax.random.split(state.rng_key)
        hyperparameters = Hyperparameters.constrained(state.inner_state.z).astype(self.sweep_dtype)
        labels, info = gibbs_sweep(
            sweep_key, state.z["labels"], arcs, schedule, hyperparameters, capacity=self.capacity
        )
        summary = tally(arcs, labels, self.capacity)

        # HMC caches the potential and its gradient, which the new labels have made stale.
        inner = self._inner_for(summary)
        fresh = inner.init(state.inner_state.rng_key, self.num_warmup, state.inner_state.z, (), {})
        cached = {name: getattr(fresh, name) for name in ("potential_energy", "z_grad") if name in fresh._fields}
        inner_state = inner.sample(state.inner_state._replace(**cached), (), {})
        return _state(labels, summary, state.overflow | info.overflow, inner_state, rng_key)

    def _inner_for(self, summary: Tally) -> MCMCKernel:
        def potential(position: Float[Array, "3"]) -> Float[Array, ""]:
            log_jacobian = position.sum() - 2 * jax.nn.softplus(position[1])
            return -log_posterior(summary, Hyperparameters.constrained(position)) - log_jacobian

        return self.inner(potential_fn=potential)


def random_start(key: PRNGKeyArray, arcs: Arcs) -> Int[Array, "vertices"]:
    """The paper's start: uniform labels among K communities, with K uniform between 1 and log L."""
    count_key, label_key = jax.random.split(key)
    most = jnp.maximum(jnp.log(arcs.vertex_count).astype(jnp.int32), 1)
    communities = jax.random.randint(count_key, (), 1, most + 1, jnp.int32)
    return jax.random.randint(label_key, arcs.degrees.shape, 0, communities, jnp.int32)


def _state(labels: Array, summary: Tally, overflow: Array, inner_state: Any, rng_key: Array) -> PartitionGibbsState:
    hyperparameters = Hyperparameters.constrained(inner_state.z)
    sizes, frequencies = summary.sizes
    shares = sizes.astype(float) / (sizes * frequencies).sum()
    statistics = Statistics(
        lp=log_posterior(summary, hyperparameters),
        total_log_likelihood=log_likelihood(summary, hyperparameters.beta),
        communities=frequencies.sum(dtype=jnp.int32),
        effective_communities=jnp.exp((frequencies * jax.scipy.special.entr(shares)).sum()),
    )
    return PartitionGibbsState(
        {"labels": labels, **hyperparameters._asdict()}, statistics, overflow, inner_state, rng_key
    )
