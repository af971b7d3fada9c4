"""A table with a row for each link."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.names import merge_spellings, number, side_titles, two_sides
from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.readers.tables.dyads import check_not_all_pairs
from pypyip_jax.network.readers.tables.ends import choose_ends
from pypyip_jax.network.readers.tables.numerals import as_numbers
from pypyip_jax.network.readers.tables.table import Table
from pypyip_jax.network.titles import TWO_MODE_TITLES, find_ends

# Whether each word of Gephi's column Type makes a link an arc.
_IS_ARC = {"directed": True, "undirected": False, "mutual": False, "": False}
SIDE_TITLES = "source_side", "target_side"


def read_edge_table(table: pd.DataFrame | Table, options: ReadOptions) -> Rows:
    """The links of a table that has one on each row."""
    table = Table.of(table) if isinstance(table, pd.DataFrame) else table
    if len(table.titles) < 2:
        raise InputError("An edge list needs two columns, for the source and the target of each link, but has one.")
    # Without titles, the weights are the numbers that follow the ends.
    follows_ends = not table.titled and options.weight in (True, "weight") and len(table.titles) > 2
    weight = None if follows_ends else table.find(options.weight, "weight")
    layer, *given = (table.find(getattr(options, role), role) for role in ("layer", "source", "target"))
    table = _with_cytoscape_ends(table) if given == [None, None] else table
    ends = choose_ends(table, given, [weight, layer])
    if follows_ends:
        others = [place for place in range(len(table.titles)) if place not in (*ends, layer)]
        weight = min(others, key=lambda place: place < max(ends), default=2)

    def filled(place: int, role: str) -> pd.Series:
        if (missing := table.blanks(table.column(place))).any():
            raise InputError(f"{table.where(int(missing.argmax()))} has no {role}. Fill it in, or delete the row.")
        return table.column(place)

    titles = [table.titles[place] for place in ends]
    two_mode = bool(find_ends(titles, TWO_MODE_TITLES)) if options.two_mode is None else options.two_mode
    sides = side_titles(titles if table.titled else [], ("source", "target")) if two_mode else None
    rows = link_ends(filled(ends[0], "source"), filled(ends[1], "target"), table.texts, sides)
    unused = [place for place in range(len(table.titles)) if place not in (*ends, weight, layer)]
    if options.weight is None:
        check_not_all_pairs(table, rows, unused)
    note = f"Links run from column {table.handles[ends[0]]!r} to column {table.handles[ends[1]]!r}."
    if shown := [table.handles[place] for place in unused if table.titles[place] != ""]:
        note += f" Columns not used: {', '.join(shown[:20])}. Name one as `weight` or `layer` to use it."
    return dataclasses.replace(
        rows if options.two_mode is not None else _with_stated_sides(rows, table),
        weights=None if weight is None else as_numbers(table.decode(filled(weight, "weight")), options, table.where),
        layers=None if layer is None else table.decode(filled(layer, "layer")),
        directed=_directions(table, ends, options),
        notes=(note,) * bool(shown),
    )


def link_ends(sources: pd.Series, targets: pd.Series, texts: np.ndarray | None, sides: tuple[str, str] | None) -> Rows:
    """Links between two columns of names, or of places in `texts`. With `sides`, the columns share no vertex."""
    if sides:
        (starts, first), (stops, second) = (merge_spellings(*number(ends, texts)) for ends in (sources, targets))
        second_side = np.arange(len(first) + len(second)) >= len(first)
        return Rows(two_sides(first, second, sides), starts, stops + len(first), second_side=second_side)
    typed = any(column.dtype != object for column in (sources, targets))
    numbers, names = merge_spellings(*number(_joined(sources, targets), texts), typed)
    return Rows(names, numbers[: len(sources)], numbers[len(sources) :])


def _joined(*columns: pd.Series) -> pd.Series:
    kinds = [column.cat.categories.dtype if column.dtype == "category" else column.dtype for column in columns]
    if kinds[0] != kinds[1]:  # pandas would round large integers to floats
        return pd.concat([column.astype(object) for column in columns], ignore_index=True)
    if all(column.dtype == "category" for column in columns):
        return pd.Series(pd.api.types.union_categoricals(columns, ignore_order=True))
    return pd.concat(columns, ignore_index=True)


def _titled(table: Table, *titles: str) -> list[int]:
    lowered = [str(title).strip().lower() for title in table.titles]
    return [lowered.index(title) for title in titles if title in lowered]


def _with_cytoscape_ends(table: Table) -> Table:
    """Cytoscape's edge table has no columns for the ends, but names each link "source (interaction) target"."""
    if find_ends(table.titles) or not len(table):
        return table
    kinds = _titled(table, "interaction", "shared interaction")
    for place in _titled(table, "name", "shared name"):
        if not any(" (" in str(name) and ") " in str(name) for name in table.sample[:, place]):
            continue
        names = table.decode(table.column(place))
        stated = table.decode(table.column(kinds[0])) if kinds else [None] * len(names)
        ends = [_cytoscape_ends(str(name), kind) for name, kind in zip(names, stated, strict=True)]
        if None in ends and (kinds or 2 * ends.count(None) < len(ends)):
            raise InputError(
                f"{table.where(ends.index(None))} does not name its link as Cytoscape does, 'source (interaction) "
                "target'. Correct it, or export the network from Cytoscape as GraphML or SIF."
            )
        if None not in ends:
            values = pd.DataFrame(table.decode(table.frame.to_numpy()), table.frame.index, table.titles)
            return Table(values.join(pd.DataFrame(ends, table.frame.index, ["source", "target"]), how="left"))
    return table


def _cytoscape_ends(name: str, interaction: Any) -> list[str] | None:
    if interaction is None or f" ({interaction}) " not in name:
        interaction = name.partition(" (")[2].partition(") ")[0] if name.count(" (") == 1 else None
    ends = name.split(f" ({interaction}) ")
    return ends if len(ends) == 2 else None


def _with_stated_sides(rows: Rows, table: Table) -> Rows:
    """The package's own table of edges gives the side, 1 or 2, of each end of two-mode data."""
    if len(places := _titled(table, *SIDE_TITLES)) < 2 or rows.second_side is not None:
        return rows
    stated = np.concatenate([table.decode(table.column(place)).astype(str) for place in places])
    ends, second_side = np.append(rows.sources, rows.targets), np.zeros(len(rows.names), bool)
    second_side[ends] = stated == "2"
    agrees = (stated == np.where(second_side[ends], "2", "1")).all()
    crosses = (second_side[rows.sources] != second_side[rows.targets]).all()
    return dataclasses.replace(rows, second_side=second_side).in_name_order() if agrees and crosses else rows


def _directions(table: Table, ends: tuple[int, int], options: ReadOptions) -> np.ndarray | None:
    """Which links Gephi's column Type states to be arcs. A blank or Mutual runs both ways."""
    for place in set(_titled(table, "type")) - set(ends):
        codes, stored = pd.factorize(table.column(place), use_na_sentinel=False)
        words = ["" if word is None else str(word).strip().lower() for word in table.decode(np.asarray(stored))]
        unknown = [code for code, word in enumerate(words) if word not in _IS_ARC]
        if unknown and "directed" in words and options.directed is None:
            raise InputError(
                f"{table.where(int((codes == unknown[0]).argmax()))} has the type {words[unknown[0]]!r} among links "
                "that are directed. Write Directed or Undirected, or say what all links are with `directed` "
                "(--directed, --undirected)."
            )
        if not unknown and any(words):
            return np.array([_IS_ARC[word] for word in words])[codes]
    return None
