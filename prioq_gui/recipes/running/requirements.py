"""What a task needs of the disks, and noticing when some of it is not there."""

import contextlib
import errno
import os
import stat
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.copies import FOLDER
from prioq_gui.common.drives import drives_among, is_connected
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.records import Absence, Passenger, Source, Stop

_LEAST_SECONDS_BETWEEN_LOOKS = 0.05
_MOST_SECONDS_BETWEEN_LOOKS = 0.5
_LOOKING_DUTY = 0.01
_LOST_CONNECTION = (errno.ENOTCONN, errno.ESTALE, errno.EHOSTDOWN, errno.ECONNABORTED)


class AbsentError(PrioQError):
    def __init__(self, absence: Absence) -> None:
        super().__init__(absence.sentence)
        self.absence = absence


@dataclass(frozen=True)
class Requirements:
    drives: Sequence[str] = ()
    folders: Sequence[str] = ()
    reads: Sequence[str] = ()  # a renderer goes on without these, and says nothing
    inputs: Sequence[str] = ()  # a program fails without these, but may also move them itself

    def absence(self) -> Absence | None:
        """The first that is not there. It blocks while a drive does not answer."""
        return self.first_absent([*self.inputs, *self.folders, *self.reads])

    def first_absent(self, paths: Sequence[str]) -> Absence | None:
        # The drives come last, or one that goes just now would pass for a missing file.
        reads = set(self.reads)
        missing = next((path for path in paths if is_missing(path, path in reads)), None)
        for drive in self.drives:
            if not is_connected(drive):
                return Absence(path=drive, kind="drive")
        return Absence(path=missing, kind="file") if missing else None


def requirements_of(source: Source, stop: Stop, arrived: Sequence[Passenger]) -> Requirements:
    """A frame that is missing from its folder is the recipe's to name, or to go on without."""
    inputs, folders, reads = [], list(stop.bases), []
    if arrived:
        folders += {os.path.dirname(each.path) for each in (arrived[0], arrived[-1])}
        inputs += [each.path for each in arrived[:1] if each.frame is None]
    if source.path and (stop.opens_source or not arrived):
        folders.append(os.path.dirname(source.path))
        if source.missing_reads is not None:
            reads = sorted(set(source.reads).difference(source.missing_reads))
        if source.kind != "sequence" and not source.facts.get("snapshot"):
            inputs.append(source.path)
    if not needs_inputs(stop):
        inputs, folders = [*folders[len(stop.bases) :], *inputs], list(stop.bases)
    return Requirements(stop.drives, list(dict.fromkeys(folders)), reads, inputs)


def needs_inputs(stop: Stop) -> bool:
    """A notice or a command may well be about files that the stop before has moved away."""
    return bool(stop.output) or not stop.hands_on


def is_missing(path: str, or_empty: bool = False) -> bool:
    """A failed copy leaves an empty file, which is as bad for a texture as none."""
    checkpoint(path)
    try:
        found = os.stat(path)
    except PermissionError:  # which has a sentence of its own
        return False
    except OSError:
        return True
    return or_empty and stat.S_ISREG(found.st_mode) and not found.st_size


@dataclass
class AbsenceWatch:
    """Looks all through a task, since a drive can be back before the frame that it spoiled ends."""

    needed: Requirements
    spoiler: Absence | None = None  # nothing that the task makes from then on can be trusted
    missed_input: Absence | None = None
    _stamps: dict[str, tuple[int, int]] = field(default_factory=dict)
    _pinned: dict[str, os.stat_result] = field(default_factory=dict)

    def start(self) -> None:
        self.check(thoroughly=True)
        threading.Thread(target=self._keep_looking, daemon=True).start()

    def pin(self, folders: Mapping[Path, os.stat_result]) -> None:
        """A needed one of these counts as away even if another of its name has been made since."""
        needed = self.needed.folders
        self._pinned = {each: folders[Path(each)] for each in needed if Path(each) in folders}

    def check(self, thoroughly: bool = False) -> None:
        """Raise `AbsentError` if anything has been away since the start."""
        reads = self.needed.reads if thoroughly else ()
        self.spoiler = self.spoiler or self.needed.first_absent([*self.needed.folders, *reads])
        self.spoiler = self.spoiler or next(filter(None, map(self._moved_and_back, reads)), None)
        self.spoiler = self.spoiler or self._replaced_folder()
        if self.spoiler:
            raise AbsentError(self.spoiler)

    def cause_of_failure(self, error: Exception | None = None) -> Absence | None:
        if isinstance(error, OSError) and error.errno in _LOST_CONNECTION:
            for drive in drives_among(set(self.needed.drives), [str(error.filename or "")]):
                return Absence(path=drive, kind="drive")
        return self.spoiler or self.needed.absence() or self.missed_input

    def _replaced_folder(self) -> Absence | None:
        for path, pinned in self._pinned.items():
            with contextlib.suppress(OSError):
                if not os.path.samestat(os.stat(path), pinned):
                    return Absence(path=path, kind="file")
        return None

    def _moved_and_back(self, path: str) -> Absence | None:
        """Renaming a file changes its ctime and leaves its mtime, however quickly it is undone."""
        try:
            found = os.stat(path)
        except OSError:
            return None
        before, self._stamps[path] = self._stamps.get(path), (found.st_mtime_ns, found.st_ctime_ns)
        was_moved = before and before[0] == found.st_mtime_ns and before[1] != found.st_ctime_ns
        # In a copy, nothing is moved, and another link to the file changes its ctime too.
        was_moved = was_moved and FOLDER not in os.path.realpath(path)
        return Absence(path=path, kind="file") if was_moved else None

    def _keep_looking(self) -> None:
        one_in_each_folder = {os.path.dirname(path): path for path in self.needed.reads}
        paths = [*self.needed.folders, *one_in_each_folder.values()]
        while not self.spoiler:
            began = time.monotonic()
            found = self.needed.first_absent(paths)
            self.spoiler = self.spoiler or found
            for path in filter(is_missing, self.needed.inputs):
                self.missed_input = Absence(path=path, kind="file")
            rest = min((time.monotonic() - began) / _LOOKING_DUTY, _MOST_SECONDS_BETWEEN_LOOKS)
            time.sleep(max(rest, _LEAST_SECONDS_BETWEEN_LOOKS))
