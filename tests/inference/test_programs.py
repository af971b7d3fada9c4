"""Compiled programs on disk."""

import os

import jax
import numpy as np
import pytest
from jax.experimental.compilation_cache.compilation_cache import reset_cache
from numpyro import distributions

from pypyip_jax.inference import programs
from pypyip_jax.model import Priors

TRACED = []


def scaled(values, priors, factor):
    TRACED.append(factor)
    return {"result": values * factor * priors.alpha.mean}


class Own(distributions.Exponential):
    pass


@pytest.fixture
def folder(monkeypatch, tmp_path):
    """The folder of programs, for a user who has set no cache of JAX's."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(programs, "_programs", {})
    TRACED.clear()
    own = jax.config.jax_compilation_cache_dir
    jax.config.update("jax_compilation_cache_dir", None)
    reset_cache()
    yield tmp_path / "pypyip-jax" / "programs"
    jax.config.update("jax_compilation_cache_dir", own)
    reset_cache()


def run_afresh(factor=2, prior=distributions.Gamma, parameters=(6.0, 2.0), length=3):
    """As a new process would."""
    programs._programs.clear()
    arguments = np.ones(length, np.float32), Priors(alpha=prior(*parameters))
    return programs.run_compiled(scaled, "scaled", arguments, (factor,), {jax.devices()[0]}, {})["result"].tolist()


def test_a_kept_program_is_not_traced_again_and_serves_only_its_own_signature(folder):
    assert run_afresh() == [6, 6, 6]
    assert run_afresh(parameters=(2.0, 4.0)) == [1, 1, 1]
    assert TRACED == [2]
    assert run_afresh(factor=3) == [9, 9, 9]
    assert run_afresh(length=1) == [6]
    assert run_afresh(prior=distributions.Normal) == [12, 12, 12]
    assert len(list(folder.iterdir())) == 4
    assert folder.stat().st_mode & 0o077 == 0


def test_a_program_is_not_served_to_a_process_that_orders_the_parameters_otherwise(folder, monkeypatch):
    run_afresh()
    backwards = distributions.Gamma.gather_pytree_data_fields()[::-1]
    monkeypatch.setattr(distributions.Gamma, "gather_pytree_data_fields", classmethod(lambda _: backwards))
    assert run_afresh() == [6, 6, 6]


def test_changed_code_is_compiled_again(folder, monkeypatch):
    run_afresh()
    monkeypatch.setattr(programs, "_installation", lambda: "edited")
    run_afresh()
    assert TRACED == [2, 2]


def test_a_users_own_class_is_never_kept(folder):
    assert run_afresh(prior=Own, parameters=(4.0,)) == [0.5] * 3
    assert not folder.exists()


def test_a_damaged_file_or_folder_only_costs_time(folder):
    run_afresh()
    [path] = folder.iterdir()
    path.write_bytes(path.read_bytes()[:-20] + bytes(20))
    assert run_afresh() == run_afresh() == [6, 6, 6]
    assert TRACED == [2, 2]
    path.unlink()
    folder.rmdir()
    folder.touch()
    assert run_afresh() == [6, 6, 6]


def test_the_least_recently_used_go_first(folder, monkeypatch):
    for factor in 1, 2:
        run_afresh(factor)
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    monkeypatch.setattr(programs, "MOST_BYTES", 1.2 * sum(path.stat().st_size for path in folder.iterdir()))
    for factor in 1, 3, 1, 2:
        run_afresh(factor)
    assert TRACED == [1, 2, 3, 2]


@pytest.mark.parametrize("setting", ["jax_enable_compilation_cache", "jax_compilation_cache_dir"])
def test_the_users_own_settings_of_jax_hold(folder, tmp_path, setting):
    before, value = jax.config.values[setting], setting.endswith("dir") and str(tmp_path / "own")
    jax.config.update(setting, value)
    try:
        assert run_afresh() == [6, 6, 6]
        assert jax.config.values[setting] == value
    finally:
        jax.config.update(setting, before)
    assert not folder.exists()
