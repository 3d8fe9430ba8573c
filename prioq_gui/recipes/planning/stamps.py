"""Telling one save of a file from the next."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple

from prioq_gui.common.file_versions import highest_version_beside
from prioq_gui.jobs.records import Source


class Newer(NamedTuple):
    save: bool = False
    version: str = ""


def stamp_of(path: str) -> str:
    found = os.stat(path)
    return f"{found.st_size}-{found.st_mtime_ns}"


def newer_than(source: Source) -> Newer:
    """Whether its file was saved again, and any higher version of it. Raises `OSError`."""
    version = highest_version_beside(source.path)
    return Newer(os.path.exists(source.path) and stamp_of(source.path) != source.stamp, version)


def cached_picture(path: str, cache: Path | str) -> Path:
    """Where a file's thumbnail goes. Each save has its own, as earlier jobs show theirs."""
    key = os.fsencode(f"{path} {os.stat(path).st_mtime_ns}")
    return Path(cache, hashlib.blake2b(key, digest_size=12).hexdigest() + ".jpg")
