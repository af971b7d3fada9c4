"""The pictures of a fit."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from pypyip_jax.display.colours import INK, MUTED, PALE
from pypyip_jax.display.plots import canvas, enrichment, graph, matrix, two_mode
from pypyip_jax.display.plots.colouring import Colouring
from pypyip_jax.display.plots.tree import draw_tree
from pypyip_jax.display.text import symbol, visible
from pypyip_jax.display.vertices import DOUBTFUL_BELOW, Vertices, evenly_spaced
from pypyip_jax.errors import InputError
from pypyip_jax.model.catalogue import ByQuantity
from pypyip_jax.network.lookup import attribute_called, attribute_names
from pypyip_jax.options import check_choice, whole_number
from pypyip_jax.posterior.estimates import Estimates

Order = Literal["size", "hierarchy"]
MOST_FLOWS_WRITTEN = 14  # communities
MOST_COMPARED = 300  # vertices
MOST_TRACED_POINTS, MOST_BOXES = 20_000, 16
BLUE, ORANGE = "#4d74a3", "#e69f00"
BOX_COLOURS = BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999999"


class Plots:
    """The plots of a fit, reached as `fit.plot`. A community has the same colour in all of them.

    Each method draws on the matplotlib `ax` that it is given, or on a new figure, and returns the axes.

    Examples:
        >>> fit.plot.matrix().figure.savefig("matrix.pdf")  # doctest: +SKIP
    """

    def __init__(self, fit: Estimates) -> None:
        self._fit, self._vertices = fit, Vertices(fit)

    def matrix(
        self,
        ax: Axes | None = None,
        *,
        truth: Any = None,
        order: Order = "size",
        layer: Any = None,
        color: str | None = None,
    ) -> Axes:
        """Draw the adjacency matrix, with vertices by community and then by degree. Two-mode data give a rectangle.

        Args:
            ax: Where to draw.
            truth: Known labels. The matrix is then drawn twice, first in their order.
            order: Communities go by "size", or as in the "hierarchy", which is drawn above.
            layer: One of `Fit.layers`, a layer of the network or a class of weight; by default all.
            color: An attribute, which gets a second bar of colours and sorts each community's members.
        """
        fit, vertices = self._fit, self._vertices
        check_choice("order", order, ["size", "hierarchy"])
        colouring = None if color is None else Colouring(fit.network, color)
        shown = vertices.ordered(fit.hierarchy.order if order == "hierarchy" else None, colouring and colouring.rank)
        with_tree = order == "hierarchy" and not fit.network.two_mode
        if truth is not None:
            known, names = fit.record.problem.numbered(truth, "truth", must_exist=False)
        ax = panel = canvas.axes_or_new(
            ax, (7.5 if truth is None else 13) + 1.3 * bool(colouring), (7 if truth is None else 6.3) + 1.5 * with_tree
        )
        if truth is not None or with_tree:
            ax.set_axis_off()
            left, height = 0 if truth is None else 0.535, 0.8 if with_tree else 1
            panel = ax.inset_axes((left, 0, 1 - left, height))
        sides = matrix.sides(vertices, shown)
        matrix.draw_links(panel, vertices, sides, layer)
        matrix.draw_communities(panel, vertices, sides, colouring, names=truth is None)
        if with_tree:
            columns = np.append(vertices.sizes, len(shown) - vertices.sizes.sum())
            draw_tree(panel.inset_axes((0, 1.01, 1, 0.24)), fit.hierarchy, columns)
        else:
            canvas.title(panel, None if truth is None else "By community", layer)
        if truth is not None:
            sizes = np.append(np.bincount(known[known >= 0]), 0)
            sides = matrix.sides(vertices, shown[np.lexsort((known[shown], -sizes[known[shown]]))])
            panel = ax.inset_axes((0, 0, 0.465, height))
            matrix.draw_links(panel, vertices, sides, layer, scale=False)
            matrix.draw_known(panel, vertices, sides, known, names)
            canvas.title(panel, "By known label", layer)
        return ax

    def flows(
        self, ax: Axes | None = None, *, layer: Any = None, direction: str | None = None, communities: int = 50
    ) -> Axes:
        """Draw where each community's links go, as a heat map. A row without links is grey.

        Args:
            ax: Where to draw.
            layer: A layer's name or a class of weight; by default all.
            direction: One of `Fit.directions`; by default the first.
            communities: How many of the largest to show.
        """
        table = self._fit.flows_in(layer, direction, communities=communities)
        patterns, rows = self._fit.ensemble.patterns(layer, direction), np.arange(len(table))
        columns = np.append(rows, [-1] * ("unassigned" in table)).astype(int)
        silent = patterns.counts.sum(axis=0)[rows] == 0
        flows = np.where(silent[:, None], np.nan, table)
        ax = canvas.axes_or_new(ax, 6, 5.2)
        # A square root keeps the small flows off the diagonal visible.
        shades = canvas.image(ax, flows, norm=PowerNorm(0.5, 0, 1), cmap=canvas.SHADES.with_extremes(bad=PALE))
        canvas.scale(ax, shades, "share of the row's links", ticks=[0, 0.05, 0.2, 0.5, 1], format="{x:g}")
        crowded, marked = len(rows) > 5 * canvas.inches(ax, "y"), rows[:: 5 * -(-len(rows) // 50)]
        for side, shown in zip(canvas.SIDES, (rows, columns), strict=True):
            canvas.community_bar(ax, side, shown, numbers=not crowded)
            if crowded:
                canvas.name_ticks(ax, side, marked, marked + 0.5)
        if len(rows) <= min(MOST_FLOWS_WRITTEN, 3.5 * canvas.inches(ax, "x")):
            for row, column in np.argwhere(flows >= 0.005):
                flow = flows[row, column]
                canvas.write_on(ax, shades.to_rgba(flow), column + 0.5, row + 0.5, f"{flow:.2f}", size=8)
        own, other = ("to", "from") if patterns.view.direction == "in" else ("from", "to")
        ax.set(ylabel=f"{own} community", xlabel=f"{other} community" + " (grey: none)" * ("unassigned" in table))
        count = patterns.communities
        part = f"{len(rows):,} largest of {count:,} communities" if len(rows) < count else None
        canvas.title(ax, layer, {"out": "links sent", "in": "links received"}.get(patterns.view.direction), part)
        return ax

    def network(
        self, ax: Axes | None = None, *, doubtful_below: float = DOUBTFUL_BELOW, color: str | None = None
    ) -> Axes:
        """Draw the network in its communities' colours, with doubtful vertices hollow.

        Past 400 vertices each community is a disc of dots, joined to the three that it shares most links with.

        Args:
            ax: Where to draw.
            doubtful_below: The confidence under which a vertex is hollow.
            color: An attribute to colour the vertices by. Their communities then show as haloes, or as the discs.
        """
        colouring = None if color is None else Colouring(self._fit.network, color)
        ax = canvas.axes_or_new(ax, 7.5 + 1.3 * bool(colouring), 6.5)
        graph.draw_network(ax, self._vertices, doubtful_below, colouring)
        return ax

    graph = network

    def enrichment(
        self,
        attribute: str | None = None,
        ax: Axes | None = None,
        *,
        kind: Literal["categories", "numbers"] | None = None,
        side: str | None = None,
        communities: int = 30,
    ) -> Axes:
        """Draw `Fit.enrichment`: a dot for each of up to 40 values in each community, or the effect of a number.

        Args:
            attribute: Its name; by default the first.
            ax: Where to draw.
            kind: As for `Fit.enrichment`.
            side: One of `Network.sides`, where both sides of two-mode data are tested; by default the first.
            communities: How many of the largest to show.
        """
        network = self._fit.network
        name = attribute_called(network, attribute_names(network)[0] if attribute is None else attribute).name
        table = self._fit.enrichment(name, kind=kind)
        if table.empty:
            raise InputError(f"No vertex with a community has a value of {name!r}, so there is nothing to draw.")
        sides = [each for each in network.sides if each in set(table.get("side", ()))]
        check_choice("side", side, [None, *sides])
        if side := side or next(iter(sides), None):
            table = table[table["side"] == side]
        shown = np.unique(table["community"])[: whole_number("communities", communities, 1)]
        table, width = table[table["community"] <= shown[-1]], max(6.5, 3 + 0.25 * len(shown))
        if "fold" in table:
            values = enrichment.chosen_values(table)
            ax = canvas.axes_or_new(ax, width, max(3, 1.4 + 0.2 * len(values)))
            enrichment.draw_categories(ax, table, values, shown)
        else:
            ax = canvas.axes_or_new(ax, width, 4)
            enrichment.draw_numbers(ax, table, shown)
        canvas.title(ax, visible(name, 24), side)
        return ax

    def incidence(
        self, ax: Axes | None = None, *, most: int | None = None, sides: Sequence[str] | None = None, layer: Any = None
    ) -> Axes:
        """Draw the incidence matrix of two-mode data, by community and then by degree, with its modules boxed.

        A community that lies on one side is boxed with its main partner. A new figure is as large as its names need.

        Args:
            ax: Where to draw.
            most: Show only this many of each side, the best-linked. A side of more than 150 is not named.
            sides: The titles of the rows and of the columns, such as ("plants", "pollinators").
            layer: A layer's name or a class of weight; by default all.
        """
        incidence = two_mode.Incidence.of(self._vertices, most, sides, layer)
        is_sized, ax = ax is None, canvas.axes_or_new(ax, *incidence.matrix_inches)
        two_mode.draw_incidence(ax, incidence, is_sized=is_sized)
        return ax

    def web(
        self, ax: Axes | None = None, *, most: int | None = None, sides: Sequence[str] | None = None, layer: Any = None
    ) -> Axes:
        """Draw two-mode data as two rows of bars, with a ribbon for each link. Those between modules are grey.

        Widths follow the weights, if the fit used them. A new figure is as large as its names need.

        Args:
            ax: Where to draw.
            most: Show only this many of each side, the best-linked. A side of more than 150 is not named.
            sides: The titles of the lower and of the upper row, such as ("plants", "pollinators").
            layer: A layer's name or a class of weight; by default all.
        """
        incidence = two_mode.Incidence.of(self._vertices, most, sides, layer)
        ax = canvas.axes_or_new(ax, *incidence.web_inches)
        two_mode.draw_web(ax, incidence)
        return ax

    def dendrogram(self, ax: Axes | None = None) -> Axes:
        """Draw the tree of merges in `Fit.hierarchy`, with wider leaves for larger communities."""
        hierarchy, widths = self._fit.hierarchy, np.ceil(np.sqrt(self._vertices.sizes)).astype(int)
        ax = canvas.axes_or_new(ax, 7.5, 4)
        draw_tree(ax, hierarchy, widths)
        canvas.community_bar(ax, "x", np.repeat(hierarchy.order, widths[hierarchy.order]))
        ax.set_xlabel("community")
        return ax

    def co_membership(self, ax: Axes | None = None, *, vertices: Any = None) -> Axes:
        """Draw the chance that two vertices share a community, as a heat map.

        Args:
            ax: Where to draw.
            vertices: The names to show; by default up to 300, spread over all.
        """
        everyone = np.concatenate(self._vertices.members)
        if vertices is None:
            shown = evenly_spaced(everyone, MOST_COMPARED)
        elif not len(shown := everyone[np.isin(everyone, self._fit.record.problem.locate(vertices))]):
            raise InputError("None of the `vertices` has a community. Name others, or leave the option out.")
        table = self._fit.co_membership(self._vertices.names[shown])
        ax = canvas.axes_or_new(ax, 7.5, 6.7)
        shades = canvas.image(ax, table.to_numpy(), cmap=canvas.SHADES, vmin=0, vmax=1)
        canvas.scale(ax, shades, "chance of sharing a community")
        for side in canvas.SIDES:
            canvas.community_bar(ax, side, self._vertices.labels[shown])
            canvas.name_ticks(ax, side, table.index)
        label = f"{len(shown):,} of " * (len(shown) < len(everyone)) + f"{len(everyone):,} vertices"
        ax.set(xlabel=label, ylabel=label)
        return ax

    def traces(self, ax: Axes | None = None, *, quantity: str = "total_log_likelihood") -> Axes:
        """Draw each chain's trace after warm-up.

        Args:
            ax: Where to draw.
            quantity: Any variable of `Fit.to_arviz`, such as "alpha" or "lp"; by default the log-likelihood.
        """
        traces = ByQuantity(self._fit.ensemble.draws.traces)
        chains, draws = traces[quantity].shape
        shown = evenly_spaced(np.arange(draws), max(MOST_TRACED_POINTS // chains, 10))
        ax = canvas.axes_or_new(ax, 7.5, 3)
        ax.set_prop_cycle(color=colormaps["viridis"](np.linspace(0, 0.9, chains)))
        style = {"linewidth": 0.6, "alpha": max(min(0.8, 3 / chains**0.5), 0.1), "marker": "." * (draws == 1)}
        lines = ax.plot(shown, traces[quantity][:, shown].T, **style)
        if 1 < chains <= 8:
            keys = [Patch(color=line.get_color(), label=f"chain {chain}") for chain, line in enumerate(lines)]
            canvas.legend_above(ax, keys)
        ax.margins(x=0)
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        ax.yaxis.set_major_formatter(lambda value, _: f"{value:,.10g}".replace("-", "−"))
        return canvas.open_frame(ax, "draw", symbol(quantity, self._fit.record.problem.likelihood))

    def beta(self, ax: Axes | None = None) -> Axes:
        """Draw box plots of the model's own hyperparameters, such as β or μ, for up to 16 chains."""
        traces, likelihood = self._fit.ensemble.draws.traces, self._fit.record.problem.likelihood
        if not (boxes := dict(zip(likelihood.hyperparameters, BOX_COLOURS, strict=False))):
            raise InputError(f"The {likelihood.name} model has no hyperparameter of its own. Try `plot.traces`.")
        ax, chains = canvas.axes_or_new(ax, 5, 3), np.arange(min(len(traces["lp"]), MOST_BOXES))
        symbols, width = [symbol(name, likelihood) for name in boxes], 0.72 / max(len(boxes), 2)
        for offset, (name, colour) in enumerate(boxes.items()):
            places = chains + width * (offset - (len(boxes) - 1) / 2)
            style: Any = {"boxprops": {"facecolor": colour, "linewidth": 0}, "medianprops": {"color": INK}}
            values = traces[name][chains].T
            ax.boxplot(values, whis=(0, 100), positions=places, widths=0.89 * width, patch_artist=True, **style)
        ax.set_xticks(chains, map(str, chains))
        if len(boxes) > 1:
            ax.set_yscale("log" if ax.dataLim.y1 > 30 * ax.dataLim.y0 else "linear")
            canvas.legend_above(
                ax, [Patch(color=colour, label=label) for colour, label in zip(boxes.values(), symbols, strict=True)]
            )
        part = f" (first {len(chains)} of {len(traces['lp']):,})" * (len(chains) < len(traces["lp"]))
        return canvas.open_frame(ax, f"chain{part}", ", ".join(dict.fromkeys(each.split()[0] for each in symbols)))

    def number_of_communities(self, ax: Axes | None = None) -> Axes:
        """Draw the posterior of the number of communities, beside the best partition's."""
        posterior, best = self._fit.number_of_communities, self._fit.ensemble.best_communities
        counts = np.arange(posterior.index.min(), posterior.index.max() + 1)
        ax = canvas.axes_or_new(ax, 5, 3)
        edges = np.append(counts, counts[-1] + 1) - 0.5
        ax.stairs(posterior.reindex(counts, fill_value=0), edges, fill=True, color=BLUE)
        canvas.legend_above(ax, [ax.axvline(best, color=MUTED, linestyle="--", label=f"best partition: {best:,}")])
        ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
        return canvas.open_frame(ax, "number of communities", "probability")
