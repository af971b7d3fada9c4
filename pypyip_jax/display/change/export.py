"""Write the tables of change over time as CSV, Parquet or Excel."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from pypyip_jax.display.change import summary
from pypyip_jax.display.export import with_text, write_csv, write_workbook
from pypyip_jax.errors import InputError
from pypyip_jax.files import replacing
from pypyip_jax.network.spellings import plain_spelling
from pypyip_jax.options import check_choice
from pypyip_jax.posterior.timeline import Timeline

SUFFIXES = ".csv", ".parquet", ".xlsx"
# In a workbook, the titles source and target stand over names, which are text.
IN_WORKBOOKS = {"source": "source_community", "target": "target_community"}


def _labels(timeline: Timeline) -> pd.DataFrame:
    labels = timeline.labels.to_numpy(int, na_value=-1)
    times, vertices = np.nonzero(labels.T >= 0)
    table = {"vertex": timeline.vertices[vertices], "time": timeline.times[times], "community": labels[vertices, times]}
    return pd.DataFrame(table | {"confidence": timeline.confidence.to_numpy()[vertices, times].round(4)})


def _sizes(timeline: Timeline) -> pd.DataFrame:
    sizes = timeline.sizes.to_numpy()
    communities, times = np.nonzero(sizes)
    return pd.DataFrame({"community": communities, "time": timeline.times[times], "size": sizes[communities, times]})


TABLES: dict[str, Callable[[Timeline], pd.DataFrame]] = {
    "labels": _labels,
    "moves": lambda timeline: timeline.moves,
    "events": lambda timeline: timeline.events,
    "sizes": _sizes,
    "transitions": lambda timeline: timeline.transitions,
    "times": lambda timeline: summary.by_time(timeline).reset_index(),
}


def plain_table(timeline: Timeline, name: str) -> pd.DataFrame:
    """One of `TABLES`, in which a time is a number or text."""
    table, times = TABLES[name](timeline), timeline.times
    if times.dtype.kind in "iuf":
        return table
    return table.assign(time=times.map(plain_spelling)[times.get_indexer(table["time"])])


def check_format(path: Path) -> str:
    """The suffix of a file to export to, if it names a format."""
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"The name {path.name!r} gives no format. End it in one of: {', '.join(SUFFIXES)}.")
    return suffix


def export(timeline: Timeline, path: Path, table: str | None = None) -> None:
    """Write a table, or a workbook of all, for `Change.export`."""
    suffix = check_format(path)
    check_choice("table", table, [None, *TABLES])
    with replacing(path) as draft:
        if suffix == ".xlsx":
            names = [table] if table else list(TABLES)
            sheets = {name: plain_table(timeline, name).rename(columns=IN_WORKBOOKS) for name in names}
            write_workbook(sheets if table else sheets | {"about": _about(timeline)}, draft)
        elif suffix == ".csv":
            write_csv(plain_table(timeline, table or "labels"), draft)
        else:
            with_text(plain_table(timeline, table or "labels"), str).to_parquet(draft, index=False)


def _about(timeline: Timeline) -> pd.DataFrame:
    methods = summary.methods_paragraph(timeline).split("\n\n")
    return pd.DataFrame({"about": [summary.finding(timeline), *summary.cautions(timeline), *methods]})
