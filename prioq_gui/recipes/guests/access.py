"""What a guest's job may read, write and run on the host."""

from collections.abc import Iterable
from dataclasses import dataclass

from prioq_gui.api.sharing import SharedFolder
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.paths import foreign_path, lies_within, translate


@dataclass(frozen=True)
class GuestAccess:
    guest: str
    folders: tuple[SharedFolder, ...]
    commands: bool

    @property
    def paths(self) -> list[str]:
        return [folder.path for folder in self.folders]

    def on_host(self, typed: str, cwd: str = "") -> str | None:
        """The host's name for a guest's path, if that lies in a shared folder. Reads the disk."""
        names = [(name, each.path) for each in self.folders for name in (each.path, *each.aliases)]
        path = None if "\0" in typed + cwd else translate(foreign_path(typed, cwd), names)
        return path if path is not None and self.holds(path) else None

    def admit(self, typed: str, cwd: str) -> str:
        """The host's name for a guest's path, or a refusal that does not tell whether it exists."""
        if typed and (path := self.on_host(typed, cwd)) is None:
            raise self._refusal(f"The host cannot see {foreign_path(typed, cwd)}")
        return typed and str(path)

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
        if not names:
            return BadInputError(f"{problem}. Ask the host to share the project's folder.")
        return BadInputError(f"{problem}. Use a shared folder: {'; '.join(names)}.")


def check_still_within(folders: list[str] | None, paths: Iterable[str]) -> None:
    """Refuse paths that have left the shared folders, as by a link made after the job was added."""
    for path in paths if folders is not None else ():
        if not lies_within(path, folders or ()):
            raise BadInputError(f"{path} now leads out of the folders that the host shares.")
