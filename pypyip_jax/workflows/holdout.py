"""Hide some links, and see how well a fit of the others predicts them."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy  # which loads the slow `stats` only when it is used
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.inference.problem import Problem
from pypyip_jax.inference.record import Record
from pypyip_jax.inference.run import Monitor, Runner, with_defaults
from pypyip_jax.inference.settings import Settings
from pypyip_jax.network.network import Network
from pypyip_jax.options import whole_number
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.links import LinkScorer
from pypyip_jax.workflows.choosing import choose

CHAINS, DRAWS = 2, 60
WANTED_TEST_LINKS, MOST_SPLITS = 1000, 10
MOST_TEST_LINKS = 200_000  # of one split
MOST_TRIES = 100


class NothingToHideError(InputError):
    """The network is too small or too sparse for any links to be held out."""


class Split(NamedTuple):
    """A network divided into training links and test pairs. Pairs are 2 × links, by vertex number."""

    training: Network
    hidden: np.ndarray  # those whose ends both keep a link
    absent: np.ndarray  # as many random pairs of such vertices that are no link


class Trial(NamedTuple):
    """How well one model, fitted to one split, predicts the hidden links."""

    log_chances: np.ndarray  # of each hidden link: log p(tail given head), averaged over its ends
    gain: float  # in their mean, over one community for all
    auc: float
    communities: int


def try_out(
    problems: Sequence[Problem],
    settings: Settings,
    share: float,
    splits: int | None,
    progress: Callable,
    *,
    choosing: bool = False,
) -> list[list[Trial]]:
    """Fit each problem to the same splits of their one network, and return each problem's trials.

    If `choosing`, each split's model is chosen as `model="auto"` does.
    """
    network = problems[0].network
    if not 0 < share <= 0.5:
        raise InputError(f"`share` is above 0 and at most 0.5, not {share!r}.")
    usual = min(math.ceil(WANTED_TEST_LINKS / max(share * network.facts["edges"], 1)), MOST_SPLITS)
    count = usual if splits is None else whole_number("splits", splits, 1)
    trials: list[list[Trial]] = [[] for _ in problems]
    with progress("held-out", count * len(problems)) as advance:
        for number in range(count):
            split = split_links(network, share, settings.seed, number)
            for problem, own in zip(problems, trials, strict=True):
                own += (
                    [_trial(problem.on(split.training), settings, split, choosing=choosing)]
                    if split.hidden.size
                    else []
                )
                advance(1)
    if sum(len(trial.log_chances) for trial in trials[0]) < 2:
        raise NothingToHideError("Too few links can be hidden with both ends keeping another, so none can be judged.")
    return trials


def by_split(trials: list[Trial]) -> pd.DataFrame:
    """A table of the trials' scores, with one row for each split."""
    rows = [
        (trial.auc, trial.log_chances.mean(), trial.gain, len(trial.log_chances), trial.communities) for trial in trials
    ]
    return pd.DataFrame(rows, columns=["auc", "log_probability", "gain", "links", "communities"]).rename_axis("split")


def rank(trials: dict[str, list[Trial]]) -> pd.DataFrame:
    """A table of the models' held-out scores, best first.

    `difference` is from the best, link by link, so its error is the one that tells models apart.
    """
    links = pd.DataFrame({model: np.concatenate([each.log_chances for each in own]) for model, own in trials.items()})
    differences = links.sub(links[links.mean().idxmax()], axis=0)
    splits = {model: by_split(own) for model, own in trials.items()}
    table = {
        "log_probability": links.mean(),
        "standard_error": links.sem(),
        "difference": differences.mean(),
        "difference_error": differences.sem(),
        **pd.DataFrame({model: own[["gain", "auc"]].mean() for model, own in splits.items()}).T,
        "communities": pd.Series({model: own["communities"].median() for model, own in splits.items()}),
        "links": len(links),
    }
    return pd.DataFrame(table).sort_values("log_probability", ascending=False, kind="stable").rename_axis("model")


def split_links(network: Network, share: float, seed: int, number: int) -> Split:
    """Hide a `share` of the links, as split `number` of this seed.

    The first 1 / `share` splits hide different links. A pair is hidden in every layer.
    """
    links = network.pairs()
    pairs = np.stack(links.nonzero())
    pairs = pairs[:, pairs[0] != pairs[1]]
    shuffle, fold = divmod(number, int(1 / share))
    count = round(share * pairs.shape[1])
    order = np.random.default_rng([seed, shuffle]).permutation(pairs.shape[1])
    hidden = pairs[:, np.roll(order, -fold * count)[:count]]
    mask = sparse.csr_array((np.ones(count, bool), tuple(hidden)), links.shape)
    layers = {name: left for name, layer in network.layers.items() if (left := layer - layer.multiply(mask)).nnz}
    training = dataclasses.replace(network, layers=layers)
    hidden = hidden[:, training.linked[hidden].all(axis=0)][:, :MOST_TEST_LINKS]
    generator = np.random.default_rng([seed, number, 1])
    return Split(training, hidden, _non_links(training, links, hidden.shape[1], generator))


def _trial(problem: Problem, settings: Settings, split: Split, *, choosing: bool) -> Trial:
    """Fit a split's training links with the quick search and short chains, and score its hidden links."""
    runner = Runner(problem, settings._replace(draws=0))
    runner = choose(runner, Monitor()) if choosing else runner
    problem = runner.problem
    runner.go(Monitor())
    runner.settings = with_defaults(settings, runner.backend)
    runner.go(Monitor())
    run = runner.so_far()
    assert run is not None
    ensemble = Ensemble(Record(problem, run, "", {}))
    scorer, hidden, absent = LinkScorer(ensemble), split.hidden.shape[1], split.absent.shape[1]
    ranks = scipy.stats.rankdata(scorer.score(*np.hstack([split.hidden, split.absent])))
    auc = (ranks[:hidden].mean() - (hidden + 1) / 2) / absent if absent else np.nan
    plain = LinkScorer(Ensemble(Record(problem, run._replace(best=runner.together, chains=None), "", {})))
    own, without = (np.log(each.chances(*split.hidden)).mean(axis=0) for each in (scorer, plain))
    return Trial(own, (own - without).mean(), auc, ensemble.communities)


def _non_links(network: Network, links: sparse.csr_array, count: int, generator: np.random.Generator) -> np.ndarray:
    """Up to `count` random pairs that are no link, among vertices that have one. In two-mode data they cross sides."""
    sides = np.zeros(len(network.names), bool) if network.second_side is None else network.second_side
    ends = [np.flatnonzero(network.linked & ~sides), np.flatnonzero(network.linked & (sides | (not network.two_mode)))]
    found = np.zeros((2, 0), int)
    for _ in range(MOST_TRIES):
        if found.shape[1] >= count:
            break
        pairs = np.stack([generator.choice(end, count) for end in ends])
        pairs = pairs if network.directed else np.sort(pairs, axis=0)
        found = np.hstack([found, pairs[:, (pairs[0] != pairs[1]) & ~links[*pairs]]])
    return found[:, :count]
