"""A native loop that XLA gives up has the same results at a tenth of the speed, so no other test would notice."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from pypyip_jax.inference.threads import cores
from pypyip_jax.model.catalogue import MODELS

pytestmark = pytest.mark.skipif(cores() < 2, reason="on one core XLA gives up no loop")


def loops_given_up(model, kind):
    logging = {"JAX_PLATFORMS": "cpu", "TF_CPP_MIN_LOG_LEVEL": "0", "TF_CPP_VMODULE": "thunk_emitter=3"}
    command = [sys.executable, Path(__file__).with_name("native_loops.py"), model, kind]
    log = subprocess.run(command, env=os.environ | logging, capture_output=True, text=True, check=True).stderr
    return [line for line in log.splitlines() if "small call jit_" in line and "independent kernels" in line]


@pytest.mark.parametrize("kind", ["plain", "counts"])
@pytest.mark.parametrize("model", MODELS)
def test_each_native_loop_is_one_kernel_on_a_large_network(model, kind):
    assert loops_given_up(model, kind) == []


def test_the_log_shows_a_loop_that_is_given_up():
    assert loops_given_up("assortative", "out of order")
