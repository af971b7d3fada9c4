"""Fits made by hand, whose draws a test chooses."""

import numpy as np
from scipy import stats

import pypyip_jax as pp
from pypyip_jax.inference.draws import Draws
from pypyip_jax.inference.problem import pose
from pypyip_jax.inference.record import Chains, Partition, Record, Run
from pypyip_jax.inference.settings import Settings
from pypyip_jax.model import Hyperparameters
from tests import oracle
from tests.models import likelihood_for


def made_up(network, best, draws=None, *, beta=0.5, beta_in=None, mu=None, traces=None, structure=True, **options):
    """`draws` is chains × draws × vertices. Unless given, the traces are flat noise, and the hyperparameters fixed.

    `mu` is one value, or one for each kind of link.
    """
    own = {"mu": mu} if mu is not None else {"beta": beta} | ({} if beta_in is None else {"beta_in": beta_in})
    [problem] = pose(network, [likelihood_for(own)], **options)
    if mu is not None:
        names = problem.likelihood.hyperparameters
        own = dict(zip(names, np.broadcast_to(mu, len(names)).tolist(), strict=True))
    hyperparameters, chains, shape = Hyperparameters(1.0, 0.1, **own), None, (1, 0)
    if draws is not None:
        draws = np.asarray(draws, np.int32)
        shape, noise = draws.shape[:2], np.random.default_rng(0).normal(-100, size=draws.shape[:2])
        fixed = {name: np.full(shape, value) for name, value in hyperparameters.by_name().items()}
        usual = fixed | {"lp": noise, "total_log_likelihood": noise, "communities": draws.max(axis=2) + 1}
        sizes = np.apply_along_axis(np.bincount, 2, draws, minlength=draws.max() + 1)
        usual["effective_communities"] = np.exp(stats.entropy(sizes, axis=2))
        chains = Chains(shape[1], {}, np.zeros(len(draws)), Draws(usual | (traces or {}), draws, draws[:, 0], shape[1]))
    partition = Partition(np.asarray(best), hyperparameters, 0.0)
    run = Run(Settings(0, *shape, warmup=0), partition, structure, False, None, chains, "cpu", {})
    return pp.Fit(Record(problem, run, "", {}))


def patterns_by_hand(matrix, labels, beta, beta_in=None):
    """η for a square matrix."""
    members = np.arange(max(labels) + 1)[:, None] == labels
    weights = members @ matrix + np.where(members, beta_in or beta, beta)
    return weights / weights.sum(axis=1, keepdims=True)


def poisson_fit(counts, rates):
    """The p-value of independent Poisson counts: of their sum, and of how it is shared out."""
    total = stats.poisson(rates.sum())
    of_sum = 2 * min(total.cdf(counts.sum()), total.sf(counts.sum() - 1))
    return 2 * min(of_sum, oracle.goodness_of_fit(counts.ravel(), rates.ravel() / rates.sum()))
