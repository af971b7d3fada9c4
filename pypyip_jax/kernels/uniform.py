"""Every exact move in one form, `(key, state) -> (state, info)`, so that moves compose."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray
from numpyro.infer.mcmc import MCMCKernel

from pypyip_jax.kernels.gibbs import Schedule, gibbs_sweep
from pypyip_jax.kernels.joint import potential_of
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.kernels.split_merge import split_merge
from pypyip_jax.kernels.swendsen_wang import swendsen_wang
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.density import log_posterior, tally
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.paper import PAPER


class State(NamedTuple):
    """What a chain carries from one uniform kernel to the next.

    Attributes:
        labels: Each vertex's community, below the kernels' `capacity`.
        hyperparameters: α, θ and the model's own, as JAX arrays.
    """

    labels: Int[Array, "vertices"]
    hyperparameters: Hyperparameters


class HyperparameterInfo(NamedTuple):
    """The diagnostics of one update of the hyperparameters.

    Attributes:
        log_posterior: The log posterior of the new state.
    """

    log_posterior: Float[Array, ""]


Kernel = Callable[[PRNGKeyArray, State], tuple[State, Any]]


def sweep_kernel(arcs: Arcs, schedule: Schedule, *, capacity: int | None, likelihood: Likelihood = PAPER) -> Kernel:
    """The uniform kernel of `gibbs_sweep`, which redraws every label.

    Args:
        arcs: The network.
        schedule: `Sequential()` for a CPU, or `chromatic_blocks` for a GPU.
        capacity: The most communities that the sweep can hold. `Sequential` also takes None, and then never overflows.
        likelihood: The model.

    Returns:
        A function `(key, State) -> (State, SweepInfo)`.
    """
    return _on_labels(gibbs_sweep, arcs, schedule, capacity=capacity, likelihood=likelihood)


def split_merge_kernel(arcs: Arcs, *, capacity: int | None, likelihood: Likelihood = PAPER) -> Kernel:
    """The uniform kernel of `split_merge`, which splits, merges and reshuffles communities.

    Args:
        arcs: The network.
        capacity: The most communities that the move can hold; None for as many as there are vertices.
        likelihood: The model.

    Returns:
        A function `(key, State) -> (State, SplitMergeInfo)`.
    """
    return _on_labels(split_merge, arcs, capacity=capacity, likelihood=likelihood)


def cluster_kernel(arcs: Arcs, schedule: Schedule, *, capacity: int | None, likelihood: Likelihood) -> Kernel:
    """The uniform kernel of `swendsen_wang`, which moves whole clusters of linked vertices.

    Args:
        arcs: The network.
        schedule: `Sequential()` for a CPU, or `chromatic_blocks` for a GPU.
        capacity: The most communities that the move can hold. `Sequential` also takes None, and then never overflows.
        likelihood: A `SumsLikelihood`, such as the assortative model.

    Returns:
        A function `(key, State) -> (State, ClusterInfo)`.
    """
    return _on_labels(swendsen_wang, arcs, schedule, capacity=capacity, likelihood=likelihood)


def hyperparameter_kernel(
    arcs: Arcs,
    inner: Callable[..., MCMCKernel] = Slice,
    *,
    capacity: int | None,
    likelihood: Likelihood = PAPER,
    priors: Priors | None = None,
) -> Kernel:
    """The uniform kernel that updates the hyperparameters, given the labels.

    Args:
        arcs: The network.
        inner: Makes a NumPyro kernel from a `potential_fn`. It does not adapt here; `PartitionGibbs` lets it.
        capacity: A bound on the labels, or None.
        likelihood: The model.
        priors: Any that replace the model's own.

    Returns:
        A function `(key, State) -> (State, HyperparameterInfo)`.
    """
    chosen = likelihood.priors(priors)

    def kernel(key: PRNGKeyArray, state: State) -> tuple[State, HyperparameterInfo]:
        summary = tally(arcs, state.labels, capacity, likelihood=likelihood)
        position = chosen.unconstrain(state.hyperparameters)
        if chosen.free:
            sampler = inner(potential_fn=potential_of(summary, chosen))
            position = sampler.sample(sampler.init(key, 0, position, (), {}), (), {}).z
        values = chosen.constrain(position)
        info = HyperparameterInfo(log_posterior(summary, values, chosen))
        return State(state.labels, values.astype(state.hyperparameters.dtype)), info

    return kernel


def compose(*kernels: Kernel) -> Kernel:
    """The kernel that makes these moves in turn, each with a key of its own. Its info is the tuple of theirs.

    Examples:
        >>> from pypyip_jax.kernels import Sequential
        >>> arcs = Arcs.from_matrix([[0, 1], [1, 0]])
        >>> step = compose(sweep_kernel(arcs, Sequential(), capacity=4), hyperparameter_kernel(arcs, capacity=4))
        >>> start = State(jnp.array([0, 0]), Hyperparameters(*jnp.array([1.0, 0.1, 0.5])))
        >>> state, (swept, updated) = jax.jit(step)(jax.random.key(0), start)
        >>> bool(swept.overflow)
        False
    """

    def kernel(key: PRNGKeyArray, state: State) -> tuple[State, tuple]:
        infos = []
        for move, own_key in zip(kernels, jax.random.split(key, len(kernels)), strict=True):
            state, info = move(own_key, state)
            infos.append(info)
        return state, tuple(infos)

    return kernel


def _on_labels(move: Callable[..., tuple[Array, Any]], *arguments: Any, **options: Any) -> Kernel:
    """A uniform kernel from a move of the form `(key, labels, *arguments, hyperparameters, **options)`."""

    def kernel(key: PRNGKeyArray, state: State) -> tuple[State, Any]:
        labels, info = move(key, state.labels, *arguments, state.hyperparameters, **options)
        return state._replace(labels=jnp.asarray(labels, state.labels.dtype)), info

    return kernel
