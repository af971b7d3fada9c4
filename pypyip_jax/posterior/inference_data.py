"""A fit as ArviZ's groups. ArviZ's two generations differ only here."""

from typing import Any

import numpy as np

from pypyip_jax.inference.record import arviz_groups
from pypyip_jax.posterior.diagnostics import import_arviz


def to_arviz(traces: dict[str, np.ndarray]) -> Any:
    """The traces as an `InferenceData` under ArviZ 0.x, and as a `DataTree` from 1.0 on."""
    import xarray

    arviz, groups = import_arviz(), arviz_groups(traces)
    return arviz.InferenceData(**groups) if arviz.__version__.startswith("0.") else xarray.DataTree.from_dict(groups)
