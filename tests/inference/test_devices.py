"""Several devices and processes, stood in for by virtual CPU devices and by loopback."""

import json
import os
import socket
import subprocess
import sys
import time

import numpy as np
import pytest

import pypyip_jax as pp
from pypyip_jax.inference import messages
from tests.commands import EAGER

SHARDED = """
import jax, numpy as np
import pypyip_jax as pp
from pypyip_jax.inference.backend import Backend
from pypyip_jax.inference.batches import across_chains
from pypyip_jax.inference.problem import pose
from pypyip_jax.inference.run import Runner, Monitor
from pypyip_jax.inference.settings import Settings

[problem] = pose("lesmis", [pp.model.Paper()])
runner = Runner(problem, Settings(chains=5, draws=20, split_merge=False), parallel=True)
where = across_chains(lambda own, arcs: jax.lax.axis_index("chains"))(np.zeros(5), runner.backend.arcs)
assert where.tolist() == [0, 0, 1, 1, 2]
assert Runner(problem, Settings(), parallel=True).settings.chains == 9
runner.go(Monitor())
run = runner.so_far()
assert run.device == "3 × cpu"
assert run.best.log_posterior > -1976
assert len({labels.tobytes() for labels in run.draws.labels[:, -1]}) == 5
assert (run.draws.traces["lp"].mean(axis=1) > -2030).all()
"""
# The searches pause often, to be shared and saved.
PAUSING = EAGER + "run.SECONDS_PER_SHARED_SEARCH = 0.05"
GPUS_AFTER_JOINING = """
import jax, sys
from pypyip_jax.inference import hosts
with hosts.joined(sys.argv[1], 1, 0):
    print(jax.config.values["jax_cuda_visible_devices"])
"""
DRAWS = 600


def test_chains_spread_over_all_devices():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}
    assert subprocess.run([sys.executable, "-c", SHARDED], env=environment, check=False).returncode == 0


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"127.0.0.1:{free.getsockname()[1]}"


@pytest.fixture
def start_both(start, tmp_path):
    def start_both():
        command = ["fit", "lesmis", "--chains", 2, "--draws", DRAWS, "--out", tmp_path]
        command += ["--coordinator", free_address(), "--processes", 2, "--process-id"]
        return [start(*command, number, first=PAUSING) for number in (0, 1)]

    return start_both


@pytest.mark.parametrize(("tasks", "gpus"), [(2, "all"), (4, "0")], ids=["alone on its host", "sharing it"])
def test_the_gpus_of_a_process_under_slurm(start, monkeypatch, tasks, gpus):
    job = {"JOB_ID": 1, "STEP_NODELIST": "localhost", "STEP_NUM_NODES": 2, "NTASKS": tasks, "PROCID": 0, "LOCALID": 0}
    for name, value in job.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert start(free_address(), program=GPUS_AFTER_JOINING).communicate()[0].strip() == gpus


def test_a_message_cannot_hold_a_pickle():
    with pytest.raises(ValueError, match="allow_pickle"):
        messages.decode(messages.encode(np.array([print])))


def test_two_processes_survive_the_loss_of_one_and_match_a_single_process(start_both, tmp_path):
    leader, other = start_both()
    while leader.poll() is None and not ((tmp_path / "fit.nc").exists() and pp.load(tmp_path).record.run.sweeps):
        time.sleep(0.05)
    other.kill()
    assert "Another process of this fit was lost" in leader.communicate(timeout=120)[1]
    assert leader.returncode == 1
    assert not pp.load(tmp_path).finished

    (printed, said), (_, other_said) = (process.communicate(timeout=300) for process in start_both())
    assert "communities" in printed
    assert "Resuming" in said
    assert "Resuming" not in other_said
    assert json.loads((tmp_path / "summary.json").read_text())["device"] == "2 × cpu"
    assert pp.load(tmp_path).label_draws().equals(pp.fit("lesmis", chains=2, draws=DRAWS, progress=False).label_draws())
