"""The networks of the benchmark, as folders that hold `edges.tsv.gz` and `labels.tsv`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

MEAN_DEGREE, MIXING = 20, 0.4


def locate(name: str, data: Path | None, scratch: Path) -> Path:
    """A folder, the name of one under `data`, or "planted-VERTICESxCOMMUNITIES", which is made in `scratch`."""
    for folder in Path(name), (data or scratch) / name, scratch / name:
        if (folder / "edges.tsv.gz").is_file():
            return folder
    if not (shape := re.fullmatch(r"planted-(\d+)x(\d+)", name)):
        raise SystemExit(f"There is no network {name}. Give its folder, or the folder that holds it with --data.")
    sources, targets, labels = planted(int(shape[1]), int(shape[2]))
    (scratch / name).mkdir()
    edges = pd.DataFrame({"source": sources, "target": targets})
    edges.to_csv(
        scratch / name / "edges.tsv.gz", sep="\t", index=False, compression={"method": "gzip", "compresslevel": 1}
    )
    pd.DataFrame({"vertex": range(len(labels)), "label": labels}).to_csv(
        scratch / name / "labels.tsv", sep="\t", index=False
    )
    return scratch / name


def planted(vertices: int, communities: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sources, targets and labels. Degrees are heavy-tailed, and a share `MIXING` of links ends in any community."""
    generator = np.random.default_rng(0)
    labels = generator.integers(communities, size=vertices)
    activity = (1 + generator.pareto(2.5, vertices)).clip(max=40)
    sources, targets = [], []
    members = [np.flatnonzero(labels == community) for community in range(communities)]
    shares = np.array([activity[group].sum() for group in members]) / activity.sum()
    rates = shares[:, None] * (MIXING / communities + (1 - MIXING) * np.eye(communities))
    links = generator.multinomial(vertices * MEAN_DEGREE // 2, rates.ravel()).reshape(rates.shape)
    for group, sent, received in zip(members, links.sum(axis=1), links.sum(axis=0), strict=True):
        ends = generator.choice(group, sent + received, p=activity[group] / activity[group].sum())
        sources.append(ends[:sent])
        targets.append(ends[sent:])
    by_target_community = np.argsort(np.tile(np.arange(communities), communities).repeat(links.ravel()), kind="stable")
    return np.concatenate(sources)[by_target_community], np.concatenate(targets), labels


def simple_graph(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each linked pair of different vertices once (edges × 2), and each vertex's known label, −1 if it has none."""
    table = pd.read_csv(folder / "edges.tsv.gz", sep="\t", usecols=["source", "target"], keep_default_na=False)
    ends = table[table["source"] != table["target"]].to_numpy()
    numbers, names = pd.factorize(ends.ravel())
    pairs = np.sort(numbers.reshape(-1, 2), axis=1)
    edges = np.column_stack(np.divmod(np.unique(pairs[:, 0] * len(names) + pairs[:, 1]), len(names)))
    known = pd.read_csv(folder / "labels.tsv", sep="\t", keep_default_na=False).drop_duplicates("vertex")
    return edges, pd.factorize(known.set_index("vertex")["label"].reindex(names))[0]
