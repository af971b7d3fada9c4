"""The moves. Those exported here are exact, and work under `jit` and `vmap`."""

from pypyip_jax.kernels.blocks import chromatic_blocks
from pypyip_jax.kernels.gibbs import SweepInfo, gibbs_sweep
from pypyip_jax.kernels.joint import PartitionGibbs
from pypyip_jax.kernels.sequential import Sequential
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.kernels.split_merge import SplitMergeInfo, split_merge

__all__ = [
    "PartitionGibbs",
    "Sequential",
    "Slice",
    "SplitMergeInfo",
    "SweepInfo",
    "chromatic_blocks",
    "gibbs_sweep",
    "split_merge",
]
