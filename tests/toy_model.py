"""A model that the package has never heard of, written against its public interface."""

import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.scipy.special import gammaln
from scipy import special

from pypyip_jax.model import Hyperparameter, SumsLikelihood


class DenseGroups(SumsLikelihood):
    """Arcs are Poisson, at a rate times what the degrees predict.

    The rate is `background` between communities. Inside each it has an Exponential(1) prior, and is integrated out.
    """

    hyperparameters = {"background": Hyperparameter(dist.Beta(1.0, 2.0), start=0.3)}  # noqa: RUF012

    def vertex_sums(self, arcs):
        return arcs.degrees[:, None] ** 2

    def power(self, columns):
        return columns.power

    def log_community(self, community, network, hyperparameters):
        expected = _expected(community, network)
        integrated = gammaln(community.inner + 1) - (community.inner + 1) * jnp.log1p(expected)
        return integrated - _log_poisson(community.inner, expected, hyperparameters.background)

    def log_constant(self, network, hyperparameters):
        return _log_poisson(network.inner, _expected(network, network), hyperparameters.background)

    def concentrations(self, hyperparameters):
        return 0.1, 0.1 * hyperparameters.background


def _expected(community, network):
    return (community.arcs**2 - community.sums[..., 0]) / network.arcs


def _log_poisson(arcs, expected, rate):
    return arcs * jnp.log(rate) - rate * expected


def by_hand(matrix, labels, background, own_columns, power):
    """The same log-likelihood, pair by pair."""
    labels, degrees = np.asarray(labels), matrix.sum(axis=1)
    others = 1 - np.eye(len(matrix))
    arcs, expected = matrix[:, own_columns].sum(axis=2) * others, np.outer(degrees, degrees) / degrees.sum() * others
    between = labels[:, None] != labels
    total = arcs[between].sum() * np.log(background) - background * expected[between].sum()
    for members in np.unique(labels)[:, None] == labels:
        inner, exposure = members @ arcs @ members, members @ expected @ members
        total += special.gammaln(inner + 1) - (inner + 1) * np.log1p(exposure)
    return power * total
