"""What the attributes say of each community: tests, their false discovery rate, and intervals over the draws."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.attributes.kinds import as_categories, is_categorical
from pypyip_jax.network.lookup import attribute_called, attribute_names
from pypyip_jax.posterior.contrasts import CategoryContrast, Contrast, RankContrast
from pypyip_jax.posterior.ensemble import Ensemble

SIGNIFICANT_BELOW = 0.05  # in q
LEAST_EFFECT, LEAST_FOLD = 0.1, 2  # either, to describe a community: among a million vertices, a trifle is significant
FINDINGS_IN_DESCRIPTION = 3
FEWEST_DRAWS, MOST_DRAWS, MOST_FIGURES = 16, 200, 8_000_000
COLUMNS = ["attribute", "community", "side", "value", "size", "count", "expected", "fold", "median", "overall_median"]
COLUMNS += ["effect", "lower", "upper", "p", "q"]


class Enrichment:
    """The tests of a fit's attributes in its reported partition."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.ensemble, self.network = ensemble, ensemble.problem.network
        self._tested: dict[tuple, dict[str, Any]] = {}  # exact tests are slow, and a report asks for each three times

    def table(self, attribute: str | None, kind: str | None = None, probability: float | None = None) -> pd.DataFrame:
        """The table of one attribute, or of all. It has intervals only if their `probability` is given."""
        if attribute is not None:
            return self._table(attribute_called(self.network, attribute), kind, probability)
        return _stacked(list(self._tables(kind, probability)))

    def descriptions(self) -> pd.Series:
        """The strongest findings of each community as text, such as "team: red (80%); age: higher"."""
        found = _stacked([notable(table) for table in self._tables(None, None)])
        found = strongest_first(found).groupby("community").head(FINDINGS_IN_DESCRIPTION)
        texts: list[dict[str, list[str]]] = [{} for _ in range(self.ensemble.communities)]
        for row in found.to_dict("records"):
            share = f" ({row['count'] / row['size']:.0%})" if pd.notna(row.get("count")) else ""
            texts[row["community"]].setdefault(row["attribute"], []).append(f"{row['value']}{share}")
        return pd.Series(["; ".join(f"{name}: {', '.join(values)}" for name, values in own.items()) for own in texts])

    def _tables(self, kind: str | None, probability: float | None) -> Iterator[pd.DataFrame]:
        for name in attribute_names(self.network):
            yield self._table(self.network.attributes[name], kind, probability).assign(attribute=name)

    def _table(self, values: pd.Series, kind: str | None, probability: float | None) -> pd.DataFrame:
        from scipy import stats

        values, ensemble = _as_kind(values, kind).iloc[self.ensemble.problem.evidence.heads], self.ensemble
        make = CategoryContrast if is_categorical(values) else RankContrast
        tables, tests = [], 0
        for side, included in self._populations(values).items():
            contrast = make(values, ensemble.labels, included, ensemble.communities)
            if (key := (values.name, make, side)) not in self._tested:
                self._tested[key] = contrast.columns()
            table = pd.DataFrame(self._tested[key] | ({"side": side} if self.network.two_mode else {}))
            if probability is not None:
                table["lower"], table["upper"] = self._interval(contrast, probability)
            tables.append(table)
            tests += contrast.tests
        if not tables:  # no vertex with a community has a value
            empty = pd.DataFrame(dict.fromkeys(["community", "size"], np.zeros(0, int)))
            return _stacked([empty.assign(value=None, effect=0.0, lower=0.0, upper=0.0, p=1.0, q=1.0)])
        table = _stacked(tables)
        # The tests without a row have a p-value of 1, and so change only the number of tests.
        table["q"] = np.minimum(stats.false_discovery_control(table["p"]) * tests / len(table), 1)
        return table.iloc[np.lexsort((-table["effect"], table["p"], table["community"]))].reset_index(drop=True)

    def _populations(self, values: pd.Series) -> dict[str | None, np.ndarray]:
        """The sets of heads within which to compare: each side of two-mode data, unless the attribute is the side."""
        known, second = values.notna().to_numpy(), self.network.second_side
        if second is not None:
            second = second[self.ensemble.problem.evidence.heads]
            sides = dict(zip(self.network.sides, (known & ~second, known & second), strict=True))
            if any(values[own].nunique() > 1 for own in sides.values()):
                return {side: own for side, own in sides.items() if own.any()}
        return {None: known} if known.any() else {}

    def _interval(self, contrast: Contrast, probability: float) -> np.ndarray | tuple[float, float]:
        if self.ensemble.run.draws is None:
            return np.nan, np.nan
        # An attribute such as an address has a row for each vertex, and more.
        step = max(len(self._moves) // _affordable_draws(len(contrast.community)), 1)
        effects = [
            contrast.effects_after(heads[own], targets[own]).astype(np.float32)
            for heads, targets in self._moves[::step]
            for own in [contrast.included[heads]]
        ]
        return np.quantile(effects, [(1 - probability) / 2, (1 + probability) / 2], axis=0)

    @cached_property
    def _moves(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For evenly spaced draws, the heads that are elsewhere than in the reported partition, and where."""
        ensemble = self.ensemble
        most, moves = _affordable_draws(len(ensemble.labels)), []
        for draw in ensemble.match(ensemble.draws.labels[ensemble.spaced(most)]):
            heads = np.flatnonzero(draw != ensemble.labels)
            moves.append((heads, draw[heads].astype(np.intp) % (ensemble.communities + 1)))
        return moves


def notable(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of an enrichment that are both significant and large enough to describe a community."""
    is_large = (table["effect"].abs() >= LEAST_EFFECT) | (table.get("fold", 0) >= LEAST_FOLD)
    return table[(table["q"] < SIGNIFICANT_BELOW) & is_large]


def strongest_first(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of an enrichment by community, and then by the size of their effect."""
    return table.iloc[np.lexsort((-table["effect"].abs(), table["community"]))]


def _affordable_draws(figures: int) -> int:
    """How many draws an interval can rest on, if each has this many figures to go through."""
    return int(np.clip(MOST_FIGURES // figures, FEWEST_DRAWS, MOST_DRAWS))


def _as_kind(values: pd.Series, kind: str | None) -> pd.Series:
    if kind == "categories" and not is_categorical(values):
        return as_categories(values)
    if kind != "numbers" or not is_categorical(values):
        return values
    categories = values.cat.categories
    if categories.inferred_type in ("integer", "floating", "boolean"):
        return values.astype(float)
    if not values.cat.ordered:
        raise InputError(
            f"The attribute {values.name!r} holds categories that have no order, so it cannot be tested as numbers. "
            "Leave `kind` out, or give it as numbers or as an ordered Categorical."
        )
    return values.cat.codes.where(values.notna()).rename(values.name)


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Tables one below the other. Values of different attributes keep their types."""
    if len(tables) > 1:
        tables = [table.astype({"value": object}) for table in tables if len(table)] or tables[:1]
    table = pd.concat(tables, ignore_index=True)
    return table[[title for title in COLUMNS if title in table]]
