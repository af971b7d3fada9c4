"""Draw an attribute's enrichment in each community."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D

from pypyip_jax.display.colours import INK, MUTED, PALE, colours_of
from pypyip_jax.display.plots import canvas
from pypyip_jax.posterior.enrichment import SIGNIFICANT_BELOW

MOST_VALUES, WIDEST_FOLD = 40, 16
WIDEST_DOT = 22  # points
SHARES_IN_LEGEND = {0.1: "10%", 0.5: "50% of members"}


def chosen_values(table: pd.DataFrame) -> pd.Index:
    """The most enriched values, each under the community where its effect is greatest."""
    table = table[table["count"] > 0]
    best = table.iloc[np.lexsort((-table["effect"], table["q"] >= SIGNIFICANT_BELOW))].drop_duplicates("value")
    chosen = best.head(MOST_VALUES).sort_values("community", kind="stable")
    return pd.Index(chosen["value"], dtype=object, tupleize_cols=False)


def draw_categories(ax: Axes, table: pd.DataFrame, values: pd.Index, communities: np.ndarray) -> None:
    """Draw a dot for each value in each community: its area is the share, and its colour the fold."""
    rows = values.get_indexer(pd.Index(table["value"], dtype=object, tupleize_cols=False))
    is_shown = (table["count"] > 0).to_numpy() & (rows >= 0)
    table = table[is_shown]
    x, y = np.searchsorted(communities, table["community"]) + 0.5, rows[is_shown] + 0.5
    room = min(canvas.inches(ax, "x") / len(communities), canvas.inches(ax, "y") / len(values))
    widest, significant = min(WIDEST_DOT, 72 * room), (table["q"] < SIGNIFICANT_BELOW).to_numpy()
    dots = ax.scatter(
        x,
        y,
        widest**2 * table["count"] / table["size"],
        table["fold"],
        cmap="RdBu_r",
        norm=LogNorm(1 / WIDEST_FOLD, WIDEST_FOLD),
        edgecolors=np.where(significant, INK, MUTED).tolist(),
        linewidths=np.where(significant, 1.1, 0.4).tolist(),
        alpha=np.where(significant, 1, 0.35).tolist(),
        zorder=2,
    )
    ax.set(xlim=(0, len(communities)), ylim=(len(values), 0), xticks=[], xlabel="community")
    ax.spines[:].set(color=MUTED, linewidth=0.5)
    canvas.community_bar(ax, "x", communities)
    canvas.name_ticks(ax, "y", values)
    ax.tick_params("y", length=0)
    ax.grid(axis="y", color=PALE, linewidth=0.4)
    shades = ScalarMappable(dots.norm, dots.cmap)
    canvas.scale(ax, shades, "fold: count / expected", ticks=[1 / 16, 1 / 4, 1, 4, 16], format=_as_fold)
    keys = [_key(text, widest * share**0.5, PALE, PALE) for share, text in SHARES_IN_LEGEND.items()]
    canvas.legend_above(ax, [*keys, _key(f"q < {SIGNIFICANT_BELOW}", 7, INK, "white")])


def draw_numbers(ax: Axes, table: pd.DataFrame, communities: np.ndarray) -> None:
    """Draw each community's effect with its interval over the draws, and its median."""
    x, colours = np.searchsorted(communities, table["community"]) + 0.5, colours_of(table["community"].to_numpy())
    ax.axhline(0, color=MUTED, linewidth=0.6)
    ax.vlines(x, table["lower"], table["upper"], colors=colours.tolist(), linewidth=1.6)
    faces = np.where(table["q"] < SIGNIFICANT_BELOW, colours, "white")
    ax.scatter(x, table["effect"], 40, faces.tolist(), edgecolors=colours.tolist(), linewidths=1.2, zorder=3)
    if len(communities) <= 3.5 * canvas.inches(ax, "x"):
        for place, median in zip(x, table["median"], strict=True):
            ax.text(place, 1.1, _short(median), size=6.5, color=MUTED, ha="center", va="center")
        ax.annotate(
            "median", (0, 1.1), (-4, 0), textcoords="offset points", size=6.5, color=MUTED, ha="right", va="center"
        )
    ax.set(xlim=(0, len(communities)), ylim=(-1.05, 1.2), xticks=[], yticks=[-1, -0.5, 0, 0.5, 1])
    canvas.open_frame(ax, "community", "effect: lower (−) or higher (+) than elsewhere")
    canvas.community_bar(ax, "x", communities)
    keys = [_key(f"q < {SIGNIFICANT_BELOW}", 6, MUTED, MUTED), _key("not significant", 6, MUTED, "white")]
    canvas.legend_above(ax, keys)


def _key(label: str, size: float, rim: str, face: str) -> Line2D:
    return Line2D([], [], marker="o", linestyle="", markersize=size, color=rim, markerfacecolor=face, label=label)


def _as_fold(fold: float, _: object) -> str:
    return f"{fold:g}" if fold >= 1 else f"1/{1 / fold:g}"


def _short(number: float) -> str:
    return (f"{number:.0f}" if 100 <= abs(number) < 1e5 else f"{number:.3g}").replace("-", "−")
