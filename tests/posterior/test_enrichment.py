import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pypyip_jax as pp
from pypyip_jax.posterior import contrasts
from tests.fits import made_up

FALSE_ALARMS = 1e-4  # the chance that a sound method fails a statistical test here


def described(labels, draws=None, **attributes):
    table = pd.DataFrame(attributes).rename_axis("vertex")
    return made_up(nx.cycle_graph(len(labels)), labels, draws, attributes=table)


@pytest.fixture(scope="module")
def uneven():
    generator, labels = np.random.default_rng(0), np.repeat(range(4), [50, 30, 15, 5])
    team = np.where(generator.random(100) < 0.6, labels % 3, generator.integers(3, size=100))
    team = pd.Series(np.array(["red", "green", "blue"])[team]).mask(generator.random(100) < 0.1)
    height = pd.Series(generator.normal(size=100) + (labels == 1)).mask(generator.random(100) < 0.1)
    draws = np.where(generator.random((2, 10, 100)) < 0.1, generator.integers(5, size=(2, 10, 100)), labels)
    return described(labels, draws, team=team, height=height)


def test_categories_get_fishers_test(uneven):
    table, team = uneven.enrichment("team"), uneven.network.attributes["team"].dropna()
    assert len(table) == 4 * 3
    for row in table.to_dict("records"):
        inside, has = uneven.labels[team.index] == row["community"], team == row["value"]
        counts = [[(own & has).sum(), (own & ~has).sum()] for own in (inside, ~inside)]
        expected = stats.contingency.expected_freq(counts)[0, 0]
        assert [row[name] for name in ("count", "expected", "fold", "effect", "p")] == pytest.approx(
            [
                counts[0][0],
                expected,
                counts[0][0] / expected,
                has[inside].mean() - has[~inside].mean(),
                stats.fisher_exact(counts, alternative="greater").pvalue,
            ]
        )
    np.testing.assert_allclose(table["q"], stats.false_discovery_control(table["p"]))


def test_numbers_get_the_mann_whitney_test(uneven):
    height = uneven.network.attributes["height"].dropna()
    for row in uneven.enrichment("height").itertuples():
        inside = uneven.labels[height.index] == row.community
        test = stats.mannwhitneyu(height[inside], height[~inside], method="asymptotic")
        effect = 2 * test.statistic / inside.sum() / (~inside).sum() - 1
        assert (row.p, row.effect, row.median) == pytest.approx((test.pvalue, effect, height[inside].median()))
        assert row.value == ("higher" if effect > 0 else "lower")


@pytest.mark.parametrize("attribute", ["team", "height"])
def test_the_interval_is_that_of_the_effects_in_the_draws(uneven, attribute):
    values, draws = uneven.network.attributes[attribute].dropna(), uneven.label_draws(matched=True)
    for row in uneven.enrichment(attribute, probability=0.8).itertuples():
        scores = (values == row.value if attribute == "team" else values).to_numpy(float)
        effects = [
            np.sign(scores[inside, None] - scores[~inside]).mean() if inside.any() else 0
            for inside in (draws[values.index] == row.community).to_numpy()
        ]
        assert [row.lower, row.upper] == pytest.approx(np.quantile(effects, [0.1, 0.9]), abs=1e-6)


def test_leaving_out_empty_cells_changes_no_figure(uneven, monkeypatch):
    fit = uneven.with_attributes(pd.Series(np.arange(100) // 20, name="team"))
    whole = fit.enrichment("team").query("count > 0").reset_index(drop=True)
    monkeypatch.setattr(contrasts, "MOST_CELLS_LISTED", 0)
    assert len(whole) < 4 * 5
    pd.testing.assert_frame_equal(pp.Fit(fit.record).enrichment("team"), whole)


def test_a_planted_attribute_is_enriched_in_each_fitted_group():
    graph, generator = nx.planted_partition_graph(4, 40, 0.4, 0.01, seed=0), np.random.default_rng(0)
    groups = np.arange(160) // 40
    team = pd.Series(np.where(generator.random(160) < 0.7, groups, generator.integers(4, size=160)), name="team")
    fit = pp.fit(graph, attributes=team, model="assortative", draws=0, progress=False)
    found = fit.enrichment("team").query("q < 0.05")
    assert sorted(zip(found["value"], found["community"], strict=True)) == [(g, fit.labels[40 * g]) for g in range(4)]
    assert found["lower"].isna().all()


@pytest.mark.parametrize("sizes", [[150] * 4, [300, 200, 60, 20, 5, 3, 2] + [1] * 10], ids=["even", "uneven"])
@pytest.mark.parametrize("kind", ["categories", "normal", "mostly zero"])
def test_random_attributes_are_found_no_more_often_than_chance_allows(kind, sizes):
    generator, shape = np.random.default_rng(0), (200, sum(sizes))
    columns = {
        "categories": generator.choice(list("abcde"), shape, p=[0.5, 0.3, 0.1, 0.08, 0.02]),
        "normal": generator.normal(size=shape),
        "mostly zero": generator.exponential(size=shape) * (generator.random(shape) < 0.03),
    }[kind]
    fit = described(np.repeat(range(len(sizes)), sizes), **{f"x{place}": each for place, each in enumerate(columns)})
    alarms = fit.enrichment().query("q < 0.05")["attribute"].nunique()
    assert alarms <= stats.binom.isf(FALSE_ALARMS, 200, 0.05)


def test_each_side_is_compared_with_itself():
    graph = nx.complete_bipartite_graph(20, 40)
    labels = np.repeat([0, 1, 0, 1], [18, 2, 2, 38])
    size = np.tile([1.0, 2.0], 30) + 10 * (np.arange(60) >= 20)
    table = pd.DataFrame({"size": size, "kingdom": ["plant"] * 20 + ["animal"] * 40})
    fit = made_up(graph, labels, attributes=table)
    by_side = fit.enrichment("size")
    assert (sorted(by_side["side"]), by_side["q"].min()) == (["column", "column", "row", "row"], 1)
    assert fit.enrichment("kingdom").query("q < 0.05")["value"].tolist() == ["animal", "plant"]


def test_the_kind_can_be_stated():
    labels = np.arange(40) // 20
    grade = pd.Categorical.from_codes(1 - labels, ["poor", "good"], ordered=True)
    fit = described(labels, floor=labels, grade=grade, pay=labels * 1.5, team=np.array(["a", "b"])[labels])
    assert fit.enrichment("floor", kind="numbers")["effect"].tolist() == [-1, 1]
    assert fit.enrichment("grade", kind="numbers")["value"].tolist() == ["higher", "lower"]
    assert fit.enrichment("pay", kind="categories")["value"].tolist() == [0, 1.5, 1.5, 0]
    with pytest.raises(pp.InputError, match="have no order"):
        fit.enrichment("team", kind="numbers")


def test_mistakes(uneven):
    with pytest.raises(pp.InputError, match=r"no attribute 'age'\. The attributes are: 'team', 'height'"):
        uneven.enrichment("age")
    with pytest.raises(pp.InputError, match="This fit has no attributes"):
        uneven.with_attributes(False).enrichment()
