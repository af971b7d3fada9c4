import numpy as np
import pandas as pd
import pytest

import pypyip_jax as pp
from tests.timelines import change_of, fit_of, groups


def events_of(change):
    table = change.events[["time", "event", "source", "target", "size"]]
    return list(table.fillna(-1).itertuples(index=False, name=None))


def test_a_community_keeps_its_number_when_it_is_no_longer_the_largest():
    change = change_of(groups(22, 18), groups(17, 23))
    assert change.fits[1].labels["v000"] == 1
    assert change.numbers == {0: {0: 0, 1: 1}, 1: {0: 1, 1: 0}}
    assert change.labels.loc["v000"].tolist() == [0, 0]
    assert change.moves.to_numpy().tolist() == [[f"v{vertex:03}", 1, 0, 1, 1] for vertex in range(17, 22)]
    assert change.transitions.to_numpy().tolist() == [[1, 0, 0, 17], [1, 0, 1, 5], [1, 1, 1, 18]]
    assert change.events.empty


def test_each_event_is_named_and_none_is_a_move():
    sizes = 25, 15, 30, 20, 12, 10
    change = change_of(groups(*sizes, labels=[0, 0, 1, 2, 3, -1]), groups(*sizes, labels=[0, 1, 2, 2, -1, 3]))
    assert events_of(change) == [
        (1, "birth", -1, 5, 10),
        (1, "death", 3, -1, 12),
        (1, "split", 0, 4, 15),
        (1, "merge", 2, 1, 20),
    ]
    assert (change.events["probability"] == 1).all()
    assert change.moves.empty
    assert change.labels.isna().sum().tolist() == change.confidence.isna().sum().tolist() == [10, 12]
    assert change.sizes.T.to_numpy().tolist() == [[40, 30, 20, 12, 0, 0], [25, 50, 0, 0, 15, 10]]


def test_a_community_that_gathers_from_many_is_born_and_one_that_scatters_dies():
    before = groups(30, 30, 30)
    gathered = np.where(np.arange(90) % 5, before, 3)
    change = change_of(before, gathered, before)
    assert events_of(change) == [(1, "birth", -1, 3, 18), (2, "death", 3, -1, 18)]
    assert change.moves["time"].tolist() == [1] * 18 + [2] * 18


def test_newcomers_do_not_continue_the_few_who_join_them():
    change = change_of(groups(50, 50, 30, labels=[0, 1, -1]), groups(50, 46, 34))
    assert events_of(change) == [(1, "birth", -1, 2, 34)]
    assert len(change.moves) == 4


def test_communities_outlast_a_high_turnover():
    labels, place = np.arange(170) % 2, np.arange(170)
    change = change_of(np.where(place < 100, labels, -1), np.where(place >= 70, labels, -1))
    assert change.events.empty
    assert change.sizes.to_numpy().tolist() == [[50, 50], [50, 50]]


@pytest.mark.parametrize("meanwhile", [-1, 0], ids=["absent", "merged"])
def test_a_community_that_returns_has_its_old_number(meanwhile):
    labels = groups(30, 20, 10)
    change = change_of(labels, groups(30, 20, 10, labels=[0, 1, meanwhile]), labels)
    assert change.labels[2].tolist() == labels.tolist()


def test_the_probability_of_a_move_is_the_share_of_draws_that_bear_it_out():
    before, after = groups(21, 19), groups(20, 20)
    change = pp.track([fit_of(before), fit_of(after, [after] * 15 + [before] * 5)])
    assert change.moves[["vertex", "probability"]].to_numpy().tolist() == [["v020", 0.75]]


def test_a_vertex_that_could_be_anywhere_is_no_mover():
    labels = groups(*[10] * 20)
    anywhere = np.tile(labels, (20, 1))
    anywhere[:, 0] = range(20)
    change = pp.track([fit_of(labels), fit_of(anywhere[7], anywhere)])
    assert change.moves["probability"].tolist() == [0.05]
    assert "0 with a probability above 0.9, 1 in doubt" in repr(change)


def test_a_split_that_the_draws_doubt_has_a_low_probability():
    whole, parted = groups(40, 30), groups(25, 15, 30)
    change = pp.track([fit_of(whole), fit_of(parted, [parted] * 6 + [whole] * 14)])
    assert change.events[["event", "probability"]].to_numpy().tolist() == [["split", 0.3]]
    assert change.summary()["events"]["split"] == 0


def test_without_draws_there_is_no_probability():
    change = pp.track([fit_of(groups(21, 19)), fit_of(groups(20, 20), [])])
    assert change.moves["probability"].isna().tolist() == [True]
    assert "no draws at time 1" in repr(change)


def test_a_time_without_structure_is_bridged():
    change = pp.track([fit_of(groups(21, 19)), fit_of(groups(40), structure=False), fit_of(groups(20, 20))])
    assert change.labels[1].isna().all()
    assert change.events.empty
    assert change.moves[["vertex", "time"]].to_numpy().tolist() == [["v020", 2]]
    assert "No structure was found at time 1" in repr(change)


def test_a_number_and_its_text_are_one_vertex():
    labels = groups(12, 8)
    change = pp.track([fit_of(labels, names=range(20)), fit_of(labels, names=list(map(str, range(20))))])
    assert change.labels.index.tolist() == list(range(20))
    assert change.labels[1].tolist() == labels.tolist()


def test_fits_of_different_vertices_are_refused():
    with pytest.raises(pp.InputError, match="Name the vertices alike"):
        pp.track([fit_of(groups(12, 8)), fit_of(groups(12, 8), names=range(20))])


def test_enrichment_goes_by_the_lasting_numbers():
    staff = pd.DataFrame({"team": ["red"] * 20 + ["blue"] * 20}, [f"v{vertex:03}" for vertex in range(40)])
    change = pp.track({"a": fit_of(groups(22, 18)), "b": fit_of(groups(17, 23))}, attributes=staff)
    found = change.enrichment("team").query("q < 0.05")[["time", "community", "value"]]
    assert found.to_numpy().tolist() == [["a", 0, "red"], ["a", 1, "blue"], ["b", 0, "red"], ["b", 1, "blue"]]
