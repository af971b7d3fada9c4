import json

import networkx as nx
import pytest

from tests.commands import pypyip


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_without_a_folder_it_only_prints(tmp_path):
    result = pypyip("fit", "lesmis", "--draws", 50)
    assert result.exit_code == 0
    assert "communities, assortative (log posterior" in result.stdout
    assert "left" in result.stderr
    assert not list(tmp_path.iterdir())


def test_shuffled_rows_and_the_same_seed_write_the_same_file(tmp_path):
    edges = nx.to_pandas_edgelist(nx.les_miserables_graph())
    for name, table in ("first", edges), ("second", edges.sample(frac=1, random_state=0)):
        table.to_csv(f"{name}.csv", index=False)
        assert (
            pypyip("fit", f"{name}.csv", "--out", name, "--seed", 3, "--draws", 100, "--weight", "weight").exit_code
            == 0
        )
    written = (tmp_path / "first/communities.csv").read_text()
    assert written.startswith("vertex,community,confidence\n")
    assert written == (tmp_path / "second/communities.csv").read_text()
    summary = json.loads((tmp_path / "first/summary.json").read_text())
    assert (summary["vertices"], summary["edges"], summary["seed"], summary["weighted"]) == (77, 254, 3, True)
    assert {"communities", "log_posterior", "converged", "timings", "device", "versions"} <= set(summary)


def test_other_results_are_kept_unless_told(tmp_path):
    command = "fit", "lesmis", "--draws", 0, "--out", "results"
    assert [pypyip(*command).exit_code for _ in range(2)] == [0, 0]
    before = (tmp_path / "results/summary.json").read_text()
    assert "--overwrite" in pypyip(*command, "--seed", 1).stderr
    assert (tmp_path / "results/summary.json").read_text() == before
    assert pypyip(*command, "--seed", 1, "--overwrite").exit_code == 0


@pytest.mark.parametrize("text", [None, "", "source,target,w\na\n", "source,target,w\na,b,x\n"])
def test_a_mistake_gets_one_message_and_writes_nothing(tmp_path, text):
    if text is not None:
        (tmp_path / "edges.csv").write_text(text)
    result = pypyip("fit", "edges.csv", "--weight", "w", "--out", "results")
    assert result.exit_code == 1
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "results").exists()


def test_info(tmp_path):
    (tmp_path / "edges.csv").write_text("from,to\na,b\nb,a\nb,c\nc,c\n")
    facts = [json.loads(pypyip("info", "edges.csv", "--json", *more).stdout) for more in ([], ["--directed"])]
    assert [(each["vertices"], each["edges"], each["directed"]) for each in facts] == [(3, 2, False), (3, 3, True)]


def test_a_saved_fit_is_extended_reported_and_exported(tmp_path):
    assert pypyip("fit", "lesmis", "--draws", 30, "--communities", 3, "--out", "results").exit_code == 0
    (tmp_path / "results/report.html").unlink()
    assert pypyip("report", "results/fit.nc").exit_code == 0
    assert "3 communities" in (tmp_path / "results/report.html").read_text(encoding="utf-8")
    assert pypyip("extend", "results", "--draws", 20).exit_code == 0
    summary = json.loads((tmp_path / "results/summary.json").read_text())
    assert (summary["draws"], summary["communities"]) == (50, 3)
    assert [pypyip("export", "results", "flows.csv", "--table", "flows").exit_code for _ in range(2)] == [0, 1]
    assert pypyip("fit", "lesmis", "--draws", 0, "--start", "results/communities.csv").exit_code == 0


def test_compare():
    ranking = json.loads(pypyip("compare", "lesmis", "--splits", 1, "--json").stdout)
    assert set(ranking) == {"paper", "affinity", "assortative"}
    assert sum(row["auto"] for row in ranking.values()) == 1


def test_the_advice_on_a_table_of_labels_can_be_followed(tmp_path, lesmis_fit):
    lesmis_fit.save("fit.nc")
    rows = [f"{name},{name[0]},group {label}" for name, label in lesmis_fit.labels.items()]
    (tmp_path / "people.csv").write_text("\n".join(["name,initial,faction", *rows]))
    assert "--label-column" in pypyip("report", "fit.nc", "--truth", "people.csv").stderr
    assert pypyip("report", "fit.nc", "--truth", "people.csv", "--label-column", "faction").exit_code == 0
    assert "group 0" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "--truth" in pypyip("report", "fit.nc", "--label-column", "faction").stderr


def test_weights_can_be_declined(tmp_path):
    (tmp_path / "ties.csv").write_text("ego,alter,tie\n1,2,1\n1,3,0\n2,3,1\n")
    assert json.loads(pypyip("info", "ties.csv", "--weight", "false", "--json").stdout)["edges"] == 3


def test_attributes_come_from_a_table_or_from_the_graph(tmp_path):
    graph = nx.karate_club_graph()
    nx.write_graphml(graph, "club.graphml")
    rows = [f"{member};{club};{member % 7 + 20.5}" for member, club in graph.nodes(data="club")]
    (tmp_path / "members.csv").write_text("\n".join(["member;club;age", *rows, "stranger;Officer;30"]))
    for options, titles in [
        ([], []),
        (["--attributes", "true"], ["club"]),
        (["--attribute", "club"], ["club"]),
        (["--attributes", "members.csv"], ["club", "age"]),
        (["--attributes", "members.csv", "--attribute", "age", "--vertex-column", "member"], ["age"]),
    ]:
        notes = " ".join(json.loads(pypyip("info", "club.graphml", "--json", *options).stdout)["notes"])
        assert [title for title in ("club", "age") if f"'{title}' (" in notes] == titles
    result = pypyip("fit", "club.graphml", "--attributes", "members.csv", "--draws", 0, "--out", "results")
    assert "Mr. Hi" in result.stdout
    assert "stranger" in result.stderr
    assert (tmp_path / "results/communities.csv").read_text().startswith("vertex,community,confidence\n")
    assert "no attribute 'age'" in pypyip("info", "club.graphml", "--attribute", "age").stderr


def test_attributes_can_be_added_to_a_report(tmp_path, lesmis_fit):
    lesmis_fit.save("fit.nc")
    lesmis_fit.labels.map("circle {}".format).rename("circle").to_csv("people.csv")
    assert pypyip("report", "fit.nc", "--attributes", "people.csv").exit_code == 0
    assert "circle 0" in (tmp_path / "report.html").read_text(encoding="utf-8")
