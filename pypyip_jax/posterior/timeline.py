"""`Timeline`: all that several fits say about change over time, by vertex name."""

import itertools
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.lookup import titles_of_sides
from pypyip_jax.network.names import as_index
from pypyip_jax.network.network import Network
from pypyip_jax.network.spellings import Spellings
from pypyip_jax.posterior.estimates import Estimates
from pypyip_jax.posterior.lineage import lasting_numbers
from pypyip_jax.posterior.steps import NONE, Snapshot, Step, take_step

# Times and vertices are places until the last moment.
MOVES = {"vertex": int, "time": int, "source": int, "target": int, "probability": float}
EVENTS = {"time": int, "event": str, "source": int, "target": int, "size": int, "probability": float}
TRANSITIONS = {"time": int, "source": int, "target": int, "vertices": int}


class Timeline:
    """The communities of several fits, under numbers that last, and what changed between them.

    This is the base of `Change`. Each table is a copy.
    """

    def __init__(self, fits: Mapping[Any, Estimates], notes: Iterable[str] = ()) -> None:
        self.fits: dict[Any, Any] = dict(fits)
        self.notes = tuple(notes)
        self.vertices, self._places = _all_vertices([fit.network for fit in fits.values()])
        problems = (fit.record.problem for fit in fits.values())
        heads = [places[problem.evidence.heads] for places, problem in zip(self._places, problems, strict=True)]
        if not any(np.isin(*pair).any() for pair in itertools.pairwise(heads)):
            first, second = (self.vertices[own[:1]].tolist()[0] for own in heads[:2])
            raise InputError(
                "No vertex is present at two times in a row, so there is nothing to follow. "
                f"Name the vertices alike: one time has {first!r}, and the next {second!r}."
            )
        absent = np.full(len(self.vertices), NONE)
        snapshots = {
            place: Snapshot(fit.ensemble, heads[place], absent)
            for place, fit in enumerate(fits.values())
            if fit.structure_found or fit.ensemble.communities > 1
        }
        numbers = lasting_numbers([each.spread(each.ensemble.labels) for each in snapshots.values()])
        self._numbers = dict(zip(snapshots, numbers, strict=True))
        self._snapshots = {
            place: each._replace(labels=each.spread(self._numbers[place][each.ensemble.labels]))
            for place, each in snapshots.items()
        }

    @property
    def times(self) -> pd.Index:
        """The times, in order."""
        return pd.Index(list(self.fits), name="time", tupleize_cols=False)

    @property
    def labels(self) -> pd.DataFrame:
        """Each vertex's community at each time, as vertices × times; `<NA>` where it has none."""
        table = np.full((len(self.vertices), len(self.fits)), NONE)
        for place, snapshot in self._snapshots.items():
            table[:, place] = snapshot.labels
        labels = pd.DataFrame(table, self.vertices, self.times)
        return labels if table.min() >= 0 else labels.astype("Int64").mask(table < 0)

    @property
    def confidence(self) -> pd.DataFrame:
        """Each fit's confidence in each vertex's community, as vertices × times."""
        table, fits = np.full((len(self.vertices), len(self.fits)), np.nan), list(self.fits.values())
        for place in self._snapshots:
            table[self._places[place], place] = fits[place].confidence
        return pd.DataFrame(table, self.vertices, self.times)

    @property
    def sizes(self) -> pd.DataFrame:
        """The number of members, as communities × times."""
        count = max((own.max() + 1 for own in self._numbers.values()), default=0)
        table = np.zeros((count, len(self.fits)), int)
        for place, snapshot in self._snapshots.items():
            table[:, place] = np.bincount(snapshot.labels[snapshot.places], minlength=count)
        return pd.DataFrame(table, pd.RangeIndex(count, name="community"), self.times)

    @property
    def numbers(self) -> dict[Any, dict[int, int]]:
        """For each time, the lasting number of each community of that time's own fit."""
        by_place = {place: dict(enumerate(own.tolist())) for place, own in self._numbers.items()}
        return {time: by_place.get(place, {}) for place, time in enumerate(self.fits)}

    @property
    def moves(self) -> pd.DataFrame:
        """A row for each `vertex` that is in `target` at a `time`, and was in `source` before; likeliest first.

        `probability` is the share of pairs of draws, one from each fit, in which it made that move; NaN without draws.
        A vertex that goes along with a split or a merge has not moved.
        """
        table = self._stacked({place: step.moves for place, step in self._steps.items()}, MOVES)
        return table.assign(vertex=self.vertices[table["vertex"]])

    @property
    def events(self) -> pd.DataFrame:
        """A row for each `event`, at the first `time` that shows it: "birth", "death", "split" or "merge".

        A birth has a `target` and a death a `source`. In a split, `target` parts from `source`; in a merge, `source`
        joins `target`. `size` counts the vertices that do so, at least 3. `probability` is as in `moves`.
        """
        table = self._stacked({place: step.events for place, step in self._steps.items()}, EVENTS)
        return table.assign(**{end: table[end].astype("Int64").mask(table[end] < 0) for end in ("source", "target")})

    @property
    def transitions(self) -> pd.DataFrame:
        """How many `vertices` are in `target` at each `time`, and were in `source` before."""
        tables = {}
        for (_, earlier), (place, later) in itertools.pairwise(self._snapshots.items()):
            ends = pd.DataFrame({"source": earlier.labels, "target": later.labels})
            tables[place] = ends[(ends >= 0).all(axis=1)].value_counts(sort=False).reset_index(name="vertices")
        return self._stacked(tables, TRANSITIONS)

    def enrichment(self, attribute: str | None = None, **options: Any) -> pd.DataFrame:
        """Each fit's `enrichment`, under its `time` and the lasting numbers. `q` is that within one time.

        Args:
            attribute: The name of an attribute; by default all.
            **options: Those of `Fit.enrichment`.
        """
        fits, tables = list(self.fits.values()), []
        for place, numbers in self._numbers.items():
            table = fits[place].enrichment(attribute, **options)
            table = table.assign(community=numbers[table["community"]]).sort_values("community", kind="stable")
            table.insert(0, "time", self.times[[place] * len(table)])
            tables.append(table)
        if not tables:
            raise InputError("No structure was found at any time, so there are no communities to describe.")
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def _steps(self) -> dict[int, Step]:
        steps = {}
        for (_, earlier), (place, later) in itertools.pairwise(self._snapshots.items()):
            moves, events = take_step(earlier, later)
            steps[place] = Step(moves.sort_values("probability", ascending=False, kind="stable"), events)
        return steps

    def _stacked(self, tables: dict[int, pd.DataFrame], columns: Mapping[str, type]) -> pd.DataFrame:
        """The tables of several times as one, which has these columns even if it is empty."""
        filled = [table.assign(time=place) for place, table in tables.items() if len(table)]
        table = pd.concat(filled, ignore_index=True) if filled else pd.DataFrame(columns=list(columns))
        table = table[list(columns)].astype(columns)
        return table.assign(time=self.times[table["time"]])


def _all_vertices(networks: list[Network]) -> tuple[pd.Index, list[np.ndarray]]:
    """The names of all vertices, and the places among them of each network's."""
    if all(network.names is networks[0].names for network in networks):
        return networks[0].names, [np.arange(len(networks[0].names))] * len(networks)
    titles = next(filter(None, map(titles_of_sides, networks)), ())
    names, places = as_index([]), []
    for network in networks:
        own = network.names
        if titles and network.second_side is not None and not titles_of_sides(network):
            # Vertices carry their side only at the times when both sides have one name.
            own = as_index((titles[side], name) for side, name in zip(network.second_side.tolist(), own, strict=True))
        found = names.get_indexer(own)
        if (missing := found < 0).any():  # 7 may be "7" elsewhere, unless one network has both
            loose = Spellings(names).find(own[missing])
            found[missing] = np.where(np.isin(loose, found) | pd.Index(loose).duplicated(), NONE, loose)
        new = np.flatnonzero(found < 0)
        found[new], names = len(names) + np.arange(len(new)), as_index([*names, *own[new]])
        places.append(found)
    return names, places
