"""Draw users' names as they are: never as TeX, and never as empty boxes."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib import font_manager

from pypyip_jax.display.text import escaped, visible

LONGEST_NAME = 28
_browser_draws = ContextVar("browser_draws", default=False)


def lettered(names: Iterable[Any], longest: int = LONGEST_NAME) -> tuple[list[str], dict[str, Any]]:
    """Names as texts, and the matplotlib options that draw them. A letter that no font has is spelled as its code."""
    texts, families = [visible(name, longest) for name in names], list(matplotlib.rcParams["font.family"])
    if not _browser_draws.get():
        usual = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
        rare = {letter: _family_with(letter) for letter in set("".join(texts)) if not usual.get_char_index(ord(letter))}
        codes = {ord(letter): escaped(letter) for letter, family in rare.items() if family is None}
        texts, families = [text.translate(codes) for text in texts], families + sorted(filter(None, {*rare.values()}))
    return texts, {"fontfamily": families, "parse_math": False, "usetex": False}


@contextmanager
def for_browser() -> Iterator[None]:
    """Keep text as text in SVG, so that the reader's fonts draw it. The user's style has no say in a report."""
    style = {"svg.fonttype": "none", "svg.hashsalt": "pypyip", "font.size": 9}
    token = _browser_draws.set(True)
    try:
        with matplotlib.style.context(["default", style]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
            yield
    finally:
        _browser_draws.reset(token)


@cache
def _family_with(letter: str) -> str | None:
    plain = (
        font
        for font in sorted(font_manager.fontManager.ttflist, key=lambda font: font.name)
        # Last Resort has a box for every letter.
        if (font.style, font.weight) == ("normal", 400) and "lastresort" not in font.name.replace(" ", "").lower()
    )
    return next((font.name for font in plain if font_manager.get_font(font.fname).get_char_index(ord(letter))), None)
