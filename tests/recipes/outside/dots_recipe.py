"""A frame renderer from outside PrioQ, written with the public names alone."""

import json
import subprocess

from prioq_gui.recipes import BadInputError, FrameRecipe, Option, PrioQError, Program

DOTS = Program(
    name="dots",
    title="Dots",
    places=["~/dots-*/dots"],
    version_pattern=r"Dots (\S+)",
    matching_parts=1,
    website="dots.example",
)


class Dots(FrameRecipe):
    name = "dots"
    title = "Dots"
    extensions = (".dots",)
    programs = (DOTS,)
    lane = "dots"
    options = (Option(key="colours", label="Colours", type="text", default="red"),)

    def inspect(self, path, tools):
        described = subprocess.run([tools.find(DOTS), "describe", path], capture_output=True)
        if described.returncode:
            raise BadInputError("This is not a Dots scene.")
        scene, source = json.loads(described.stdout), super().inspect(path, tools)
        source.frames, source.reads = f"1-{scene['frames']}", scene.get("textures", [])
        source.width, source.height, source.fps = 32, 16, 25
        return source

    def split(self, source, settings):
        return {colour: {"colours": colour} for colour in settings["colours"].split(",")}

    def frame_name(self, stem, settings):
        return f"{stem}_{settings['colours']}.###.png"

    def render(self, task, frames, folder):
        command = [task.tools.find(DOTS), "render", task.inputs()[0].path, folder]
        for line in task.run([*command, task.settings["colours"], *frames]):
            match line.split():
                case ["progress", percent]:
                    task.frame_progress(int(percent) / 100)
                case ["saved", name]:
                    yield folder / name

    def check(self, task, frame, path):
        if b"unlicensed" in path.read_bytes():
            raise PrioQError(f"Frame {frame} has the mark of a missing licence.")
