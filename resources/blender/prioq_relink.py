"""Points the open scene at files that have moved. It saves nothing."""

import fnmatch
import glob
import os
import re
from itertools import takewhile

import bpy
import prioq_copy

KINDS = ("images", "movieclips", "sounds", "fonts", "cache_files", "volumes")


def relink(located: list[str]) -> str:
    """Returns why the scene cannot be rendered, or nothing."""
    if refusal := prioq_copy.mend():
        return refusal
    if located and (lost := _find_among(located)):
        return (
            f"The scene still looks for {lost[0]} in its old place. In Blender, use File > "
            "External Data > Find Missing Files, save, and update the job."
        )
    return ""


def _find_among(located: list[str]) -> list[str]:
    """Returns the names of those among these files that the scene still cannot find."""
    tried = set()
    while libraries := set(bpy.data.libraries.keys()) - tried:  # one may bring further ones
        tried.add(name := libraries.pop())
        if name in bpy.data.libraries and _mend(library := bpy.data.libraries[name], located):
            library.reload()
    for kind in KINDS:
        for block in getattr(bpy.data, kind):
            _mend(block, located)
    return [
        os.path.basename(path)
        for path in bpy.utils.blend_paths(absolute=True)
        if _is_missing(path) and _namesakes(path, located)
    ]


def _mend(block: bpy.types.ID, located: list[str]) -> bool:
    path = os.path.normpath(bpy.path.abspath(block.filepath, library=block.library))
    if not block.filepath or not _is_missing(path):
        return False
    folders = {os.path.dirname(each) for each in _namesakes(path, located)}
    alike = {folder: _shared_ending(folder, os.path.dirname(path)) for folder in folders}
    best = [folder for folder in folders if alike[folder] == max(alike.values())]
    if len(best) == 1:
        block.filepath = os.path.join(best[0], os.path.basename(path))
    return len(best) == 1


def _pattern(path: str) -> str:
    return re.sub("<UDIM>|<UVTILE>", "*", glob.escape(path))


def _is_missing(path: str) -> bool:
    return not glob.glob(_pattern(os.path.normpath(path)))


def _namesakes(path: str, located: list[str]) -> list[str]:
    pattern = _pattern(os.path.basename(os.path.normpath(path)))
    return [each for each in located if fnmatch.fnmatch(os.path.basename(each), pattern)]


def _shared_ending(one: str, other: str) -> int:
    pairs = zip(one.split(os.sep)[::-1], other.split(os.sep)[::-1], strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
