"""The recipe that makes a movie from frames or from another movie: its settings and its plan."""

import operator
import os
import secrets
from dataclasses import replace
from fractions import Fraction

import msgspec

from prioq_gui.api.machine_needs import Needs
from prioq_gui.api.routes import Option
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.files import is_too_long_to_work_in
from prioq_gui.common.wording import frames_are
from prioq_gui.jobs.clips import CUT_EXTENSION
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.recipes.base import PASS_ON, STARTING_SECONDS, Recipe, Settings
from prioq_gui.recipes.encode.cuts import inspect_cut
from prioq_gui.recipes.media.ffmpeg_program import FFMPEG, check_can_make, ffprobe_beside
from prioq_gui.recipes.media.file_types import IMAGES, VIDEOS, extension_of
from prioq_gui.recipes.media.movie_formats import FORMATS, MovieFormat, frame_rate
from prioq_gui.recipes.media.reading import READING_OPTIONS, plan_reading
from prioq_gui.recipes.media.sequences import usual_step
from prioq_gui.recipes.media.video import burn_in, damage, tracks
from prioq_gui.recipes.media.video.inspection import inspect_video
from prioq_gui.recipes.media.video.streams import Video
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.running.task import RunningTask

USUAL_FPS = 24.0
WAY_PAST_DAMAGE = (
    'Copy or make it again, or turn on "Go on past damage" (--set allow_damage=yes) '
    "to use what is there."
)
_SCRATCH_CHARACTERS = 80
_HEAVY_PIXELS = 1920 * 800
_PIXELS_A_SECOND = 4e7


class EncodeRecipe(Recipe):
    name = "encode"
    title = "Encode"
    description = "Makes a movie from frames or from another movie."
    extensions = (*VIDEOS, CUT_EXTENSION)
    programs = (FFMPEG,)
    incidental = ("parts", "slots")
    options = (
        Option(
            key="format",
            label="Format",
            type="choice",
            default="h264",
            choices={key: each.label for key, each in FORMATS.items()},
        ),
        Option(
            key="fps",
            label="Frame rate",
            type="number",
            default=0.0,
            minimum=0,
            maximum=1000,
            help="0 takes it from the scene or the video; bare frames play at 24.",
        ),
        Option(
            key="max_height",
            label="Largest height",
            type="integer",
            default=0,
            minimum=0,
            maximum=32768,
            help="In pixels. 0 keeps the size.",
        ),
        Option(key="burn_in", label="Burn in name and frame", type="switch", default=False),
        Option(
            key="gaps",
            label="Missing frames",
            type="choice",
            default="hold",
            choices={"hold": "Hold the frame before", "close": "Close the gaps"},
        ),
        *READING_OPTIONS,
        Option(
            key="allow_damage",
            label="Go on past damage",
            type="switch",
            default=False,
            help="Make what can be made of a damaged source, and warn.",
        ),
        Option(
            key="slots",
            label="Slots it takes",
            type="integer",
            default=0,
            minimum=0,
            maximum=limits.SLOTS,
            help="0 means two for full HD and larger, and otherwise one.",
        ),
        PASS_ON,
    )

    def takes(self, cargo: Cargo) -> bool:
        return cargo.extension in (*self.extensions, *IMAGES)

    def inspect(self, path: str, tools: Tools) -> Source:
        inspect = inspect_cut if extension_of(path) == CUT_EXTENSION else inspect_video
        return inspect(path, tools)

    def is_whole(self, path: str, tools: Tools) -> bool:
        return damage.is_whole(path, tools)

    def default_route(self, source: Source) -> str:
        return "transcode"

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        cargo, source = planner.cargo, planner.source
        settings, movie_format = plan_reading(planner, settings), FORMATS[settings["format"]]
        fps = settings["fps"] or cargo.fps or USUAL_FPS
        seconds = cargo.seconds or _length_in_frames(planner, settings) / fps
        path = planner.claim_file(_wanted_path(planner, settings["format"], movie_format))
        folder, pixels = os.path.dirname(path), cargo.width * cargo.height
        planner.check_room(folder, seconds * fps * pixels * movie_format.bits_per_pixel / 8)
        if cargo.path == source.path:
            _check_source(planner, settings)
            if source.kind == "video":
                source.summary = f"Video · {source.facts['codec']} to {movie_format.label}"
                video = msgspec.convert(source.facts["description"], Video, dec_hook=operator.call)
                extension = extension_of(path)
                planner.warnings += tracks.left_behind(source.name, video, movie_format, extension)
        planner.warnings += slower_than(frame_rate(fps), movie_format)
        planner.cargo = replace(
            cargo,
            path=path,
            stem=os.path.splitext(os.path.basename(path))[0],
            frames=[],
            fps=fps,
            seconds=seconds,
            facts={"converted": True},
        )
        sound, title = cargo.facts.get("sound"), planner.request.name or cargo.stem
        if settings["burn_in"] and (lacking := burn_in.undrawable(title)):
            planner.warnings.append(
                f"The burn-in's font has no {lacking[:10]}, and shows boxes there. "
                "Give the job another name to avoid that."
            )
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Encoding",
            settings=settings
            | {
                "frames_fps": fps,
                "title": title,
                "may_have_sound": bool(sound) or cargo.extension in self.extensions,
                "webm_alpha": settings["format"] == "webm"
                and cargo.facts.get("movie_alpha", False),
                "sound": sound,
                "parts": os.path.join(folder, f".prioq-parts-{secrets.token_hex(4)}"),
            },
            weight=settings["slots"] or (2 if pixels >= _HEAVY_PIXELS else 1),
            needs=Needs(
                programs=tuple(sound["needs"].items()) if sound else (),
                at_home=cargo.extension == CUT_EXTENSION,
            ),
            share=3.0,
            heavy=True,
            opens_source=bool(sound),
            effort=STARTING_SECONDS + seconds * fps * pixels / _PIXELS_A_SECOND,
            method=f"{cargo.extension} to {settings['format']}",
            output=path,
            folder=folder,
        )

    def own_values(self, source: Source, settings: Settings) -> dict[str, str]:
        return {
            "fps": f"{source.fps or USUAL_FPS:.5g} a second",
            "max_height": f"{source.height} pixels" if source.height else "",
            "slots": "By the picture's size",
        }

    def essentials(self, stop: Stop) -> object:
        unused = {} if stop.settings["burn_in"] else {"title": ""}
        return super().essentials(msgspec.structs.replace(stop, settings=stop.settings | unused))

    def check_programs(self, stop: Stop, tools: Tools) -> None:
        ffprobe_beside(path := tools.find(FFMPEG))
        check_can_make(path, FORMATS[stop.settings["format"]], stop.settings["may_have_sound"])

    def run(self, task: RunningTask) -> None:
        folder = os.path.dirname(task.order.stop.output)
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


def slower_than(rate: Fraction, movie_format: MovieFormat) -> list[str]:
    """A warning if the format cannot hold this frame rate."""
    if (held := movie_format.rate_for(rate)) == rate:
        return []
    return [
        f"{movie_format.label} cannot play {float(rate):.5g} frames a second, so this has "
        f"{float(held):.5g}, at the same speed."
    ]


def _length_in_frames(planner: Planner, settings: Settings) -> int:
    frames = planner.cargo.frames
    if not frames or settings["gaps"] == "close":
        return len(frames) or 1
    step = usual_step(frames)
    length = frames[-1] - frames[0] + step
    if length > limits.FRAMES_PER_JOB:
        raise BadInputError(
            f"The frames run from {frames[0]:,} to {frames[-1]:,}, which is too long to hold "
            'each gap. Set "Missing frames" to close them (--set gaps=close).'
        )
    if missing := set(range(frames[0], frames[-1], step)).difference(frames):
        planner.warnings.append(f"{frames_are(missing)} missing, so the frame before is held.")
    return length


def _wanted_path(planner: Planner, key: str, movie_format: MovieFormat) -> str:
    cargo = planner.cargo
    stem, extension = os.path.splitext(cargo.facts.get("movie") or "")
    if extension not in movie_format.extensions:
        extension = movie_format.extensions[0]
    folder, name = os.path.split(stem) if stem else (cargo.folder, cargo.stem)
    path = os.path.join(planner.folder(folder), name + extension)
    if path.casefold() == cargo.path.casefold():
        return os.path.join(planner.folder(folder), f"{name}_{key}{extension}")
    return path


def _check_source(planner: Planner, settings: Settings) -> None:
    sentence = planner.source.facts.get("damage")
    if planner.source.kind == "sequence":
        empty = set(planner.source.facts["unreadable"]).intersection(planner.cargo.frames)
        sentence = empty and f"{frames_are(empty)} empty or damaged in {planner.source.name}."
    if sentence and not settings["allow_damage"]:
        raise BadInputError(f"{sentence} {WAY_PAST_DAMAGE}")
    if sentence:
        planner.warnings.append(sentence)
