"""Gumbel noise for a sweep, and the slots that new communities take.

The noise of a choice depends on the key, the vertex and the community's *tag*, and on nothing else.
So every schedule and every capacity sees the same noise, and a birth does not disturb other choices.
A community that is there when the sweep starts is tagged with its slot, and a later one with its founder.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from pypyip_jax.model.special import log1p

NEW_COMMUNITY = -1


def founder_tag(vertex: Int[Array, "..."]) -> Int[Array, "..."]:
    """The tag of a community that `vertex` opened in this sweep."""
    return NEW_COMMUNITY - 1 - vertex


def vacant_slots(sizes: Int[Array, "capacity"]) -> Int[Array, "capacity+1"]:
    """The slot for each successive birth of a sweep; `capacity` once there is none left."""
    capacity = len(sizes)
    slots = jnp.arange(capacity + 1, dtype=jnp.int32)
    return jnp.sort(jnp.where(jnp.append(sizes, 0) > 0, capacity, slots))


def vertex_seeds(key: PRNGKeyArray, vertices: int) -> UInt32[Array, "vertices 2"]:
    """64 random bits for each vertex."""
    return jax.random.bits(key, (vertices, 2), jnp.uint32)


def gumbel(seeds: UInt32[Array, "... 2"], tags: Int[Array, "... slots"], dtype: jnp.dtype) -> Float[Array, "... slots"]:
    """Stretch each vertex's seed into a standard Gumbel variate for each tag."""
    bits = _mix(_mix(tags.astype(jnp.uint32) + seeds[..., :1]) ^ seeds[..., 1:])
    uniform = ((bits >> 1).astype(jnp.int32).astype(dtype) + 0.5) * 2.0**-31
    # Small uniforms are the finely spaced ones, so they make the upper tail, where rare moves are decided.
    return -jnp.log(-log1p(-jnp.minimum(uniform, 1 - jnp.finfo(dtype).epsneg)))


def _mix(bits: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    """MurmurHash3's finaliser. Unlike Threefry it fuses into the loop over slots, so noise is never stored."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
