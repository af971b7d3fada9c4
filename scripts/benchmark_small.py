"""Time small networks: a first fit with empty caches, the same in a second process, and `fit_many`.

python scripts/benchmark_small.py --peers PYTHON
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import PEERS, timed
from paper.methods import Task

UNIT = "import jax, numpyro, pandas"
FIRST_FIT = "import pypyip_jax as pp; print(pp.fit('lesmis'))"
SMALLEST, LARGEST, GROUP, INSIDE, BETWEEN = 50, 150, 25, 0.3, 0.04


def cohort(count: int) -> list[np.ndarray]:
    """The edges of planted networks of different sizes."""
    generator, networks = np.random.default_rng(0), []
    for size in generator.integers(SMALLEST, LARGEST + 1, count):
        groups = np.arange(size) % (size // GROUP)
        linked = generator.random((size, size)) < np.where(groups[:, None] == groups, INSIDE, BETWEEN)
        edges = np.argwhere(np.triu(linked, 1))
        networks.append(np.unique(edges, return_inverse=True)[1].reshape(edges.shape))
    return networks


def seconds_of(code: str) -> float:
    return timed(lambda: subprocess.run([sys.executable, "-c", code], check=True, capture_output=True))[0]


def time_package(networks: list[np.ndarray]) -> None:
    unit = min(seconds_of(UNIT) for _ in range(3))
    print(f"A unit, to {UNIT}: {unit:.2f} s")
    for title in "with empty caches", "again":
        seconds = seconds_of(FIRST_FIT)
        print(f"lesmis in a new process, {title}: {seconds:.1f} s, {seconds / unit:.1f} units")

    import pypyip_jax as pp

    ends = [tuple(edges.T) for edges in networks]
    pp.fit("lesmis", progress=False)
    times = [timed(lambda own=own: str(pp.fit(own, progress=False)))[0] for own in ends[:5]]  # type: ignore[misc]
    print(f"Another network in the same process: {np.median(times):.1f} s")
    pp.fit_many(ends[:8], draws=0, progress=False)
    print(f"fit_many on {len(ends)} networks: {timed(lambda: pp.fit_many(ends, draws=0, progress=False))[0]:.1f} s")


def time_peer(networks: list[np.ndarray]) -> None:
    find = PEERS["graph_tool"].load()
    print(f"graph-tool on them, in turn: {timed(lambda: [find(Task(edges)) for edges in networks])[0]:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", type=int, default=200, help="how many `fit_many` gets")
    parser.add_argument("--peers", type=Path, metavar="PYTHON", help="run graph-tool on them too")
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.as_peer:
        time_peer(cohort(arguments.networks))
        return
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        time_package(cohort(arguments.networks))
    if arguments.peers:
        subprocess.run([arguments.peers, __file__, "--as-peer", f"--networks={arguments.networks}"], check=True)


if __name__ == "__main__":
    main()
