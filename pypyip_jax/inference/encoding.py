"""Names, attributes and priors as JSON, so that a saved fit needs no pickle."""

import datetime
import decimal
import inspect
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import pandas as pd
from numpyro import distributions
from numpyro.distributions import Distribution, transforms

from pypyip_jax.model.hyperparameters import UnitUniform
from pypyip_jax.network.attributes.kinds import is_categorical
from pypyip_jax.network.names import as_index

# By tag: the type, and how it is written and read. The first match counts.
TAGGED: dict[str, tuple[Any, Callable, Callable]] = {
    "set": (
        frozenset,
        lambda items: sorted(map(encode_name, items), key=str),
        lambda items: frozenset(decode_name(items)),
    ),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "time": (datetime.datetime, lambda time: time.isoformat(), pd.Timestamp),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "uuid": (uuid.UUID, str, uuid.UUID),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
}
ATTRIBUTES = {"base_distribution": "base_dist"}  # where NumPyro keeps an argument under another name
NOT_PARAMETERS = "validate_args", "domain"


class UnsavedPrior(NamedTuple):
    """Stands for a user's own kind of distribution, which a file cannot rebuild."""

    name: str


def encode_name(name: Any) -> Any:
    """A name as JSON. A tuple becomes a list, and a name of a type that is not listed here becomes its text."""
    if name is None or isinstance(name, str | int | float):
        return name
    if isinstance(name, tuple):
        return list(map(encode_name, name))
    if isinstance(name, np.generic):
        return encode_name(pd.Timestamp(name) if isinstance(name, np.datetime64) else name.item())
    return next(({tag: write(name)} for tag, (kind, write, _) in TAGGED.items() if isinstance(name, kind)), str(name))


def decode_name(value: Any) -> Any:
    """The inverse of `encode_name`."""
    if isinstance(value, list):
        return tuple(map(decode_name, value))
    if isinstance(value, dict):
        ((tag, content),) = value.items()
        return TAGGED[tag][2](content)
    return value


def encode_attribute(name: str, values: pd.Series) -> tuple[dict[str, Any], np.ndarray]:
    """An attribute's description as JSON, and each vertex's number or its place among the categories."""
    if is_categorical(values):
        categories = list(map(encode_name, values.cat.categories.tolist()))
        return {"name": name, "categories": categories, "ordered": values.cat.ordered}, values.cat.codes.to_numpy()
    return {"name": name, "whole": values.dtype.kind in "iu"}, values.to_numpy(float, na_value=np.nan)


def decode_attribute(description: dict[str, Any], values: np.ndarray) -> Any:
    """The inverse of `encode_attribute`, as an array for a DataFrame."""
    if "categories" in description:
        categories = as_index(map(decode_name, description["categories"])).rename(None)
        return pd.Categorical.from_codes(values, categories, description["ordered"])
    return pd.array(values, "Int64") if description["whole"] else values


def encode_prior(prior: Any) -> Any:
    """A prior as JSON: a number, or the class and arguments of one of NumPyro's distributions."""
    try:
        return _encode(prior)
    except AttributeError, KeyError:
        return {"unsaved": prior.name if isinstance(prior, UnsavedPrior) else type(prior).__name__}


def decode_prior(value: Any) -> Any:
    """The inverse of `encode_prior`. It calls nothing but known distributions and transforms."""
    if not isinstance(value, dict):
        return list(map(decode_prior, value)) if isinstance(value, list) else value
    if "unsaved" in value:
        return UnsavedPrior(value["unsaved"])
    return _classes()[value["class"]](**{name: decode_prior(part) for name, part in value["arguments"].items()})


def _encode(value: Any) -> Any:
    if value is None or isinstance(value, float | int):
        return value
    if isinstance(value, np.ndarray | np.generic | jax.Array) and not value.ndim:
        return value.item()
    if isinstance(value, list):
        return list(map(_encode, value))
    name = {kind: name for name, kind in _classes().items()}[type(value)]
    parameters = [
        parameter for parameter in inspect.signature(type(value)).parameters if parameter not in NOT_PARAMETERS
    ]
    return {
        "class": name,
        "arguments": {part: _encode(getattr(value, ATTRIBUTES.get(part, part))) for part in parameters},
    }


def _classes() -> dict[str, type]:
    everything = vars(transforms) | vars(distributions) | {"UnitUniform": UnitUniform}
    return {
        name: kind
        for name, kind in everything.items()
        if isinstance(kind, type) and issubclass(kind, Distribution | transforms.Transform)
    }
