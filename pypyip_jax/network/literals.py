"""Python's values as `repr` writes them, read without running anything."""

import ast
import numbers
import warnings
from typing import Any

_CONSTANTS = {"nan": float("nan"), "inf": float("inf"), "np.True_": True, "np.False_": False}
_NUMPY_SCALARS = "np.float", "np.int", "np.uint", "np.longlong", "np.ulonglong", "np.longdouble", "np.str_"


def parse_literal(text: str) -> Any:
    """The value that a text spells, or None if it is not Python. A part that is no literal stays text.

    >>> parse_literal("{'weight': np.float64(-2.0), 'day': date(2020, 1, 1)}")
    {'weight': -2.0, 'day': 'date(2020, 1, 1)'}
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # of backslashes that escape nothing
            return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, ValueError, RecursionError):
        return None


def is_literal(value: Any) -> bool:
    """Whether a name is text, a number or a tuple of these, which `parse_literal` reads back from its `repr`."""
    return all(map(is_literal, value)) if type(value) is tuple else isinstance(value, str | float | numbers.Integral)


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
