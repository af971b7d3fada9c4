"""The assortative model's predictions: shrunk patterns, and the rest by the model itself."""

from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray
from scipy import sparse

from pypyip_jax.model.arcs import round_up
from pypyip_jax.model.hyperparameters import Hyperparameters
from pypyip_jax.model.predictor import DEGREE_SMOOTHING, Grouping, Predictor, PriorCounts, counted, indicator
from pypyip_jax.model.shrinkage import Kind, Shrinkage
from pypyip_jax.model.simulate import simulate_arcs
from pypyip_jax.model.stores.sums import Community
from pypyip_jax.network.columns import Evidence, ListedArcs, sent_and_received

FEWEST_SLOTS = 64  # so that the draws share compiled code


class AssortativePredictor(Predictor):
    """The predictions of the assortative model, for one network."""

    def prior_counts(
        self,
        direction: str,
        layers: tuple[int, ...],
        grouping: Grouping,
        counts: sparse.csr_array,
        hyperparameters: Hyperparameters,
    ) -> PriorCounts:
        if direction not in self._shrinkages:
            self._shrinkages[direction] = Shrinkage(self.evidence, self.vertices, direction, self._kinds, self.typical)
        return self._shrinkages[direction].prior_counts(layers, grouping, counts, hyperparameters)

    def log_newcomers(self, arcs: sparse.csr_array, labels: np.ndarray, hyperparameters: Hyperparameters) -> np.ndarray:
        """The exact conditional in the network with that one vertex added, whose links also raise others' degrees."""
        count, newcomers = int(labels.max()) + 1, arcs.shape[0]
        slots, by_tail = round_up(count + 1, FEWEST_SLOTS), self._by_tail(labels)
        sums, inner = self._sums(by_tail, slots)
        rows, tails, kinds, sent, received = self._new_arcs(arcs)
        degrees = _tally((rows, kinds), (newcomers, len(self._kinds)), sent, received)
        entries = np.dstack([degrees, degrees.prod(axis=2)])
        network = np.zeros_like(entries)
        network[..., 0] = self._degrees[..., 0].sum(axis=0) + degrees.sum(axis=2)

        def gains(sums: np.ndarray, inner: np.ndarray, rows: np.ndarray, links: np.ndarray) -> np.ndarray:
            parts = _community(sums, inner), _community(entries[rows], links), _community(network[rows], links)
            return np.array(_log_gain(self.likelihood, *parts, hyperparameters), float)

        scores = gains(sums, inner, np.arange(newcomers)[:, None], np.zeros(len(self._kinds)))[:, : count + 1]
        # Only the communities that a newcomer links to differ from that, so only they get sums of their own.
        cells, places = np.unique(rows * (count + 1) + by_tail[tails] % (count + 1), return_inverse=True)
        before, shape = self._degrees[tails, kinds], (len(rows), len(self._kinds))
        own = (before[:, 0] + received) * (before[:, 1] + sent) - before.prod(axis=1)
        added = _tally((places, kinds), shape, received, sent, own)
        rows, linked = np.divmod(np.resize(cells, len(rows)), count + 1)
        near = gains(sums[linked] + added, inner[linked], rows, added[..., :2].sum(axis=2))
        kept = np.flatnonzero(linked[: len(cells)] < count)
        scores[rows[kept], linked[kept]] = near[kept]
        return scores / (1 + self._links.mirrored)

    def log_left_out(self, links: ListedArcs, labels: np.ndarray, hyperparameters: Hyperparameters) -> np.ndarray:
        """The exact conditional: the degrees follow the link as it moves, so they do not give its target away.

        The likelihood is measured against the degrees alone, under which a candidate weighs the arcs that it receives
        from other links, plus ½.
        """
        by_tail, mirrored = self._by_tail(labels), int(links.mirrored)
        slots = round_up(int(labels.max()) + 2, FEWEST_SLOTS)
        sums, inner = (values[by_tail] for values in self._sums(by_tail, slots))
        groups, degrees = by_tail % slots, self._degrees.astype(float)
        network = np.dstack([degrees, degrees.prod(axis=2)]).sum(axis=0)
        network = _community(network, network[:, 0])
        log_chances = np.empty(len(links.layers))
        for kind in np.unique(kinds := self._kind_of_layer[links.layers]):
            sent, received = degrees[:, kind].T
            # What one more arc, or one fewer, does to each tail's o·i.
            more, fewer = sent + mirrored * (received + 1), -sent - mirrored * (received - 1) * (received > 0)
            # For each tail: it gains an arc from outside, from inside or from a fellow member's share, or loses one.
            ends, inward = np.array([[1, 1, 0, -1, -1, 0], [0, 1, 0, 0, -1, 0]])[..., None]
            own = np.stack([more] * 3 + [fewer] * 3)
            changes = np.zeros((*own.shape, len(self._kinds), 4))
            changes[:, :, kind] = np.dstack(np.broadcast_arrays(mirrored * ends, ends, own, (1 + mirrored) * inward))
            parts = _community(sums, inner), _community(changes[..., :3], changes[..., 3]), network
            with jax.enable_x64(True):
                log_ratios = np.array(_log_change(self.likelihood, *parts, by_tail >= 0, hyperparameters))
            ratios = np.exp(log_ratios / (1 + mirrored))
            weights = ratios[:3] * (received + DEGREE_SMOOTHING) * self._candidates
            outside, inside, swapped = (np.bincount(groups, each, slots) for each in weights)

            sources, targets = links.sources[kinds == kind], links.targets[kinds == kind]
            near, far = groups[sources], groups[targets]
            apart = near != far
            elsewhere = outside.sum() - outside[far] + apart * (inside[near] - outside[near] - weights[1, sources])
            beside = swapped[far] - weights[2, targets] - ~apart * weights[2, sources]
            others = elsewhere.clip(0) * ratios[4 - apart, targets] + beside.clip(0) * ratios[5, targets]
            log_chances[kinds == kind] = -np.log1p(others / (received[targets] - 1 + DEGREE_SMOOTHING))
        return log_chances

    def replicate(
        self, key: PRNGKeyArray, labels: np.ndarray, hyperparameters: Hyperparameters, *, posterior: bool
    ) -> sparse.csr_array:
        """Poisson arcs, given the degrees. The model says nothing of self-loops, so they stay as they are."""
        generator, by_tail, evidence = generator_from(key), self._by_tail(labels), self.evidence
        arcs = [
            simulate_arcs(
                generator,
                by_tail,
                degrees[:, 0],
                degrees[:, 1],
                float(getattr(hyperparameters, kind.mixing)),
                negative=kind.negative,
                undirected=self._links.mirrored,
            )
            for kind, degrees in zip(self._kinds, self._degrees.swapaxes(0, 1), strict=True)
        ]
        sources, targets = evidence.tails[np.hstack(arcs)]
        matrix = counted(sources, targets, self.vertices)
        return (matrix + matrix.T if evidence.directions == ("both",) else matrix) + self._loops

    @cached_property
    def _shrinkages(self) -> dict[str, Shrinkage]:
        return {}

    @cached_property
    def _kind_of_layer(self) -> np.ndarray:
        layers = len(self.evidence.layers)
        return np.array(self.likelihood.kinds[:layers] or [0] * layers)

    @cached_property
    def _kinds(self) -> list[Kind]:
        layout = self.likelihood.layout
        return [
            Kind(tuple(np.flatnonzero(self._kind_of_layer == number).tolist()), name, negative)
            for number, (name, negative) in enumerate(zip(layout.names, layout.negative, strict=True))
        ]

    @cached_property
    def _links(self) -> ListedArcs:
        return self.evidence.links()

    @cached_property
    def _kind_of_link(self) -> np.ndarray:
        return self._kind_of_layer[self._links.layers]

    @cached_property
    def _degrees(self) -> np.ndarray:
        return degrees_by_tail(self.evidence, self._kind_of_layer)

    @cached_property
    def _loops(self) -> sparse.csr_array:
        evidence = self.evidence
        columns = evidence.own_columns[:, : len(evidence.layers)]
        heads = np.repeat(np.arange(len(columns)), columns.shape[1])
        looped = evidence.heads[np.repeat(heads, evidence.matrix[heads, columns.ravel()])]
        return counted(looped, looped, self.vertices)

    def _sums(self, by_tail: np.ndarray, slots: int) -> tuple[np.ndarray, np.ndarray]:
        """Each community's O, I and Σ o·i, as slots × kinds × 3, and its inner arcs, as slots × kinds."""
        links, kinds, degrees = self._links, len(self._kinds), self._degrees[by_tail >= 0].astype(float)
        own = np.dstack([degrees, degrees.prod(axis=2)]).reshape(len(degrees), -1)
        sources = by_tail[links.sources]
        inside = links.counts * (sources == by_tail[links.targets])
        inner = _tally((sources, self._kind_of_link), (slots, kinds), inside)
        return (indicator(by_tail[by_tail >= 0], slots).T @ own).reshape(slots, kinds, -1), inner[..., 0]

    def _new_arcs(self, arcs: sparse.csr_array) -> tuple[np.ndarray, ...]:
        """Each distinct newcomer, tail and kind among these arcs, with the arcs to that tail and from it."""
        evidence, cells = self.evidence, arcs.tocoo()
        shape = len(evidence.directions), len(evidence.layers), len(evidence.tails)
        incoming, layers, tails = np.unravel_index(cells.col, shape)
        if evidence.directions == ("both",) and evidence.second_side is not None:
            incoming = ~evidence.second_side[tails]
        shape = arcs.shape[0], len(evidence.tails), len(self._kinds)
        numbers = np.ravel_multi_index((cells.row, tails, self._kind_of_layer[layers]), shape)
        numbers, places = np.unique(numbers, return_inverse=True)
        sent, received = (np.bincount(places, cells.data * (incoming == way), len(numbers)) for way in (0, 1))
        return *np.unravel_index(numbers, shape), sent, sent if self._links.mirrored else received


def degrees_by_tail(evidence: Evidence, kinds: np.ndarray) -> np.ndarray:
    """The arcs that each tail sends and receives, as tails × kinds × 2, given the kind of each layer."""
    degrees = np.zeros((len(evidence.tails), int(kinds.max()) + 1, 2), np.int64)
    for kind, links in zip(kinds, evidence.link_matrices(), strict=True):
        degrees[:, kind] += np.column_stack(sent_and_received(links, mirrored=evidence.mirrored))
    return degrees


def generator_from(key: PRNGKeyArray) -> np.random.Generator:
    """A NumPy generator that this key seeds."""
    return np.random.default_rng(np.asarray(jax.random.key_data(key)))


def _tally(places: tuple[np.ndarray, np.ndarray], shape: tuple[int, int], *values: np.ndarray) -> np.ndarray:
    """The sums of each of the `values` by row and column, as rows × columns × values."""
    cells = places[0].astype(np.int64) * shape[1] + places[1]
    return np.dstack([np.bincount(cells, each, shape[0] * shape[1]).reshape(shape) for each in values])


def _community(sums: np.ndarray, inner: np.ndarray) -> Community:
    """A community with only what the assortative model reads, from its sums by kind."""
    side_by_side = sums.reshape(*sums.shape[:-2], sums.shape[-2] * sums.shape[-1])
    return Community._make([None, None, None, side_by_side, inner])


@jax.jit
def _log_gain(likelihood: Any, *arguments: Any) -> Array:
    return likelihood.log_gain(*arguments)


@jax.jit
def _log_change(
    likelihood: Any, community: Community, change: Community, network: Community, labelled: Array, hyperparameters: Any
) -> Array:
    """The change in the log-likelihood, before its power, when each tail's community changes its sums by this much."""
    changed = jax.tree.map(jnp.add, community, change)
    after, before = (likelihood.log_community(each, network, hyperparameters) for each in (changed, community))
    # A link that moves leaves the network's M as it is, and changes only Σ o·i.
    moved = network._replace(sums=network.sums + change.sums * (jnp.arange(change.sums.shape[-1]) % 3 == 2))
    constants = [likelihood.log_constant(each, hyperparameters) for each in (moved, network)]
    return jnp.where(labelled, after - before, 0) + constants[0] - constants[1]
