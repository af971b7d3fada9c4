"""ArviZ's view of the chains. The differences between its generations stay in this file."""

import warnings
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

SAMPLE_STATS = "lp", "total_log_likelihood"
DIAGNOSED = "total_log_likelihood", "alpha", "theta", "beta"
MOST_R_HAT = 1.05
LEAST_ESS = 100
FEWEST_DRAWS = 4  # ArviZ's own limit


def import_arviz() -> ModuleType:
    """ArviZ, without the notice of its next generation that 0.23 gives on import."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        import arviz

    return arviz


def to_arviz(traces: dict[str, np.ndarray]) -> Any:
    """An `InferenceData` under ArviZ 0.x, and a `DataTree` from 1.0 on."""
    import xarray

    arviz = import_arviz()
    chains, draws = traces["lp"].shape
    coordinates = {"chain": np.arange(chains), "draw": np.arange(draws)}
    everything = xarray.Dataset(
        {name: (("chain", "draw"), values.copy()) for name, values in traces.items()}, coordinates
    )
    groups = {"posterior": everything.drop_vars(SAMPLE_STATS), "sample_stats": everything[list(SAMPLE_STATS)]}
    return arviz.InferenceData(**groups) if arviz.__version__.startswith("0.") else xarray.DataTree.from_dict(groups)


def diagnose(traces: dict[str, np.ndarray]) -> pd.DataFrame:
    """Rank-normalised R-hat and bulk and tail ESS. R-hat needs two chains, and all need four draws."""
    import xarray

    arviz = import_arviz()
    chains, draws = traces["lp"].shape
    table = pd.DataFrame(np.nan, list(DIAGNOSED), ["r_hat", "ess_bulk", "ess_tail"])
    if draws >= FEWEST_DRAWS:
        values = xarray.Dataset({name: (("chain", "draw"), traces[name]) for name in DIAGNOSED})
        results = {f"ess_{method}": arviz.ess(values, method=method) for method in ("bulk", "tail")}
        for column, result in (results | ({"r_hat": arviz.rhat(values)} if chains > 1 else {})).items():
            table[column] = [float(result[name]) for name in DIAGNOSED]
    return table


def converged(diagnostics: pd.DataFrame) -> bool:
    """Whether every R-hat and bulk ESS passes. One that cannot be computed does not."""
    return bool((diagnostics["r_hat"] <= MOST_R_HAT).all() and (diagnostics["ess_bulk"] >= LEAST_ESS).all())
