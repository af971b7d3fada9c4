"""Independent chains from one start must end in the enumerated posterior."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pypyip_jax import read_network
from pypyip_jax.kernels import Sequential, chromatic_blocks, gibbs_sweep
from pypyip_jax.model import Arcs, Hyperparameters
from pypyip_jax.network.columns import build_evidence
from tests import oracle

CHAINS, SWEEPS = 12_000, 24
HYPERPARAMETERS = 0.7, 0.3, 0.4


def matrix_of(*columns, weight_as="classes", **options):
    return build_evidence(read_network(columns, **options), weight_as=weight_as).matrix.toarray()


GRAPHS = {
    "simple": matrix_of([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5]),
    "repeats and a self-loop": matrix_of(
        [0, 0, 1, 2, 3, 4], [1, 2, 2, 3, 4, 4], [3, 1, 2, 1, 5, 2], weight=True, weight_as="counts"
    ),
    "directed": matrix_of([0, 1, 2, 0, 1, 3, 4, 5, 6, 6], [3, 3, 3, 4, 4, 5, 5, 6, 5, 0], directed=True),
}
# Each gives the schedule and the capacity.
SCHEDULES = {
    "table": lambda arcs: (Sequential(), 15),
    "lists, every community scored": lambda arcs: (Sequential(slots_per_tick=np.inf), None),
    "lists, strangers thinned": lambda arcs: (Sequential(slots_per_tick=0.0), None),
    "lists, either by turns": lambda arcs: (Sequential(slots_per_tick=2.0), None),
    "one block": lambda arcs: (chromatic_blocks(arcs, 1), 15),
    "blocks by colour": lambda arcs: (chromatic_blocks(arcs, 3), 15),
}


@pytest.mark.parametrize("schedule_name", SCHEDULES)
@pytest.mark.parametrize("graph", GRAPHS)
def test_draws_match_the_enumerated_posterior(graph, schedule_name, request):
    if "block" not in schedule_name:
        request.getfixturevalue("on_cpu")
    matrix = GRAPHS[graph]
    arcs = Arcs.from_matrix(matrix)
    schedule, capacity = SCHEDULES[schedule_name](arcs)
    hyperparameters = Hyperparameters(*jnp.array(HYPERPARAMETERS))

    def chain(key, arcs, schedule):
        def sweep(labels, key):
            labels, info = gibbs_sweep(key, labels, arcs, schedule, hyperparameters, capacity=capacity)
            return labels, info.overflow

        return jax.lax.scan(sweep, jnp.zeros(len(matrix), jnp.int32), jax.random.split(key, SWEEPS))

    keys = jax.random.split(jax.random.key(0), CHAINS)
    labels, overflow = jax.jit(jax.vmap(chain, (0, None, None)))(keys, arcs, schedule)

    assert not overflow.any()
    observed = oracle.partition_frequencies(labels)
    assert oracle.goodness_of_fit(observed, oracle.posterior(matrix, *HYPERPARAMETERS)) > oracle.FALSE_ALARM
