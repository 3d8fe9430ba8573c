"""Lets a copy of a scene go by its original's file name.

Caches, stamps, path templates and scripts all read that name, so a copy would render differently.
"""

import ctypes
import os

import bpy
import prioq_scene as shared

SENT_AS = "prioq_sent_as"  # the add-on notes here the names of a copy and of its original
_PATH_BYTES = 1024
_FURTHEST_OFFSET = 64

_opened: list[str] = []


def original_name() -> str:
    """The note counts only while the copy has the name that the add-on gave it."""
    name = os.path.basename(bpy.data.filepath)
    notes = (scene.get(SENT_AS) for scene in bpy.data.scenes if not scene.library)
    return next((note["original"] for note in notes if note and note["copy"] == name), name)


def go_by(name: str) -> bool:
    _opened.append(bpy.data.filepath)
    return move_to(os.path.join(os.path.dirname(bpy.data.filepath), os.path.basename(name)))


def opened_file() -> str:
    """The file that the scene was read from, whichever name it goes by."""
    return _opened[0] if _opened else bpy.data.filepath


def move_to(path: str) -> bool:
    """Whether it worked. Only saving would set the path, so it is changed in Blender's memory."""
    old, new = (each.encode(errors="surrogateescape") + b"\0" for each in (bpy.data.filepath, path))
    start = bpy.data.as_pointer()
    offset = ctypes.string_at(start, _FURTHEST_OFFSET + len(old)).find(old)
    if offset >= 0 and len(new) <= _PATH_BYTES:
        ctypes.memmove(start + offset, new, len(new))
    return bpy.data.filepath == path


@bpy.app.handlers.persistent
def go_by_ordered_name(*_: object) -> None:
    if not go_by(shared.read_orders()["known_as"]):
        shared.say(
            warning="This Blender renders the scene's copy under another name, so caches and "
            "stamps that go by the file's name may be wrong."
        )
