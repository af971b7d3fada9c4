"""Bayesian community detection with the PYP-IP model (Wang and Li, 2021), in JAX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pypyip_jax.errors import InputError

if TYPE_CHECKING:
    from pypyip_jax import kernels, model
    from pypyip_jax.api import Fit, fit
    from pypyip_jax.network.network import Network
    from pypyip_jax.network.read import read_network

__version__ = "0.1.0.dev0"
__all__ = ["Fit", "InputError", "Network", "fit", "kernels", "model", "read_network"]

# JAX and pandas load on first use, so that `pypyip --help` is instant.
_HOMES = {"fit": "api", "Fit": "api", "Network": "network.network", "read_network": "network.read"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{_HOMES.get(name, name)}")
    return getattr(module, name) if name in _HOMES else module


def __dir__() -> list[str]:
    return __all__
