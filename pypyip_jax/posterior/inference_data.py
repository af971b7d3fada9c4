"""A fit as ArviZ's groups. ArviZ's two generations differ only here."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy  # which loads the slow `stats` only when it is used
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.inference.problem import Problem
from pypyip_jax.inference.record import arviz_groups
from pypyip_jax.model.catalogue import MODELS
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.predictor import Draw
from pypyip_jax.network.columns import Evidence, ListedArcs
from pypyip_jax.posterior import checks
from pypyip_jax.posterior.ensemble import Ensemble
from pypyip_jax.posterior.patterns import View

MOST_VALUES = 25_000_000  # draws × links
USUAL_DRAWS, FEWEST_DRAWS = 2_000, 100  # over all chains, unless `draws` is given
USUAL_OF_A_CHAIN = 8  # at least, so that ArviZ can estimate an ESS among hundreds of chains
TIE_BREAK = 1e-10  # nats
DRAW_AXES = "chain", "draw"


def to_arviz(traces: dict[str, np.ndarray]) -> Any:
    """The traces as an `InferenceData` under ArviZ 0.x, and as a `DataTree` from 1.0 on."""
    return as_arviz(arviz_groups(traces))


def as_arviz(groups: dict[str, Any]) -> Any:
    """These xarray datasets, by group, in the container of the installed ArviZ."""
    import arviz
    import xarray

    return arviz.InferenceData(**groups) if arviz.__version__.startswith("0.") else xarray.DataTree.from_dict(groups)


def in_full(
    ensemble: Ensemble, draws: int | None, seed: int, *, log_likelihood: bool, posterior_predictive: bool, prior: bool
) -> Any:
    """The traces and the groups that are asked for, all at the same evenly spaced draws, which have labels."""
    problem, chains = ensemble.problem, len(ensemble.draws.labels)
    if log_likelihood:
        _check_pointwise(problem)
    length = _draws_of_a_chain(ensemble, draws)
    # A multiple of the chains is spaced alike in each of them.
    sample, places = ensemble.sample(chains * length), ensemble.spaced(chains * length)[1][:length]
    axes = {"chain": np.arange(chains), "draw": ensemble.draws.kept[places]}
    thinned = {name: values[:, axes["draw"]] for name, values in ensemble.draws.traces.items()}
    groups = {name: group.assign_coords(axes) for name, group in arviz_groups(thinned).items()}
    if prior:
        groups |= _prior(ensemble, len(sample), seed)
    if posterior_predictive:
        groups["posterior_predictive"] = _by_vertex(problem, checks.replicates_at(ensemble, sample, seed), axes)
    if log_likelihood:
        groups["log_likelihood"] = _pointwise(ensemble, sample, axes)
    return as_arviz(groups | {"observed_data": _by_vertex(problem, [View(problem).arcs], {})})


def observations(evidence: Evidence) -> ListedArcs:
    """Each link between two vertices, once for each repeat, in an order and an orientation that no model changes."""
    links = evidence.links()
    sources, targets = links.sources, links.targets
    # An edge's source is its earlier end as often as its later one, since names may be in order of degree or group.
    once = (sources < targets) == ((sources + targets) % 2 == 0) if links.mirrored else True
    order = np.lexsort((links.layers, targets, sources))
    order = np.repeat(order, (links.counts * once)[order])
    return ListedArcs(
        sources[order], targets[order], links.layers[order], np.ones(len(order), np.int32), links.mirrored
    )


def _check_pointwise(problem: Problem) -> None:
    if problem.likelihood.name not in MODELS:
        raise InputError(
            f"`log_likelihood` needs the chance of a link when it is left out, which the {problem.likelihood.name} "
            "model does not give. Leave `log_likelihood` out, or judge the model with `evaluate_links`."
        )
    if problem.evidence.directions == ("in",):
        raise InputError(
            "`log_likelihood` is the chance of a link's target, which `direction='in'` takes as given. "
            "Swap the sources and the targets, and fit with `direction='out'`."
        )
    if not len(problem.evidence.links().sources):
        raise InputError("`log_likelihood` needs a link between two different vertices, but all are self-loops.")


def _draws_of_a_chain(ensemble: Ensemble, asked: int | None) -> int:
    """How many of each chain's kept draws to take: as many as were asked for, or as the limits allow."""
    evidence, (chains, kept) = ensemble.problem.evidence, ensemble.draws.labels.shape[:2]
    links = math.ceil(evidence.matrix.sum() * evidence.power)
    most = MOST_VALUES // (chains * links)
    usual = min(max(USUAL_DRAWS // chains, USUAL_OF_A_CHAIN), max(most, math.ceil(FEWEST_DRAWS / chains)))
    if (length := min(asked or usual, kept)) > most:
        remedy = f"Give `draws={most}` or fewer" if most else "Use `predictive_check` and `evaluate_links` instead"
        raise InputError(
            f"{chains:,} chains × {length:,} draws × {links:,} links is over the limit of {MOST_VALUES:,} values. "
            f"{remedy}."
        )
    return length


def _prior(ensemble: Ensemble, count: int, seed: int) -> dict[str, Any]:
    """The group `prior`, as one chain, and `prior_predictive` at the same draws if the model can simulate."""
    import xarray

    problem, axes = ensemble.problem, {"chain": np.arange(1), "draw": np.arange(count)}
    rows = [_quantities(*draw) for _, draw in checks.prior_draws(problem, count, seed)]
    groups = {"prior": xarray.Dataset({name: (DRAW_AXES, [[row[name] for row in rows]]) for name in rows[0]}, axes)}
    if problem.likelihood.is_generative:
        groups["prior_predictive"] = _by_vertex(problem, checks.prior_replicates(ensemble, count, seed), axes)
    return groups


def _pointwise(ensemble: Ensemble, sample: list[Draw], axes: dict[str, Any]) -> Any:
    """The group `log_likelihood`, with each link's ends and layer as coordinates."""
    import xarray

    network, evidence = ensemble.problem.network, ensemble.problem.evidence
    links = observations(evidence)
    values = np.empty((len(sample), len(links.sources)))
    for row, draw in zip(values, sample, strict=True):
        row[:] = ensemble.draws_predictor.log_left_out(links, *draw)
    # Draws repeat where the hyperparameters are fixed, and ArviZ cannot fit a tail of equal weights.
    values -= np.random.default_rng(0).uniform(0, TIE_BREAK, (len(sample), 1))
    names = _names(ensemble.problem)
    about = {"source": names[links.sources], "target": names[links.targets]}
    if len(network.layers) > 1:
        about["layer"] = np.array([str(name) for name, _ in evidence.layers], object)[links.layers]
    # ArviZ compares any models with as many observations, unless `var_name` tells it which are meant.
    name = "two_mode_link" if network.two_mode else "arc" if network.directed else "edge"
    variable = (*DRAW_AXES, "link"), values.reshape(*map(len, axes.values()), -1)
    coordinates = axes | {"link": np.arange(len(links.sources))} | {key: ("link", about[key]) for key in about}
    return xarray.Dataset({name: variable}, coordinates)


def _by_vertex(problem: Problem, networks: Iterable[sparse.csr_array], axes: dict[str, Any]) -> Any:
    """A group with the statistics of each linked vertex, in one network for each place on these axes."""
    import xarray

    tails, shape = problem.evidence.tails, tuple(map(len, axes.values()))
    # Two-mode data has no triangles.
    statistics = [checks.degree] if problem.network.two_mode else [checks.degree, checks.clustering]
    rows = [[statistic(arcs)[tails] for statistic in statistics] for arcs in networks]
    variables = {
        statistic.__name__: ((*axes, "vertex"), np.reshape(values, (*shape, -1)))
        for statistic, values in zip(statistics, zip(*rows, strict=True), strict=True)
    }
    return xarray.Dataset(variables, axes | {"vertex": np.arange(len(tails)), "name": ("vertex", _names(problem))})


def _names(problem: Problem) -> np.ndarray:
    """The name of each tail, as a number or as text, which is what a NetCDF file can hold."""
    names = problem.network.names[problem.evidence.tails]
    return names.to_numpy() if names.dtype.kind in "iu" else np.array(list(map(str, names)), object)


def _quantities(labels: np.ndarray, hyperparameters: Hyperparameters) -> dict[str, float]:
    """The variables of the group `posterior`, for one partition."""
    sizes = np.bincount(labels)
    values = {name: float(value) for name, value in hyperparameters.by_name().items()}
    return values | {"communities": len(sizes), "effective_communities": np.exp(scipy.stats.entropy(sizes))}
