"""Run the command, in this process or in one of its own."""

import subprocess
import sys
import time

from typer.testing import CliRunner

from pypyip_jax import cli

# With short rounds, and a checkpoint after each.
EAGER = """
from pypyip_jax.inference import checkpoints, run
checkpoints.SECONDS_BETWEEN_CHECKPOINTS, checkpoints.LEAST_WORK_PER_WRITING, run.SECONDS_PER_ROUND = 0, 0, 1e-9
"""
# A background job would otherwise ignore Ctrl-C.
COMMAND = """
import signal
from pypyip_jax import cli
signal.signal(signal.SIGINT, signal.default_int_handler)
cli.app()
"""


def pypyip(*arguments):
    return CliRunner().invoke(cli.app, list(map(str, arguments)), catch_exceptions=False)


def start(*arguments, first="", program=COMMAND):
    """A process that runs the code `first`, and then the command."""
    command = [sys.executable, "-c", first + program, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)
