"""The recipes' part of `prioq doctor`."""

import re
import subprocess
from collections.abc import Callable

from prioq_gui.jobs.errors import PrioQError
from prioq_gui.jobs.views import Finding
from prioq_gui.recipes.catalog import Library
from prioq_gui.recipes.movie_formats import FORMATS
from prioq_gui.recipes.tools import MissingProgramError, Tools, remedy_for
from prioq_gui.recipes.wording import counted

_SECONDS = 60
_OLDEST_BLENDER = (3, 0)


def diagnose(library: Library, tools: Tools) -> list[Finding]:
    files = [Finding(name="Recipes", ok=False, detail=problem) for problem in library.problems]
    summary = f"{counted(len(library.recipes), 'recipe')}, {counted(len(library.routes), 'route')}"
    return [
        _check("Blender", _blender, tools),
        _check("ffmpeg", _ffmpeg, tools),
        *(files or [Finding(name="Recipes", ok=True, detail=summary)]),
    ]


def _check(name: str, look: Callable[[Tools], str], tools: Tools) -> Finding:
    remedy = remedy_for(name.lower())
    try:
        return Finding(name=name, ok=True, detail=look(tools))
    except PrioQError as error:
        detail = str(error).removesuffix(remedy).strip()
        return Finding(name=name, ok=False, detail=detail, remedy=remedy)


def _ask(*command: str) -> str:
    try:
        said = subprocess.run(command, capture_output=True, timeout=_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        raise MissingProgramError(f"{command[0]} does not start.") from None
    return said.decode(errors="replace")


def _blender(tools: Tools) -> str:
    program, others = tools.find("blender"), tools.find_all("blender")[1:]
    found = re.search(r"Blender ((\d+)\.(\d+)\S*)", _ask(program, "--version"))
    if found is None:
        raise PrioQError(f"{program} does not answer as Blender does.")
    if (int(found[2]), int(found[3])) < _OLDEST_BLENDER:
        raise PrioQError(f"{program} is Blender {found[1]}, and PrioQ needs 3.0 or later.")
    return f"{found[1]}, {program}" + f"; also {', '.join(others)}" * bool(others)


def _ffmpeg(tools: Tools) -> str:
    program = tools.find("ffmpeg")
    found = re.search(r"ffmpeg version (\S+)", _ask(program, "-version"))
    if found is None:
        raise PrioQError(f"{program} does not answer as ffmpeg does.")
    tools.ffprobe()
    encoders = _ask(program, "-hide_banner", "-encoders").split()
    lacking = [each.label for each in FORMATS.values() if each.video[1] not in encoders]
    if FORMATS["h264"].label in lacking:
        raise PrioQError(f"{program} was built without libx264, which review movies need.")
    return f"{found[1]}, {program}" + f"; it cannot make {', '.join(lacking)}" * bool(lacking)
