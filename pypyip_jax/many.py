"""`fit_many`: fit many networks, with the small ones side by side on a CPU's cores."""

import dataclasses
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import as_completed
from contextlib import contextmanager
from typing import Any

import jax
import loky

from pypyip_jax.api import Fit, fit
from pypyip_jax.display.progress import progress_bar
from pypyip_jax.errors import InputError
from pypyip_jax.inference.backend import LEAST_WORK_FOR_ACCELERATOR, most_work_of
from pypyip_jax.inference.memory import processes_that_fit
from pypyip_jax.inference.record import Record
from pypyip_jax.inference.settings import USUAL_CHAINS
from pypyip_jax.inference.threads import cores
from pypyip_jax.network.network import Network
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.read import read_network
from pypyip_jax.paths import as_path

READING = {"attributes", *(field.name for field in dataclasses.fields(ReadOptions))}
FEWEST_PER_PROCESS = 2  # networks; a process takes seconds to start
IDLE_SECONDS = 60  # after which a process ends, and frees its compiled code
# With every core busy, handing a small program to another thread only costs time.
WORKER_SETTINGS = {"JAX_PLATFORMS": "cpu", "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false"}


def fit_many(
    networks: Iterable[Any] | Mapping[Any, Any],
    *,
    out: str | os.PathLike | None = None,
    progress: bool = True,
    **options: Any,
) -> Any:
    """Fit many networks, such as a cohort or a simulation study. Each gets the result that `fit` gives it.

    All are read before any is fitted. Small ones are then fitted side by side, in one process for each core.

    Args:
        networks: A list or a dict of anything that `read_network` takes.
        out: A folder that gets a result folder for each network, named after its key or its place in the list.
            Repeating an interrupted call then resumes it.
        progress: Show a progress bar on standard error.
        **options: Any options of `fit` but `checkpoint`. They hold for every network.

    Returns:
        A list of fits in the same order, or a dict with the same keys.

    Examples:
        >>> fits = fit_many({"club": "karate", "novel": "lesmis"}, draws=0, progress=False)
        >>> fits["club"].labels.nunique()
        2
    """
    if isinstance(networks, str | os.PathLike) or not isinstance(networks, Iterable) or _is_one_network(networks):
        raise InputError("`fit_many` takes a list or a dict of networks. For one network, use `fit`.")
    if "checkpoint" in options:
        raise InputError("One `checkpoint` cannot hold several fits. Give a folder as `out`.")
    given = dict(networks if isinstance(networks, Mapping) else enumerate(networks))
    reading = {name: options.pop(name) for name in READING & options.keys()}
    folders, jobs = _folders(given, out), {}
    for key, network in given.items():
        with _blaming(key):
            jobs[key] = read_network(network, **reading), options | {"out": folders[key], "progress": False}
    fits = {}
    with progress_bar("networks", len(jobs), show=progress) as advance:
        for key, record in _fitted(jobs):
            fits[key] = Fit(record)
            advance(1)
    return {key: fits[key] for key in given} if isinstance(networks, Mapping) else [fits[key] for key in given]


def _is_one_network(networks: Any) -> bool:
    """Whether it is a graph, a table or a matrix, which can be iterated over too."""
    return hasattr(networks, "is_directed") or getattr(networks, "ndim", None) == 2


def _folders(keys: Iterable[Any], out: Any) -> dict[Any, Any]:
    if out is None:
        return dict.fromkeys(keys)
    taken: dict[str, Any] = {}
    for key in keys:
        if not re.fullmatch(r"\w[\w .+-]*", str(key)):
            raise InputError(f"With `out`, each key names a folder, and {key!r} cannot. Use letters and digits.")
        if taken.setdefault(str(key).casefold(), key) != key:
            raise InputError(f"With `out`, the keys {taken[str(key).casefold()]!r} and {key!r} would share a folder.")
    return {key: as_path(out) / str(key) for key in keys}


@contextmanager
def _blaming(key: Any) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"Network {key!r}: {error}",)
        raise


def _fitted(jobs: dict[Any, tuple[Network, dict]]) -> Iterator[tuple[Any, Record]]:
    """Each job's key and record, as it ends."""
    small = [key for key, job in jobs.items() if _suits_one_core(*job)]
    processes = min(cores(), processes_that_fit(), len(small) // FEWEST_PER_PROCESS)
    shared = small if processes > 1 and jax.process_count() == 1 else []
    if shared:
        # Threads would queue for Python's lock, as a small network's search is mostly Python.
        pool = loky.get_reusable_executor(processes, timeout=IDLE_SECONDS, env=WORKER_SETTINGS)
        try:
            futures = {pool.submit(_record_of, key, *jobs[key]): key for key in shared}
            yield from ((futures[future], future.result()) for future in as_completed(futures))
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
    yield from ((key, _record_of(key, *job)) for key, job in jobs.items() if key not in shared)


def _suits_one_core(network: Network, options: dict) -> bool:
    """Whether `fit` is sure to run on the CPU, and in little memory."""
    chains = options.get("chains") if isinstance(options.get("chains"), int) else None
    is_small = most_work_of(network) * (chains or USUAL_CHAINS) < LEAST_WORK_FOR_ACCELERATOR
    return is_small and options.get("device") != "gpu"


def _record_of(key: Any, network: Network, options: dict) -> Record:
    with _blaming(key):
        return fit(network, **options).record
