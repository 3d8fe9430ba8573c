"""What a guest's job may read, write and run on the host."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Self

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol_core import Sent
from prioq_gui.api.sharing import SharedFolder
from prioq_gui.common.copies import in_copy
from prioq_gui.common.errors import BadInputError, PrioQError, UnsharedError
from prioq_gui.common.paths import foreign_path, is_absolute, lies_within, translate
from prioq_gui.common.uploads import among_results, at_home, folder_of, parcel_root


@dataclass(frozen=True)
class GuestAccess:
    guest: str
    folders: tuple[SharedFolder, ...]
    commands: bool
    uploads: str = ""  # the guest's folder on the host
    may_send: bool = False
    # For one request:
    has_courier: bool = False  # so results can go to the guest's own folders
    copies: Mapping[PurePath, str] = field(default_factory=dict)  # by the guest's own paths
    taken: frozenset[PurePath] = frozenset()  # see `Sent`
    lent: tuple[str, ...] = ()  # the folders of other guests, whose jobs this one works with

    @property
    def shared_paths(self) -> list[str]:
        return [folder.path for folder in self.folders]

    @property
    def paths(self) -> list[str]:
        return [*self.shared_paths, *filter(None, [self.uploads]), *self.lent]

    def with_sent(self, sent: Sent) -> Self:
        if not self.may_send:
            return self
        copies = {
            foreign_path(path): in_copy(parcel_root(self.uploads, parcel), path)
            for path, parcel in sent.parcels.items()
        }
        taken = frozenset(map(foreign_path, sent.taken))
        return replace(self, has_courier=True, copies=copies, taken=taken)

    def for_job(self, request: JobRequest) -> Self:
        """With the copies that a job has already, which its paths then stand for."""
        named = [request.file, request.output, request.deliver, *request.settings.values()]
        named += (value for stop in request.stops for value in stop.settings.values())
        every = os.path.dirname(self.uploads)
        its = [e for e in map(str, named) if every and os.path.dirname(folder_of(e)) == every]
        copies = {foreign_path(at_home(path)): path for path in its}
        # Only these three are sure to have been admitted. A setting may hold any text.
        admitted = [folder_of(path) for path in map(str, named[:3])]
        return replace(self.lending(admitted), copies={**copies, **self.copies}) if its else self

    def lending(self, folders: Iterable[str]) -> Self:
        """With those of these folders that are other guests'."""
        every = os.path.dirname(self.uploads)
        others = {each for each in folders if every and os.path.dirname(each) == every}
        return replace(self, lent=tuple(sorted(others.union(self.lent) - {self.uploads})))

    def on_host(self, typed: str, cwd: str = "") -> str | None:
        """The host's name for a guest's path, if that lies in a shared folder. Reads the disk."""
        names = [(name, each.path) for each in self.folders for name in (each.path, *each.aliases)]
        path = None if "\0" in typed + cwd else translate(foreign_path(typed, cwd), names)
        return path if path is not None and self.holds(path) else None

    def copy_of(self, typed: str, cwd: str = "") -> str | None:
        """The copy that was sent of a guest's file."""
        if folder_of(typed) in (*filter(None, [self.uploads]), *self.lent) and "\0" not in typed:
            return typed if self.holds(typed) else None
        return self.copies.get(foreign_path(typed, cwd)) if self.copies else None

    def admit(self, typed: str, cwd: str) -> str:
        """The host's name for a guest's path, or a refusal that does not tell whether it exists."""
        if typed and (path := self.copy_of(typed, cwd) or self.on_host(typed, cwd)) is None:
            raise self._refusal(f"The host cannot see {foreign_path(typed, cwd)}")
        return typed and str(path)

    def admit_output(self, typed: str, cwd: str) -> str:
        """Likewise for a folder of results, which may be one of the guest's own."""
        is_own = typed and not (self.copy_of(typed, cwd) or self.on_host(typed, cwd))
        if is_own and self.has_courier and is_absolute(path := str(foreign_path(typed, cwd))):
            return among_results(self.uploads, path)
        return self.admit(typed, cwd)

    def holds(self, path: str) -> bool:
        return lies_within(path, self.paths)

    def check_reading(self, name: str, paths: Iterable[str]) -> None:
        for path in paths:
            if not self.holds(path):
                raise self._refusal(f"{name} needs {path}, which the host does not share")

    def check_writing(self, path: str) -> None:
        if not self.holds(path):
            raise self._refusal(f"The job would write to {path}, which the host does not share")

    def check_may_run(self, what: str) -> None:
        if not self.commands:
            raise PrioQError(
                f"{what} can run any code on the host, which the host has not allowed "
                f"{self.guest} to do."
            )

    def _refusal(self, problem: str) -> BadInputError:
        names = [" or ".join((each.path, *each.aliases)) for each in self.folders]
        kind = UnsharedError if self.may_send else BadInputError
        if not names:
            return kind(f"{problem}. Ask the host to share the project's folder.")
        return kind(f"{problem}. Use a shared folder: {'; '.join(names)}.")


def check_still_within(folders: list[str] | None, paths: Iterable[str]) -> None:
    """Refuse paths that have left the shared folders, as by a link made after the job was added."""
    for path in paths if folders is not None else ():
        if not lies_within(path, folders or ()):
            raise BadInputError(f"{path} now leads out of the folders that the host shares.")
