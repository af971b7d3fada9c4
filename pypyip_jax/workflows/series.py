"""A series of networks in time: how a user's input becomes one, and how each is fitted under one model."""

import contextlib
import os
import sys
import time as clock
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pypyip_jax.display.folder import FIT
from pypyip_jax.display.summary import printable
from pypyip_jax.errors import InputError
from pypyip_jax.inference import storage
from pypyip_jax.inference.checkpoints import deadline_after
from pypyip_jax.network.network import Network
from pypyip_jax.network.spellings import plain_spelling
from pypyip_jax.network.times import checked_times, in_order
from pypyip_jax.paths import as_path
from pypyip_jax.posterior.estimates import Estimates

LEAST_SECONDS = 1e-3  # of a budget that is spent; a fit then ends with its first partition


def is_series(source: Any) -> bool:
    """Whether this is several fits or networks, rather than one network."""
    if isinstance(source, list) and source and all(isinstance(row, tuple) and len(row) == 2 for row in source):
        return not isinstance(source[0][0], str | int)  # or else it is a list of links
    return isinstance(source, Mapping | list | tuple)


def is_fit(item: Any) -> bool:
    """Whether this is a fit, or the path of a saved one."""
    if not isinstance(item, str | os.PathLike):
        return isinstance(item, Estimates)
    path = as_path(item)
    return (path / FIT).is_file() or (path.is_file() and storage.header_of(path).fingerprint is not None)


def by_time(series: Mapping | Sequence, times: Sequence[Any] | None) -> dict[Any, Any]:
    """The items under their times: those given, or else a dict's keys, the files' names, or 0, 1 and so on."""
    items = list(series.values() if isinstance(series, Mapping) else series)
    if len(items) < 2:
        raise InputError(f"Tracking needs at least two fits or networks, not {len(items)}.")
    if times is not None and isinstance(series, Mapping):
        raise InputError("A dict's keys are its times. Leave `times` out, or give a list in place of the dict.")
    if times is None:
        times = checked_times(series) if isinstance(series, Mapping) else _file_names(items)
        _check_order(times)
    if len(times) != len(items):
        raise InputError(f"There are {len(items)} fits or networks, but {len(times)} `times` (--time). Give one each.")
    return dict(zip(times, items, strict=True))


def _file_names(items: list[Any]) -> list[Any]:
    paths = [as_path(item).absolute() for item in items if isinstance(item, str | os.PathLike)]
    for names in [path.stem for path in paths], [path.name for path in paths], [path.parent.name for path in paths]:
        if len(set(names)) == len(items):
            return names
    return list(range(len(items)))


def _check_order(times: list[Any]) -> None:
    """Refuse an order that the names contradict, such as that of day*.csv, which puts day10 before day2."""
    ordered = times
    with contextlib.suppress(InputError):  # the names say nothing of their order
        ordered = in_order(times)
    for given, due in zip(times, ordered, strict=True):
        if given != due:
            raise InputError(
                f"{given!r} comes before {due!r}, which seems the earlier. Put them in order. If the order is right, "
                "list them and name their times with `times` (--time, once for each)."
            )


def fit_in_turn[Result: Estimates](
    networks: Mapping[Any, Network],
    fit: Callable[..., Result],
    folder: Path | None,
    *,
    model: Any,
    time_budget: float | None,
    progress: bool,
) -> tuple[dict[Any, Result], list[str]]:
    """Each network's fit, and a note on any choice of model. The largest goes first, and settles the model for all.

    Each fit is kept in `folder`, if there is one, from which it resumes. Each gets an even share of the time left.
    """
    deadline, places = deadline_after(time_budget), {time: place for place, time in enumerate(networks, 1)}
    largest = max(networks, key=lambda time: networks[time].facts["edges"])
    fits: dict[Any, Result] = {}
    for time in dict.fromkeys([largest, *networks]):
        name, began = printable(plain_spelling(time)), clock.monotonic()
        if progress:
            print(f"Time {name} ({len(fits) + 1:,} of {len(networks):,})", file=sys.stderr)
        share = max((deadline - began) / (len(networks) - len(fits)), LEAST_SECONDS)
        fits[time] = found = fit(
            networks[time],
            model=model,
            checkpoint=folder and folder / f"{places[time]:0{len(str(len(networks)))}}.nc",
            time_budget=time_budget and share,
            progress=progress,
        )
        if not found.finished and clock.monotonic() < began + share:
            raise KeyboardInterrupt  # in a notebook, Ctrl-C only ends the one fit
        model = found.record.problem.model
    choice = fits[largest].record.choice
    note = f"One model serves all times, and the one with most links, {plain_spelling(largest)}, decided. {choice}"
    return {time: fits[time] for time in networks}, [note] * bool(choice)
