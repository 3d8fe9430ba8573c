"""Digests of the files that a frame is made from. Each file is read once."""

import glob
import hashlib
import os
import re
from typing import Any

import bpy

_BLOCK_BYTES = 1 << 20

_read: dict[str, tuple[object, str]] = {}  # by path: its stamp when it was read, and its digest
_packed: dict[str, list[str]] = {}
_listed: dict[str, list[str]] = {}


def content(path: str, library: Any = None) -> str:
    return path and _remembered(os.path.normpath(bpy.path.abspath(path, library=library)), True)


def of_image(image: bpy.types.Image) -> object:
    if image.packed_files:
        if image.name_full not in _packed:
            _packed[image.name_full] = [
                hashlib.sha256(each.packed_file.data).hexdigest() for each in image.packed_files
            ]
        return _packed[image.name_full]
    if image.source == "GENERATED":
        return None
    path = os.path.normpath(bpy.path.abspath(image.filepath, library=image.library))
    if image.source == "FILE":
        return content(path)
    if image.source == "TILED":
        tiles = _matching(re.sub("<UDIM>|<UVTILE>", "*", glob.escape(path)))
        return [(os.path.basename(each), content(each)) for each in tiles]
    return stamps_of_sequence(path)


def stamps_of_sequence(path: str) -> object:
    """Footage and caches are too large to read, so their names, sizes and times stand for them."""
    folder, name = os.path.split(path)
    pattern = os.path.join(glob.escape(folder), re.sub(r"\d+", "*", glob.escape(name)))
    return path, [(each, _remembered(each, False)) for each in _matching(pattern)]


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


def _stamp(path: str) -> object:
    try:
        found = os.stat(path)
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _remembered(path: str, by_content: bool) -> str:
    if path not in _read:
        stamp, total = _stamp(path), hashlib.sha256()
        if by_content and os.path.isfile(path):
            with open(path, "rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    total.update(block)
        else:
            total.update(ascii(stamp).encode())
        _read[path] = stamp, total.hexdigest()
    return _read[path][1]
