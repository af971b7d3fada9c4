"""Gumbel noise for a sweep.

The noise of a choice depends on the key, the vertex and a *tag*: the community's slot, or `NEW_COMMUNITY`.
So every schedule and every capacity sees the same noise.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from pypyip_jax.model.special import log1p

NEW_COMMUNITY = -1


def vertex_seeds(key: PRNGKeyArray, vertices: int) -> UInt32[Array, "vertices 2"]:
    """64 random bits for each vertex."""
    return jax.random.bits(key, (vertices, 2), jnp.uint32)


def gumbel(seeds: UInt32[Array, "... 2"], tags: Int[Array, "... slots"], dtype: jnp.dtype) -> Float[Array, "... slots"]:
    """Stretch each vertex's seed into a standard Gumbel variate for each tag."""
    return -jnp.log(exponential(random_bits(seeds, tags), dtype))


def exponential(bits: UInt32[Array, "..."], dtype: jnp.dtype) -> Float[Array, "..."]:
    """A standard exponential variate from random bits. The smallest decide rare moves, so they are finely spaced."""
    uniform = ((bits >> 1).astype(jnp.int32).astype(dtype) + 0.5) * 2.0**-31
    return -log1p(-jnp.minimum(uniform, 1 - jnp.finfo(dtype).epsneg))


def coin(seed: UInt32[Array, "2"], tags: Int[Array, "tags"], chance: ArrayLike) -> Bool[Array, "tags"]:
    """A Bernoulli draw with this chance, for each tag."""
    return (random_bits(seed, tags) >> 8).astype(jnp.float32) * 2.0**-24 < chance


def rounded_for_coin(chance: Float[Array, "..."]) -> Float[Array, "..."]:
    """Round chances to the multiples of 2⁻²⁴ that `coin` gives exactly."""
    return jnp.round(chance * 2.0**24) * 2.0**-24


def random_bits(seeds: UInt32[Array, "... 2"], tags: Int[Array, "... slots"]) -> UInt32[Array, "... slots"]:
    """32 random bits for each tag, hashed from the seed."""
    return _mix(_mix(tags.astype(jnp.uint32) + seeds[..., :1]) ^ seeds[..., 1:])


def _mix(bits: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    """MurmurHash3's finaliser. Unlike Threefry it fuses into the loop over slots, so noise is never stored."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
