"""Points the open scene at files that have moved. It saves nothing."""

import fnmatch
import glob
import os
import re
from functools import partial
from itertools import takewhile

import bpy
import prioq_copy
from prioq_links import absolute, named_by
from prioq_reopen import reopen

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
    libraries = [absolute(each.filepath) for each in bpy.data.libraries]
    if any(_new_place(path, located) != path for path in libraries):
        reopen(partial(_library_place, located), prioq_copy.mend_links)
    for kind in KINDS:
        for block in getattr(bpy.data, kind):
            _mend(block, located)
    return [
        os.path.basename(path)
        for path in bpy.utils.blend_paths(absolute=True)
        if _is_missing(path) and _namesakes(path, located)
    ]


def _library_place(located: list[str], typed: str, file: str) -> str:
    return _new_place(named_by(file, typed), located)


def _mend(block: bpy.types.ID, located: list[str]) -> None:
    path = absolute(block.filepath, block.library)
    if block.filepath and (found := _new_place(path, located)) != path:
        block.filepath = found


def _new_place(path: str, located: list[str]) -> str:
    """The same path, unless the file is missing and one of these is likelier than the rest."""
    if not _is_missing(path):
        return path
    folders = {os.path.dirname(each) for each in _namesakes(path, located)}
    alike = {folder: _shared_ending(folder, os.path.dirname(path)) for folder in folders}
    best = [folder for folder in folders if alike[folder] == max(alike.values())]
    return os.path.join(best[0], os.path.basename(path)) if len(best) == 1 else path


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
