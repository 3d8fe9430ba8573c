"""Giving finished files their real names: whole or not at all, and never over another's."""

import contextlib
import errno
import filecmp
import os
import shutil
import sys
import time
from collections.abc import Iterator
from functools import partial
from itertools import count, islice, takewhile
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from prioq_gui.common.drives import drives_among
from prioq_gui.common.files import hide, patiently, remove_folder, rename_new
from prioq_gui.common.versioned_names import file_versions, folder_versions
from prioq_gui.engine.durable import flush_file, flush_folder
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.file_types import IMAGES, extension_of
from prioq_gui.recipes.media.quality import quality_of
from prioq_gui.recipes.planning.planner import is_occupied
from prioq_gui.recipes.running import watch_marks
from prioq_gui.recipes.running.existing import ExistingFiles, Mismatch
from prioq_gui.recipes.running.requirements import AbsenceWatch, AbsentError
from prioq_gui.recipes.running.subprocesses import write_log

_RECEIPT_POLL_SECONDS = 0.005
_OWN_VERSIONS = 10_000
_SCRATCH = ".prioq-"
_OLD_FRAMES = (
    "Some frames in {} do not match this job, so they are made again. The names of the old ones "
    'now end in ".old", and the log says how each differs.'
)


class _Tell(Protocol):
    def __call__(self, *news: task_messages.News, flush: bool = False) -> None: ...


class Placer:
    def __init__(
        self,
        order: task_messages.TaskOrder,
        tell: _Tell,
        existing: ExistingFiles,
        watch: AbsenceWatch,
    ) -> None:
        self._watch = watch
        self._last_checked: int | None = None  # the frame whose files are being placed
        self._existing = existing
        self._not_kept: dict[str, str] = {}  # why, by path
        self._order = order
        self._tell = tell
        self._owned = {passenger.path: passenger for passenger in order.owned}
        self._scratches = count(1)
        self._announced = 0

    @contextlib.contextmanager
    def scratch(self, folder: Path | str) -> Iterator[Path]:
        """A hidden folder inside `folder`, which is removed however the task ends."""
        name = f"{_SCRATCH}{self._order.tag}-{os.getpid()}-{next(self._scratches)}"
        path = Path(folder, name)
        if not path.is_relative_to(self._order.folder):
            check_still_within(self._order.within, [str(path)])
        self._tell(task_messages.Scratch(str(path)))
        self.make_folder(path)
        try:
            yield path
        finally:
            has_vanished = not os.path.isdir(path)
            remove_folder(path)
            if has_vanished and not self._watch.cause_of_failure():
                remedy = "If files are missing, retry the job, which makes only those."
                self._tell(task_messages.Warned(f"{folder} vanished while the job ran. {remedy}"))

    @contextlib.contextmanager
    def render_scratch(self, folder: Path | str) -> Iterator[Path]:
        """Like `scratch`, but never on a drive that can go away.

        Renderers make any folder that they miss, and would make it under the bare mount point.
        """
        with self.scratch(folder) as beside:
            if drives_among(set(self._watch.needed.drives), [os.path.realpath(folder)]):
                with self.scratch(self._order.folder) as local:
                    yield local
                return
            above = {each: os.stat(each) for each in beside.parents}
            self._watch.pin(above)
            try:
                yield beside
            finally:
                _remove_if_made_again(beside, above)

    def make_folder(self, folder: Path | str) -> None:
        """With its parents, but none that was there when the job was planned."""
        self._watch.check()
        missing = [
            *takewhile(lambda each: not each.exists(), [Path(folder), *Path(folder).parents])
        ]
        if not {*map(Path, self._watch.needed.folders)}.isdisjoint(missing):
            self._watch.check()
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(missing[-1]))
        try:
            for each in reversed(missing):
                each.mkdir(exist_ok=True)
                if each.name.startswith(_SCRATCH):
                    hide(each)
                with contextlib.suppress(PermissionError):  # a drop box cannot be opened
                    if not each.name.startswith(_SCRATCH):
                        flush_folder(each.parent)
            if missing:
                self._watch.check()
        except AbsentError:  # the drive went just now, so these may be under its mount point
            for each in missing:
                with contextlib.suppress(OSError):
                    each.rmdir()
            raise

    def own(self, passengers: list[Passenger]) -> None:
        self._owned |= {passenger.path: passenger for passenger in passengers}

    def will_replace(self, path: str) -> bool:
        is_wanted = self._is_ours(path) or self._order.existing == "replace"
        return is_wanted and os.path.isfile(path) and is_occupied(path)

    def check_nothing_was_away(self, frame: int | None) -> None:
        """Raise `AbsentError` if something that this frame is made from has been away."""
        self._watch.check(thoroughly=frame is None or frame != self._last_checked)
        self._last_checked = frame

    def keep(
        self,
        path: str,
        frame: int | None = None,
        *,
        extra: bool = False,
        mismatch: Mismatch = lambda _: "",
    ) -> bool:
        """If the job keeps existing files, and a sound one matches it, count that one as made."""
        return bool(self._kept(path, frame, extra, mismatch))

    def _kept(
        self, path: str, frame: int | None, extra: bool, mismatch: Mismatch, is_copy: bool = False
    ) -> str:
        """The file that is kept for `path`, which may be one of its versions, or nothing."""
        if self._order.existing != "keep" or path in self._not_kept:
            return ""
        names = takewhile(is_occupied, file_versions(path)) if frame is None else [path]
        for name in filter(is_occupied, names):
            if name in self._owned:
                break
            check_still_within(self._order.within, [name])
            if not os.path.isfile(name):
                continue
            is_damaged = self._existing.is_damaged(name)
            why = "" if is_damaged else mismatch(name)
            self._watch.check()  # a file is not set aside because its drive was away
            if is_damaged:
                sentence = f"{os.path.basename(name)} was damaged, so it is made again."
                aside = _set_aside(name, "damaged")
                self._tell(task_messages.Warned(f"{sentence} The old one is {aside}."))
                break
            why = why or ("" if is_copy else self._existing.outdated(name, frame))
            if not why:
                passenger = replace(describe_file(name, name, frame, extra), kept=True)
                self._tell(task_messages.Made(passenger, time.time()))
                return name
            if frame is not None:  # a frame's name is its place in the sequence, so it must be free
                _set_aside(name, "old")
                self._tell(task_messages.Warned(_OLD_FRAMES.format(os.path.dirname(name))))
                write_log(f"{name} is not kept, as {why}.")
            self._not_kept.setdefault(path, why)
        return ""

    def place(
        self,
        made: Path,
        target: str,
        frame: int | None = None,
        *,
        extra: bool = False,
        may_replace: bool = True,
    ) -> str:
        """Move a checked file to `target`, or beside it if that is another's. Returns where."""
        self.check_nothing_was_away(frame)
        unlike = partial(_other_picture if may_replace else _other_bytes, made)
        if kept := self._kept(target, frame, extra, unlike, is_copy=not may_replace):
            return kept
        check_still_within(self._order.within, [target])
        folder = os.path.dirname(target)
        self.make_folder(folder)
        if not self._is_one_rename(made, folder):
            with self.scratch(folder) as nearby:
                moved = Path(shutil.move(made, nearby / made.name))
                return self.place(moved, target, frame, extra=extra, may_replace=may_replace)
        _flush(made)
        replacing = may_replace and self._order.existing == "replace"
        for path in file_versions(target):
            is_empty = os.path.lexists(path) and not is_occupied(path)
            overwrite = self._is_ours(path) or is_empty or (replacing and not os.path.isdir(path))
            if overwrite or not os.path.lexists(path):
                passenger = describe_file(made, path, frame, extra)
                self._announce([passenger])
                watch_marks.mark(passenger, self._order.watched)
                with contextlib.suppress(FileExistsError):
                    patiently(os.replace if overwrite else rename_new, made, path)
                    break
        flush_folder(folder)
        if path != target and path not in self._owned:
            self._tell(task_messages.Warned(_moved_aside(target, path, self._why_not(target))))
        self._tell(task_messages.Made(describe_file(path, path, frame, extra), time.time()))
        return path

    def place_folder(self, made: Path, target: str, frames: dict[str, int | None]) -> list[str]:
        """Rename a folder of the files in `frames`, so that all appear at once. Returns where."""
        ours = {os.path.dirname(path) for path in self._owned}
        versions = islice(folder_versions(target), _OWN_VERSIONS if ours else 0)
        if earlier := next(filter(ours.__contains__, versions), None):  # so it is refreshed
            return [
                self.place(made / name, os.path.join(earlier, name), frame, may_replace=False)
                for name, frame in frames.items()
            ]
        self.check_nothing_was_away(None)
        for name in frames:
            _flush(made / name)
        flush_folder(made)
        folder = next(name for name in folder_versions(target) if not os.path.lexists(name))
        passengers = [
            describe_file(made / name, os.path.join(folder, name), frame, False)
            for name, frame in frames.items()
        ]
        self._announce(passengers)
        for each in passengers:
            watch_marks.mark(
                replace(each, path=str(made / Path(each.path).name)), self._order.watched
            )
        patiently(os.rename, made, folder)
        flush_folder(Path(folder).parent)
        if folder != target:
            self._tell(task_messages.Warned(_moved_aside(target, folder)))
        self._tell(*(task_messages.Made(each, time.time()) for each in passengers))
        return [each.path for each in passengers]

    def _why_not(self, target: str) -> str | None:
        if any(each.path == target for each in self._order.stop.earlier):
            return "it is from before the job was edited"
        return self._not_kept.get(target)

    def _is_one_rename(self, made: Path, folder: str) -> bool:
        """Two mounts of one disk share its number, and still nothing is renamed between them."""
        drives = set(self._watch.needed.drives)
        here, there = (drives_among(drives, [os.path.realpath(each)]) for each in (made, folder))
        return here == there and made.stat().st_dev == os.stat(folder).st_dev

    def _announce(self, passengers: list[Passenger]) -> None:
        """Tell the queue what is about to be placed. On a worker, wait for its receipt.

        A worker that the queue has given up for lost gets none, so it places nothing.
        """
        self._tell(*(task_messages.Placing(each, time.time()) for each in passengers), flush=True)
        self._wait_for_receipts(len(passengers))

    def fetch(self, paths: list[str]) -> None:
        """On a worker without a shared drive, have the files of a known frame brought."""
        if self._order.is_in_copy and not all(map(os.path.exists, paths)):
            self._tell(task_messages.Wanted(paths))
            self._wait_for_receipts(1)

    def _wait_for_receipts(self, count: int) -> None:
        self._announced += count
        while (receipt := self._order.receipt_file) and os.path.getsize(receipt) < self._announced:
            time.sleep(_RECEIPT_POLL_SECONDS)

    def _is_ours(self, path: str) -> bool:
        ours = self._owned.get(path)
        if ours is None or ours.kept or not os.path.isfile(path):
            return False
        return ours.is_still(os.stat(path))


def _remove_if_made_again(scratch: Path, above: dict[Path, os.stat_result]) -> None:
    """If a folder above it was renamed, the renderer has made empty ones under the old names."""
    with contextlib.suppress(OSError):
        for folder in takewhile(lambda each: not os.path.samestat(each.stat(), above[each]), above):
            remove_folder(scratch)
            folder.rmdir()


def _moved_aside(wanted: str, chosen: str, mismatch: str | None = None) -> str:
    why = f", but {mismatch}" if mismatch else ""
    return f"{wanted} is there already{why}, so the new one is {os.path.basename(chosen)}."


def _set_aside(path: str, ending: str) -> str:
    aside = next(name for name in file_versions(f"{path}.{ending}") if not os.path.lexists(name))
    patiently(os.rename, path, aside)
    return aside


def _other_bytes(made: Path, path: str) -> str:
    return "" if filecmp.cmp(made, path, shallow=False) else "it is not a copy of this job's"


def _other_picture(made: Path, path: str) -> str:
    if extension_of(path) not in IMAGES:
        return ""
    new, old = quality_of(str(made)), quality_of(path)
    return new.mismatch(old) if new and old else ""


def describe_file(file: Path | str, path: str, frame: int | None, extra: bool) -> Passenger:
    found = os.stat(file)
    return Passenger(
        path=path, size=found.st_size, mtime_ns=found.st_mtime_ns, frame=frame, extra=extra
    )


def _flush(path: Path) -> None:
    def flush() -> None:
        with path.open("r+b" if sys.platform == "win32" else "rb") as file:
            flush_file(file.fileno())

    patiently(flush)
