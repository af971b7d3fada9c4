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
from pypyip_jax.network.network import Network, ReadOptions, assemble
from pypyip_jax.network.readers.graphs.graphs import read_networkx

__all__ = ["Dataset", "catalogue", "load", "names"]

_ENTRIES = tomllib.loads(files(__name__).joinpath("catalogue.toml").read_text(encoding="utf-8"))
_FILES = {name: entry.pop("files", {}) for name, entry in _ENTRIES.items()}


@dataclass(frozen=True)
class Dataset:
    """A network, its known labels, and whom to credit."""

    name: str
    network: Network
    kind: str  # assortative, disassortative or bipartite
    in_paper: bool
    description: str
    credit: str
    citation: str
    url: str
    licence: str
    _labels: Any = field(repr=False)  # a function, since the labels of lesmis need a download that its links do not

    @cached_property
    def labels(self) -> pd.Series:
        """The known label of each vertex, as text."""
        return pd.Series(self._labels(), name="label").astype(str).reindex(self.network.names)


def names() -> list[str]:
    """The names that `load`, `read_network` and `fit` take."""
    return list(_ENTRIES)


def catalogue() -> pd.DataFrame:
    """What each dataset is and whom to credit. Nothing is downloaded."""
    return pd.DataFrame.from_dict(_ENTRIES, orient="index").rename_axis("name")


def load(name: str, **options: Any) -> Dataset:
    """A dataset, read with the options of `read_network`.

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
        rows, labels = read_networkx(graph, chosen), lambda: label(graph, *fetch(name, _FILES[name]))
    else:
        built = DOWNLOADED[name](*fetch(name, _FILES[name]))
        rows, labels = built.read(chosen), lambda: built.labels
    return Dataset(name, assemble(rows, chosen), **_ENTRIES[name], _labels=labels)
