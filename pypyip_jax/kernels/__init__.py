"""The moves of the sampler. Those exported here are exact, and work under `jit` and `vmap`."""

from pypyip_jax.kernels.blocks import chromatic_blocks
from pypyip_jax.kernels.gibbs import SweepInfo, gibbs_sweep
from pypyip_jax.kernels.joint import PartitionGibbs
from pypyip_jax.kernels.sequential import Sequential
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.kernels.split_merge import SplitMergeInfo, split_merge
from pypyip_jax.kernels.uniform import (
    HyperparameterInfo,
    State,
    compose,
    hyperparameter_kernel,
    split_merge_kernel,
    sweep_kernel,
)

__all__ = [
    "HyperparameterInfo",
    "PartitionGibbs",
    "Sequential",
    "Slice",
    "SplitMergeInfo",
    "State",
    "SweepInfo",
    "chromatic_blocks",
    "compose",
    "gibbs_sweep",
    "hyperparameter_kernel",
    "split_merge",
    "split_merge_kernel",
    "sweep_kernel",
]
