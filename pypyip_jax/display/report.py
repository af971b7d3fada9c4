"""report.html, and its compact form for notebooks. The words and the layout are in templates/."""

import base64
import io
from functools import cached_property
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from pypyip_jax.display import summary
from pypyip_jax.display.colours import colours_of
from pypyip_jax.display.finding import finding
from pypyip_jax.display.methods import methods_paragraph
from pypyip_jax.display.text import counted, symbol, visible
from pypyip_jax.display.verdict import verdict
from pypyip_jax.display.vertices import DOUBTFUL_BELOW, Vertices
from pypyip_jax.network.labels.matching import label_vertices
from pypyip_jax.posterior.enrichment import FINDINGS_IN_DESCRIPTION, notable, strongest_first
from pypyip_jax.posterior.estimates import Estimates

LONGEST_NAME = 80
MOST_ROWS = 20  # of doubtful vertices and missing links
MOST_ATTRIBUTES, MOST_FINDINGS = 10, 60
MOST_ON_A_SIDE = 70  # whose names are legible on a page
# The cost of each merge is worked out from the links.
TREE_COMMUNITIES, TREE_WORK = 500, 300_000_000


def report_html(fit: Estimates, truth: Any = None) -> str:
    """The whole report: one page with no script, which asks the network for nothing."""
    return render("report.html", Page(fit, truth))


def notebook_html(fit: Estimates) -> str:
    """The verdict and the largest communities, with no picture."""
    return render("notebook.html", Page(fit))


class Page:
    """What the templates ask of a fit, beyond its own summaries."""

    def __init__(self, fit: Estimates, truth: Any = None) -> None:
        self.fit, self.vertices = fit, Vertices(fit)
        self.truth = self.alignment = None
        if truth is not None:  # read once, for the figures and the picture
            known = label_vertices(fit.record.problem.lookup, truth, "truth", must_exist=False)
            labelled = known.codes >= 0
            self.truth = pd.Series(known.distinct[known.codes[labelled]], fit.network.names[labelled])
            self.alignment = fit.align(self.truth)._replace(unmatched=known.strangers)

    def picture(self, plot: str, width: float, height: float, **options: Any) -> str:
        """One of `Fit.plot`'s plots, this many inches in size, as the data URL of an SVG image."""
        from matplotlib.figure import Figure

        from pypyip_jax.display.plots.lettering import for_browser

        with for_browser():
            figure, image = Figure((width, height), layout="constrained"), io.BytesIO()
            getattr(self._plots, plot)(ax=figure.subplots(), **options)
            figure.savefig(image, format="svg", dpi=220, metadata={"Date": None})
        return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"

    def members(self, community: int, most: int, side: int | None = None) -> list[tuple[Any, bool]]:
        """A community's best-linked members, all or on one side, and whether each is doubtful."""
        return list((self.vertices.members_on(community, side).iloc[:most] < DOUBTFUL_BELOW).items())

    def sides_of(self, community: Any) -> list[tuple[int | None, int]]:
        """The sides by which a row of `Fit.communities` lists its members, with how many each has."""
        return [(0, community.size_1), (1, community.size_2)] if self.fit.network.two_mode else [(None, community.size)]

    def attributes(self) -> list[tuple[str, pd.DataFrame, list[dict[str, Any]]]]:
        """The first attributes: each one's name, its enrichment, and its strongest findings."""
        found = []
        for name in self.fit.network.attributes.columns[:MOST_ATTRIBUTES]:
            table = self.fit.enrichment(name)
            rows = strongest_first(notable(table)).groupby("community").head(FINDINGS_IN_DESCRIPTION)
            found.append((name, table, rows.head(MOST_FINDINGS).to_dict("records")))
        return found

    def two_mode_inches(self, plot: str) -> tuple[float, float]:
        """The inches of the "matrix" or the "web" of the best-linked vertices, at which their names are legible."""
        from pypyip_jax.display.plots.lettering import for_browser
        from pypyip_jax.display.plots.two_mode import Incidence

        with for_browser():
            return getattr(Incidence.of(self.vertices, MOST_ON_A_SIDE, None, None), f"{plot}_inches")

    def hubs_and_connectors(self) -> list[tuple]:
        """The best-linked vertices whose role is not peripheral."""
        roles = self.fit.roles.dropna().query("role != 'peripheral'")
        return list(roles.nlargest(MOST_ROWS, "degree").itertuples())

    def partners(self, most: int, communities: int, layer: Any = None) -> list[dict[int, list]]:
        """The main partners of the largest communities: for each direction, their rows by community."""
        tables = (self.fit.partners(most, layer=layer, direction=direction) for direction in self.fit.directions)
        shown = (table[table["community"] < communities].groupby("community") for table in tables)
        return [{label: list(rows.itertuples()) for label, rows in groups} for groups in shown]

    def known_labels(self, community: int, most: int) -> list[tuple[Any, int]]:
        """The commonest known labels among a community's members, with their counts."""
        table = self.alignment.table  # type: ignore[union-attr]
        counts = table.loc[community].nlargest(most) if community in table.index else pd.Series()
        return [(label, count) for label, count in counts.items() if count]

    @cached_property
    def doubtful(self) -> int:
        """The number of vertices whose confidence is low."""
        return int((self.fit.confidence < DOUBTFUL_BELOW).sum())

    def least_sure(self) -> list[tuple]:
        """The least sure vertices: name, community, confidence, the likeliest other community and its chance."""
        confidence = self.fit.confidence.to_numpy()
        shown = np.lexsort((-self.vertices.degrees, confidence))[: min(self.doubtful, MOST_ROWS)]
        chances = self.fit.probabilities(self.vertices.names[shown])
        rows = []
        for vertex, (name, row) in zip(shown, chances.iterrows(), strict=True):
            others = row.drop(label := self.vertices.labels[vertex])
            rows.append((name, label, confidence[vertex], others.idxmax(), others.max()))
        return rows

    def missing_links(self) -> list[tuple]:
        """The likeliest missing links: each end with its community, and the score."""
        links, locate = self.fit.top_links(MOST_ROWS), self.fit.record.problem.locate
        source, target = (self.vertices.labels[locate(links[end])] for end in ("source", "target"))
        return list(zip(links["source"], source, links["target"], target, links["score"], strict=True))

    @property
    def has_tree(self) -> bool:
        """Whether a hierarchy says something, and is quick to build."""
        count = self.vertices.communities
        return 2 < count <= TREE_COMMUNITIES and count * self.vertices.links().nnz <= TREE_WORK

    @cached_property
    def _plots(self) -> Any:
        from pypyip_jax.display.plots import Plots

        return Plots(self.fit)


def render(template: str, page: Page) -> str:
    """A template filled in from a page, with the user's text escaped."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "name": lambda name, longest=LONGEST_NAME: visible(name, longest),
        "counted": counted,
        "symbol": lambda name: symbol(name, page.fit.record.problem.likelihood),
        "finding": finding,
        "broader_levels": summary.broader_levels,
        "verdict": verdict,
        "methods": methods_paragraph,
        "number": lambda value, form=",": "–" if pd.isna(value) else format(value, form).replace("-", "−"),
        "colour": lambda label: colours_of(np.array(-1 if pd.isna(label) else label)).item(),
        "prose": _prose,
    }
    environment.globals |= {
        "page": page,
        "fit": page.fit,
        "doubtful_below": DOUBTFUL_BELOW,
        "most_on_a_side": MOST_ON_A_SIDE,
    }
    return environment.get_template(template).render()


def _prose(text: str) -> Markup:
    """A message as HTML, with whatever stands between backticks as code."""
    parts = visible(text).split("`")
    return Markup().join(
        Markup("<code>{}</code>").format(part) if place % 2 else part for place, part in enumerate(parts)
    )
