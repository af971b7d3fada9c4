"""What the titles of columns say."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from pypyip_jax.errors import InputError

END_TITLES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("src", "trg"),
    ("source", "destination"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("send", "receive"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("caller", "callee"),
    ("follower", "followee"),
    ("ego", "alter"),
    ("citing", "cited"),
    ("head", "tail"),
)
# Two kinds of thing, whose ids often both count from 1.
TWO_MODE_TITLES = (("user", "item"), ("user", "movie"), ("user", "product"), ("author", "paper"), ("actor", "movie"))
# Endings that tell two columns of one kind apart. pandas reads a repeated title `gene` as `gene.1`.
_COUNTERS = ("1", "2"), ("a", "b"), ("i", "j"), ("u", "v"), ("x", "y"), ("0", "1"), ("", "1"), ("", "")
_NEXT_COUNTER = {"2": "3", "b": "c", "1": "2", "y": "z"}
_FILLER = re.compile(r"node|vertex|name|n?id|[\W_]")
_VERTEX_WORD = re.compile(r"(node|vertex|name|n?id|user|person|actor|author|character|gene|protein|interactor|var)+")
_MEASURE_WORD = re.compile(
    r"t|time|(time)?stamp|(date)?times?|date|day|week|month|year|wave|layer|type|kind|relation|interaction|sign|"
    r"weights?|w|n|qty|quantity|amount|value|score|count|freq(uency)?|rating|duration|"
    r"strength|distance|notes?|comments?|community|side"
)
_NOMINEE_WORD = re.compile(r"friends?|nom(inee|inations?)?|choices?|alters?|neighbou?rs?|contacts?|peers?|picks?")
# Titles of row numbers, as R, pandas and databases write them.
_ROW_NUMBERS = re.compile(r"|#|x|id|index|row|no\.?|unnamed: 0|(edge|link|row|interaction)[ _.]?id", re.IGNORECASE)


class Twins(NamedTuple):
    """Two columns whose titles match, as from_user and to_user do."""

    places: tuple[int, int]
    stem: str  # what the titles have in common
    counted: bool  # told apart as node1 and node2 are, which names of vertices may be too

    @property
    def name_vertices(self) -> bool:
        """Whether the titles leave no doubt that the columns hold vertices, as from_date and to_date do not."""
        return not self.stem or any(map(_VERTEX_WORD.fullmatch, self.stem.split()))


def words_of(title: Any) -> list[str]:
    """The words and numbers of a title, in lower case.

    >>> words_of("FromNodeId"), words_of("friend_2")
    (['from', 'node', 'id'], ['friend', '2'])
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", "" if title is None else str(title))
    return re.findall(r"[^\W\d_]+|\d+", spaced.lower())


def find_ends(
    titles: Iterable[Any], pairs: Iterable[tuple[str, str]] = END_TITLES + TWO_MODE_TITLES
) -> tuple[int, int] | None:
    """The places of two titles such as Source and Target, FromNodeId and ToNodeId, or node_1 and node_2."""
    titles, pairs = list(titles), tuple(pairs)
    if pairs == TWO_MODE_TITLES:
        return next((twins.places for twins in _bare_twins(titles, pairs)), None)
    # A bare i or a is far more likely a vertex than a title, and so is "Actor A".
    found = [
        twins
        for twins in find_twins(titles, pairs)
        if not twins.counted or (twins.stem and not _FILLER.sub("", twins.stem) and len(set(titles)) > 1)
    ]
    return found[0].places if found else None


def find_twins(titles: Iterable[Any], pairs: Iterable[tuple[str, str]] = END_TITLES + TWO_MODE_TITLES) -> list[Twins]:
    """Every pair of titles that could name the ends of a link, the plainest first."""
    titles, pairs = list(titles), tuple(pairs)
    by_stem: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, title in enumerate(titles):
        if any(word.isalpha() for word in words_of(title)):
            for stem, word in _stems(words_of(title)):
                by_stem[stem][word].append(place)
    found = {twins.places: twins for twins in _bare_twins(titles, pairs)}
    for stem, places in by_stem.items():
        for first, second in (*(pair for pair in pairs if pair not in TWO_MODE_TITLES), *_COUNTERS):
            both = places.get(first, []) + places.get(second, []) * (first != second)
            counted = (first, second) in _COUNTERS
            in_series = counted and _NEXT_COUNTER.get(second) in places
            if len(both) == 2 and first in places and second in places and not in_series:
                found.setdefault((both[0], both[1]), Twins((both[0], both[1]), " ".join(stem), counted))
    return sorted(found.values(), key=lambda twins: (twins.counted, bool(twins.stem)))


def _bare_twins(titles: list[Any], pairs: Iterable[tuple[str, str]]) -> list[Twins]:
    """Titles that are nothing but a pair of words, and fillers such as "id"."""
    words = [_FILLER.sub("", str(title).lower()) for title in titles]
    known = set(words)
    return [Twins((words.index(one), words.index(other)), "", False) for one, other in pairs if {one, other} <= known]


def _stems(words: list[str]) -> Iterable[tuple[tuple[str, ...], str]]:
    """Each way to take one word, or none, out of a title: what is left, and that word."""
    yield tuple(words), ""
    for place, word in enumerate(words[:8]):
        yield (*words[:place], *words[place + 1 :]), word
    if len(words) == 1 and (glued := re.fullmatch(rf"(from|to)(.{{3,}})|({_VERTEX_WORD.pattern})([abij])", words[0])):
        yield (glued[2] or glued[3],), glued[1] or glued[5]


def find_series(titles: Iterable[Any]) -> dict[str, list[int]]:
    """The places of numbered titles such as friend1, friend2 and friend3, by what they have in common."""
    series = defaultdict(list)
    for place, title in enumerate(titles):
        words = words_of(title)
        stem = " ".join(word for word in words if word.isalpha() and word not in ("st", "nd", "rd", "th"))
        if stem and any(map(str.isdigit, words)):
            series[stem].append(place)
    return {stem: places for stem, places in series.items() if len(places) > 1}


def is_measure_title(title: Any) -> bool:
    """Whether a title names something said of a link, such as its time, weight or layer."""
    words = list(itertools.dropwhile(lambda word: word == "id" or word.isdigit(), reversed(words_of(title))))
    numbered_letter = bool(re.fullmatch(r"\D\W?\d+", str(title)))  # n1 and w2 may as well be nodes and words
    return bool(words and not numbered_letter and _MEASURE_WORD.fullmatch(words[0]))


def is_nominee_title(title: Any) -> bool:
    """Whether a title names those whom a respondent or a vertex lists, as "best friend" does."""
    return any(map(_NOMINEE_WORD.fullmatch, words_of(title)))


def is_row_number_title(title: Any) -> bool:
    """Whether a title is one that programs give to a column of row numbers."""
    return bool(_ROW_NUMBERS.fullmatch(str(title).lstrip("#") or "#"))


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
