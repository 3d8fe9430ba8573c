"""Reading the small TOML files in which users write recipes and routes."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.options import normal_key

FORMAT = 1
LARGEST_FILE_BYTES = 256 * 1024

Shape = TypeVar("Shape")
_PLAIN_TYPES = {
    "`str`": "text in quotes",
    "`int`": "a whole number",
    "`float`": "a number",
    "`bool`": "true or false",
    "`array`": "a list",
    "`object`": "a table",
}


def read_toml(path: Path, shape: type[Shape]) -> Shape:
    """Read a file into a struct.

    An error gives the key and the cause; the caller names the file.
    """
    try:
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise BadInputError(f"it is larger than {LARGEST_FILE_BYTES // 1024} KB.")
        table = _with_normal_keys(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        version = table.pop("format", FORMAT)
        if version not in (FORMAT, str(FORMAT)):
            raise BadInputError(f"format is {version}, and this PrioQ reads format {FORMAT}.")
        return msgspec.convert(table, shape, strict=False)
    except UnicodeDecodeError:
        raise BadInputError("it is not UTF-8 text. Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = " Put Windows paths and patterns in 'single quotes'." if "\\" in str(error) else ""
        raise BadInputError(f"it is not valid TOML: {error}.{hint}") from None
    except RecursionError:
        raise BadInputError("it is nested too deeply.") from None
    except msgspec.ValidationError as error:
        raise BadInputError(_in_plain_words(str(error))) from None
    except OSError as error:
        raise BadInputError(f"it cannot be read: {error.strerror}.") from None


def _with_normal_keys(value: Any, keep: bool = False) -> Any:
    if isinstance(value, list):
        return [_with_normal_keys(each) for each in value]
    if not isinstance(value, dict) or keep:
        return value
    table = {
        normal_key(key): _with_normal_keys(each, keep=normal_key(key) == "choices")
        for key, each in value.items()
    }
    if len(table) < len(value):
        raise BadInputError(f"one of the keys {', '.join(value)} is there twice.")
    return table


def _in_plain_words(message: str) -> str:
    cause, _, place = message.partition(" - at `$.")
    cause = cause.replace(" | null`", "`")  # TOML has no null
    for technical, plain in _PLAIN_TYPES.items():
        cause = cause.replace(technical, plain)
    cause = cause.replace("Object contains unknown field", "there is no such key as")
    cause = cause.replace("Object missing required field", "it needs the key")
    cause = cause.replace("Invalid enum value", "it cannot be").replace("`", '"')
    place = re.sub(r"\[(\d+)\]", lambda found: f" {int(found[1]) + 1}", place.rstrip("`"))
    sentence = f"{cause[0].lower()}{cause[1:]}."
    return f"{place}: {sentence}" if place else sentence
