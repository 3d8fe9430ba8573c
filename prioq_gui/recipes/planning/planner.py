"""Choosing, before a job is queued, where its files go."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Any

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import RouteStop
from prioq_gui.common.blocking_calls import checkpoint, nearest_existing
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.files import may_write_in
from prioq_gui.common.paths import foreign_path, is_absolute
from prioq_gui.common.uploads import among_results, at_home, folder_of, root_of
from prioq_gui.common.versioned_names import file_versions, sequence_versions
from prioq_gui.common.wording import counted, disk_is_full, size_text
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.media.file_types import extension_of
from prioq_gui.recipes.media.quality import Quality, qualities_apart
from prioq_gui.recipes.media.sequences import Pattern, names_in
from prioq_gui.recipes.planning.drives import refuse_bare_mount_point

_LEAST_FREE_BYTES = 1_000_000
_OWN_VERSIONS = 200
_DRAFT = "draft"


@dataclass(frozen=True, kw_only=True)
class Cargo:
    """What will arrive at the next stop, as far as it is known before anything has run."""

    path: str  # a file, or a pattern of frames
    stem: str  # what to call things made from it
    frames: list[int] = field(default_factory=list)
    width: int = 0
    height: int = 0
    fps: float = 0.0
    seconds: float = 0.0
    facts: dict[str, Any] = field(default_factory=dict)  # for the encoder: look, sound, movie
    made_in: str = ""  # if it is a delivered copy, the folder of the original

    @property
    def extension(self) -> str:
        return extension_of(self.path)

    @property
    def pixels(self) -> int:
        return self.width * self.height * max(len(self.frames), 1)

    @property
    def folder(self) -> str:
        """Where to put what is made from it, which is never among a client's deliveries."""
        return self.made_in or os.path.dirname(self.path)


def is_occupied(path: str) -> bool:
    """Whether someone's work is there. An empty file is only a crashed renderer's placeholder."""
    return os.path.lexists(path) and not (os.path.isfile(path) and os.path.getsize(path) == 0)


@dataclass(kw_only=True)
class Planner:
    request: JobRequest
    source: Source
    cargo: Cargo
    cwd: str
    now: datetime
    is_taken: Callable[[str], bool]
    access: GuestAccess | None = None
    drives_seen: Collection[str] = ()
    own: Collection[str] = ()  # outputs and files of the job that is edited, which it goes on with
    folders: list[str] = field(default_factory=list)  # checked for the stop that is being planned
    stops_ahead: list[RouteStop] = field(default_factory=list)  # after the one being planned
    branches: dict[int, Cargo] = field(default_factory=dict)  # by the stop that makes each
    camera: str = ""  # that the first stop renders through
    stop_name: str = ""
    preset: str = ""  # that the stop being planned has
    frames_flow: bool = False  # its cargo arrives frame by frame
    warnings: list[str] = field(default_factory=list)
    snapshot: str = ""
    stem: str = field(init=False)  # of the dropped file
    _claimed: set[str] = field(default_factory=set)
    _passed_over: list[str] = field(default_factory=list)  # why each version was passed over

    def __post_init__(self) -> None:
        self.stem = self.cargo.stem

    def absolute(self, path: str, start: str = "") -> str:
        return os.path.normpath(os.path.join(start or self.cwd, os.path.expanduser(path)))

    def folder(self, usual: str) -> str:
        """The folder given with `--output`, or else the usual one."""
        return self.absolute(self.request.output) if self.request.output else self.homeward(usual)

    def homeward(self, folder: str) -> str:
        """Where to write what belongs in a folder of the computer that sent the source."""
        if not (uploads := folder_of(folder)):
            return folder
        original = at_home(folder)
        return (self.access and self.access.on_host(original)) or among_results(uploads, original)

    def senders(self, path: str) -> str | None:
        """Likewise for a full path that the source or its sender names. None if it was not sent."""
        if not ((uploads := folder_of(self.source.path)) and is_absolute(path)):
            return None
        return self.homeward(among_results(uploads, at_home(path)))

    def claim_file(self, path: str) -> str:
        """The path to write, once the job's choice about existing files is applied."""
        if self.request.draft:
            path = os.path.join(*_for_a_draft(*os.path.split(path)))
        self.check_folder(os.path.dirname(path))
        for each in islice(file_versions(path), _OWN_VERSIONS if self.own else 0):
            if each in self.own and each not in self._claimed:
                self._claimed.add(each)
                return each
        chosen = next(each for each in file_versions(path) if not self._avoids(each, is_occupied))
        self._tell(path, chosen, int(is_occupied(path)))
        return chosen

    def claim_frames(
        self,
        pattern: Pattern,
        frames: Iterable[int],
        quality: Quality | None = None,
        extra: bool = False,
    ) -> Pattern:
        """Like `claim_file`; a new version of a sequence goes in a folder `v2` beside the old.

        Even a job that keeps existing frames passes over a folder whose frames lack this quality.
        The stop's `extra` sequences, which are claimed afterwards, then do so too.
        """
        if self.request.draft:
            folder, head = _for_a_draft(pattern.folder, pattern.head)
            pattern = replace(pattern, folder=folder, head=head)
        self.check_folder(pattern.folder)
        names = {pattern.name(frame) for frame in frames}

        def present(text: str) -> list[str]:
            folder = os.path.dirname(text)
            found = (os.path.join(folder, name) for name in names.intersection(names_in(folder)))
            return sorted(filter(is_occupied, found))

        for folder in islice(sequence_versions(pattern.folder), _OWN_VERSIONS if self.own else 0):
            text = (own := replace(pattern, folder=folder)).text
            if text not in self._claimed and self._may_go_on_with(text, present(text)):
                self._claimed.add(text)
                return own
        if not extra:
            self._passed_over = []
        folders = islice(sequence_versions(pattern.folder), len(self._passed_over), None)
        for chosen in (replace(pattern, folder=each) for each in folders):
            if quality and (why := self._shortfall_among(present(chosen.text), quality)):
                self._passed_over.append(why)
            elif not self._avoids(chosen.text, lambda text: len(present(text))):
                break
        if quality and self._passed_over:
            new = os.path.relpath(chosen.text, pattern.folder)
            self.warnings.append(f"{self._passed_over[0]}, so this goes to {new}.")
        wanted = chosen.text if self._passed_over else pattern.text
        self._tell(wanted, chosen.text, len(there := present(wanted)))
        if quality and self.request.existing == "keep" and self._is_older_than_scene(there):
            self.warnings.append(
                f"Some of them are older than the last save of {self.source.name}."
            )
        return chosen

    def _may_go_on_with(self, text: str, present: list[str]) -> bool:
        are_own = [path in self.own for path in present]
        is_free = all(are_own) or self.request.existing != "version"
        return is_free and (text in self.own or any(are_own))

    def _is_older_than_scene(self, paths: list[str]) -> bool:
        if self.cargo.path != self.source.path or self.cargo.frames:
            return False
        saved = os.path.getmtime(self.source.path)
        return any(os.path.exists(path) and os.path.getmtime(path) < saved for path in paths)

    def _shortfall_among(self, paths: list[str], quality: Quality) -> str:
        """The start of a sentence about the first of these frames that cannot be kept."""
        if self.request.existing != "keep" or not paths:
            return ""
        for path, found in zip(paths, qualities_apart(paths), strict=True):
            if found and (why := quality.mismatch(found)):
                return f"{os.path.basename(path)} cannot be kept, as {why}"
        return ""

    def _avoids(self, output: str, present: Callable[[str], int]) -> bool:
        if output in self._claimed or _same_file(output, self.source.path):
            return True
        if self._is_senders_source(output):
            return True
        return self.request.existing == "version" and (
            self.is_taken(output) or self._is_at_home(output) or bool(present(output))
        )

    def _is_senders_source(self, output: str) -> bool:
        return bool(root_of(output)) and at_home(output) == at_home(self.source.path)

    def _is_at_home(self, output: str) -> bool:
        taken = self.access.taken if self.access else ()
        return bool(taken and root_of(output)) and foreign_path(at_home(output)) in taken

    def _tell(self, wanted: str, chosen: str, present: int) -> None:
        name, folder = os.path.basename(wanted), os.path.dirname(wanted)
        what = name if present == 1 and "#" not in name else f"{counted(present, 'file')} of {name}"
        if chosen != wanted:
            is_there = present or self._is_at_home(wanted) or self._is_senders_source(wanted)
            why = f"{name} is there already" if is_there else f"Another job or stop writes {name}"
            self.warnings.append(f"{why}, so this goes to {os.path.relpath(chosen, folder)}.")
        elif present:
            fate = "replaced" if self.request.existing == "replace" else "kept"
            self.warnings.append(f"{what} in {folder} will be {fate}.")
        elif self.is_taken(wanted):
            self.warnings.append(f"Another job writes {name} too. The two will take turns.")
        self._claimed.add(chosen)

    def check_folder(self, folder: str) -> None:
        checkpoint(folder)
        if self.access is not None:
            self.access.check_writing(folder)
        if folder not in self.folders:
            refuse_bare_mount_point(folder, self.drives_seen)
            self.folders.append(folder)
        check_writable(folder)

    def check_room(self, folder: str, estimate: float) -> None:
        refuse_full_disk(folder)
        if (free := _free_bytes(folder)) < estimate:
            self.warnings.append(
                f"This may need about {size_text(estimate)}, and the disk of {folder} has "
                f"only {size_text(free)} free."
            )


def _for_a_draft(folder: str, name: str) -> tuple[str, str]:
    """A folder and a name that no final has."""
    inside = folder if os.path.basename(folder) == _DRAFT else os.path.join(folder, _DRAFT)
    return inside, f"{_DRAFT}_{name}"


def check_writable(folder: str) -> None:
    there = nearest_existing(folder)
    if not os.path.isdir(there):
        raise BadInputError(f"{there} is a file, so {folder} cannot be an output folder.")
    if not may_write_in(there):
        raise BadInputError(
            f"You may not write in {there}, so {folder} cannot be used. Choose another folder."
        )


def refuse_full_disk(folder: str) -> None:
    if _free_bytes(folder) < _LEAST_FREE_BYTES:
        raise BadInputError(disk_is_full(folder))


def _free_bytes(folder: str) -> int:
    return shutil.disk_usage(nearest_existing(folder)).free


def _same_file(one: str, other: str) -> bool:
    (folder, name), (other_folder, other_name) = os.path.split(one), os.path.split(other)
    if os.path.exists(one) and os.path.exists(other):
        return os.path.samefile(one, other)
    return name == other_name and os.path.realpath(folder) == os.path.realpath(other_folder)
