"""The version numbers in a file's path, as in `sh010/v003/sh010_v003.blend`."""

import os
import re

from prioq_gui.common.uploads import at_home, folder_of

VERSION_MARK = r"(?:(?<![A-Za-z])(?i:v|ver[._ -]?|version[._ -]?|rev)|(?<=[a-z])V)"
_VERSION = re.compile(VERSION_MARK + r"([0-9]{1,18})(?:\.([0-9]{1,2})(?![0-9]))?")


def split_versions(path: str) -> tuple[str, list[tuple[int, int]]]:
    """The path without its version numbers, and those numbers, from its folders and its name."""
    stem, extension = os.path.splitext(path)
    versions = [(int(found[1]), int(found[2] or 0)) for found in _VERSION.finditer(stem)]
    return _VERSION.sub("\0", stem) + extension.lower(), versions


def shot_of(path: str) -> str:
    """The same for all versions of a file, also those that one guest sent in several parcels."""
    return split_versions(folder_of(path) + at_home(path))[0].replace("\0", "*")


def version_in(path: str) -> str:
    """The last in its name, as it is spelled there, such as "v003"."""
    return "".join([found[0] for found in _VERSION.finditer(os.path.basename(path))][-1:])


def highest_version_beside(path: str) -> str:
    """The file of the same name with the highest version in its folder, if that is another."""
    folder, own = os.path.split(path)
    shape, version = split_versions(own)
    if not version:
        return ""
    names = ((name, *split_versions(name)) for name in os.listdir(folder))
    higher = [(its, name) for name, like, its in names if like == shape and its > version]
    return os.path.join(folder, max(higher)[1]) if higher else ""
