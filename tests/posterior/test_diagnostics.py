import networkx as nx
import numpy as np
import pytest
from scipy import signal

from pypyip_jax.posterior.diagnostics import keep_apart
from tests import oracle
from tests.fits import made_up

RINGS = nx.disjoint_union(nx.cycle_graph(40), nx.cycle_graph(20))
FIRST, SECOND = np.arange(60) // 20, np.where(np.arange(60) < 40, np.arange(60) % 2, 2)


def noisy(partitions, share=0.05):
    generator = np.random.default_rng(0)
    return np.where(
        generator.random(partitions.shape) < share, generator.integers(3, size=partitions.shape), partitions
    )


def stuck(*modes, draws=200):
    return np.repeat(np.array(modes)[:, None], draws, axis=1)


def test_chains_in_two_modes_of_equal_likelihood_have_not_converged():
    turned = np.append(np.roll(FIRST[:40], 7), FIRST[40:])
    result = made_up(RINGS, FIRST, noisy(stuck(FIRST, FIRST, turned, turned)))
    matrix = nx.to_numpy_array(RINGS)
    assert oracle.log_likelihood(matrix, FIRST, 0.5) == pytest.approx(oracle.log_likelihood(matrix, turned, 0.5))
    assert (result.diagnostics["r_hat"].drop("partition") < 1.05).all()
    assert result.converged is False
    assert "every chain finds community 2; the chains differ on the rest." in result.verdict
    assert result.modes.table["share"].isna().all()
    assert sorted(result.modes.table["chains"]) == [[0, 1], [2, 3]]
    assert sum(oracle.same_partition(labels, turned) for _, labels in result.modes.labels.items()) == 1


def test_one_chain_that_differs_in_a_few_vertices_is_not_drowned_by_noise():
    result = made_up(RINGS, FIRST, noisy(stuck(*[FIRST] * 15, np.where(np.arange(60) < 2, 1, FIRST)), 0.3))
    assert result.diagnostics.at["partition", "r_hat"] < 1.05
    assert result.converged is False
    assert result.disputed.tolist() == [0, 1]


@pytest.mark.parametrize("share", [0, 0.05])
def test_numbering_and_constant_traces_raise_no_alarm(share):
    draws = noisy(stuck(*[FIRST] * 4), share)
    draws = (draws + np.arange(4)[:, None, None] + (np.arange(200) > 150)[:, None]) % 3
    rounding = {"effective_communities": 3 + 1e-15 * np.arange(4)[:, None] * np.ones(200)}
    result = made_up(RINGS, FIRST, draws, traces=rounding)
    assert result.converged is True
    assert result.modes.table["share"].tolist() == [1]


def test_modes_have_shares_when_chains_cross():
    in_second = np.random.default_rng(1).random((4, 300, 1)) < 0.3
    result = made_up(RINGS, FIRST, noisy(np.where(in_second, SECOND, FIRST)))
    assert result.converged is True
    np.testing.assert_allclose(result.modes.table["share"], [1 - in_second.mean(), in_second.mean()], atol=0.01)
    assert result.modes.table["moved"].tolist() == [0, 20]


@pytest.mark.parametrize("name", ["total_log_likelihood", "beta", "communities"])
def test_traces_that_disagree(name):
    apart = np.arange(4)[:, None] // 2 + np.ones(200)
    result = made_up(RINGS, FIRST, noisy(stuck(*[FIRST] * 4)), traces={name: apart})
    assert result.converged is False
    assert result.ensemble.convergence.stuck == (name,)


@pytest.mark.parametrize(("chains", "draws"), [(1, 500), (4, 2)])
def test_too_little_to_judge(chains, draws):
    result = made_up(RINGS, FIRST, stuck(*[FIRST] * chains, draws=draws))
    assert result.converged is False
    assert "Too little" in result.verdict


def autoregressive(shape, time):
    """Stationary traces of unit variance, along the last axis, with this autocorrelation time."""
    memory, noise = (time - 1) / (time + 1), np.random.default_rng(0).normal(size=shape)
    noise[..., 1:] *= np.sqrt(1 - memory**2)
    return signal.lfilter([1], [1, -memory], noise)


@pytest.mark.parametrize(("time", "offset"), [(1, 0), (50, 0), (200, 0), (5, 1), (20, 2), (100, 4)])
def test_slow_chains_are_told_from_stuck_ones(time, offset):
    runs = autoregressive((300, 4, 1000), time) + offset * np.array([0, 0, 1, 1])[:, None]
    assert np.mean([keep_apart(run) == bool(offset) for run in runs]) > 0.95  # the true rates are over 0.99


@pytest.mark.parametrize(
    ("trace", "improving"),
    [
        (autoregressive((4, 200), 30), True),
        (autoregressive((4, 200), 1) + np.linspace(0, 5, 200), True),
        (autoregressive((4, 200), 1) + np.c_[[0, 0, 0, 3]], False),
        (autoregressive((4, 200), 1) * np.c_[[1, 1, 1, 9]], False),
    ],
    ids=["slow", "drifting together", "another level", "another spread"],
)
def test_whether_traces_are_improving(trace, improving):
    convergence = made_up(RINGS, FIRST, noisy(stuck(*[FIRST] * 4)), traces={"beta": trace}).ensemble.convergence
    assert (convergence.failing, convergence.improving) == (["beta"], improving)


@pytest.mark.parametrize(("joins_at", "improving"), [(110, True), (200, False)])
def test_whether_partitions_are_improving(joins_at, improving):
    draws = stuck(*[FIRST] * 4)
    draws[0, :joins_at] = SECOND
    convergence = made_up(RINGS, FIRST, noisy(draws)).ensemble.convergence
    assert (convergence.failing, convergence.improving) == (["partition"], improving)
