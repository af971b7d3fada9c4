"""Time `read_network` on CSV files of several sizes, with five edges for each vertex and names such as v123."""

import argparse
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

EDGES_PER_VERTEX = 5


def write_edges(path: Path, edges: int) -> None:
    """Ends drawn at random, which is the worst case for the processor's caches."""
    ends = np.random.default_rng(0).integers(edges // EDGES_PER_VERTEX, size=(2, edges))
    names = [pc.binary_join_element_wise("v", pa.array(end).cast(pa.string()), "") for end in ends]
    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pa.table(names, ["source", "target"]), path, options)


def measure(path: Path, pause: float) -> dict[str, float]:
    """One reading, without the time that imports take."""
    from pypyip_jax import read_network

    (tiny := path.with_name("tiny.csv")).write_text("source,target\na,b\n")
    read_network(tiny)
    time.sleep(pause)
    started, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF)
    read_network(path)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    return {"seconds": seconds, "user_seconds": after.ru_utime - before.ru_utime, "peak_gib": after.ru_maxrss / 2**20}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", nargs="*", type=int, default=[5_000_000, 50_000_000])
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    # A virtual machine hands idle memory back to its host within seconds, and getting it again is slow. Without a
    # pause, only a short reading would find the memory of the one before it still at hand.
    parser.add_argument("--pause", type=float, default=10, help="seconds before each reading")
    arguments, rows = parser.parse_args(), {}
    # A fresh process for each step, so that none inherits the memory of another.
    with tempfile.TemporaryDirectory() as scratch, multiprocessing.get_context("spawn").Pool(1, None, (), 1) as pool:
        for edges in arguments.edges:
            pool.apply(write_edges, [path := Path(scratch) / "edges.csv", edges])
            rows[edges] = pd.DataFrame(
                [pool.apply(measure, [path, arguments.pause]) for _ in range(arguments.repeats)]
            ).median()
    table = pd.DataFrame(rows).T.rename_axis("edges")
    growth = (table / table.iloc[0]).add_prefix("growth_of_")
    print(table.join(growth.iloc[:, :2]).round(2).to_string())


if __name__ == "__main__":
    main()
