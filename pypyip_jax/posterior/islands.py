"""Islands: rare groups that have hardly a link to the rest. The hierarchy merges them early, for being small."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.linkage import SMALL_SHARE, members

FEWEST_VERTICES = 10
WEAK = 1 / 5  # of the median community's share of links to others


def find_islands(ensemble: Ensemble) -> np.ndarray:
    """Each head's island, from 1, or 0 if it is on none. An island is one community or several."""
    problem, labels = ensemble.problem, ensemble.labels
    heads, grouping = problem.evidence.heads, members(labels)
    flows = grouping.T @ problem.network.pairs()[heads][:, heads].astype(float) @ grouping
    flows = sparse.coo_array(flows + flows.T)
    totals = np.maximum(flows.sum(axis=1), 1)
    weak = WEAK * np.median(1 - flows.diagonal() / totals)
    strong = flows.data > weak * np.minimum(totals[flows.row], totals[flows.col])
    joined = sparse.coo_array((flows.data[strong], (flows.row[strong], flows.col[strong])), flows.shape)
    groups = connected_components(joined, directed=False)[1]
    outward = np.bincount(groups[flows.row], flows.data * (groups[flows.row] != groups[flows.col]), groups.max() + 1)
    sizes = np.bincount(groups[labels])
    is_rare = (sizes >= FEWEST_VERTICES) & (sizes <= SMALL_SHARE * len(labels))
    is_island = is_rare & (outward <= weak * np.bincount(groups, totals))
    return (np.cumsum(is_island) * is_island)[groups[labels]]
