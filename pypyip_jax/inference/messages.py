"""What the processes of a fit send each other: arrays and JSON, neither of which can run code."""

import io
import json
import sys
from typing import Any

import numpy as np

from pypyip_jax.model.hyperparameters import Hyperparameters

PACKAGE = __name__.partition(".")[0]


def encode(value: Any) -> bytes:
    """Arrays and plain values, nested in lists, tuples, dicts, `Hyperparameters` and this package's named tuples.

    >>> decode(encode({"labels": (np.arange(2), None)}))
    {'labels': (array([0, 1]), None)}
    """
    arrays: list[np.ndarray] = []

    def plain(value: Any) -> Any:
        if hasattr(value, "__array__"):
            arrays.append(np.asarray(value))
            return {"array": len(arrays) - 1}
        if isinstance(value, dict):
            return {"dict": plain(list(map(list, value.items())))}
        if isinstance(value, Hyperparameters):
            return {"hyperparameters": plain(value.by_name())}
        if isinstance(value, tuple):
            return {"tuple": plain(list(value)), "module": type(value).__module__, "name": type(value).__name__}
        return list(map(plain, value)) if isinstance(value, list) else value

    outline, stream = np.frombuffer(json.dumps(plain(value)).encode(), np.uint8), io.BytesIO()
    np.savez(stream, *arrays, outline=outline)
    return stream.getvalue()


def decode(data: bytes) -> Any:
    """The inverse of `encode`."""

    def rebuild(tagged: dict[str, Any]) -> Any:
        if "array" in tagged:
            return arrays[f"arr_{tagged['array']}"]
        if "dict" in tagged:
            return dict(tagged["dict"])
        if "hyperparameters" in tagged:
            return Hyperparameters(**tagged["hyperparameters"])
        if tagged["module"].partition(".")[0] != PACKAGE:
            return tuple(tagged["tuple"])
        return tuple.__new__(getattr(sys.modules[tagged["module"]], tagged["name"]), tagged["tuple"])

    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return json.loads(arrays["outline"].tobytes(), object_hook=rebuild)
