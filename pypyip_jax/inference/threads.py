"""Work on other threads. Compiled code and XLA's compiler release Python's lock, so threads fill the cores."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax


def cores() -> int:
    """The processor cores that this process may use."""
    return os.process_cpu_count() or 1


def on_device[Result](device: Any, work: Callable[..., Result], *arguments: Any) -> Result:
    """`work(*arguments)` with this default device and 64-bit types. JAX keeps both for each thread apart."""
    with jax.enable_x64(True), jax.default_device(device):
        return work(*arguments)


def side_by_side[Result](work: Callable[[int], Result], count: int, device: Any) -> list[Result]:
    """`work` of each number below `count`, on all cores, as `on_device` runs it."""
    if count == 1:
        return [on_device(device, work, 0)]
    with ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(lambda number: on_device(device, work, number), range(count)))


def in_background[Result](work: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Start `work(*arguments)` on a thread of its own."""
    pool = ThreadPoolExecutor(1)
    outcome = pool.submit(work, *arguments)
    pool.shutdown(wait=False)
    return outcome
