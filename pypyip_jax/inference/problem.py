"""What is fitted: a network, a model with its priors, and whatever is known beforehand."""

import dataclasses
import hashlib
import inspect
import numbers
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpyro.distributions import Distribution

from pypyip_jax.errors import InputError
from pypyip_jax.inference.encoding import UnsavedPrior
from pypyip_jax.model.arcs import Arcs, Columns
from pypyip_jax.model.catalogue import MODELS
from pypyip_jax.model.hyperparameters import PARTITION, Hyperparameter, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.network.columns import Boundaries, Direction, Evidence, WeightAs, build_evidence
from pypyip_jax.network.labels.matching import label_vertices
from pypyip_jax.network.lookup import Lookup
from pypyip_jax.network.network import Network
from pypyip_jax.network.readers.common.links import ReadOptions
from pypyip_jax.network.readers.read import read_network
from pypyip_jax.options import check_option_names

MOST_COMMUNITIES_IN_CUT = 2_500
MARGIN = 1e-6  # of a fixed value from the ends of its support
NAMED_PARAMETERS = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    """A network, a model and what is known. Arrays of labels have one entry for each *head*: a vertex with evidence."""

    network: Network
    model: Likelihood
    given: Priors  # those that replace the model's own
    direction: Direction = "both"
    weight_as: WeightAs = "classes"
    sides_apart: bool = False
    held: np.ndarray | None = None  # places in `held_names`; −1 is free
    held_names: tuple = ()
    start: np.ndarray | None = None
    boundaries: Boundaries | None = None  # a saved fit's; by default as many classes of weight as the model affords

    @cached_property
    def evidence(self) -> Evidence:
        """The matrix that the model sees."""
        return build_evidence(
            self.network, self.direction, self.weight_as, self.boundaries or self.model.most_weight_classes
        )

    @cached_property
    def likelihood(self) -> Likelihood:
        """The model, made ready for this evidence."""
        return self.model.for_evidence(self.evidence)

    @cached_property
    def priors(self) -> Priors:
        """A prior for each of the likelihood's hyperparameters."""
        return self.likelihood.priors(self.given)

    def arcs(self) -> Arcs:
        """The evidence and what is known, as compiled code takes them."""
        evidence = self.evidence
        facts: Any = {"held": self.held, "sides": self.sides, "symmetric": evidence.is_symmetric}
        return Arcs.from_matrix(
            evidence.matrix, pad=True, own_columns=evidence.own_columns, power=evidence.power, **facts
        )

    @property
    def columns(self) -> Columns:
        """The facts of the evidence's columns, as plain numbers."""
        evidence = self.evidence
        return Columns._make(
            [evidence.matrix.shape[1], len(evidence.layers) * len(evidence.directions), evidence.power]
        )

    @property
    def sides(self) -> np.ndarray | None:
        """Each head's side, if the sides are kept apart."""
        return np.asarray(self.network.second_side)[self.evidence.heads] if self.sides_apart else None

    @cached_property
    def network_digest(self) -> str:
        """A hash that two networks share only if they have the same names and links."""
        names = self.network.names
        names = names if names.inferred_type in ("string", "integer") else names.map(repr)
        parts = [pd.util.hash_pandas_object(names, categorize=False).to_numpy()]
        for links in self.network.layers.values():
            parts += [links.indptr, links.indices, links.data]
        return digest(self.network.directed, list(self.network.layers), self.network.second_side, *parts)

    @cached_property
    def lookup(self) -> Lookup:
        """Finds the network's vertices by name."""
        return Lookup(self.network)

    def locate(self, names: Any, *, must_exist: bool = True) -> np.ndarray:
        """The numbers of these vertices, or −1. One name stands for a list of one."""
        return self.lookup.locate(names, must_exist=must_exist)

    def locate_pairs(self, pairs: Any, *, as_links: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of the sources and the targets of these pairs. As links, they cross the sides."""
        return self.lookup.locate_pairs(pairs, as_links=as_links)

    def check_cut(self, communities: int | None) -> None:
        """Refuse a number of communities that no partition can have."""
        if communities is None:
            return
        held = np.full(len(self.evidence.heads), -1) if self.held is None else self.held
        fewest, most = len(self.held_names), len(self.held_names) + int((held < 0).sum())
        sides = np.zeros(len(held)) if self.sides is None else self.sides
        fewest += len(np.setdiff1d(sides, sides[held >= 0]))
        if not fewest <= communities <= (most := min(most, MOST_COMMUNITIES_IN_CUT)):
            raise InputError(f"`communities` must be from {fewest:,} to {most:,} here, not {communities:,}.")

    @property
    def usable_priors(self) -> Priors:
        """The priors, unless a saved fit could not hold them."""
        if unsaved := [prior.name for prior in vars(self.priors).values() if isinstance(prior, UnsavedPrior)]:
            raise InputError(
                f"This needs the prior {unsaved[0]}, which a file cannot hold. "
                "Repeat the call of `fit` that made the file, with `checkpoint` naming it."
            )
        return self.priors

    def by_vertex(self, values: Any, missing: Any = -1) -> np.ndarray:
        """Spread values by head over all vertices."""
        spread = np.full(len(self.network.names), missing, np.result_type(values, missing))
        spread[self.evidence.heads] = values
        return spread

    def numbered(self, labels: Any, option: str, *, must_exist: bool = True) -> tuple[np.ndarray, pd.Index]:
        """Each vertex's place among the distinct labels, or −1, and those labels."""
        return label_vertices(self.lookup, labels, option, must_exist=must_exist)[:2]

    def under(self, model: Likelihood) -> Problem:
        """This problem under another model, with the priors of α and θ."""
        if model.name == self.model.name:
            return self
        given = Priors(**{name: vars(self.priors)[name] for name in PARTITION})
        other = dataclasses.replace(self, model=model, given=given, boundaries=None)
        if not self.evidence.boundaries or model.most_weight_classes == self.model.most_weight_classes:
            vars(other)["evidence"] = self.evidence
        return other

    def on(self, network: Network) -> Problem:
        """This problem on a network of the same vertices, with fewer links."""
        other = dataclasses.replace(self, network=network, held=None, start=None, boundaries=None)
        held, start = (None if labels is None else self.by_vertex(labels) for labels in (self.held, self.start))
        return other.knowing(None if held is None else np.where(held < 0, np.nan, held), start)

    def knowing(self, known: Any, start: Any) -> Problem:
        """This problem with the `known` vertices held, and a partition to `start` from."""
        if self.sides_apart and not self.network.two_mode:
            raise InputError("`sides_apart` needs two-mode data. Read the network with `two_mode=True` (--two-mode).")
        changes: dict[str, Any] = {}
        if known is not None:
            codes, names = self.numbered(known, "known")
            codes = codes[self.evidence.heads]
            used = np.unique(codes[codes >= 0])
            if len(used):
                changes = {"held": np.where(codes < 0, -1, np.searchsorted(used, codes)), "held_names": (*names[used],)}
            if (
                self.sides is not None
                and (both := np.intersect1d(codes[self.sides], codes[~self.sides & (codes >= 0)])).size
            ):
                raise InputError(f"`known` puts both sides in {names[both[0]]!r}, but `sides_apart` forbids that.")
        if start is not None:  # vertices that it leaves out start together
            changes["start"] = pd.factorize(self.numbered(start, "start", must_exist=False)[0][self.evidence.heads])[0]
        return dataclasses.replace(self, **changes) if changes else self


def pose(
    network: Any,
    likelihoods: Sequence[Likelihood],
    caller: Callable | None = None,
    /,
    *,
    known: Any = None,
    start: Any = None,
    sides_apart: bool = False,
    direction: Direction = "both",
    weight_as: WeightAs = "classes",
    attributes: Any = None,
    **options: Any,
) -> list[Problem]:
    """One problem for each model, from the options of `fit`: those above, the priors, and those for reading.

    A mistyped option is refused, with the nearest among these and the `caller`'s own.
    """
    owners = {name: model.name for model in (*MODELS.values(), *likelihoods)[::-1] for name in model.declared}
    given = {name: prior for name in owners if (prior := options.pop(name, None)) is not None}
    takers: list[Callable] = [pose, caller or pose, ReadOptions]
    signatures = (inspect.signature(each).parameters.values() for each in takers)
    named = (each.name for parameters in signatures for each in parameters if each.kind in NAMED_PARAMETERS)
    check_option_names(options, {*owners, *named})
    for name in given.keys() - {name for model in likelihoods for name in model.declared}:
        raise InputError(
            f"`{name}` belongs to the {owners[name]} model. Give `model={owners[name]!r}`, or leave it out."
        )
    models: list[Any] = [{"model": model, "given": choose_priors(model, given)} for model in likelihoods]
    reading: Any = {"direction": direction, "weight_as": weight_as, "sides_apart": bool(sides_apart)}
    first = Problem(read_network(network, attributes=attributes, **options), **models[0], **reading).knowing(
        known, start
    )
    return [first, *(dataclasses.replace(first, **model) for model in models[1:])]


def choose_priors(likelihood: Likelihood, given: dict[str, Any]) -> Priors:
    """The model's priors, with those that a user gave for it in their place."""
    chosen = {
        name: _checked(name, given[name], own)
        for name, own in likelihood.declared.items()
        if given.get(name) is not None
    }
    return likelihood.priors(Priors(**chosen))


def _checked(name: str, prior: Any, declared: Hyperparameter) -> Any:
    lowest, highest = _bounds(declared.prior)
    if isinstance(prior, Distribution):
        lower, upper = _bounds(prior)
        if prior.shape() or prior.support.is_discrete or lower < lowest or upper > highest:
            where = f"above {lowest:g}" if highest == np.inf else f"between {lowest:g} and {highest:g}"
            raise InputError(f"The prior of `{name}` must be a continuous distribution of one number {where}.")
        return prior
    low, high = declared.fixed_range or (lowest + MARGIN, highest - MARGIN)
    if not (isinstance(prior, numbers.Real) and low <= float(prior) <= high):
        raise InputError(f"`{name}` is a NumPyro distribution or a number from {low:g} to {high:g}, not {prior!r}.")
    return float(prior)


def _bounds(prior: Distribution) -> tuple[float, float]:
    return float(getattr(prior.support, "lower_bound", -np.inf)), float(getattr(prior.support, "upper_bound", np.inf))


def digest(*parts: Any) -> str:
    """A short hash of arrays and plain values."""
    total = hashlib.sha256()
    for part in parts:
        total.update(np.ascontiguousarray(part).data if isinstance(part, np.ndarray) else repr(part).encode())
    return total.hexdigest()[:32]
