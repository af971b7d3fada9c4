"""Labels and hyperparameters together, as a NumPyro kernel."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from numpyro.infer.mcmc import MCMCKernel
from numpyro.util import is_prng_key

from pypyip_jax.kernels.gibbs import gibbs_sweep
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.kernels.split_merge import split_merge
from pypyip_jax.kernels.start import conform, random_start
from pypyip_jax.kernels.swendsen_wang import swendsen_wang
from pypyip_jax.model.counts import compact
from pypyip_jax.model.density import Tally, log_likelihood, log_posterior, tally
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.paper import PAPER


class Statistics(NamedTuple):
    """The traces that are recorded for a draw. None depends on the numbering of its communities."""

    lp: Float[Array, ""]
    total_log_likelihood: Float[Array, ""]
    communities: Int[Array, ""]
    effective_communities: Float[Array, ""]


class PartitionGibbsState(NamedTuple):
    """The state of a `PartitionGibbs` chain. `overflow` is sticky: no draw counts from the first sweep that set it."""

    z: dict[str, Array]  # labels, and the hyperparameters by name
    statistics: Statistics
    overflow: Bool[Array, ""]
    inner_state: Any
    rng_key: PRNGKeyArray


class PartitionGibbs(MCMCKernel):
    """The whole sampler as a NumPyro kernel: a Gibbs sweep, moves of many vertices, and the hyperparameters.

    Run it with the arguments `(arcs, schedule)`. Its samples are `labels` and each hyperparameter, by name.

    Args:
        inner: Makes a NumPyro kernel from a `potential_fn`: `Slice`, `NUTS`, `HMC`, or a `functools.partial` of one.
        likelihood: The model.
        priors: Any that replace the model's own.
        split_merges: The split-merge moves after each sweep.
        cluster_moves: The `swendsen_wang` moves after each sweep. They need a `SumsLikelihood`.
        capacity: As for `gibbs_sweep`.
        sweep_dtype: The precision of the moves on labels; the hyperparameters take the widest that JAX allows.
        num_warmup: The steps during which `inner` adapts. `init` sets it.

    Examples:
        >>> mcmc = numpyro.infer.MCMC(PartitionGibbs(), num_warmup=100, num_samples=200)  # doctest: +SKIP
        >>> mcmc.run(jax.random.key(0), arcs, Sequential())  # doctest: +SKIP
        >>> mcmc.get_samples()["labels"]  # doctest: +SKIP
    """

    sample_field = "z"
    default_fields = ("z", "overflow")
    model = None  # ArviZ asks every kernel for its NumPyro model, and accepts that there is none

    def __init__(
        self,
        inner: Callable[..., MCMCKernel] = Slice,
        *,
        likelihood: Likelihood = PAPER,
        priors: Priors | None = None,
        split_merges: int | Int[Array, ""] = 1,
        cluster_moves: int | Int[Array, ""] = 0,
        capacity: int | None = None,
        sweep_dtype: DTypeLike = float,
        num_warmup: int = 0,
    ) -> None:
        self.likelihood, self.priors, self.split_merges = likelihood, likelihood.priors(priors), split_merges
        self.inner, self.cluster_moves = inner if self.priors.free else Slice, cluster_moves
        self.capacity, self.sweep_dtype, self.num_warmup = capacity, sweep_dtype, num_warmup

    def init(
        self, rng_key: PRNGKeyArray, num_warmup: int, init_params: Any, model_args: tuple, model_kwargs: Any = None
    ) -> PartitionGibbsState:
        """The first state of a chain.

        Args:
            rng_key: The source of randomness.
            num_warmup: The steps during which `inner` adapts.
            init_params: A dict of `labels` and hyperparameters by name, or None. By default labels start at random, as
                in the paper, and each hyperparameter at its declared `start`.
            model_args: `(arcs, schedule)`.
            model_kwargs: Not used.
        """
        if not is_prng_key(rng_key):
            return jax.vmap(lambda key, given: self.init(key, num_warmup, given, model_args))(rng_key, init_params)
        self.num_warmup, arcs = num_warmup, model_args[0]
        rng_key, label_key, inner_key = jax.random.split(rng_key, 3)
        start: Any = {name: declared.start for name, declared in self.likelihood.declared.items()} | (init_params or {})
        labels = conform(arcs, jnp.asarray(start.pop("labels")) if "labels" in start else random_start(label_key, arcs))
        overflow = labels.max() >= (self.capacity or len(labels))
        position = self.priors.unconstrain(Hyperparameters(**start).astype(float))
        labels = compact(arcs, labels, self.capacity)
        summary = tally(arcs, labels, self.capacity, likelihood=self.likelihood)
        inner_state = self.inner(potential_fn=potential_of(summary, self.priors)).init(
            inner_key, num_warmup, position, (), {}
        )
        return self._state(labels, summary, overflow, inner_state, rng_key)

    def sample(self, state: PartitionGibbsState, model_args: tuple, model_kwargs: Any = None) -> PartitionGibbsState:
        """The state after one more draw. `model_args` is `(arcs, schedule)`."""
        if not is_prng_key(state.rng_key):
            return jax.vmap(lambda state: self.sample(state, model_args))(state)
        (arcs, schedule), capacity, inner_state = model_args, self.capacity, state.inner_state
        options: Any = {"capacity": capacity, "likelihood": self.likelihood}
        rng_key, sweep_key, split_key = jax.random.split(state.rng_key, 3)
        hyperparameters = self.priors.constrain(inner_state.z).astype(self.sweep_dtype)
        labels, info = gibbs_sweep(sweep_key, state.z["labels"], arcs, schedule, hyperparameters, **options)
        overflow = state.overflow | info.overflow

        def regroup(move: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            key = jax.random.fold_in(split_key, move)
            labels, info = split_merge(key, carry[0], arcs, hyperparameters, **options)
            return labels, carry[1] | info.overflow

        def move_clusters(move: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
            key = jax.random.fold_in(split_key, self.split_merges + move)
            labels, info = swendsen_wang(key, carry[0], arcs, schedule, hyperparameters, **options)
            return labels, carry[1] | info.overflow

        for count, move in (self.split_merges, regroup), (self.cluster_moves, move_clusters):
            if not isinstance(count, int) or count:
                labels, overflow = lax.fori_loop(0, count, move, (labels, overflow))
        summary = tally(arcs, labels, **options)
        if self.priors.free:
            # HMC caches the potential and its gradient, which the new labels have made stale.
            inner = self.inner(potential_fn=potential_of(summary, self.priors))
            fresh = inner.init(inner_state.rng_key, self.num_warmup, inner_state.z, (), {})
            cached = {name: getattr(fresh, name) for name in ("potential_energy", "z_grad") if name in fresh._fields}
            inner_state = inner.sample(inner_state._replace(**cached), (), {})
        return self._state(labels, summary, overflow, inner_state, rng_key)

    def _state(
        self, labels: Array, summary: Tally, overflow: Array, inner_state: Any, rng_key: Array
    ) -> PartitionGibbsState:
        hyperparameters = self.priors.constrain(inner_state.z)
        sizes, frequencies = summary.sizes
        shares = sizes.astype(float) / (sizes * frequencies).sum()
        effective = jnp.exp((frequencies * jax.scipy.special.entr(shares)).sum())
        statistics = Statistics(
            lp=log_posterior(summary, hyperparameters, self.priors),
            total_log_likelihood=log_likelihood(summary, hyperparameters),
            communities=frequencies.sum(dtype=jnp.int32),
            effective_communities=effective.astype(jnp.float32),  # drops rounding that depends on the numbering
        )
        z = {"labels": labels, **hyperparameters.by_name()}
        return PartitionGibbsState(z, statistics, overflow, inner_state, rng_key)


def potential_of(summary: Tally, priors: Priors) -> Callable[[Float[Array, "free"]], Float[Array, ""]]:
    """The negative log density of the free hyperparameters on the real line, given a partition."""
    return lambda position: -log_posterior(summary, priors.constrain(position), priors) - priors.log_jacobian(position)
