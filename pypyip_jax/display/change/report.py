"""The report of change over time, and its compact form for notebooks. The words and the layout are in templates/."""

from functools import cached_property
from typing import Any

import numpy as np

from pypyip_jax.display.change import summary
from pypyip_jax.display.report import Page, render
from pypyip_jax.display.vertices import evenly_spaced
from pypyip_jax.network.spellings import plain_spelling
from pypyip_jax.posterior.timeline import Timeline


def report_html(timeline: Timeline) -> str:
    """The whole report: one page with no script, which asks the network for nothing."""
    return render("change.html", ChangePage(timeline))


def notebook_html(timeline: Timeline) -> str:
    """The finding, and the first events and moves."""
    return render("change_notebook.html", ChangePage(timeline))


class ChangePage(Page):
    """What the templates ask of a timeline."""

    summary, spelt = summary, staticmethod(plain_spelling)

    def __init__(self, timeline: Timeline) -> None:
        super().__init__(next(iter(timeline.fits.values())))
        self.timeline = timeline

    @property
    def has_attributes(self) -> bool:
        """Whether any fit has attributes of its vertices."""
        return any(len(fit.network.attributes.columns) for fit in self.timeline.fits.values())

    def some_times(self, most: int) -> list[int]:
        """The places of all the times, or of this many from the first to the last."""
        count = len(self.timeline.fits)
        return sorted({0, *evenly_spaced(np.arange(1, count - 1), most - 2).tolist(), count - 1})

    def largest(self, most: int) -> list[tuple[int, list[int], Page, int]]:
        """The largest communities by number: their sizes, and the page and own label at the time of their peak."""
        sizes, numbers = self.timeline.sizes, list(self.timeline.numbers.values())
        rows, pages = [], list(map(Page, self.timeline.fits.values()))
        for community in sorted(sizes.max(axis=1).nlargest(most).index):
            peak = int(sizes.loc[community].argmax())
            label = list(numbers[peak].values()).index(community)
            rows.append((community, sizes.loc[community].tolist(), pages[peak], label))
        return rows

    @cached_property
    def _plots(self) -> Any:
        from pypyip_jax.display.change.alluvial import ChangePlots

        return ChangePlots(self.timeline)
