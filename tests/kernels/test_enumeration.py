"""Independent chains from one start must end in the enumerated posterior."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pypyip_jax.kernels import Sequential, chromatic_blocks, gibbs_sweep, split_merge
from pypyip_jax.kernels.start import conform
from pypyip_jax.model import Arcs, Hyperparameters
from pypyip_jax.network.columns import build_evidence
from pypyip_jax.network.read import read_network
from tests import oracle

CHAINS, SWEEPS, SPLIT_MERGES = 12_000, 24, 40
PAPER, ASSORTATIVE, DISASSORTATIVE = (0.7, 0.3, 0.4), (0.7, 0.3, 0.2, 1.1), (0.7, 0.3, 0.6, 0.1)


def evidence_of(*columns, weight_as="classes", direction="both", **options):
    return build_evidence(read_network(columns, **options), direction, weight_as)


SIMPLE = evidence_of([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
REPEATS = evidence_of([0, 0, 1, 2, 3, 4], [1, 2, 2, 3, 4, 4], [3, 1, 2, 1, 5, 2], weight=True, weight_as="counts")
ARCS = [0, 1, 2, 0, 1, 3, 4, 5, 6, 6, 3], [3, 3, 3, 4, 4, 5, 5, 6, 5, 0, 3]
DIRECTED = evidence_of(*ARCS, directed=True)
OUT = evidence_of([0, 1, 2, 0, 1, 3, 4, 5, 5, 3], [3, 3, 3, 4, 6, 5, 5, 6, 0, 3], directed=True, direction="out")
HELD = {"held": np.array([0, -1, -1, 1, -1, 0, -1])}
SIDES = {"sides": np.array([0, 0, 0, 1, 1, 0, 1])}

# Each gives the evidence, the hyperparameters and what is known.
TARGETS = {
    "simple": (SIMPLE, PAPER, {}),
    "repeats and a self-loop": (REPEATS, PAPER, {}),
    "directed": (DIRECTED, PAPER, {}),
    "sides and held labels": (DIRECTED, PAPER, HELD | SIDES),
    "affinity, repeats": (REPEATS, ASSORTATIVE, {}),
    "affinity, both directions, held labels": (DIRECTED, ASSORTATIVE, HELD),
    "affinity, out": (OUT, DISASSORTATIVE, {}),
    "affinity, in, sides": (evidence_of(*ARCS[::-1], directed=True, direction="in"), ASSORTATIVE, SIDES),
}
# Each gives the schedule and the capacity.
SCHEDULES = {
    "table": lambda arcs: (Sequential(), 15),
    "lists, strangers thinned": lambda arcs: (Sequential(slots_per_tick=0.0), None),
    "lists, thinned or all scored by turns": lambda arcs: (Sequential(slots_per_tick=2.0), None),
    "blocks": lambda arcs: (chromatic_blocks(arcs, 2), 15),
}


def assert_exact(target, move, steps, chains=CHAINS):
    """`move` makes a kernel `(key, labels, hyperparameters)` for these arcs."""
    evidence, values, known = TARGETS[target]
    matrix, hyperparameters = evidence.matrix.toarray(), Hyperparameters(*jnp.array(values))
    affinity = {"own_columns": evidence.own_columns, "power": evidence.power} if len(values) == 4 else {}
    arcs = Arcs.from_matrix(matrix, **affinity, **known)
    kernel = move(arcs)

    def chain(key):
        def step(labels, key):
            labels, info = kernel(key, labels, hyperparameters)
            return labels, info.overflow

        return jax.lax.scan(step, conform(arcs, jnp.zeros(len(matrix), jnp.int32)), jax.random.split(key, steps))

    labels, overflow = jax.jit(jax.vmap(chain))(jax.random.split(jax.random.key(0), chains))

    assert not overflow.any()
    expected = oracle.posterior(matrix, *values, **affinity, **known)
    assert oracle.goodness_of_fit(oracle.partition_frequencies(labels), expected) > oracle.FALSE_ALARM


@pytest.mark.parametrize("schedule_name", SCHEDULES)
@pytest.mark.parametrize("target", TARGETS)
def test_sweeps(target, schedule_name, request):
    if schedule_name != "blocks":
        request.getfixturevalue("on_cpu")

    def move(arcs):
        schedule, capacity = SCHEDULES[schedule_name](arcs)
        return lambda key, labels, values: gibbs_sweep(key, labels, arcs, schedule, values, capacity=capacity)

    assert_exact(target, move, SWEEPS)


@pytest.mark.parametrize("target", TARGETS)
def test_split_merge_alone(target):
    def move(arcs):
        return lambda key, labels, values: split_merge(key, labels, arcs, values, capacity=8)

    assert_exact(target, move, SPLIT_MERGES * (3 if TARGETS[target][2] else 1), chains=CHAINS // 3)


@pytest.mark.parametrize("target", ["simple", "affinity, both directions, held labels"])
def test_every_move_together(float64, target):
    def move(arcs):
        blocks = chromatic_blocks(arcs, 2)

        def kernel(key, labels, values):
            sweep_key, split_key = jax.random.split(key)
            labels, _ = gibbs_sweep(sweep_key, labels, arcs, blocks, values, capacity=15)
            return split_merge(split_key, labels, arcs, values, capacity=15)

        return kernel

    assert_exact(target, move, SWEEPS // 2)
