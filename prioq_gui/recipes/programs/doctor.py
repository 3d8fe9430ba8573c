"""The recipes' part of `prioq doctor`."""

import re
from collections.abc import Callable

from prioq_gui.api.views import Finding
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.wording import counted
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.movie_formats import FORMATS
from prioq_gui.recipes.programs.find import Tools, remedy_for
from prioq_gui.recipes.programs.versions import ask, version_of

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


def _blender(tools: Tools) -> str:
    program, others = tools.find("blender"), tools.find_all("blender")[1:]
    if (version := version_of("blender", program)) is None:
        raise PrioQError(f"{program} does not answer as Blender does.")
    if tuple(map(int, re.findall(r"\d+", version))) < _OLDEST_BLENDER:
        raise PrioQError(f"{program} is Blender {version}, and PrioQ needs 3.0 or later.")
    return f"{version}, {program}" + f"; also {', '.join(others)}" * bool(others)


def _ffmpeg(tools: Tools) -> str:
    program = tools.find("ffmpeg")
    if (version := version_of("ffmpeg", program)) is None:
        raise PrioQError(f"{program} does not answer as ffmpeg does.")
    tools.ffprobe()
    encoders = ask(program, "-hide_banner", "-encoders").split()
    lacking = [each.label for each in FORMATS.values() if each.video[1] not in encoders]
    if FORMATS["h264"].label in lacking:
        raise PrioQError(f"{program} was built without libx264, which review movies need.")
    return f"{version}, {program}" + f"; it cannot make {', '.join(lacking)}" * bool(lacking)
