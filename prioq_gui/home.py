"""Where one queue keeps its files."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    Folder = str | os.PathLike[str]


class Home:
    """A queue's data, config and log folders.

    They are kept as text, and become `Path`s on first use. `prioq add` needs only the `_file`
    properties, and importing pathlib would add a tenth to its time.
    """

    def __init__(self, data: Folder, config: Folder, logs: Folder) -> None:
        self._data, self._config, self._logs = os.fspath(data), os.fspath(config), os.fspath(logs)

    @classmethod
    def find(cls) -> Home:
        """The folder in PRIOQ_HOME, or else this user's standard folders."""
        if chosen := os.environ.get("PRIOQ_HOME"):
            return cls.inside(chosen)
        if sys.platform == "linux" and os.path.isabs(os.environ.get("HOME", "")):
            # The same folders as platformdirs gives, without its slow import.
            return cls(
                _xdg_folder("XDG_DATA_HOME", "~/.local/share"),
                _xdg_folder("XDG_CONFIG_HOME", "~/.config"),
                os.path.join(_xdg_folder("XDG_STATE_HOME", "~/.local/state"), "log"),
            )
        import platformdirs

        folders = platformdirs.PlatformDirs("PrioQ", appauthor=False)
        return cls(folders.user_data_dir, folders.user_config_dir, folders.user_log_dir)

    @classmethod
    def inside(cls, folder: Folder) -> Home:
        """A home with everything in one folder."""
        root = os.path.expanduser(folder)
        if not os.path.isabs(root):
            root = os.path.join(os.getcwd(), root)
        return cls(root, root, os.path.join(root, "logs"))

    def __iter__(self) -> Iterator[Path]:
        """The three folders, in the order that `Home` takes them."""
        return iter((self.data, self.config, self.logs))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Home) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    @cached_property
    def data(self) -> Path:
        return _path(self._data)

    @cached_property
    def config(self) -> Path:
        return _path(self._config)

    @cached_property
    def logs(self) -> Path:
        return _path(self._logs)

    @property
    def chosen(self) -> str:
        """What PRIOQ_HOME must be to find this home; empty for the standard folders."""
        return str(self.data) if self == self.inside(self.data) else ""

    def create(self) -> None:
        from prioq_gui.engine.durable import make_folder

        for folder in self:
            make_folder(folder, 0o700)

    @property
    def endpoint_file(self) -> str:
        """The file that holds the running queue's port and token."""
        return os.path.join(self._data, "endpoint.json")

    @property
    def joined_file(self) -> str:
        """The file that names the other computer's queue, while this user is its guest."""
        return os.path.join(self._config, "joined.json")

    @property
    def courier_file(self) -> str:
        """The record of what this user has sent to hosts. It is there once they have tried to."""
        return os.path.join(self._data, "courier.db")

    @property
    def endpoint(self) -> Path:
        return _path(self.endpoint_file)

    @property
    def start_error(self) -> Path:
        """The file in which a queue process that cannot start tells its client why."""
        return self.data / "start-error.txt"

    @property
    def service_log(self) -> Path:
        return self.logs / "service.log"

    @property
    def cache(self) -> Path:
        return self.data / "cache"

    @property
    def cuts(self) -> Path:
        """It has a folder for each cut's list and sound."""
        return self.data / "cuts"

    def job_folder(self, job_id: int) -> Path:
        """The folder of a job's previews and working files."""
        return self.data / "jobs" / str(job_id)

    def earlier_folder(self, job_id: int) -> Path:
        """The folder of the frames that a job has replaced."""
        return self.data / "earlier" / str(job_id)


def _path(text: str) -> Path:
    from pathlib import Path

    return Path(text)


def _xdg_folder(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "PrioQ")
