"""The small TOML files in which users write recipes, routes and presets."""

import re
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomli_w

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.engine.durable import make_folder, write_durably
from prioq_gui.recipes.options import normal_key
from prioq_gui.recipes.planning.templates import as_file_name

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
            is_number = str(version).replace(".", "").isdecimal()
            hint = "" if is_number else " A movie's format goes below [settings]."
            raise BadInputError(f"format is {version}, and this PrioQ reads format {FORMAT}.{hint}")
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


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.[tT][oO][mM][lL]"))


def save_toml(
    folder: Path, kind: str, name: str, contents: msgspec.Struct, replacing: bool, is_known: bool
) -> None:
    """`is_known` says that one of this name is loaded, perhaps from another folder."""
    name = name.strip()
    if not name or name != as_file_name(name):
        raise BadInputError(f"A {kind} needs a name that could be a file's, with no / \\ or :.")
    same = [path for path in files_in(folder) if path.stem.casefold() == name.casefold()]
    if not replacing and (same or is_known):
        raise PrioQError(f'There is already a {kind} called "{name}".')
    make_folder(folder)
    text = tomli_w.dumps({"format": FORMAT, **msgspec.to_builtins(contents)})
    write_durably(same[0] if same else folder / f"{name}.toml", text.encode())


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
