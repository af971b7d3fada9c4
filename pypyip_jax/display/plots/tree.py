"""Draw the hierarchy as a dendrogram."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pypyip_jax.display.colours import INK, MUTED
from pypyip_jax.posterior.hierarchy import Hierarchy

LEVELS_SHOWN = 3


def draw_tree(ax: Axes, hierarchy: Hierarchy, widths: np.ndarray) -> None:
    """Draw a dendrogram whose leaves are communities of these widths. Dashes mark the clearest levels."""
    order, linkage = hierarchy.order, hierarchy.linkage
    places = list((np.cumsum(widths[order]) - widths[order] / 2)[np.argsort(order)])
    heights, forks = [0.0] * len(order), []
    for (first, second), height in zip(linkage[:, :2].astype(int), linkage[:, 2], strict=True):
        left, right = places[first], places[second]
        forks.append([(left, heights[first]), (left, height), (right, height), (right, heights[second])])
        places.append((left + right) / 2)
        heights.append(height)
    ax.add_collection(LineCollection(forks, colors=INK, linewidths=1 if len(order) < 60 else 0.5))
    # The last merges can cost a thousand times as much as the first, and the first nothing.
    ax.set_yscale("function", functions=(lambda cost: np.sign(cost) * np.sqrt(abs(cost)), np.square))
    top = 1.1 * max(heights[-1], 1)
    ticks = [0, *dict.fromkeys(float(f"{top * share:.1g}") for share in (0.06, 0.25, 0.65))]
    ax.set_yticks(ticks, [f"{tick:,.12g}" for tick in ticks])
    ax.set(xlim=(0, widths.sum()), ylim=(0, top), xticks=[], ylabel="cost of merging (nats)")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    marked: list[float] = []
    for level in hierarchy.levels.index[:LEVELS_SHOWN] if len(order) > 2 else ():
        root = np.sqrt(linkage[len(order) - level - 1 :, 2][:2]).mean()
        if all(abs(root - other) > 0.08 * np.sqrt(top) for other in marked):
            marked.append(root)
            ax.axhline(root**2, color=MUTED, linestyle="--", linewidth=0.6)
            ax.text(1.01, root**2, f"{level} groups", transform=ax.get_yaxis_transform(), va="center", size="small")
