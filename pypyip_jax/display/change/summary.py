"""Change over time in plain words."""

from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.display.methods import CITATION
from pypyip_jax.display.summary import printable
from pypyip_jax.display.text import counted, listed
from pypyip_jax.inference.problem import digest
from pypyip_jax.network.spellings import plain_spelling
from pypyip_jax.posterior.steps import EVENTS, MOST_PAIRS
from pypyip_jax.posterior.timeline import Timeline

SURE_MOVE, LIKELY_EVENT = 0.9, 0.5  # in probability
ROWS_SHOWN, TIMES_NAMED = 10, 5
EVENT_WORDS = {
    "birth": "{target} is born",
    "death": "{source} ends",
    "split": "{target} splits from {source}",
    "merge": "{source} merges into {target}",
}


def sure_moves(timeline: Timeline) -> pd.DataFrame:
    """The moves that the draws leave little doubt about."""
    return timeline.moves[lambda moves: moves["probability"] > SURE_MOVE]


def likely_events(timeline: Timeline) -> pd.DataFrame:
    """The events that most draws bear out, or for which there are no draws to ask."""
    return timeline.events[lambda events: ~(events["probability"] <= LIKELY_EVENT)]


def by_time(timeline: Timeline) -> pd.DataFrame:
    """A row for each time: its network, its fit, and the sure moves that led to it."""
    rows = [
        {
            "vertices": int(fit.network.linked.sum()),
            "edges": fit.network.facts["edges"],
            "communities": len(numbers),
            "model": fit.model,
            "draws": fit.record.run.drawn,
            "converged": fit.converged,
        }
        for fit, numbers in zip(timeline.fits.values(), timeline.numbers.values(), strict=True)
    ]
    moved = np.bincount(timeline.times.get_indexer(sure_moves(timeline)["time"]), minlength=len(rows))
    return pd.DataFrame(rows, timeline.times).assign(moves=moved)


def headline(timeline: Timeline) -> str:
    """How many communities, vertices and times there are."""
    communities = counted(len(timeline.sizes), "community", "communities")
    return f"{communities} among {len(timeline.vertices):,} vertices, over {len(timeline.fits):,} times"


def finding(timeline: Timeline) -> str:
    """How many moves and events there were, and how many of them are in doubt."""
    chances, events = timeline.moves["probability"], likely_events(timeline)
    sure, doubtful = int((chances > SURE_MOVE).sum()), int((chances <= SURE_MOVE).sum())
    unjudged, unlikely = int(chances.isna().sum()), len(timeline.events) - len(events)
    kinds = [counted(count, kind) for kind in EVENTS if (count := int((events["event"] == kind).sum()))]
    moves = [f"{sure:,} with a probability above {SURE_MOVE}"] * bool(sure or doubtful)
    moves += [f"{doubtful:,} in doubt"] * bool(doubtful) + [f"{unjudged:,} without draws to judge by"] * bool(unjudged)
    return (
        f"Moves of vertices: {', '.join(moves) or 'none'}. Events: {listed(kinds or ['none'])}"
        + f", apart from {unlikely:,} that most draws do not bear out" * bool(unlikely)
        + "."
    )


def cautions(timeline: Timeline) -> list[str]:
    """What limits the result, as sentences."""
    fits, numbers = timeline.fits, timeline.numbers
    found = {time: fit for time, fit in fits.items() if numbers[time]}
    by_sentence = {
        "No structure was found at {}, so there are no communities to follow there.": fits.keys() - found.keys(),
        "The run is unfinished at {}: repeat the call to resume it.": {t for t in fits if not fits[t].finished},
        "There are no draws at {}, so moves and events there have no probability.": {
            time for time, fit in found.items() if fit.converged is None
        },
        "The chains did not converge at {}, so changes there may be overstated. The fits' verdicts say more.": {
            time for time, fit in found.items() if fit.converged is False
        },
    }
    sentences = [sentence.format(_named(timeline, times)) for sentence, times in by_sentence.items() if times]
    if len(models := sorted({fit.model for fit in fits.values()})) > 1:
        sentences.append(f"The fits' models differ ({listed(models)}), which can look like change. Name one `model`.")
    return sentences


def _named(timeline: Timeline, times: set) -> str:
    if len(times) == len(timeline.fits):
        return "any time"
    names = [printable(plain_spelling(time)) for time in timeline.fits if time in times]
    shown = names[:TIMES_NAMED] + [f"{len(names) - TIMES_NAMED:,} more"] * (len(names) > TIMES_NAMED)
    return f"{'the times' if names[1:] else 'time'} {listed(shown)}"


def overview(timeline: Timeline) -> str:
    """The finding, the cautions, and the first events and moves, as text."""
    parts = ["\n".join([f"{headline(timeline)}.", finding(timeline), *cautions(timeline)])]
    if len(events := likely_events(timeline)):
        words = [EVENT_WORDS[row["event"]].format(**row) for row in events.head(ROWS_SHOWN).to_dict("records")]
        shown = events.head(ROWS_SHOWN).assign(community=words)
        parts.append(_table(shown[["time", "event", "community", "size", "probability"]], len(events)))
    if len(moves := sure_moves(timeline)):
        shown = moves.head(ROWS_SHOWN)
        parts.append(_table(shown.assign(vertex=list(map(printable, shown["vertex"]))), len(moves)))
    return "\n\n".join(parts)


def _table(shown: pd.DataFrame, total: int) -> str:
    shown = shown.assign(time=[printable(plain_spelling(time)) for time in shown["time"]])
    text = shown.to_string(index=False, na_rep="", float_format="{:.2f}".format)
    return text + f"\n... and {total - len(shown):,} more" * (total > len(shown))


def methods_paragraph(timeline: Timeline) -> str:
    """A methods paragraph for a paper about the tracking, then a blank line and the reference."""
    models = sorted({fit.model for fit in timeline.fits.values()})
    version = next(iter(timeline.fits.values())).record.versions.get("pypyip-jax", "")
    sentences = [
        f"We found the communities at each of {len(timeline.fits):,} times separately, with pypyip-jax {version} "
        f"(model: {listed(models)}), which is based on PYP-IP (Wang and Li, 2021).",
        "Communities at successive times were tied if their Jaccard index exceeded 1/3, or if one held over 2/3 of the "
        "other. A vertex moved if its two communities were not tied.",
    ]
    if any(fit.record.run.draws for fit in timeline.fits.values()):
        sentences.append(
            f"The probability of a move or an event is the share of up to {MOST_PAIRS} pairs of posterior draws, one "
            "from each time, that bear it out."
        )
    return f"{' '.join(sentences)}\n\n{CITATION}"


def fingerprint(timeline: Timeline) -> str:
    """A hash that two timelines share only if they follow the same chains at the same times."""
    return digest([(str(time), fit.record.fingerprint) for time, fit in timeline.fits.items()])


def facts(timeline: Timeline) -> dict[str, Any]:
    """The main figures, as summary.json holds them."""
    events, rows = likely_events(timeline)["event"], by_time(timeline).to_dict("records")
    return {
        "vertices": len(timeline.vertices),
        "communities": len(timeline.sizes),
        "moves": len(sure_moves(timeline)),
        "events": {kind: int((events == kind).sum()) for kind in EVENTS},
        "verdict": " ".join([finding(timeline), *cautions(timeline)]),
        "notes": list(timeline.notes),
        "times": [
            {"time": plain_spelling(time), **row, "seed": fit.record.run.settings.seed}
            for (time, fit), row in zip(timeline.fits.items(), rows, strict=True)
        ],
        "fingerprint": fingerprint(timeline),
    }
