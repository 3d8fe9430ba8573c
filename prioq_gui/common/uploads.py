"""Where a host keeps what guests send, and what it makes of that.

Each guest has a folder. In it, each parcel is a copy of one file with all that it needs, and never
changes. One more copy takes the results of all the guest's jobs.
"""

import hashlib
import os
import re
from pathlib import Path

from prioq_gui.common.copies import FOLDER, in_copy, original_of, without_root
from prioq_gui.common.errors import BadInputError

_UPLOADS, _RESULTS, _PARCEL = "uploads", "results", "[0-9a-f]{32}"
_INSIDE = rf"([/\\]+)[0-9a-f]{{16}}[/\\]+(?:{_RESULTS}|{_PARCEL})[/\\]+{FOLDER}"
_ROOT = re.compile(rf".*?[/\\]{_UPLOADS}{_INSIDE}(?=[/\\].)", re.DOTALL)


def uploads_folder(data: Path) -> str:
    return os.path.normpath(data / _UPLOADS)


def guests_folder(data: Path, guest: str) -> str:
    key = hashlib.sha256(guest.casefold().encode()).hexdigest()[:16]
    return os.path.join(uploads_folder(data), key)


def is_parcel(name: str) -> bool:
    return bool(re.fullmatch(_PARCEL, name))


def parcel_root(folder: str, parcel: str) -> str:
    if not is_parcel(parcel):
        raise BadInputError("That is not the name of a parcel of files.")
    return os.path.join(folder, parcel, FOLDER)


def results_root(folder: str) -> str:
    return os.path.join(folder, _RESULTS, FOLDER)


def root_of(path: str) -> str:
    """The copy that this path lies in, or nothing."""
    found = _ROOT.match(path) if FOLDER in path else None
    return found[0] if found else ""


def folder_of(path: str) -> str:
    """The guest's folder that this path lies in, or nothing."""
    return os.path.dirname(os.path.dirname(root_of(path)))


def parcel_of(path: str) -> str:
    return os.path.basename(os.path.dirname(root_of(path)))


def at_home(path: str) -> str:
    """The guest's own name for a path in a copy. Any other path stays as it is."""
    return original_of(root, path) if (root := root_of(path)) else path


def among_results(folder: str, original: str) -> str:
    return in_copy(results_root(folder), original)


def as_guests_see(uploads: str, text: str) -> str:
    """The text with each path in a copy as the guest's own. `uploads` is spelled as in the text."""
    if uploads in text:
        roots = {found[0]: found[1] for found in re.finditer(re.escape(uploads) + _INSIDE, text)}
        for root, separator in roots.items():
            text = without_root(root, text, separator)
    return text
