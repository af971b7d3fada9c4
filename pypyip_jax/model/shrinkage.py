"""The assortative model's patterns: each community's own counts, shrunk towards what the model expects.

The model's pattern π knows only whether a link stays inside, which predicts poorly. So the flow from community j to l
is shrunk towards it, and the arcs to a vertex s in l towards that flow, shared out by degree:

    φ_jl = (E_jl + κ·π_jl) / (T_j + κ)        η_js = (N_js + γ·φ_jl·w_s / W_l) / (T_j + γ)

Here w_s is the arcs that s receives, plus ½, and W_l their sum in l. κ and γ give each link the highest chance when it
is left out. The marginal likelihood would trust the model too far, since the degrees come from the same links.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize, sparse

from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.predictor import DEGREE_SMOOTHING, Draw, Grouping, PriorCounts, Term, columns_of, diagonal, summed
from pypyip_jax.network.columns import Evidence

MOST_LEFT_OUT = 50_000
LEAST_MIXING = 1e-9  # a draw in float32 may round to 0
STRENGTHS = 1, 1e10  # the range of κ and γ


class Kind(NamedTuple):
    """One kind of link."""

    layers: tuple[int, ...]
    mixing: str  # the name of its μ
    negative: bool


class _Part(NamedTuple):
    """The arcs of one kind, and in two-mode data to one side. Arrays are by vertex."""

    kind: Kind
    side: int
    by_tail: sparse.csr_array
    sent: np.ndarray
    received: np.ndarray
    weights: np.ndarray  # w
    share: float  # of all arcs


class Shrinkage:
    """The shrunk patterns of one direction, with κ and γ fitted at one partition."""

    def __init__(self, evidence: Evidence, vertices: int, direction: str, kinds: Sequence[Kind], typical: Draw) -> None:
        self.evidence, self.vertices, self.columns = evidence, vertices, columns_of(evidence, direction)
        self.is_tail, self.sides = np.zeros((2, vertices), bool)
        self.is_tail[evidence.tails] = True
        if evidence.second_side is not None:
            self.sides[evidence.tails] = evidence.second_side
        self.parts = [part for kind in kinds for part in self._parts_of(kind)]
        self.degrees = np.sum([part.sent for part in self.parts], axis=0)
        self._chosen: dict[tuple[int, ...], list[tuple[_Part, sparse.csr_array]]] = {}
        self.flow_strength, self.strength = self._strengths(Grouping(evidence, vertices, typical[0]), typical[1])

    def prior_counts(
        self, layers: tuple[int, ...], grouping: Grouping, counts: sparse.csr_array, hyperparameters: Hyperparameters
    ) -> PriorCounts:
        """The counts γ·φ_jl·w_s / W_l in these layers, given the `counts` N there."""
        totals, chosen, terms = grouping.sum(self.degrees), self._in_layers(layers), []
        scale = self.strength / (totals + self.flow_strength)
        for part, by_tail in chosen:
            volumes, anywhere, inside = self._pattern(part, grouping, totals, hyperparameters)
            # Layers that are pooled in one kind share its pattern out by their arcs.
            strength = self.flow_strength * (1 if by_tail is part.by_tail else by_tail.sum() / part.sent.sum())
            flows = _flows(counts if len(chosen) == 1 else by_tail @ grouping.members, grouping)
            flows.data = flows.data / volumes[flows.indices]
            between = flows + diagonal(strength * inside)
            between.data *= np.repeat(scale, np.diff(between.indptr))
            terms.append(Term(part.weights, volumes, scale * strength * anywhere, between))
        if self.evidence.second_side is None:
            return PriorCounts(terms, self.strength, 1)
        side_totals = np.zeros((len(totals), 2))
        for part in self.parts:
            sent = grouping.sum(part.sent)
            side_totals[:, part.side] += sent + scale * (sent + self.flow_strength * _share(part, sent, totals))
        return PriorCounts(terms, self.strength, 1, side_totals)

    def _parts_of(self, kind: Kind) -> list[_Part]:
        parts = []
        for side, by_tail in enumerate(self._by_side(kind.layers)):
            if by_tail.nnz:
                sent, received = (by_tail.sum(axis=axis).astype(float) for axis in (0, 1))
                share = sent.sum() / self.columns.sum()
                weights = received + DEGREE_SMOOTHING * share * self._on_side(side)
                parts.append(_Part(kind, side, by_tail, sent, received, weights, share))
        return parts

    def _on_side(self, side: int) -> np.ndarray:
        """How much of its smoothing each vertex gets from this side's parts, which hold half of two-mode arcs."""
        halved = self.evidence.second_side is not None and self.evidence.directions == ("both",)
        return ((self.sides == side) | ~self.is_tail) * (1 + halved)

    def _by_side(self, layers: Sequence[int]) -> list[sparse.csr_array]:
        """The arcs of these layers to each side, as tails × heads."""
        arcs = summed(self.evidence, self.columns, layers, self.vertices)
        by_tail = arcs if self.evidence.directions == ("both",) else arcs.T.tocsr()
        if self.evidence.second_side is None:
            return [by_tail]
        return [diagonal((self.sides == side).astype(np.int32)) @ by_tail for side in (0, 1)]

    def _in_layers(self, layers: tuple[int, ...]) -> list[tuple[_Part, sparse.csr_array]]:
        """The parts that these layers draw on, each with its arcs in them."""
        if layers not in self._chosen:
            self._chosen[layers] = [
                (part, part.by_tail if len(own) == len(part.kind.layers) else self._by_side(own)[part.side])
                for part in self.parts
                if (own := sorted({*layers} & {*part.kind.layers}))
            ]
        return self._chosen[layers]

    def _pattern(
        self, part: _Part, grouping: Grouping, totals: np.ndarray, hyperparameters: Hyperparameters
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """W, and the model's π_js / w_s for each community: anywhere, and what a member adds to that."""
        mixing, sent = float(getattr(hyperparameters, part.kind.mixing)), grouping.sum(part.sent)
        mixing = max(mixing, LEAST_MIXING)
        volumes = grouping.sum(part.weights * self.is_tail)
        if part.kind.negative:
            lift = np.full(len(totals), mixing - 1)
        else:
            lift = (1 / mixing - 1) * part.sent.sum() / (np.maximum(sent + grouping.sum(part.received), 1) / 2)
        lift[-1] = 0
        anywhere = _share(part, sent, totals) / (volumes.sum() + lift * volumes)
        return volumes, anywhere, anywhere * lift

    def _strengths(self, grouping: Grouping, hyperparameters: Hyperparameters) -> tuple[float, float]:
        """κ and γ."""
        step = -(-self.columns.nnz // MOST_LEFT_OUT)
        samples = [self._left_out(part, grouping, hyperparameters, step) for part in self.parts]
        totals, flows, pattern, counts, shares = np.hstack(samples)
        flow_strength = _best(lambda strength: (flows + strength * pattern) / (totals + strength))
        base = shares * (flows + flow_strength * pattern) / (totals + flow_strength)
        return flow_strength, _best(lambda strength: (counts + strength * base) / (totals + strength))

    def _left_out(self, part: _Part, grouping: Grouping, hyperparameters: Hyperparameters, step: int) -> np.ndarray:
        """T_j, E_jl, π_jl, N_js and w_s / W_l for every `step`th link, each without that link and its repeats."""
        arcs, totals = part.by_tail.tocoo(), grouping.sum(self.degrees)
        tails, heads, own = arcs.row[::step], arcs.col[::step], arcs.data[::step]
        # A tail with no other link owes its community to this one, which would flatter the model.
        links = np.sum([each.received for each in self.parts], axis=0)
        links += 0 if self.evidence.directions == ("both",) else self.degrees
        kept = (tails != heads) & (links[tails] > own)
        if not kept.any():
            return np.zeros((5, 0))
        tails, own = tails[kept], own[kept]
        sources, targets = grouping.labels[heads[kept]], grouping.labels[tails]
        volumes, anywhere, inside = self._pattern(part, grouping, totals, hyperparameters)
        counts = part.by_tail @ grouping.members
        pattern = (anywhere[sources] + inside[sources] * (sources == targets)) * volumes[targets]
        flows = _flows(counts, grouping)[sources, targets]
        shares = (part.weights[tails] - own) / (volumes[targets] - own)
        return np.stack([totals[sources] - own, flows - own, pattern, counts[tails, sources] - own, shares])


def _share(part: _Part, sent: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """The share of each community's arcs that are in this part, as if it had one more arc, like the network's."""
    return (sent + part.share) / (totals + 1)


def _flows(counts: sparse.csr_array, grouping: Grouping) -> sparse.csr_array:
    """The arcs E from each community to each, from the counts N as tails × communities."""
    return (grouping.members.T.tocsr() @ counts).T.tocsr()


def _best(chances: Callable[[float], Any]) -> float:
    """The strength that gives the highest product of these chances."""
    found = optimize.minimize_scalar(
        lambda log: -np.log(chances(np.exp(log))).sum(), bounds=np.log(STRENGTHS), options={"xatol": 0.01}
    )
    return float(np.exp(found.x))
