"""Communities through time: `track`, and its result type `Change`."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pypyip_jax.api import Fit, fit, load
from pypyip_jax.display.change import folder, summary
from pypyip_jax.display.change.export import export
from pypyip_jax.errors import InputError, WriteError
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.read import read_network
from pypyip_jax.network.times import checked_times, slices_of
from pypyip_jax.paths import as_path
from pypyip_jax.posterior.timeline import Timeline
from pypyip_jax.workflows.series import by_time, fit_in_turn, is_fit, is_series

if TYPE_CHECKING:
    from pypyip_jax.display.change.alluvial import ChangePlots


class Change(Timeline):
    """The result of `track`: communities that keep their numbers through time, and what happened to them.

    A time at which no structure was found has no communities, and the times on either side of it are compared.

    Attributes:
        fits: The `Fit` of each time, in order. Each numbers its own communities by size; `numbers` translates.
        vertices: The names of the vertices of all times.
        notes: How the input was read, and how the model was chosen.

    Examples:
        >>> change = track("calls.csv", layer="month")  # doctest: +SKIP
        >>> change.moves.query("probability > 0.9")  # doctest: +SKIP
    """

    @property
    def plot(self) -> "ChangePlots":
        """The plots: `change.plot.alluvial()`."""
        from pypyip_jax.display.change.alluvial import ChangePlots

        return ChangePlots(self)

    @property
    def methods(self) -> str:
        """A paragraph for a paper that says how communities were followed. Each fit has one of its own."""
        return summary.methods_paragraph(self)

    def summary(self) -> dict[str, Any]:
        """The main figures, and those of each time, as `summary.json` holds them."""
        return summary.facts(self)

    def write(self, path: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write `labels.csv`, `moves.csv`, `events.csv`, `sizes.csv`, `summary.json` and `report.html`.

        Args:
            path: The folder. It is made if need be.
            overwrite: Replace other results there, or files that were edited.
        """
        folder.write_folder(self, as_path(path), overwrite=overwrite)

    def report(self, path: str | os.PathLike) -> None:
        """Write the report: one HTML file that needs no network. A web page at `path` is replaced, but nothing else."""
        folder.write_report(self, as_path(path))

    def export(self, path: str | os.PathLike, table: str | None = None) -> None:
        """Write tables in the format that the suffix names.

        Args:
            path: A `.csv`, `.parquet` or `.xlsx` file.
            table: "labels", "moves", "events", "sizes", "transitions" or "times". By default a CSV or Parquet file
                gets the labels, with a row for each vertex and time, and a workbook gets all.
        """
        export(self, as_path(path), table)

    def __repr__(self) -> str:
        return summary.overview(self)

    def _repr_html_(self) -> str:
        from pypyip_jax.display.change.report import notebook_html

        return notebook_html(self)


def track(
    source: Any,
    *,
    layer: str | None = None,
    times: Sequence[Any] | None = None,
    model: str | Likelihood = "auto",
    attributes: Any = None,
    time_budget: float | None = None,
    out: str | os.PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Change:
    """Follow communities through time: who moved, and which were born, died, split or merged.

    Vertices are matched by name, and may come and go.

    Args:
        source: A list of fits, saved fits or networks, from the earliest; or a dict of them by time; or one network
            whose links have times.
        layer: The column or attribute of each link's time, in one network.
        times: For a list, the name of each time. For one network, the times to take, in order; by default all,
            as numbers, dates or numbered names.
        model: One for all times. With "auto", the network with most links decides.
        attributes: What is known of the vertices, for `enrichment`, as `fit` takes it.
        time_budget: Seconds for all the fits together.
        out: A folder for the result files. It also keeps the fits that are made, so that repeating the call resumes.
        overwrite: Replace other results in that folder, and files that were edited.
        progress: Show each fit's progress on standard error.
        **options: Those of `fit`, such as `seed` and `draws`, and of `read_network`.

    Returns:
        The `labels` of all times, with the `moves` and `events`.

    Examples:
        >>> track(["karate", "karate"], model="assortative", draws=0, progress=False).sizes.shape
        (2, 2)
    """
    path, times = None if out is None else as_path(out), None if times is None else checked_times(times)
    if "checkpoint" in options:
        raise InputError("Each time has a fit of its own, so give a folder as `out` in place of `checkpoint`.")
    if path:
        folder.check_folder(path, overwrite=overwrite)
    if is_fit(source):
        raise InputError("This is one fit. Give a fit for each time, or a network with its column of times as `layer`.")
    items = by_time(source, times) if is_series(source) else {}
    if any(map(is_fit, items.values())):
        fitting = options | {"layer": layer, "time_budget": time_budget, "model": None if model == "auto" else model}
        change = Change(_ready_fits(items, attributes, fitting))
    else:
        reading = {name: options.pop(name) for name in vars(ReadOptions()) if name in options}
        read: Callable = functools.partial(read_network, layer=layer, attributes=attributes, **reading)
        networks = {time: read(item) for time, item in items.items()} or slices_of(read(source), times)
        each = functools.partial(fit, overwrite=overwrite, **options)
        fits, choice = fit_in_turn(
            networks, each, path and path / folder.FITS, model=model, time_budget=time_budget, progress=progress
        )
        notes = dict.fromkeys(note for network in networks.values() for note in network.facts["notes"])
        change = Change(fits, [*notes, *choice])
    try:
        if path:
            change.write(path, overwrite=overwrite)
    except InputError as error:
        raise WriteError(str(error), change) from None
    return change


def _ready_fits(items: dict[Any, Any], attributes: Any, fitting: dict[str, Any]) -> dict[Any, Fit]:
    """The fits that were given, opened if they are saved. No option for `fitting` may go unused."""
    if not all(map(is_fit, items.values())):
        time = next(time for time, item in items.items() if not is_fit(item))
        raise InputError(f"Some times have a fit, but {time!r} has none. Give fits for all times, or networks for all.")
    if unused := [name for name, value in fitting.items() if value is not None]:
        raise InputError(f"These are fits already, so `{unused[0]}` has no use. Leave it out, or give the networks.")
    fits = {time: item if isinstance(item, Fit) else load(item) for time, item in items.items()}
    return fits if attributes is None else {time: each.with_attributes(attributes) for time, each in fits.items()}
