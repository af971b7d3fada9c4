"""Divide the vertices into blocks of equal size, for the parallel sweep."""

import numpy as np
from scipy import sparse

ROUNDS = 32


def deal(degrees: np.ndarray, blocks: int) -> np.ndarray:
    """Deal the vertices into blocks × positions, heaviest first, so blocks have about equal arcs. −1 is padding."""
    positions = -(-len(degrees) // blocks)
    order = np.full(positions * blocks, -1, np.int32)
    order[: len(degrees)] = np.argsort(-degrees, kind="stable")
    rounds = order.reshape(positions, blocks)
    rounds[1::2] = rounds[1::2, ::-1]
    return rounds.T.copy()


def colour(pattern: sparse.csr_array, blocks: int) -> np.ndarray:
    """Divide the vertices into blocks × positions, and keep those that share a column apart where possible.

    A strict colouring needs as many colours as the heaviest column has arcs. With fewer, each round
    takes the next heaviest vertices, and each block picks those that clash least with what it holds.
    """
    members = deal(np.diff(pattern.indptr), blocks)
    taken = np.zeros((pattern.shape[1], blocks), np.float32)
    for positions in np.array_split(np.arange(members.shape[1]), min(ROUNDS, members.shape[1])):
        batch = members[:, positions].T.ravel()
        rows = pattern[np.maximum(batch, 0)]
        clashes = (rows @ taken).T.copy()
        clashes -= clashes.mean(axis=0)
        block_of = np.empty(len(batch), np.int32)
        waiting = np.arange(len(batch))
        # The first to pick gets the best, so the turn moves on with each round.
        for block in np.roll(np.arange(blocks), positions[0]):
            ranked = np.argpartition(clashes[block, waiting], len(positions) - 1)
            picked, waiting = np.sort(waiting[ranked[: len(positions)]]), waiting[ranked[len(positions) :]]
            members[block, positions], block_of[picked] = batch[picked], block
        taken[rows.indices, np.repeat(block_of, np.diff(rows.indptr))] = 1
    return members
