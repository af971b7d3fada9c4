"""How much memory a fit needs, known before it starts."""

from typing import Any

import psutil

from pypyip_jax.errors import InputError
from pypyip_jax.model.arcs import Arcs

USABLE_SHARE = 0.8
SHARED_BYTES_PER_ARC = 60
CHAIN_BYTES_PER_ARC = 25
CHAIN_BYTES_PER_VERTEX = 200
# A parallel pass holds the evidence of a block's strips, and several arrays of the block's vertices, by slot.
PASS_BYTES_PER_ARC_AND_SLOT = 0.3
PASS_BYTES_PER_VERTEX_AND_SLOT = 4


def needed(arcs: Arcs, device: Any, capacity: int | None, chains: int) -> int:
    """The bytes that this many chains need at once."""
    arc_count, vertices = len(arcs.heads), len(arcs.degrees)
    per_slot: float = 4 * len(arcs.column_starts)
    if device.platform != "cpu":
        per_slot += PASS_BYTES_PER_ARC_AND_SLOT * arc_count + PASS_BYTES_PER_VERTEX_AND_SLOT * vertices
    per_chain = CHAIN_BYTES_PER_ARC * arc_count + CHAIN_BYTES_PER_VERTEX * vertices + per_slot * (capacity or 0)
    return int(SHARED_BYTES_PER_ARC * arc_count + chains * per_chain)


def available(device: Any) -> int:
    """The device's size, not what is free just now: results must not depend on what else is running."""
    total = psutil.virtual_memory().total if device.platform == "cpu" else device.memory_stats()["bytes_limit"]
    return int(USABLE_SHARE * total)


def chains_that_fit(arcs: Arcs, device: Any, capacity: int | None) -> int:
    """How many chains can run at once."""
    shared = needed(arcs, device, capacity, 0)
    return (available(device) - shared) // (needed(arcs, device, capacity, 1) - shared)


def require(arcs: Arcs, device: Any, capacity: int | None, chains: int = 1) -> int:
    """`chains_that_fit`, or a refusal if that is fewer than `chains`."""
    room = chains_that_fit(arcs, device, capacity)
    if room < chains:
        raise InputError(
            f"This fit needs about {needed(arcs, device, capacity, chains) / 1e9:.1f} GB, and the "
            f"{device.platform.upper()} offers {available(device) / 1e9:.1f} GB. Use a device with more memory."
        )
    return room
