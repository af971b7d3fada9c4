"""`Estimates`: all that a fit's record says about the network, by vertex name."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.inference.record import SAMPLE_STATS, Record
from pypyip_jax.model.catalogue import ByQuantity
from pypyip_jax.network.network import Network
from pypyip_jax.options import check_choice, whole_number
from pypyip_jax.posterior import checks, flows, inference_data, membership, patterns, scores
from pypyip_jax.posterior.enrichment import Enrichment
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.hierarchy import Hierarchy, build_hierarchy
from pypyip_jax.posterior.linking import Linking
from pypyip_jax.posterior.links import LinkScorer
from pypyip_jax.posterior.modes import Modes, find_modes
from pypyip_jax.posterior.placing import place
from pypyip_jax.posterior.roles import member_lists, role_table

Names = Any  # one vertex, or several


def _copied[Table](compute: Callable[["Estimates"], Table]) -> Callable[["Estimates"], Table]:
    """A decorator that computes a table once and gives each caller a copy, which is then safe to change."""

    @functools.wraps(compute)
    def get(fit: Estimates) -> Table:
        if compute.__name__ not in fit._tables:
            fit._tables[compute.__name__] = compute(fit)
        return copy.deepcopy(fit._tables[compute.__name__])

    return get


class Estimates:
    """The estimates of a fit, by vertex name: its partition, uncertainty, flows and predictions.

    This is the base of `Fit`. Summaries of uncertainty and convergence need draws.

    Where a method takes `layer`, that is a layer's name or a class of weight; by default all are summed.
    `direction` is "out" or "in" for a directed network; by default the first that was fitted.
    """

    def __init__(self, record: Record) -> None:
        self.record, self.ensemble, self._problem = record, Ensemble(record), record.problem
        self._tables: dict[str, Any] = {}

    @property
    def network(self) -> Network:
        """The network that was fitted, which says how the input was read."""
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
        return ByQuantity(self.ensemble.partition.hyperparameters.by_name())

    @property
    def structure_found(self) -> bool:
        """Whether the best partition beats one community for all, and the model's other forms of no structure."""
        return self.record.run.structure

    @property
    @_copied
    def communities(self) -> pd.DataFrame:
        """Each community's size, mean confidence, share of links inside, and whether it links inward or outward.

        Two-mode data add the members on each side, `size_1` and `size_2`. Attributes add what is `enriched` in it.
        """
        by_community = self.confidence.groupby(self.labels.to_numpy(float, na_value=np.nan))
        table = by_community.agg(size="size", confidence="mean")
        table = pd.concat([table.reset_index(drop=True), self._linking.table], axis=1)
        if (held := self._problem.held) is not None:
            communities = self.ensemble.labels[held >= 0][np.unique(held[held >= 0], return_index=True)[1]]
            table["known"] = pd.Series(self._problem.held_names, communities, object)
        if (second_side := self.network.second_side) is not None:
            second = np.bincount(self.ensemble.labels, second_side[self._problem.evidence.heads]).astype(int)
            table["size_1"], table["size_2"] = table["size"] - second, second
        if len(self.network.attributes.columns):
            table["enriched"] = self._enrichment.descriptions()
        return table.rename_axis("community")

    @property
    @_copied
    def members(self) -> pd.DataFrame:
        """Each community's members as a list of names, best-linked first. Two-mode data have a column for each side.

        Examples:
            >>> fit.members.at[0, "plant"]  # doctest: +SKIP
        """
        return member_lists(self.network, self._problem.by_vertex(self.ensemble.labels), self.roles["degree"])

    @property
    @_copied
    def roles(self) -> pd.DataFrame:
        """Each vertex's `degree`, `within_module_degree` z, `participation` coefficient c, and its `role` by those.

        They count distinct neighbours, whatever the direction, layer or weight. In two-mode data, z compares a vertex
        with the members on its own `side`.

        Examples:
            >>> fit.roles.query("role == 'connector'")  # doctest: +SKIP
        """
        table = role_table(self.network, self._problem.by_vertex(self.ensemble.labels))
        table.insert(0, "community", self.labels.array)
        return table

    @cached_property
    def kind(self) -> str:
        """The kind of structure: "assortative", "bipartite", "disassortative", "mixed" or "unstructured"."""
        return self._linking.kind if self.ensemble.communities > 1 else "unstructured"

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
        """Whether the run reached its end. It is false after Ctrl-C or the end of a time budget."""
        return self.record.run.finished

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        posterior_predictive: bool = False,
        prior: bool = False,
        draws: int | None = None,
        seed: int = 0,
    ) -> Any:
        """The chains for ArviZ: every draw of the groups `posterior` and `sample_stats`, or more groups on request.

        With any of those, or with `draws`, the result gains `observed_data`, and all groups hold the same evenly spaced
        draws, among those whose labels were kept.

        Args:
            log_likelihood: Add the log chance of each link's target, given its source and the other links, for
                `az.loo` and `az.compare`.
            posterior_predictive: Add each vertex's statistics in a network simulated from each draw.
            prior: Add draws from the prior, and `prior_predictive` if the model can simulate networks from it.
            draws: The most draws of each chain; by default 2,000 over all chains, and fewer on large networks.
            seed: The same seed gives the same simulations.

        Returns:
            An `InferenceData` under ArviZ 0.x, and a `DataTree` from 1.0 on.

        Examples:
            >>> az.loo(fit.to_arviz(log_likelihood=True))  # doctest: +SKIP
        """
        groups = {"log_likelihood": log_likelihood, "posterior_predictive": posterior_predictive, "prior": prior}
        if draws is None and not any(groups.values()):
            return inference_data.to_arviz(self.ensemble.draws.traces)
        draws = None if draws is None else whole_number("draws", draws, 1)
        return inference_data.in_full(self.ensemble, draws, whole_number("seed", seed, 0), **groups)

    # Uncertainty

    @property
    def number_of_communities(self) -> pd.Series:
        """The posterior probability of each number of communities, K."""
        counts = pd.Series(self.ensemble.draws.traces["communities"].ravel(), name="communities")
        return counts.value_counts(normalize=True).sort_index().rename("probability")

    def intervals(self, probability: float = 0.9) -> pd.DataFrame:
        """The mean and a credible interval of each hyperparameter, of K and of the effective number of communities.

        Args:
            probability: The posterior mass inside each equal-tailed interval.

        Returns:
            A row for each quantity, with `mean`, `lower` and `upper`.
        """
        traces, tail = self.ensemble.draws.traces, (1 - _probability(probability)) / 2
        draws = pd.DataFrame({name: traces[name].ravel() for name in traces if name not in SAMPLE_STATS})
        return pd.DataFrame({"mean": draws.mean(), "lower": draws.quantile(tail), "upper": draws.quantile(1 - tail)})

    def label_draws(self, *, matched: bool = False) -> pd.DataFrame:
        """The labels of the kept draws.

        Args:
            matched: Number each draw's communities like `labels`, with −1 for one that matches none.

        Returns:
            A row for each (chain, draw), and a column for each vertex with evidence.
        """
        draws = self.ensemble.draws
        labels = self.ensemble.matched if matched else draws.labels
        index = pd.MultiIndex.from_product([range(len(labels)), draws.kept], names=["chain", "draw"])
        names = self.network.names[self._problem.evidence.heads]
        return pd.DataFrame(labels.reshape(len(index), -1), index, names, copy=True)

    def probabilities(self, vertices: Names | None = None) -> pd.DataFrame:
        """The posterior probability that each vertex is in each community.

        Args:
            vertices: One name or several; by default all.

        Returns:
            Vertices × communities. The column "other" is the chance of a community that matches none of them.

        Examples:
            >>> fit.probabilities(["Valjean", "Napoleon"])  # doctest: +SKIP
        """
        return membership.probabilities(self.ensemble, self._locate(vertices))

    @property
    @_copied
    def consensus(self) -> pd.Series:
        """The partition that agrees most with the draws, numbered like `labels` where they match."""
        ensemble, labels = self.ensemble, self.ensemble.labels
        draws = ensemble.matched % (ensemble.communities + 1) if ensemble.is_coarser else ensemble.draws.labels
        return ensemble.named(membership.consensus(draws.reshape(-1, len(labels)), labels), align=True)

    def co_membership(self, vertices: Names | None = None, *, pairs: Any = None) -> pd.DataFrame | pd.Series:
        """The posterior probability that two vertices share a community.

        Args:
            vertices: The names to compare with each other; by default all.
            pairs: Pairs of names, in place of `vertices`.

        Returns:
            A table of vertices × vertices, or a Series with one number for each of the `pairs`.

        Examples:
            >>> fit.co_membership(pairs=[("Valjean", "Javert")])  # doctest: +SKIP
        """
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
        """Compare the network with simulated ones, drawn from the model given each vertex's degrees.

        Args:
            kind: Whether to simulate from the posterior or from the prior.
            replicates: How many networks to simulate; by default 100, down to 20 on large networks.
            statistics: Functions by name, each from a sparse matrix of arcs to a number. By default five, such as
                reciprocity and transitivity.
            seed: The same seed gives the same replicates.

        Returns:
            A `table` of the observed and simulated statistics with their p-values, and the `replicates`.
        """
        return checks.check(self.ensemble, kind, replicates, statistics, whole_number("seed", seed, 0))

    # Attributes

    def enrichment(
        self,
        attribute: str | None = None,
        *,
        kind: Literal["categories", "numbers"] | None = None,
        probability: float = 0.9,
    ) -> pd.DataFrame:
        """Which values of an attribute are commoner in each community than chance would have it, or higher or lower.

        Args:
            attribute: A column of `network.attributes`; by default all, one below the other.
            kind: Test it as "categories" or as "numbers", whichever way it was read.
            probability: The share of the draws between `lower` and `upper`.

        Returns:
            For categories, a row for each `community` and `value`, with its `count`, the count `expected`, and their
                ratio `fold`. For numbers, a row for each community, with its `median`, the `overall_median`, and
                "higher" or "lower" as its `value`. Both have an `effect` from −1 to 1, its interval over the draws
                from `lower` to `upper`, the p-value `p` and the false discovery rate `q`.

        Examples:
            >>> fit.enrichment("department").query("q < 0.05")  # doctest: +SKIP
        """
        check_choice("kind", kind, [None, "categories", "numbers"])
        return self._enrichment.table(attribute, kind, _probability(probability))

    # Who links to whom

    @property
    @_copied
    def flows(self) -> pd.DataFrame:
        """The chance that an arc from each community (row) ends in each community (column)."""
        return self.flows_in()

    def flows_in(
        self, layer: Any = None, direction: str | None = None, *, communities: int | None = None
    ) -> pd.DataFrame:
        """The `flows` between communities within one layer or direction.

        Args:
            layer: A layer's name or a class of weight; by default all are summed.
            direction: One of `directions`; by default the first.
            communities: Keep the rows and columns of only this many, the largest.

        Returns:
            The chance that an arc from each community (row) ends in each community (column).
        """
        largest = self.ensemble.communities if communities is None else whole_number("communities", communities, 1)
        return flows.flow_table(self.ensemble.patterns(layer, direction), largest)

    def flow_intervals(
        self, probability: float = 0.9, *, communities: int = 100, layer: Any = None, direction: str | None = None
    ) -> pd.DataFrame:
        """The posterior mean and a credible interval of each flow between communities.

        Args:
            probability: The posterior mass inside each equal-tailed interval.
            communities: How many of the largest to include.
            layer: A layer's name or a class of weight; by default all are summed.
            direction: One of `directions`; by default the first.

        Returns:
            A row for each (from, to), with `mean`, `lower` and `upper`.
        """
        view, largest = self.ensemble.patterns(layer, direction).view, whole_number("communities", communities, 1)
        return flows.flow_intervals(self.ensemble, view, largest, _probability(probability))

    def patterns(
        self, communities: int | Iterable[int] | None = None, *, layer: Any = None, direction: str | None = None
    ) -> pd.DataFrame:
        """The patterns η: the chance that an arc of a community ends at each vertex.

        Args:
            communities: The label of one community, or several; by default all.
            layer: A layer's name or a class of weight; by default all are summed.
            direction: One of `directions`; by default the first.

        Returns:
            Communities × vertices. Each row sums to 1.
        """
        return patterns.pattern_table(self.ensemble.patterns(layer, direction), communities)

    def partners(self, most: int = 5, *, layer: Any = None, direction: str | None = None) -> pd.DataFrame:
        """The vertices that get most of each community's arcs.

        Args:
            most: How many to list for each community.
            layer: A layer's name or a class of weight; by default all are summed.
            direction: One of `directions`; by default the first.

        Returns:
            Rows of `community`, `partner`, `partner_community`, `links` and `probability`, which is η.
        """
        return patterns.main_partners(self.ensemble.patterns(layer, direction), whole_number("most", most, 1))

    @property
    def layers(self) -> list[str]:
        """The names of the layers, which the argument `layer` takes."""
        return list(self._problem.evidence.layer_names)

    @property
    def directions(self) -> list[str]:
        """The directions that were fitted, which the argument `direction` takes; "both" for an undirected network."""
        return list(self._problem.evidence.directions)

    def predict_links(self, pairs: Any, *, layer: Any = None) -> pd.Series:
        """The number of links that the posterior expects between each pair of vertices.

        Args:
            pairs: (source, target) names, as a list or a table.
            layer: A layer's name or a class of weight; by default all are summed.

        Returns:
            A score for each pair. Higher is likelier.

        Examples:
            >>> fit.predict_links([("Marius", "Grantaire"), ("Napoleon", "Cosette")])  # doctest: +SKIP
        """
        ends = self._problem.locate_pairs(pairs)
        return pd.Series(LinkScorer(self.ensemble, layer).score(*ends), self._pairs(*ends), name="score")

    def top_links(self, most: int = 20, *, vertex: Any = None, layer: Any = None) -> pd.DataFrame:
        """The likeliest unobserved links, overall or from one vertex.

        Args:
            most: How many to list.
            vertex: The name of the one source to consider; by default all.
            layer: A layer's name or a class of weight; by default all are summed.

        Returns:
            Rows of `source`, `target` and the `score` of `predict_links`, best first.

        Examples:
            >>> fit.top_links(5, vertex="Valjean")  # doctest: +SKIP
        """
        source = None if vertex is None else self._problem.locate([vertex])[0]
        sources, targets, values = LinkScorer(self.ensemble, layer).top(whole_number("most", most, 1), source)
        names = self.network.names
        return pd.DataFrame({"source": names[sources], "target": names[targets], "score": values})

    # Other partitions

    def score(self, truth: Any) -> pd.Series:
        """How well the communities agree with known labels.

        Args:
            truth: Labels by vertex name: a dict, a Series, a table or a file.

        Returns:
            `nmi`, `ami`, and the paper's `f1` and `error_rate`. `communities` is K, `vertices` how many the scores rest
                on, and `unmatched` how many names are no vertex.
        """
        return scores.against_truth(self.ensemble, truth)

    def align(self, other: Any) -> scores.Alignment:
        """Match another partition's communities to this fit's, one to one.

        Args:
            other: Another fit, or labels as `score` takes them.

        Returns:
            The other's `labels` in this fit's numbering, the cross `table`, and how far the two agree.
        """
        return scores.align(self.ensemble, other.labels if isinstance(other, Estimates) else other)

    @property
    @_copied
    def hierarchy(self) -> Hierarchy:
        """The tree of merges over the communities: `merges`, `levels`, `order` and SciPy's `linkage`."""
        problem, ensemble = self._problem, self.ensemble
        return build_hierarchy(problem, problem.arcs(), ensemble.labels, ensemble.partition.hyperparameters)

    def place(self, links: Any, **read_options: Any) -> pd.DataFrame:
        """The likeliest community of new vertices, from their links to fitted ones, with no refitting.

        Args:
            links: The new vertices' links, in any form that `read_network` takes.
            **read_options: Those of `read_network`, with `weight` and `layer` as the fit had them.

        Returns:
            For each new vertex its `community`, its `confidence`, and the chance of an `other` one that the fit lacks.

        Examples:
            >>> fit.place([("Newcomer", "Enjolras"), ("Newcomer", "Bahorel")])  # doctest: +SKIP
        """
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
    def _enrichment(self) -> Enrichment:
        return Enrichment(self.ensemble)

    @cached_property
    def _linking(self) -> Linking:
        return Linking(self.network, self.ensemble.patterns())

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
