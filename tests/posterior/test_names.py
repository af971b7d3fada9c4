"""Questions that name vertices, pairs, layers or labels."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pypyip_jax as pp
from pypyip_jax.inference.scoring import Partition
from tests.fits import made_up

NAMES = ["Valjean", 7, ("a", 1), "a", "Javert", "Cosette"]
HALVES = [0, 0, 0, 1, 1, 1]
# Users 0 to 5 and items 0 to 7, in two blocks.
RATINGS = pd.DataFrame(
    [(user, item) for user in range(6) for item in range(8) if user // 3 == item // 4], columns=["user", "item"]
)
BLOCKS = [0] * 3 + [1] * 3 + [0] * 4 + [1] * 4


@pytest.fixture(scope="module")
def six():
    return made_up(nx.cycle_graph(NAMES), HALVES, [[HALVES, [0, 0, 1, 1, 1, 1]]])


@pytest.fixture(scope="module")
def ratings():
    return made_up(RATINGS, BLOCKS, [[BLOCKS]], beta=0.05)


def sides(fit):
    return fit.network.names[0][0], fit.network.names[-1][0]


@pytest.mark.parametrize("name", [*NAMES[:3], np.int64(7)], ids=repr)
def test_one_name_is_a_list_of_one(six, name):
    pd.testing.assert_frame_equal(six.probabilities(name), six.probabilities([name]))
    assert six.co_membership(name).index.tolist() == [name]
    assert six.plot.co_membership(Figure().subplots(), vertices=name).get_xlabel() == "1 of 6 vertices"
    for pair in (name, "Javert"), [name, "Javert"]:
        pd.testing.assert_series_equal(six.predict_links(pair), six.predict_links([pair]))
        assert six.co_membership(pairs=pair).index.tolist() == [(name, "Javert")]


def test_a_tuple_of_names_is_several(six):
    assert six.probabilities(("a", 7)).index.tolist() == ["a", 7]
    assert len(six.predict_links((("a", 7), ("Javert", 7)))) == 2
    with pytest.raises(pp.InputError, match="no vertex 'Valjen'"):
        six.probabilities("Valjen")
    with pytest.raises(pp.InputError, match="`pairs` is a list"):
        six.predict_links(7)


def test_one_community_is_a_list_of_one(six):
    pd.testing.assert_frame_equal(six.patterns(1), six.patterns([1]))
    for wrong in 2, "0", []:
        with pytest.raises(pp.InputError, match="from 0 to 1"):
            six.patterns(wrong)


def test_pairs_of_two_mode_data_go_by_side(ratings):
    user, item = sides(ratings)
    expected = ratings.predict_links([((user, 1), (item, 5))])
    table = pd.DataFrame({item: [5], user: [1]})
    for pairs in [(1, 5)], (1, 5), ((user, 1), (item, 5)), [(("source", 1), ("target", "5"))], table:
        pd.testing.assert_series_equal(ratings.predict_links(pairs), expected)
    assert ratings.predict_links([((item, 5), 1)]).item() == expected.item()
    with pytest.raises(pp.InputError, match=f"side '{user}' has no vertex 7"):
        ratings.predict_links([(7, 1)])


def test_a_bare_name_serves_where_one_side_has_it(ratings):
    user, item = sides(ratings)
    assert ratings.probabilities(7).index.tolist() == [(item, 7)]
    assert ratings.probabilities((user, 1)).index.tolist() == [(user, 1)]
    with pytest.raises(pp.InputError, match=rf"Both sides .* \('{user}', 1\) or \('{item}', 1\)"):
        ratings.probabilities(1)


@pytest.mark.parametrize("new", [99, 7, "zoe"])
def test_a_new_user_is_placed_by_the_fits_sides(ratings, tmp_path, new):
    user, item = sides(ratings)
    table = pd.DataFrame({"user": new, "item": [4, 5]})
    table.to_csv(tmp_path / "new.csv", index=False)
    expected = ratings.place([((user, new), (item, 4)), ((user, new), (item, 5))])
    assert expected["community"].tolist() == [1]
    forms = table, table[["item", "user"]], [(new, 4), (new, 5)], ([new, new], [4, 5]), tmp_path / "new.csv"
    for links in *forms, pp.read_network(table):
        placed = ratings.place(links)
        assert [(side, str(name)) for side, name in placed.index] == [(user, str(new))]
        np.testing.assert_allclose(placed.to_numpy(float), expected.to_numpy(float))


def test_columns_go_to_the_sides_with_their_titles():
    fit = made_up(RATINGS.set_axis(["plant", "bee"], axis=1), BLOCKS, two_mode=True, beta=0.05)
    links = pd.DataFrame({"bee": [4, 5], "plant": 7})
    for options in {}, {"source": "bee", "target": "plant"}:
        assert fit.place(links, **options)["community"].to_dict() == {("plant", 7): 1}


def test_a_new_item_is_placed_too(ratings):
    placed = ratings.place([(0, 99), (1, 99)])
    assert placed["community"].to_dict() == {(sides(ratings)[1], 99): 0}


def test_a_new_user_may_have_the_id_of_an_item_in_sides_that_share_no_name():
    fit = made_up(RATINGS.assign(item=RATINGS["item"] + 10), BLOCKS, beta=0.05)
    assert fit.place([(10, 14), (10, 15)])["community"].to_dict() == {10: 1}
    assert fit.place([(14, "zoe"), ("zoe", 15)])["community"].to_dict() == {"zoe": 1}


LAYERS = {
    "integers": [2020, 2021],
    "periods": pd.period_range("2020-01", periods=2, freq="M"),
    "days": pd.date_range("2020-01-01", periods=2),
}


@pytest.mark.parametrize("origin", ["DataFrame", "file", "saved"])
@pytest.mark.parametrize("layers", LAYERS.values(), ids=LAYERS)
def test_new_links_are_placed_by_the_fits_layers(tmp_path, layers, origin):
    """Both communities link to the hub, each in its own layer."""
    links = pd.DataFrame({"source": list("abcdef"), "target": "hub", "time": [layers[side] for side in HALVES]})
    links.to_csv(tmp_path / "links.csv", index=False)
    fit = made_up(tmp_path / "links.csv" if origin == "file" else links, [*HALVES, 2], layer="time", beta=0.05)
    if origin == "saved":
        fit.save(tmp_path / "fit.nc")
        fit = pp.load(tmp_path / "fit.nc")
    new = pd.DataFrame({"source": ["x", "y"], "target": "hub", "time": layers})
    new.to_csv(tmp_path / "new.csv", index=False)
    for given in new, tmp_path / "new.csv":
        assert fit.place(given, layer="time")["community"].tolist() == fit.labels[["a", "f"]].tolist()
    with pytest.raises(pp.InputError, match=r"no layer '1999'.*2020"):
        fit.place(new.assign(time=1999), layer="time")
    with pytest.raises(pp.InputError, match="Name theirs with `layer`"):
        fit.place(new)


@pytest.mark.parametrize("direction", [None, "both", "out", "in"])
@pytest.mark.parametrize("layer", ["weak", "strong", "negative", "old", "old, weak", None])
def test_top_links_are_unlinked_in_every_class_of_weight(layer, direction):
    generator = np.random.default_rng(0)
    pairs = [pair for pair in np.argwhere(generator.random((12, 12)) < 0.4).tolist() if pair[0] != pair[1]]
    pairs += [[vertex, vertex - 1] for vertex in range(1, 12) if [vertex, vertex - 1] not in pairs]
    links = pd.DataFrame(pairs, columns=["source", "target"]).assign(weight=generator.normal(1, size=len(pairs)))
    links["time"] = np.where((links["weight"] < 0) | (generator.random(len(links)) < 0.7), "old", "new")
    options = {"directed": True, "direction": direction} if direction else {}
    fit = made_up(links, np.arange(12) % 2, weight="weight", layer="time", **options)
    closed = links.query("time == 'old'") if layer in ("old", "old, weak") else links
    ends = tuple if direction else frozenset
    linked = set(map(ends, closed[["source", "target"]].to_numpy().tolist()))
    unlinked = {ends((source, target)) for source in range(12) for target in range(12) if source != target} - linked
    assert set(map(ends, fit.top_links(999, layer=layer)[["source", "target"]].to_numpy().tolist())) == unlinked
    targets = fit.top_links(999, vertex=3, layer=layer)["target"]
    assert set(targets) == {target for target in range(12) if ends((3, target)) in unlinked}


def test_every_score_says_how_many_vertices_it_rests_on(six, tmp_path):
    (path := tmp_path / "truth.csv").write_text("Valjen,z\n7,x\na,y\nJavert,y\nCosette,NA\n")
    assert six.score(path)[["ami", "vertices", "unmatched"]].tolist() == [1, 3, 1]
    assert six.align(path).vertices == 3
    assert "over 3 vertices. The network lacks 1 of the names, first 'Valjen'" in repr(six.align(path))
    six.report(tmp_path / "report.html", truth=path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "rest on the 3 of 6 vertices" in page
    assert "Valjen" in page


def test_a_sliver_of_matching_names_gives_no_score():
    fit = made_up(nx.cycle_graph([f"v{number}" for number in range(36)]), np.arange(36) // 18)
    mistyped = {f"V{number}": number // 18 for number in range(33)} | {"v33": 1, "v34": 1, "v35": 1}
    with pytest.raises(pp.InputError, match="Only 3 of the 36 names"):
        fit.score(mistyped)
    with pytest.raises(pp.InputError, match="only 1 vertex"):
        fit.align({"v0": 0})
    assert fit.score({"v0": 0, "v35": 1})["vertices"] == 2
    assert fit.score({f"v{number}": number // 18 for number in range(999)})[["ami", "vertices"]].tolist() == [1, 36]


def test_a_cut_and_the_best_partition_each_have_their_own_log_posterior(tmp_path):
    record = made_up(nx.cycle_graph(6), [0, 0, 1, 1, 2, 2]).record
    best = record.run.best._replace(log_posterior=-11.0)
    cut = Partition(np.array(HALVES), best.hyperparameters, -22.0)
    fit = pp.Fit(record._replace(run=record.run._replace(best=best), cut=cut))
    assert fit.log_posterior == -22
    assert "(log posterior -22.0); the best partition has 3 (log posterior -11.0)" in fit.finding
    assert "best partition found had 3 communities (log posterior -11.0)" in fit.methods
    assert "report that partition (log posterior -22.0)" in fit.methods
    fit.report(tmp_path / "report.html")
    assert fit.finding in (tmp_path / "report.html").read_text(encoding="utf-8")
