"""Rough partitions from the leading eigenvectors, as starts for the multilevel search.

In a large sparse network, vertices that follow their neighbours freeze into small patches long before they feel a
group of thousands. Eigenvectors add up the faint pull of long paths.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import ArpackError, eigsh

from pypyip_jax.model.arcs import Arcs

VECTORS, TOLERANCE, MOST_RESTARTS = 24, 0.02, 30


def spectral_parts(arcs: Arcs, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray] | None:
    """Labels by the eigenvectors above the widest gap in the spectrum, and by all; or None if they cannot be found.

    The first suit a few groups, and the second more groups than there are eigenvectors.
    """
    try:
        values, vectors = eigsh(
            _scaled_links(arcs), VECTORS, which="LA", tol=TOLERANCE, maxiter=MOST_RESTARTS, rng=generator
        )
    except ArpackError:
        return None
    # The last says no more than the degrees, and those near the first are noise.
    pulls = vectors[:, :-1] * (values[:-1] - values[0])
    return _by_strongest(pulls[:, np.diff(values[:-1]).argmax() + 1 :]), _by_strongest(pulls)


def _scaled_links(arcs: Arcs) -> sparse.csr_array:
    """The symmetric matrix of links, each divided by the roots of its ends' degrees."""
    (heads, columns, weights), vertices = arcs.listed(), int(arcs.vertex_count)
    tails = np.asarray(arcs.tails.vertices)[columns]
    joins = (tails >= 0) & (tails != heads)
    links = sparse.csr_array((weights[joins], (heads[joins], tails[joins])), (vertices, vertices))
    degrees = (links := links + links.T).sum(axis=1)
    # Adding the mean degree keeps eigenvectors from settling on hubs or on dangling trees (Qin and Rohe, 2013).
    scale = sparse.diags_array((degrees + max(degrees.mean(), 1)) ** -0.5)
    return scale @ links @ scale


def _by_strongest(pulls: np.ndarray) -> np.ndarray:
    """Labels that put together the vertices whose strongest pull is in the same column, with the same sign."""
    strongest = np.abs(pulls).argmax(axis=1)
    return 2 * strongest + (pulls[np.arange(len(pulls)), strongest] > 0)
