"""Run hundreds of chains of the paper's model under one `vmap` of the public kernels, and print ArviZ's summary.

It is quickest on a GPU.
"""

import argparse
import time
from typing import Any

import arviz
import jax
import numpy as np

import pypyip_jax as pp
from pypyip_jax.network.columns import build_evidence
from pypyip_jax.posterior.inference_data import to_arviz


def run_chains(arcs: Any, chains: int, warmup: int, draws: int, seed: int, capacity: int) -> dict[str, np.ndarray]:
    """Traces by chain and draw, from the paper's random start."""
    # A CPU is quickest one vertex at a time, and a GPU a block at a time.
    schedule = pp.kernels.Sequential() if jax.default_backend() == "cpu" else pp.kernels.chromatic_blocks(arcs, 4)
    kernel = pp.kernels.PartitionGibbs(capacity=capacity, sweep_dtype=np.float32)

    def chain(key: jax.Array, arcs: Any, schedule: Any) -> tuple[jax.Array, dict[str, jax.Array]]:
        def step(state: Any, _: None) -> tuple[Any, dict[str, jax.Array]]:
            state = kernel.sample(state, (arcs, schedule))
            return state, {name: state.z[name] for name in kernel.priors.free} | state.statistics._asdict()

        end, traces = jax.lax.scan(step, kernel.init(key, warmup, None, (arcs,)), length=warmup + draws)
        return end.overflow, traces

    keys = jax.random.split(jax.random.key(seed), chains)
    overflow, traces = jax.jit(jax.vmap(chain, (0, None, None)))(keys, arcs, schedule)
    if overflow.any():  # the same seed replays the same draws in a larger table
        return run_chains(arcs, chains, warmup, draws, seed, 2 * capacity)
    return {name: np.asarray(values[:, warmup:]) for name, values in traces.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", nargs="?", default="lesmis", help="a file, or the name of a dataset")
    for name, default in {"chains": 256, "warmup": 200, "draws": 200, "seed": 0, "capacity": 32}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"by default {default}")
    parser.add_argument("--out", help="also write the chains to this NetCDF file")
    options = vars(parser.parse_args())
    network, out = options.pop("network"), options.pop("out")

    jax.config.update("jax_enable_x64", True)
    try:
        arcs = pp.model.Arcs.from_matrix(build_evidence(pp.read_network(network)).matrix)
    except pp.InputError as error:
        raise SystemExit(f"Error: {error}") from None
    began = time.perf_counter()
    data = to_arviz(run_chains(arcs, **options))
    print(f"{options['chains']} chains took {time.perf_counter() - began:.1f} s on {jax.devices()[0].device_kind}")
    print(arviz.summary(data).to_string())
    if out:
        data.to_netcdf(out, engine="h5netcdf")


if __name__ == "__main__":
    main()
