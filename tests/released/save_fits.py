"""Save small fits with the installed release, for the test that every later release opens them.

Run it once for each released format version: `python tests/released/save_fits.py tests/released/version-N`.
"""

import json
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import numpyro.distributions as dist
import pandas as pd

import pypyip_jax as pp

SHORT = {"chains": 2, "draws": 20, "progress": False}


def three_groups():
    edges = nx.to_pandas_edgelist(nx.planted_partition_graph(3, 10, 0.7, 0.1, seed=1)).map("v{}".format)
    random = np.random.default_rng(1)
    return edges.assign(year=random.integers(2020, 2022, len(edges)), weight=random.integers(1, 9, len(edges)))


def ratings():
    """Users and items have the same ids."""
    users, items = np.nonzero(np.random.default_rng(2).random((15, 12)) < np.kron(np.eye(3), np.ones((5, 4))) + 0.05)
    return pd.DataFrame({"user": users, "item": items})


def fits(folder):
    edges = three_groups()
    yield "paper.nc", pp.fit(edges, **SHORT)
    yield "affinity-layers.nc", pp.fit(edges, model="affinity", layer="year", directed=True, **SHORT)
    yield "weighted.nc", pp.fit(edges, weight="weight", **SHORT)
    yield "two-mode-cut.nc", pp.fit(ratings(), communities=2, sides_apart=True, **SHORT)
    yield "no-draws.nc", pp.fit(edges, draws=0, progress=False)
    yield "known-priors.nc", pp.fit(edges, known={"v0": "a", "v29": "b"}, alpha=dist.Gamma(2.0, 1.0), theta=0, **SHORT)
    yield "unfinished-search.nc", pp.fit(edges, time_budget=1e-9, **SHORT)
    begun = pp.fit(edges, warmup=10, **SHORT)
    yield "unfinished-sampling.nc", begun.extend(100, time_budget=1e-9, progress=False)
    yield "folder", pp.fit(edges, out=folder / "folder", seed=1, **SHORT)


def answers(fit):
    return {
        "vertices": list(map(repr, fit.labels.index)),
        "labels": fit.labels.tolist(),
        "confidence": fit.confidence.replace(np.nan, None).tolist(),
        "log_posterior": fit.log_posterior,
        "flows": fit.flows.to_numpy().ravel().tolist(),
        "model": fit.model,
        "layers": fit.layers,
        "finished": fit.finished,
        "draws": fit.summary()["draws"],
    }


if __name__ == "__main__":
    folder, lines = Path(sys.argv[1]), []
    for name, fit in fits(folder):
        if name.endswith(".nc"):
            fit.save(folder / name)
        lines.append(f"{json.dumps(name)}: {json.dumps(answers(fit))}")
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
