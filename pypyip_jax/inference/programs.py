"""Compiled programs, kept in memory and on disk. One that is found on disk is neither traced nor compiled again."""

import contextlib
import functools
import gc
import hashlib
import importlib
import io
import os
import pickle
import platform
import sys
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import platformdirs
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from numpyro.distributions import Distribution

from pypyip_jax.files import replacing

MOST_PROGRAMS = 60  # in memory
MOST_BYTES = 500_000_000  # on disk
LIBRARIES = "jax", "jaxlib", "numpyro", "optax", "numpy"
# A program that holds code from anywhere else could be out of date, because only these have a known version.
VERSIONED = {*LIBRARIES, "pypyip_jax", "builtins", "collections", "copyreg"}

_programs: dict[tuple, "_Program"] = {}


def bound_compiled_code() -> None:
    """Forget the programs once they are many. Each takes hundreds of memory maps, and XLA aborts at Linux's limit."""
    if len(_programs) > MOST_PROGRAMS:
        _programs.clear()
        gc.collect()


def run_compiled(function: Callable, name: str, arguments: tuple, static: tuple, devices: set, options: dict) -> Any:
    """`function(*arguments, *static)`, compiled for these devices with XLA's `options`. `name` is unique to it."""
    leaves, tree = jax.tree.flatten(arguments)
    # Asking `jax.typeof` would take longer than a small network's step.
    types = tuple(
        (each.shape, each.dtype, getattr(each, "weak_type", False)) if hasattr(each, "dtype") else type(each)
        for each in leaves
    )
    signature = name, tree, types, static, tuple(options.items()), jax.config.jax_enable_x64  # type: ignore[attr-defined]
    program = _programs.setdefault((signature, *devices), _Program())
    with program.lock:
        if program.compiled is None:

            def flat(*leaves: Any) -> Any:
                return function(*jax.tree.unflatten(tree, leaves), *static)

            flat.__name__, (device, *others) = name.rpartition(".")[2], devices
            if others:
                program.compiled = jax.jit(flat, compiler_options=options)
            else:
                path = _path_for(signature, device)
                program.compiled = (path and _load(path, device)) or _compile(flat, leaves, device, options, path)
    return program.compiled(*leaves)


class _Program:
    """A place for one program, with a lock, so that chains that need it at once compile it once."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.compiled: Any = None


def _compile(function: Callable, leaves: list, device: Any, options: dict, path: Path | None) -> Any:
    place = jax.device_put(np.int32(0), device).sharding
    shapes = (
        jax.ShapeDtypeStruct(each.shape, each.dtype, sharding=place, weak_type=each.weak_type)
        for each in map(jax.typeof, leaves)
    )
    compiled = jax.jit(function).lower(*shapes).compile(options)
    if path:
        with contextlib.suppress(Exception):  # a cache that cannot be written only costs time
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(path) as draft:
                draft.write_bytes(zlib.compress(pickle.dumps(serialize(compiled)), 1))
            _drop_least_used(path.parent)
    return compiled


def _load(path: Path, device: Any) -> Any:
    """The program in this file, or None if it is missing or damaged, which zlib's checksum shows."""
    with contextlib.suppress(Exception):
        parts = pickle.loads(zlib.decompress(path.read_bytes()))
        path.touch()
        return deserialize_and_load(*parts, backend=device.client, execution_devices=[device])  # type: ignore[misc]
    return None


def _drop_least_used(folder: Path) -> None:
    room = MOST_BYTES
    for path in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True):
        if (room := room - path.stat().st_size) < 0:
            path.unlink()


def _path_for(signature: tuple, device: Any) -> Path | None:
    """The file for a program, named after all that it depends on; or None if it is not to be kept on disk."""
    settings = jax.config.values
    # With a cache of the user's own, JAX keeps the programs there.
    if settings["jax_compilation_cache_dir"] or not settings["jax_enable_compilation_cache"]:
        return None
    pickler = _VersionedPickler(written := io.BytesIO())
    pickler.fast = True  # so that equal values give equal bytes, whether or not they are one object
    try:
        pickler.dump(signature)
    except pickle.PicklingError, AttributeError, TypeError, ValueError:
        return None
    where = device.device_kind, device.id, device.client.platform_version, os.environ.get("XLA_FLAGS")
    facts = _installation(), where, {name: value for name, value in settings.items() if name != "jax_default_device"}
    name = hashlib.sha256(written.getvalue() + repr(facts).encode()).hexdigest()[:32]
    return platformdirs.user_cache_path("pypyip-jax") / "programs" / name


class _VersionedPickler(pickle.Pickler):
    """Refuses a class or a function of the user's, such as a model or a prior, which may be edited between runs."""

    def reducer_override(self, value: Any) -> Any:
        module = value.__module__ if callable(value) and hasattr(value, "__name__") else type(value).__module__
        if module.partition(".")[0] not in VERSIONED:
            raise pickle.PicklingError
        if isinstance(value, type(Distribution)):
            # Older versions of NumPyro order a distribution's parameters differently in each process.
            return str, (f"{module}.{value.__qualname__}{value.gather_pytree_data_fields()}",)
        return NotImplemented


@functools.cache
def _installation() -> tuple:
    """The package's code, its libraries, and the machine, since machines that share a home may differ in processor."""
    code = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))
    versions = [importlib.import_module(name).__version__ for name in LIBRARIES]
    return code.hexdigest(), versions, sys.version, platform.node(), np.show_config("dicts").get("SIMD Extensions")
