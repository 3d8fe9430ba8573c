"""Points a scene that lies in a copy of another computer's files at that copy. It saves nothing.

prioq_gui/common/copies.py lays the copy out: /a/b is at prioq-copy/top/a/b, a drive goes by its
letter, and a network share is under prioq-copy/net.
"""

import functools
import glob
import os
import re
from collections.abc import Iterator
from pathlib import PurePath

import bpy
from prioq_links import Link, absolute, links, named_by
from prioq_reopen import reopen

_FOLDER, _TOP, _NETWORK = "prioq-copy", "top", "net"
_IS_START = re.compile(rf"{_TOP}|{_NETWORK}|[A-Z]").fullmatch
_ON_A_DRIVE = re.compile(r"(?:\\\\[?.]\\)?([A-Za-z]):[/\\](.*)", re.DOTALL)


def roots() -> list[str]:
    """The copies that the open scene lies in, the deepest first. A copy may be copied again."""
    return _roots_of(bpy.data.filepath)


@functools.cache
def _roots_of(file: str) -> list[str]:
    return [
        str(folder.parent)
        for folder in PurePath(file).parents
        if folder.parent.name == _FOLDER and _IS_START(folder.name)
    ]


def place_of(path: str) -> list[str]:
    """Names a file alike at its original place and in any copy."""
    root = next(iter(roots()), "")
    return _names_in(root, path) or _names_of_full(path) or [path]


def mend() -> str:
    """Why the scene must not be rendered from its copy, or nothing. It may open the scene again."""
    if not roots():
        return ""
    if outside := _libraries_outside():
        try:
            if not reopen(_target, mend_links):
                return _refusal(outside[0])
        except ValueError as error:
            return _refusal(str(error))
    unmended = _libraries_outside() or mend_links() or _strays()
    return _refusal(unmended[0]) if unmended else ""


def mend_links() -> list[str]:
    """Mends all but the libraries. Returns the paths that it could not."""
    if not roots():
        return []
    return [link.read() for link in list(links()) if not _mend(link)]


def weak_references() -> set[str]:
    """The files that data was once appended from. Blender lists them, but never reads them."""
    kinds = (each.identifier for each in bpy.data.bl_rna.properties if each.type == "COLLECTION")
    found = {
        absolute(reference.filepath, library)
        for kind in kinds
        for block in getattr(bpy.data, kind)
        if (reference := getattr(block, "library_weak_reference", None))
        for library in (block.library, None)
    }
    return found - {absolute(library.filepath) for library in bpy.data.libraries}


def is_blenders_own(path: str) -> bool:
    own = os.path.realpath(bpy.utils.system_resource("DATAFILES"))
    return os.path.realpath(path).startswith(own + os.sep)


def _walked(start: list[str], path: str) -> list[str]:
    """As on the original's disks, `..` leads nowhere from the top, a drive or a share."""
    names = list(start)
    for name in re.split(r"[/\\]", path):
        if name == "..":
            del names[max(len(names) - 1, 3 if names[0] == _NETWORK else 1) :]
        elif name not in ("", "."):
            names.append(name)
    return names


def _names_of_full(path: str) -> list[str]:
    """Its place in a copy, or nothing if it is not a full path of any system."""
    if found := _ON_A_DRIVE.fullmatch(path):
        return _walked([found[1].upper()], found[2])
    if path.startswith("\\\\"):
        return _walked([_NETWORK], path)
    return _walked([_TOP], path) if path.startswith(("/", "\\")) else []


def _names_in(root: str, path: str) -> list[str]:
    """The names that lead from a copy's folder to this path, or nothing if it lies outside."""
    if not (root and PurePath(path).is_relative_to(root)):
        return []
    names = list(PurePath(path).relative_to(root).parts)
    return names if names and _IS_START(names[0]) else []


def _exists(path: str) -> bool:
    return bool(glob.glob(re.sub("<UDIM>|<UVTILE>", "*", glob.escape(path))))


def _matters(outside: str, inside: str) -> bool:
    return _exists(inside) or _exists(outside)


def _refusal(path: str) -> str:
    name = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
    return (
        f"The scene names {name} by a path that cannot be pointed at its copy. In Blender, use "
        "File > External Data > Make Paths Relative, save, and add the scene again."
    )


def is_outside(path: str) -> bool:
    return bool(roots()) and not (_names_in(roots()[0], path) or is_blenders_own(path))


def _libraries_outside() -> list[str]:
    read = (each for each in bpy.data.libraries if not getattr(each, "is_archive", False))
    paths = (absolute(each.filepath) for each in read if not each.packed_file)
    return list(filter(is_outside, paths))


def _mend(link: Link) -> bool:
    if not (typed := link.read()):
        return True
    target = _target(typed, absolute(link.library.filepath) if link.library else bpy.data.filepath)
    if target in (typed, absolute(typed, link.library)):
        return True
    link.write(target + os.sep * typed.endswith(("/", "\\")))
    if link.read().rstrip(os.sep) == target:
        return True
    link.write(typed)  # it was too long for Blender to hold
    return not _matters(typed, target)


def _strays() -> list[str]:
    """The paths that Blender still has outside the copy, of kinds that are unknown here."""
    paths = map(os.path.normpath, filter(_names_of_full, bpy.utils.blend_paths(absolute=True)))
    outside = set(filter(is_outside, paths))
    # A sound strip keeps the path that it was added from, but plays its sound's.
    heard = (*bpy.path.extensions_audio, *bpy.path.extensions_movie) if bpy.data.sounds else ()
    return [
        path
        for path in sorted(outside and outside - weak_references())
        if not path.lower().endswith(heard) and _matters(path, _in_copy(path))
    ]


def _target(typed: str, file: str) -> str:
    """Where a path that this file has should lead. If no place has it, where the copy would."""
    first, *others = _places(typed, file)
    return next(filter(_exists, [first, *others]), first) if others else first


def _places(typed: str, file: str) -> Iterator[str]:
    root, folder = roots()[0], os.path.dirname(file)
    here = named_by(file, typed)
    if typed.startswith("//"):
        start = _names_in(root, folder)  # none in one of Blender's own libraries
        yield os.path.join(root, *_walked(start, typed)) if start else here
        if typed[2:3].isalnum():  # Blender may have turned the slashes of \\server\share
            yield os.path.join(root, *_walked([_NETWORK], typed))
    elif (names := _names_of_full(typed)) and not _names_in(root, here):
        yield _in_copy(typed)
        if len(names[0]) == 1:  # Blender on Linux and macOS takes C:\ for /c/
            yield os.path.join(root, _TOP, names[0].lower(), *names[1:])
    else:
        yield typed
        return
    _, is_shipped, rest = typed.replace("\\", "/").rpartition("/datafiles/")
    own = os.path.normpath(os.path.join(bpy.utils.system_resource("DATAFILES"), rest))
    yield from filter(is_blenders_own, [own, here] if is_shipped else [here])


def _in_copy(full: str) -> str:
    (root, *outer), names = roots(), _names_of_full(full)
    # The scene may have been saved inside the inner copy, before that was copied again.
    inner = (path for each in outer if _names_in(root, path := os.path.join(each, *names)))
    return next(inner, os.path.join(root, *names))
