"""A folder that stands for another computer's disks, with each file at a path made from its own.

Relative paths between the files hold there as they are. resources/blender/prioq_copy.py does the
same sums for the full paths in a scene.
"""

import os
import re
from pathlib import PurePath, PureWindowsPath

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.paths import foreign_path, is_absolute

FOLDER = "prioq-copy"
_TOP, _NETWORK = "top", "net"  # for / and \\; a drive goes by its letter


def in_copy(root: str, original: str) -> str:
    """Where a file of the other computer lies in the copy."""
    path = foreign_path(original)
    if not isinstance(path, PureWindowsPath):
        start = [_TOP]
    elif path.drive.endswith(":"):
        start = [path.drive[-2].upper()]
    else:
        start = [_NETWORK, *filter(None, path.drive.split("\\"))]
    parts = [*start, *path.parts[bool(path.anchor) :]]
    is_plain = all(PurePath(part).name == part != ".." and "\0" not in part for part in parts)
    if not (is_plain and is_absolute(original)):
        raise BadInputError(f"{original[:300]} is not a path that this computer can keep.")
    return os.path.join(root, *parts)


def is_in_copy(root: str, path: str) -> bool:
    return bool(root) and path.startswith(root + os.sep)


def original_of(root: str, path: str) -> str:
    """The other computer's name for a path in the copy."""
    start, *parts = PurePath(path).relative_to(root).parts
    if start == _TOP:
        return "/" + "/".join(parts)
    return ("\\\\" if start == _NETWORK else f"{start}:\\") + "\\".join(parts)


def without_root(root: str, text: str, separator: str = os.sep) -> str:
    """A text whose paths in the copy are given as the other computer's, with / between names."""
    if root not in text:
        return text
    between = re.escape(separator)
    if separator != "/":
        text = re.sub(
            rf'(?<={re.escape(root)})[^"\n]*?(?=\\?"|\n|$)',
            lambda rest: rest[0].replace(separator, "/"),
            text,
        )
    starts = {_TOP: "/", _NETWORK: "//"}
    return re.sub(
        rf"{re.escape(root)}(?:/|{between})({_TOP}|{_NETWORK}|[A-Z])\b/?",
        lambda found: starts.get(found[1], f"{found[1]}:/"),
        text,
    )
