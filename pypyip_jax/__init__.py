"""Bayesian community detection with the PYP-IP model (Wang and Li, 2021), in JAX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pypyip_jax.errors import InputError, WriteError
from pypyip_jax.version import __version__ as __version__

if TYPE_CHECKING:
    from pypyip_jax import kernels, model
    from pypyip_jax.api import Fit, fit, load, simulate
    from pypyip_jax.estimator import PYPIP
    from pypyip_jax.many import fit_many
    from pypyip_jax.network import datasets
    from pypyip_jax.network.labels.label_table import LabelTable
    from pypyip_jax.network.network import Network
    from pypyip_jax.network.readers.read import read_network
    from pypyip_jax.posterior import metrics
    from pypyip_jax.single_cell import fit_anndata
    from pypyip_jax.tracking import Change, track
    from pypyip_jax.workflows.running import Interrupted
    from pypyip_jax.workflows.validation import compare, evaluate_links

__all__ = [
    "PYPIP",
    "Change",
    "Fit",
    "InputError",
    "Interrupted",
    "LabelTable",
    "Network",
    "WriteError",
    "compare",
    "datasets",
    "evaluate_links",
    "fit",
    "fit_anndata",
    "fit_many",
    "kernels",
    "load",
    "metrics",
    "model",
    "read_network",
    "simulate",
    "track",
]

# JAX and pandas load on first use, so that `pypyip --help` is instant.
_MODULES = {"datasets": "network.datasets", "kernels": "kernels", "metrics": "posterior.metrics", "model": "model"}
_HOMES = {
    "api": ("Fit", "fit", "load", "simulate"),
    "estimator": ("PYPIP",),
    "many": ("fit_many",),
    "network.labels.label_table": ("LabelTable",),
    "network.network": ("Network",),
    "network.readers.read": ("read_network",),
    "single_cell": ("fit_anndata",),
    "tracking": ("Change", "track"),
    "workflows.running": ("Interrupted",),
    "workflows.validation": ("compare", "evaluate_links"),
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{_MODULES[name]}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
