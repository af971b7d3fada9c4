"""`Estimates`: all that a fit's record says about the network, by vertex name."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.inference.record import SAMPLE_STATS, Record
from pypyip_jax.network.network import Network
from pypyip_jax.options import whole_number
from pypyip_jax.posterior import checks, diagnostics, flows, membership, patterns, scores
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.hierarchy import Hierarchy, build_hierarchy
from pypyip_jax.posterior.links import LinkScorer
from pypyip_jax.posterior.modes import Modes, find_modes
from pypyip_jax.posterior.placing import place

Names = Any  # one vertex, or several
Table = TypeVar("Table")


def _copied(compute: Callable[["Estimates"], Table]) -> Callable[["Estimates"], Table]:
    """Compute a table once, and give each caller a copy, so that changing it changes nothing in the fit."""

    @functools.wraps(compute)
    def get(fit: "Estimates") -> Table:
        if compute.__name__ not in fit._tables:
            fit._tables[compute.__name__] = compute(fit)
        return copy.deepcopy(fit._tables[compute.__name__])

    return get


class Estimates:
    """The best partition of a network, and the draws that say how sure it is.

    Where a method takes `layer`, that is a layer's name or a class of weight; by default all are summed.
    `direction` is "out" or "in" for a directed network; by default the first that was fitted.
    """

    def __init__(self, record: Record) -> None:
        self.record, self.ensemble, self._problem = record, Ensemble(record), record.problem
        self._tables: dict[str, Any] = {}

    @property
    def network(self) -> Network:
        """How the input was read."""
        return self._problem.network

    @property
    def model(self) -> str:
        """The name of the model that was fitted."""
        return self._problem.likelihood.name

    @property
    @_copied
    def labels(self) -> pd.Series:
        """Each vertex's community; 0 is the largest. A vertex without evidence has none."""
        return self.ensemble.named(self.ensemble.labels)

    @property
    @_copied
    def confidence(self) -> pd.Series:
        """The share of the draws that put each vertex in its community; NaN without draws."""
        shares = membership.confidence(self.ensemble) if self.record.run.draws else np.nan
        return pd.Series(self._problem.by_vertex(shares, np.nan), self.network.names, name="confidence")

    @property
    def log_posterior(self) -> float:
        """The log posterior of `labels` (the best partition, or the cut that was asked for), at `hyperparameters`."""
        return self.ensemble.partition.log_posterior

    @property
    def hyperparameters(self) -> dict[str, float]:
        """The values of α, θ and the model's own hyperparameters that suit `labels` best."""
        return self.ensemble.partition.hyperparameters.by_name()

    @property
    def structure_found(self) -> bool:
        """Whether the best partition beats one community for all, and the model's other forms of no structure."""
        return self.record.run.structure

    @property
    @_copied
    def communities(self) -> pd.DataFrame:
        """Each community's size, mean confidence, share of links inside, and whether it links inward or outward."""
        table = self.confidence.groupby(self.labels.to_numpy(float, na_value=np.nan)).agg(
            size="size", confidence="mean"
        )
        table = pd.concat([table.reset_index(drop=True), flows.linking(self._between)], axis=1)
        if (held := self._problem.held) is not None:
            communities = self.ensemble.labels[held >= 0][np.unique(held[held >= 0], return_index=True)[1]]
            table["known"] = pd.Series(self._problem.held_names, communities, object)
        return table.rename_axis("community")

    @cached_property
    def kind(self) -> str:
        """One of "assortative", "bipartite", "disassortative" and "mixed"; "unstructured" for one community."""
        return flows.kind_of_structure(self._between) if self.ensemble.communities > 1 else "unstructured"

    # Convergence

    @property
    def converged(self) -> bool | None:
        """Whether the chains agree, in their traces and in their partitions; None without draws."""
        return self.ensemble.convergence.converged if self.record.run.draws else None

    @property
    @_copied
    def diagnostics(self) -> pd.DataFrame:
        """ArviZ's R-hat and ESS for each trace, and an R-hat for the partition."""
        return self.ensemble.convergence.table

    @property
    def disputed(self) -> pd.Index:
        """The vertices whose confidence differs between two chains by more than 0.5."""
        return self.network.names[self._problem.evidence.heads[self.ensemble.convergence.disputed]]

    @property
    def finished(self) -> bool:
        """False after Ctrl-C or the end of a time budget."""
        return self.record.run.finished

    def to_arviz(self) -> Any:
        """The chains, with the groups `posterior` and `sample_stats`."""
        return diagnostics.to_arviz(self.ensemble.draws.traces)

    # Uncertainty

    @property
    def number_of_communities(self) -> pd.Series:
        """The posterior of K."""
        counts = pd.Series(self.ensemble.draws.traces["communities"].ravel(), name="communities")
        return counts.value_counts(normalize=True).sort_index().rename("probability")

    def intervals(self, probability: float = 0.9) -> pd.DataFrame:
        """The mean and a credible interval of each hyperparameter, of K and of the effective number of communities."""
        traces, tail = self.ensemble.draws.traces, (1 - _probability(probability)) / 2
        draws = pd.DataFrame({name: traces[name].ravel() for name in traces if name not in SAMPLE_STATS})
        return pd.DataFrame({"mean": draws.mean(), "lower": draws.quantile(tail), "upper": draws.quantile(1 - tail)})

    def label_draws(self, *, matched: bool = False) -> pd.DataFrame:
        """The kept draws, by chain and draw × vertex. `matched` numbers them like `labels`, with −1 for no match."""
        draws = self.ensemble.draws
        labels = self.ensemble.matched if matched else draws.labels
        index = pd.MultiIndex.from_product([range(len(labels)), draws.kept], names=["chain", "draw"])
        names = self.network.names[self._problem.evidence.heads]
        return pd.DataFrame(labels.reshape(len(index), -1), index, names, copy=True)

    def probabilities(self, vertices: Names | None = None) -> pd.DataFrame:
        """Vertices × communities. "other" is the chance of being in a community that matches none of them."""
        return membership.probabilities(self.ensemble, self._locate(vertices))

    @property
    @_copied
    def consensus(self) -> pd.Series:
        """The partition that agrees most with the draws, numbered like `labels` where they match."""
        labels = self.ensemble.labels
        draws = (
            self.ensemble.matched % (self.ensemble.communities + 1)
            if self.ensemble.is_coarser
            else self.ensemble.draws.labels
        )
        return self.ensemble.named(membership.consensus(draws.reshape(-1, len(labels)), labels), align=True)

    def co_membership(self, vertices: Names | None = None, *, pairs: Any = None) -> pd.DataFrame | pd.Series:
        """The chance of sharing a community: a table for these `vertices`, or one number for each of these `pairs`."""
        if pairs is None:
            return membership.together_table(self.ensemble, self._locate(vertices))
        ends = self._problem.locate_pairs(pairs, as_links=False)
        return pd.Series(membership.together(self.ensemble, *ends), self._pairs(*ends), name="co_membership")

    @property
    @_copied
    def modes(self) -> Modes:
        """The competing partitions among the draws: a `table`, and their `labels`."""
        return find_modes(self.ensemble)

    def predictive_check(
        self,
        kind: Literal["posterior", "prior"] = "posterior",
        *,
        replicates: int | None = None,
        statistics: Mapping[str, checks.Statistic] | None = None,
        seed: int = 0,
    ) -> checks.Check:
        """Compare the network with 20 to 100 simulated ones. A statistic takes a sparse matrix of arcs."""
        return checks.check(self.ensemble, kind, replicates, statistics, whole_number("seed", seed, 0))

    # Who links to whom

    @property
    @_copied
    def flows(self) -> pd.DataFrame:
        """The chance that an arc from each community (row) ends in each community (column)."""
        return self.flows_in()

    def flows_in(
        self, layer: Any = None, direction: str | None = None, *, communities: int | None = None
    ) -> pd.DataFrame:
        """`flows` within one layer or direction; with `communities`, its rows and columns for that many largest."""
        largest = self.ensemble.communities if communities is None else whole_number("communities", communities, 1)
        return flows.flow_table(self.ensemble.patterns(layer, direction), largest)

    def flow_intervals(
        self, probability: float = 0.9, *, communities: int = 100, layer: Any = None, direction: str | None = None
    ) -> pd.DataFrame:
        """The posterior mean and a credible interval of each flow among the largest `communities`."""
        view, largest = self.ensemble.patterns(layer, direction).view, whole_number("communities", communities, 1)
        return flows.flow_intervals(self.ensemble, view, largest, _probability(probability))

    def patterns(
        self, communities: int | Iterable[int] | None = None, *, layer: Any = None, direction: str | None = None
    ) -> pd.DataFrame:
        """η, as communities × vertices: the chance that an arc of the community ends at the vertex."""
        return patterns.pattern_table(self.ensemble.patterns(layer, direction), communities)

    def partners(self, most: int = 5, *, layer: Any = None, direction: str | None = None) -> pd.DataFrame:
        """Each community's main partners by name, with their links and η."""
        return patterns.main_partners(self.ensemble.patterns(layer, direction), whole_number("most", most, 1))

    @property
    def layers(self) -> list[str]:
        """The names that `layer` takes."""
        return list(self._problem.evidence.layer_names)

    @property
    def directions(self) -> list[str]:
        """The values that `direction` takes; "both" for an undirected network."""
        return list(self._problem.evidence.directions)

    def predict_links(self, pairs: Any, *, layer: Any = None) -> pd.Series:
        """For each (source, target), the number of links that the posterior expects. Higher is likelier."""
        ends = self._problem.locate_pairs(pairs)
        return pd.Series(LinkScorer(self.ensemble, layer).score(*ends), self._pairs(*ends), name="score")

    def top_links(self, most: int = 20, *, vertex: Any = None, layer: Any = None) -> pd.DataFrame:
        """The likeliest unobserved links, overall or from one vertex."""
        source = None if vertex is None else self._problem.locate([vertex])[0]
        sources, targets, values = LinkScorer(self.ensemble, layer).top(whole_number("most", most, 1), source)
        names = self.network.names
        return pd.DataFrame({"source": names[sources], "target": names[targets], "score": values})

    # Other partitions

    def score(self, truth: Any) -> pd.Series:
        """NMI, AMI, the paper's F1 and partition error rate against known labels.

        `communities` is K, `vertices` how many the scores rest on, and `unmatched` how many names are no vertex.
        """
        return scores.against_truth(self.ensemble, truth)

    def align(self, other: Any) -> scores.Alignment:
        """Another fit, or other labels, in this fit's numbering, and how far the two agree."""
        return scores.align(self.ensemble, other.labels if isinstance(other, Estimates) else other)

    @property
    @_copied
    def hierarchy(self) -> Hierarchy:
        """The tree of merges over the communities: `merges`, `levels`, `order` and SciPy's `linkage`."""
        return build_hierarchy(
            self._problem, self._problem.arcs(), self.ensemble.labels, self.ensemble.partition.hyperparameters
        )

    def place(self, links: Any, **read_options: Any) -> pd.DataFrame:
        """The likeliest community of new vertices, from their links to fitted ones, with no refitting."""
        return place(self.ensemble, links, read_options)

    @property
    def sets(self) -> list[set]:
        """The partition as `networkx.community` takes it. Each vertex without a community is a set of its own."""
        labels, names = self._problem.by_vertex(self.ensemble.labels), self.network.names.tolist()
        sets: list[set] = [set() for _ in range(self.ensemble.communities)]
        for name, label in zip(names, labels.tolist(), strict=True):
            if label < 0:
                sets.append({name})
            else:
                sets[label].add(name)
        return sets

    @cached_property
    def _between(self) -> Any:
        return flows.between(self.ensemble.patterns())

    def _locate(self, vertices: Names | None) -> np.ndarray:
        return np.arange(len(self.network.names)) if vertices is None else self._problem.locate(vertices)

    def _pairs(self, sources: np.ndarray, targets: np.ndarray) -> pd.MultiIndex:
        return pd.MultiIndex(
            [self.network.names] * 2, [sources, targets], names=["source", "target"], verify_integrity=False
        )


def _probability(value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"`probability` lies between 0 and 1, not at {value!r}.")
    return value
