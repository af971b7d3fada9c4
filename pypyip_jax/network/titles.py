"""What the titles of columns say."""

import re
from collections.abc import Iterable
from typing import Any

from pypyip_jax.errors import InputError

END_TITLES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("source", "destination"),
    ("origin", "destination"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("ego", "alter"),
    ("citing", "cited"),
    ("head", "tail"),
    ("1", "2"),
    ("a", "b"),
)
# Two kinds of thing, whose ids often both count from 1.
TWO_MODE_TITLES = (("user", "item"), ("user", "movie"), ("user", "product"), ("author", "paper"), ("actor", "movie"))
_FILLER = re.compile(r"node|vertex|name|n?id|[\W_]")


def find_ends(
    titles: Iterable[Any], pairs: Iterable[tuple[str, str]] = END_TITLES + TWO_MODE_TITLES
) -> tuple[int, int] | None:
    """The places of two titles such as Source and Target, FromNodeId and ToNodeId, or node_1 and node_2."""
    texts = [str(title).lower() for title in titles]
    # A bare 1 or a is far more likely a vertex than a title, and node_3 makes a series of vertices.
    words = [_FILLER.sub("", text) if len(text) > 1 and re.search("[a-z]", text) else "" for text in texts]
    for first, second in END_TITLES[:3]:  # from_user and to_user
        for word in filter(str.isalpha, words):
            if first in word and (twin := word.replace(first, second)) in words and first not in words:
                words[words.index(word)], words[words.index(twin)] = first, second
    known = set(words) - ({"1", "a"} if {"3", "c"} & set(words) else set())
    return next(
        ((words.index(first), words.index(second)) for first, second in pairs if {first, second} <= known), None
    )


def find_column(titles: Iterable[Any], wanted: Any, role: str) -> int | None:
    """The place of the column that an option names, in any letter case. True stands for "weight" or "value"."""
    if wanted is None or wanted is False:
        return None
    titles = [str(title) for title in titles]
    for name in ("weight", "weights", "value") if wanted is True else (str(wanted),):
        for spelling in str, lambda text: text.strip().lower():
            places = [place for place, title in enumerate(titles) if spelling(title) == spelling(name)]
            if len(places) == 1:
                return places[0]
    problem = f"{'more than one' if places else 'no'} column or attribute {role if wanted is True else wanted!r}"
    raise InputError(f"There is {problem}. Name one of these as `{role}`: {', '.join(titles) or '(there are none)'}.")
