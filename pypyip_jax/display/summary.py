"""A fit in plain words."""

from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.display.finding import finding
from pypyip_jax.display.verdict import grade_table, verdict
from pypyip_jax.network.lookup import bare_names
from pypyip_jax.posterior.counting import count_communities
from pypyip_jax.posterior.estimates import Estimates
from pypyip_jax.posterior.grades import trusted_communities
from pypyip_jax.posterior.levels import as_levels, find_jumps
from pypyip_jax.posterior.linkage import MOST_COMMUNITIES, Linkage, Wiring

COMMUNITIES_SHOWN = 10
MEMBERS_SHOWN = 4
LEVELS_SHOWN = 3
FINE_GRAINED = 20  # communities
# Up to these sizes, printing looks for levels.
QUICK_COMMUNITIES, QUICK_VERTICES, QUICK_ARCS = 2_500, 200_000, 2_000_000
LONGEST_NAME, LONGEST_LINE = 24, 600


def facts(fit: Estimates) -> dict[str, Any]:
    """The fit's main figures, settings and timings, as summary.json holds them."""
    run, count = fit.record.run, count_communities(fit)
    enriched = fit.communities["enriched"] if len(fit.network.attributes.columns) else {}
    return {
        **fit.network.facts,
        **{name: value for name, value in run.settings._asdict().items() if name != "most_draws"},
        "model": fit.model,
        "communities": fit.ensemble.communities,
        "communities_in_draws": count and count._asdict(),
        "kind": fit.kind,
        "log_posterior": fit.log_posterior,
        "best_log_posterior": run.best.log_posterior,
        "structure_found": fit.structure_found,
        "converged": fit.converged,
        "finished": fit.finished,
        "verdict": f"{finding(fit)}\n{verdict(fit)}",
        "grades": _as_json(grade_table(fit.ensemble)),
        "trusted_communities": trusted_communities(fit.ensemble),
        "attributes": fit.network.attributes.columns.tolist(),
        "enriched": {str(label): text for label, text in enriched.items() if text},
        "hyperparameters": dict(fit.hyperparameters),
        "diagnostics": _as_json(fit.diagnostics) if run.draws else None,
        "draws": run.drawn,
        "timings": {stage: round(seconds, 3) for stage, seconds in run.seconds.items()},
        "device": run.device,
        "versions": dict(fit.record.versions),
        "fingerprint": fit.record.fingerprint,
    }


def _as_json(table: pd.DataFrame) -> dict:
    return table.replace([np.nan, np.inf], None).to_dict("index")


def overview(fit: Estimates) -> str:
    """The network, the finding, the verdict and the largest communities, as text."""
    notes = (printable(note, LONGEST_LINE) for note in fit.network.attribute_notes)
    lines = repr(fit.network).splitlines()[0], *notes, finding(fit), broader_levels(fit), str(verdict(fit))
    return "\n".join(filter(None, lines)) + f"\n\n{community_table(fit)}"


def broader_levels(fit: Estimates) -> str:
    """A sentence that offers fewer communities, if the best partition has broader levels or is fine-grained."""
    ensemble, problem = fit.ensemble, fit.record.problem
    if ensemble.is_cut or not ensemble.run.structure or ensemble.communities < 3:
        return ""
    arcs = problem.evidence.matrix
    if ensemble.communities > QUICK_COMMUNITIES or arcs.shape[0] > QUICK_VERTICES or arcs.nnz > QUICK_ARCS:
        offer = "For fewer, broader communities, `cut(n)` (--communities n) gives n"
        can_list = ensemble.communities <= MOST_COMMUNITIES
        offer += ", and `hierarchy.levels` lists any clear levels." if can_list else "."
    elif levels := as_levels(find_jumps(Linkage(Wiring(problem), ensemble.labels))).index[:LEVELS_SHOWN].tolist():
        others = f", or into {' or '.join(f'{level:,}' for level in levels[1:])}" if levels[1:] else ""
        return (
            f"The communities fall into {levels[0]:,} broader groups{others}: "
            f"`cut({levels[0]})` (--communities {levels[0]}) gives {'the first' if others else 'those'}."
        )
    else:
        offer = "No broader level stands out, but `cut(n)` (--communities n) joins the communities into n groups."
    return offer if ensemble.communities > FINE_GRAINED else ""


def community_table(fit: Estimates) -> str:
    """The largest communities, each with its best-linked members, by side, and what is enriched in it."""
    problem, network, communities = fit.record.problem, fit.network, fit.communities
    degrees = pd.Series(problem.by_vertex(np.diff(problem.evidence.matrix.indptr)), bare_names(network))
    labels = problem.by_vertex(fit.ensemble.labels)

    def best_linked(members: np.ndarray) -> str:
        return ", ".join(printable(name) for name in degrees[members].nlargest(MEMBERS_SHOWN).index)

    lines = ["community     size  confidence  links    best-linked members"]
    for community, row in communities.head(COMMUNITIES_SHOWN).iterrows():
        members = labels == community
        if network.second_side is None:
            parts = [best_linked(members)]
        else:
            by_side = zip(network.sides, (members & ~network.second_side, members & network.second_side), strict=True)
            parts = [f"{printable(side)} ({own.sum():,}): {best_linked(own)}" for side, own in by_side if own.any()]
        if enriched := row.get("enriched"):
            parts.append(f"enriched in {printable(enriched, LONGEST_LINE)}")
        sureness = "" if np.isnan(row["confidence"]) else f"{row['confidence']:.2f}"
        start = f"{community:>9} {row['size']:>8,} {sureness:>11}  {row['links']:<7}  "
        lines += [start + parts[0], *(" " * len(start) + part for part in parts[1:])]
    if (more := len(communities) - COMMUNITIES_SHOWN) > 0:
        lines.append(f"... and {more:,} more")
    return "\n".join(lines)


def printable(name: object, longest: int = LONGEST_NAME) -> str:
    """A name that is short, and cannot steer the terminal."""
    text = "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(name))
    return text if len(text) <= longest else text[: longest - 3] + "..."
