"""Checks of the options that users give."""

import difflib
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from pypyip_jax.errors import InputError


def check_option_names(given: Iterable[str], known: Iterable[str]) -> None:
    """Refuse an option that does not exist, and name the nearest that does.

    >>> check_option_names(["chain"], ["chains", "draws"])
    Traceback (most recent call last):
    pypyip_jax.errors.InputError: There is no option `chain`. Did you mean `chains`?
    """
    known = sorted(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(name, known, 1)
            remedy = f"Did you mean `{nearest[0]}`?" if nearest else f"The options are: {', '.join(known)}."
            raise InputError(f"There is no option `{name}`. {remedy}")


def check_choice(name: str, value: Any, allowed: list) -> None:
    """Refuse an option that is none of those allowed."""
    if not (value is None or np.isscalar(value)) or value not in allowed:
        raise InputError(f"`{name}` is {' or '.join(map(repr, allowed))}, not {value!r}.")


def whole_number(name: str, value: Any, least: int) -> int:
    """An option as an `int`. One that is no whole number, or is below `least`, is refused."""
    if not (isinstance(value, numbers.Integral) and int(value) >= least):
        raise InputError(f"`{name}` must be a whole number, {least} or more, not {value!r}.")
    return int(value)
