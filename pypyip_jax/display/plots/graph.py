"""Draw the network: vertex by vertex if it is small, else as a disc of dots for each community."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from pypyip_jax.display.colours import INK, MUTED, colours_of
from pypyip_jax.display.plots import canvas
from pypyip_jax.display.plots.colouring import Colouring
from pypyip_jax.display.plots.lettering import lettered
from pypyip_jax.display.text import counted
from pypyip_jax.display.vertices import Vertices, evenly_spaced
from pypyip_jax.posterior.flows import between

MOST_VERTICES, MOST_DISCS, MOST_DOTS, MOST_LINES = 400, 300, 5000, 4000
MOST_NAMES, MOST_NUMBERS, MOST_IN_LEGEND = 40, 40, 10
LINES_PER_DISC, STEPS = 3, 200
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def draw_network(ax: Axes, vertices: Vertices, doubtful_below: float, colouring: Colouring | None) -> None:
    """Draw the network in its communities' colours or an attribute's, with doubtful vertices hollow."""
    confidence, shown = vertices.fit.confidence.to_numpy(), vertices.ordered()
    if is_small := len(shown) <= MOST_VERTICES:
        places, diameters = _draw_vertices(ax, vertices, shown)
    else:
        shown, places, diameters = _draw_discs(ax, vertices, colouring)
    listed = np.arange(min(vertices.communities, MOST_IN_LEGEND) * is_small)
    keys = [_key(str(label), colour) for label, colour in enumerate(_tints(listed, as_haloes=bool(colouring)))]
    colours, doubtful = _tints(vertices.labels[shown], as_haloes=bool(colouring)), confidence[shown] < doubtful_below
    if colouring:
        if is_small:
            haloes = _circles(ax, places, diameters + 0.7 * diameters.mean())
            haloes.set(facecolor=colours, linewidth=0, zorder=0.5)
        colours = colouring.colours[shown]
        colouring.explain(ax)
    dots = _circles(ax, places, diameters)
    faces, rims = np.where(doubtful[:, None], 1.0, colours), np.where(doubtful[:, None], colours, 1.0)
    rim = min(1.2, 12 / np.sqrt(len(shown)) + 0.2)
    dots.set(facecolor=faces, edgecolor=rims, linewidth=np.where(doubtful, rim, rim / 3), zorder=2)
    dots.set_rasterized(len(shown) > MOST_VERTICES)  # which keeps vector files small
    ax.update_datalim([places.min(axis=0) - diameters.max(), places.max(axis=0) + diameters.max()])
    ax.margins(0.03)
    ax.set_aspect("equal")
    ax.set_axis_off()
    if doubtful.any():
        keys.append(_key(f"confidence below {doubtful_below:g}", MUTED, "white"))
    if keys:
        options = {"frameon": False, "fontsize": "small", "handletextpad": 0, "columnspacing": 0.8}
        options |= {"title": "halo: community", "title_fontsize": "small"} if colouring and is_small else {}
        ax.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=len(keys), **options)


def lay_out(distances: np.ndarray) -> np.ndarray:
    """Points about these distances apart, wider than high, within 1 of the centre.

    This is stress majorisation, because networkx's Kamada–Kawai layout takes seconds on 300 points.
    """
    if len(distances) == 1:
        return np.zeros((1, 2))
    # Parts with no path between them lie side by side.
    distances = np.where(np.isinf(distances), 0.6 * distances[np.isfinite(distances)].max() + 2, distances)
    # Classical scaling gives a start that needs no seed. The spiral parts vertices with the same neighbours.
    centred = distances**2 - (distances**2).mean(axis=0)
    values, vectors = np.linalg.eigh((centred.mean(axis=1, keepdims=True) - centred) / 2)
    places = (vectors * np.sqrt(values.clip(0)))[:, -2:] + 0.1 * _spiral(len(values)) / np.sqrt(len(values))
    weights = np.where(distances > 0, distances, np.inf) ** -2.0
    weights /= weights.sum(axis=1, keepdims=True)
    for _ in range(STEPS):
        stretch = weights * distances / (cdist(places, places) + 1e-9)
        places = (weights - stretch) @ places + stretch.sum(axis=1, keepdims=True) * places
    places -= places.mean(axis=0)
    return places @ np.linalg.svd(places, full_matrices=False)[2].T / abs(places).max()


def spread(places: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Push overlapping circles apart."""
    for _ in range(STEPS):
        gaps = cdist(places, places) + np.diag(np.full(len(places), np.inf)) + 1e-9
        push = (np.add.outer(radii, radii) / gaps - 1).clip(0) * radii / np.add.outer(radii, radii)
        if push.max() < 0.01:
            break
        places = places + 0.7 * (push.sum(axis=1, keepdims=True) * places - push @ places)
    return places


def _draw_vertices(ax: Axes, vertices: Vertices, shown: np.ndarray) -> tuple:
    links, labels, degrees = vertices.links()[shown][:, shown], vertices.labels[shown], vertices.degrees[shown]
    # Members draw together even if they never link to each other.
    distances = shortest_path(links, directed=False, unweighted=True) * np.where(labels[:, None] == labels, 0.6, 1)
    diameters = min(0.09, 0.6 / np.sqrt(len(shown))) * (0.35 + 0.65 * np.sqrt(degrees / degrees.max()))
    places = spread(lay_out(distances), 0.7 * diameters)
    sources, targets = (links if vertices.fit.network.directed else sparse.triu(links)).nonzero()
    pairs = evenly_spaced(np.column_stack([sources, targets]), MOST_LINES)
    alpha = np.clip(6 / np.sqrt(len(pairs)), 0.08, 0.5)
    ax.add_collection(LineCollection(places[pairs], colors=MUTED, linewidths=0.6, alpha=alpha, zorder=1))
    ranks = np.arange(len(shown)) - np.argmax(labels[:, None] == labels, axis=1)  # within a community
    first = np.lexsort((-degrees, ranks))
    _write_names(ax, vertices.names[shown[first]], (places + np.outer(diameters / 2, [0, 1]))[first])
    return places, diameters


def _write_names(ax: Axes, names: Iterable, places: np.ndarray) -> None:
    """Write the vertices' names in this order, leaving out any that would cover another."""
    texts, options = lettered(names, 20)
    point = (np.ptp(places, axis=0) / [canvas.inches(ax, "x"), canvas.inches(ax, "y")]).max() / 72
    halves = point * np.array([[2.3 * len(text) + 1, 4.5] for text in texts])
    written: list[int] = []
    for vertex, (text, (x, y)) in enumerate(zip(texts, places, strict=True)):
        covers = (abs(places[written] - (x, y)) < halves[written] + halves[vertex]).all(axis=1)
        if len(written) < MOST_NAMES and not covers.any():
            written.append(vertex)
            backing = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.2}
            ax.text(x, y, text, size=7, color=INK, ha="center", va="bottom", bbox=backing, **options)


def _draw_discs(ax: Axes, vertices: Vertices, colouring: Colouring | None) -> tuple:
    count, confidence = min(vertices.communities, MOST_DISCS), vertices.fit.confidence.to_numpy()
    sizes = vertices.sizes[:count]
    per_dot = -(-sizes.sum() // MOST_DOTS)
    dots = [
        evenly_spaced(members[np.argsort(-confidence[members], kind="stable")], max(round(len(members) / per_dot), 1))
        for members in vertices.members[:count]
    ]
    if colouring:  # like values fill a sector, as in a pie
        for each in dots:
            each[np.argsort(np.arctan2(*_spiral(len(each)).T))] = each[np.argsort(colouring.rank[each], kind="stable")]
    radii = np.sqrt([len(each) for each in dots]) + 0.5
    arcs = between(vertices.fit.ensemble.patterns())[:count, :count].toarray()
    arcs = (arcs + arcs.T) * (1 - np.eye(count))
    strongest = arcs * (arcs >= np.sort(arcs, axis=1)[:, [-min(LINES_PER_DISC, count)]])
    hops = shortest_path(strongest, directed=False, unweighted=True)
    centres = spread(1.5 * np.linalg.norm(radii) * lay_out(hops), 1.1 * radii + 0.5)
    pairs = np.argwhere(np.triu(strongest + strongest.T))
    strengths = np.sqrt(arcs[*pairs.T] / max(arcs.max(), 1))
    widths = 0.2 + strengths * min(6, 25 / np.sqrt(count))
    ax.add_collection(LineCollection([*centres[pairs]], colors=MUTED, linewidths=widths, alpha=0.3, zorder=1))
    _circles(ax, centres, 2 * radii).set(facecolor="white", linewidth=0, zorder=1.5)
    backing = {"boxstyle": "round,pad=0.12,rounding_size=0.4", "facecolor": "white", "linewidth": 0, "alpha": 0.9}
    for community, ((x, y), radius) in enumerate(zip(centres[:MOST_NUMBERS], radii, strict=False)):
        share = radius / np.linalg.norm(radii)
        y, anchor = (y, "center") if share > 0.06 else (y + radius, "bottom")
        ax.text(x, y, str(community), size=6.5 + 10 * share, color=INK, ha="center", va=anchor, bbox=backing)
    canvas.title(
        ax,
        f"A dot is {counted(int(per_dot), 'vertex', 'vertices')}",
        f"in the {count:,} largest of {vertices.communities:,} communities" if count < vertices.communities else None,
    )
    places = np.vstack([centre + _spiral(len(each)) for centre, each in zip(centres, dots, strict=True)])
    return np.concatenate(dots), places, np.full(len(places), 1.55)


def _tints(labels: np.ndarray, *, as_haloes: bool) -> np.ndarray:
    """The communities' colours, which are paler as haloes."""
    return 1 - (1 - to_rgba_array(colours_of(labels).tolist())) * (0.4 if as_haloes else 1)


def _circles(ax: Axes, places: np.ndarray, diameters: np.ndarray) -> EllipseCollection:
    circles = EllipseCollection(diameters, diameters, 0, units="xy", offsets=places, offset_transform=ax.transData)
    ax.add_collection(circles, autolim=False)
    return circles


def _spiral(count: int) -> np.ndarray:
    """Points that fill a disc of radius √count evenly, from the centre out."""
    turns = np.arange(count)
    radii, angles = np.sqrt(turns + 0.5 * (count > 1)), turns * GOLDEN_ANGLE
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def _key(label: str, colour: Any, face: str | None = None) -> Line2D:
    return Line2D([], [], marker="o", linestyle="", color=colour, markerfacecolor=face, label=label)
