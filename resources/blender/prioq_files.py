"""Digests of the files that a frame is made from. Each file is read once."""

import glob
import hashlib
import os
import re
from typing import Any

import bpy
import prioq_copy
from prioq_links import absolute

_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 12

_read: dict[str, tuple[object, str]] = {}  # by path: its stamp when it was read, and its digest
_packed: dict[str, list[str]] = {}
_listed: dict[str, list[str]] = {}


def content(path: str, library: Any = None) -> str:
    return path and _remembered(absolute(path, library), True)


def of_image(image: bpy.types.Image) -> object:
    if image.packed_files:
        if image.name_full not in _packed:
            _packed[image.name_full] = [
                hashlib.sha256(each.packed_file.data).hexdigest() for each in image.packed_files
            ]
        return _packed[image.name_full]
    if image.source == "GENERATED":
        return None
    path = absolute(image.filepath, image.library)
    if image.source == "FILE":
        return content(path)
    if image.source == "TILED":
        tiles = _matching(re.sub("<UDIM>|<UVTILE>", "*", glob.escape(path)))
        return [(os.path.basename(each), content(each)) for each in tiles]
    return stamps_of_sequence(path)


def stamps_of_sequence(path: str) -> object:
    """Footage and caches are too large to read, so names, sizes, times and samples stand in."""
    folder, name = os.path.split(path)
    pattern = os.path.join(glob.escape(folder), re.sub(r"\d+", "*", glob.escape(name)))
    members = [(os.path.basename(each), _remembered(each, False)) for each in _matching(pattern)]
    return prioq_copy.place_of(path), members


def stamps_beside(path: str) -> object:
    """Those of a colour configuration, and of the tables in and below its folder."""
    pattern = os.path.join(glob.escape(os.path.dirname(path)), "*")
    beside = [*_matching(pattern), *_matching(os.path.join(pattern, "*"))]
    tables = (each for each in beside if re.search(r"\.(cube|spi\w+|3dl|c[sdlt][pfl])$", each))
    return content(path), [_remembered(each, False) for each in tables]


def changed_since_read() -> str:
    """A file that has. Blender may hold either version of it from then on."""
    return next((path for path, (stamp, _) in _read.items() if _stamp(path) != stamp), "")


def _matching(pattern: str) -> list[str]:
    if pattern not in _listed:
        _listed[pattern] = sorted(glob.glob(pattern))
    return _listed[pattern]


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        found = os.stat(path)
    except OSError:
        return None
    # Copies may share a file, and each new name for it would count as a change.
    return found.st_size, found.st_mtime_ns, 0 if prioq_copy.roots() else found.st_ctime_ns


def _remembered(path: str, by_content: bool) -> str:
    if path not in _read:
        stamp, total = _stamp(path), hashlib.sha256()
        if by_content and os.path.isfile(path):
            with open(path, "rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    total.update(block)
        elif stamp:  # no system's copy keeps the nanoseconds for certain
            size, written, _ = stamp
            total.update(ascii((size, written // 1000, _samples(path, size))).encode())
        _read[path] = stamp, total.hexdigest()
    return _read[path][1]


def _samples(path: str, size: int) -> list[bytes]:
    """Its start, middle and end, for a file that was replaced by one of the same size and time."""
    if not os.path.isfile(path):
        return []
    with open(path, "rb", buffering=0) as file:
        starts = (0, size // 2, max(size - _SAMPLE_BYTES, 0))
        return [file.read(_SAMPLE_BYTES) for start in starts if file.seek(start) == start]
