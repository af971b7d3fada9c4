"""Draw two-mode data for print: the incidence matrix with its modules boxed, and the two-row web."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator
from scipy import sparse

from pypyip_jax.display.colours import INK, MUTED, colours_of
from pypyip_jax.display.plots import canvas, matrix
from pypyip_jax.display.plots.lettering import lettered
from pypyip_jax.display.vertices import Vertices
from pypyip_jax.errors import InputError
from pypyip_jax.network.lookup import bare_names
from pypyip_jax.options import whole_number

MOST_NAMED, LONGEST_NAME = 150, 40
MOST_CELLS, MOST_RIBBONS, MOST_BOXES = 50_000, 20_000, 300
PITCH, WIDEST_PITCH, LETTER = 0.105, 0.22, 0.058  # inches for each name, and for each of its letters
UNNAMED_SIDE = 9  # inches
BAR_HEIGHT, LEAST_GAPS = 0.07, 0.25  # of the web's height, and of its width
# The weakest link must stand out from a tinted box, in print too.
CELL_SHADES = LinearSegmentedColormap.from_list("cells", canvas.SHADES(np.linspace(0.48, 1, 8)))


class Side(NamedTuple):
    """The vertices of one side that a figure shows, in order."""

    names: pd.Index
    labels: np.ndarray
    title: str

    @property
    def is_named(self) -> bool:
        """Whether there are few enough vertices to name."""
        return len(self.names) <= MOST_NAMED

    @property
    def inches(self) -> float:
        """The length of the side at which its names are legible."""
        return (
            max(PITCH * len(self.names), min(WIDEST_PITCH * len(self.names), 4), 1.5) if self.is_named else UNNAMED_SIDE
        )

    @property
    def margin(self) -> float:
        """The inches that the names and the title take up."""
        return 0.7 + (LETTER * max(map(len, lettered(self.names, LONGEST_NAME)[0])) if self.is_named else 0)


class Incidence(NamedTuple):
    """The links between the two sides, with each in the order of the communities."""

    rows: Side
    columns: Side
    cells: sparse.coo_array
    unit: str
    modules: pd.MultiIndex  # the community of the rows and that of the columns, for each box

    @classmethod
    def of(cls, vertices: Vertices, most: int | None, titles: Sequence[str] | None, layer: Any) -> Incidence:
        """The links of one layer or all, among the `most` best-linked vertices of each side."""
        network = vertices.fit.network
        if not network.two_mode:
            raise InputError(
                "This figure needs two-mode data. Read the network with `two_mode=True` (--two-mode), or use "
                "`plot.matrix` and `plot.network`."
            )
        if titles is not None and (isinstance(titles, str) or len(titles) != 2):
            raise InputError(f"`sides` takes two titles, such as ('plants', 'pollinators'), not {titles!r}.")
        links, unit = matrix.cells(vertices, layer)
        rows, columns = matrix.sides(vertices, vertices.ordered())
        links, labels = links.tocsr().astype(float), vertices.labels
        modules = _modules(links[rows][:, columns].tocoo(), labels[rows], labels[columns])
        columns = columns[_along_the_diagonal(labels[columns], modules)]
        shown, sides, names = [], [], bare_names(network)
        for whole, title in zip((rows, columns), titles or network.sides, strict=True):
            best = np.argsort(-vertices.degrees[whole], kind="stable")
            shown.append(own := whole[np.sort(best if most is None else best[: whole_number("most", most, 1)])])
            part = f"{len(own):,} best-linked of " * (len(own) < len(whole))
            sides.append(Side(names[own], labels[own], f"{title} ({part}{len(whole):,})"))
        return cls(sides[0], sides[1], links[shown[0]][:, shown[1]].tocoo(), unit, modules)

    @property
    def matrix_inches(self) -> tuple[float, float]:
        """The width and height at which the matrix's names are legible."""
        return self.columns.inches + self.rows.margin + 0.8, self.rows.inches + self.columns.margin

    @property
    def web_inches(self) -> tuple[float, float]:
        """The width and height at which the web's names are legible."""
        sides = self.rows, self.columns
        width = max(7, *(1.4 * side.inches for side in sides))
        return width, 1.6 + width / 7 + sum(side.margin for side in sides)


def _modules(cells: sparse.coo_array, rows: np.ndarray, columns: np.ndarray) -> pd.MultiIndex:
    """The pairs of communities to box: each with itself, or if it lies on one side, with its main partner."""
    blocks = pd.Series(cells.data).groupby([rows[cells.row], columns[cells.col]]).sum()
    both = np.intersect1d(rows, columns).tolist()
    pairs = [(label, label) for label in both]
    for side in 0, 1:
        pairs += blocks.groupby(level=side).idxmax().drop(both, errors="ignore").tolist()
    return pd.MultiIndex.from_tuples(sorted({pair for pair in pairs if min(pair) >= 0}), names=["down", "across"])


def _along_the_diagonal(columns: np.ndarray, modules: pd.MultiIndex) -> np.ndarray:
    """The order of the columns that puts a community without rows by the rows that it is boxed with."""
    pairs = modules.to_frame(index=False)
    places = pairs.groupby("across")["down"].mean().reindex(columns).to_numpy(float)
    has_rows = np.isin(columns, pairs["across"][pairs["down"] == pairs["across"]])
    return np.lexsort((columns, np.where(has_rows, columns, places)))


def draw_incidence(ax: Axes, incidence: Incidence, *, is_sized: bool) -> None:
    """Draw each link as a cell, and a box round each module. A figure that `is_sized` has the `matrix_inches`."""
    rows, columns, cells, unit, modules = incidence
    least, most = (cells.data.min(), cells.data.max()) if cells.nnz else (1, 1)
    corners = np.column_stack([cells.col, cells.row])[:, None] + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    norm = LogNorm(least / 2 if least == most else least, most)
    marks = PolyCollection(corners, array=cells.data, cmap=CELL_SHADES, norm=norm, zorder=2)  # type: ignore[arg-type]
    is_roomy = rows.is_named and columns.is_named
    marks.set(edgecolor="white" if is_roomy else "face", linewidth=0.4 if is_roomy else 0.1, snap=False)
    marks.set_rasterized(cells.nnz > MOST_CELLS)  # which keeps vector files small
    ax.add_collection(marks, autolim=False)
    is_shown = np.isin(modules.get_level_values(0), rows.labels) & np.isin(modules.get_level_values(1), columns.labels)
    for down, across in modules[is_shown][:MOST_BOXES]:
        (top, bottom), (left, right) = _span(rows.labels, down), _span(columns.labels, across)
        colour, box = colours_of(np.array(down)).item(), ((left, top), right - left, bottom - top)
        ax.add_patch(Rectangle(*box, facecolor=colour, alpha=0.07, linewidth=0, zorder=1))
        # Over thin cells, the line would hide a module's best-linked members.
        ax.add_patch(
            Rectangle(*box, fill=False, edgecolor=colour, linewidth=1.3, zorder=4 if is_roomy else 1.5, clip_on=False)
        )
    ax.set(xlim=(0, len(columns.names)), ylim=(len(rows.names), 0), xticks=[], yticks=[])
    ax.spines[:].set(color=MUTED, linewidth=0.5)
    for direction, side in zip(canvas.SIDES, (rows, columns), strict=True):
        canvas.community_bar(ax, direction, side.labels)
        matrix.outline(ax, direction, side.labels)
        length = side.inches if is_sized else None
        canvas.name_ticks(ax, direction, side.names, most=MOST_NAMED, longest=LONGEST_NAME, length=length)
        canvas.label(ax, direction, side.title)
    if least < most:
        ticks = LogLocator(subs=(1, 2, 5) if most < 100 * least else (1,))
        # matplotlib would turn a bar of 50 shades or more into pixels.
        canvas.scale(ax, marks, unit, ticks=ticks, format="{x:,g}", boundaries=np.geomspace(least, most, 48))


def draw_web(ax: Axes, incidence: Incidence) -> None:
    """Draw the first side below the second, as bars as wide as their links, with a ribbon for each link."""
    rows, columns, cells, _, modules = incidence
    ribbons, totals = (
        [],
        [np.bincount(ends, cells.data, count) for ends, count in zip(cells.coords, cells.shape, strict=True)],
    )
    # Gaps keep the names apart, and both rows have one scale.
    named = max((len(side.names) for side in (rows, columns) if side.is_named), default=0)
    gaps = float(np.clip(named * PITCH / canvas.inches(ax, "x"), LEAST_GAPS, 0.85))
    scale = (1 - gaps) / (cells.data.sum() or 1)
    for level, (side, own, other, total) in enumerate(
        zip((rows, columns), cells.coords, cells.coords[::-1], totals, strict=True)
    ):
        gap, widths = gaps / len(total), scale * total
        lefts = np.cumsum(widths + gap) - widths - gap / 2
        # Within a bar, ribbons go in the order of their other ends, so that they do not cross there.
        order, starts = np.lexsort((other, own)), np.empty(cells.nnz)
        starts[order] = scale * (np.cumsum(cells.data[order]) - cells.data[order]) + gap * (own[order] + 0.5)
        ribbons.append(starts)
        _draw_row(ax, side, lefts, widths, level, 72 * gap * canvas.inches(ax, "x"))
    down, across = rows.labels[cells.row], columns.labels[cells.col]
    in_module = pd.MultiIndex.from_arrays([down, across]).isin(modules)
    shown = np.argsort(-cells.data, kind="stable")[:MOST_RIBBONS]
    shown = shown[np.argsort(in_module[shown], kind="stable")]
    (lower, upper), width = (starts[shown] for starts in ribbons), scale * cells.data[shown]
    corners = np.stack(
        np.broadcast_arrays(np.column_stack([lower, lower + width, upper + width, upper]), [0, 0, 1, 1]), -1
    )
    colours = np.where(in_module, colours_of(down), "#9aa1aa")[shown].tolist()
    ax.add_collection(PolyCollection(corners, facecolors=colours, edgecolors=colours, linewidths=0.15, alpha=0.5))  # type: ignore[arg-type]
    ax.set(xlim=(0, 1), ylim=(-BAR_HEIGHT, 1 + BAR_HEIGHT), xticks=[], yticks=[], frame_on=False)
    if len(shown) < cells.nnz:
        canvas.label(ax, "y", f"{len(shown):,} strongest of {cells.nnz:,} links")


def _draw_row(ax: Axes, side: Side, lefts: np.ndarray, widths: np.ndarray, level: int, points: float) -> None:
    """Draw one side's bars, its names if `points` apart is enough, and its title."""
    bottom, colours = (-BAR_HEIGHT, 1)[level], colours_of(side.labels).tolist()
    x, y = lefts[:, None] + widths[:, None] * [0, 1, 1, 0], bottom + BAR_HEIGHT * np.array([0, 0, 1, 1])
    corners = np.stack(np.broadcast_arrays(x, y), -1)
    ax.add_collection(PolyCollection(corners, facecolors=colours, edgecolors=colours, linewidths=0.4, zorder=3))  # type: ignore[arg-type]
    edge = ax.secondary_xaxis(("bottom", "top")[level])
    edge.spines[:].set_visible(False)
    edge.set_xticks([])
    if side.is_named and (size := min(8, 0.9 * points)) >= 3:
        texts, options = lettered(side.names, LONGEST_NAME)
        edge.set_xticks(lefts + widths / 2, texts, size=size, rotation=90, color=INK, **options)
    edge.tick_params(length=0, pad=2)
    canvas.label(edge, "x", side.title)


def _span(labels: np.ndarray, label: int) -> tuple[int, int]:
    places = np.flatnonzero(labels == label)
    return int(places[0]), int(places[-1]) + 1
