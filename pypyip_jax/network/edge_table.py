"""A table with a row for each link."""

import dataclasses
import re
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.cells import SAMPLE
from pypyip_jax.network.names import number, two_sides
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.numerals import as_numbers
from pypyip_jax.network.titles import TWO_MODE_TITLES, find_column, find_ends

# Titles of row numbers, as R, pandas and databases write them.
_ROW_NUMBERS = re.compile(r"|#|id|index|row|no\.?|unnamed: 0", re.IGNORECASE)


def read_edge_table(table: pd.DataFrame, options: ReadOptions, texts: np.ndarray | None = None) -> Rows:
    """The links of a table. That of a file holds the codes of its `Cells`, with their `texts`, indexed by line."""
    titles = list(table.columns)
    if len(titles) < 2:
        raise InputError("An edge list needs two columns, for the source and the target of each link, but has one.")
    weight, layer, *ends = (
        find_column(titles, getattr(options, role), role) for role in ("weight", "layer", "source", "target")
    )
    numbered = len(titles) > 2 and _ROW_NUMBERS.fullmatch(str(titles[0])) and table.iloc[:, 0].is_unique
    guesses = [*(find_ends(titles) or ()), *range(bool(numbered), len(titles)), 0]
    for side, place in enumerate(ends):
        if place is None:
            ends[side] = next((guess for guess in guesses if guess not in (*ends, weight, layer)), None)
    if None in ends or ends[0] == ends[1]:
        raise InputError("The source, the target, the weight and the layer each need a column of their own.")

    def where(row: int) -> str:
        return f"{'Row' if texts is None else 'Line'} {table.index[row]}"

    def filled(place: Any, role: str) -> pd.Series:
        column = table.iloc[:, place]
        if (missing := column.isna() if texts is None else column < 0).any():
            raise InputError(f"{where(missing.argmax())} has no {role}. Fill it in, or delete the row.")
        return column

    def values(column: pd.Series) -> np.ndarray:
        return column.to_numpy() if texts is None else np.where(column < 0, np.array(None), texts[column])

    end_titles = [table.columns[place] for place in ends]
    two_mode = bool(find_ends(end_titles, TWO_MODE_TITLES)) if options.two_mode is None else options.two_mode
    unused = [str(title) for place, title in enumerate(titles) if title != "" and place not in (*ends, weight, layer)]
    types = [place for place, title in enumerate(titles) if str(title).lower() == "type" and place not in ends]
    note = (
        f"Links run from column {end_titles[0]!r} to column {end_titles[1]!r}. "
        f"Columns not used: {', '.join(unused[:20])}. Name one as `weight` or `layer` to use it."
    )
    return dataclasses.replace(
        _number_ends(filled(ends[0], "source"), filled(ends[1], "target"), two_mode, texts),
        weights=None if weight is None else as_numbers(values(filled(weight, "weight")), options, where),
        layers=None if layer is None else values(filled(layer, "layer")),
        directed=_directions(values(table.iloc[:, types[0]])) if types else None,
        notes=(note,) * bool(unused),
    )


def _number_ends(sources: pd.Series, targets: pd.Series, two_mode: bool, texts: np.ndarray | None) -> Rows:
    if two_mode:
        (starts, first), (stops, second) = number(sources, texts), number(targets, texts)
        second_side = np.arange(len(first) + len(second)) >= len(first)
        return Rows(two_sides(first, second, ("source", "target")), starts, stops + len(first), second_side=second_side)
    numbers, names = number(_joined(sources, targets), texts)
    if texts is not None and _has_had_gaps(texts[sources.iloc[:SAMPLE]], texts[targets.iloc[:SAMPLE]]):
        merged, names = number(names.str.removesuffix(".0"))
        numbers = merged[numbers]
    return Rows(names, numbers[: len(sources)], numbers[len(sources) :])


def _joined(*columns: pd.Series) -> pd.Series:
    kinds = [column.cat.categories.dtype if column.dtype == "category" else column.dtype for column in columns]
    if kinds[0] != kinds[1]:  # pandas would round large integers to floats
        return pd.concat([column.astype(object) for column in columns], ignore_index=True)
    if all(column.dtype == "category" for column in columns):
        return pd.Series(pd.api.types.union_categoricals(columns, ignore_order=True))
    return pd.concat(columns, ignore_index=True)


def _has_had_gaps(*columns: np.ndarray) -> bool:
    """A column of whole numbers turns into 1.0, 2.0 once it has had a gap, while its neighbour does not."""
    return len(columns[0]) > 1 and all(
        any(all(re.fullmatch(pattern, end) for end in column) for column in columns) for pattern in (r"\d+\.0", r"\d+")
    )


def _directions(types: np.ndarray) -> np.ndarray | None:
    """Gephi's column Type says of each link whether it is Directed or Undirected."""
    codes, kinds = pd.factorize(types, use_na_sentinel=False)
    words = np.array([str(kind).lower() for kind in kinds], str)
    return (words == "directed")[codes] if set(words) <= {"directed", "undirected"} else None
