"""A fit as one NetCDF file. docs/files.md describes the format; a change to it needs a new version and a migration."""

import dataclasses
import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pypyip_jax.errors import InputError
from pypyip_jax.files import replacing
from pypyip_jax.inference.draws import Draws
from pypyip_jax.inference.encoding import (
    decode_attribute,
    decode_name,
    decode_prior,
    encode_attribute,
    encode_name,
    encode_prior,
)
from pypyip_jax.inference.journal import Candidates, Trail
from pypyip_jax.inference.memory import host_memory
from pypyip_jax.inference.problem import Problem
from pypyip_jax.inference.record import Chains, Partition, Record, Run, Searches, arviz_groups
from pypyip_jax.inference.settings import Settings
from pypyip_jax.model.catalogue import MODELS
from pypyip_jax.model.hyperparameters import Hyperparameters, Priors
from pypyip_jax.model.likelihood import Likelihood
from pypyip_jax.network.lookup import titles_of_sides
from pypyip_jax.network.names import as_index
from pypyip_jax.network.network import UNTITLED_SIDES, Network
from pypyip_jax.signals import uninterrupted

FORMAT, FORMAT_VERSION = "pypyip-jax fit", 4
HDF5_SIGNATURE = b"\x89HDF"
COMPRESSED_GROUPS = "draws", "chain_state", "attributes"
PROBLEM_OPTIONS = "direction", "weight_as", "sides_apart"
NETWORK_FACTS = "directed", "weighted", "notes", "attribute_notes", "sides"
RUN_FACTS = "structure", "skipped_sampling", "device", "seconds", "choosing"
# By version: what turns its facts and arrays into those of the next.
MIGRATIONS: dict[int, Callable[[dict, dict], tuple[dict, dict]]] = {
    1: lambda facts, arrays: (facts | {"trails": {}}, arrays),
    2: lambda facts, arrays: (_as_version_3(facts), arrays),
    3: lambda facts, arrays: (_as_version_4(facts), arrays),
}


class Header(NamedTuple):
    """What a file says of itself, which is quick to read."""

    fingerprint: str | None
    checksums: dict[str, str]  # of the result files that were written with it, by name


def save(record: Record, path: Path) -> None:
    """Write a record to a file, which is replaced whole or not at all."""
    with replacing(path) as draft:
        draft.write_bytes(to_bytes(record))


def to_bytes(record: Record, checksums: dict[str, str] | None = None) -> bytes:
    """The content of a file. It is made in memory, because HDF5 crashes the process when a write fails."""
    import xarray

    facts, arrays = _flatten(record)
    arrays["facts"] = {"json": np.frombuffer(json.dumps(facts).encode(), np.uint8)}
    groups = arviz_groups(record.run.draws.traces) if record.run.draws else {}
    for group, by_name in arrays.items():
        named = {name: values for name, values in by_name.items() if values is not None}
        groups[group] = xarray.Dataset(
            {name: ([f"{name}_{axis}" for axis in range(values.ndim)], values) for name, values in named.items()}
        )
    tree = xarray.DataTree.from_dict(groups)
    tree.attrs = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "seed": record.run.settings.seed,
        "device": record.run.device,
        "versions": json.dumps(record.versions),
        "fingerprint": record.fingerprint,
        "checksums": json.dumps(checksums or {}),
    }
    encoding = {
        f"/{group}": {
            name: {"fletcher32": True} | ({"zlib": True, "complevel": 1} if group in COMPRESSED_GROUPS else {})
            for name, values in dataset.data_vars.items()
            if values.size
        }
        for group, dataset in groups.items()
    }
    with uninterrupted():  # an exception fails a write too
        # Python complains if it collects xarray's view together with the stream behind it.
        return bytes(tree.to_netcdf(engine="h5netcdf", encoding=encoding))


def load(path: Path, own: Likelihood | None = None, content: bytes | None = None) -> Record:
    """Read the whole file, or the `content` that another process read from it. `own` may be a user's model."""
    with _opened(path, content) as file:
        variables = {group: content.variables for group, content in file.groups.items()}
        size = sum(
            np.prod(values.shape, dtype=float) * values.dtype.itemsize
            for each in variables.values()
            for values in each.values()
        )
        if size > host_memory():
            raise InputError(f"{path} holds {size / 1e9:,.0f} GB, more than this machine's memory. Open it on another.")
        arrays = {group: {name: values[...] for name, values in each.items()} for group, each in variables.items()}
        facts = json.loads(arrays["facts"]["json"].tobytes())
        for version in range(file.attrs["format_version"], FORMAT_VERSION):
            facts, arrays = MIGRATIONS[version](facts, arrays)
        name = facts["problem"].pop("model")
        if (likelihood := own if own and own.name == name else MODELS.get(name)) is None:
            raise InputError(f"{path} holds a fit of the model {name!r}. Open it with `pp.load(path, model=...)`.")
        return _rebuild(facts, arrays, dict(file.attrs), likelihood)


def header_of(path: Path) -> Header:
    """A file's header, which is blank if the file holds no fit."""
    try:
        with _opened(path) as file:
            return Header(file.attrs["fingerprint"], json.loads(file.attrs.get("checksums", "{}")))
    except InputError:
        return Header(None, {})


@contextmanager
def _opened(path: Path, content: bytes | None = None) -> Iterator[Any]:
    foreign = InputError(f"{path} is not a saved fit. Give a file that `Fit.save` or `pypyip fit --out` wrote.")
    try:
        with io.BytesIO(content) if content else path.open("rb") as stream:
            if stream.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
                raise foreign
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    import h5netcdf

    try:
        with h5netcdf.File(io.BytesIO(content) if content else path, "r") as file:
            if file.attrs.get("format") != FORMAT:
                raise foreign
            if (version := file.attrs["format_version"]) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}. "
                    "Upgrade pypyip-jax."
                )
            yield file
    except InputError:
        raise
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{path} is truncated or damaged. Copy it again, or fit afresh.") from error


def _as_version_3(facts: dict[str, Any]) -> dict[str, Any]:
    """Earlier facts, with the fitted model's priors alone. Without boundaries, the same median split is found again."""
    priors = {name: facts["priors"][name] for name in facts["partitions"]["best"][0]}
    return facts | {"priors": priors, "boundaries": [], "run": facts["run"] | {"choosing": False}}


def _as_version_4(facts: dict[str, Any]) -> dict[str, Any]:
    """Earlier facts, with no attributes and no titles of the sides but those in the names."""
    return facts | {"attributes": [], "network": facts["network"] | {"attribute_notes": [], "sides": None}}


def _flatten(record: Record) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    problem, run, network = record.problem, record.run, record.problem.network
    partitions = {name: found for name, found in {"best": run.best, "cut": record.cut}.items() if found}
    attributes = [encode_attribute(str(title), values) for title, values in network.attributes.items()]
    facts = {
        "names": list(map(encode_name, network.names.tolist())),
        "layers": list(map(encode_name, network.layers)),
        "network": {name: getattr(network, name) for name in NETWORK_FACTS},
        "attributes": [description for description, _ in attributes],
        "problem": {"model": problem.likelihood.name} | {name: getattr(problem, name) for name in PROBLEM_OPTIONS},
        "priors": {name: encode_prior(prior) for name, prior in problem.priors.by_name().items()},
        "held_names": encode_name(problem.held_names),
        "settings": run.settings._asdict(),
        "run": {name: getattr(run, name) for name in RUN_FACTS},
        "partitions": {
            name: [found.hyperparameters.by_name(), found.log_posterior] for name, found in partitions.items()
        },
        "boundaries": problem.evidence.boundaries,
        "choice": record.choice,
        "trails": {first: [trail.steps, len(trail.bests)] for first, trail in run.trails.items()},
    }
    stacked = sparse.vstack(list(network.layers.values()), "csr")
    arrays: dict[str, dict[str, Any]] = {
        "network": {
            "starts": stacked.indptr,
            "targets": stacked.indices,
            "weights": stacked.data,
            "second_side": network.second_side,
        },
        "partitions": {"vertices": problem.evidence.heads, "held": problem.held, "start": problem.start}
        | {name: found.labels for name, found in partitions.items()},
    }
    if attributes:
        arrays["attributes"] = {f"values_{place}": values for place, (_, values) in enumerate(attributes)}
    if run.searches:
        arrays["searches"] = _flatten_candidates(run.searches.found) | {"done": run.searches.done}
    for first, trail in run.trails.items():
        arrays[f"trail_{first}"] = {"labels": trail.labels}
        arrays |= {f"trail_{first}_{start}": _flatten_candidates(best) for start, best in enumerate(trail.bests)}
    if run.chains:
        draws = run.chains.draws
        facts["chains"] = {"sweeps": run.chains.sweeps, "room": draws.room}
        arrays["chain_state"] = run.chains.state
        arrays["draws"] = {
            "labels": draws.labels,
            "kept": draws.kept,
            "best_labels": draws.best_labels,
            "capacities": run.chains.capacities,
        }
    return facts, arrays


def _rebuild(
    facts: dict[str, Any], arrays: dict[str, dict[str, Any]], attributes: dict[str, Any], likelihood: Likelihood
) -> Record:
    names, links, labels = as_index(map(decode_name, facts["names"])), arrays["network"], arrays["partitions"]
    size, layer_names = len(names), decode_name(facts["layers"])
    stacked = sparse.csr_array((links["weights"], links["targets"], links["starts"]), (size * len(layer_names), size))
    stacked.check_format(full_check=True)
    columns = {
        description["name"]: decode_attribute(description, arrays["attributes"][f"values_{place}"])
        for place, description in enumerate(facts["attributes"])
    }
    network = Network(
        names=names,
        layers={name: stacked[place * size : (place + 1) * size] for place, name in enumerate(layer_names)},
        second_side=links["second_side"].astype(bool) if "second_side" in links else None,
        attributes=pd.DataFrame(columns, names),
        **{name: decode_name(fact) for name, fact in facts["network"].items()},
    )
    if network.sides is None:
        network = dataclasses.replace(network, sides=titles_of_sides(network) or UNTITLED_SIDES)
    priors = Priors(**{name: decode_prior(prior) for name, prior in facts["priors"].items()})
    known = {"held": labels.get("held"), "held_names": decode_name(facts["held_names"]), "start": labels.get("start")}
    partitions = {
        name: Partition(labels[name], Hyperparameters(**values), log_posterior)
        for name, (values, log_posterior) in facts["partitions"].items()
    }
    searches = chains = None
    if found := arrays.get("searches"):
        searches = Searches(_rebuild_candidates(found), found["done"].astype(bool))
    trails = {
        int(first): Trail(
            tuple(steps),
            arrays[f"trail_{first}"].get("labels"),
            tuple(_rebuild_candidates(arrays[f"trail_{first}_{start}"]) for start in range(starts)),
        )
        for first, (steps, starts) in facts["trails"].items()
    }
    if kept := arrays.get("draws"):
        traces = arrays.get("posterior", {}) | arrays.get("sample_stats", {})
        traces = {name: traces[name] for name in sorted(traces.keys() - {"chain", "draw"})}
        draws = Draws(traces, kept["labels"], kept["best_labels"], facts["chains"]["room"])
        chains = Chains(facts["chains"]["sweeps"], arrays["chain_state"], kept["capacities"], draws)
    stages: dict[str, Any] = {"searches": searches, "chains": chains, "trails": trails}
    return Record(
        Problem(
            network, likelihood, priors, **facts["problem"], **known, boundaries=tuple(map(tuple, facts["boundaries"]))
        ),
        Run(Settings(**facts["settings"]), partitions["best"], **stages, **facts["run"]),
        attributes["fingerprint"],
        json.loads(attributes["versions"]),
        partitions.get("cut"),
        facts["choice"],
    )


def _flatten_candidates(found: Candidates) -> dict[str, Any]:
    arrays = found._asdict()
    return arrays.pop("hyperparameters").by_name() | arrays


def _rebuild_candidates(arrays: dict[str, Any]) -> Candidates:
    hyperparameters = Hyperparameters(**{name: arrays[name] for name in arrays.keys() - {*Candidates._fields, "done"}})
    return Candidates(arrays["labels"], hyperparameters, arrays["log_posterior"], arrays["communities"])
