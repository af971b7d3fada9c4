"""The assortative model: a link stays inside its community with chance 1 − μ, and otherwise goes anywhere.

Vertex r sends o_r arcs and receives i_r, of M in all. For community j, with sums over its members,

    O_j = Σ o_r    I_j = Σ i_r    H_j = (O_j + I_j) / 2    P_j = O_j·I_j − Σ o_r·i_r    E_j = its inner arcs
    x_rs ~ Poisson( o_r·i_s·[ μ / M + (1 − μ) / H_j if both are in j ] )    for r ≠ s

Against the degrees alone, and with P for all vertices together, the log-likelihood is

    w · [ M·log μ + (1 − μ)·P / M + Σ_j ( E_j·log(1 + (1 − μ)·M / (μ·H_j)) − (1 − μ)·P_j / H_j ) ]

Each *kind* of link (a layer, or a class of weight) has its own degrees and its own μ, and their terms add.
Negative links prefer to leave: their rate is o_r·i_s / M, times μ inside a community.
"""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray

from pypyip_jax.model.arcs import SMALLEST_VERTEX_AXIS, Arcs, Columns, round_up
from pypyip_jax.model.assortative_predictor import AssortativePredictor, degrees_by_tail, generator_from
from pypyip_jax.model.counts import Histogram, histogram
from pypyip_jax.model.hyperparameters import Hyperparameter, Hyperparameters, Priors, UnitUniform
from pypyip_jax.model.likelihood import Labels
from pypyip_jax.model.loops import total
from pypyip_jax.model.simulate import simulate_arcs
from pypyip_jax.model.special import log1p
from pypyip_jax.model.stores.sums import Community, Sums
from pypyip_jax.model.sums import SumsLikelihood
from pypyip_jax.network.columns import Evidence
from pypyip_jax.network.weight_classes import NEGATIVE

MEANING = "μ is the share of links that go anywhere; the rest stay inside their community."
MIXING = Hyperparameter(UnitUniform(), 0.5, "μ", (1e-6, 1 - 1e-6), (1e-4, 0.99), (-16, -5, 16), MEANING)
MOST_KINDS = 12  # each costs a sweep's time again, so more layers are pooled by their class of weight
SUMS_OF_A_KIND = 3
# In the search, a lower μ gives fewer communities. At 0 nothing can move, and at 1 the links say nothing.
FIRST_MIXINGS, PARTING_MIXINGS, SEARCH_MIXINGS = (0.5, 0.8), (0.86, 0.94), (1e-4, 0.999)
KICK_MIXING_FACTORS = 0.1, 0.3, 0.6
WEAKER_SEEDING, LAYER_SEEDING = 0.4, 0.7


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Layout:
    """What compiled code must know of a network's kinds of link."""

    kinds: tuple[int, ...] = ()  # of each layer of columns
    names: tuple[str, ...] = ("mu",)  # of each kind's μ
    negative: tuple[bool, ...] = (False,)
    mirrored: bool = False
    seeding: tuple[float, ...] = (1.0,)  # the chance that each kind guides a start of the search


class _Kind(NamedTuple):
    """A community's sums over one kind of link."""

    sent: Array
    received: Array
    own: Array  # Σ o_r·i_r, the pairs of a vertex with itself
    inner: Array

    @property
    def volume(self) -> Array:
        """H, which is at least ½ wherever it matters."""
        return jnp.maximum(self.sent + self.received, 1) / 2

    @property
    def pairs(self) -> Array:
        """P, the sum of o_r·i_s over pairs of different members."""
        return self.sent * self.received - self.own


class _Terms(NamedTuple):
    """All that one kind's log-likelihood needs to know of a partition."""

    inner: Histogram  # the inner arcs, by 2H
    expected: Float[Array, ""]  # Σ P_j / H_j, or Σ P_j / M for negative links


class Assortative(SumsLikelihood):
    """The model for communities that link inward. Its hyperparameter `mu` is the share of links that go anywhere.

    It takes each vertex's degrees as given, so hubs stay with their followers. Its log-likelihood is measured against
    the degrees alone, so one community for all has 0. It is raised to the `power` of `Arcs.from_matrix`, which should
    be ½ for a symmetric matrix. In a fit, each layer and class of weight has a μ of its own, such as `mu_strong`.

    Examples:
        >>> Assortative().priors().free
        ['alpha', 'theta', 'mu']
    """

    name = "assortative"
    description = (
        "We used the assortative variant of pypyip-jax, which keeps that prior and takes the vertices' degrees as "
        "given: a link stays inside its community with chance 1 − μ, and otherwise goes anywhere."
    )
    most_weight_classes, links_inward = 6, True
    is_generative, predictor = True, AssortativePredictor

    def __init__(self) -> None:
        self.layout = _Layout()
        self.degrees: Int[Array, "vertices kinds 2"] | None = None  # o and i; by default those of the arcs

    def for_evidence(self, evidence: Evidence) -> Assortative:
        """This model with the evidence's kinds of link, and each vertex's degrees in each."""
        pooled = len(evidence.layers) > MOST_KINDS
        layers = [(None, kind) for _, kind in evidence.layers] if pooled else evidence.layers
        distinct = list(dict.fromkeys(layers))
        kinds = np.array(list(map(distinct.index, layers)), np.int32)
        # Where the evidence lists a one-way arc from both ends, doubled degrees make up for the power of ½.
        copies, by_tail = 1 if evidence.mirrored else round(1 / evidence.power), degrees_by_tail(evidence, kinds)
        degrees = np.zeros((round_up(len(evidence.heads), SMALLEST_VERTEX_AXIS), len(distinct), 2), np.int32)
        degrees[: len(evidence.heads)] = copies * by_tail[np.searchsorted(evidence.tails, evidence.heads)]
        negative = tuple(kind == NEGATIVE for _, kind in distinct)
        by_column = tuple(kinds.tolist()) * len(evidence.directions) if len(distinct) > 1 else ()
        layout = _Layout(by_column, _names(distinct), negative, evidence.power < 1, _seeding(distinct))
        return self.replace(layout=layout, degrees=degrees)

    @property
    def hyperparameters(self) -> dict[str, Hyperparameter]:  # type: ignore[override]
        """A μ for each kind of link."""
        symbols = (f"μ ({name[3:].replace('_', ' ')})".removesuffix(" ()") for name in self.layout.names)
        return {name: MIXING._replace(symbol=own) for name, own in zip(self.layout.names, symbols, strict=True)}

    @property
    def kinds(self) -> tuple[int, ...]:  # type: ignore[override]
        """The kind of link in each layer of columns."""
        return self.layout.kinds

    @property
    def mirrored(self) -> bool:  # type: ignore[override]
        """Whether every arc is known to be listed from both ends."""
        return self.layout.mirrored

    @property
    def shuns_strangers(self) -> bool:  # type: ignore[override]
        """Whether a vertex loses by joining a community without a link to it, as it does unless some are negative."""
        return not any(self.layout.negative)

    def priors(self, given: Priors | None = None) -> Priors:
        """A prior for every hyperparameter. That given for `mu` holds for every kind of link."""
        chosen = {} if given is None else dict(vars(given))
        shared = dict.fromkeys(self.layout.names, chosen.pop("mu")) if "mu" in chosen else {}
        return super().priors(Priors(**shared | chosen))

    def power(self, columns: Columns) -> Any:
        return columns.power

    def vertex_sums(self, arcs: Arcs) -> Float[Array, "vertices sums"]:
        if self.degrees is None:
            weights, ends = arcs.weights * (arcs.tail_of_each != arcs.heads), (arcs.heads, arcs.tail_of_each)
            sent, received = (jax.ops.segment_sum(weights, each, len(arcs.degrees))[:, None] for each in ends)
        else:
            sent, received = jnp.moveaxis(self.degrees[: len(arcs.degrees)], 2, 0)
        sent, received = sent.astype(float), received.astype(float)
        return jnp.stack([sent, received, sent * received], axis=2).reshape(len(sent), -1)

    def log_community(self, community: Community, network: Community, hyperparameters: Hyperparameters) -> Array:
        return total(
            own.inner * _log_lift(own.volume, arcs, mixing, negative)
            - _cost(mixing, negative, _expected(own, arcs, negative))
            for own, (arcs, mixing, negative) in zip(
                _by_kind(community), self._rates(network, hyperparameters), strict=True
            )
        )

    def log_gain(
        self, community: Community, entry: Community, network: Community, hyperparameters: Hyperparameters
    ) -> Array:
        """The change in `log_community`, written so that no large terms cancel, and float32 is enough."""

        def of_kind(own: _Kind, new: _Kind, rates: tuple[Array, Array, bool]) -> Array:
            arcs, mixing, negative = rates
            new_pairs = own.sent * new.received + own.received * new.sent + new.pairs
            if negative:
                return new.inner * jnp.log(mixing) - _cost(mixing, negative, new_pairs / arcs)
            added, joined = (new.sent + new.received) / 2, _Kind(*map(jnp.add, own, new, strict=True)).volume
            lift = _odds(mixing) * arcs
            # The inner arcs that were there lose as H grows: the ratio of the two lifts is 1 + this.
            dilution = lift * added / (own.volume * (joined + lift))
            expected = (new_pairs - own.pairs * added / own.volume) / joined
            return new.inner * log1p(lift / joined) - own.inner * log1p(dilution) - _cost(mixing, negative, expected)

        return total(
            map(of_kind, _by_kind(community), _by_kind(entry), self._rates(network, hyperparameters), strict=True)
        )

    def log_constant(self, network: Community, hyperparameters: Hyperparameters) -> Any:
        def of_kind(whole: _Kind, rates: tuple[Array, Array, bool]) -> Any:
            arcs, mixing, negative = rates
            seen = whole.inner + whole.sent - whole.received  # with the arcs to vertices that have no label
            return 0 if negative else seen * jnp.log(mixing) + (1 - mixing) * (whole.sent - whole.own / arcs)

        return total(map(of_kind, _by_kind(network), self._rates(network, hyperparameters), strict=True))

    def summarise(self, arcs: Arcs, labels: Labels, capacity: int) -> Any:
        """Histograms, so that a step on the hyperparameters costs about √M, however many communities there may be."""
        sums = Sums.of(self, arcs)
        communities, network = sums.community(sums.by_slot(arcs, labels, capacity)), sums.community(sums.network)

        def of_kind(own: _Kind, whole: _Kind, negative: bool) -> _Terms:
            inner = histogram((own.sent + own.received).astype(int), 2 * arcs.total_bound, own.inner.astype(int))
            return _Terms(inner, _expected(own, jnp.maximum(whole.sent, 1), negative).sum())

        terms = list(map(of_kind, _by_kind(communities), _by_kind(network), self.layout.negative, strict=True))
        return terms, network, arcs.all_columns

    def log_marginal(self, statistics: Any, hyperparameters: Hyperparameters) -> Array:
        def of_kind(terms: _Terms, rates: tuple[Array, Array, bool]) -> Array:
            (volumes, inner), (arcs, mixing, negative) = terms.inner, rates
            lifts = _log_lift(jnp.maximum(volumes, 1).astype(arcs.dtype) / 2, arcs, mixing, negative)
            return (inner * lifts).sum() - _cost(mixing, negative, terms.expected)

        terms, network, columns = statistics
        inside = total(map(of_kind, terms, self._rates(network, hyperparameters), strict=True))
        return columns.power * (inside + self.log_constant(network, hyperparameters))

    def concentrations(self, hyperparameters: Hyperparameters) -> tuple[Any, Any]:
        raise ValueError("The assortative model's arcs come from no urn. Draw them with `simulate_arcs`.")

    def draw_links(
        self, key: PRNGKeyArray, degrees: np.ndarray, labels: np.ndarray, hyperparameters: Hyperparameters
    ) -> Any:
        """The edges of an undirected network, each with its lower end first."""
        edges = simulate_arcs(generator_from(key), labels, degrees, degrees, float(hyperparameters.mu), undirected=True)
        return np.sort(edges, axis=0)

    def search_start(self, arcs: Arcs, generator: np.random.Generator, *, fine: bool) -> dict[str, Any]:
        mixing, chances = generator.uniform(*FIRST_MIXINGS if fine else PARTING_MIXINGS), np.array(self.layout.seeding)
        guides = generator.random(len(chances)) < chances
        mixings = np.where(guides | ~guides.any(), mixing, SEARCH_MIXINGS[1])
        return dict(zip(self.layout.names, mixings, strict=True))

    def kicked(self, hyperparameters: Hyperparameters, generator: np.random.Generator) -> Hyperparameters:
        factor = generator.choice(KICK_MIXING_FACTORS)
        return hyperparameters.replace(**{name: getattr(hyperparameters, name) * factor for name in self.layout.names})

    def revived(self, hyperparameters: Hyperparameters, communities: Any, vertices: int) -> Hyperparameters:
        mixings = {name: getattr(hyperparameters, name) for name in self.layout.names}
        silent = (communities == 1) | (np.min(list(mixings.values()), axis=0) >= SEARCH_MIXINGS[1])
        mixings = {name: np.where(silent, FIRST_MIXINGS[1], mixing) for name, mixing in mixings.items()}
        return hyperparameters.replace(**{name: mixing.clip(*SEARCH_MIXINGS) for name, mixing in mixings.items()})

    def structureless(self, vertices: int) -> list[np.ndarray]:
        return [np.arange(vertices, dtype=np.int32)]  # it gains 0 too, and so would beat one community for each side

    def _rates(self, network: Community, hyperparameters: Hyperparameters) -> list[tuple[Array, Array, bool]]:
        """M, μ and whether the links are negative, for each kind."""
        arcs = [jnp.maximum(whole.sent, 1) for whole in _by_kind(network)]
        mixings = [getattr(hyperparameters, name) for name in self.layout.names]
        return list(zip(arcs, mixings, self.layout.negative, strict=True))


def _by_kind(community: Community) -> list[_Kind]:
    sums, inner = community.sums, community.inner_by_kind
    return [
        _Kind(*(sums[..., SUMS_OF_A_KIND * kind + place] for place in range(SUMS_OF_A_KIND)), inner[..., kind])  # type: ignore[call-arg]
        for kind in range(inner.shape[-1])
    ]


def _odds(mixing: Array) -> Array:
    return (1 - mixing) / mixing


def _log_lift(volume: Array, arcs: Array, mixing: Array, negative: bool) -> Array:
    """The log of the rate inside a community, over the rate between two."""
    return jnp.log(mixing) if negative else log1p(_odds(mixing) * arcs / volume)


def _expected(own: _Kind, arcs: Array, negative: bool) -> Array:
    """The inner arcs that a community would gain, or lose if they are negative, at μ = 0."""
    return own.pairs / (arcs if negative else own.volume)


def _cost(mixing: Array, negative: bool, expected: Array) -> Array:
    return (mixing - 1 if negative else 1 - mixing) * expected


def _seeding(layers: list[tuple[Any, str | None]]) -> tuple[float, ...]:
    """The chance that each kind guides a start. Some may run against the communities, as weak links often do."""
    strongest = {name: kind for name, kind in layers if kind != NEGATIVE}
    return tuple(
        (1 if kind in (strongest.get(name), NEGATIVE) else WEAKER_SEEDING)
        * (LAYER_SEEDING if name is not None else 1.0)
        for name, kind in layers
    )


def _names(layers: list[tuple[Any, str | None]]) -> tuple[str, ...]:
    """The name of each kind's μ: after its layer and class, or by number where those do not make a plain name."""
    words = ["_".join(str(word) for word in layer if word is not None).replace(" ", "_") for layer in layers]
    if len(set(words)) < len(words) or not all(re.fullmatch(r"\w{1,30}", word, re.ASCII) for word in words):
        words = [str(number + 1) for number in range(len(words))]
    return tuple(f"mu_{word}" for word in words) if len(words) > 1 else ("mu",)
