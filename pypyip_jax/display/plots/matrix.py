"""Draw the adjacency matrix, reordered by community."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import LogLocator
from scipy import sparse

from pypyip_jax.display.colours import MUTED
from pypyip_jax.display.plots import canvas
from pypyip_jax.display.plots.colouring import Colouring
from pypyip_jax.display.vertices import Vertices, evenly_spaced

Sides = tuple[np.ndarray, np.ndarray]  # the vertices of the rows, and of the columns
MOST_BINS = 360  # of a side
LEAST_OUTLINED = 0.012  # of a side
# A single link must stand out from the paper.
LINK_SHADES = LinearSegmentedColormap.from_list("links", canvas.SHADES(np.linspace(0.25, 0.95, 8)))


def cells(vertices: Vertices, layer: object) -> tuple[sparse.coo_array, str]:
    """The matrix to draw, and the word for its entries: weights if one scale can show them, else links."""
    network, links, unit = vertices.fit.network, vertices.links(layer), "links"
    if network.weighted and layer is None and all(each.data.min() > 0 for each in network.layers.values()):
        links, unit = sum(network.layers.values()), "weight"
    return (links if _has_arrows(vertices) else links.maximum(links.T)).tocoo(), unit


def sides(vertices: Vertices, order: np.ndarray) -> Sides:
    """The vertices of the rows and of the columns: all of them in both, or one side in each for two-mode data."""
    second = vertices.fit.network.second_side
    return (order, order) if second is None else (order[~second[order]], order[second[order]])


def draw_links(ax: Axes, vertices: Vertices, shown_sides: Sides, layer: object, *, scale: bool = True) -> None:
    """Draw the links, summed into at most `MOST_BINS` bins a side so that the picture's size is fixed."""
    (links, unit), (rows, columns) = cells(vertices, layer), shown_sides
    shape, bins = np.array([len(rows), len(columns)]), []
    steps = -(-shape // MOST_BINS)  # whole, because bins of unequal size would show as stripes
    height, width = -(-shape // steps)
    for shown, ends, step in zip((rows, columns), links.coords, steps, strict=True):
        bin_of = np.full(len(vertices.names), -1, np.int32)
        bin_of[shown] = np.arange(len(shown)) // step
        bins.append(bin_of[ends])
    kept = (bins[0] >= 0) & (bins[1] >= 0)
    sums = np.bincount(bins[0][kept] * width + bins[1][kept], links.data[kept], height * width).reshape(height, width)
    least, most = np.quantile(sums[sums > 0], [0.02, 1], method="lower")
    # Where most bins are empty, the lightest shade is too faint for the few that are not.
    faintest = least * (least / most) ** 0.6 if np.median(sums) == 0 and max(steps) > 1 else least
    norm = LogNorm(faintest if least < most else least / 2, most)
    shades = canvas.image(ax, np.ma.masked_equal(sums, 0), steps, cmap=LINK_SHADES, norm=norm)
    ax.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
    if max(shape) <= canvas.MOST_NAMED:
        ax.vlines(np.arange(1, width), 0, height, color="white", linewidth=0.5)
        ax.hlines(np.arange(1, height), 0, width, color="white", linewidth=0.5)
    if least < most and scale:
        label = f"{unit} in a bin" if max(steps) > 1 else unit
        ticks = LogLocator(subs=(1, 2, 5) if most < 100 * least else (1,))
        canvas.scale(ax, shades, label, ticks=ticks, format="{x:,g}", boundaries=np.geomspace(least, most))
    down, across = ("sources", "targets") if _has_arrows(vertices) else ("vertices", "vertices")
    ax.set(ylabel=f"{len(rows):,} {down}", xlabel=f"{len(columns):,} {across}")


def draw_communities(
    ax: Axes, vertices: Vertices, shown_sides: Sides, colouring: Colouring | None = None, *, names: bool
) -> None:
    """Draw the communities' colour bars, the borders between them, any attribute's bars, and the vertices' names."""
    if colouring:
        colouring.explain(ax, 1.03 + 0.12 * bool(ax.child_axes))  # beyond any scale of the links
    for side, shown in zip(canvas.SIDES, shown_sides, strict=True):
        canvas.community_bar(ax, side, vertices.labels[shown])
        outline(ax, side, vertices.labels[shown])
        if colouring:
            sample = evenly_spaced(shown, canvas.MOST_BLOCKS)
            starts, ends = canvas.runs(colouring.rank[sample])
            step = len(shown) / len(sample)
            canvas.bar(ax, side, starts * step, ends * step, colouring.colours[sample[starts]], place=1)
        if names:
            canvas.name_ticks(ax, side, vertices.names[shown])


def draw_known(ax: Axes, vertices: Vertices, shown_sides: Sides, known: np.ndarray, names: pd.Index) -> None:
    """Draw a grey, named bar of the known labels, and inside it the colours of the communities that they hold."""
    for side, shown in zip(canvas.SIDES, shown_sides, strict=True):
        canvas.community_bar(ax, side, vertices.labels[shown], numbers=False)
        starts, ends = outline(ax, side, known[shown])
        wide = ends - starts >= 2 * LEAST_OUTLINED * len(shown)
        starts, ends = starts[wide], ends[wide]
        canvas.bar(ax, side, starts, ends, [MUTED, "#b9bfc7"], place=1)
        texts = [names[code] if code >= 0 else "unlabelled" for code in known[shown[starts]]]
        canvas.name_ticks(ax, side, texts, (starts + ends) / 2)


def outline(ax: Axes, side: canvas.Side, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rule off the groups that are wide enough to see. Gives where all start and end."""
    starts, ends = canvas.runs(groups)
    wide = ends - starts >= LEAST_OUTLINED * len(groups)
    rule, across = (ax.vlines, ax.get_xaxis_transform()) if side == "x" else (ax.hlines, ax.get_yaxis_transform())
    rule(starts[1:][wide[1:] | wide[:-1]], 0, 1, transform=across, color=MUTED, linewidth=0.4, alpha=0.6)
    return starts, ends


def _has_arrows(vertices: Vertices) -> bool:
    """Whether rows are sources and columns targets. In two-mode data they are the two sides instead."""
    return vertices.fit.network.directed and not vertices.fit.network.two_mode
