"""Deletes PrioQ's own old files. Outputs and damaged files are never touched."""

import contextlib
from pathlib import Path

from prioq_gui.common.files import remove_folder
from prioq_gui.home import Home


def prune(home: Home, unfinished: set[int], needed: set[str], before: float) -> None:
    """Delete what was last changed before that time, unless an unfinished job needs it."""
    for path in (
        *home.logs.glob("*-*-*.log"),
        *home.data.glob("jobs/*"),
        *home.data.glob("earlier/*"),
    ):
        number = path.name.partition("-")[0]
        if number.isdecimal() and int(number) not in unfinished:
            _remove_if_old(path, before)
    for path in (*home.cache.glob("*"), *home.cuts.glob("*")):
        if str(path) not in needed:
            _remove_if_old(path, before)


def _remove_if_old(path: Path, before: float) -> None:
    with contextlib.suppress(OSError):
        if path.lstat().st_mtime < before:
            if path.is_dir():
                remove_folder(path)
            else:
                path.unlink()
