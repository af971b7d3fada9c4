"""`Fit`: the result, by vertex name. The work is done in `posterior` and `display`."""

import copy
import functools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
import pandas as pd

from pypyip_jax.display import results, summary
from pypyip_jax.display.progress import progress_bar
from pypyip_jax.errors import InputError, WriteError
from pypyip_jax.files import locked
from pypyip_jax.inference import checkpoints, hosts, storage
from pypyip_jax.inference.checkpoints import Course, Keeper
from pypyip_jax.inference.problem import digest
from pypyip_jax.inference.run import Runner, Watch
from pypyip_jax.inference.settings import whole_number
from pypyip_jax.inference.storage import Record
from pypyip_jax.network.network import Network
from pypyip_jax.paths import as_path
from pypyip_jax.posterior import checks, diagnostics, flows, membership, patterns, scores
from pypyip_jax.posterior.cut import cut
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.hierarchy import Hierarchy, build_hierarchy
from pypyip_jax.posterior.links import LinkScorer
from pypyip_jax.posterior.modes import Modes, find_modes
from pypyip_jax.posterior.placing import place
from pypyip_jax.signals import stopping_at_sigterm

if TYPE_CHECKING:
    from pypyip_jax.display.plots import Plots

Names = Any  # one vertex, or several
Table = TypeVar("Table")


def _copied(compute: Callable[["Fit"], Table]) -> Callable[["Fit"], Table]:
    """Compute a table once, and give each caller a copy, so that changing it changes nothing in the fit."""

    @functools.wraps(compute)
    def get(fit: "Fit") -> Table:
        if compute.__name__ not in fit._tables:
            fit._tables[compute.__name__] = compute(fit)
        return copy.deepcopy(fit._tables[compute.__name__])

    return get


class Interrupted(KeyboardInterrupt):
    """Ctrl-C in a script. `fit` holds the run so far."""

    def __init__(self, fit: "Fit") -> None:
        super().__init__("the run so far is this exception's `fit`")
        self.fit = fit


class Fit:
    """The best partition of a network, and the draws that say how sure it is.

    Where a method takes `layer`, that is a layer's name or a class of weight; by default all are summed.
    `direction` is "out" or "in" for a directed network; by default the first that was fitted.
    """

    def __init__(self, record: Record) -> None:
        if (wanted := record.run.settings.communities) and record.cut is None:
            record = record._replace(cut=cut(record, wanted))
        self.record, self.ensemble, self._problem = record, Ensemble(record), record.problem
        self._tables: dict[str, Any] = {}

    @property
    def network(self) -> Network:
        """How the input was read."""
        return self._problem.network

    @property
    def model(self) -> str:
        """The one that was fitted: "paper" or "affinity"."""
        return self._problem.model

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
        """log p(X, z, α, θ, β) of `labels`, at `hyperparameters`: the best partition, or the cut that was asked for."""
        return self.ensemble.partition.log_posterior

    @property
    def hyperparameters(self) -> dict[str, float]:
        """The α, θ and β that suit `labels` best."""
        return self.ensemble.partition.hyperparameters.by_name()

    @property
    def structure_found(self) -> bool:
        """Whether the best partition beats both one community for all and one for each vertex."""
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
    def verdict(self) -> str:
        """The same in plain words, with what to do next."""
        return summary.verdict(self.ensemble, self.ensemble.convergence if self.record.run.draws else None)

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

    def extend(
        self,
        draws: int | None = None,
        *,
        until_converged: bool = False,
        time_budget: float | None = None,
        out: str | os.PathLike | None = None,
        checkpoint: str | os.PathLike | None = None,
        overwrite: bool = False,
        progress: bool = True,
    ) -> "Fit":
        """A fit whose chains go on for `draws` more, exactly as if they had never stopped.

        By default an unfinished run is finished, and a finished one doubled. The other arguments are those of `fit`.
        """
        record, run = self.record, self.record.run
        settings, done = run.settings._replace(device=None), run.drawn
        if draws is not None:
            settings = settings._replace(draws=done + whole_number("draws", draws, 1))
        elif run.finished and not (until_converged and self.converged):
            settings = settings._replace(draws=2 * done or None)
        if not run.settings.draws:
            settings = settings._replace(warmup=None)
        deadline = checkpoints.deadline_after(time_budget)
        with planned(out, checkpoint, overwrite, deadline, until_converged, progress) as (course, folder):
            keeper = Keeper(record.fingerprint, course, digest(record.fingerprint, settings))
            _, earlier = keeper.find_earlier(self._problem, overwrite=overwrite) or (None, record)
            if folder is not None:
                hosts.from_leader(lambda: bool(folder.check(record.fingerprint)))
            if earlier.run.progress > run.progress:
                run = earlier.run
                settings = settings._replace(draws=max(settings.draws or 0, run.drawn) or None)
                settings = settings._replace(warmup=run.settings.warmup) if run.chains else settings
            return conclude(keeper, Runner(self._problem, settings.checked(), run), record.choice, folder)

    # Uncertainty

    @property
    def number_of_communities(self) -> pd.Series:
        """The posterior of K."""
        counts = pd.Series(self.ensemble.draws.traces["communities"].ravel(), name="communities")
        return counts.value_counts(normalize=True).sort_index().rename("probability")

    def intervals(self, probability: float = 0.9) -> pd.DataFrame:
        """The mean and a credible interval of each hyperparameter, of K and of the effective number of communities."""
        traces, tail = self.ensemble.draws.traces, (1 - _probability(probability)) / 2
        draws = pd.DataFrame({name: traces[name].ravel() for name in traces if name not in storage.SAMPLE_STATS})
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
        return scores.align(self.ensemble, other.labels if isinstance(other, Fit) else other)

    @property
    @_copied
    def hierarchy(self) -> Hierarchy:
        """The tree of merges over the communities: `merges`, `levels`, `order` and SciPy's `linkage`."""
        return build_hierarchy(self._problem, self.ensemble.labels, self.ensemble.partition.hyperparameters)

    def cut(self, communities: int) -> "Fit":
        """The same fit with this many communities: the hierarchy is cut, and the vertices reassigned."""
        settings = self.record.run.settings._replace(communities=communities).checked()
        run, fingerprint = self.record.run._replace(settings=settings), digest(self.record.fingerprint, communities)
        return Fit(self.record._replace(run=run, fingerprint=fingerprint, cut=None))

    def place(self, links: Any, **read_options: Any) -> pd.DataFrame:
        """The likeliest community of new vertices, from their links to fitted ones, with no refitting."""
        return place(self.ensemble, links, read_options)

    # Output

    def summary(self) -> dict[str, Any]:
        """What `summary.json` holds."""
        run = self.record.run
        return {
            **copy.deepcopy(self.network.facts),
            **run.settings._asdict(),
            "model": self.model,
            "communities": self.ensemble.communities,
            "kind": self.kind,
            "log_posterior": self.log_posterior,
            "best_log_posterior": run.best.log_posterior,
            "structure_found": self.structure_found,
            "converged": self.converged,
            "finished": self.finished,
            "verdict": f"{self.finding}\n{self.verdict}",
            "hyperparameters": self.hyperparameters,
            "diagnostics": self.diagnostics.replace([np.nan, np.inf], None).to_dict("index") if run.draws else None,
            "draws": run.drawn,
            "timings": {stage: round(seconds, 3) for stage, seconds in run.seconds.items()},
            "device": run.device,
            "versions": dict(self.record.versions),
            "fingerprint": self.record.fingerprint,
        }

    @property
    def finding(self) -> str:
        """What was found, in plain words."""
        found = summary.finding(self.ensemble, self.kind, lambda: self.consensus)
        return " ".join(filter(None, [found, self.record.choice]))

    def save(self, path: str | os.PathLike) -> None:
        """Write one NetCDF file, which `load` and ArviZ open."""
        storage.save(self.record, as_path(path))

    def write(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write the result files. Unless `overwrite`, it refuses to replace another fit, a longer run or an edit."""
        results.write_folder(self, as_path(folder), overwrite=overwrite)

    @property
    def plot(self) -> "Plots":
        """The pictures, such as `fit.plot.matrix()`. Each takes a matplotlib `ax`."""
        from pypyip_jax.display.plots import Plots

        return Plots(self)

    def report(self, path: str | os.PathLike, *, truth: Any = None, overwrite: bool | None = None) -> None:
        """Write one HTML file that needs no network. Known labels, if given, are compared with the communities.

        By default it replaces a web page at `path`, but no other kind of file. With `overwrite=False` it replaces
        only this fit's own, unedited report.
        """
        source = getattr(truth, "source", truth)
        if isinstance(source, str | os.PathLike) and as_path(source).resolve() == as_path(path).resolve():
            raise InputError(f"{path} holds the labels, which a report must not replace. Choose another name.")
        results.write_report(self, as_path(path), truth, overwrite=overwrite)

    @property
    def methods(self) -> str:
        """A paragraph for a paper, with the citation."""
        from pypyip_jax.display.methods import methods_paragraph

        return methods_paragraph(self)

    def export(self, path: str | os.PathLike, table: str | None = None) -> None:
        """Write tables or the graph with its communities, in the format that the suffix names."""
        from pypyip_jax.display.export import export

        export(self, as_path(path), table)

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

    def __repr__(self) -> str:
        degrees = pd.Series(self._problem.by_vertex(np.diff(self._problem.evidence.matrix.indptr)), self.network.names)
        table = summary.community_table(self.communities, self.labels, degrees)
        return f"{repr(self.network).splitlines()[0]}\n{self.finding}\n{self.verdict}\n\n{table}"

    def _repr_html_(self) -> str:
        from pypyip_jax.display.report import notebook_html

        return notebook_html(self)

    @cached_property
    def _between(self) -> Any:
        return flows.between(self.ensemble.patterns())

    def _locate(self, vertices: Names | None) -> np.ndarray:
        return np.arange(len(self.network.names)) if vertices is None else self._problem.locate(vertices)

    def _pairs(self, sources: np.ndarray, targets: np.ndarray) -> pd.MultiIndex:
        return pd.MultiIndex(
            [self.network.names] * 2, [sources, targets], names=["source", "target"], verify_integrity=False
        )


@contextmanager
def planned(
    out: Any, checkpoint: Any, overwrite: bool, deadline: float, until_converged: bool, progress: bool
) -> Iterator[tuple[Course, results.Folder | None]]:
    """A run's course, from the arguments that `fit` and `extend` share. Inside, no other run can write there."""
    if out is not None and checkpoint is not None:
        raise InputError("`out` keeps its own checkpoint, fit.nc. Give either `out` or `checkpoint`.")
    path = as_path(out) / results.FIT if out is not None else None if checkpoint is None else as_path(checkpoint)
    watch = Watch(functools.partial(progress_bar, show=progress and hosts.is_leader()), deadline=deadline)
    converged = (lambda record: Ensemble(record).convergence.converged) if until_converged else None
    with stopping_at_sigterm(), ExitStack() as stack:
        folder, save = None, functools.partial(storage.save, path=path or Path())
        if path is not None:
            hosts.from_leader(lambda: stack.enter_context(locked(path)))
            beside = hosts.from_leader(lambda: _folder_of(path, out))
            folder = None if beside is None else results.Folder(Path(beside), overwrite=overwrite)
        yield Course(path, folder.save_checkpoint if folder else save, watch, converged), folder


def _folder_of(path: Path, out: Any) -> str | None:
    folder = path.parent if out is not None else results.folder_around(path)
    return None if folder is None else str(folder)


def conclude(keeper: Keeper, runner: Runner, choice: str | None, folder: results.Folder | None) -> Fit:
    """Run, and write the results. After Ctrl-C or a failed write, a notebook gets the fit, and a script stops."""
    interactive = "ipykernel" in sys.modules or hasattr(sys, "ps1")

    def finish(record: Record) -> Fit:
        fit = Fit(record)
        try:
            if folder is not None and hosts.is_leader():
                folder.write(fit)
            elif keeper.course.path is not None and hosts.is_leader():
                fit.save(keeper.course.path)
        except InputError as error:
            raise WriteError(str(error), fit) from None
        return fit

    try:
        outcome = keeper.carry_out(runner, choice, finish)
    except WriteError as error:
        if not interactive:
            raise
        print(f"The results are not written. {error}", file=sys.stderr)
        return error.fit
    if isinstance(outcome, Fit):
        return outcome
    if interactive:
        return Fit(outcome)
    raise Interrupted(Fit(outcome))


def _probability(value: float) -> float:
    if not 0 < value < 1:
        raise InputError(f"`probability` lies between 0 and 1, not at {value!r}.")
    return value
