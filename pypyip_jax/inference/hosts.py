"""One fit across the processes of `jax.distributed`. Each runs some of the chains, and all get every result."""

import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental.multihost_utils import process_allgather

from pypyip_jax.errors import InputError

Result = TypeVar("Result")


class LostProcessError(InputError):
    """Another process of the fit has gone."""


@contextmanager
def joined(coordinator: str | None, processes: int | None, process_id: int | None) -> Iterator[None]:
    """Be one of the command's processes, if there are several. The first listens at `coordinator` alone."""
    if (coordinator, processes, process_id) == (None, None, None):
        yield
        return
    try:
        jax.distributed.initialize(coordinator, processes, process_id, coordinator_bind_address=coordinator)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"A fit across hosts needs --coordinator, --processes and --process-id: {error}") from None
    try:
        yield
    except LostProcessError as error:
        print(f"Error: {error}", file=sys.stderr, flush=True)
        os._exit(1)  # an orderly exit would wait for the lost process
    jax.distributed.shutdown()


def is_leader() -> bool:
    """Only the first process reads the clock and touches files."""
    return jax.process_index() == 0


def from_each(function: Callable[[], Result]) -> list[Result]:
    """What the function gives in each process. An error in one is raised in all."""
    if jax.process_count() == 1:
        return [function()]
    try:
        outcome: tuple = function(), None
    except Exception as error:
        outcome = None, error
    results, errors = zip(*_exchange(outcome), strict=True)
    for raised in filter(None, errors):
        raise raised
    return list(results)


def from_leader(function: Callable[[], Result]) -> Result:
    """What the function gives in the first process, which alone calls it."""
    return from_each(lambda: function() if is_leader() else None)[0]  # type: ignore[return-value]


def _exchange(value: Any) -> list[Any]:
    """The processes are one program on one user's machines, so they trust each other's pickles."""
    data = np.frombuffer(pickle.dumps(value), np.uint8)
    try:
        longest = int(process_allgather(np.int32(len(data).bit_length())).max())
        rows = process_allgather(np.pad(data, (0, 2**longest - len(data))))  # few sizes, so few compilations
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        raise LostProcessError("Another process of this fit was lost. Start all again to resume.") from error
    return [pickle.loads(row.tobytes()) for row in rows]
