"""Edge lists: tables with a row for each link."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.escaping import SIDE_TITLES
from pypyip_jax.network.readers.common.all_pairs import check_not_all_pairs
from pypyip_jax.network.readers.common.links import Links, ReadOptions, link_ends
from pypyip_jax.network.readers.common.table import Table
from pypyip_jax.network.readers.common.values import as_numbers
from pypyip_jax.network.readers.tables.ends import choose_ends
from pypyip_jax.network.titles import are_two_kinds, find_ends, places_of, side_titles

# Whether each word of Gephi's column Type makes a link an arc.
_IS_ARC = {"directed": True, "undirected": False, "mutual": False, "": False}


def read_edge_list(table: pd.DataFrame | Table, options: ReadOptions) -> Links:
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
    two_mode = are_two_kinds(titles) if options.two_mode is None else options.two_mode
    sides = side_titles(titles if table.titled else [], ("source", "target")) if two_mode else None
    links = link_ends(filled(ends[0], "source"), filled(ends[1], "target"), table.texts, sides)
    unused = [place for place in range(len(table.titles)) if place not in (*ends, weight, layer)]
    if options.weight is None:
        check_not_all_pairs(table, links, unused)
    note = f"Links run from column {table.option_names[ends[0]]!r} to column {table.option_names[ends[1]]!r}."
    if shown := [table.option_names[place] for place in unused if table.titles[place] != ""]:
        note += f" Columns not used: {', '.join(shown[:20])}. Name one as `weight` or `layer` to use it."
    return replace(
        links if options.two_mode is not None else _with_stated_sides(links, table),
        weights=None if weight is None else as_numbers(table.decode(filled(weight, "weight")), options, table.where),
        layers=None if layer is None else table.decode(filled(layer, "layer")),
        directed=_directions(table, ends, options),
        notes=(note,) * bool(shown),
    )


def _titled(table: Table, *titles: str) -> list[int]:
    """The places of those of some titles that a table has."""
    return [place for title in titles for place in places_of(table.titles, title)[:1]]


def _with_cytoscape_ends(table: Table) -> Table:
    """A table with columns for the ends, if it only names each link "source (interaction) target" as Cytoscape does."""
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


def _with_stated_sides(links: Links, table: Table) -> Links:
    """Links as two-mode data, if the table gives the side of each end as this package's exports do."""
    if len(places := _titled(table, *SIDE_TITLES)) < 2 or links.second_side is not None:
        return links
    stated = np.concatenate([table.decode(table.column(place)).astype(str) for place in places])
    ends, second_side = np.append(links.sources, links.targets), np.zeros(len(links.names), bool)
    second_side[ends] = stated == "2"
    agrees = (stated == np.where(second_side[ends], "2", "1")).all()
    crosses = (second_side[links.sources] != second_side[links.targets]).all()
    return replace(links, second_side=second_side).in_name_order() if agrees and crosses else links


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
