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


def read_edge_table(table: pd.DataFrame, options: ReadOptions, row_word: str = "Row") -> Rows:
    """The links of a table. Messages name a row by `row_word` and its index."""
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
        return f"{row_word} {table.index[row]}"

    def filled(place: Any, role: str) -> pd.Series:
        column = table.iloc[:, place]
        if (missing := column.isna()).any():
            raise InputError(f"{where(missing.argmax())} has no {role}. Fill it in, or delete the row.")
        return column

    end_titles = [table.columns[place] for place in ends]
    two_mode = bool(find_ends(end_titles, TWO_MODE_TITLES)) if options.two_mode is None else options.two_mode
    unused = [str(title) for place, title in enumerate(titles) if place not in (*ends, weight, layer)]
    note = (
        f"Links run from column {end_titles[0]!r} to column {end_titles[1]!r}. "
        f"Columns not used: {', '.join(unused[:20])}. Name one as `weight` or `layer` to use it."
    )
    return dataclasses.replace(
        _number_ends(filled(ends[0], "source"), filled(ends[1], "target"), two_mode),
        weights=None if weight is None else as_numbers(filled(weight, "weight"), options, where),
        layers=None if layer is None else filled(layer, "layer").to_numpy(),
        directed=_gephi_directions(table),
        notes=(note,) * bool(unused),
    )


def _number_ends(sources: pd.Series, targets: pd.Series, two_mode: bool) -> Rows:
    if two_mode:
        (starts, first), (stops, second) = number(sources), number(targets)
        second_side = np.arange(len(first) + len(second)) >= len(first)
        return Rows(two_sides(first, second, ("source", "target")), starts, stops + len(first), second_side=second_side)
    columns = [sources, targets]
    # A column of whole numbers turns into 1.0, 2.0 once it has had a gap.
    decimals = [_all_match(column, r"\d+\.0") for column in columns]
    if any(decimals) and _all_match(columns[decimals[0]], r"\d+"):
        columns[decimals[1]] = columns[decimals[1]].astype(object).str.removesuffix(".0")
    if columns[0].dtype != columns[1].dtype:  # pandas would round large integers to floats to join them
        columns = [column.astype(object) for column in columns]
    numbers, names = number(pd.concat(columns, ignore_index=True))
    return Rows(names, numbers[: len(sources)], numbers[len(sources) :])


def _all_match(column: pd.Series, pattern: str) -> bool:
    return len(column) > 1 and all(isinstance(end, str) and re.fullmatch(pattern, end) for end in column.iloc[:SAMPLE])


def _gephi_directions(table: pd.DataFrame) -> np.ndarray | None:
    """Gephi's column Type says of each link whether it is Directed or Undirected."""
    for title, column in table.items():
        if str(title).lower() == "type":
            codes, kinds = pd.factorize(column, use_na_sentinel=False)
            words = np.array([str(kind).lower() for kind in kinds], str)
            if set(words) <= {"directed", "undirected"}:
                return (words == "directed")[codes]
    return None
