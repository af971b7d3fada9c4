"""What a model predicts of one network, on the host: prior counts, new vertices, left-out links and replicates."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import PRNGKeyArray
from scipy import sparse

from pypyip_jax.model.arcs import Columns
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.special import log_rising
from pypyip_jax.model.urns import compiled_urns
from pypyip_jax.network.columns import Evidence, ListedArcs

DEGREE_SMOOTHING = 0.5  # so that a vertex that has received no arc can receive one
CELLS_PER_LOOK_UP = 16  # of a dense table, which cost as much to write as one sparse cell does to find
Draw = tuple[np.ndarray, Hyperparameters]  # with a label for each head


class Grouping:
    """A partition of all of a network's vertices. Those without a community share a last, empty one."""

    def __init__(self, evidence: Evidence, vertices: int, labels: np.ndarray) -> None:
        self.communities = int(labels.max()) + 1
        self.sizes = np.bincount(labels, minlength=self.communities + 1)
        self.labels = np.full(vertices, self.communities, np.int32)
        self.labels[evidence.heads] = labels

    @cached_property
    def members(self) -> sparse.csr_array:
        """The indicator matrix of membership, vertices × communities."""
        return indicator(self.labels, self.communities + 1)

    def sum(self, values: np.ndarray) -> np.ndarray:
        """Each community's sum of these values by vertex."""
        return np.bincount(self.labels, values, self.communities + 1)


class Term(NamedTuple):
    """Prior counts of the form weights_s · (anywhere_j + between_jl), from community j to a tail s in community l."""

    weights: np.ndarray | None  # by vertex; None for 1
    volumes: np.ndarray  # each community's sum of the weights of its tails
    anywhere: np.ndarray
    between: sparse.csr_array | None

    def at(self, communities: np.ndarray, tails: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """The counts of these pairs, or of a table if `communities` is a column."""
        counts = self.anywhere[communities]
        if self.between is not None and communities.ndim > 1:
            counts = (counts + self.between[communities[:, 0]].toarray())[:, labels[tails]]
        elif self.between is not None and len(tails):
            is_small = len(self.volumes) ** 2 <= CELLS_PER_LOOK_UP * len(tails)
            table = self.between.toarray() if is_small else self.between
            counts = counts + table[communities, labels[tails]]
        return counts if self.weights is None else counts * self.weights[tails]

    def to_groups(self, communities: np.ndarray, groups: sparse.csr_array) -> np.ndarray:
        """The counts from these communities to all the tails of each group, given as an indicator of communities."""
        volumes = sparse.diags_array(self.volumes.astype(float)) @ groups
        counts = np.outer(self.anywhere[communities], volumes.sum(axis=0))
        return counts if self.between is None else counts + (self.between[communities] @ volumes).toarray()

    def total(self) -> np.ndarray:
        """Each community's counts to all tails."""
        return self.anywhere * self.volumes.sum() + (0 if self.between is None else self.between @ self.volumes)


class PriorCounts(NamedTuple):
    """The b and B of one partition's patterns, η_js = (N_js + b_js) / (T_j + B_j)."""

    terms: list[Term]  # which add up to b, in the layers chosen
    mass: Any  # B, in all layers
    worth: Any  # the arcs that B is worth in a credible interval, which are fewer if it was fitted to the same data
    side_totals: np.ndarray | None = None  # T + B by community and side of the tail, if the model knows two-mode sides


class Predictor:
    """A model's predictions for one network. This base is the Pólya urn with the model's `concentrations`.

    Args:
        likelihood: The model, made ready for the evidence.
        evidence: What the model sees of the network.
        vertices: The network's number of vertices, with those that have no link.
        typical: A partition like those to be asked about, at which anything that they share may be fitted.
    """

    def __init__(self, likelihood: Any, evidence: Evidence, vertices: int, typical: Draw) -> None:
        self.likelihood, self.evidence, self.vertices, self.typical = likelihood, evidence, vertices, typical

    def prior_counts(
        self,
        direction: str,
        layers: tuple[int, ...],
        grouping: Grouping,
        counts: sparse.csr_array,
        hyperparameters: Hyperparameters,
    ) -> PriorCounts:
        """The prior counts of a partition's patterns.

        Args:
            direction: One of the evidence's directions.
            layers: The places of the layers to sum, among the evidence's.
            grouping: The partition.
            counts: Its counts N in those layers, as tails × communities.
            hyperparameters: The model's own.
        """
        inside, outside = (len(layers) * float(each) for each in self.likelihood.concentrations(hyperparameters))
        sizes, tails = grouping.sizes, len(self.evidence.tails)
        between = None if inside == outside else diagonal((inside - outside) * (sizes > 0))
        term = Term(None, np.append(sizes[:-1], tails - sizes.sum()), np.full(len(sizes), outside), between)
        mass = term.total() * (len(self.evidence.layers) / len(layers))
        return PriorCounts([term], mass, mass)

    def log_newcomers(self, arcs: sparse.csr_array, labels: np.ndarray, hyperparameters: Hyperparameters) -> np.ndarray:
        """The log-likelihood of new vertices in each community, and last in a new one, up to a constant for each.

        Args:
            arcs: The new vertices' arcs, over the columns of the evidence. Each counts once, from its new end.
            labels: The community of each head.
            hyperparameters: The model's own.
        """
        matrix, count = self.evidence.matrix, labels.max() + 1
        members, used = indicator(labels, count + 1), np.unique(arcs.indices)
        inside, outside = map(float, self.likelihood.concentrations(hyperparameters))
        owners = self._by_column(labels)[used]
        own = sparse.csr_array((owners >= 0, (np.arange(len(used)), np.maximum(owners, 0))), (len(used), count + 1))
        cells = (matrix[:, used].T @ members + (inside - outside) * own).tocsr()  # N_js + b_js, less `outside`
        scores = -log_rising(self._urn_totals(labels, hyperparameters), arcs.sum(axis=1)[:, None])
        for weight in np.unique(arcs.data):
            boosts = cells.copy()
            boosts.data = log_rising(outside + cells.data, weight) - log_rising(outside, weight)
            scores += ((arcs[:, used] == weight) @ boosts).toarray()
        return scores

    def log_left_out(self, links: ListedArcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> np.ndarray:
        """The log chance of each link's target, given its source, its layer, every other link and the partition.

        A candidate t weighs as much as the likelihood of the network with that link moved to t. For urns that is

            [ η_jt · η_lr ]^w · (d_t + ½)^(1 − w)

        from a source r in j to a t in l, with all counts leaving the link out. η_lr is there if links are listed from
        both ends. The last factor, of the arcs d_t that t receives, makes up the popularity that the power w takes
        from η. It does not depend on the partition, so it changes no posterior.

        Args:
            links: Some of the evidence's `links`.
            labels: The community of each head.
            hyperparameters: The model's own.
        """
        evidence, by_tail = self.evidence, self._by_tail(labels)
        tails, totals = len(by_tail), self._urn_totals(labels, hyperparameters)
        slots, power = len(totals), float(self.likelihood.power(self._columns))
        back_power = power if evidence.power < 1 else 0
        by_tail, counts = by_tail % slots, self._by_head @ indicator(labels, slots)
        inside, outside = map(float, self.likelihood.concentrations(hyperparameters))
        scale = totals**-back_power

        def prior(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            return np.where(first == second, inside, outside)

        def in_layer(layer: int, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
            back_layer = layer + len(evidence.layers) * (len(evidence.directions) - 1)
            sent, returned = (counts[each * tails : (each + 1) * tails] for each in (layer, back_layer))
            received = sent.sum(axis=1) + DEGREE_SMOOTHING
            popularity = self._candidates * received ** (1 - power)

            # The candidates in l share η_lr, so their weights add up to a flow from j to l, times that.
            cells = sent.tocoo()
            base = prior(cells.col, by_tail[cells.row])
            boosts = popularity[cells.row] * ((cells.data + base) ** power - base**power)
            boosts = sparse.csr_array((boosts, (cells.col, by_tail[cells.row])), (slots, slots))
            volumes = np.bincount(by_tail, popularity, slots)

            def flow(first: np.ndarray, second: np.ndarray) -> np.ndarray:
                return boosts[first, second] + prior(first, second) ** power * volumes[second]

            # The sum over l for each source: as if no arc came back to it, and then corrected for those that do.
            plain, own = outside**power * volumes * scale, boosts.diagonal() * scale
            others = boosts @ scale - own + (plain.sum() - plain)
            whole = (outside**back_power * others + inside**back_power * (own + inside**power * volumes * scale))[
                by_tail
            ]
            cells = returned.tocoo()
            base = prior(cells.col, by_tail[cells.row])
            extra = ((cells.data + base) ** back_power - base**back_power) * scale[cells.col]
            whole += np.bincount(cells.row, flow(by_tail[cells.row], cells.col) * extra, tails)

            near, far = by_tail[sources], by_tail[targets]
            base, across = prior(near, far), flow(near, far)
            itself = popularity[sources] * (sent[sources, near] + inside) ** power
            back, forth = returned[sources, far] + base, sent[targets, near] + base
            elsewhere = whole[sources] - across * back**back_power * scale[far]
            elsewhere -= (near != far) * itself * (returned[sources, near] + inside) ** back_power * scale[near]
            # Only the target's community changes when the link is left out.
            beside = across - popularity[targets] * forth**power - (near == far) * itself
            taken = 1 if back_power else 0
            back = ((returned[sources, far] - taken + base) / (totals[far] - taken)) ** back_power
            chosen = (received[targets] - 1) ** (1 - power) * (sent[targets, near] - 1 + base) ** power
            return -np.log1p((elsewhere.clip(0) / back + beside.clip(0)) / chosen)

        log_chances = np.empty(len(links.layers))
        for layer in np.unique(links.layers):
            here = links.layers == layer
            log_chances[here] = in_layer(layer, links.sources[here], links.targets[here])
        return log_chances

    def replicate(
        self, key: PRNGKeyArray, labels: np.ndarray, hyperparameters: Hyperparameters, *, posterior: bool
    ) -> sparse.csr_array:
        """A simulated network, as the arcs of the first direction from each vertex to each, summed over layers.

        Args:
            key: The source of randomness.
            labels: The community of each head.
            hyperparameters: The model's own.
            posterior: Whether what the model integrates out is drawn given the network, or from its prior.
        """
        evidence, (heads, seen), tails = self.evidence, self._each_arc, len(self.evidence.tails)
        given = hyperparameters, seen if posterior else None, self._by_column(labels)
        columns = jax.device_get(compiled_urns(key, self.likelihood, labels, heads, evidence.matrix.shape[1], *given))
        first = columns < tails * len(evidence.layers)
        return counted(evidence.heads[heads[first]], evidence.tails[columns[first] % tails], self.vertices)

    @cached_property
    def _each_arc(self) -> tuple[np.ndarray, np.ndarray]:
        """The head and the column of each arc, with its repeats."""
        matrix = self.evidence.matrix
        return np.repeat(np.arange(matrix.shape[0]), matrix.sum(axis=1)), np.repeat(matrix.indices, matrix.data)

    @cached_property
    def _by_head(self) -> sparse.csr_array:
        """The evidence's matrix, as columns × heads."""
        return self.evidence.matrix.T.tocsr()

    @cached_property
    def _columns(self) -> Columns:
        total = self.evidence.matrix.shape[1]
        return Columns._make([total, total // len(self.evidence.tails), self.evidence.power])

    @cached_property
    def _candidates(self) -> np.ndarray:
        """Whether each tail can be the target of a link."""
        sides = self.evidence.second_side
        return np.ones(len(self.evidence.tails), bool) if sides is None else sides

    def _urn_totals(self, labels: np.ndarray, hyperparameters: Hyperparameters) -> np.ndarray:
        """T_j + B_j for each community, and last for an empty one."""
        sizes = np.append(np.bincount(labels), 0)
        mass = np.asarray(self.likelihood.mass(sizes, self._columns, hyperparameters))
        return mass + np.bincount(labels, self.evidence.matrix.sum(axis=1), len(sizes))

    def _by_tail(self, labels: np.ndarray) -> np.ndarray:
        """The community of each tail, or −1."""
        spread = np.full(len(self.evidence.tails), -1, np.int32)
        spread[np.searchsorted(self.evidence.tails, self.evidence.heads)] = labels
        return spread

    def _by_column(self, labels: np.ndarray) -> np.ndarray:
        """The community of each column's tail, or −1."""
        spread = np.full(self.evidence.matrix.shape[1], -1, np.int32)
        spread[self.evidence.own_columns] = labels[:, None]
        return spread


def columns_of(evidence: Evidence, direction: str) -> sparse.csr_array:
    """The evidence's matrix in one direction."""
    width = len(evidence.tails) * len(evidence.layers)
    first = evidence.directions.index(direction) * width
    return evidence.matrix if len(evidence.directions) == 1 else evidence.matrix[:, first : first + width]


def summed(evidence: Evidence, columns: sparse.csr_array, layers: Sequence[int], vertices: int) -> sparse.csr_array:
    """The arcs of these layers of one direction's `columns`, from each of the network's vertices to each."""
    if len(evidence.layers) == 1 and columns.shape == (vertices, vertices):
        return columns
    arcs, tails = columns.tocoo(), len(evidence.tails)
    kept = np.isin(arcs.col // tails, layers)
    ends = evidence.heads[arcs.row[kept]], evidence.tails[arcs.col[kept] % tails]
    return sparse.csr_array((arcs.data[kept], ends), (vertices, vertices))


def counted(sources: np.ndarray, targets: np.ndarray, vertices: int) -> sparse.csr_array:
    """A list of arcs as a matrix of counts."""
    return sparse.csr_array((np.ones(len(sources), np.int32), (sources, targets)), (vertices, vertices))


def indicator(labels: np.ndarray, width: int) -> sparse.csr_array:
    """The matrix with a 1 in each row, in the column of its label."""
    parts = np.ones(len(labels), np.int32), labels, np.arange(len(labels) + 1, dtype=np.int32)
    return sparse.csr_array(parts, (len(labels), width))


def diagonal(values: np.ndarray) -> sparse.csr_array:
    """The square matrix with these values on its diagonal."""
    places = np.arange(len(values) + 1, dtype=np.int32)
    return sparse.csr_array((values, places[:-1], places), (len(values),) * 2)
