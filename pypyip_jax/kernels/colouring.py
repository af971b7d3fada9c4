"""Deal the vertices into blocks of one shape."""

import numpy as np
from scipy import sparse

ROUNDS = 32


def deal(degrees: np.ndarray, blocks: int) -> np.ndarray:
    """Blocks × positions, heaviest vertices first, so that every block has about the same arcs. −1 is padding."""
    positions = -(-len(degrees) // blocks)
    order = np.full(positions * blocks, -1, np.int32)
    order[: len(degrees)] = np.argsort(-degrees, kind="stable")
    hands = order.reshape(positions, blocks)
    hands[1::2] = hands[1::2, ::-1]
    return hands.T.copy()


def colour(pattern: sparse.csr_array, blocks: int) -> np.ndarray:
    """Like `deal`, but vertices that share a column go to different blocks where they can.

    A strict colouring needs as many colours as the heaviest column has arcs. With fewer, each round
    takes the next heaviest vertices, and each block picks those that clash least with what it holds.
    """
    members = deal(np.diff(pattern.indptr), blocks)
    taken = np.zeros((pattern.shape[1], blocks), np.float32)
    for positions in np.array_split(np.arange(members.shape[1]), min(ROUNDS, members.shape[1])):
        hand = members[:, positions].T.ravel()
        rows = pattern[np.maximum(hand, 0)]
        clashes = (rows @ taken).T.copy()
        clashes -= clashes.mean(axis=0)
        block_of = np.empty(len(hand), np.int32)
        waiting = np.arange(len(hand))
        # The first to pick gets the best, so the turn moves on with each round.
        for block in np.roll(np.arange(blocks), positions[0]):
            ranked = np.argpartition(clashes[block, waiting], len(positions) - 1)
            picked, waiting = np.sort(waiting[ranked[: len(positions)]]), waiting[ranked[len(positions) :]]
            members[block, positions], block_of[picked] = hand[picked], block
        taken[rows.indices, np.repeat(block_of, np.diff(rows.indptr))] = 1
    return members
