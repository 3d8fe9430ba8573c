"""Running a user's own program at a stop, for Command stops and recipe files alike."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.recipes.planning.templates import fill, names_used
from prioq_gui.recipes.programs.find import MissingProgramError
from prioq_gui.recipes.running.task import explain_crash, started

ALL_FILES = "{files}"
_ERROR_LINE = re.compile(r"\berror\b", re.IGNORECASE)
_LONGEST_QUOTE = 300


def find_user_program(name: str, folder: str, whose: str) -> str:
    """A name is looked for on PATH, and a relative path in `folder`."""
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
    """A list takes as many arguments as it has items, if its placeholder stands alone."""
    lists = {f"{{{key}}}": value for key, value in values.items() if isinstance(value, list)}
    lists[ALL_FILES] = files
    return [
        argument
        for part in command
        for argument in (lists[part.lower()] if part.lower() in lists else [fill(part, values)])
    ]


def check_safe_for_batch_file(command: Sequence[str]) -> None:
    """Windows runs a batch file through cmd.exe, which would obey signs in a file's name."""
    if not command[0].lower().endswith((".bat", ".cmd")):
        return
    for argument in command[1:]:
        is_quoted = " " in argument or "\t" in argument
        if sign := re.search(r'["%\r\n]' if is_quoted else r'["%\r\n&|<>^]', argument):
            raise BadInputError(
                f"A batch file would misread the {sign[0]!r} in {argument}. "
                "Rename it, or run the program without a batch file."
            )


def run_user_program(
    command: list[str], cwd: str, hear: Callable[[str], None], stdout: Path | None = None
) -> str | None:
    """None if it ended well, or else a sentence."""
    name, last, complaint = os.path.basename(command[0]), "", ""
    if not os.path.isdir(cwd):
        raise PrioQError(f"The folder {cwd} is gone.")
    if sys.platform == "win32":
        check_safe_for_batch_file(command)
    with (
        stdout.open("wb") if stdout else nullcontext() as file,
        started(command, cwd, stdout=file) as program,
    ):
        for line in program.lines():
            hear(line)
            last = line.strip() or last
            complaint = complaint or (last if _ERROR_LINE.search(line) else "")
    if (status := program.process.returncode) == 0:
        return None
    said = "".join(filter(str.isprintable, complaint or last))[:_LONGEST_QUOTE]
    return explain_crash(name, status) or (
        f"{name} ended with exit status {status}." + f" It said: {said}" * bool(said)
    )


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())
