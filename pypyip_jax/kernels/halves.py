"""Communities cut in two, and what each gains by being cut.

Given the hyperparameters the log posterior is nearly a sum over communities, so all cuts are judged at once.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.conditional import log_community, log_conditional
from pypyip_jax.model.counts import sizes_and_totals
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.model.stores.interfaces import CutStore

# Some vertices sit out each pass that refines a cut, or two that follow each other would swap for ever.
ACTIVE_SHARE = 0.85


class Wholes(NamedTuple):
    """Communities that are about to be cut in two. In each method, `second` marks the vertices of the second halves."""

    labels: Int[Array, "vertices"]
    likelihood: Likelihood
    store: CutStore
    sizes: Int[Array, "capacity"]
    totals: Int[Array, "capacity"]

    @classmethod
    def of(cls, arcs: Arcs, labels: Int[Array, "vertices"], capacity: int, likelihood: Likelihood) -> Wholes:
        """Count the communities with these labels."""
        store = likelihood.cut_store(arcs, labels, capacity)
        return cls(labels, likelihood, store, *sizes_and_totals(arcs, labels, capacity))

    def log_odds(
        self, arcs: Arcs, second: Bool[Array, "vertices"], hyperparameters: Hyperparameters
    ) -> Float[Array, "vertices"]:
        """Each vertex's log odds of joining the second half of its community rather than the first."""
        (sizes, totals), own = self._halves(arcs, second), jnp.stack([~second, second])
        preference = self.store.preference(arcs, second, hyperparameters)
        scores = log_conditional(
            jnp.stack([jnp.zeros_like(preference), preference]),
            totals=totals[:, self.labels] - own * arcs.degrees,
            sizes=jnp.maximum(sizes[:, self.labels] - own, 1),
            opening=jnp.bool_(False),
            communities=jnp.int32(0),
            degree=arcs.degrees,
            columns=arcs.all_columns,
            hyperparameters=hyperparameters,
            likelihood=self.likelihood,
        )
        return scores[1] - scores[0]

    def gain(
        self, arcs: Arcs, second: Bool[Array, "vertices"], hyperparameters: Hyperparameters
    ) -> Float[Array, "capacity"]:
        """The log posterior with each community cut, less that with it whole, without the new seat α + Kθ.

        It is −∞ where a half is empty, or the cut goes against what is known.
        """
        (sizes, totals), columns = self._halves(arcs, second), arcs.all_columns
        sizes, totals = jnp.vstack([sizes, self.sizes]), jnp.vstack([totals, self.totals])
        first, other, whole = log_community(sizes, totals, columns, hyperparameters.astype(float), self.likelihood)
        evidence = self.likelihood.power(columns) * self.store.gain(arcs, second, hyperparameters)
        possible = (sizes.min(axis=0) > 0) & self._may_cut(arcs, second)
        return jnp.where(possible, evidence + first + other - whole, -jnp.inf)

    def greedy_gain(
        self, arcs: Arcs, second: Bool[Array, "vertices"], hyperparameters: Hyperparameters
    ) -> Float[Array, "capacity"]:
        """The change in log posterior from cutting each community while all others stay whole."""
        seat = hyperparameters.new_seat((self.sizes > 0).sum())
        return self.gain(arcs, second, hyperparameters) + jnp.log(seat)

    def allowed(self, arcs: Arcs) -> Bool[Array, "capacity"]:
        """Whether each community holds at most one held group, and one side."""
        if arcs.known is None:
            return jnp.ones(len(self.sizes), bool)
        groups, sides = arcs.known
        return self._alike(groups, groups >= 0) & self._alike(sides, arcs.present)

    def _may_cut(self, arcs: Arcs, second: Array) -> Array | bool:
        """Whether each cut keeps every held group together, and leaves both halves `allowed`."""
        if arcs.known is None:
            return True
        groups = arcs.known.groups
        halves = self._replace(labels=2 * self.labels + second, sizes=jnp.tile(self.sizes, 2))
        parts_no_group = self._alike(second, groups >= 0) | ~self._alike(groups, groups >= 0)
        return parts_no_group & halves.allowed(arcs).reshape(-1, 2).all(axis=1)

    def _alike(self, values: Array, counted: Array) -> Bool[Array, "capacity"]:
        """Whether the `counted` members of each community all have one value."""
        segments, length = jnp.where(counted, self.labels, len(self.sizes)), len(self.sizes)
        return jax.ops.segment_max(values, segments, length) <= jax.ops.segment_min(values, segments, length)

    def _halves(self, arcs: Arcs, second: Array) -> tuple[Int[Array, "2 capacity"], Int[Array, "2 capacity"]]:
        sizes, totals = sizes_and_totals(arcs, jnp.where(second, self.labels, len(self.sizes)), len(self.sizes))
        return jnp.stack([self.sizes - sizes, sizes]), jnp.stack([self.totals - totals, totals])
