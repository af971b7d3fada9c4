"""One fit across the processes of `jax.distributed`. Each runs some of the chains, and all get every result."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather

from pypyip_jax.errors import InputError
from pypyip_jax.inference import messages


class LostProcessError(InputError):
    """Another process of the fit has gone."""


@contextmanager
def joined(coordinator: str | None, processes: int | None, process_id: int | None) -> Iterator[None]:
    """Be one of the command's processes, if there are several. The first listens at `coordinator` alone."""
    if (coordinator, processes, process_id) == (None, None, None):
        yield
        return
    try:
        jax.distributed.initialize(
            coordinator, processes, process_id, _own_gpus(), coordinator_bind_address=coordinator
        )
    except (ValueError, RuntimeError) as error:
        raise InputError(f"A fit across hosts needs --coordinator, --processes and --process-id: {error}") from None
    try:
        yield
    except LostProcessError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # an orderly exit would wait for the lost process
    jax.distributed.shutdown()


def _own_gpus() -> list[int] | None:
    """JAX's `local_device_ids`. Under Slurm or MPI, None gives a process one GPU, and an empty list all of them."""
    tasks, hosts = (int(os.environ.get(name, 1)) for name in ("SLURM_NTASKS", "SLURM_STEP_NUM_NODES"))
    shares_its_host = int(os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE", 1 + (tasks > hosts))) > 1
    return None if shares_its_host or os.environ.get("JAX_LOCAL_DEVICE_IDS") else []


def is_leader() -> bool:
    """Whether this is the first process, which alone reads the clock and touches files."""
    return jax.process_index() == 0


def from_each[Result](function: Callable[[], Result]) -> list[Result]:
    """What the function gives in each process. An error in one is raised in all."""
    if jax.process_count() == 1:
        return [function()]
    try:
        result = function()
    except Exception as error:
        is_mistake = isinstance(error, InputError)
        _exchange([None, [is_mistake, str(error) if is_mistake else repr(error)]])
        raise
    results, failures = zip(*_exchange([result, None]), strict=True)
    for is_mistake, message in filter(None, failures):
        raise InputError(message) if is_mistake else RuntimeError(f"Another process of this fit failed: {message}")
    return list(results)


def from_leader[Result](function: Callable[[], Result]) -> Result:
    """What the function gives in the first process, which alone calls it."""
    return from_each(lambda: function() if is_leader() else None)[0]  # type: ignore[return-value]


def _exchange(value: Any) -> list[Any]:
    data = np.frombuffer(messages.encode(value), np.uint8)
    try:
        # In two halves, because JAX narrows 64-bit integers.
        lengths = process_allgather(np.array(divmod(len(data), 2**16), np.int32)) @ [2**16, 1]
        room = 2 ** int(lengths.max()).bit_length()  # few sizes, so few compilations
        rows = process_allgather(np.pad(data, (0, room - len(data))))
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        raise LostProcessError("Another process of this fit was lost. Start all again to resume.") from error
    return [messages.decode(row[:length].tobytes()) for row, length in zip(rows, lengths, strict=True)]
