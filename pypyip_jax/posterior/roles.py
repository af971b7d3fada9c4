"""Each vertex's place in its community: its side, within-module degree and participation coefficient."""

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.network.network import Network

# The thresholds and roles of Olesen, Bascompte, Dupont and Jordano (2007).
HUB_ABOVE, CONNECTOR_ABOVE = 2.5, 0.62
ROLES = "peripheral", "connector", "module hub", "network hub"


def role_table(network: Network, labels: np.ndarray) -> pd.DataFrame:
    """Guimerà and Amaral's z = (k_own − mean) / sd and c = 1 − Σ_j (k_j / k)², for labels by vertex with −1 for none.

    k_j is a vertex's number of neighbours in community j, and k their sum.
    """
    pairs, labelled = network.pairs(), np.flatnonzero(labels >= 0)
    pairs = sparse.triu(pairs + pairs.T, 1, "csr").astype(np.int32)
    neighbours = pairs + pairs.T
    shape = len(labels), labels.max() + 1
    counts = neighbours @ sparse.csr_array((np.ones(len(labelled)), (labelled, labels[labelled])), shape)
    totals = counts.sum(axis=1)
    participation = np.where(totals > 0, 1 - counts.power(2).sum(axis=1) / np.maximum(totals, 1) ** 2, 0)
    side = np.zeros(len(labels), int) if network.second_side is None else network.second_side.astype(int)
    inside = pd.Series(counts[np.arange(len(labels)), labels.clip(0)])
    peers = inside.groupby(2 * labels + side)
    spread = peers.transform("std", ddof=0)
    within = ((inside - peers.transform("mean")) / spread).where(spread > 0, 0).to_numpy()
    role = np.where(labels < 0, -1, 2 * (within > HUB_ABOVE) + (participation > CONNECTOR_ABOVE))
    table = {"side": pd.Categorical.from_codes(side, network.sides)} if network.two_mode else {}
    table |= {
        "degree": neighbours.sum(axis=1),
        "within_module_degree": np.where(labels < 0, np.nan, within),
        "participation": np.where(labels < 0, np.nan, participation),
        "role": pd.Categorical.from_codes(role, ROLES),
    }
    return pd.DataFrame(table, network.names)


def member_lists(network: Network, labels: np.ndarray, degrees: pd.Series) -> pd.DataFrame:
    """Each community's members by falling degree, in one column or in one for each side."""
    order, communities = np.lexsort((-degrees.to_numpy(), labels))[np.count_nonzero(labels < 0) :], labels.max() + 1
    second, lists = network.second_side, {}
    for side, title in enumerate(["members"] if second is None else network.sides):
        own = order if second is None else order[second[order] == side]
        starts = np.searchsorted(labels[own], np.arange(1, communities))
        lists[title] = [names.tolist() for names in np.split(network.names.to_numpy()[own], starts)]
    return pd.DataFrame(lists).rename_axis("community")
