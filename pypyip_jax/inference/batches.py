"""A batch of chains: one compiled call for all, sharded over the devices, with a stream of keys for each."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from pypyip_jax.inference.programs import run_compiled
from pypyip_jax.model.arcs import Arcs

COMPILER_OPTIONS = {"xla_cpu_prefer_vector_width": 512}
# On a small network compiling outweighs running, so LLVM optimises less.
QUICK_OPTIONS = {"xla_backend_optimization_level": 1, "xla_llvm_disable_expensive_passes": True}
MOST_ARCS_COMPILED_QUICKLY = 4096
AXIS = "chains"


def everywhere(devices: Sequence[Any]) -> Any:
    """The placement that gives each device a copy."""
    return devices[0] if len(devices) == 1 else NamedSharding(Mesh(np.array(devices), AXIS), PartitionSpec())


def options_for(arcs: Arcs) -> dict[str, Any]:
    """XLA's options for a program on this network."""
    return COMPILER_OPTIONS | (QUICK_OPTIONS if len(arcs.heads) <= MOST_ARCS_COMPILED_QUICKLY else {})


def across_chains[Result](step: Callable[..., Result]) -> Callable[..., Result]:
    """Compile `step(own, arcs, *shared, **static)` for a batch: `own` and the result gain a first axis of chains.

    The chains are spread over the devices that hold `arcs`. Each runs its own loops, and waits for no other.
    """

    def batched(own: Any, shared: tuple, static: tuple, mesh: Mesh | None) -> Result:
        def on_one_device(own: Any, shared: tuple) -> Result:
            def one_chain(own: Any) -> Result:
                return step(own, *shared, **dict(static))

            if _count(own) > 1:
                return jax.vmap(one_chain)(own)
            return jax.tree.map(lambda leaf: leaf[None], one_chain(rows(own, 0)))

        if mesh is None:
            return on_one_device(own, shared)
        split, whole = PartitionSpec(AXIS), PartitionSpec()
        sharded = jax.shard_map(on_one_device, mesh=mesh, in_specs=(split, whole), out_specs=split, check_vma=False)
        return sharded(own, shared)

    name = f"{step.__module__}.{step.__qualname__}"

    def call(own: Any, *shared: Any, **static: Any) -> Result:
        place, options = shared[0].degrees.sharding, options_for(shared[0])
        mesh = getattr(place, "mesh", None)

        def compiled(own: Any) -> Result:
            return run_compiled(batched, name, (own, shared), (tuple(static.items()), mesh), place.device_set, options)

        if mesh is None:
            return compiled(own)
        chains, first, split = _count(own), mesh.devices[0], NamedSharding(mesh, PartitionSpec(AXIS))
        if chains % mesh.size == 0:
            return compiled(jax.device_put(own, split))
        # Copies of the last chain fill up the last device.
        filled = rows(jax.device_put(own, first), np.minimum(np.arange(chains + -chains % mesh.size), chains - 1))
        return rows(jax.device_put(compiled(jax.device_put(filled, split)), first), slice(chains))

    return call


def _count(own: Any) -> int:
    return len(jax.tree.leaves(own)[0])


def rows(tree: Any, chains: Any) -> Any:
    """Select chains, by their index on the first axis of every array."""
    return jax.tree.map(lambda values: values[chains], tree)


def join(batches: Sequence[Any]) -> Any:
    """The chains of every batch, in order."""
    return jax.tree.map(lambda *parts: np.concatenate(parts), *batches)


class Streams:
    """Each chain's own source of keys, the same whichever batch it runs in."""

    def __init__(self, seed: int, stage: int, chains: range) -> None:
        self.generators = [np.random.default_rng([stage, chain, seed]) for chain in chains]

    def next(self) -> np.ndarray:
        """The data of one key for each chain."""
        return np.stack([generator.integers(2**32, size=2, dtype=np.uint32) for generator in self.generators])


def as_key(data: jax.Array) -> jax.Array:
    """A JAX key from the data that `Streams.next` gives, whatever generator JAX is set to."""
    return jax.random.wrap_key_data(data, impl="threefry2x32")
