"""Small JSON files with a format number, which only their user can read."""

from pathlib import Path
from typing import TypeVar

import msgspec

from prioq_gui.engine.durable import write_durably
from prioq_gui.engine.errors import NewerFormatError
from prioq_gui.store.damage import set_aside
from prioq_gui.store.errors import SaveError


class Document(msgspec.Struct, kw_only=True, frozen=True):
    """Every field has a default, and that of `format` is the newest that can be read."""

    format: int = 1


Kind = TypeVar("Kind", bound=Document)


def load_document(path: Path, kind: type[Kind], damaged_folder: Path) -> Kind:
    """Read a document. One that is missing, or damaged and so set aside, gives the defaults."""
    try:
        text = path.read_bytes()
        if msgspec.json.decode(text, type=Document).format > kind().format:
            raise NewerFormatError(f"{path} was written by a newer version of PrioQ.")
        return msgspec.json.decode(text, type=kind)
    except FileNotFoundError:
        return kind()
    except (msgspec.DecodeError, UnicodeDecodeError):
        set_aside(path, damaged_folder)
        return kind()


def save_document(path: Path, document: Document | dict[str, object]) -> None:
    try:
        write_durably(path, msgspec.json.format(msgspec.json.encode(document)) + b"\n")
    except OSError as error:
        raise SaveError(path.parent, error) from error
