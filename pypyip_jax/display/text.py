"""Users' names as text that stays text."""

import re

_UNSHOWN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SYMBOLS = {"alpha": "α", "theta": "θ", "beta": "β", "beta_in": "β_in", "total_log_likelihood": "log-likelihood"}


def escaped(letter: str) -> str:
    """As Python would write it in ASCII."""
    return letter.encode("unicode_escape").decode()


def visible(name: object, longest: int | None = None) -> str:
    r"""With control characters spelled out, which XML forbids and no font draws.

    >>> print(visible("a\x01b"), visible(("row", 1)), visible("Mademoiselle", 6))
    a\x01b ('row', 1) Madem…
    """
    text = _UNSHOWN.sub(lambda found: escaped(found[0]), str(name))
    return text if longest is None or len(text) <= longest else f"{text[: longest - 1]}…"


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 chain" and "2,000 draws"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def symbol(quantity: str) -> str:
    """What a reader calls one of the traces."""
    return _SYMBOLS.get(quantity, quantity.replace("_", " "))
