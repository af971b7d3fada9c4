"""What was done, as a paragraph for a paper."""

from typing import Any

from pypyip_jax.display.finding import held_by_draws
from pypyip_jax.display.text import counted, listed, symbol
from pypyip_jax.display.verdict import grades_for_paper
from pypyip_jax.inference.encoding import encode_prior
from pypyip_jax.posterior.counting import count_communities
from pypyip_jax.posterior.diagnostics import LEAST_ESS, MOST_R_HAT
from pypyip_jax.posterior.estimates import Estimates

CITATION = (
    "Wang, J. and Li, K. (2021). Pitman–Yor process mixture model for community structure exploration "
    "considering latent interaction patterns. Chinese Physics B, 30(12)."
)
AS_IN_PAPER = {"Exponential(1)": "Gamma(1, 1)", "UnitUniform()": "Beta(1, 1)"}
KERNELS = {"slice": "slice sampling", "nuts": "the No-U-Turn sampler", "hmc": "Hamiltonian Monte Carlo"}
SCOUTING = (
    "During its warm-up each chain, on its own, sought modes of greater posterior mass, and learned proposals for "
    "Metropolis–Hastings jumps between modes, which were then held fixed."
)
EVIDENCE = {"both": "sends and receives", "out": "sends", "in": "receives"}


def methods_paragraph(fit: Estimates) -> str:
    """A methods paragraph for a paper about this fit, then a blank line and the reference."""
    sentences = [*_data_and_model(fit), *_inference(fit), *_result(fit)]
    return f"{' '.join(filter(None, sentences))}\n\n{CITATION}"


def _data_and_model(fit: Estimates) -> list[str]:
    problem, network, facts = fit.record.problem, fit.network, fit.network.facts
    kind = ("a directed" if network.directed else "an undirected") + " two-mode" * network.two_mode
    sentences = [
        f"We analysed {kind} network of {counted(facts['vertices'], 'vertex', 'vertices')} and "
        f"{counted(facts['edges'], 'edge')}"
        + f" in {facts['layers']:,} layers" * (facts["layers"] > 1)
        + " with "
        + "a model based on " * bool(problem.likelihood.description)
        + "PYP-IP (Wang and Li, 2021), a Pitman–Yor process mixture that groups vertices by whom they link to "
        "and infers the number of communities."
    ]
    sentences += filter(None, [problem.likelihood.description, fit.record.choice])
    if network.directed:
        sentences.append(f"The evidence for a vertex was the links that it {EVIDENCE[problem.direction]}.")
    if network.weighted and problem.weight_as == "counts":
        sentences.append("Weights were taken as counts of repeated links.")
    elif network.weighted:
        sentences.append(
            "Positive weights were classed as weak or strong at their median, and any negative ones apart."
        )
        if (classes := max(map(len, problem.evidence.boundaries))) > 1:
            sentences.append(f"The strong ones formed {classes} classes, by halving the strongest again and again.")
    if left_out := int(fit.labels.isna().sum()):
        sentences.append(f"We gave no community to {counted(left_out, 'vertex', 'vertices')} without evidence.")
    if problem.held is not None:
        sentences.append(f"We held {counted(int((problem.held >= 0).sum()), 'vertex', 'vertices')} at known labels.")
    if problem.sides_apart:
        sentences.append("No community could mix the two sides.")
    priors = [_prior(symbol(name, problem.likelihood), prior) for name, prior in problem.priors.by_name().items()]
    return [*sentences, f"The priors were {listed(priors)}."]


def _prior(name: str, prior: Any) -> str:
    encoded = encode_prior(prior)
    text = _written(encoded)
    return f"{name} {'~' if isinstance(encoded, dict) else '='} {AS_IN_PAPER.get(text, text)}"


def _written(encoded: Any) -> str:
    if not isinstance(encoded, dict):
        return f"{encoded:g}" if isinstance(encoded, float) else str(encoded)
    arguments = [_written(part) for part in encoded.get("arguments", {}).values() if part is not None]
    return encoded.get("unsaved") or f"{encoded['class']}({', '.join(arguments)})"


def _inference(fit: Estimates) -> list[str]:
    run, settings = fit.record.run, fit.record.run.settings
    start = "at random" if settings.start == "random" else "from a search for the most probable partition"
    if run.draws is None:
        sentences = [
            "We searched for the most probable partition and drew no samples, so uncertainty was not measured."
        ]
    else:
        sentences = [
            f"We ran {counted(settings.chains or 0, 'chain')} of collapsed Gibbs sampling{_moves(fit)}, "
            f"each started {start}, and kept {counted(run.draws.length, 'draw')} of each after "
            f"{counted(settings.warmup or 0, 'warm-up sweep')}.",
            SCOUTING * _has_scouted(fit),
            "The number of draws was set by the diagnostics, up to a cap." * bool(settings.most_draws),
            f"Hyperparameters were updated by {KERNELS[settings.hyperparameter_kernel]}.",
            _convergence(fit),
            grades_for_paper(fit.ensemble),
        ]
    if fit.record.problem.start is not None:
        sentences.append("The search began from a given partition.")
    return sentences + ["The run was stopped before its end."] * (not fit.finished)


def _moves(fit: Estimates) -> str:
    clusters = " and Swendsen–Wang" * fit.record.problem.likelihood.links_inward
    return f" with split-merge{clusters} moves" * fit.record.run.settings.split_merge


def _has_scouted(fit: Estimates) -> bool:
    return fit.record.run.chains is not None and "atlas.scores" in fit.record.run.chains.state


def _convergence(fit: Estimates) -> str:
    if not fit.ensemble.convergence.judged:
        return "That is too little to judge convergence."
    r_hat, ess = fit.diagnostics["r_hat"].max(), fit.diagnostics["ess_bulk"].min()
    figures = f"largest R-hat {r_hat:.3f}, smallest bulk ESS {ess:,.0f}"
    return (
        f"The chains {'met' if fit.converged else 'did not meet'} our criteria for convergence, which were an R-hat of "
        f"at most {MOST_R_HAT}, an ESS of at least {LEAST_ESS}, and agreement on the partition ({figures})."
    )


def _result(fit: Estimates) -> list[str]:
    count = counted(fit.ensemble.communities, "community", "communities")
    if fit.ensemble.is_cut:
        best = fit.record.run.best
        found = (
            f"The best partition found had {counted(fit.ensemble.best_communities, 'community', 'communities')} "
            f"(log posterior {best.log_posterior:z,.1f}). We cut its hierarchy at {count} and reassigned the vertices, "
            f"and report that partition (log posterior {fit.log_posterior:z,.1f})."
        )
    elif fit.structure_found:
        found = f"We report the best partition found, with {count} (log posterior {fit.log_posterior:z,.1f})."
    else:
        found = "No partition found was more probable than having no structure."
    sure = []
    if in_draws := count_communities(fit):
        sure = [
            held_by_draws(in_draws, for_paper=True),
            "The best partition was thus unlike a typical draw." * in_draws.unlike_best,
            "A vertex's confidence is the share of draws that place it in its community.",
        ]
    versions = ", ".join(f"{name} {version}" for name, version in fit.record.versions.items())
    return [found, *sure, f"The seed was {fit.record.run.settings.seed} ({versions}; device {fit.record.run.device})."]
