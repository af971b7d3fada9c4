"""The main entry points: `fit`, `load`, `simulate`, and the result type `Fit`."""

import dataclasses
import os
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pypyip_jax.display import summary
from pypyip_jax.display.export import export
from pypyip_jax.display.finding import finding
from pypyip_jax.display.folder import FIT, write_folder, write_report
from pypyip_jax.display.methods import methods_paragraph
from pypyip_jax.display.verdict import grade_table, verdict
from pypyip_jax.errors import InputError
from pypyip_jax.inference import storage
from pypyip_jax.inference.problem import choose_priors, pose
from pypyip_jax.inference.settings import Settings
from pypyip_jax.model.catalogue import as_likelihood
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.network.columns import Direction, WeightAs
from pypyip_jax.network.readers.read import read_network
from pypyip_jax.options import whole_number
from pypyip_jax.paths import as_path
from pypyip_jax.posterior import checks
from pypyip_jax.posterior.estimates import Estimates
from pypyip_jax.posterior.grades import trusted_communities
from pypyip_jax.workflows.choosing import first_model
from pypyip_jax.workflows.cutting import cut_at, with_cut
from pypyip_jax.workflows.running import Job

if TYPE_CHECKING:
    from pypyip_jax.display.plots import Plots


class Fit(Estimates):
    """The result of `fit`: the best partition of a network, and the draws that say how sure it is.

    Where a method takes `layer`, that is a layer's name or a class of weight; by default all are summed.
    `direction` is "out" or "in" for a directed network; by default the first that was fitted.

    Examples:
        >>> found = fit("lesmis")  # doctest: +SKIP
        >>> found.labels[found.confidence < 0.5]  # doctest: +SKIP
        >>> found.write("results")  # doctest: +SKIP
    """

    @property
    def finding(self) -> str:
        """How many communities were found and of what kind, and how many the draws hold, as text."""
        return finding(self)

    @property
    def verdict(self) -> str:
        """Whether the chains converged, which results can be trusted, and what to do next, as text."""
        return str(verdict(self))

    @property
    def grades(self) -> pd.DataFrame:
        """Whether the large communities, confidence, the number of communities and the hyperparameters can be trusted.

        Each has a row. `trusted` is "yes", "partly", "no" or "unknown", and `reason` says why. The figures behind it
        are the share of communities or vertices in `agreement`, the largest `r_hat` and the smallest `ess`.

        Examples:
            >>> found.grades.at["confidence", "trusted"]  # doctest: +SKIP
        """
        return grade_table(self.ensemble)

    @property
    def trusted_communities(self) -> list[int]:
        """The labels of the large communities that every chain finds; empty if there are too few chains or draws."""
        return trusted_communities(self.ensemble)

    @property
    def unsettled(self) -> pd.Index:
        """The vertices whose confidence is only rough, because it differs between chains by more than 0.25."""
        return self.network.names[self.record.problem.evidence.heads[self.ensemble.agreement.unsettled]]

    @property
    def methods(self) -> str:
        """A paragraph for a paper that says what was done, with the citation."""
        return methods_paragraph(self)

    @property
    def plot(self) -> "Plots":
        """The plots of this fit, such as `fit.plot.matrix()`. Each takes a matplotlib `ax`."""
        from pypyip_jax.display.plots import Plots

        return Plots(self)

    def summary(self) -> dict[str, Any]:
        """The fit's main figures, settings and timings, as `summary.json` holds them."""
        return summary.facts(self)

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
    ) -> Fit:
        """Continue the chains, exactly as if they had never stopped.

        Args:
            draws: How many to add to each chain. By default an unfinished run is finished, and a finished one doubled.
            until_converged: Double the draws until the chains converge.
            time_budget: Seconds after which the run stops.
            out: A folder for the result files.
            checkpoint: Without `out`, a file that holds the run as it goes, and the fit at the end.
            overwrite: Replace a different fit in that folder or file, and result files that were edited.
            progress: Show progress bars on standard error.

        Returns:
            A new fit. This one does not change.

        Examples:
            >>> longer = load("results").extend(500)  # doctest: +SKIP
        """
        job = Job(Fit, out, checkpoint, overwrite, time_budget, until_converged, progress)
        with job.claimed():
            return job.extend(self.record, draws)

    def with_attributes(self, attributes: Any) -> Fit:
        """This fit with other attributes of its vertices. Nothing is fitted again.

        Args:
            attributes: As `fit` takes them; False for none.

        Examples:
            >>> load("results").with_attributes("people.csv").enrichment("department")  # doctest: +SKIP
        """
        problem = dataclasses.replace(self.record.problem, network=read_network(self.network, attributes=attributes))
        return Fit(self.record._replace(problem=problem))

    def cut(self, communities: int) -> Fit:
        """A fit of the same chains, reported with a chosen number of communities.

        The hierarchy is cut and the vertices are reassigned. The draws stay those of the unconstrained posterior.

        Args:
            communities: How many to report, up to 2,500.
        """
        return Fit(cut_at(self.record, communities))

    def save(self, path: str | os.PathLike) -> None:
        """Write the whole fit as one NetCDF file, which `load` and ArviZ open."""
        storage.save(self.record, as_path(path))

    def write(self, folder: str | os.PathLike, *, overwrite: bool = False) -> None:
        """Write `communities.csv`, `summary.json`, `fit.nc` and `report.html`.

        Args:
            folder: Where they go. It is made if need be.
            overwrite: Replace another fit, a longer run of this one, or files that were edited.
        """
        write_folder(self, as_path(folder), overwrite=overwrite)

    def report(self, path: str | os.PathLike, *, truth: Any = None, overwrite: bool | None = None) -> None:
        """Write the report: one HTML file that needs no network.

        Args:
            path: The file.
            truth: Known labels, to compare with the communities.
            overwrite: By default a web page at `path` is replaced, but no other kind of file. With False, only this
                fit's own, unedited report is.
        """
        write_report(self, as_path(path), truth, overwrite=overwrite)

    def export(self, path: str | os.PathLike, table: str | None = None) -> None:
        """Write tables, or the network with its communities, in the format that the suffix names.

        Args:
            path: A `.csv`, `.parquet`, `.xlsx`, `.graphml` or `.gexf` file.
            table: "labels", "communities", "flows", "partners", "missing_links", "diagnostics", "hierarchy", "edges",
                "vertices" or "enrichment". By default a CSV or Parquet file gets the labels, and a workbook all the
                usual tables.
        """
        export(self, as_path(path), table)

    def __repr__(self) -> str:
        return summary.overview(self)

    def _repr_html_(self) -> str:
        from pypyip_jax.display.report import notebook_html

        return notebook_html(self)


def fit(
    network: Any,
    *,
    seed: int = 0,
    chains: int | None = None,
    draws: int | None = None,
    warmup: int | None = None,
    until_converged: bool = False,
    time_budget: float | None = None,
    model: str | Likelihood = "auto",
    communities: int | None = None,
    known: Any = None,
    attributes: Any = None,
    sides_apart: bool = False,
    alpha: Any = None,
    theta: Any = None,
    direction: Direction = "both",
    weight_as: WeightAs = "classes",
    start: Any = "search",
    split_merge: bool = True,
    hyperparameter_kernel: Literal["slice", "nuts", "hmc"] = "slice",
    device: Literal["cpu", "gpu"] | None = None,
    out: str | os.PathLike | None = None,
    checkpoint: str | os.PathLike | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Fit:
    """Find the communities of a network, and how sure each vertex's place is.

    A run that was interrupted or killed resumes when the same call is repeated.

    Args:
        network: Anything that `read_network` takes.
        seed: One seed, version and device give the same labels and draws.
        chains: How many chains to run; by default 4 to 8, by the network's size and the device.
        draws: Draws for each chain. By default 200 to 500, and then more while that helps the chains converge, up to
            8,000 on small networks. With 0, a quicker search gives the best partition alone.
        warmup: Sweeps before the first draw; by default half of `draws`, or of their first number.
        until_converged: Double the draws until the chains converge, up to 32,000 or the time budget.
        time_budget: Seconds after which the run stops, with the first draws of the same chains.
        model: "assortative" finds groups that link inward. "paper" is PYP-IP as published, which groups vertices by
            their partners, and "affinity" also weighs whether a link stays inside. "auto" chooses among the three,
            unless an option belongs to one: `beta` or `start="random"` selects the paper's, `beta_in` affinity and
            `mu` the assortative model. It also takes a `Likelihood` of your own.
        communities: Report this many, by cutting the hierarchy.
        known: A dict or Series of labels by vertex name. Each label is held in a community of its own.
        attributes: What is known of the vertices, for `enrichment`: a file, a DataFrame by vertex name, or True for
            a graph's own. They describe the communities, and do not change them.
        sides_apart: Let no community mix the two sides of two-mode data.
        alpha: The partition's concentration α, as a NumPyro prior or a fixed value; by default Gamma(1, 1).
        theta: The partition's discount θ, as a NumPyro prior or a fixed value; by default Beta(1, 1).
            0 gives the Chinese restaurant process.
        direction: Whether a directed network's evidence is whom a vertex sends to, receives from, or both.
        weight_as: Weights are sorted into "classes", or are "counts" of repeated arcs.
        start: Each chain starts from a "search" of its own, or at "random" as in the paper.
            Given labels, as for `known`, the searches start from them.
        split_merge: False leaves the chains with single-vertex moves: no split-merge, clusters or scouting.
        hyperparameter_kernel: The sampler that updates the hyperparameters.
        device: By default a GPU if there is one, unless the fit is small enough for the CPU to be quicker.
        out: A folder for the result files. Its `fit.nc` is also the checkpoint.
        checkpoint: Without `out`, a file that holds the run as it goes, and the fit at the end.
        overwrite: Replace a different fit in that folder or file, and result files that were edited.
        progress: Say how the network was read, and show progress bars, on standard error.
        **options: A prior or a fixed value for the model's own hyperparameters: `beta` and `beta_in`, by default
            Gamma(1, 1), or `mu`, by default Beta(1, 1). Also `directed`, `weight` and the rest of `read_network`'s.

    Returns:
        The fit. It is unfinished if the time budget ran out, or after Ctrl-C in a notebook.

    Examples:
        >>> fit("karate", draws=0, progress=False).labels.nunique()
        2
    """
    job = Job(Fit, out, checkpoint, overwrite, time_budget, until_converged, progress)
    is_word = isinstance(start, str) and (
        start in ("search", "random") or (start.isalpha() and not as_path(start).exists())
    )
    start, given = (start, None) if is_word else ("search", start)
    settings = Settings(
        seed, chains, draws, warmup, start, hyperparameter_kernel, split_merge, device, communities
    ).checked()
    first, choosing = first_model(model, options | {"sides_apart": sides_apart}, at_random=start == "random")
    if until_converged and (draws == 0 or chains == 1):
        raise InputError("`until_converged` needs draws from at least 2 chains. Leave `draws` and `chains` out.")
    options |= {"alpha": alpha, "theta": theta, "direction": direction, "weight_as": weight_as}
    options |= {"attributes": attributes}
    with job.claimed():
        [problem] = pose(network, [first], fit, known=known, start=given, sides_apart=sides_apart, **options)
        return job.fit(problem, settings, choosing=choosing)


def load(path: str | os.PathLike, *, model: Likelihood | None = None) -> Fit:
    """Open a saved fit.

    Args:
        path: A file that `Fit.save` wrote, or an output folder.
        model: For a fit of a `Likelihood` of your own, that likelihood. A file holds no code.

    Returns:
        The whole fit, which can be extended.

    Examples:
        >>> load("results").labels  # doctest: +SKIP
    """
    path = as_path(path)
    return Fit(with_cut(storage.load(path / FIT if path.is_dir() else path, model and as_likelihood(model))))


def simulate(
    degrees: Any,
    *,
    model: str | None = None,
    alpha: Any = None,
    theta: Any = None,
    beta: Any = None,
    mu: Any = None,
    seed: int = 0,
) -> checks.Simulation:
    """Draw hyperparameters, a partition and links from a model's prior, given each vertex's degree.

    Links may repeat, so fit the result's `edges` with the same `model` and `weight=True, weight_as="counts"`. The
    paper's model draws arcs: add `directed=True, direction="out"`. The assortative model draws undirected edges: add
    `directed=False`.

    Args:
        degrees: The number of arcs that each vertex sends. In the assortative model they set the Poisson rates, so
            a vertex gets about that many links, and perhaps none.
        model: "paper" or "assortative"; by default the paper's, unless `mu` is given.
        alpha: The partition's concentration α, as a NumPyro prior or a fixed value; by default Gamma(1, 1).
        theta: The partition's discount θ, as a NumPyro prior or a fixed value; by default Beta(1, 1).
        beta: The paper's concentration β, as a NumPyro prior or a fixed value; by default Gamma(1, 1).
        mu: The assortative model's mixing μ, as a NumPyro prior or a fixed value; by default Beta(1, 1).
        seed: The same seed gives the same network.

    Returns:
        The `edges`, the true `labels` and the `hyperparameters`.

    Examples:
        >>> int(simulate([5] * 40, beta=0.1).edges["weight"].sum())
        200
        >>> len(simulate([5] * 40, mu=0.25).labels)
        40
    """
    degrees = np.asarray(degrees)
    if (
        degrees.ndim != 1
        or degrees.dtype.kind not in "iu"
        or (degrees < 0).any()
        or not 0 < degrees.sum(dtype=float) < 2**31
    ):
        raise InputError("`degrees` holds a whole number of arcs for each vertex, such as [10] * 200.")
    options = {"alpha": alpha, "theta": theta, "beta": beta, "mu": mu}
    given = {name: prior for name, prior in options.items() if prior is not None}
    likelihood = checks.model_to_simulate(model, given)
    return checks.simulate(degrees, likelihood, choose_priors(likelihood, given), whole_number("seed", seed, 0))
