"""How much memory a fit needs, known before it starts. The CPU's figures are fitted to measured peaks."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from pypyip_jax.errors import InputError
from pypyip_jax.inference.draws import room_for
from pypyip_jax.model.arcs import Arcs
from pypyip_jax.model.likelihood import Likelihood

USABLE_SHARE = 0.8
# Both of these go by whether the fit samples. The first is Python, JAX and the compiler.
PROCESS_BYTES = {False: 0.7e9, True: 1.1e9}
CHAIN_BYTES_PER_ARC = {False: 15, True: 65}
SHARED_BYTES_PER_ARC = 75
CHAIN_BYTES_PER_VERTEX = 200
BYTES_PER_KEPT_LABEL = 10  # with the copies that a round and the matching make
# A parallel pass holds several arrays of the block's vertices, by slot.
PASS_BYTES_PER_VERTEX_AND_SLOT = 4
CLUSTER_PASS_BYTES_PER_ARC = 70  # counted from its arrays
OWN_CGROUPS, CGROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 of Linux's control groups leaves blank.
CGROUP_LIMITS = {"": "memory.max", "memory": "memory.limit_in_bytes"}


@functools.cache
def host_memory() -> int:
    """The bytes that this process may use: the machine's, or fewer in a container or a scheduler's job."""
    limits = [psutil.virtual_memory().total]
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, group = line.split(":", 2)
        # The limits of all groups above hold too, and a container may see its own as the root.
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents) if controller in CGROUP_LIMITS else ():
            with suppress(OSError, ValueError):  # no limit is a missing file, or "max"
                limits.append(int((CGROUP_ROOT / controller / folder / CGROUP_LIMITS[controller]).read_text()))
    return min(limits)


def processes_that_fit() -> int:
    """How many processes this machine has memory for, if each fits small networks."""
    return int(USABLE_SHARE * host_memory() / PROCESS_BYTES[True]) - 1


def for_labels(chains: int, draws: int, vertices: int) -> int:
    """The host's bytes for the labels of searches and draws, or a refusal."""
    size = BYTES_PER_KEPT_LABEL * chains * vertices * (1 + min(draws, room_for(chains, vertices)))
    if size > (total := USABLE_SHARE * host_memory()):
        raise InputError(
            f"The labels of {chains:,} chains need about {size / 1e9:.1f} GB, and this machine offers "
            f"{total / 1e9:.1f} GB. Ask for fewer `chains`."
        )
    return size


class Memory(NamedTuple):
    """The memory that a fit needs on one device, and what the device offers."""

    arcs: Arcs
    likelihood: Likelihood
    device: Any
    sampling: bool

    def needed(self, capacity: int | None, chains: int) -> int:
        """The bytes that this many chains need at once."""
        arcs, vertices, on_cpu = len(self.arcs.heads), len(self.arcs.degrees), self.device.platform == "cpu"
        process, per_slot = (
            PROCESS_BYTES[self.sampling] * on_cpu,
            self.likelihood.bytes_per_slot(self.arcs, on_cpu=on_cpu),
        )
        per_slot += 0 if on_cpu else PASS_BYTES_PER_VERTEX_AND_SLOT * vertices
        per_arc = max(
            CHAIN_BYTES_PER_ARC[self.sampling],
            CLUSTER_PASS_BYTES_PER_ARC * (self.likelihood.links_inward and not on_cpu),
        )
        per_chain = per_arc * arcs + CHAIN_BYTES_PER_VERTEX * vertices
        return int(process + SHARED_BYTES_PER_ARC * arcs + chains * (per_chain + per_slot * (capacity or 0)))

    def available(self) -> int:
        """The device's usable bytes, free or not: results must not depend on what else is running."""
        # A CPU has no statistics, and nor have devices that share the host's memory.
        return int(USABLE_SHARE * ((self.device.memory_stats() or {}).get("bytes_limit") or host_memory()))

    def room(self, capacity: int | None) -> int:
        """How many chains can run at once."""
        shared = self.needed(capacity, 0)
        return (self.available() - shared) // (self.needed(capacity, 1) - shared)

    def require(self, capacity: int | None, chains: int = 1) -> int:
        """How many chains can run at once, or a refusal if that is fewer than `chains`."""
        if (room := self.room(capacity)) < chains:
            raise InputError(
                f"This fit needs about {self.needed(capacity, chains) / 1e9:.1f} GB, and the "
                f"{self.device.platform.upper()} offers {self.available() / 1e9:.1f} GB. Use a device with more memory."
            )
        return room
