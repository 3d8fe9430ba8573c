"""A stop's settings, checked against its recipe's options. Typed text is read as people type."""

import math
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from prioq_gui.api.routes import Option, Value
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_switch
from prioq_gui.common.suggestions import suggestion


def normal_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().lower())


def checked_settings(options: Sequence[Option], given: Mapping[str, Value]) -> dict[str, Value]:
    by_key = {option.key: option for option in options}
    settings = {}
    for typed, value in given.items():
        if (option := by_key.get(normal_key(typed))) is None:
            raise BadInputError(f'There is no setting "{typed}". {suggestion(typed, by_key)}')
        settings[option.key] = checked_value(option, value)
    return settings


def with_defaults(options: Sequence[Option], settings: Mapping[str, Value]) -> dict[str, Any]:
    return {option.key: option.default for option in options} | dict(settings)


def checked_value(option: Option, value: Value) -> Value:
    if "\0" in "".join(value if isinstance(value, list) else [str(value)]):
        raise BadInputError(f'The setting "{option.key}" cannot contain a null character.')
    try:
        match option.type:
            case "switch":
                return parse_switch(str(value))
            case "integer" | "number":
                return _number(option, value)
            case "choice":
                spellings = {
                    _loosely(spelling): key
                    for key, label in option.choices.items()
                    for spelling in (label, key)
                }
                return spellings[_loosely(str(value))]
            case "arguments":
                return value if isinstance(value, list) else _split(str(value))
            case _ if not isinstance(value, list):
                return str(value)
    except (BadInputError, KeyError, ValueError):
        pass
    raise BadInputError(
        f'The setting "{option.key}" takes {_what_it_takes(option)}, not "{str(value)[:60]}".'
    )


def _split(line: str) -> list[str]:
    return shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line)


def _loosely(text: str) -> str:
    return re.sub(r"[\s._-]", "", text.lower()).replace("center", "centre")


def _number(option: Option, value: Value) -> int | float:
    unit = option.label.rpartition(", ")[2].lower() if ", " in option.label else "%"
    number = float(
        str(value).strip().lower().removesuffix(unit).removesuffix("%").replace(",", ".")
    )
    low = -math.inf if option.minimum is None else option.minimum
    high = math.inf if option.maximum is None else option.maximum
    whole = option.type == "integer"
    if not (math.isfinite(number) and low <= number <= high) or (whole and number % 1):
        raise ValueError(value)
    return int(number) if whole else number


def _what_it_takes(option: Option) -> str:
    if option.type in ("integer", "number"):
        kind = "a whole number" if option.type == "integer" else "a number"
        low = "" if option.minimum is None else f" from {option.minimum:.10g}"
        return kind + low + ("" if option.maximum is None else f" up to {option.maximum:.10g}")
    return {
        "switch": "yes or no",
        "choice": f"one of {', '.join(option.choices)}",
        "arguments": "a list of arguments, or a line whose quotes are closed",
    }.get(option.type, "text")
