"""The checking and expanding of every path that a user gives."""

import os
from pathlib import Path
from typing import Any

from pypyip_jax.errors import InputError


def as_path(value: Any) -> Path:
    """The path that a user means, with `~` as their home folder."""
    text = os.fsdecode(value) if isinstance(value, str | os.PathLike) else ""
    if not text or "\0" in text:
        raise InputError(f"{value!r} is not a path. Give the name of a file or a folder.")
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise InputError(f"{text} starts in a home folder that does not exist. Write ./{text} for a name.") from None
