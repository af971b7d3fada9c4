"""The infinite relational model (Kemp and others, 2006), by collapsed Gibbs sampling.

z ~ CRP(α), η_lm ~ Beta(a, b), and vertices i and j are linked with probability η_{z_i z_j}.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from paper.baselines import blocks
from paper.baselines.blocks import Counts, Graph
from paper.methods import Found, Task
from pypyip_jax.kernels.slice import Slice, SliceState
from pypyip_jax.model.counts import Histogram
from pypyip_jax.model.density import log_prior
from pypyip_jax.model.loops import get
from pypyip_jax.model.special import log_rising

SWEEPS_PER_UPDATE = 10  # of the parameters, which cost more than a sweep once there are many blocks


class Parameters(NamedTuple):
    """Each has the prior Gamma(1, 1)."""

    alpha: Float[Array, ""]
    a: Float[Array, ""]
    b: Float[Array, ""]

    def log_seat(self, counts: Counts, degree: Array) -> Float[Array, "slots"]:
        empty = counts.sizes == 0
        return jnp.log(jnp.where(empty, self.alpha / empty.sum(dtype=jnp.float32), counts.sizes.astype(jnp.float32)))

    def log_apart(self, counts: Counts, block: Array) -> tuple[Float[Array, "slots"], Float[Array, "slots"]]:
        """(absent)_size / (absent + present)_size is symmetric in size and present, and fewer factors round less."""
        present, absent = self.a + get(counts.links, block), self.b + _unlinked(counts, block)

        def none_of(size: Array) -> Array:
            fewer, more = jnp.minimum(present, size), jnp.maximum(present, size)
            return log_rising(absent, fewer) - log_rising(absent + more, fewer)

        return none_of(get(counts.sizes, block)), none_of(counts.sizes)

    def log_links(self, counts: Counts, block: Array, earlier: Array, count: Array) -> Float[Array, "slots"]:
        """Turn one absent link into a present one."""
        absent = _unlinked(counts, block) + get(counts.sizes, block) - 1 - earlier
        return jnp.log((self.a + (get(counts.links, block) + earlier)) / (self.b + absent))

    def log_density(self, counts: Counts) -> Float[Array, ""]:
        """log p(links, z, α, a, b)."""
        upper = np.triu_indices(len(counts.sizes))
        present, absent = counts.links[upper], _all_unlinked(counts)[upper]
        cells = log_rising(self.a, present) + log_rising(self.b, absent) - log_rising(self.a + self.b, present + absent)
        sizes = Histogram(counts.sizes, jnp.minimum(counts.sizes, 1))
        return log_prior(sizes, self.alpha, jnp.zeros_like(self.alpha)) + cells.sum() - sum(self)


class Chain:
    def __init__(self, task: Task) -> None:
        self.graph, self.labels = Graph.of(task), task.random_start().astype(np.int32)
        self.slots, self.logs = blocks.FEWEST_SLOTS, np.zeros(3)

    def widen(self, slots: int) -> None:
        self.slots = slots

    def step(self, key: PRNGKeyArray, sweep: int) -> None:
        sweep_key, slice_key = jax.random.split(key)
        parameters = Parameters(*np.exp(self.logs).astype(np.float32))
        self.labels = blocks.sweep(sweep_key, self.graph, self.labels, parameters, self.slots)
        if sweep % SWEEPS_PER_UPDATE == 0:
            self.logs = update_parameters(slice_key, self.logs, blocks.count(self.graph, self.labels, self.slots))

    def chances(self, pairs: np.ndarray) -> np.ndarray:
        """The posterior mean of η."""
        counts, (_, a, b) = blocks.count(self.graph, self.labels, self.slots), np.exp(self.logs)
        rates = (a + counts.links) / (a + b + counts.links + _all_unlinked(counts))
        return np.asarray(rates)[*np.asarray(self.labels)[pairs].T]


def fit(task: Task) -> Found:
    with jax.enable_x64(True):
        return blocks.sample(Chain(task), task)


@jax.jit
def update_parameters(key: PRNGKeyArray, logs: Float[Array, "3"], counts: Counts) -> Float[Array, "3"]:
    kernel = Slice(potential_fn=lambda logs: -Parameters(*jnp.exp(logs)).log_density(counts) - logs.sum())
    return kernel.sample(SliceState(logs, key)).z


def _unlinked(counts: Counts, block: Array) -> Int[Array, "slots"]:
    """The pairs of vertices without a link, between a block and each slot."""
    size, inside = get(counts.sizes, block), jnp.arange(len(counts.sizes)) == block
    return jnp.where(inside, size * (size - 1) // 2, size * counts.sizes) - get(counts.links, block)


@jax.jit
def _all_unlinked(counts: Counts) -> Int[Array, "slots slots"]:
    return jax.vmap(_unlinked, (None, 0))(counts, jnp.arange(len(counts.sizes)))
