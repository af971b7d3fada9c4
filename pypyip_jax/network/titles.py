"""What the titles of columns, sheets and other parts of a file say, and which of them an option names."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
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
WEIGHT_TITLES = "weight", "weights", "value"  # what `weight=True` stands for


class TitlePair(NamedTuple):
    """Two columns whose titles belong together, as from_user and to_user do."""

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


def find_ends(titles: Iterable[Any]) -> tuple[int, int] | None:
    """The places of two titles such as Source and Target, FromNodeId and ToNodeId, or node_1 and node_2."""
    titles = list(titles)
    for pair in find_title_pairs(titles):
        # A bare i or a is far more likely a vertex than a title, and so is "Actor A".
        if not pair.counted or (pair.stem and not _FILLER.sub("", pair.stem) and len(set(titles)) > 1):
            return pair.places
    return None


def are_two_kinds(titles: list[Any]) -> bool:
    """Whether titles name the two sides of two-mode data, as user and item do."""
    return bool(_bare_pairs(titles, TWO_MODE_TITLES))


def find_title_pairs(titles: Iterable[Any]) -> list[TitlePair]:
    """Every pair of titles that could name the ends of a link, the plainest first."""
    titles = list(titles)
    by_stem: dict[tuple[str, ...], dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, title in enumerate(titles):
        if any(word.isalpha() for word in words_of(title)):
            for stem, word in _stems(words_of(title)):
                by_stem[stem][word].append(place)
    found = {pair.places: pair for pair in _bare_pairs(titles, END_TITLES + TWO_MODE_TITLES)}
    for stem, places in by_stem.items():
        for first, second in END_TITLES + _COUNTERS:
            both = places.get(first, []) + places.get(second, []) * (first != second)
            counted = (first, second) in _COUNTERS
            in_series = counted and _NEXT_COUNTER.get(second) in places
            if len(both) == 2 and first in places and second in places and not in_series:
                found.setdefault((both[0], both[1]), TitlePair((both[0], both[1]), " ".join(stem), counted))
    return sorted(found.values(), key=lambda pair: (pair.counted, bool(pair.stem)))


def _bare_pairs(titles: list[Any], pairs: Iterable[tuple[str, str]]) -> list[TitlePair]:
    """The pairs of titles that are nothing but these pairs of words, apart from fillers such as "id"."""
    words = [_FILLER.sub("", str(title).lower()) for title in titles]
    known = set(words)
    return [
        TitlePair((words.index(one), words.index(other)), "", False) for one, other in pairs if {one, other} <= known
    ]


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


def places_of(titles: Iterable[Any], wanted: Any) -> list[int]:
    """The places of the titles that are spelt as `wanted`, or failing that differ only in letter case and padding."""
    texts, wanted = list(map(str, titles)), str(wanted)
    exact = [place for place, text in enumerate(texts) if text == wanted]
    return exact or [place for place, text in enumerate(texts) if text.strip().casefold() == wanted.strip().casefold()]


def find_column(titles: Collection[Any], wanted: Any, role: str) -> int | None:
    """The place of the column that the option `role` names, or None if the option is not given."""
    if wanted is None or wanted is False:
        return None
    for name in WEIGHT_TITLES if wanted is True else [wanted]:
        if len(places := places_of(titles, name)) == 1:
            return places[0]
    problem = f"{'more than one' if places else 'no'} column or attribute {role if wanted is True else wanted!r}"
    choices = ", ".join(map(str, titles)) or "(there are none)"
    raise InputError(f"There is {problem}. Name one of these as `{role}`: {choices}.")


def choose_part(titles: Sequence[str], wanted: str | None, kind: str) -> int:
    """The place of the part that the option `sheet` names, or of the only one. `kind` says what the parts are."""
    listed = ", ".join(titles[:20]) + ", ..." * (len(titles) > 20)
    if wanted is None and len(titles) > 1:
        raise InputError(f"It holds {len(titles)} {kind}: {listed}. Choose one with `sheet` (--sheet).")
    if len(places := [0] if wanted is None else places_of(titles, wanted)) != 1:
        raise InputError(f"None of its {kind} is named {wanted!r}. Name one of these as `sheet` (--sheet): {listed}.")
    return places[0]


def side_titles(titles: list[Any], default: tuple[str, str]) -> tuple[str, str]:
    """The titles of the two sides of two-mode data: the user's, if there are any and they differ."""
    first, second = (
        title if isinstance(title, str) and title and not title.startswith("Unnamed: ") else fallback
        for title, fallback in zip(titles or default, default, strict=True)
    )
    return default if first == second else (first, second)
