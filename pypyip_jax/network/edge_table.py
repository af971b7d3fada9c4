"""A table with a row for each link."""

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import number, two_sides
from pypyip_jax.network.network import ReadOptions, Rows

END_TITLES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("source", "destination"),
    ("origin", "destination"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("ego", "alter"),
    ("citing", "cited"),
    ("head", "tail"),
    ("1", "2"),
    ("a", "b"),
)
_FILLER = re.compile(r"node|vertex|name|id|[\W_]")


def find_ends(titles: Iterable[Any]) -> tuple[int, int] | None:
    """The places of two titles such as Source and Target, FromNodeId and ToNodeId, or node_1 and node_2."""
    texts = [str(title).lower() for title in titles]
    # A bare 1 or a is far more likely a vertex than a title.
    words = [_FILLER.sub("", text) if len(text) > 1 and re.search("[a-z]", text) else "" for text in texts]
    return next(
        ((words.index(source), words.index(target)) for source, target in END_TITLES if {source, target} <= {*words}),
        None,
    )


def read_edge_table(table: pd.DataFrame, options: ReadOptions, where: Callable[[Any], str]) -> Rows:
    """The links of a table. `where` names the place of a row, given its index, for messages."""
    if table.shape[1] < 2:
        raise InputError(
            "An edge list needs two columns, for the source and the target of each link, but has only one."
        )
    weight = _place(table, "weight" if options.weight is True else options.weight or None, "weight")
    layer = _place(table, options.layer, "layer")
    ends = [_place(table, options.source, "source"), _place(table, options.target, "target")]
    guesses = [*(find_ends(table.columns) or ()), *range(table.shape[1])]
    for side, place in enumerate(ends):
        if place is None:
            ends[side] = next((guess for guess in guesses if guess not in (*ends, weight, layer)), None)
    if None in ends or ends[0] == ends[1]:
        raise InputError("The source, the target, the weight and the layer each need a column of their own.")

    def filled(place: Any, role: str) -> pd.Series:
        column = table.iloc[:, place]
        if (missing := column.isna()).any():
            raise InputError(f"{where(missing.idxmax())} has no {role}. Fill it in, or delete the row.")
        return column

    sources, targets = (filled(place, role).to_numpy() for place, role in zip(ends, ("source", "target"), strict=True))
    if options.two_mode:
        (sources, first), (targets, second) = number(sources), number(targets)
        names, targets = two_sides(first, second, ("source", "target")), targets + len(first)
    else:
        # NumPy would round large integers to floats to join columns of two kinds.
        numbers, names = number(
            np.concatenate([sources, targets], dtype=None if sources.dtype == targets.dtype else object)
        )
        sources, targets = np.split(numbers, 2)
    unused = [str(title) for place, title in enumerate(table.columns) if place not in (*ends, weight, layer)]
    notes = [f"Links run from column {table.columns[ends[0]]!r} to column {table.columns[ends[1]]!r}."] * bool(unused)
    notes += [f"Columns not used: {', '.join(unused)}. Name one as `weight` or `layer` to use it."] * bool(unused)
    return Rows(
        names,
        sources,
        targets,
        weights=None if weight is None else as_weights(filled(weight, "weight"), where),
        layers=None if layer is None else filled(layer, "layer").to_numpy(),
        second_side=np.arange(len(names)) >= len(first) if options.two_mode else None,
        notes=tuple(notes),
    )


def as_weights(column: pd.Series, where: Callable[[Any], str]) -> np.ndarray:
    """Finite real numbers, or a message that names the first row without one."""
    values = column.to_numpy()
    weights = pd.to_numeric(values if values.dtype.kind in "biuf" else values.astype(str), errors="coerce").astype(
        float
    )
    if (bad := ~np.isfinite(weights)).any():
        row = bad.argmax()
        raise InputError(
            f"{where(column.index[row])} has the weight {str(values[row])!r}, which is not a finite number."
        )
    return weights


def _place(table: pd.DataFrame, title: Any, role: str) -> int | None:
    if title is None:
        return None
    for spelling in str, lambda text: str(text).strip().lower():
        places = [place for place, other in enumerate(table.columns) if spelling(other) == spelling(title)]
        if len(places) == 1:
            return places[0]
    problem = "more than one column" if places else "no column"
    raise InputError(
        f"There is {problem} {title!r} for the {role}. The columns are: {', '.join(map(str, table.columns))}."
    )
