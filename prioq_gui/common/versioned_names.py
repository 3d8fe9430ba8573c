"""The names that an output gets when its own is taken, at planning and at placing alike."""

import os
from collections.abc import Iterator
from itertools import count


def _suffixes() -> Iterator[str]:
    return (f"v{number}" for number in count(2))


def file_versions(path: str) -> Iterator[str]:
    """The path itself, then `name_v2.ext`, `name_v3.ext` and so on."""
    stem, extension = os.path.splitext(path)
    yield path
    yield from (f"{stem}_{suffix}{extension}" for suffix in _suffixes())


def folder_versions(folder: str) -> Iterator[str]:
    """For a delivered folder: itself, then `name_v2` and so on."""
    yield folder
    yield from (f"{folder}_{suffix}" for suffix in _suffixes())


def sequence_versions(folder: str) -> Iterator[str]:
    """For frames, which keep their names: their folder, then `v2` inside it and so on."""
    yield folder
    yield from (os.path.join(folder, suffix) for suffix in _suffixes())
