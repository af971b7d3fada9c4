"""However a run is stopped, it goes on to the result of an unbroken one."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import pypyip_jax as pp
from pypyip_jax.inference import chains, run
from tests.commands import EAGER

OPTIONS = {"chains": 2, "draws": 120, "warmup": 30, "progress": False}
# Every round is short and is saved, and the process is killed in the middle of a write.
KILLED = f"""
import os, pathlib, signal, sys
import pypyip_jax as pp
{EAGER}
def write_or_die(path, content, write=pathlib.Path.write_bytes):
    if os.path.exists(sys.argv[1]) and pp.load(sys.argv[1]).record.run.sweeps >= int(sys.argv[2]):
        write(path, content[:1000])
        os.kill(os.getpid(), signal.SIGKILL)
    write(path, content)

pathlib.Path.write_bytes = write_or_die
pp.fit("lesmis", checkpoint=sys.argv[1], **{OPTIONS})
"""


@pytest.fixture(scope="module")
def unbroken():
    return pp.fit("lesmis", **OPTIONS)


def assert_same(first, second):
    assert first.labels.equals(second.labels)
    assert first.label_draws().equals(second.label_draws())
    np.testing.assert_array_equal(first.to_arviz().sample_stats["lp"], second.to_arviz().sample_stats["lp"])


def before_round(monkeypatch, number, action):
    advance, calls = chains.Sampler.advance, []

    def counted(*arguments):
        calls.append(None)
        if len(calls) == number:
            action()
        return advance(*arguments)

    monkeypatch.setattr(run, "SECONDS_PER_ROUND", 1e-9)
    monkeypatch.setattr(chains.Sampler, "advance", counted)
    return calls


def press_ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores the signal
    try:
        signal.raise_signal(signal.SIGINT)
    finally:
        signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("sweeps", [0, 100], ids=["searching", "sampling"])
def test_killed_during_a_write(unbroken, tmp_path, sweeps):
    command = [sys.executable, "-c", KILLED, tmp_path / "fit.nc", str(sweeps)]
    assert subprocess.run(command, check=False).returncode == -signal.SIGKILL
    assert (pp.load(tmp_path).finished, pp.load(tmp_path).record.run.sweeps) == (False, sweeps)
    assert_same(pp.load(tmp_path).extend(progress=False), unbroken)
    assert_same(pp.fit("lesmis", checkpoint=tmp_path / "fit.nc", **OPTIONS), unbroken)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_ctrl_c_stops_a_script_and_the_same_call_resumes(unbroken, monkeypatch):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    rounds = before_round(monkeypatch, 3, press_ctrl_c)
    with pytest.raises(pp.Interrupted) as stop:
        pp.fit("lesmis", **OPTIONS)
    assert stop.value.fit.summary()["draws"] == 70
    assert_same(pp.fit("lesmis", **OPTIONS), unbroken)
    assert len(rounds) == 4
    assert not list(Path(os.environ["XDG_CACHE_HOME"]).rglob("*.nc"))


def test_ctrl_c_in_a_notebook_returns_the_draws_so_far(unbroken, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    before_round(monkeypatch, 2, press_ctrl_c)
    partial = pp.fit("lesmis", out=tmp_path, **OPTIONS)
    assert "unfinished" in partial.verdict
    assert partial.label_draws().equals(unbroken.label_draws().query("draw < 20"))


def test_a_time_budget_gives_a_prefix(unbroken, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(run.time, "monotonic", lambda: now[-1])
    before_round(monkeypatch, 2, lambda: now.append(100.0))
    partial = pp.fit("lesmis", time_budget=50, **OPTIONS)
    assert partial.label_draws().equals(unbroken.label_draws().query("draw < 70"))
    assert_same(partial.extend(progress=False), unbroken)


def test_a_budget_that_ends_in_the_search_still_gives_labels(unbroken):
    partial = pp.fit("lesmis", time_budget=1e-9, **OPTIONS)
    assert partial.labels.notna().all()
    assert (partial.finished, partial.converged) == (False, None)
    assert_same(partial.extend(progress=False), unbroken)


@pytest.mark.parametrize("kernel", ["slice", "nuts"])
def test_an_extended_fit_is_the_longer_one(tmp_path, kernel):
    options = OPTIONS | {"hyperparameter_kernel": kernel, "split_merge": kernel == "slice"}
    pp.fit("lesmis", **options | {"draws": 45}).save(tmp_path / "fit.nc")
    assert_same(pp.load(tmp_path).extend(75, progress=False), pp.fit("lesmis", **options))


def test_draws_double_until_the_chains_converge():
    result = pp.fit("lesmis", draws=25, until_converged=True, progress=False)
    assert result.converged
    assert np.log2(result.summary()["draws"] / 25) in range(1, 9)


def test_another_fit_is_not_resumed_or_replaced(unbroken, tmp_path):
    unbroken.save(path := tmp_path / "fit.nc")
    with pytest.raises(pp.InputError, match="different network"):
        pp.fit("karate", checkpoint=path, **OPTIONS)
    with pytest.raises(pp.InputError, match="other settings"):
        pp.fit("lesmis", checkpoint=path, seed=1, **OPTIONS)
    assert_same(pp.load(path), unbroken)


def test_ctrl_c_while_the_results_are_made_loses_nothing(unbroken, monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "ps1", ">>> ", raising=False)
    monkeypatch.setattr("pypyip_jax.display.summary.facts", lambda *_, **__: press_ctrl_c())
    pp.fit("lesmis", out=tmp_path, **OPTIONS)
    assert_same(pp.load(tmp_path), unbroken)
