"""Tracking planted networks from start to end."""

import json

import jax
import numpy as np
import pandas as pd
import pytest

import pypyip_jax as pp
from pypyip_jax import tracking
from tests.commands import pypyip
from tests.timelines import fit_of, groups

QUICK = {"chains": 2, "draws": 30, "progress": False}
SMALL = "--model", "assortative", "--chains", 2, "--draws", 20


def links(labels, generator, inside=20, outside=2):
    """A planted network with about this many links from each vertex, inside its group and anywhere."""
    present = np.flatnonzero(labels >= 0)
    own = labels[present]
    chances = np.where(own[:, None] == own, inside / np.bincount(own)[own], outside / len(own))
    sources, targets = present[np.argwhere(np.triu(generator.random(chances.shape) < chances, 1))].T
    return pd.DataFrame({"source": sources, "target": targets})


def series(partitions, times, **degrees):
    generator = np.random.default_rng(0)
    parts = (links(labels, generator, **degrees).assign(day=day) for labels, day in zip(partitions, times, strict=True))
    return pd.concat(parts)


@pytest.fixture(scope="module")
def planted():
    """The same groups twice, then 20 of 600 vertices moved, and then one of each event."""
    first = np.append(np.arange(600) // 100, [-1] * 100)
    moved, movers = first.copy(), np.arange(0, 600, 30)
    moved[movers] = (first[movers] + 1) % 6
    last = np.select([moved == 5, moved == 4, first < 0, np.arange(700) < 45], [-1, 3, 6, 7], moved)
    table = series([first, first, moved, last], ["1", "2", "10", "11"])
    return pp.track(table, layer="day", model="assortative", **QUICK), set(movers)


def test_the_movers_are_found_and_nobody_else(planted):
    change, movers = planted
    sure = change.moves.query("probability > 0.9")
    assert change.labels.columns.tolist() == ["1", "2", "10", "11"]
    assert len(set(sure.query("time == '10'")["vertex"]) ^ movers) <= 2
    assert len(sure.query("time == '2'")) <= 2


def test_each_planted_event_is_named(planted):
    events = planted[0].events
    assert events[["time", "event"]].to_numpy().tolist() == [
        ["11", kind] for kind in ("birth", "death", "split", "merge")
    ]
    assert (events["probability"] > 0.9).all()


@pytest.fixture
def days(tmp_path, monkeypatch):
    """A file in which vertex 0 moves on day 10."""
    monkeypatch.chdir(tmp_path)
    first = groups(20, 16, 14)
    table = series([first, first, np.append(1, first[1:])], [1, 2, 10], inside=13, outside=0.5)
    table.to_csv("days.csv", index=False)
    return table


def test_the_largest_time_chooses_the_model_and_the_others_compile_nothing(days, monkeypatch):
    calls, events = [], []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))

    def fit(network, **options):
        found = pp.fit(network, **options)
        calls.append((options["model"], network.facts["edges"], sum("to_mlir" in event for event in events)))
        return found

    monkeypatch.setattr(tracking, "fit", fit)
    change = pp.track(days, layer="day", **QUICK)
    models, sizes, compiled = zip(*calls, strict=True)
    assert [models[0], models[1].name, models[2].name] == ["auto", "assortative", "assortative"]
    assert sizes[0] == max(sizes)
    assert compiled[2] == compiled[0]
    assert "decided" in change.notes[-1]


def test_the_command_writes_resumes_and_keeps_what_is_there(days, tmp_path):
    command = "track", "days.csv", "--layer", "day", *SMALL, "--out", "change"
    result = pypyip(*command, "--export", "change.xlsx")
    assert "1 with a probability above 0.9" in result.stdout
    assert pd.read_csv("change/moves.csv").round().to_numpy().tolist() == [[0, 10, 0, 1, 1]]
    assert len(pd.read_excel("change.xlsx", "labels")) == 150
    assert json.loads((tmp_path / "change/summary.json").read_text())["times"][2]["draws"] == 20

    again = pypyip(*command)
    assert (again.stdout, again.stderr.count("Resuming")) == (result.stdout, 3)
    for more in ["--seed", 1], ["--export", "change.xlsx"]:
        assert "--overwrite" in pypyip(*command, *more).stderr
    saved = pypyip("track", *sorted(tmp_path.glob("change/fits/*.nc")), "--time", 1, "--time", 2, "--time", 10)
    assert saved.stdout == result.stdout


def test_files_in_the_order_of_a_wildcard_are_refused(days):
    for day, table in days.groupby("day"):
        table[["source", "target"]].to_csv(f"day{day}.csv", index=False)
    assert "'day10' comes before 'day2'" in pypyip("track", "day1.csv", "day10.csv", "day2.csv").stderr
    assert "day10" in pypyip("track", "day2.csv", "day10.csv", *SMALL).stdout


def test_a_spent_budget_still_gives_every_time(days):
    change = pp.track(days, layer="day", model="assortative", chains=2, time_budget=1e-3, progress=False)
    assert change.sizes.sum().tolist() == [50] * 3
    assert "unfinished" in repr(change)


def test_ctrl_c_in_a_notebook_stops_the_whole_series(days, monkeypatch):
    record = fit_of(groups(12, 8)).record
    stopped = pp.Fit(record._replace(run=record.run._replace(chains=None)))
    monkeypatch.setattr(tracking, "fit", lambda *_, **__: stopped)
    with pytest.raises(KeyboardInterrupt):
        pp.track(days, layer="day", progress=False)


def test_mistakes_are_named(days):
    found = fit_of(groups(12, 8))
    for source, options, cause in [
        ("days.csv", {}, "Name its column of times"),
        ([(1, 2), (2, 3)], {}, "Name its column of times"),
        ("days.csv", {"layer": "day", "draw": 5}, "Did you mean `draws`"),
        ("days.csv", {"layer": "day", "checkpoint": "fit.nc"}, "give a folder"),
        (found, {}, "one fit"),
        ([found], {}, "at least two"),
        ([found, days], {}, "1 has none"),
        ([found, found], {"draws": 5}, "`draws` has no use"),
        ([found, found], {"times": [1, 2, 3]}, "2 fits or networks, but 3"),
        ([found, found], {"times": "ab"}, "is a list"),
        ({"10": found, "2": found}, {}, "comes before"),
    ]:
        with pytest.raises(pp.InputError, match=cause):
            pp.track(source, progress=False, **options)
