"""The exceptions that stand for a user's mistake, and the check of options' names."""

import difflib
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """The input or an option cannot be used. The message names the cause and the remedy."""


class WriteError(InputError):
    """A file cannot be written. If that ended a run, `fit` holds the result."""

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        self.fit = fit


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
