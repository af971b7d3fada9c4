"""The paper's networks, and the tasks that are made from each."""

from pathlib import Path
from typing import Any, NamedTuple

import networks
import numpy as np
import pandas as pd

import pypyip_jax as pp
from paper.methods import Task
from pypyip_jax.workflows.holdout import split_links

MUSCULOSKELETAL = "musculoskeletal"
KINDS = {
    **dict.fromkeys(["lesmis", "eu-core", "yeast", "cora", "polblogs"], "assortative"),
    **dict.fromkeys(["southern-women", MUSCULOSKELETAL, "country-language", "ml-latest-small"], "bipartite"),
    **dict.fromkeys(["adjnoun", "tran-reg"], "disassortative"),
}
MOST_SWEEPS, FEWEST_SWEEPS, MOST_VERTICES_FOR_MOST_SWEEPS = 1000, 200, 5000
HELD_OUT_SHARE = 0.1


class NotAtHandError(Exception):
    """The experiments go on without this network."""


class Case(NamedTuple):
    """A simple undirected graph without isolated vertices."""

    edges: np.ndarray
    truth: np.ndarray  # −1 where no label is known
    sweeps: int

    def equals(self, other: Case) -> bool:
        same_data = np.array_equal(self.edges, other.edges) and np.array_equal(self.truth, other.truth)
        return same_data and self.sweeps == other.sweeps

    def whole(self) -> Task:
        return Task(self.edges, sweeps=self.sweeps)

    def held_out(self, split: int) -> Task:
        """A tenth of the links is hidden. The pairs are those links, and then as many that are none."""
        training, hidden, absent = split_links(pp.read_network(tuple(self.edges.T)), HELD_OUT_SHARE, 0, split)
        numbers = np.cumsum(training.linked) - 1
        edges = np.column_stack(training.pairs().nonzero())
        return Task(numbers[edges], numbers[np.hstack([hidden, absent]).T], sweeps=self.sweeps)


def load(name: str, data: Path | None, musculoskeletal: Path | None, sweeps: int | None, **read_options: Any) -> Case:
    """`read_options` are for the musculoskeletal file."""
    if name == MUSCULOSKELETAL and musculoskeletal:
        network = pp.read_network(musculoskeletal, two_mode=True, **read_options)
        edges, truth = _simplified(network, network.second_side)
    elif data and (data / name).is_dir():
        edges, truth = networks.read(data / name)
    elif name == MUSCULOSKELETAL:
        raise NotAtHandError("Give its file with --musculoskeletal.")
    elif data:
        raise NotAtHandError(f"--data has no folder {name}.")
    else:
        try:
            dataset = pp.datasets.load(name)
            edges, truth = _simplified(dataset.network, dataset.labels.to_numpy())
        except pp.InputError as error:
            raise NotAtHandError(" ".join(str(error).split())) from None
    usual = MOST_SWEEPS if len(truth) <= MOST_VERTICES_FOR_MOST_SWEEPS else FEWEST_SWEEPS
    return Case(edges, truth, sweeps or usual)


def _simplified(network: pp.Network, labels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    sources, targets = network.pairs().nonzero()
    return networks.simplify(sources, targets, pd.Series(labels))
