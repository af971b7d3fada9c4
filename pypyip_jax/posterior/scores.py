"""Compare a fit with other labels: the truth, or another fit's."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.inference.matching import renumbered
from pypyip_jax.network.labels.matching import Labelling, label_vertices
from pypyip_jax.posterior import metrics
from pypyip_jax.posterior.ensemble import Ensemble


class Alignment(NamedTuple):
    """Another partition matched to a fit's, over the vertices that both place.

    Attributes:
        labels: The other's labels, with this fit's numbers where communities match.
        table: Counts of vertices, by this fit's community (row) and the other's own label.
        agreement: The share of vertices in matching communities.
        nmi: The normalised mutual information.
        ami: The adjusted mutual information.
        unmatched: The names that the other labels, but that are no vertex of this network.
    """

    labels: pd.Series
    table: pd.DataFrame
    agreement: float
    nmi: float
    ami: float
    unmatched: pd.Index

    @property
    def vertices(self) -> int:
        """How many vertices the figures rest on."""
        return len(self.labels)

    def __repr__(self) -> str:
        figures = f"Agreement {self.agreement:.1%}, NMI {self.nmi:.3f}, AMI {self.ami:.3f}"
        figures += f", over {self.vertices:,} vertices."
        if len(self.unmatched):
            figures += f" The network lacks {len(self.unmatched):,} of the names, first {self.unmatched.tolist()[0]!r}."
        return f"{figures}\n{self.table!r}"


def against_truth(ensemble: Ensemble, truth: Any) -> pd.Series:
    """Every metric, the number of communities, how many vertices were compared, and how many names were no vertex."""
    known, labels, labelling = _paired_labels(ensemble, truth, "truth")
    edges = np.column_stack(ensemble.problem.network.pairs().nonzero())
    return pd.Series(
        {
            "nmi": metrics.nmi(known, labels),
            "ami": metrics.ami(known, labels),
            "f1": metrics.f1(known, labels, edges),
            "error_rate": metrics.error_rate(known, labels),
            "communities": ensemble.communities,
            "vertices": len(labels),
            "unmatched": len(labelling.strangers),
        }
    )


def align(ensemble: Ensemble, other: Any) -> Alignment:
    """Match the other's communities to the fit's, one to one."""
    theirs, own, labelling = _paired_labels(ensemble, other, "other")
    aligned = renumbered(theirs.to_numpy(), own.to_numpy(), ensemble.communities)
    table = pd.crosstab(own.rename("community"), theirs)
    return Alignment(
        pd.Series(aligned, ensemble.problem.network.names[own.index], name="community"),
        table.set_axis(labelling.distinct[table.columns], axis=1),
        float((aligned == own).mean()),
        metrics.nmi(theirs, own),
        metrics.ami(theirs, own),
        labelling.strangers,
    )


def _paired_labels(ensemble: Ensemble, other: Any, option: str) -> tuple[pd.Series, pd.Series, Labelling]:
    """The other labels and the fit's by vertex number, where there are both; and the other labels whole."""
    problem = ensemble.problem
    labelling = label_vertices(problem.lookup, other, option, must_exist=False)
    codes, own = labelling.codes, problem.by_vertex(ensemble.labels)
    both = np.flatnonzero((codes >= 0) & (own >= 0))
    if len(both) < 2:
        count = "only 1 vertex" if len(both) else "no vertex"
        raise InputError(f"The labels name {count} that has a community, so there is nothing to compare. Label more.")
    return pd.Series(codes[both], both), pd.Series(own[both], both), labelling
