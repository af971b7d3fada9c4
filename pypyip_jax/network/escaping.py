"""How names are escaped in files and read back: for spreadsheets, as Python's literals, and as entities."""

import ast
import numbers
import re
import warnings
from html.entities import html5
from typing import Any

# Apostrophes may come first, so that a name that looks guarded is guarded once more and reads back as it was.
_FORMULA_START = re.compile(r"'*(\s*[=+@-]|[\t\r])")
_HARMLESS = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|@[\w.]+")
_CONSTANTS = {"nan": float("nan"), "inf": float("inf"), "np.True_": True, "np.False_": False}
_NUMPY_SCALARS = "np.float", "np.int", "np.uint", "np.longlong", "np.ulonglong", "np.longdouble", "np.str_"
_ENTITY = re.compile(r"&(?:#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6})|(\w++));")
# Where `Fit.export` writes a name that XML's text cannot hold: a number, a tuple, or one with control characters.
EXACT_NAME = "python_name"
# The columns of an exported edge list that give the side, 1 or 2, of each end.
SIDE_TITLES = "source_side", "target_side"


def guarded(name: object) -> str:
    """A name as text, after an apostrophe if a spreadsheet would run it as a formula.

    >>> [guarded(name) for name in ("=1+1", "@alice", "-1", "'t Hooft")]
    ["'=1+1", '@alice', '-1', "'t Hooft"]
    """
    text = str(name)
    return f"'{text}" if _FORMULA_START.match(text) and not _HARMLESS.fullmatch(text) else text


def unguarded(text: str) -> str:
    """A text without the apostrophe that `guarded` puts before a name such as =1+1."""
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def parse_literal(text: str) -> Any:
    """The value that a text spells, or None if it is not Python. A part that is no literal stays text.

    >>> parse_literal("{'weight': np.float64(-2.0), 'day': date(2020, 1, 1)}")
    {'weight': -2.0, 'day': 'date(2020, 1, 1)'}
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # of backslashes that escape nothing
            return _value(ast.parse(text, mode="eval").body)
    except SyntaxError, TypeError, ValueError, RecursionError:
        return None


def is_literal(value: Any) -> bool:
    """Whether a name is text, a number or a tuple of these, which `parse_literal` reads back from its `repr`."""
    return all(map(is_literal, value)) if type(value) is tuple else isinstance(value, str | float | numbers.Integral)


def unescape(text: str) -> str:
    """Text with letters in place of entities such as &eacute; and &#233;.

    >>> unescape("Jos&eacute; &#38; a&copy=1")  # html.unescape would find a © here
    'José & a&copy=1'
    """

    def letter(entity: re.Match[str]) -> str:
        if entity[3]:
            return html5.get(f"{entity[3]};", entity[0])
        code = int(entity[1]) if entity[1] else int(entity[2], 16)
        return chr(code) if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF else entity[0]

    return _ENTITY.sub(letter, text)


def _value(node: Any) -> Any:
    match node:
        case ast.Constant(value):
            return value
        case ast.Tuple(items):
            return tuple(map(_value, items))
        case ast.List(items):
            return list(map(_value, items))
        case ast.Dict(keys, values):
            return dict(zip(map(_value, keys), map(_value, values), strict=True))
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.Call(function, [argument], []) if ast.unparse(function).startswith(_NUMPY_SCALARS):
            return _value(argument)
    return _CONSTANTS.get(text := ast.unparse(node), text)
