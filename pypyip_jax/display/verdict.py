"""Whether a fit can be trusted, part by part, and what would help, in plain words."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.display.text import counted, listed, symbol
from pypyip_jax.posterior.diagnostics import LEAST_ESS, MOST_R_HAT
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.estimates import Estimates
from pypyip_jax.posterior.grades import COUNTS, PARTS, ROUGH_R_HAT, can_grade, grade_parts, sampled_hyperparameters

NAMES = ("the large communities", "each vertex's confidence", "the number of communities", "the hyperparameters")
SUBJECTS = dict(zip(PARTS, NAMES, strict=True))
COUNT_NAMES = dict(zip(COUNTS, ("the number", "the effective number"), strict=True))
LABELS_LISTED = 8
QUICK_VERTICES = 50_000  # up to which printing looks for modes
EXTEND = "`extend()` (pypyip extend)"


class Verdict(NamedTuple):
    """The parts of a verdict, which text and pages lay out in their own ways."""

    head: str
    rows: list[tuple[str, str, str]]  # subject, grade and reason; none if the head says it all
    advice: str

    def __str__(self) -> str:
        rows = [f"- {subject}: {level}. {reason}" for subject, level, reason in self.rows]
        if not rows:
            return f"{self.head} {self.advice}".strip()
        return "\n".join([self.head, "What can be trusted:", *rows, self.advice]).strip()


def verdict(fit: Estimates) -> Verdict:
    """Whether the chains converged, which results stand, and what to do next."""
    ensemble = fit.ensemble
    unfinished = "" if ensemble.run.finished else f"The run is unfinished: {EXTEND} resumes it."
    if ensemble.run.draws is None:
        return Verdict(ensemble.why_no_draws, [], unfinished)
    convergence, (chains, draws) = ensemble.convergence, ensemble.draws.traces["lp"].shape
    run, table = f"{counted(chains, 'chain')} of {counted(draws, 'draw')}", convergence.table
    if not convergence.judged:
        head = f"Too little to judge convergence: {run}. Run at least 2 chains of a few hundred draws."
        return Verdict(head, [], unfinished)

    figures = f"{run}; largest R-hat {table['r_hat'].max():.3f}, smallest ESS {table['ess_bulk'].min():,.0f}"
    if convergence.converged:
        head, advice = f"Converged: {figures}.", unfinished
    else:
        head = f"Not converged: {figures} (wanted: {MOST_R_HAT} or less, and {LEAST_ESS} or more)."
        advice = " ".join(filter(None, [unfinished or _whether_to_extend(ensemble), _modes_hint(fit)]))
    if not can_grade(ensemble):
        return Verdict(f"{head} There are too few draws to say which results stand.", [], advice)
    grades = grade_table(ensemble).query("trusted != 'unknown'")
    if (grades["trusted"] == "yes").all():
        stand = f"{listed([SUBJECTS[part] for part in grades.index])} can be trusted"
        if convergence.converged:
            return Verdict(f"{head} {stand.capitalize()}.", [], advice)
        return Verdict(f"{head} Only the log-likelihood falls short: {stand}.", [], advice)
    rows = [(SUBJECTS[part].capitalize(), row["trusted"], row["reason"]) for part, row in grades.iterrows()]
    return Verdict(head, rows, advice)


def grade_table(ensemble: Ensemble) -> pd.DataFrame:
    """A row for each part of the result: whether it is `trusted`, the figures behind that, and the `reason`."""
    grades = grade_parts(ensemble)
    table = pd.DataFrame(list(grades.values()), pd.Index(grades, name="part"))
    if ensemble.run.draws is None:
        return table.assign(reason=ensemble.why_no_draws)
    if not can_grade(ensemble):
        return table.assign(reason="There are too few chains or draws to tell.")
    hyperparameters = {name: symbol(name, ensemble.problem.likelihood) for name in sampled_hyperparameters(ensemble)}
    reasons = [
        "No structure was found." if grades["large_communities"].trusted == "unknown" else _on_communities(ensemble),
        _on_confidence(ensemble),
        _on_traces(ensemble, COUNT_NAMES),
        _on_traces(ensemble, hyperparameters) if hyperparameters else "All are fixed.",
    ]
    return table.assign(reason=reasons)


def grades_for_paper(ensemble: Ensemble) -> str:
    """The grades as a sentence of a methods paragraph; empty if there are none."""
    grades = grade_parts(ensemble)
    clauses = [
        f"{words} {listed(subjects)}"
        for level, words in (("yes", "supported"), ("partly", "partly supported"), ("no", "gave no support to"))
        if (subjects := [SUBJECTS[part] for part, grade in grades.items() if grade.trusted == level])
    ]
    return f"Comparison of the chains {'; it '.join(clauses)}." if clauses else ""


def _on_communities(ensemble: Ensemble) -> str:
    agreement = ensemble.agreement
    large, standing = len(agreement.contested), agreement.standing
    if large == 1:
        those = "the largest"
    else:
        those = ("both" if large == 2 else f"all {large}") if large == ensemble.communities else f"the {large} largest"
    if len(standing) == large:
        return f"Every chain finds {those}."
    faults = ["the chains differ on"] * bool(agreement.contested.any())
    faults += ["the draws do not bear out"] * bool((agreement.faint & ~agreement.contested).any())
    fault = ", or ".join(faults) + "," * (len(faults) > 1)
    if not len(standing):
        return f"{fault.capitalize()} {those}."
    # Whichever list is shorter is the more use.
    if len(others := np.setdiff1d(np.arange(large), standing)) < len(standing):
        return f"Every chain finds {len(standing)} of the {large} largest; {fault} {_communities(others)}."
    return f"Of the {large} largest, every chain finds {_communities(standing)}; {fault} the rest."


def _communities(labels: np.ndarray) -> str:
    more = [f"{len(labels) - LABELS_LISTED} more (see `trusted_communities`)"] * (len(labels) > LABELS_LISTED)
    return f"communit{'y' if len(labels) == 1 else 'ies'} {listed([*map(str, labels[:LABELS_LISTED]), *more])}"


def _on_confidence(ensemble: Ensemble) -> str:
    unsettled = ensemble.agreement.unsettled
    if unsettled.any():
        return f"The chains agree on {(~unsettled).sum():,} of {len(unsettled):,} vertices; `unsettled` lists the rest."
    if ensemble.convergence.partitions_agree:
        return "The chains agree on every vertex."
    return "The chains differ much on no vertex's confidence, but their partitions differ."


def _on_traces(ensemble: Ensemble, names: dict[str, str]) -> str:
    """On which of these traces the chains agree, and on which not. `names` has the words for each."""
    convergence = ensemble.convergence

    def verb(name: str) -> str:
        if name in convergence.differing:
            return "differ on" if convergence.table.at[name, "r_hat"] > ROUGH_R_HAT else "differ a little on"
        return "are too short to judge" if name in convergence.failing else "agree on"

    groups: dict[str, list[str]] = {}
    for name, words in names.items():
        groups.setdefault(verb(name), []).append(words)
    clauses = [f"{verb} {listed(group)}" for verb, group in groups.items()]
    return f"The chains {'; they '.join(clauses)}."


def _whether_to_extend(ensemble: Ensemble) -> str:
    if ensemble.convergence.improving:
        return f"More draws should help: use {EXTEND}, or ask for `until_converged`."
    return "The chains keep apart, so more draws are unlikely to help."


def _modes_hint(fit: Estimates) -> str:
    """A sentence that points to `modes`, if the chains differ on some vertices and it has alternatives to show."""
    ensemble = fit.ensemble
    if not can_grade(ensemble) or len(ensemble.labels) > QUICK_VERTICES:
        return ""
    if ensemble.convergence.partitions_agree and not ensemble.agreement.unsettled.any():
        return ""
    count = len(fit.modes.table)
    return f"`modes` shows {count} competing partitions." * (count > 1)
