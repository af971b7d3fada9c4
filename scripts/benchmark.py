"""Time sweeps, searches and whole fits on the device at hand, beside a baseline and today's tools. Runs on Linux.

A network is a folder with edges.tsv.gz and labels.tsv, the name of one under --data, or planted-VERTICESxCOMMUNITIES.
Each is taken as a simple undirected graph. With no networks named, a standard set is measured.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import PEERS
from networks import load
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

FITS: dict[str, dict[str, Any]] = {
    "fit": {},
    "accuracy": {"draws": 20, "twice": False},
    "once": {"draws": 0, "twice": False},
    "protocol": {"start": "random", "chains": 10, "draws": 1000, "warmup": 0, "split_merge": False},
}
OTHERS: dict[str, list[dict[str, Any]]] = {
    "mixing": [{}],
    "ess": [{"rerun": True}],
    "single_moves": [{"rerun": True, "split_merge": False}],
    "links": [{}],
    "features": [{}],
}
STANDARD_SWEEPS = "polblogs:32:512", "planted-100000x40:64:16"
STANDARD_FITS = "polblogs", "planted-20000x20"
MOST_VERTICES_FOR_AMI = 200_000  # it takes longer than the fit beyond this, and equals NMI there


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, help="a file with seconds_per_sweep(folder, capacity, beta)")
    parser.add_argument(
        "--data", type=Path, help="the folder of networks; by default ../data/networks from the baseline's"
    )
    parser.add_argument("--sweep", nargs="+", default=[], metavar="NETWORK:CAPACITY:CHAINS", help="CHAINS is for a GPU")
    parser.add_argument("--fit", nargs="+", default=[], metavar="NETWORK", help="a default fit")
    parser.add_argument("--search", nargs="+", default=[], metavar="NETWORK", help="draws=0, once compiled")
    parser.add_argument("--protocol", nargs="+", default=[], metavar="NETWORK", help="10 random starts of 1,000 sweeps")
    parser.add_argument(
        "--accuracy", nargs="+", default=[], metavar="NETWORK", help="the default searches, and 20 draws"
    )
    parser.add_argument("--once", nargs="+", default=[], metavar="NETWORK", help="draws=0, compilation included")
    parser.add_argument("--mixing", nargs="+", default=[], metavar="NETWORK", help="convergence")
    parser.add_argument("--ess", nargs="+", default=[], metavar="NETWORK", help="that, and ESS a second")
    parser.add_argument("--single-moves", nargs="+", default=[], metavar="NETWORK", help="that with sweeps alone")
    parser.add_argument("--links", nargs="+", default=[], metavar="NETWORK", help="held-out AUC")
    parser.add_argument("--features", nargs="+", default=[], metavar="NETWORK", help="the time of each summary")
    parser.add_argument(
        "--model", nargs="+", default=["auto"], help="for every measurement; a sweep takes auto as paper"
    )
    parser.add_argument("--seeds", type=int, default=1, help="how many, for accuracy, mixing and ESS")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="run the other tools beside each search")
    parser.add_argument("--out", type=Path, help="write every row to this CSV file")
    arguments = parser.parse_args()
    if arguments.baseline and not arguments.data:
        arguments.data = arguments.baseline.resolve().parents[1] / "data" / "networks"
    if not any(getattr(arguments, kind) for kind in ("sweep", "search", *FITS, *OTHERS)):
        has_polblogs = arguments.data is not None and (arguments.data / "polblogs").is_dir()
        arguments.sweep, arguments.fit = STANDARD_SWEEPS[not has_polblogs :], STANDARD_FITS[not has_polblogs :]
    return arguments


class Bench:
    """Measurements on one network."""

    def __init__(self, name: str, data: Path | None, scratch: Path) -> None:
        self.name, self.scratch = Path(name).name, scratch
        edges, self.truth = load(name, data)
        np.save(scratch / "edges.npy", edges)

    def measure(self, name: str, python: Path = Path(sys.executable), **arguments: Any) -> dict[str, Any]:
        script = Path(__file__).with_name("measure.py")
        with tempfile.TemporaryDirectory() as cache:  # or earlier runs would spare this one its compilation
            command: list[Any] = [python, script, name, self.scratch, json.dumps(arguments)]
            subprocess.run(command, check=True, env=os.environ | {"XDG_CACHE_HOME": cache})
        row = {"network": self.name, "method": name} | json.loads((self.scratch / "result.json").read_text())
        if "seconds" in row:
            labels, known = np.load(self.scratch / "labels.npy"), self.truth >= 0
            row["communities"] = len(np.unique(labels))
            row["nmi"] = 100 * normalized_mutual_info_score(self.truth[known], labels[known])
            if len(labels) <= MOST_VERTICES_FOR_AMI:
                row["ami"] = 100 * adjusted_mutual_info_score(self.truth[known], labels[known])
        return row


def has_accelerator() -> bool:
    """Asked of another process, because this one would keep the device's memory."""
    return subprocess.check_output([sys.executable, "-c", "import jax; print(jax.default_backend())"]).strip() != b"cpu"


def measure_sweeps(arguments: argparse.Namespace, scratch: Path) -> Iterator[dict[str, Any]]:
    places = [True]
    if arguments.sweep and has_accelerator():
        places = [True, False] if arguments.baseline else [False]
    for case in arguments.sweep:
        name, capacity, chains = case.rsplit(":", 2)
        bench, rows = Bench(name, arguments.data, scratch), []
        if arguments.baseline:
            rows.append(
                bench.measure("baseline", path=str(arguments.baseline), folder=str(scratch), capacity=int(capacity))
            )
        for on_cpu, model in itertools.product(places, [name.replace("auto", "paper") for name in arguments.model]):
            count = 1 if on_cpu else int(chains)
            row = bench.measure("sweep", capacity=int(capacity), chains=count, on_cpu=on_cpu, model=model)
            rows.append(row | {"chains": count})
        for row in rows:
            if "ms_per_sweep" in rows[0] and arguments.baseline:
                row["times_baseline_speed"] = rows[0]["ms_per_sweep"] / row["ms_per_sweep"]
            yield row


def measure_searches(arguments: argparse.Namespace, scratch: Path) -> Iterator[dict[str, Any]]:
    for name in arguments.search:
        bench = Bench(name, arguments.data, scratch)
        for model in arguments.model:
            named = not name.startswith("planted-")
            yield bench.measure("search", named=named, model=model) | {"method": f"search, {model}"}
        for peer in PEERS if arguments.peers else ():
            row = bench.measure("peer", arguments.peers, method=peer)
            if peer == "leiden" and "seconds" in row:
                row["log_posterior"] = bench.measure("gain", path=str(scratch / "labels.npy"))["log_posterior"]
            yield row


def measure_fits(arguments: argparse.Namespace, scratch: Path) -> Iterator[dict[str, Any]]:
    for kind, options in FITS.items():
        for name in getattr(arguments, kind):
            bench = Bench(name, arguments.data, scratch)
            for model, seed in itertools.product(arguments.model, range(arguments.seeds if kind == "accuracy" else 1)):
                yield bench.measure("fit", model=model, seed=seed, **options) | {
                    "method": f"{kind}, {model}",
                    "seed": seed,
                }
            if kind == "accuracy" and arguments.peers:
                yield from (bench.measure("peer", arguments.peers, method=peer) for peer in PEERS)


def measure_others(arguments: argparse.Namespace, scratch: Path) -> Iterator[dict[str, Any]]:
    for kind, variants in OTHERS.items():
        for name in getattr(arguments, kind):
            bench = Bench(name, arguments.data, scratch)
            seeds = [{"seed": seed} for seed in range(arguments.seeds)] if kind in ("mixing", "ess") else [{}]
            for model, options, seed in itertools.product(arguments.model, variants, seeds):
                yield bench.measure("mixing" if "rerun" in options else kind, model=model, **options, **seed)


def main() -> None:
    arguments, tables = parse_arguments(), []
    with tempfile.TemporaryDirectory() as scratch:
        for measure in measure_sweeps, measure_searches, measure_fits, measure_others:
            rows = []
            for row in measure(arguments, Path(scratch)):
                print(json.dumps(row), file=sys.stderr)
                rows.append(row)
            if rows:
                tables.append(pd.DataFrame(rows))
                print(
                    tables[-1].to_string(
                        index=False, na_rep="", float_format=lambda value: f"{value:.{3 if value > 0 else 1}f}"
                    )
                )
    if arguments.out:
        pd.concat(tables).to_csv(arguments.out, index=False)


if __name__ == "__main__":
    main()
