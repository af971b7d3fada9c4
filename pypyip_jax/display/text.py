"""Text for display: users' names made safe to show, counts and symbols."""

import re

from pypyip_jax.model.likelihood import Likelihood

_UNSHOWN = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def escaped(letter: str) -> str:
    """A character as its ASCII escape sequence in Python."""
    return letter.encode("unicode_escape").decode()


def visible(name: object, longest: int | None = None) -> str:
    r"""A name as text, cut to `longest`, with control characters spelled out: XML forbids them and no font draws them.

    Examples:
        >>> print(visible("a\x01b"), visible(("row", 1)), visible("Mademoiselle", 6))
        a\x01b ('row', 1) Madem…
    """
    text = _UNSHOWN.sub(lambda found: escaped(found[0]), str(name))
    return text if longest is None or len(text) <= longest else f"{text[: longest - 1]}…"


def counted(count: int, one: str, many: str | None = None) -> str:
    """A count with its noun, such as "1 chain" and "2,000 draws"."""
    return f"{count:,} {one if count == 1 else many or f'{one}s'}"


def listed(words: list[str]) -> str:
    """Words as a list in a sentence, such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def symbol(quantity: str, likelihood: Likelihood) -> str:
    """The label of a trace in plots and reports, such as "β" for `beta`."""
    declared = likelihood.declared.get(quantity)
    return (declared and declared.symbol) or quantity.replace("total_log_", "log-").replace("_", " ")
