"""Asking Blender and ffmpeg which versions they are."""

import contextlib
import re
import subprocess

from prioq_gui.recipes.programs.find import MissingProgramError, Tools

_SECONDS = 60
_QUESTIONS = {
    "blender": ("--version", r"Blender (\d+\.\d+\S*)"),
    "ffmpeg": ("-version", r"ffmpeg version (\S+)"),
}


def ask(*command: str) -> str:
    try:
        said = subprocess.run(command, capture_output=True, timeout=_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        raise MissingProgramError(f"{command[0]} does not start.") from None
    return said.decode(errors="replace")


def installed(chosen: dict[str, str]) -> dict[str, dict[str, str]]:
    """The path of every Blender and ffmpeg that works, by name and version, the usual one first."""
    found: dict[str, dict[str, str]] = {}
    for name in _QUESTIONS:
        for program in Tools(chosen, "").find_all(name):
            with contextlib.suppress(MissingProgramError):
                if version := version_of(name, program):
                    found.setdefault(name, {}).setdefault(version, program)
    return found


def version_of(name: str, program: str) -> str | None:
    """None if it does not answer as that program does."""
    flag, pattern = _QUESTIONS[name]
    found = re.search(pattern, ask(program, flag))
    return found[1] if found else None
