"""The operators and functions of the query language, each with a bound on its work."""

import ast
import operator
from collections.abc import Callable
from typing import Any

MAX_RESULT_LENGTH = 100_000
MAX_NUMBER_BITS = 4096
MAX_PATTERN_LENGTH = 1000

Function = Callable[..., Any]


def _require_length(length: int) -> None:
    if length > MAX_RESULT_LENGTH:
        raise ValueError(f"the result would be longer than {MAX_RESULT_LENGTH:,}")


def _require_bits(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise ValueError("the number would be too large")


def _numeric(operation: Function) -> Function:
    def apply(*values: Any) -> Any:
        for value in values:
            if not isinstance(value, int | float):
                raise TypeError(f"this needs a number, not {type(value).__name__}")
            if isinstance(value, int):
                _require_bits(value.bit_length())
        return operation(*values)

    return apply


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, str | list) and isinstance(right, str | list):
        _require_length(len(left) + len(right))
        return operator.add(left, right)
    return _numeric(operator.add)(left, right)


def _multiply(left: Any, right: Any) -> Any:
    for text, times in ((left, right), (right, left)):
        if isinstance(text, str) and isinstance(times, int):
            _require_length(len(text) * times)
            return text * times
    return _numeric(operator.mul)(left, right)


def _power(base: float, exponent: float) -> Any:
    if isinstance(base, int) and isinstance(exponent, int):
        _require_bits((abs(base).bit_length() - 1) * exponent)
    return base**exponent


def _round(number: float, digits: int | None = None) -> float:
    if digits is not None:
        _require_bits(abs(digits))
    return round(number, digits)


def _to_text(value: Any) -> str:
    if not isinstance(value, str | int | float | None):
        raise TypeError(f"{type(value).__name__} cannot be turned into text")
    return str(value)


def _replace(text: str, old: str, new: str) -> str:
    _require_length(len(text) + str.count(text, old) * (len(new) - len(old)))
    return text.replace(old, new)


def _glob(text: str, pattern: str) -> bool:
    """Match `*` and `?` in one pass: bit n of `reached` says that n letters of the pattern fit."""
    if not (isinstance(text, str) and isinstance(pattern, str)):
        raise TypeError("this needs text")
    if len(pattern) > MAX_PATTERN_LENGTH:
        raise ValueError(f"a pattern has at most {MAX_PATTERN_LENGTH:,} characters")
    positions: dict[str, int] = {}
    stars, last = 0, 1
    for letter in pattern:
        if letter == "*":
            stars |= last
        else:
            last <<= 1
            positions[letter] = positions.get(letter, 0) | last
    wild, reached = positions.get("?", 0), 1
    for letter in text:
        reached = (reached << 1) & (positions.get(letter, 0) | wild) | reached & stars
        if not reached:
            return False
    return bool(reached & last)


BINARY: dict[type[ast.AST], Function] = {
    ast.Add: _add,
    ast.Sub: _numeric(operator.sub),
    ast.Mult: _multiply,
    ast.Div: _numeric(operator.truediv),
    ast.FloorDiv: _numeric(operator.floordiv),
    ast.Mod: _numeric(operator.mod),
    ast.Pow: _numeric(_power),
}
UNARY: dict[type[ast.AST], Function] = {
    ast.Not: operator.not_,
    ast.USub: _numeric(operator.neg),
    ast.UAdd: _numeric(operator.pos),
}
COMPARISONS: dict[type[ast.AST], Function] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
# Each function, with the numbers of arguments that it takes.
FUNCTIONS: dict[str, tuple[Function, tuple[int, ...]]] = {
    "abs": (_numeric(abs), (1,)),
    "contains": (operator.contains, (2,)),
    "endswith": (str.endswith, (2,)),
    "float": (float, (1,)),
    "glob": (_glob, (2,)),
    "int": (int, (1,)),
    "len": (len, (1,)),
    "like": (lambda text, pattern: _glob(str.lower(text), str.lower(pattern)), (2,)),
    "lower": (str.lower, (1,)),
    "replace": (_replace, (3,)),
    "round": (_numeric(_round), (1, 2)),
    "startswith": (str.startswith, (2,)),
    "str": (_to_text, (1,)),
    "strip": (str.strip, (1,)),
    "upper": (str.upper, (1,)),
}
