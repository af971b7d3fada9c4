"""Labelled networks by name. All but those that networkx ships are downloaded once, checked and kept."""

import tomllib
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from typing import Any

import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.datasets.download import fetch
from pypyip_jax.network.datasets.recipes import DOWNLOADED, SHIPPED
from pypyip_jax.network.network import Network
from pypyip_jax.network.readers.common.links import ReadOptions, assemble
from pypyip_jax.network.readers.graphs.graph import read_networkx

__all__ = ["Dataset", "catalogue", "load", "names"]

_ENTRIES = tomllib.loads(files(__name__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
_FILES = {name: entry.pop("files", {}) for name, entry in _ENTRIES.items()}


@dataclass(frozen=True)
class Dataset:
    """A network, its known labels, and whom to credit, as `load` returns them.

    Attributes:
        name: What `load` calls the dataset.
        network: Its vertices and links.
        kind: "assortative", "disassortative" or "bipartite".
        in_paper: Whether it stands for a network of the paper.
        description: What its vertices, links and labels are.
        credit: The people who made it.
        citation: The work to cite.
        url: Where it is published.
        licence: Its terms of use, as far as they are known.
    """

    name: str
    network: Network
    kind: str
    in_paper: bool
    description: str
    credit: str
    citation: str
    url: str
    licence: str
    _labels: Any = field(repr=False)  # a function, since the labels of lesmis need a download that its links do not

    @cached_property
    def labels(self) -> pd.Series:
        """The known label of each vertex, as a Series of text by vertex name."""
        return pd.Series(self._labels(), name="label").astype(str).reindex(self.network.names)


def names() -> list[str]:
    """The names of the datasets, which `load`, `read_network` and `fit` take.

    Returns:
        The names, in the order of the catalogue.

    Examples:
        >>> "karate" in names()
        True
    """
    return list(_ENTRIES)


def catalogue() -> pd.DataFrame:
    """A table of what each dataset is and whom to credit. Nothing is downloaded.

    Returns:
        A row for each dataset, with the columns kind, in_paper, description, credit, citation, url and licence.

    Examples:
        >>> catalogue().at["southern-women", "kind"]
        'bipartite'
    """
    return pd.DataFrame.from_dict(_ENTRIES, orient="index").rename_axis("name")


def load(name: str, **options: Any) -> Dataset:
    """Load a dataset by name, and download it first if need be.

    Args:
        name: One of `names()`.
        **options: The options of `read_network`, such as `weight=True`.

    Returns:
        The network, with its labels and credit.

    Examples:
        >>> load("karate").labels.value_counts().to_dict()
        {'2': 18, '1': 16}
    """
    if name not in _ENTRIES:
        raise InputError(f"There is no dataset {name!r}. Choose one of: {', '.join(_ENTRIES)}.")
    chosen = ReadOptions(**options)
    if name in SHIPPED:
        import networkx

        function, label = SHIPPED[name]
        graph = getattr(networkx, function)()
        links, labels = read_networkx(graph, chosen), lambda: label(graph, *fetch(name, _FILES[name]))
    else:
        built = DOWNLOADED[name](*fetch(name, _FILES[name]))
        links, labels = built.read(chosen), lambda: built.labels
    return Dataset(name, assemble(links, chosen), **_ENTRIES[name], _labels=labels)
