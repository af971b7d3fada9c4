"""Lay the arcs out for the parallel sweep, once, on the host.

Every sum of floats in that sweep is a gather over fixed indices, never a scatter,
so that a GPU gives the same bits each time.
"""

# The tuples hold NumPy arrays until the whole schedule goes to the device.
# mypy: disable-error-code="arg-type"

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int, UInt32
from scipy import sparse

from pypyip_jax.model.arcs import Arcs

WORD = 16  # arcs to a word: one half holds their arrivals in a slot, the other their departures
FINISH_WIDTH = 4
MERGE_WIDTH = 16
NOTHING = np.iinfo(np.int32).max  # an index that reads as zero


class Level(NamedTuple):
    """One step in summing strips into vertices: those with few strips finish, and the others' strips merge."""

    finish: Int[Array, "blocks width positions"]
    merge: Int[Array, "blocks width merged"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Strips:
    """A list of arcs cut into strips of one head and at most `width` arcs, so that a hub is just many strips."""

    first: Int[Array, "blocks strips"]
    length: Int[Array, "blocks strips"]
    position: Int[Array, "blocks strips"]  # of the head, in its block
    levels: tuple[Level, ...]
    width: int = field(metadata={"static": True})


class ArcList(NamedTuple):
    """Arcs sorted by head."""

    columns: Int[Array, "arcs"]
    weights: Int[Array, "arcs"]


class Words(NamedTuple):
    """The arcs that share a column with a later arc of their block, sorted by column and packed 16 to a bit word."""

    positions: Int[Array, "blocks word_size words"]  # of their heads
    weight_planes: UInt32[Array, "blocks weight_bits words"]  # one bit of each arc's weight
    last_run: UInt32[Array, "blocks words"]  # the arcs of the word's last column
    first_run_start: Int[Array, "blocks words"]  # the word in which the word's first column begins


class Layout(NamedTuple):
    """Each block's strips. A *shared* arc needs correction, as an earlier member of its block has the same column."""

    private: Strips
    shared: Strips | None = None
    words: Words | None = None
    extra: Any = None  # what a variant of the model adds


class Common(NamedTuple):
    """The part of the layout that all blocks share: the arcs that their strips point into."""

    private: ArcList
    shared: ArcList | None = None
    word: Int[Array, "arcs"] | None = None  # of a shared arc: holds the nearest of the earlier arcs in its column
    earlier: UInt32[Array, "arcs"] | None = None  # their bits in that word, and bit `WORD` if more lie in earlier words
    extra: Any = None


def lay_out(
    arcs: Arcs, members: np.ndarray, *, exact: bool, also_shared: Any = False
) -> tuple[Layout, Common, np.ndarray | None]:
    """The layout of these blocks × positions, and which arcs are shared. Unless `exact`, no arc is corrected."""
    starts = np.asarray(arcs.by_head.starts)[: int(arcs.vertex_count) + 1]
    if not exact:
        return Layout(_cut_into_strips(np.diff(starts), members)), Common(ArcList(*arcs.by_head[1:])), None
    _, columns, weights = arcs.listed()
    # SciPy's transpose is a counting sort: it orders each block's arcs by column, then by position.
    numbered = sparse.csr_array((np.arange(len(columns), dtype=np.int32), columns, starts))
    word, earlier = np.zeros(len(columns), np.int32), np.zeros(len(columns), np.uint32)
    packed = []
    for block in members:
        by_column = numbered[block[block >= 0]].tocsc()
        in_order, column = by_column.data, columns[by_column.data]
        followed = np.flatnonzero(column[:-1] == column[1:])
        sources, targets = in_order[followed], in_order[followed + 1]
        head_positions = np.flatnonzero(block >= 0)[by_column.indices[followed]]
        word[targets], earlier[targets], words = _pack(
            columns[sources], head_positions, weights[sources], arcs.weight_bits
        )
        packed.append(words)
    word_count = max(len(words.last_run) for words in packed)
    all_words = Words(
        *(np.stack([_pad_last(part, word_count) for part in parts]) for parts in zip(*packed, strict=True))
    )

    def select(chosen: np.ndarray) -> tuple[ArcList, Strips]:
        lengths = np.diff(np.pad(np.cumsum(chosen), (1, 0))[starts])
        return ArcList(never_empty(columns[chosen]), never_empty(weights[chosen])), _cut_into_strips(lengths, members)

    shared = (earlier > 0) | also_shared
    (private_arcs, private_strips), (shared_arcs, shared_strips) = select(~shared), select(shared)
    common = Common(private_arcs, shared_arcs, never_empty(word[shared]), never_empty(earlier[shared]))
    return Layout(private_strips, shared_strips, all_words), common, shared


def places_in(members: np.ndarray) -> np.ndarray:
    """Each vertex's block and position, followed by −1 for "no vertex"."""
    places = np.full((2, members.max() + 2), -1, np.int32)
    places[:, members[members >= 0]] = np.nonzero(members >= 0)
    return places


def by_block(fields: Sequence[np.ndarray], blocks: np.ndarray, count: int) -> np.ndarray:
    """Group items by their block, as an array of fields × blocks × items. Shorter blocks are padded with 0."""
    table = np.stack(fields).astype(np.int32)
    parts = [table[:, blocks == number] for number in range(count)]
    return np.stack([_pad_last(part, max(1, *(each.shape[1] for each in parts))) for part in parts], axis=1)


def _pack(
    columns: np.ndarray, positions: np.ndarray, weights: np.ndarray, weight_bits: int
) -> tuple[np.ndarray, np.ndarray, Words]:
    """One block's `Words`, and for each arc its word and the bits of its column up to itself."""
    index = np.arange(len(columns), dtype=np.int32)
    run_start = np.maximum.accumulate(np.where(np.diff(columns, prepend=-1) != 0, index, 0))
    word, bit = np.divmod(index, WORD)
    run_start_bit = run_start - word * WORD
    run = (2 << bit) - (1 << np.maximum(run_start_bit, 0))
    words = len(columns) // WORD + 1

    def by_word(values: np.ndarray) -> np.ndarray:
        return _pad_last(values.astype(np.int32), words * WORD).reshape(words, WORD).T

    planes = [by_word((weights >> plane & 1) << bit).sum(axis=0) for plane in range(weight_bits)]
    layout = Words(
        by_word(positions),
        np.array(planes, np.uint32),
        by_word(run)[-1].astype(np.uint32),
        by_word(run_start)[0] // WORD,
    )
    return word, run + (run_start_bit < 0) * (1 << WORD), layout


def _cut_into_strips(lengths: np.ndarray, members: np.ndarray) -> Strips:
    """The strips of a list that holds this many arcs for each vertex."""
    width = 8 if lengths.mean() >= 12 else 4
    first = np.pad(np.cumsum(lengths) - lengths, (0, 1))[members]
    strip_first, strip_length, position, count = _split_runs(first, np.pad(lengths, (0, 1))[members], width)
    levels = []
    while True:
        first = np.cumsum(count, axis=1) - count
        finished = np.where(count <= FINISH_WIDTH, count, 0)
        merge_first, merge_length, _, count = _split_runs(first, count - finished, MERGE_WIDTH)
        levels.append(Level(_indices_of_runs(first, finished), _indices_of_runs(merge_first, merge_length)))
        if not count.any():
            return Strips(strip_first, strip_length, position, tuple(levels), width)


def _split_runs(first: np.ndarray, lengths: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """Cut runs of indices (blocks × positions) into pieces: their starts, lengths, positions and number per run."""
    count = -(-lengths // width)
    pieces = np.zeros((3, len(count), max(count.sum(axis=1).max(), 1)), np.int32)
    for block, per_run in enumerate(count):
        position = np.repeat(np.arange(len(per_run)), per_run)
        offset = width * (np.arange(len(position)) - (np.cumsum(per_run) - per_run)[position])
        pieces[:, block, : len(position)] = (
            first[block, position] + offset,
            np.minimum(lengths[block, position] - offset, width),
            position,
        )
    return *pieces, count


def _indices_of_runs(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices of each run, padded with `NOTHING`."""
    offsets = np.arange(lengths.max())[:, None]
    return np.where(offsets < lengths[:, None], first[:, None] + offsets, NOTHING).astype(np.int32)


def _pad_last(values: np.ndarray, length: int) -> np.ndarray:
    return np.pad(values, [(0, 0)] * (values.ndim - 1) + [(0, length - values.shape[-1])])


def never_empty(values: np.ndarray) -> np.ndarray:
    """The values, or a single 0, because compiled code cannot index an empty array."""
    return _pad_last(values, max(len(values), 1))
