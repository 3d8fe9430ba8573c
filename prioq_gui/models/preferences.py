"""What the window remembers between runs."""

from typing import TypeVar

import msgspec
from PySide6.QtCore import QSettings

from prioq_gui.home import Home

Kept = TypeVar("Kept")
FORMAT = 1


class Preferences:
    """Reads and writes window.ini. Values are JSON, so that they keep their types."""

    def __init__(self, home: Home) -> None:
        self._file = QSettings(str(home.config / "window.ini"), QSettings.Format.IniFormat)
        self._file.setValue("format", FORMAT)

    def get(self, key: str, default: Kept) -> Kept:
        try:
            return msgspec.json.decode(str(self._file.value(key, "")), type=type(default))
        except msgspec.DecodeError:
            return default

    def set(self, key: str, value: object) -> None:
        self._file.setValue(key, msgspec.json.encode(value).decode())

    def save(self) -> None:
        self._file.sync()
