"""Maya scenes, through Maya's `Render` command."""

import glob
import os
import re
from pathlib import Path

from prioq_gui.api.routes import Option
from prioq_gui.common.versioned_names import sequence_versions
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.base import Settings
from prioq_gui.recipes.commercial import renderer
from prioq_gui.recipes.planning.planner import Planner

MAYA = renderer.CommercialProgram(
    name="maya",
    title="Maya",
    file="Render",
    places=(
        "/usr/autodesk/maya*/bin/Render",
        "/Applications/Autodesk/maya*/Maya.app/Contents/bin/Render",
        "%ProgramFiles%/Autodesk/Maya*/bin/Render.exe",
    ),
    version_arguments=(),
)
_RATES = {"game": 15, "film": 24, "pal": 25, "ntsc": 30, "show": 48, "palf": 50, "ntscf": 60}
_LONGEST_LINE = 1000


class MayaRecipe(renderer.CommercialRenderer):
    name = lane = "maya"
    title = "Maya"
    description = "Renders a Maya scene with the renderer that it is set to use."
    extensions = (".ma", ".mb")
    programs = (MAYA,)
    complaint = r"Error:|\bERROR\b|Fatal Error"
    progress = r"(\d+)% done"
    options = (
        renderer.extension_option("exr", "png", "tif"),
        Option(
            key="arguments",
            label="More arguments",
            type="arguments",
            default=[],
            help="Such as -cam shotCam -proj /show/sh010",
        ),
        renderer.PROGRAM_OPTION,
    )

    def read(self, source: Source) -> None:
        """Only a scene that is saved as text, which leaves out every value at its default."""
        if not source.path.lower().endswith(".ma"):
            return
        settings, are_render_settings = {}, False
        with open(source.path, encoding="latin-1") as file:
            for line in iter(lambda: file.readline(_LONGEST_LINE), ""):
                if not line.startswith("\t"):
                    are_render_settings = line.startswith("select -ne :defaultRenderGlobals;")
                    if unit := re.match(r"currentUnit .*-t (?:([\d.]+)fps|(\w+));", line):
                        source.fps = float(unit[1] or _RATES.get(unit[2], 0))
                elif are_render_settings and (found := re.search(r'"\.(\w+)" ([-\w.]+);', line)):
                    settings[found[1]] = found[2]
        numbers = [settings.get(*each) for each in (("fs", "1"), ("ef", "10"), ("bfs", "1"))]
        if settings.get("an") == "yes" and all(re.fullmatch(r"-?\d+", each) for each in numbers):
            source.frames = "{}-{}x{}".format(*numbers)

    def output_folder(self, planner: Planner) -> str:
        """An earlier render may lie wholly in the folders of its passes."""
        name = f"{glob.escape(planner.cargo.stem)}.*"

        def is_free(folder: str) -> bool:
            found = (
                path
                for levels in ("*", "*/*", "*/*/*")
                for path in glob.iglob(f"{levels}/{name}", root_dir=folder)
            )
            return all(re.match(r"v\d+[/\\]", path) for path in found)

        usual = super().output_folder(planner)
        if planner.request.existing != "version":
            return usual
        chosen = next(filter(is_free, sequence_versions(usual)))
        if chosen != usual:
            where = os.path.relpath(chosen, usual)
            planner.warnings.append(f"An earlier render is in {usual}, so this goes to {where}.")
        return chosen

    def arguments(
        self, file: str, frames: list[int], folder: Path, settings: Settings
    ) -> list[str]:
        # -fnc 3 names the files NAME.NUMBER.EXTENSION.
        return [
            *("-s", str(frames[0]), "-e", str(frames[-1]), "-b", "1", "-rd", str(folder)),
            *("-im", renderer.NAME, "-fnc", "3", "-pad", "4", "-of", settings["extension"]),
            *(*settings["arguments"], file),
        ]
