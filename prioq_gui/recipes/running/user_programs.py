"""Running a user's own program at a stop, for Command stops and recipe files alike."""

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.planning.templates import fill, names_used
from prioq_gui.recipes.programs.program import MissingProgramError
from prioq_gui.recipes.running.subprocesses import (
    ExitStatusError,
    output_lines,
)

ALL_FILES = "{files}"


def find_user_program(name: str, folder: str, whose: str) -> str:
    """Find a name on PATH, or a relative path in `folder`."""
    path = os.path.expanduser(name)
    found = shutil.which(os.path.join(folder, path) if os.path.dirname(path) else path)
    if found is None:
        raise MissingProgramError(
            f'The program "{name}" was not found. Install it, or give its full path in {whose}.'
        )
    return os.path.abspath(found)


def check_files_stand_alone(command: Sequence[str]) -> None:
    if any("files" in names_used(part) and part.lower() != ALL_FILES for part in command):
        raise BadInputError(f"{ALL_FILES} must be an argument of its own.")


def expand(command: Sequence[str], values: Mapping[str, object], files: list[str]) -> list[str]:
    """Fill a command's placeholders. A list that stands alone gives an argument for each item."""
    lists = {f"{{{key}}}": value for key, value in values.items() if isinstance(value, list)}
    lists[ALL_FILES] = files
    return [
        argument
        for part in command
        for argument in (lists[part.lower()] if part.lower() in lists else [fill(part, values)])
    ]


def run_user_program(
    command: list[str], cwd: str, hear: Callable[[str], None], stdout: Path | None = None
) -> str | None:
    """Run it to its end. Returns None if it ended well, or else a sentence."""
    try:
        for line in output_lines(command, cwd, stdout):
            hear(line)
    except ExitStatusError as error:
        return str(error)
    return None


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())
