"""The evidence that a model sees: direction, layers and weights, all as columns of one sparse matrix."""

from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.network.network import Network
from pypyip_jax.network.weight_classes import class_boundaries, weight_classes

Direction = Literal["both", "out", "in"]
WeightAs = Literal["classes", "counts"]
Boundaries = tuple[tuple[float, ...], ...]  # of the classes of weight, in each layer of the network

MOST_ARCS = 2**31 - 1


class Evidence(NamedTuple):
    """The matrix that the model sees. Column `layer * len(tails) + i` is the vertex `tails[i]` in that layer."""

    matrix: sparse.csr_array
    heads: np.ndarray  # the vertex of each row: those with evidence
    tails: np.ndarray  # those with a link
    layers: list[tuple[Any, str | None]]  # of one direction: each layer of the network, and class of weight
    directions: tuple[str, ...]  # each has all those layers
    power: float  # ½ where each link is listed from both ends, and else 1
    boundaries: Boundaries  # empty without classes of weight
    second_side: np.ndarray | None  # of each tail, in two-mode data

    @property
    def layer_names(self) -> list[str]:
        """The name of each layer of one direction, such as "2020, strong"."""
        return [", ".join(str(word) for word in layer if word is not None) or "all" for layer in self.layers]

    @property
    def own_columns(self) -> np.ndarray:
        """For each head, the columns in which it is the tail: heads × layers."""
        layers = np.arange(len(self.layers) * len(self.directions))
        return np.searchsorted(self.tails, self.heads)[:, None] + len(self.tails) * layers

    @property
    def is_symmetric(self) -> bool:
        """Whether the matrix is known to equal its transpose."""
        return self.directions == ("both",) and len(self.layers) == 1

    @property
    def mirrored(self) -> bool:
        """Whether `links` lists each link in both directions."""
        return self.directions == ("both",) and self.second_side is None

    def link_matrices(self) -> list[sparse.csr_array]:
        """For each layer, the arcs of the first direction that join two different vertices, as tails × tails.

        In two-mode data they run one way.
        """
        tails, matrices = len(self.tails), []
        lengths, heads = np.zeros(tails + 1, np.int32), np.searchsorted(self.tails, self.heads)
        for layer in range(len(self.layers)):
            part = self.matrix if self.matrix.shape[1] == tails else self.matrix[:, layer * tails : (layer + 1) * tails]
            lengths[heads + 1] = np.diff(part.indptr)
            part = sparse.csr_array((part.data, part.indices, lengths.cumsum(dtype=np.int32)), (tails, tails))
            if self.second_side is not None and self.directions == ("both",):
                part = sparse.diags_array(~self.second_side, format="csr", dtype=part.dtype) @ part
            elif (loops := part.diagonal()).any():
                part = part - sparse.diags_array(loops, format="csr", dtype=part.dtype)
            matrices.append(part)
        return matrices

    def links(self) -> ListedArcs:
        """The arcs of `link_matrices` as a list, sorted by source."""
        listed = sparse.hstack(self.link_matrices(), format="csr").sorted_indices().tocoo()
        layers, targets = np.divmod(listed.col, len(self.tails))
        return ListedArcs(listed.row, targets, layers, listed.data, self.mirrored)


class ListedArcs(NamedTuple):
    """A list of arcs, with their ends as places in `Evidence.tails` and their layers as places in `Evidence.layers`."""

    sources: np.ndarray
    targets: np.ndarray
    layers: np.ndarray
    counts: np.ndarray
    mirrored: bool  # whether each link is listed in both directions


def sent_and_received(links: sparse.csr_array, *, mirrored: bool) -> tuple[np.ndarray, np.ndarray]:
    """The sums of the rows and of the columns of one of `Evidence.link_matrices`."""
    ones = np.ones(links.shape[0], links.dtype)  # a product is several times faster than `sum`
    sent = links @ ones
    return sent, sent if mirrored else ones @ links


def build_evidence(
    network: Network, direction: Direction = "both", weight_as: WeightAs = "classes", classes: int | Boundaries = 2
) -> Evidence:
    """A network's matrix of evidence, with a layer of columns for each direction, layer and class of weight.

    `classes` is the most classes of positive weight, or their boundaries.
    """
    if direction not in ("both", "out", "in"):
        raise InputError(f"`direction` is 'both', 'out' or 'in', not {direction!r}.")
    if weight_as not in ("classes", "counts"):
        raise InputError(f"`weight_as` is 'classes' or 'counts', not {weight_as!r}.")
    if weight_as == "counts" and not network.weighted:
        raise InputError(
            "`weight_as='counts'` needs weights. Give `weight=True` (--weight true) to count a graph's parallel edges "
            "or use a matrix's values, name a column of counts with `weight`, or leave `weight_as` out."
        )
    if direction != "both" and not network.directed:
        raise InputError(
            f"`direction={direction!r}` needs a directed network. Give `directed=True`, or leave `direction` out."
        )
    tails = np.flatnonzero(network.linked)
    boundaries: Boundaries = ()
    if network.weighted and weight_as == "classes":
        boundaries = (
            classes
            if isinstance(classes, tuple)
            else tuple(class_boundaries(links, classes) for links in network.layers.values())
        )
    names, layers = [], []
    for place, (name, links) in enumerate(network.layers.items()):
        links = links if network.linked.all() else links[tails][:, tails]
        parts = weight_classes(links, boundaries[place]) if boundaries else {None: links}
        names += [(name, kind) for kind, part in parts.items() if part.nnz]
        layers += [part for part in parts.values() if part.nnz]
    if weight_as == "counts":
        _check_counts(layers)
    if sum(links.data.sum(dtype=float) for links in layers) * (2 if direction == "both" else 1) > MOST_ARCS:
        raise InputError(f"The network has more than {MOST_ARCS:,} arcs, counting both directions and every repeat.")
    layers = [links.astype(np.int32) for links in layers]

    if not network.directed:
        blocks = [links.maximum(links.T) for links in layers]
    else:
        blocks = layers * (direction != "in") + [links.T.tocsr() for links in layers if direction != "out"]
    matrix = blocks[0] if len(blocks) == 1 else sparse.hstack(blocks, format="csr")
    has_arcs = np.diff(matrix.indptr) > 0
    directions = ("out", "in") if network.directed and direction == "both" else (direction,)
    power = 0.5 if direction == "both" else 1.0
    matrix, sides = matrix if has_arcs.all() else matrix[has_arcs], network.second_side
    sides = None if sides is None else sides[tails]
    return Evidence(matrix, tails[has_arcs], tails, names, directions, power, boundaries, sides)


def _check_counts(layers: list[sparse.csr_array]) -> None:
    for links in layers:
        if (bad := (links.data < 0) | (links.data % 1 != 0)).any():
            raise InputError(
                f"`weight_as='counts'` needs whole numbers above 0, but a link has the weight {links.data[bad][0]:g}. "
                "Leave `weight_as` out to sort the weights into classes."
            )
