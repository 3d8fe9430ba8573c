"""What is in a watched folder. Reads the disk, so call it from a thread."""

import contextlib
import hashlib
import os
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from prioq_gui.engine.grouped_core import Signal
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.file_types import IMAGES, extension_of
from prioq_gui.recipes.media.sequences import group_names, split_name
from prioq_gui.recipes.planning.ignored_files import is_ignored

_DEEPEST_FOLDER = 32


class ScannedFile(NamedTuple):
    path: str
    size: int
    mtime_ns: int


class ScannedSource(NamedTuple):
    """What would become one job: a file, or all the frames of a sequence."""

    path: str
    stamp: str
    files_in_it: list[ScannedFile]


def scan(root: str, library: Library, left_out: Collection[str]) -> dict[str, ScannedSource]:
    """The sources in a folder and below, without following links. Raises OSError if it is gone."""
    return {
        source.path: source for source in _sources_under(root, library, left_out, _DEEPEST_FOLDER)
    }


def _sources_under(
    folder: str, library: Library, left_out: Collection[str], depth: int
) -> Iterator[ScannedSource]:
    files: dict[str, ScannedFile] = {}
    inner = []
    with os.scandir(folder) as entries:
        for entry in entries:
            with contextlib.suppress(OSError, UnicodeEncodeError):
                entry.name.encode()  # a name that is not text cannot be stored or shown
                if is_ignored(entry.name):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    inner.append(entry.path)
                elif library.recipe_for(entry.name) and entry.is_file():
                    found = entry.stat()
                    files[entry.name] = ScannedFile(entry.path, found.st_size, found.st_mtime_ns)
    pictures = [name for name in files if extension_of(name) in IMAGES]
    for pattern, frames in group_names(folder, pictures).items():
        names = [name for name in map(pattern.name, frames) if name in files]
        if len(names) > 1:
            files_in_it = [files.pop(name) for name in names]
            yield ScannedSource(
                pattern.text, hashlib.sha256(repr(files_in_it).encode()).hexdigest(), files_in_it
            )
    for file in files.values():
        yield ScannedSource(file.path, f"{file.size}-{file.mtime_ns}", [file])
    for path in inner if depth else ():
        if os.path.realpath(path) not in left_out:
            with contextlib.suppress(OSError):
                yield from _sources_under(path, library, left_out, depth - 1)


def signal_for(source: ScannedSource, root: str, time: str) -> Signal:
    """A source as the grouped queue holds it: `watches.FILE_FIELDS`, and its stamp."""
    name = os.path.basename(source.path)
    stem, extension = os.path.splitext(os.path.basename(source.files_in_it[0].path))
    numbered = split_name(stem + extension)
    folder = os.path.relpath(os.path.dirname(source.path), root)
    return {
        "path": source.path,
        "name": name,
        "folder": "" if folder == "." else folder.replace(os.sep, "/"),
        "sequence": (numbered[0].rstrip("._- ") or stem) if numbered else stem,
        "extension": extension[1:].lower(),
        "parts": re.findall(r"[^._ -]+", stem),
        "size": sum(file.size for file in source.files_in_it),
        "frames": len(source.files_in_it) if len(source.files_in_it) > 1 else 0,
        "time": time,
        "stamp": source.stamp,
    }
