"""What the plots share: axes, bars of community colours, and scales."""

from collections.abc import Collection
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgb
from matplotlib.transforms import Affine2D, BboxTransformTo, ScaledTranslation, blended_transform_factory

from pypyip_jax.display.colours import INK, MUTED, colours_of
from pypyip_jax.display.plots.lettering import LONGEST_NAME, lettered
from pypyip_jax.display.vertices import evenly_spaced

Side = Literal["x", "y"]
SIDES: tuple[Side, Side] = "y", "x"  # of the rows, and of the columns
BAR = 11  # points thick
MOST_NAMED, MOST_BLOCKS = 120, 1000
SHADES = LinearSegmentedColormap.from_list("shades", ["white", "#b4c6dc", "#4d74a3", "#101f3c"])


def axes_or_new(ax: Axes | None, width: float, height: float) -> Axes:
    """The user's axes, or those of a new figure of these inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def inches(ax: Axes, side: Side) -> float:
    """The width or the height of the axes in inches, before any layout."""
    return (ax.bbox.width if side == "x" else ax.bbox.height) / ax.figure.dpi


def runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts and ends."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return starts, np.append(starts[1:], len(values))


def write_on(ax: Axes, background: Any, x: float, y: float, text: str, **options: Any) -> None:
    """Write centred text, dark or white, whichever stands out from the background."""
    colour = INK if np.dot(to_rgb(background), [0.3, 0.59, 0.11]) > 0.52 else "white"
    ax.text(x, y, text, color=colour, ha="center", va="center", in_layout=False, **options)


def image(ax: Axes, values: np.ndarray, steps: Any = 1, **options: Any) -> ScalarMappable:
    """Draw a matrix as an image. Cell i spans i to i + 1, unless it is a bin of these `steps` down and across."""
    height, width = np.multiply(values.shape, steps)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(color=MUTED, linewidth=0.5, visible=True)
    return ax.imshow(
        values, extent=(0, width, height, 0), origin="upper", aspect="auto", interpolation="none", **options
    )


def scale(ax: Axes, shown: ScalarMappable, label: Any, left: float = 1.03, **options: Any) -> None:
    """Draw a colour bar to the right, which takes no room from the axes."""
    bar = ax.figure.colorbar(shown, cax=ax.inset_axes((left, 0.25, 0.025, 0.5)), **options)
    (text,), lettering = lettered([label], 40)
    bar.set_label(text, size="small", **lettering)
    bar.ax.tick_params(labelsize="small", length=2)
    bar.ax.spines[:].set_visible(False)
    bar.minorticks_off()


def bar(ax: Axes, side: Side, starts: np.ndarray, ends: np.ndarray, colours: Any, place: int = 0) -> Any:
    """Draw blocks of colour below or left of the axes. Returns their transform, which counts points across the bar."""
    points = Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans + ScaledTranslation(0, 0, BboxTransformTo(ax.bbox))
    flip = 1 if side == "x" else -1
    transform = blended_transform_factory(*[ax.transData, points][::flip])
    near = -2 - place * (BAR + 1)
    along, across = np.column_stack([starts, ends, ends, starts]), [near, near, near - BAR, near - BAR]
    corners = np.stack(np.broadcast_arrays(along, across)[::flip], axis=-1)
    blocks = PolyCollection(list(corners), facecolors=colours, linewidths=0, transform=transform, clip_on=False)
    blocks.set_in_layout(False)
    ax.add_collection(blocks, autolim=False)
    ax.tick_params(side, length=0, pad=BAR + 2 - near)
    getattr(ax, f"{side}axis").labelpad = BAR + 4 - near
    return transform


def community_bar(ax: Axes, side: Side, labels: np.ndarray, *, numbers: bool = True) -> None:
    """Draw each row's or column's community as a bar of colours, with its number where there is room."""
    sample = evenly_spaced(labels, MOST_BLOCKS)
    starts, ends = runs(sample)
    shown, step = sample[starts], len(labels) / len(sample)
    starts, ends, colours = starts * step, ends * step, colours_of(shown)
    transform = bar(ax, side, starts, ends, colours)
    room = (ends - starts) / len(labels) * inches(ax, side) * 72
    for run in np.flatnonzero((room > 6) & (shown >= 0) & numbers):
        if room[run] > 4.6 * len(number := str(shown[run])):
            position = ((starts[run] + ends[run]) / 2, -2.4 - BAR / 2)
            x, y, angle = (*position, 0) if side == "x" else (*position[::-1], 90 * (len(number) > 2))
            write_on(ax, colours[run], x, y, number, size=7, rotation=angle, transform=transform)


def name_ticks(
    ax: Axes,
    side: Side,
    names: Collection[Any],
    places: np.ndarray | None = None,
    *,
    most: int = MOST_NAMED,
    longest: int = LONGEST_NAME,
    length: float | None = None,
) -> None:
    """Name the rows or columns, or these places, if there are few enough to read along a side of this `length`."""
    size = min(8, 0.82 * 72 * (length or inches(ax, side)) / max(len(names), 1))
    if len(names) <= most and size >= 3:
        texts, options = lettered(names, longest)
        axis = getattr(ax, f"{side}axis")
        places = np.arange(len(names)) + 0.5 if places is None else places
        axis.set_ticks(
            places, texts, size=size, rotation=90 * (side == "x" and max(map(len, texts), default=0) > 2), **options
        )
        axis.labelpad = 4


def title(ax: Axes, *parts: Any) -> None:
    """Set the title to those parts that are not None, joined by commas."""
    (text,), options = lettered([", ".join(str(part) for part in parts if part is not None)], 80)
    ax.set_title(text, loc="left", size="medium", **options)


def label(ax: Any, side: Side, name: Any) -> None:
    """Label an axis with a user's text."""
    (text,), options = lettered([name], 80)
    getattr(ax, f"set_{side}label")(text, **options)


def legend_above(ax: Axes, keys: list) -> None:
    """Put a legend above the axes, where it hides nothing."""
    options = {"frameon": False, "fontsize": "small", "borderaxespad": 0, "columnspacing": 1, "handletextpad": 0.4}
    ax.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 1), ncols=len(keys), **options)


def open_frame(ax: Axes, xlabel: str, ylabel: str) -> Axes:
    """Label a chart, and leave it two spines."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
