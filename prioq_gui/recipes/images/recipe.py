"""The recipe for still pictures: converting, resizing and contact sheets."""

import os
from dataclasses import replace

from prioq_gui.api.routes import Option
from prioq_gui.common.frames import format_frames
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.jobs.task_messages import TaskOrder
from prioq_gui.recipes.base import PASS_ON, STARTING_SECONDS, Recipe, Settings
from prioq_gui.recipes.media.colour.config_files import files_of_look
from prioq_gui.recipes.media.file_types import IMAGES
from prioq_gui.recipes.media.reading import READING_OPTIONS, plan_reading
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.running.task import RunningTask

_SECONDS_A_FILE = 0.02
_PIXELS_A_SECOND = 2e7
_BYTES_PER_PIXEL = {"jpg": 0.4, "webp": 0.3, "png": 2.0, "tif": 5.0, "exr": 4.0}


class ImagesRecipe(Recipe):
    name = "images"
    title = "Images"
    description = "Converts and resizes pictures, or lays them out on a contact sheet."
    extensions = IMAGES
    light = False
    travels = True
    options = (
        Option(
            key="format",
            label="Format",
            type="choice",
            default="jpg",
            choices={"jpg": "JPEG", "png": "PNG", "tif": "TIFF", "webp": "WebP", "exr": "OpenEXR"},
        ),
        Option(
            key="max_size",
            label="Longest side",
            type="integer",
            default=0,
            minimum=0,
            maximum=32768,
            help="In pixels. 0 keeps the size.",
        ),
        Option(
            key="contact_sheet",
            label="One contact sheet",
            type="switch",
            default=False,
            help="Up to 48 frames, evenly chosen, on one picture.",
        ),
        *READING_OPTIONS,
        PASS_ON,
    )

    def inspect(self, path: str, tools: Tools) -> Source:
        from prioq_gui.recipes.images.inspection import inspect_images

        return inspect_images(path, tools)

    def is_whole(self, path: str, tools: Tools) -> bool:
        from prioq_gui.recipes.media.pictures.read import is_damaged

        return not is_damaged(path)

    def default_route(self, source: Source) -> str:
        return "encode" if source.kind == "sequence" else "images"

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        cargo, kind = planner.cargo, settings["format"]
        settings = plan_reading(planner, settings)
        if cargo.frames and not settings["contact_sheet"]:
            folder = os.path.join(planner.folder(cargo.folder), kind)
            wanted = Pattern(folder, f"{cargo.stem}.", 4, f".{kind}")
            pattern = planner.claim_frames(wanted, cargo.frames)
            settings["head"], output, frames = pattern.head, pattern.text, cargo.frames
        else:
            name = f"{cargo.stem}_sheet" if settings["contact_sheet"] else cargo.stem
            output = planner.claim_file(
                os.path.join(planner.folder(cargo.folder), f"{name}.{kind}")
            )
            frames = []
        folder = os.path.dirname(output)
        planner.check_room(
            folder, len(frames) * cargo.width * cargo.height * _BYTES_PER_PIXEL[kind]
        )
        # An EXR still needs the scene's view, but its light is now Rec.709 and its pixels square.
        look = settings["look"] if kind == "exr" else None
        facts = {"converted": True, "look": look and look | {"space": "", "pixel_aspect": 1.0}}
        planner.cargo = replace(cargo, path=output, frames=frames, facts=cargo.facts | facts)
        flows = bool(frames) and planner.frames_flow
        pixels = cargo.width * cargo.height if flows else cargo.pixels
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Converting",
            settings=settings,
            share=2.0,
            heavy=True,
            effort=pixels / _PIXELS_A_SECOND + (_SECONDS_A_FILE if flows else STARTING_SECONDS),
            frames=format_frames(frames) if flows else "",
            flows=flows,
            one_by_one=flows,
            method=f"{cargo.extension} to {kind}",
            output=output,
            folder=folder,
        )

    def other_inputs(self, order: TaskOrder) -> list[str]:
        return files_of_look(order)

    def run(self, task: RunningTask) -> None:
        from prioq_gui.recipes.images import convert

        if task.settings["contact_sheet"]:
            convert.make_contact_sheet(task)
        else:
            convert.convert(task)
