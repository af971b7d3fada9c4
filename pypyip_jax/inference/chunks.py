"""The compiled steps of a chain: its start, and a *chunk* of draws with the moves that are due in each."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array

from pypyip_jax.inference.batches import across_chains, as_key
from pypyip_jax.inference.routes import Atlas
from pypyip_jax.kernels.gibbs import Schedule
from pypyip_jax.kernels.joint import PartitionGibbs, PartitionGibbsState
from pypyip_jax.kernels.jump import jump
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.hyperparameters import Priors
from pypyip_jax.model.likelihood import Likelihood

JUMP_STREAM = 2**20  # folded into a draw's key, far from what splitting it gives


class Mix(NamedTuple):
    """How often the moves of many vertices are made. One that is None is not compiled."""

    split_merge_gap: Any  # draws from one move to the next
    cluster_gap: Any
    jumps: Any  # attempts in each draw, if the chain knows a route


@across_chains
def start(own: tuple, arcs: Arcs, likelihood: Likelihood, priors: Priors, **kernel: Any) -> PartitionGibbsState:
    """A chain's first state, from its key data and NumPyro's `init_params`."""
    key_data, given = own
    return PartitionGibbs(likelihood=likelihood, priors=priors, **kernel).init(
        as_key(key_data), kernel["num_warmup"], given, (arcs,)
    )


@across_chains
def chunk(
    own: tuple[PartitionGibbsState, Atlas | None],
    arcs: Arcs,
    likelihood: Likelihood,
    priors: Priors,
    schedule: Schedule,
    mix: Mix,
    done: Array,
    sweeps: Array,
    *,
    length: int,
    **kernel: Any,
) -> tuple[PartitionGibbsState, dict[str, Array]]:
    """The state after `sweeps` draws that follow those `done`, and their record, padded to `length`."""
    state, atlas = own

    def recorded(state: PartitionGibbsState) -> dict[str, Array]:
        return state.z | state.statistics._asdict() | {"overflow": state.overflow}

    def jumped(state: PartitionGibbsState, atlas: Atlas) -> PartitionGibbsState:
        key, count = jax.random.fold_in(state.rng_key, JUMP_STREAM), jnp.isfinite(atlas.scores).sum(dtype=jnp.int32)
        options = {"attempts": mix.jumps * jnp.sign(count), "capacity": kernel["capacity"], "likelihood": likelihood}
        values = priors.constrain(state.inner_state.z)
        log_joint = state.statistics.lp - priors.log_density(values)
        labels, info = jump(key, state.z["labels"], log_joint, arcs, atlas.routes, count, values, **options)
        return state._replace(z=state.z | {"labels": labels}, overflow=state.overflow | info.overflow)

    def step(index: Array, carry: tuple) -> tuple:
        def due(gap: Array | None) -> Any:
            return 0 if gap is None else ((done + index) % gap == 0).astype(jnp.int32)

        moves = {"split_merges": due(mix.split_merge_gap), "cluster_moves": due(mix.cluster_gap)}
        gibbs = PartitionGibbs(likelihood=likelihood, priors=priors, **moves, **kernel)
        state = gibbs.sample(jumped(carry[0], atlas) if atlas else carry[0], (arcs, schedule))
        return state, jax.tree.map(lambda rows, row: rows.at[index].set(row), carry[1], recorded(state))

    empty = jax.tree.map(lambda row: jnp.zeros((length, *row.shape), row.dtype), recorded(state))
    return lax.fori_loop(jnp.int32(0), sweeps, step, (state, empty))
