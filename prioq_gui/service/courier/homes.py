"""Where on the guest's computer a result may be put. It blocks on the disk."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import PurePath

from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.files import patiently, rename_new
from prioq_gui.common.versioned_names import file_versions, sequence_versions
from prioq_gui.engine.durable import flush_folder
from prioq_gui.recipes.media.sequences import names_in
from prioq_gui.recipes.planning.planner import is_occupied

_NUMBER = re.compile(r"#+(?!.*#)")


def is_allowed(path: str, folders: Iterable[str]) -> bool:
    """Whether it is plainly in one of these, and not hidden there as settings and keys are."""
    if "\0" in path or not os.path.isabs(path) or os.path.normpath(path) != path:
        return False
    inside = (PurePath(path).relative_to(e) for e in folders if PurePath(path).is_relative_to(e))
    return any(each.parts and not any(name[0] == "." for name in each.parts) for each in inside)


def names_for(path: str, is_frame: bool) -> Iterator[str]:
    """The path itself, and then its versions."""
    if not is_frame:
        return file_versions(path)
    folder, name = os.path.split(path)
    return (os.path.join(each, name) for each in sequence_versions(folder))


def taken_from(output: str, frames: Iterable[int]) -> list[str]:
    """An output and its versions, as far as this computer has files of those names."""
    folder, name = os.path.split(output)
    checkpoint(folder)
    if not (number := _NUMBER.search(name)):
        return [*takewhile(is_occupied, file_versions(output))]
    head, pad, tail = name[: number.start()], len(number[0]), name[number.end() :]
    names = {f"{head}{frame:0{pad + (frame < 0)}d}{tail}" for frame in frames}

    def has_any(pattern: str) -> bool:
        there = os.path.dirname(pattern)
        return any(is_occupied(os.path.join(there, e)) for e in names.intersection(names_in(there)))

    return [*takewhile(has_any, names_for(output, is_frame=True))]


def put(file: str, target: str, replacing: bool) -> bool:
    """Give a file its name. False if that is taken, unless it is to be replaced."""
    os.makedirs(folder := os.path.dirname(target), exist_ok=True)
    try:
        patiently(os.replace if replacing else rename_new, file, target)
    except FileExistsError:
        return False
    flush_folder(folder)
    return True
