"""The alluvial plot: a column of communities for each time, and ribbons for the vertices that pass between them."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator

from pypyip_jax.display.change.summary import likely_events
from pypyip_jax.display.colours import INK, MUTED, colours_of
from pypyip_jax.display.plots import canvas
from pypyip_jax.display.plots.lettering import lettered
from pypyip_jax.network.spellings import plain_spelling
from pypyip_jax.options import whole_number
from pypyip_jax.posterior.timeline import Timeline

OTHERS = -1
GAPS = 0.22  # of the tallest column's vertices
BLOCK_INCHES, INCHES_FOR_WORDS = 0.22, 0.55
# A ribbon's course across the gap, and its share of the rise so far.
ACROSS = np.linspace(0, 1, 25)
RISE = ACROSS**2 * (3 - 2 * ACROSS)


class ChangePlots:
    """The plots of change over time, reached as `change.plot`.

    Examples:
        >>> change.plot.alluvial().figure.savefig("alluvial.pdf")  # doctest: +SKIP
    """

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def alluvial(self, ax: Axes | None = None, *, communities: int = 20) -> Axes:
        """Draw each time's communities as blocks, joined by ribbons as wide as the vertices that they share.

        The part of a block without a ribbon is vertices that came or went. Likely events are named where there is room.

        Args:
            ax: Where to draw; by default a new figure.
            communities: How many of the largest at each time to draw apart. The rest are one grey block.

        Returns:
            The axes.
        """
        timeline, most = self._timeline, whole_number("communities", communities, 1)
        ax = canvas.axes_or_new(ax, min(4 + 0.9 * len(timeline.fits), 14), 5.5)
        whole = timeline.sizes.set_axis(range(len(timeline.fits)), axis=1)
        shown = whole.index[((whole.rank(method="first", ascending=False) <= most) & (whole > 0)).any(axis=1)]
        passages = timeline.transitions.assign(time=lambda rows: timeline.times.get_indexer(rows["time"]))
        for end in "source", "target":
            passages[end] = passages[end].where(passages[end].isin(shown), OTHERS)
        passages = passages.groupby(["time", "source", "target"], as_index=False).sum()
        sizes = whole.groupby(whole.index.where(whole.index.isin(shown), OTHERS)).sum()
        sizes = sizes.loc[_kin_together(sizes, passages)]
        columns = _Columns(ax, sizes)
        for earlier, later in itertools.pairwise(sizes.columns[sizes.any()]):
            columns.draw_ribbons(passages[passages["time"] == later], earlier, later)
        columns.draw_blocks()
        events = likely_events(timeline)
        columns.name_events(events.assign(time=timeline.times.get_indexer(events["time"])))
        _name_times(ax, timeline.times)
        return ax


def _kin_together(sizes: pd.DataFrame, passages: pd.DataFrame) -> list[int]:
    """The communities from top to bottom. One that splits off or merges lies beside its kin, so few ribbons cross."""
    peaks = sizes.max(axis=1).drop(OTHERS, errors="ignore")
    runs = {community: [community] for community in peaks.index}
    between = passages[passages["source"].isin(peaks.index) & passages["target"].isin(peaks.index)]
    for row in between.sort_values("vertices", ascending=False, kind="stable").itertuples():
        if runs[row.source] is not runs[row.target]:
            (upper, high), (lower, low) = sorted((runs[end], end) for end in (row.source, row.target))
            # Each run is turned so that the two communities come as close as they can.
            upper = upper if 2 * upper.index(high) >= len(upper) - 1 else upper[::-1]
            joined = upper + (lower if 2 * lower.index(low) <= len(lower) - 1 else lower[::-1])
            runs |= dict.fromkeys(joined, joined)
    order = list(dict.fromkeys(community for run in runs.values() for community in run))
    return order + [OTHERS] * (OTHERS in sizes.index)


class _Columns:
    """The places of the blocks, in vertices from the top, and what is drawn between and on them."""

    def __init__(self, ax: Axes, sizes: pd.DataFrame) -> None:
        self.ax, self.sizes = ax, sizes
        tallest, crowd = max(sizes.sum().max(), 1), max((sizes > 0).sum().max(), 1)
        spaced = sizes + (sizes > 0) * (gap := GAPS * tallest / max(crowd, 5))
        self.tops, height = spaced.cumsum() - spaced, max(spaced.sum().max() - gap, 1)
        self.inches_apart = canvas.inches(ax, "x") / len(sizes.columns)
        self.half = min(BLOCK_INCHES / self.inches_apart, 0.4) / 2
        self.points = 72 * canvas.inches(ax, "y") / height  # of one vertex
        margin = self.half + 0.05 + 0.3 * (not sizes.iloc[:, [0, -1]].any().all())
        ax.set(xlim=(-margin, len(sizes.columns) - 1 + margin), ylim=(height * 1.01, -height * 0.01), yticks=[])
        ax.spines[:].set_visible(False)
        if len(sizes):
            self._draw_scale(tallest)

    def _draw_scale(self, tallest: int) -> None:
        length = MaxNLocator(6, steps=[1, 2, 5, 10], integer=True).tick_values(0, tallest)[1]
        self.ax.spines["left"].set(visible=True, bounds=(0, length), color=MUTED, position=("outward", 4))
        self.ax.set_yticks([length / 2], [f"{length:,.0f} vertices"], rotation=90, va="center", size="small")
        self.ax.tick_params("y", length=0, labelcolor=MUTED)

    def draw_ribbons(self, passages: pd.DataFrame, earlier: int, later: int) -> None:
        if passages.empty:
            return
        left, right = self._ends(passages, "source", "target", earlier), self._ends(passages, "target", "source", later)
        across = earlier + self.half + ACROSS * (later - earlier - 2 * self.half)
        upper = left[:, None] + RISE * (right - left)[:, None]
        outlines = np.hstack([upper, upper[:, ::-1] + passages[["vertices"]].to_numpy()])
        corners = np.stack(np.broadcast_arrays(np.append(across, across[::-1]), outlines), axis=-1)
        stays = (passages["source"] == passages["target"]).to_numpy()
        colours = np.array([to_rgba(colour) for colour in colours_of(passages["source"].to_numpy())])
        colours[:, 3], order = np.where(stays, 0.3, 0.6), np.argsort(~stays, kind="stable")
        ribbons = PolyCollection(list(corners[order]), facecolors=colours[order], linewidths=0, gid="ribbons")
        self.ax.add_collection(ribbons, autolim=False)

    def _ends(self, passages: pd.DataFrame, own: str, other: str, time: int) -> np.ndarray:
        """The top of each ribbon at one end. On a block, ribbons go in the order of their other ends."""
        ordered = passages.iloc[np.argsort(self.sizes.index.get_indexer(passages[other]), kind="stable")]
        above = ordered.groupby(own)["vertices"].cumsum() - ordered["vertices"]
        return self.tops[time].loc[passages[own]].to_numpy() + above.loc[passages.index].to_numpy()

    def draw_blocks(self) -> None:
        for time, column in self.sizes.items():
            if not len(present := column[column > 0]):
                words: Any = {"rotation": 90, "ha": "center", "va": "center", "color": MUTED, "size": "small"}
                self.ax.text(time, 0.5, "no structure found", transform=self.ax.get_xaxis_transform(), **words)
                continue
            tops, colours = self.tops[time].loc[present.index], colours_of(present.index.to_numpy())
            self.ax.bar(time, present, 2 * self.half, tops, color=colours, linewidth=0, zorder=2)
            for (community, size), top, colour in zip(present.items(), tops, colours, strict=True):
                number = "…" if community == OTHERS else str(community)
                if size * self.points > 7 and 72 * 2 * self.half * self.inches_apart > 4.4 * len(number):
                    canvas.write_on(self.ax, colour, time, top + size / 2, number, size=7)

    def name_events(self, events: pd.DataFrame) -> None:
        """Write each event beside the block that it concerns: before one that begins, and after one that ends."""
        if self.inches_apart < INCHES_FOR_WORDS:
            return
        drawn = self.sizes.columns[self.sizes.any()]
        begins = events["event"].isin(["birth", "split"])
        events = events.assign(begins=begins, community=events["target"].where(begins, events["source"]))
        for (time, starts, community), words in events.groupby(["time", "begins", "community"])["event"]:
            at, side = (time, -1) if starts else (drawn[drawn.get_loc(time) - 1], 1)
            if community in self.sizes.index and (size := self.sizes.at[community, at]) * self.points > 7:
                self.ax.annotate(
                    ", ".join(words.unique()),
                    (at + side * self.half, self.tops.at[community, at] + size / 2),
                    (3 * side, 0),
                    textcoords="offset points",
                    ha="right" if starts else "left",
                    va="center",
                    size=7.5,
                    color=INK,
                )


def _name_times(ax: Axes, times: pd.Index) -> None:
    """Name the columns, or as many as fit."""
    texts, options = lettered(map(plain_spelling, times))
    room = 72 * canvas.inches(ax, "x") / len(times)  # in points
    step, upright = math.ceil(12 / room), 6 * max(map(len, texts)) > room
    ax.set_xticks(range(0, len(times), step), texts[::step], rotation=90 * upright, **options)
    ax.tick_params("x", length=0)
