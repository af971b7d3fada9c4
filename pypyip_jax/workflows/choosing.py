"""`model="auto"`: which model to fit, and why."""

from collections.abc import Callable, Sequence

import pandas as pd

from pypyip_jax.inference.problem import Problem
from pypyip_jax.inference.settings import Settings
from pypyip_jax.workflows import holdout

SHARE = 0.1


def preferred(ranking: pd.DataFrame) -> str:
    """The name of the model that `model="auto"` takes, from a ranking on held-out links.

    That is the affinity model, unless it finds no structure, or predicts more like no structure than like the paper's.
    The best predictor is often too fine a description: it spends communities on degrees and on chance overlaps.
    """
    gains, finds_structure = ranking["gain"], ranking.at["affinity", "communities"] > 1
    return "affinity" if finds_structure and gains["affinity"] > gains["paper"] / 2 else "paper"


def choose_model(problems: Sequence[Problem], settings: Settings, progress: Callable) -> tuple[str, str]:
    """Compare the models on held-out links, and return the name of the one chosen and the reason in words."""
    short = Settings(settings.seed, holdout.CHAINS, holdout.DRAWS, device=settings.device)
    try:
        trials = holdout.try_out(problems, short, SHARE, None, progress)
    except holdout.NothingToHideError:
        return "paper", "The paper's model was taken, because too few links can be held out to compare the models."
    ranking = holdout.rank({problem.likelihood.name: own for problem, own in zip(problems, trials, strict=True)})
    model, gains = preferred(ranking), ranking["gain"]
    figures = (
        f"on {ranking['links'].iloc[0]:,} held-out links the affinity model gains {gains['affinity']:.3f} nats a link "
        f"over no structure, and the paper's {gains['paper']:.3f}"
    )
    if ranking.at["affinity", "communities"] == 1:
        return model, f"The paper's model was chosen, because the affinity model finds no structure; {figures}."
    if model == "paper":
        return model, f"The paper's model was chosen: {figures}."
    if gains["affinity"] >= gains["paper"]:
        return model, f"The affinity model was chosen: {figures}."
    return model, f"The affinity model was chosen, as the simpler one that keeps most of the gain: {figures}."
