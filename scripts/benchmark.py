"""Time sweeps, searches and whole fits on the device at hand, beside a baseline and today's tools. Runs on Linux.

A network is a folder with edges.tsv.gz and labels.tsv, the name of one under --data, or planted-VERTICESxCOMMUNITIES.
Each is taken as a simple undirected graph. With no networks named, a standard set is measured.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from networks import load
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

PEERS = "graph_tool", "leiden", "infomap"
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
    parser.add_argument("--search", nargs="+", default=[], metavar="NETWORK", help="draws=0")
    parser.add_argument("--protocol", nargs="+", default=[], metavar="NETWORK", help="10 random starts of 1,000 sweeps")
    parser.add_argument(
        "--peers", type=Path, metavar="PYTHON", help="run graph-tool, Leiden and Infomap beside each search"
    )
    parser.add_argument("--out", type=Path, help="write every row to this CSV file")
    arguments = parser.parse_args()
    if arguments.baseline and not arguments.data:
        arguments.data = arguments.baseline.resolve().parents[1] / "data" / "networks"
    if not (arguments.sweep or arguments.fit or arguments.search or arguments.protocol):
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
        subprocess.run([python, script, name, self.scratch, json.dumps(arguments)], check=True)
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
        for on_cpu in places:
            count = 1 if on_cpu else int(chains)
            rows.append(bench.measure("sweep", capacity=int(capacity), chains=count, on_cpu=on_cpu) | {"chains": count})
        for row in rows:
            if "ms_per_sweep" in rows[0] and arguments.baseline:
                row["times_baseline_speed"] = rows[0]["ms_per_sweep"] / row["ms_per_sweep"]
            yield row


def measure_fits(arguments: argparse.Namespace, scratch: Path) -> Iterator[dict[str, Any]]:
    protocol = {"start": "random", "chains": 10, "draws": 1000, "warmup": 0}
    kinds: dict[str, dict[str, Any]] = {"fit": {}, "search": {"draws": 0}, "protocol": protocol}
    for kind, options in kinds.items():
        for name in getattr(arguments, kind):
            bench = Bench(name, arguments.data, scratch)
            yield bench.measure("fit", **options) | {"method": kind}
            if kind == "search" and arguments.peers:
                yield from (bench.measure(peer, arguments.peers) for peer in PEERS)


def main() -> None:
    arguments, tables = parse_arguments(), []
    with tempfile.TemporaryDirectory() as scratch:
        for measure in measure_sweeps, measure_fits:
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
