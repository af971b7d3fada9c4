"""How many draws a run makes."""

import numpy as np
import pytest

import pypyip_jax as pp
from pypyip_jax.inference import length
from pypyip_jax.inference.settings import Settings
from pypyip_jax.posterior.diagnostics import judge
from tests.inference.test_checkpoints import assert_same, before_round, press_ctrl_c


def judgement_of(draws, memory=0.0, apart=0.0, chains=4):
    """Chains of an autoregressive trace, of which the first lies `apart` from the others."""
    trace = np.random.default_rng(0).normal(size=(chains, draws)) * np.sqrt(1 - memory**2)
    for draw in range(1, draws):
        trace[:, draw] += memory * trace[:, draw - 1]
    trace[0] += apart
    return judge({"total_log_likelihood": trace}, np.zeros((chains, 8, 3), int), np.zeros(3, int))


@pytest.mark.parametrize(
    ("draws", "chains", "then"),
    [
        (500, {}, 500),
        (500, {"memory": 0.85}, 1000),  # converged, or nearly, with no ESS to spare
        (2000, {"memory": 0.99}, 3000),  # up to the cap
        (500, {"apart": 5}, 1000),  # too soon to give up
        (1000, {"apart": 5}, 1000),
        (500, {"memory": 0.99, "chains": 1}, 500),
    ],
)
def test_draws_grow_only_while_that_helps(draws, chains, then):
    settings = length.adapted(Settings(draws=draws, most_draws=3000), judgement_of(draws, **chains))

    assert (settings.draws, settings.may_grow) == (then, draws < then < 3000)


@pytest.fixture
def short_looks(monkeypatch):
    monkeypatch.setattr(length, "FIRST_DRAWS", (10, 10))
    monkeypatch.setattr(length, "MOST_DRAWS", 70)


def test_only_the_default_adapts_and_its_draws_are_those_of_a_fixed_run(short_looks):
    adaptive, fixed = pp.fit("lesmis", progress=False), pp.fit("lesmis", draws=10, progress=False)

    assert (adaptive.summary()["draws"], fixed.summary()["draws"]) == (70, 10)
    assert adaptive.finished
    assert_same(adaptive, fixed.extend(60, progress=False))
    assert "set by the diagnostics" in adaptive.methods
    assert "set by the diagnostics" not in fixed.methods
    assert adaptive.extend(5, progress=False).summary()["draws"] == 75


def test_a_run_that_is_stopped_between_two_looks_goes_on_to_the_same_end(short_looks, monkeypatch, tmp_path):
    unbroken = pp.fit("lesmis", progress=False)
    before_round(monkeypatch, 3, press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        pp.fit("lesmis", checkpoint=tmp_path / "fit.nc", progress=False)
    stopped = pp.load(tmp_path / "fit.nc")

    assert (stopped.finished, stopped.summary()["draws"]) == (False, 20)
    assert_same(stopped.extend(progress=False), unbroken)
    assert_same(pp.fit("lesmis", checkpoint=tmp_path / "fit.nc", progress=False), unbroken)
