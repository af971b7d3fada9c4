"""Compile each native loop for a large network. XLA's log says which of them it does not make one kernel."""

import sys

import jax
import numpy as np
import pandas as pd

from pypyip_jax.inference.problem import pose
from pypyip_jax.kernels import Sequential, gibbs_sweep, swendsen_wang
from pypyip_jax.kernels.clusters import Anneal, move_clusters
from pypyip_jax.kernels.contraction import contract, first_level
from pypyip_jax.model import Hyperparameters, loops
from pypyip_jax.model.catalogue import MODELS
from pypyip_jax.model.stores.sums import Sums


def moves(labels, arcs, likelihood, values):
    turn = jax.random.key(0), labels, arcs, Sequential(), values
    results = [gibbs_sweep(*turn, capacity=capacity, likelihood=likelihood) for capacity in (None, 64)]
    if not likelihood.links_inward:
        return results
    sums, anneal = Sums.of(likelihood, arcs), Anneal(*np.float32(Anneal(sweeps=2)))
    level = contract(first_level(arcs, sums), labels, sums)
    moved = move_clusters(np.uint32([1, 2]), labels, level, labels, arcs, values, anneal, sums)
    return results, moved, swendsen_wang(*turn, capacity=None, likelihood=likelihood)


def main(name, kind):
    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_enable_compilation_cache", False)
    if kind == "out of order":
        loops.in_order = lambda step: step
    ends = np.arange(70_000)
    edges = pd.DataFrame({"source": ends, "target": (ends + 1) % len(ends), "weight": 1 + ends % 3})
    options = (
        {"weight": "weight", "directed": True, "direction": "out", "weight_as": "counts"} if kind == "counts" else {}
    )
    [problem] = pose(edges, [MODELS[name]], **options)
    arcs, likelihood = problem.arcs(), problem.likelihood
    values = Hyperparameters(**dict.fromkeys(likelihood.declared, np.float32(0.5)))
    jax.jit(moves).lower(arcs.degrees, arcs, likelihood, values).compile()


if __name__ == "__main__":
    main(*sys.argv[1:])
