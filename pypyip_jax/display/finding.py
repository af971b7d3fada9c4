"""What a fit found, in plain words: how many communities, of what kind, and how many the draws hold."""

import numpy as np

from pypyip_jax.display.text import counted
from pypyip_jax.posterior.counting import PROBABILITY, Count, count_communities
from pypyip_jax.posterior.estimates import Estimates

LEAST_GROUP, LEAST_GROUP_SHARE = 5, 0.1  # of the vertices, for a group that the draws agree on to be worth a word


def finding(fit: Estimates) -> str:
    """How many communities there are and of what kind, how many the draws hold, and why the model was chosen."""
    sentences = [_communities_found(fit)]
    if count := count_communities(fit):
        sentences += [held_by_draws(count), _consensus_hint(fit, count)]
    return " ".join(filter(None, [*sentences, fit.record.choice]))


def _communities_found(fit: Estimates) -> str:
    ensemble, kind = fit.ensemble, fit.kind
    count, score = ensemble.communities, f"log posterior {ensemble.partition.log_posterior:z,.1f}"
    communities = counted(count, "community", "communities")
    if ensemble.is_cut:
        best = f"{ensemble.best_communities:,} (log posterior {ensemble.run.best.log_posterior:z,.1f})"
        return f"{communities} as asked, {kind} ({score}); the best partition has {best}."
    if ensemble.run.structure:
        return f"{communities}, {kind} ({score})" + (", in the best partition." if ensemble.run.draws else ".")
    if not ensemble.run.finished and ensemble.run.chains is None:
        return f"{communities} so far ({score}): the search was cut short before it found any structure."
    if ensemble.problem.held is not None:
        return (
            f"{communities} round the known labels ({score}), but no structure found: the links do not bear them out."
        )
    together = "for each side" if ensemble.problem.sides_apart else "for all"
    beaten = f"one community {together}"
    beaten = f"both {beaten} and one for each vertex" if ensemble.problem.likelihood.structureless(1) else beaten
    return f"{communities}: no structure found ({score}). No partition beats {beaten}."


def held_by_draws(count: Count, *, for_paper: bool = False) -> str:
    """The interval of the number of communities and the effective number, with any doubt about them, as sentences."""
    draws, be = ("The draws had", "was") if for_paper else ("Plausible partitions (the draws) have", "is")
    span = f"{count.lower:,} to " * (count.lower < count.upper) + counted(count.upper, "community", "communities")
    doubts = {
        "agreed": "",
        "too few draws": f", but there {be} too little sampling to be sure",
        "chains disagree": f", but the chains disagree{'d' * for_paper} on that number",
    }
    if count.support == "agreed":
        held = f"{draws} {span}, counting tiny ones ({PROBABILITY:.0%} interval)."
    else:
        held = f"{draws} roughly {span}, counting tiny ones{doubts[count.support]}."
    meaning = "the exponential of the entropy of the sizes" if for_paper else "which hardly counts tiny ones"
    typically = "typically" if count.effective_support == "agreed" else "roughly"
    doubt = doubts[count.effective_support] * (count.effective_support != count.support)
    return (
        f"{held} Their effective number, {meaning}, {be} {typically} {count.effective:,.1f} "
        f"({count.best_effective:,.1f} in the best partition){doubt}."
    )


def _consensus_hint(fit: Estimates, count: Count) -> str:
    """A sentence that points to the consensus, if the draws hold something that the best partition lacks."""
    ensemble = fit.ensemble
    if ensemble.is_cut:  # its consensus is not that of the best partition
        return ""
    if ensemble.run.structure or ensemble.problem.held is not None:
        hint = "The draws are unlike the best partition: `consensus` is the partition that agrees most with them."
        return hint * count.unlike_best
    # Similar partitions can outweigh no structure together, though none does alone.
    sizes = fit.consensus.value_counts().to_numpy(int)
    groups = np.count_nonzero(sizes >= max(LEAST_GROUP, LEAST_GROUP_SHARE * sizes.sum()))
    if groups > ensemble.communities:
        return f"The draws agree on {groups} large groups, so there may be faint structure: see `consensus`."
    return "The draws agree on no further large group." * count.unlike_best
