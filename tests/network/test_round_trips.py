"""Any network, written by another library in any format and in any order, reads back the same."""

import csv
import gzip

import igraph
import networkx as nx
import pandas as pd
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from pypyip_jax import read_network
from tests.network.support import links_of, workbook

ODD_NAMES = [
    *["007", "7", "0", "1", "1e3", "-1", "9007199254740993", "NA", "nan", "None", "true", "x", "東京", "Zoë", "a b"],
    *["a,b", "a;b", "a|b", 'say "hi"', "O'Neil", "=1+1", "<script>", "$x^$", "[red]", "#x", "%x", "&amp;", "*Edges"],
]
WEIGHTS = st.sampled_from([0.1, 0.25, 1, 3, -2, 1e9])


@st.composite
def graphs(draw):
    """Two copies of a weighted graph, with their vertices and edges in different orders."""
    kind, names = draw(st.sampled_from([nx.Graph, nx.DiGraph])), st.sampled_from(ODD_NAMES)
    graph = kind()
    graph.add_weighted_edges_from(draw(st.lists(st.tuples(names, names, WEIGHTS), min_size=1, max_size=12)))
    shuffled = kind()
    shuffled.add_nodes_from(draw(st.permutations(list(graph))))
    shuffled.add_edges_from(draw(st.permutations(list(graph.edges(data=True)))))
    return graph, shuffled


def edge_rows(graph):
    return [("source", "target", "weight"), *graph.edges(data="weight")]


def matrix_rows(graph):
    return [["", *graph], *([name, *row] for name, row in zip(graph, nx.to_numpy_array(graph).tolist(), strict=True))]


def delimited(rows, separator, opener=open):
    def write(graph, path):
        with opener(path, "wt", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter=separator).writerows(rows(graph))

    return write


def write_xls(graph, path):
    sheet = (book := xlwt.Workbook()).add_sheet("Links")
    for row, cells in enumerate(edge_rows(graph)):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save(path)


def with_igraph(kind):
    def write(graph, path):
        copy = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
        copy.vs["id"] = copy.vs["name"] if kind == "pajek" else range(len(graph))
        copy.write(str(path), kind)

    return write


WRITERS = {
    "csv": delimited(edge_rows, ","),
    "semicolons": delimited(edge_rows, ";"),
    "tsv.gz": delimited(edge_rows, "\t", gzip.open),
    "spaces": delimited(edge_rows, " "),
    "matrix.csv": delimited(matrix_rows, ","),
    "xlsx": lambda graph, path: path.write_bytes(workbook(Links=edge_rows(graph))),
    "matrix.xlsx": lambda graph, path: path.write_bytes(workbook(Matrix=matrix_rows(graph))),
    "xls": write_xls,
    "parquet": lambda graph, path: nx.to_pandas_edgelist(graph).to_parquet(path),
    "matrix.parquet": lambda graph, path: nx.to_pandas_adjacency(graph).to_parquet(path),
    "graphml": nx.write_graphml,
    "gexf": nx.write_gexf,
    "gml": nx.write_gml,
    "igraph.graphml": with_igraph("graphml"),
    "igraph.gml": with_igraph("gml"),
    "net": with_igraph("pajek"),
}
UNSTATED_DIRECTION = {"csv", "semicolons", "tsv.gz", "spaces", "xlsx", "xls", "parquet"}


def arcs_of(network):
    links = links_of(network)
    return links if network.directed else links | {(target, source): links[source, target] for source, target in links}


@pytest.mark.parametrize("suffix", WRITERS)
@given(copies=graphs())
def test_a_network_reads_back_the_same(tmp_path_factory, suffix, copies):
    path, networks = tmp_path_factory.getbasetemp() / f"graph.{suffix}", []
    for graph in copies:
        WRITERS[suffix](graph, path)
        directed = graph.is_directed() if suffix in UNSTATED_DIRECTION or "matrix" in suffix else None
        networks.append(read_network(path, weight=True, directed=directed))
    for network in networks:
        assert list(network.names) == sorted(graph, key=lambda name: (len(name), name))
        assert arcs_of(network) == nx.get_edge_attributes(graph.to_directed(), "weight")
    assert links_of(networks[0]) == links_of(networks[1])


@given(graphs())
def test_matrix_market_reads_back_the_same(tmp_path_factory, copies):
    matrix, path = nx.to_numpy_array(copies[0]), tmp_path_factory.getbasetemp() / "graph.mtx"
    io.mmwrite(path, sparse.coo_array(matrix))
    expected = {(str(row + 1), str(column + 1)): value for (row, column), value in sparse.dok_array(matrix).items()}
    assert arcs_of(read_network(path, weight=True)) == expected


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abc"), WEIGHTS.map(abs)), min_size=1), st.data())
def test_repeats_sum_to_the_same_weight_in_any_order(rows, data):
    orders = rows, data.draw(st.permutations(rows))
    first, second = (read_network(pd.DataFrame(order, columns=["from", "to", "w"]), weight="w") for order in orders)
    assert links_of(first) == links_of(second)
