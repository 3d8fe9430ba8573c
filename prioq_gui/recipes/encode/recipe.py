"""The recipe that makes a movie from frames or from another movie."""

import os

from msgspec.structs import replace

from prioq_gui.common.files import is_too_long_to_work_in
from prioq_gui.jobs.clips import CUT_EXTENSION
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.jobs.task_messages import TaskOrder
from prioq_gui.recipes.base import Recipe, Settings
from prioq_gui.recipes.encode.cuts import inspect_cut
from prioq_gui.recipes.encode.extra_files import check_usable
from prioq_gui.recipes.encode.options import LATER_OPTIONS, OPTIONS
from prioq_gui.recipes.encode.plan import USUAL_FPS, plan_encode
from prioq_gui.recipes.encode.settings import EncodeSettings
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.colour.config_files import files_of_look
from prioq_gui.recipes.media.ffmpeg_program import FFMPEG, check_can_make, ffprobe_beside
from prioq_gui.recipes.media.file_types import IMAGES, VIDEOS, extension_of
from prioq_gui.recipes.media.movie_formats import FORMATS
from prioq_gui.recipes.media.video import damage
from prioq_gui.recipes.media.video.inspection import inspect_video
from prioq_gui.recipes.options import with_defaults
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.running.task import RunningTask

_SCRATCH_CHARACTERS = 80


class EncodeRecipe(Recipe):
    name = "encode"
    title = "Encode"
    description = "Makes a movie from frames or from another movie."
    extensions = (*VIDEOS, CUT_EXTENSION)
    programs = (FFMPEG,)
    incidental = ("parts", "slots")
    options = OPTIONS
    later_options = LATER_OPTIONS
    takes_over = "same"
    travels = True

    def takes(self, cargo: Cargo) -> bool:
        return cargo.extension in (*self.extensions, *IMAGES)

    def inspect(self, path: str, tools: Tools) -> Source:
        inspect = inspect_cut if extension_of(path) == CUT_EXTENSION else inspect_video
        return inspect(path, tools)

    def is_whole(self, path: str, tools: Tools) -> bool:
        return damage.is_whole(path, tools)

    def default_route(self, source: Source) -> str:
        return "transcode"

    def check_settings(self, settings: Settings) -> None:
        EncodeSettings.of(settings).check()

    def suits(self, key: str, settings: Settings) -> bool:
        movie_format = FORMATS[settings.get("format", "h264")]
        if key in ("quality", "bitrate", "max_mb"):
            return bool(movie_format.rate_control)
        if key in ("audio", "loudness"):
            return bool(movie_format.sound)
        return key != "slate" or not movie_format.is_sequence

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        return plan_encode(planner, settings)

    def own_values(self, source: Source, settings: Settings) -> dict[str, str]:
        return {
            "fps": f"{source.fps or USUAL_FPS:.5g} a second",
            "max_height": f"{source.height} pixels" if source.height else "",
        }

    def essentials(self, stop: Stop) -> object:
        unused = {} if stop.settings["burn_in"] else {"title": ""}
        settings = with_defaults(self.options, stop.settings) | unused
        return super().essentials(replace(stop, settings=settings))

    def check_programs(self, stop: Stop, tools: Tools) -> None:
        ffprobe_beside(path := tools.find(FFMPEG))
        check_can_make(path, FORMATS[stop.settings["format"]], stop.settings["may_have_sound"])
        check_usable(EncodeSettings.of(stop.settings), tools)

    def other_inputs(self, order: TaskOrder) -> list[str]:
        settings = EncodeSettings.of(order.stop.settings)
        check_still_within(order.within, settings.guests_files)
        return [*settings.files.values(), *files_of_look(order)]

    def run(self, task: RunningTask) -> None:
        stop, folder = task.order.stop, os.path.dirname(task.order.stop.output)
        newest = max((each.mtime_ns for each in task.order.passengers), default=0)
        is_current = not task.order.owned and any(e.mtime_ns >= newest for e in stop.earlier)
        if is_current and task.take_over(stop.output):
            return
        if is_too_long_to_work_in(folder, _SCRATCH_CHARACTERS):
            folder = str(task.folder)
            task.settings["parts"] = os.path.join(folder, "parts")
        with task.scratch(folder) as scratch:
            if task.order.source.kind == "cut" and not task.order.passengers:
                from prioq_gui.recipes.encode.from_cut import CutEncode

                CutEncode(task, scratch).run()
            elif extension_of((inputs := task.inputs())[0].path) in IMAGES:
                from prioq_gui.recipes.encode.from_frames import FramesEncode

                FramesEncode(task, scratch, inputs).run()
            else:
                from prioq_gui.recipes.encode.from_video import transcode

                transcode(task, inputs[0].path, scratch)
