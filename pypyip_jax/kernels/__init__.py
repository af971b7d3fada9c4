"""The moves of the sampler. Those exported here are exact, and work under `jit` and `vmap`."""

from pypyip_jax.kernels.blocks import chromatic_blocks
from pypyip_jax.kernels.gibbs import SweepInfo, gibbs_sweep
from pypyip_jax.kernels.joint import PartitionGibbs
from pypyip_jax.kernels.sequential import Sequential
from pypyip_jax.kernels.slice import Slice
from pypyip_jax.kernels.split_merge import SplitMergeInfo, split_merge
from pypyip_jax.kernels.swendsen_wang import ClusterInfo, swendsen_wang
from pypyip_jax.kernels.uniform import (
    HyperparameterInfo,
    State,
    cluster_kernel,
    compose,
    hyperparameter_kernel,
    split_merge_kernel,
    sweep_kernel,
)

__all__ = [
    "ClusterInfo",
    "HyperparameterInfo",
    "PartitionGibbs",
    "Sequential",
    "Slice",
    "SplitMergeInfo",
    "State",
    "SweepInfo",
    "chromatic_blocks",
    "cluster_kernel",
    "compose",
    "gibbs_sweep",
    "hyperparameter_kernel",
    "split_merge",
    "split_merge_kernel",
    "sweep_kernel",
    "swendsen_wang",
]
