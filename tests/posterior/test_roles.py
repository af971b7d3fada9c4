from collections import Counter

import networkx as nx
import numpy as np
import pytest

from tests.fits import made_up


@pytest.mark.parametrize("kind", ["plain", "directed", "two-mode"])
def test_roles_follow_their_definitions(kind):
    graph = nx.davis_southern_women_graph() if kind == "two-mode" else nx.gnp_random_graph(40, 0.15, 0, kind != "plain")
    if kind != "two-mode":
        graph.add_edge(0, 0)
    labels = np.random.default_rng(0).integers(3, size=len(graph))
    graph.add_node("alone", bipartite=0)
    fit = made_up(graph, labels)
    roles, community = fit.roles, fit.labels.dropna()
    counts = {name: Counter(community[list({*nx.all_neighbors(graph, name)} - {name})]) for name in community.index}
    place = {name: (community[name], graph.nodes[name].get("bipartite")) for name in counts}
    for name, own in counts.items():
        peers = [counts[other][community[name]] for other in counts if place[other] == place[name]]
        z = (own[community[name]] - np.mean(peers)) / np.std(peers) if np.std(peers) else 0
        c = 1 - sum((count / own.total()) ** 2 for count in own.values())
        row = roles.loc[name]
        assert [row["degree"], row["within_module_degree"], row["participation"]] == pytest.approx([own.total(), z, c])
        assert ("hub" in row["role"], row["role"] in ("connector", "network hub")) == (z > 2.5, c > 0.62)
    assert roles.loc["alone", ["community", "participation", "role"]].isna().all()


def test_members_go_by_side_and_degree():
    pairs = [("oak", "bee"), ("ash", "bee"), ("oak", "fly"), ("elm", "moth"), ("oak", "moth")]
    graph = nx.Graph(pairs)
    nx.set_node_attributes(graph, {name: int(name in ("bee", "fly", "moth")) for name in graph}, "bipartite")
    fit = made_up(graph, [int(name in ("elm", "moth")) for name in graph])
    assert fit.members.to_dict("list") == {"row": [["oak", "ash"], ["elm"]], "column": [["bee", "fly"], ["moth"]]}
    assert fit.communities[["size_1", "size_2"]].to_numpy().tolist() == [[2, 2], [1, 1]]
    assert "row (2): oak, ash" in repr(fit)
    assert "column (1): moth" in repr(fit)
