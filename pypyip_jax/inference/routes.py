"""Learn routes for `jump`, from the draws of two modes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pypyip_jax.inference.matching import match_draws, votes
from pypyip_jax.kernels.jump import SOURCE, TARGET, Route

OPTIONS, MOST_ROUTES = 4, 8
# The other moves open smaller communities, and carry vertices that do not stay put.
SMALLEST_COMMUNITY, SMALLEST_GROUP, FIXED = 4, 2, 0.95
STEADY = 0.7  # the share of draws in which an anchor is in its community
# A vertex gets chances of its own only if the modes differ this much over it, and it is this near the two communities.
CHANGED, INVOLVED = 0.3, 0.2
UNSEEN = 0.01  # added to a share, which a few dozen draws cannot show to be 0
IN_GROUP = 0.8  # a vertex's chance of moving; one that is far from both communities has up to a half
SAME_GROUP = 0.6  # the overlap of two routes' groups, over the larger
LEAST_SCORE = -8.0
LEAVES = [f"atlas.{name}" for name in (*Route._fields, "scores")]


class Atlas(NamedTuple):
    """A chain's best routes, in descending order of score. An unused place scores −∞."""

    routes: Route
    scores: np.ndarray  # each route's log chance of being accepted

    @classmethod
    def empty(cls, chains: int, vertices: int) -> Atlas:
        """The atlases of chains that know no route yet, along a first axis."""
        places = chains, MOST_ROUTES
        ends, options = np.zeros((*places, 3), np.int32), np.zeros((*places, vertices, OPTIONS), np.int32)
        chances = np.zeros((*places, 2, vertices, OPTIONS), np.float32)
        return cls(Route(ends, options, chances), np.full(places, -np.inf))

    @classmethod
    def from_leaves(cls, saved: dict[str, np.ndarray]) -> Atlas | None:
        """The atlas among a chain's saved arrays, if there is one."""
        if LEAVES[0] not in saved:
            return None
        *routes, scores = (saved[name] for name in LEAVES)
        return cls(Route(*routes), scores)

    def leaves(self) -> dict[str, np.ndarray]:
        """The arrays by name, for saving."""
        return dict(zip(LEAVES, (*self.routes, self.scores), strict=True))

    def offered(self, route: Route, score: float) -> Atlas:
        """This atlas with the route in place of a worse one for the same group, or else of the worst."""
        groups, group = (np.ptp(each.chances[..., TARGET], axis=-2) > IN_GROUP for each in (self.routes, route))
        overlaps = (groups & group).sum(axis=1) / np.maximum(groups.sum(axis=1), group.sum())
        place = int(overlaps.argmax()) if overlaps.max() > SAME_GROUP else -1
        if not score > max(self.scores[place], LEAST_SCORE):
            return self
        parts = [np.array(part) for part in (*self.routes, self.scores)]
        for part, value in zip(parts, (*route, score), strict=True):
            part[place] = value
        *routes, scores = (part[np.argsort(-parts[-1], kind="stable")] for part in parts)
        return Atlas(Route(*routes), scores)


def shares_of(labels: np.ndarray) -> np.ndarray:
    """The share of these draws that put each vertex in each of the last one's communities; last of all, in none."""
    return votes(match_draws(labels, labels[-1]), labels[-1].max() + 1).toarray() / len(labels)


def routes_between(one: np.ndarray, other: np.ndarray, degrees: np.ndarray) -> Iterator[Route]:
    """A route for each community that only one of two modes has, and for each group that they put in different ones.

    Each mode is given by `shares_of` its draws. `degrees` has the length of the compiled arrays.
    """
    for first, second, shifts in (one[:, :-1], other[:, :-1], True), (other[:, :-1], one[:, :-1], False):
        overlap = first.T @ second
        counterparts, newborn = overlap.argmax(axis=0), len(overlap)
        unmatched = overlap.argmax(axis=1)[counterparts] != np.arange(len(counterparts))
        first, columns = np.pad(first, [(0, 0), (0, 1)]), np.eye(newborn + 1)
        for born in np.flatnonzero(unmatched & (second.sum(axis=0) >= SMALLEST_COMMUNITY)):
            matched = second @ columns[np.where(np.arange(len(counterparts)) == born, newborn, counterparts)]
            yield from _route(np.stack([first, matched]), counterparts[born], newborn, degrees)
        if shifts:
            shares = np.stack([first, (second * ~unmatched) @ columns[counterparts]])
            homes = shares.argmax(axis=2)[:, (shares.max(axis=2) > FIXED).all(axis=0)]
            pairs, sizes = np.unique(homes[:, homes[0] != homes[1]], axis=1, return_counts=True)
            for source, target in pairs.T[sizes >= SMALLEST_GROUP]:
                yield from _route(shares, source, target, degrees)


def _route(shares: np.ndarray, source: int, target: int, degrees: np.ndarray) -> Iterator[Route]:
    """The route between two modes × vertices × communities, if it has a pilot and anchors."""
    rows, is_mortal = np.arange(shares.shape[1]), not shares[0, :, target].any()
    steadiness = np.column_stack([shares.min(axis=0), np.minimum(shares[0, :, source], shares[1, :, target])])
    # Among steady vertices, the best linked is the least likely to wander later.
    *anchors, pilot = (steadiness + UNSEEN * degrees[rows, None] / degrees.max()).argmax(axis=0)
    *anchored, piloted = steadiness[[*anchors, pilot], np.arange(steadiness.shape[1])] > STEADY
    anchors[target] = pilot if is_mortal else anchors[target]
    if not (piloted and anchored[source] and (is_mortal or anchored[target])):
        return
    involved = shares[:, :, [source, target]].sum(axis=(0, 2)) > INVOLVED
    changed = involved & (np.abs(shares[0] - shares[1]).sum(axis=1) / 2 > CHANGED)
    columns = _options(shares.sum(axis=0) * anchored * changed[:, None], source, target)
    chances = np.take_along_axis(shares, columns[None], axis=2) + UNSEEN
    chances[:, :, TARGET + 1 :] *= columns[:, TARGET + 1 :] != source
    if is_mortal:
        chances[0, :, TARGET] = 0
        chances[1, ~changed, TARGET] -= UNSEEN * shares[1, :, source].sum() / shares[1][:, [source, target]].sum()
    else:
        chances[1, ~changed] = chances[0, ~changed]
    chances[:, np.compress(anchored, anchors)] = np.eye(OPTIONS)[SOURCE] + np.eye(OPTIONS)[TARGET] * (not is_mortal)
    chances[:, pilot], columns[np.compress(anchored, anchors), TARGET + 1 :] = np.eye(2, OPTIONS), source
    padding = [(0, len(degrees) - len(rows)), (0, 0)]
    yield Route(
        np.array([anchors[source], anchors[target], pilot], np.int32),
        np.pad(np.take(anchors, columns), padding).astype(np.int32),
        np.pad(chances / chances.sum(axis=2, keepdims=True), [(0, 0), *padding]).astype(np.float32),
    )


def _options(shares: np.ndarray, source: int, target: int) -> np.ndarray:
    """For each vertex, the source, the target and its likeliest other communities. The source fills any gap."""
    shares = shares * ~np.isin(np.arange(shares.shape[1]), [source, target])
    others = np.argsort(-shares, axis=1, kind="stable")[:, : OPTIONS - 2]
    others = np.where(np.arange(OPTIONS - 2) < np.count_nonzero(shares, axis=1)[:, None], others, source)
    return np.column_stack([np.tile([source, target], (len(shares), 1)), others])
