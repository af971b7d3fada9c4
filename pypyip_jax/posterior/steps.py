"""What happens between two fits: the moves of vertices and the events of communities, each with its probability."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.inference.matching import match_draws
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.ties import FEWEST_MEMBERS, Ties, find_ties

MOST_PAIRS = 200  # of draws
EVENTS = "birth", "death", "split", "merge"
NONE = -1  # in place of a community or a partner


class Snapshot(NamedTuple):
    """One fit among several, whose vertices are numbered alike."""

    ensemble: Ensemble
    places: np.ndarray  # of its heads, among all vertices
    labels: np.ndarray  # by vertex, with lasting numbers; −1 is absent

    def spread(self, by_head: np.ndarray) -> np.ndarray:
        """Labels by head as labels by vertex."""
        labels = np.full(len(self.labels), NONE)
        labels[self.places] = by_head
        return labels

    def draws(self) -> np.ndarray:
        """Evenly spaced draws × heads, as coarse as the reported partition. There may be none."""
        ensemble = self.ensemble
        if ensemble.run.draws is None:
            return np.zeros((0, len(self.places)), int)
        draws = ensemble.draws.labels[ensemble.spaced(MOST_PAIRS)]
        if ensemble.is_coarser:
            return match_draws(draws, ensemble.labels, coarse=True) % (ensemble.communities + 1)
        return draws


class Step(NamedTuple):
    """The changes from one fit to the next. Vertices go by number."""

    moves: pd.DataFrame
    events: pd.DataFrame


def take_step(earlier: Snapshot, later: Snapshot) -> Step:
    """The moves and events between the two reported partitions, and the share of pairs of draws that bear each out."""
    ties = find_ties(earlier.labels, later.labels)
    movers = ties.shared[~ties.tied]
    witnesses = _witnesses(ties, earlier.labels, later.labels)
    by_event = witnesses.groupby(["event", "source", "target"], observed=True)
    events, voters = by_event.size().rename("size").reset_index(), by_event.ngroup().to_numpy()
    moved, happened, pairs = np.zeros(len(movers)), np.zeros(len(events)), 0
    if len(movers) or len(events):
        # Two fits with one seed must not meet draw for draw.
        first, second = earlier.draws(), later.draws()[::-1]
        pairs = max(len(first), len(second)) if len(first) and len(second) else 0
        for pair in range(pairs):
            before, after = earlier.spread(first[pair % len(first)]), later.spread(second[pair % len(second)])
            drawn = find_ties(before, after)
            # Without the last two, a vertex that is nowhere for sure would seem to move in nearly every pair.
            in_source, in_target = find_ties(before, earlier.labels), find_ties(after, later.labels)
            moved += ~_is_tied(drawn, movers) & _is_tied(in_source, movers) & _is_tied(in_target, movers)
            votes = np.bincount(voters, _bears_out(witnesses, drawn, before, after), len(events))
            happened += 2 * votes > events["size"].to_numpy()
    moves = pd.DataFrame({"vertex": movers, "source": earlier.labels[movers], "target": later.labels[movers]})
    total = pairs or np.nan
    return Step(moves.assign(probability=moved / total), events.assign(probability=happened / total))


def _is_tied(ties: Ties, vertices: np.ndarray) -> np.ndarray:
    return ties.tied[np.searchsorted(ties.shared, vertices)]


def _witnesses(ties: Ties, before: np.ndarray, after: np.ndarray) -> pd.DataFrame:
    """The vertices that take part in each event. In a split or a merge, each has a partner in the main piece."""
    kin = pd.DataFrame({"vertex": ties.shared, "source": ties.before, "target": ties.after, "size": ties.together})
    kin, parts = kin[ties.tied], []
    for event, labels, own, other in ("birth", after, "target", "source"), ("death", before, "source", "target"):
        present = np.flatnonzero(labels >= 0)
        present = present[np.bincount(labels[present])[labels[present]] >= FEWEST_MEMBERS]
        alone = present[~np.isin(labels[present], kin[own])]
        parts.append(pd.DataFrame({"event": event, "vertex": alone, own: labels[alone], other: NONE, "partner": NONE}))
    # The main piece of a community is the one that keeps its number, or else the largest.
    pieces = kin[kin["size"] >= FEWEST_MEMBERS].assign(kept=lambda rows: rows["source"] == rows["target"])
    pieces = pieces.sort_values(["kept", "size"], ascending=False, kind="stable")
    for event, whole, part in ("split", "source", "target"), ("merge", "target", "source"):
        is_main = pieces[part] == pieces.groupby(whole)[part].transform("first")
        main, others = pieces[is_main].sort_values(whole, kind="stable"), pieces[~is_main]
        starts, ends = (np.searchsorted(main[whole], others[whole], side) for side in ("left", "right"))
        partners = main["vertex"].to_numpy()[starts + np.arange(len(others)) % (ends - starts)]
        parts.append(others[["vertex", "source", "target"]].assign(event=event, partner=partners))
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame(columns | {"event": pd.Categorical(columns["event"], EVENTS)})


def _bears_out(witnesses: pd.DataFrame, drawn: Ties, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Whether each witness takes part in its event in this pair of draws too."""
    vertices, partners = witnesses["vertex"].to_numpy(), witnesses["partner"].to_numpy()
    were_together, are_together = before[vertices] == before[partners], after[vertices] == after[partners]
    born = ~np.isin(after[vertices], drawn.after[drawn.tied])
    died = ~np.isin(before[vertices], drawn.before[drawn.tied])
    outcomes = born, died, were_together & ~are_together, are_together & ~were_together
    return np.choose(witnesses["event"].array.codes, outcomes)
