"""Independent chains from one start must end in the enumerated posterior."""

import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from pypyip_jax.kernels import (
    Sequential,
    State,
    chromatic_blocks,
    cluster_kernel,
    compose,
    split_merge_kernel,
    sweep_kernel,
)
from pypyip_jax.kernels import jump as jumping
from pypyip_jax.kernels.cluster_turn import Rules
from pypyip_jax.kernels.jump import TARGET, Route, jump
from pypyip_jax.kernels.start import conform
from pypyip_jax.model.density import log_joint, tally
from pypyip_jax.network.columns import build_evidence
from pypyip_jax.network.readers.read import read_network
from tests import models, oracle

CHAINS, SWEEPS, SPLIT_MERGES, CLUSTER_MOVES, JUMPS = 12_000, 24, 40, 48, 60
ALPHA, THETA = 0.7, 0.3
PAPER, INWARD, OUTWARD = {"beta": 0.4}, {"beta": 0.2, "beta_in": 1.1}, {"beta": 0.6, "beta_in": 0.1}
TOY = {"background": 0.7}  # at 0.25, the exact transition matrix shows that 24 sweeps do not leave the start behind


def evidence_of(*columns, weight_as="classes", direction="both", **options):
    return build_evidence(read_network(columns, **options), direction, weight_as)


SIMPLE = evidence_of([0, 0, 1, 2, 3, 3, 4], [1, 2, 2, 3, 4, 5, 5])
REPEATS = evidence_of([0, 0, 1, 2, 3, 4], [1, 2, 2, 3, 4, 4], [3, 1, 2, 1, 5, 2], weight=True, weight_as="counts")
ARCS = [0, 1, 2, 0, 1, 3, 4, 5, 6, 6, 3], [3, 3, 3, 4, 4, 5, 5, 6, 5, 0, 3]
DIRECTED = evidence_of(*ARCS, directed=True)
OUT = evidence_of([0, 1, 2, 0, 1, 3, 4, 5, 5, 3], [3, 3, 3, 4, 6, 5, 5, 6, 0, 3], directed=True, direction="out")
SIGNED = evidence_of(
    [0, 0, 1, 2, 3, 3, 4, 0, 1], [1, 2, 2, 3, 4, 5, 5, 5, 4], [5, 4, 1, -1, 6, 1, 2, -2, -1], weight=True
)
TWO_MODE = evidence_of([0, 0, 1, 1, 2, 2], [0, 1, 0, 1, 1, 2], [1, 1, 2, 1, 2, 2], two_mode=True, weight=True)
HELD = {"held": np.array([0, -1, -1, 1, -1, 0, -1])}
SIDES = {"sides": np.array([0, 0, 0, 1, 1, 0, 1])}

# Each gives the evidence, the hyperparameters and what is known.
TARGETS = {
    "simple": (SIMPLE, PAPER, {}),
    "repeats and a self-loop": (REPEATS, PAPER, {}),
    "directed": (DIRECTED, PAPER, {}),
    "sides and held labels": (DIRECTED, PAPER, HELD | SIDES),
    "affinity, repeats": (REPEATS, INWARD, {}),
    "affinity, both directions, held labels": (DIRECTED, INWARD, HELD),
    "affinity, out": (OUT, OUTWARD, {}),
    "affinity, in, sides": (evidence_of(*ARCS[::-1], directed=True, direction="in"), INWARD, SIDES),
    "assortative, repeats": (REPEATS, {"mu": 0.6}, {}),
    "assortative, both directions, held labels": (DIRECTED, {"mu": 0.4}, HELD),
    "assortative, sides": (DIRECTED, {"mu": 0.4}, SIDES),
    "assortative, out": (OUT, {"mu": 0.4}, {}),
    "assortative, two-mode": (TWO_MODE, {"mu_weak": 0.3, "mu_strong": 0.6}, {}),
    "assortative, signed": (SIGNED, {"mu_weak": 0.8, "mu_strong": 0.3, "mu_negative": 0.4}, {}),
    "toy, repeats": (REPEATS, TOY, {}),
    "toy, out, held labels": (OUT, TOY, {"held": HELD["held"][:6]}),
}
# Each gives the schedule and the capacity.
SCHEDULES = {
    "table": lambda arcs, model: (Sequential(), 15),
    "lists, strangers thinned": lambda arcs, model: (Sequential(slots_per_tick=0.0), None),
    "lists, thinned or all scored by turns": lambda arcs, model: (Sequential(slots_per_tick=2.0), None),
    "blocks": lambda arcs, model: (chromatic_blocks(arcs, 2, likelihood=model), 15),
}


def assert_exact(target, move, steps, chains=CHAINS):
    assert p_value(target, move, steps, chains) > oracle.FALSE_ALARM


def p_value(target, move, steps, chains):
    """`move` makes the kernels for these arcs and this likelihood."""
    evidence, own, known = TARGETS[target]
    arcs, vertices = models.arcs_of(evidence, **known), len(evidence.heads)
    kernel = compose(*move(arcs, models.likelihood_for(own, evidence)))

    def chain(key):
        def step(state, key):
            state, infos = kernel(key, state)
            return state, jnp.array([info.overflow for info in infos])

        start = State(conform(arcs, jnp.zeros(vertices, jnp.int32)), models.hyperparameters_of(ALPHA, THETA, own))
        return jax.lax.scan(step, start, jax.random.split(key, steps))

    (labels, _), overflow = jax.jit(jax.vmap(chain))(jax.random.split(jax.random.key(0), chains))

    assert not overflow.any()
    return oracle.goodness_of_fit(oracle.partition_frequencies(labels), posterior_of(target))


def posterior_of(target):
    evidence, own, known = TARGETS[target]
    log_likelihood = functools.partial(models.log_likelihood, evidence, own)
    return oracle.posterior(len(evidence.heads), ALPHA, THETA, log_likelihood, **known)


# The toy model and negative links leave no strangers to thin.
@pytest.mark.parametrize(
    ("target", "schedule_name"),
    [(target, name) for target in TARGETS for name in SCHEDULES if not re.search("(toy|signed).*turns", target + name)],
)
def test_sweeps(target, schedule_name, request):
    if schedule_name != "blocks":
        request.getfixturevalue("on_cpu")

    def move(arcs, likelihood):
        schedule, capacity = SCHEDULES[schedule_name](arcs, likelihood)
        return [sweep_kernel(arcs, schedule, capacity=capacity, likelihood=likelihood)]

    assert_exact(target, move, SWEEPS)


@pytest.mark.parametrize("target", TARGETS)
def test_split_merge_alone(target):
    def move(arcs, likelihood):
        return [split_merge_kernel(arcs, capacity=8, likelihood=likelihood)]

    assert_exact(target, move, SPLIT_MERGES * (3 if TARGETS[target][2] else 1), chains=CHAINS // 3)


def clusters_on(schedule_name):
    def move(arcs, likelihood):
        schedule, capacity = SCHEDULES[schedule_name](arcs, likelihood)
        return [cluster_kernel(arcs, schedule, capacity=capacity and 8, likelihood=likelihood)]

    return move


@pytest.mark.parametrize("schedule_name", ["table", "blocks"])
@pytest.mark.parametrize("target", [target for target in TARGETS if re.match("assortative|toy", target)])
def test_clusters_alone(target, schedule_name):
    assert_exact(target, clusters_on(schedule_name), CLUSTER_MOVES, chains=CHAINS // 3)


@pytest.mark.parametrize("schedule_name", ["table", "blocks"])
def test_clusters_are_wrong_without_the_factor_for_unbonded_arcs(schedule_name, monkeypatch):
    right = Rules.log_weights
    monkeypatch.setattr(Rules, "log_weights", lambda rules, *rest: right(rules._replace(bond_rate=None), *rest))

    assert p_value("assortative, out", clusters_on(schedule_name), CLUSTER_MOVES, CHAINS // 12) < 1e-12


def random_routes(vertices, count=24):
    """Routes that fit no mode. In every other one the target is born and dies."""
    generator, routes = np.random.default_rng(0), []
    for number in range(count):
        source, target, pilot, other = generator.permutation(vertices)[:4]
        target = target if number % 2 else pilot
        options = np.tile([source, target, other, generator.choice([source, other])], (vertices, 1))
        chances = generator.dirichlet(np.ones(4), (2, vertices))
        chances[0, :, TARGET] *= target != pilot
        chances[:, [source, target, other]] = [1, target != pilot, 1, 0]
        chances[:, pilot] = np.eye(2, 4)
        routes.append(Route(np.array([source, target, pilot]), options, chances / chances.sum(axis=2, keepdims=True)))
    return jax.tree.map(lambda *parts: jnp.array(np.stack(parts)), *routes)


def jumps_on(arcs, likelihood, attempts=1):
    routes, options = random_routes(len(arcs.degrees)), {"attempts": attempts, "capacity": 8, "likelihood": likelihood}

    def kernel(key, state):
        density = log_joint(tally(arcs, state.labels, likelihood=likelihood), state.hyperparameters.astype(float))
        labels, info = jump(
            key, state.labels, density, arcs, routes, len(routes.ends), state.hyperparameters, **options
        )
        return state._replace(labels=labels), info

    return kernel


def after_jumps(target):
    """Jumps alone need not reach every partition, so these chains start in the posterior, and must stay in it."""
    evidence, own, known = TARGETS[target]
    expected, values = posterior_of(target), models.hyperparameters_of(ALPHA, THETA, own)
    starts = np.random.default_rng(0).choice(oracle.partitions(len(evidence.heads)), CHAINS, p=expected)
    kernel = jumps_on(models.arcs_of(evidence, **known), models.likelihood_for(own, evidence), JUMPS)
    keys = jax.random.split(jax.random.key(0), CHAINS)
    ends, info = jax.jit(jax.vmap(lambda key, labels: kernel(key, State(labels, values))))(keys, starts.astype("int32"))
    assert not info.overflow.any()
    return oracle.goodness_of_fit(oracle.partition_frequencies(ends.labels), expected), info.accepted.mean()


@pytest.mark.parametrize("target", [target for target in TARGETS if re.search("simple|held|sides|signed", target)])
def test_jumps_alone(target):
    p_value, accepted = after_jumps(target)

    assert accepted > 1
    assert p_value > oracle.FALSE_ALARM


def test_jumps_are_wrong_without_the_chances_of_their_proposals(monkeypatch):
    propose = jumping._propose

    def careless(*arguments):
        labels, log_hastings = propose(*arguments)
        return labels, jnp.where(jnp.isfinite(log_hastings), 0, log_hastings)

    monkeypatch.setattr(jumping, "_propose", careless)

    assert after_jumps("simple")[0] < 1e-12


@pytest.mark.parametrize("target", ["simple", "affinity, both directions, held labels", "assortative, signed"])
def test_every_move_together(float64, target):
    def move(arcs, likelihood):
        options = {"capacity": 15, "likelihood": likelihood}
        blocks = chromatic_blocks(arcs, 2, likelihood=likelihood)
        clusters = [cluster_kernel(arcs, Sequential(), **options)] * likelihood.links_inward
        regroup, jumps = split_merge_kernel(arcs, **options), jumps_on(arcs, likelihood, 3)
        return sweep_kernel(arcs, blocks, **options), regroup, *clusters, jumps

    assert_exact(target, move, SWEEPS // 2)
