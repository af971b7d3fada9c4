"""`compare` and `evaluate_links`: judge fits by links that they have not seen."""

import functools
from typing import Any, Literal

import pandas as pd

from pypyip_jax.display.progress import progress_bar
from pypyip_jax.inference.problem import pose
from pypyip_jax.inference.settings import Settings
from pypyip_jax.model.catalogue import MODELS, as_likelihood
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.workflows import holdout
from pypyip_jax.workflows.choosing import preferred


def evaluate_links(
    network: Any,
    *,
    model: str | Likelihood = "paper",
    share: float = 0.1,
    splits: int | None = 5,
    seed: int = 0,
    chains: int = 4,
    draws: int = 100,
    device: Literal["cpu", "gpu"] | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Hide a `share` of the links, fit the rest with short chains, and score the hidden ones; one row for each split.

    `auc` is the chance that a hidden link outscores a random pair that is no link, and `log_probability` the mean
    log chance of a hidden link's tail given its head; `gain` is its excess over one community for all.
    `options` are those of `fit` for the model and for reading.
    """
    [problem] = pose(network, [as_likelihood(model)], evaluate_links, **options)
    settings = Settings(seed, chains, draws, device=device).checked()
    trials = holdout.try_out([problem], settings, share, splits, functools.partial(progress_bar, show=progress))
    return holdout.by_split(trials[0])


def compare(
    network: Any,
    *,
    share: float = 0.1,
    splits: int | None = None,
    seed: int = 0,
    chains: int = holdout.CHAINS,
    draws: int = holdout.DRAWS,
    device: Literal["cpu", "gpu"] | None = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Rank the models, best first, by the mean log probability of held-out links, with standard errors.

    Their log posteriors are on different scales, and cannot be compared. The arguments are those of
    `evaluate_links`; by default smaller networks get more splits, from 1 to 10. `auto` marks the
    choice of `model="auto"`.
    """
    problems = pose(network, list(MODELS.values()), compare, **options)
    settings = Settings(seed, chains, draws, device=device).checked()
    trials = holdout.try_out(problems, settings, share, splits, functools.partial(progress_bar, show=progress))
    ranking = holdout.rank(dict(zip(MODELS, trials, strict=True)))
    return ranking.assign(auto=ranking.index == preferred(ranking))
