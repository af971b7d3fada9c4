"""Change over time made by hand, whose partitions and draws a test chooses."""

import numpy as np

import pypyip_jax as pp
from tests.fits import made_up


def fit_of(labels, draws=None, names=None, **options):
    """A fit of a ring through the vertices whose label is not −1. Unless given, all draws are the best partition."""
    labels = np.asarray(labels)
    present = np.flatnonzero(labels >= 0)
    own = [f"v{vertex:03}" if names is None else names[vertex] for vertex in present]
    network = pp.read_network(list(zip(own, own[1:] + own[:1], strict=True)))
    order = present[[own.index(name) for name in network.names]]
    draws = np.tile(labels, (20, 1)) if draws is None else np.asarray(draws)
    return made_up(network, labels[order], draws[None, :, order] if len(draws) else None, **options)


def change_of(*partitions):
    return pp.track([fit_of(labels) for labels in partitions])


def groups(*sizes, labels=None):
    return np.repeat(range(len(sizes)) if labels is None else labels, sizes)
