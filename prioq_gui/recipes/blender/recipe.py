"""The recipe for Blender scenes: its settings and its plan."""

import os
import re
import secrets
from pathlib import Path

import msgspec
from msgspec.structs import replace

from prioq_gui.api.machine_needs import Needs
from prioq_gui.api.routes import RouteStop
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.files import may_write_in
from prioq_gui.common.frames import format_frames, parse_frames
from prioq_gui.common.suggestions import suggestion
from prioq_gui.common.wording import counted
from prioq_gui.jobs.frame_cost import FrameCost
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.recipes.base import Recipe, Settings
from prioq_gui.recipes.blender import cards, inspection, measure, movies, render
from prioq_gui.recipes.blender.options import OPTIONS
from prioq_gui.recipes.blender.outputs import OutputPlanner
from prioq_gui.recipes.blender.program import BLENDER
from prioq_gui.recipes.blender.scenes import BlendFile, Scene
from prioq_gui.recipes.media.quality import Quality
from prioq_gui.recipes.planning.frame_order import coarse_to_fine, spread_out
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.planning.templates import as_file_name
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.running.task import RunningTask

_FARTHEST_FRAME = 1_048_574
_SAMPLES_A_SECOND = {"CYCLES": 5e6}
_SECONDS_TO_SAVE = 0.1
_DRAFT_SAMPLES = (2, 16)
_OF_THE_FILE = ("scene", "known_as", "bakes_on_disk", "simulate", "main_pass", "fed")


class BlenderRecipe(Recipe):
    name = "blender"
    title = "Render"
    description = "Renders a Blender scene, frame by frame."
    extensions = (".blend",)
    programs = (BLENDER,)
    lane = "blender"
    lane_is_a_setting = True
    renders = True
    relinks = True
    travels = True
    relative_paths_advice = "In Blender, use File > External Data > Make Paths Relative."
    route_options = ("scene",)
    has_drafts = True
    several = ("camera", "view_layer")
    incidental = ("quick_look", "coarse_first", "reuse", "device", "card", "after_cuts")
    options = OPTIONS

    def inspect(self, path: str, tools: Tools) -> Source:
        return inspection.inspect_scene(path, tools)

    def is_whole(self, path: str, tools: Tools) -> bool:
        return inspection.is_whole(path, tools)

    def default_route(self, source: Source) -> str:
        return "render"

    def split(self, source: Source, settings: Settings) -> dict[str, Settings]:
        return {camera: {"camera": camera} for camera in _cameras_asked_for(source, settings)}

    def following_stops(self, source: Source, settings: Settings) -> list[RouteStop]:
        """An Encode stop with the nearest of our formats, if the scene is set to write a movie."""
        if (movie := _chosen_scene(source, settings)[1].movie) is None:
            return []
        return [RouteStop(recipe="encode", settings={"format": movies.nearest_format(movie)})]

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        source = planner.source
        blend, scene = _chosen_scene(source, settings)
        settings = settings | _checked_choices(planner, blend, scene, settings)
        frames = _frames(planner, scene)
        if planner.request.draft:
            settings |= _for_a_draft(scene, settings)
        # An unbaked simulation would be played from its start for each pass.
        is_coarse = settings["coarse_first"] and not (scene.unbaked or planner.request.draft)
        order = coarse_to_fine(frames) if is_coarse else frames
        scale = settings["percent"] or scene.percent
        width, height = (
            max(int(side * scale // 100 * share), 1)
            for side, share in zip((scene.width, scene.height), scene.crop, strict=True)
        )
        # Variants of one file must not compete for one set of names.
        other_scene = "" if scene.name == blend.active else scene.name
        variant = filter(None, [other_scene, settings["camera"]])
        if blend.known_as:
            planner.stem = os.path.splitext(blend.known_as)[0]
        stem = as_file_name("_".join([planner.stem, *variant]))
        samples = scene.least_samples and (settings["samples"] or scene.least_samples)
        outputs = OutputPlanner(planner, scene, settings["camera"], scale)
        is_foreseeable = not (settings["scripts"] or outputs.main_pass)
        first, *after_cuts = outputs.claim(
            frames, stem, Quality(width, height, samples) if is_foreseeable else None
        )
        pattern = first.pattern
        planner.check_room(pattern.folder, len(frames) * width * height * scene.bytes_per_pixel)
        _warn(planner, blend, scene, settings)
        series = _series(blend, settings["blender"])
        planner.warnings += _version_warnings(blend, series)
        planner.warnings += movies.differences(scene, planner.stops_ahead)
        _name_snapshot(planner)
        chosen_layers = (name for name in scene.view_layers if name in settings["view_layer"])
        first_layer = next(chosen_layers, scene.look.view_layer)
        source.summary = f"Blender · {counted(len(frames), 'frame')}"
        source.width, source.height, source.fps = width, height, scene.fps
        source.frames = format_frames(frames)
        settings |= {
            "scene": scene.name,
            "pattern": msgspec.to_builtins(pattern),
            "extras": msgspec.to_builtins(first.extras),
            "after_cuts": msgspec.to_builtins(after_cuts),
            "main_pass": outputs.main_pass,
            "known_as": blend.known_as,
            "bakes_on_disk": scene.bakes_on_disk,
            "size": [width, height],
            "least_samples": samples,
            "fed": outputs.fed,
            "look": msgspec.to_builtins(replace(scene.look, view_layer=first_layer)),
            "opaque": movies.is_only_for_opaque_movie(scene, planner.stops_ahead),
            "simulate": bool(scene.unbaked),
        }
        sound = _sound(scene, settings) | {"needs": {BLENDER.name: series}}
        planner.camera = settings["camera"] or scene.camera
        planner.cargo = Cargo(
            path=pattern.text,
            stem=stem,
            frames=sorted(frames),
            width=width,
            height=height,
            fps=scene.fps,
            facts={
                "look": settings["look"],
                "sound": sound if scene.has_sound else None,
                "movie": outputs.movie_path(min(frames)),
                "movie_alpha": bool(scene.movie and scene.movie.has_alpha),
            },
        )
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Rendering",
            settings=settings,
            frames=format_frames(spread_out(frames, order) if settings["quick_look"] else order),
            needs=Needs(programs=((BLENDER.name, series),)),
            recipe_lanes=cards.lane_for(blend.cards) if settings["card"] == cards.EACH else {},
            share=20.0,
            runs_code=settings["scripts"],
            heavy=True,
            effort=_effort(scene, width * height, settings["samples"] or scene.samples),
            method=f"{scene.engine} {settings['card'] or settings['device']}",
            output=pattern.text,
            folder=pattern.folder,
            coarse_first=is_coarse,
            variant=f"{scene.name}\n{settings['camera']}",
            samples=settings["samples"] or scene.samples,
        )

    def essentials(self, stop: Stop) -> object:
        cuts = [(each["pattern"], each["extras"]) for each in stop.settings.get("after_cuts", [])]
        return super().essentials(stop), cuts

    def patching(self, stop: Stop, other: Stop) -> Stop:
        old, new = stop.settings, other.settings
        if old["size"] != new["size"]:
            sizes = ["×".join(map(str, each["size"])) for each in (new, old)]
            raise BadInputError(f"Its frames would be {sizes[0]}, and the others are {sizes[1]}.")
        if _kinds_of_file(old) != _kinds_of_file(new):
            raise BadInputError("It saves another format, or other passes, than the job has.")
        return replace(stop, settings=old | {key: new[key] for key in _OF_THE_FILE})

    def own_values(self, source: Source, settings: Settings) -> dict[str, str]:
        scene = _chosen_scene(source, settings)[1]
        return {
            "scene": scene.name,
            "camera": ", ".join(dict.fromkeys(name for _, name in scene.cuts)) or scene.camera,
            "view_layer": ", ".join(scene.layers_on),
            "percent": f"{scene.percent}%",
            "samples": counted(scene.samples, "sample"),
            "blender": f"Blender {source.versions.get(BLENDER.name, '')}",
            "card": "Those chosen in Blender",
        }

    def time_frames(self, task: RunningTask, is_busy: bool) -> FrameCost:
        return measure.time_frames(task, is_busy)

    def show_samples(self, task: RunningTask, samples: int) -> list[bytes]:
        return measure.show_samples(task, samples)

    def sound_settings(self, source: Source, stop: Stop) -> Settings | None:
        scene = _chosen_scene(source, stop.settings)[1]
        return _sound(scene, stop.settings) if scene.has_sound else None

    def opening_command(self, source: Source, stop: Stop, is_trusted: bool) -> list[str]:
        program = BLENDER.runnable(stop.settings["blender"])
        caution = [] if is_trusted else ["--disable-autoexec"]
        return [program, *caution, source.path] if program else []

    def mix_sound(self, task: RunningTask, first: int, last: int, folder: Path) -> Path:
        return render.mix_sound(task, first, last, folder)

    def run(self, task: RunningTask) -> None:
        render.render(task)


def _sound(scene: Scene, settings: Settings) -> Settings:
    volume = scene.movie.volume if scene.movie else 1.0
    return {"scene": settings["scene"], "blender": settings["blender"], "volume": volume}


def _series(blend: BlendFile, program: str) -> str:
    """The series, such as "4.2", of the Blender that will render, which workers must match."""
    if program == blend.blender:
        return BLENDER.series(".".join(map(str, blend.version)))
    return BLENDER.series(BLENDER.version_of(program) or "")


def _effort(scene: Scene, pixels: int, samples: int) -> float:
    return _SECONDS_TO_SAVE + pixels * samples / _SAMPLES_A_SECOND.get(scene.engine, 1e8)


def _for_a_draft(scene: Scene, settings: Settings) -> Settings:
    """Half the final's width, and an eighth of its samples within these bounds."""
    final = settings["samples"] or scene.samples
    samples = min(max(final // 8, _DRAFT_SAMPLES[0]), _DRAFT_SAMPLES[1], final)
    return {"percent": max((settings["percent"] or scene.percent) // 2, 1), "samples": samples}


def _kinds_of_file(settings: Settings) -> dict[str, str]:
    patterns = {"": settings["pattern"], **settings["extras"]}
    return {key: os.path.splitext(f"_{each['tail']}")[1] for key, each in patterns.items()}


def _cameras_asked_for(source: Source, settings: Settings) -> list[str]:
    scene = _chosen_scene(source, settings)[1]
    typed = settings.get("camera", "")
    if typed.strip().casefold() == "all" and typed not in scene.cameras:
        return scene.cameras
    return _named(typed, scene.cameras, "camera")


def _chosen_scene(source: Source, settings: Settings) -> tuple[BlendFile, Scene]:
    blend = msgspec.convert(source.facts["blend"], BlendFile)
    scenes = {scene.name: scene for scene in blend.scenes}
    return blend, scenes[_one_named(settings.get("scene") or blend.active, list(scenes), "scene")]


def _one_named(typed: str, known: list[str], kind: str) -> str:
    close = [name for name in known if name.strip().casefold() == typed.strip().casefold()]
    if typed in known or len(close) == 1:
        return typed if typed in known else close[0]
    raise BadInputError(f'The file has no {kind} "{typed}". {suggestion(typed, known)}')


def _named(typed: str, known: list[str], kind: str) -> list[str]:
    parts = [typed] if typed in known else filter(str.strip, typed.split(","))
    return list(dict.fromkeys(_one_named(part, known, kind) for part in parts))


def _checked_choices(
    planner: Planner, blend: BlendFile, scene: Scene, settings: Settings
) -> Settings:
    # Where several are asked for, the job has been split; a draft shows the first.
    camera = next(iter(_cameras_asked_for(planner.source, settings)), "")
    if scene.needs_camera and not (camera or scene.camera):
        way_out = (
            f"Choose one: {', '.join(scene.cameras)}."
            if scene.cameras
            else "Add one in Blender (Add > Camera), save, and drop the file again."
        )
        raise BadInputError(f"{planner.source.name} has no active camera. {way_out}")
    program = blend.blender
    if settings["blender"] and not (program := BLENDER.runnable(settings["blender"]) or ""):
        raise BadInputError(f"{settings['blender']} is not a program that you may run.")
    layers = _named(settings["view_layer"], scene.view_layers, "view layer")
    # Told to render either of these, Blender saves blank frames and says nothing.
    if scene.needs_camera and not (layers or scene.has_layer_on):
        raise BadInputError(
            f"Every view layer of {planner.source.name} is turned off for rendering. "
            f"Choose one: {', '.join(scene.view_layers)}."
        )
    if scene.composites_to_nowhere:
        raise BadInputError(
            f"The compositor of {planner.source.name} has no output node. "
            "Add one in Blender, or turn compositing off."
        )
    card = _checked_card(blend, scene, settings)
    return {"camera": camera, "view_layer": layers, "blender": program, "card": card}


def _checked_card(blend: BlendFile, scene: Scene, settings: Settings) -> str:
    if not (typed := settings["card"].strip()):
        return ""
    if scene.engine != "CYCLES" or settings["device"] == "cpu":
        raise BadInputError("A graphics card can be chosen only for Cycles, and not with the CPU.")
    if not blend.cards:
        raise BadInputError(
            "Blender offers no graphics card. Choose their kind in Blender's Preferences, under "
            "System, and save the preferences."
        )
    known = [*blend.cards, cards.EACH]
    if chosen := next((each for each in known if each.casefold() == typed.casefold()), None):
        return chosen
    raise BadInputError(f'Blender offers no graphics card "{typed}". Choose: {", ".join(known)}.')


def _frames(planner: Planner, scene: Scene) -> list[int]:
    frames = parse_frames(planner.request.frames or f"{scene.first}-{scene.last}x{scene.step}")
    if max(map(abs, frames)) > _FARTHEST_FRAME:
        raise BadInputError(f"Blender's frame numbers go up to {_FARTHEST_FRAME:,}.")
    return frames


def _warn(planner: Planner, blend: BlendFile, scene: Scene, settings: Settings) -> None:
    if blend.needs_scripts and not settings["scripts"]:
        planner.warnings.append(
            "The scene has scripts or drivers that will not run, so it may look wrong. "
            'If you trust the file, turn on "Run the scene\'s scripts" (--set scripts=yes).'
        )
    if scene.unbaked:
        planner.warnings.append(
            f"The simulation of {', '.join(scene.unbaked[:5])} is not baked, so every chunk of "
            "frames plays it from the start first. Bake it to save that time."
        )


def _version_warnings(blend: BlendFile, renderer: str) -> list[str]:
    """The Blender that a job names renders it, but one that is installed has read its file."""
    saver, reader = (".".join(map(str, each[:2])) for each in (blend.saved_by, blend.version))
    saved = f"The scene was saved by Blender {saver}"
    if renderer and [*blend.saved_by[:2]] > [*map(int, re.findall(r"\d+", renderer))]:
        return [
            f"{saved}, and this is Blender {renderer}, so it may look different. "
            f"Install {saver} or later to be sure."
        ]
    if blend.saved_by[:2] > blend.version[:2]:
        return [
            f"{saved} and read by Blender {reader}, which may miss some of its outputs and "
            "simulations. Choose the newer Blender in Settings to be sure."
        ]
    return []


def _name_snapshot(planner: Planner) -> None:
    """Name the snapshot. It lies beside the original, so that relative paths still work."""
    folder, name = os.path.split(planner.source.path)
    if not may_write_in(folder):
        planner.warnings.append(
            f"You may not write in {folder}, so no copy of the scene is kept: a later save changes "
            "this job."
        )
        return
    stem = os.path.splitext(name)[0][:50]
    planner.snapshot = os.path.join(folder, f".{stem}.prioq-{secrets.token_hex(4)}.blend")
    planner.source.facts["snapshot"] = planner.snapshot
