"""Colour vertices by an attribute, and say what the colours mean."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.legend import Legend
from matplotlib.patches import Patch

from pypyip_jax.display.colours import MUTED, PALE
from pypyip_jax.display.plots import canvas
from pypyip_jax.display.plots.lettering import lettered
from pypyip_jax.network.attributes.kinds import is_categorical
from pypyip_jax.network.lookup import attribute_called
from pypyip_jax.network.network import Network

# Unlike the communities' colours. Grey is kept for other values and for none.
_TAB20 = to_rgba_array(colormaps["tab20"](np.delete(np.arange(20), [14, 15])))
PALETTE = np.vstack([_TAB20[::2], _TAB20[1::2]])
CLIPPED = 0.02  # of the numbers at each end, so that an outlier does not take the whole scale


class Colouring:
    """Each vertex's colour by one attribute, and its `rank`, which puts like colours side by side."""

    def __init__(self, network: Network, attribute: str) -> None:
        self.values = values = attribute_called(network, attribute)
        self.shades: ScalarMappable | None = None
        if is_categorical(values):
            codes, count = values.cat.codes.to_numpy(), len(values.cat.categories)
            commonest = np.argsort(-np.bincount(codes[codes >= 0], minlength=count), kind="stable")
            self.named = np.sort(commonest[: len(PALETTE)])
            places = np.append(np.full(count, len(self.named)), len(self.named) + 1)
            places[self.named] = np.arange(len(self.named))
            self.rank = places[codes]
            self.colours = np.vstack([PALETTE[: len(self.named)], to_rgba(MUTED), to_rgba(PALE)])[self.rank]
        else:
            self.rank = values.to_numpy(float, na_value=np.nan)
            finite = self.rank[np.isfinite(self.rank)]
            least, most = np.quantile(finite if len(finite) else 0, [CLIPPED, 1 - CLIPPED], method="nearest")
            least, most = (least, most) if least < most else (finite.min(initial=least), finite.max(initial=most))
            self.shades = ScalarMappable(Normalize(least, most), colormaps["viridis"].with_extremes(bad=PALE))
            self.colours = self.shades.to_rgba(self.rank.clip(least, most))

    def explain(self, ax: Axes, left: float = 1.03) -> None:
        """Draw a legend or a colour bar, this far across the axes."""
        if self.shades is not None:
            least, most = self.shades.get_clim()
            beyond = int((self.rank < least).any()) + 2 * int((self.rank > most).any())
            canvas.scale(ax, self.shades, self.values.name, left, extend=("neither", "min", "max", "both")[beyond])
            return
        categories = self.values.cat.categories
        names = [*categories[self.named], f"{len(categories) - len(self.named):,} others", "no value"]
        ranks, examples = np.unique(self.rank, return_index=True)
        (title, *texts), options = lettered([self.values.name, *(names[rank] for rank in ranks)], 22)
        keys = [Patch(color=tuple(colour)) for colour in self.colours[examples]]
        style = {"frameon": False, "fontsize": "small", "handlelength": 1, "alignment": "left", "borderaxespad": 0}
        # Labels are set afterwards, since a legend may skip those that start with an underscore.
        legend = Legend(ax, keys, ["-"] * len(keys), loc="center left", bbox_to_anchor=(left, 0.5), title="-", **style)  # type: ignore[arg-type]
        for label, text in zip([legend.get_title(), *legend.get_texts()], [title, *texts], strict=True):
            label.set(text=text, **options)
        ax.add_artist(legend).set_clip_on(False)
