"""How each dataset's links and labels come out of its original files."""

import json
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.network.names import as_index
from pypyip_jax.network.readers.common.links import Links, ReadOptions
from pypyip_jax.network.readers.graphs.gml import parse_gml
from pypyip_jax.network.readers.graphs.graph import read_graph
from pypyip_jax.network.readers.graphs.pajek import split_sections


class LabelledLinks(NamedTuple):
    """Links between the names in the index of `labels`, which are all text."""

    sources: Any
    targets: Any
    labels: pd.Series
    weights: Any = None
    directed: bool = False
    second_label: str | None = None  # that of the second side, in two-mode data

    def read(self, options: ReadOptions) -> Links:
        """The links, in the order in which they would come from a file."""
        names = as_index(self.labels.index)
        ends = np.column_stack([names.get_indexer(self.sources), names.get_indexer(self.targets)])
        edges = pd.DataFrame({} if self.weights is None else {"weight": np.asarray(self.weights, float)})
        sides = self.labels == self.second_label if self.second_label else ()
        return read_graph(names, ends, edges, self.directed, sides, options).in_name_order()


def _columns(file: Any, separator: str = r"\s+", **arguments: Any) -> list[pd.Series]:
    return [column for _, column in pd.read_csv(file, sep=separator, dtype=str, **arguments).items()]


def _two_tables(
    edges: Path, labels: Path, directed: bool = False, words: dict[str, str] | None = None, **arguments: Any
) -> LabelledLinks:
    """An edge list, and a table that starts with the vertex and ends with its label."""
    sources, targets, *_ = _columns(edges, **arguments)
    vertices, *_, values = _columns(labels, **arguments)
    return LabelledLinks(
        sources, targets, (values.map(words) if words else values).set_axis(vertices), directed=directed
    )


def _two_sides(sources: Any, targets: Any, weights: Any, sides: dict[str, Any]) -> LabelledLinks:
    labels = pd.Series({name: label for label, names in sides.items() for name in names})
    return LabelledLinks(sources, targets, labels, weights, second_label=list(sides)[1])


def _gml(path: Path, by_label: bool, words: dict[Any, str] | None = None) -> LabelledLinks:
    vertices, edges = parse_gml(path.read_bytes())
    name = {number: str(vertex["label"]) if by_label else number for number, vertex in vertices.items()}
    labels = pd.Series({name[number]: vertex["value"] for number, vertex in vertices.items()})
    sources, targets = [name[edge.source] for edge in edges], [name[edge.target] for edge in edges]
    return LabelledLinks(sources, targets, labels.map(words) if words else labels, directed=bool(edges[0].directed))


def _pajek_columns(data: bytes, *places: int) -> list[pd.DataFrame]:
    sections = split_sections(data)
    return [pd.DataFrame(line.split() for line in sections[place].lines.values()) for place in places]


def _yeast(path: Path) -> LabelledLinks:
    with zipfile.ZipFile(path) as archive:
        vertices, edges, classes = _pajek_columns(archive.read("Yeast.paj"), 1, 2, 5)
    name = vertices[1].str.strip('"').set_axis(vertices[0])
    labels = classes[0].map(lambda number: "TMUCFPGDOERBA"[int(number) - 1]).set_axis(name)
    return LabelledLinks(edges[0].map(name), edges[1].map(name), labels)


def _florida_bay(path: Path) -> LabelledLinks:
    classes, arcs = _pajek_columns(path.read_bytes(), 1, 4)
    words = {"1": "living", "2": "non-living", "3": "input", "4": "output", "5": "respiration"}
    return LabelledLinks(
        arcs[0], arcs[1], classes[0].map(words).rename(lambda row: str(row + 1)), arcs[2], directed=True
    )


def _cora(citations: Path, subjects: Path) -> LabelledLinks:
    cited, citing = _columns(citations, header=None)
    labels = {paper["label"]: paper["gt"] for paper in parse_gml(subjects.read_bytes()).vertices.values()}
    return LabelledLinks(citing, cited, pd.Series(labels), directed=True)


def _citeseer(path: Path) -> LabelledLinks:
    with np.load(path) as arrays:
        arcs = sparse.csr_array((arrays["adj_data"], arrays["adj_indices"], arrays["adj_indptr"])).tocoo()
        return LabelledLinks(
            arcs.row.astype(str), arcs.col.astype(str), pd.Series(arrays["labels"]).rename(str), None, True
        )


def _country_language(path: Path) -> LabelledLinks:
    countries, languages, shares = _columns(path, header=None, comment="%")
    countries, languages = "c" + countries, "l" + languages
    return _two_sides(countries, languages, shares, {"country": countries, "language": languages})


def _movielens(path: Path) -> LabelledLinks:
    with zipfile.ZipFile(path) as archive, archive.open("ml-latest-small/ratings.csv") as file:
        users, movies, ratings, _ = _columns(file, ",")
    users, movies = "u" + users, "m" + movies
    return _two_sides(users, movies, ratings, {"user": users, "movie": movies})


def _r_object(path: Path) -> Any:
    import rdata

    return rdata.read_rda(path, default_encoding="utf-8").popitem()[1]


def _regulation(path: Path) -> LabelledLinks:
    factors, genes = np.reshape(_r_object(path), (2, -1)).tolist()
    labels = dict.fromkeys(genes, "target") | dict.fromkeys(factors, "tf")
    return LabelledLinks(factors, genes, pd.Series(labels), directed=True)


def _pollinators(path: Path) -> LabelledLinks:
    visits = _r_object(path).to_pandas()
    plants, insects = visits.index.str.strip(), visits.columns.str.strip()
    links = sparse.coo_array(visits.to_numpy())
    return _two_sides(plants[links.row], insects[links.col], links.data, {"plant": plants, "pollinator": insects})


def _lesmis_groups(graph: Any, path: Path) -> dict[str, int]:
    """The group of each character. The labelled copy writes Mme.Magloire where networkx has MmeMagloire."""
    groups = {node["name"].replace(".", "").lower(): node["group"] for node in json.loads(path.read_bytes())["nodes"]}
    return {name: groups[name.lower()] for name in graph}


def _karate_factions(graph: Any) -> dict[int, int]:
    """The faction of each member. Member 8 was of the officer's, though he joined the club that networkx records."""
    return {member: 1 if club == "Mr. Hi" and member != 8 else 2 for member, club in graph.nodes(data="club")}


def _women_and_events(graph: Any) -> dict[str, str]:
    return {name: ("woman", "event")[side] for name, side in graph.nodes(data="bipartite")}


SHIPPED: dict[str, tuple[str, Callable[..., dict[Any, Any]]]] = {
    "lesmis": ("les_miserables_graph", _lesmis_groups),
    "karate": ("karate_club_graph", _karate_factions),
    "southern-women": ("davis_southern_women_graph", _women_and_events),
}
DOWNLOADED: dict[str, Callable[..., LabelledLinks]] = {
    "adjnoun": partial(_gml, by_label=True, words={0: "adjective", 1: "noun"}),
    "citeseer": _citeseer,
    "cora": _cora,
    "country-language": _country_language,
    "eu-core": partial(_two_tables, directed=True),
    "facebook-pages": partial(_two_tables, separator=","),
    "florida-bay": _florida_bay,
    "football": partial(_gml, by_label=True),
    "github-developers": partial(_two_tables, separator=",", words={"0": "web", "1": "machine-learning"}),
    "graph-challenge-5k": partial(_two_tables, directed=True, header=None),
    "kato-pollinators": _pollinators,
    "ml-latest-small": _movielens,
    "polblogs": partial(_gml, by_label=False, words={0: "liberal", 1: "conservative"}),
    "polbooks": partial(_gml, by_label=False, words={"l": "liberal", "n": "neutral", "c": "conservative"}),
    "tran-reg": _regulation,
    "yeast": _yeast,
}
