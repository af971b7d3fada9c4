"""Labels to start from."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.counts import compact


def random_start(key: PRNGKeyArray, arcs: Arcs) -> Int[Array, "vertices"]:
    """The paper's start: uniform labels among K communities, with K uniform between 1 and log L."""
    count_key, label_key = jax.random.split(key)
    most = jnp.maximum(jnp.log(arcs.vertex_count).astype(jnp.int32), 1)
    communities = jax.random.randint(count_key, (), 1, most + 1, jnp.int32)
    return jax.random.randint(label_key, arcs.degrees.shape, 0, communities, jnp.int32)


def conform(arcs: Arcs, labels: Int[Array, "vertices"]) -> Int[Array, "vertices"]:
    """Make labels below the number of vertices respect what is known. Free vertices follow a held one beside them."""
    if arcs.known is None:
        return labels
    (groups, sides), vertices = arcs.known, len(labels)
    labels = 2 * labels + sides
    group = jnp.where(groups >= 0, groups, jax.ops.segment_max(groups, labels, 2 * vertices)[labels])
    return compact(arcs, jnp.where(group >= 0, group, vertices + labels), 3 * vertices)
