"""Rendering a chunk of frames. Each is checked and placed while Blender works on the next."""

import os
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.blender.log import BlenderLog, sample_fraction
from prioq_gui.recipes.blender.program import BLENDER
from prioq_gui.recipes.blender.scripts import blender_command, message_in, write_orders
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.look import Look
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.planning.planner import is_occupied, refuse_full_disk
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.planning.versioned_names import file_versions
from prioq_gui.recipes.running.subprocesses import started, write_log
from prioq_gui.recipes.running.task import RunningTask

_FOR_THE_SCRIPT = ("scene", "camera", "view_layer", "percent", "samples", "device", "simulate")


def render(task: RunningTask) -> None:
    _Render(task).run()


def mix_sound(task: RunningTask, first: int, last: int, folder: Path) -> Path:
    """Write the scene's sound over these frames to a file in `folder`."""
    sound, path = task.settings["sound"], folder / "sound.flac"
    orders = {"scene": sound["scene"], "first": first, "last": last, "path": str(path)}
    command = blender_command(
        _blender(task, sound["blender"]),
        _scene_file(task),
        "mix_sound.py",
        write_orders(folder, orders),
    )
    log = BlenderLog(task.order.source.name, str(folder.parent))
    with started(command) as blender:
        for line in blender.lines():
            log.hear(line)
    if blender.process.returncode or not path.exists():
        problem = log.as_error(blender.process.returncode)
        raise PrioQError(f"The scene's sound could not be mixed. {problem}")
    return path


def _blender(task: RunningTask, planned: str) -> str:
    """The Blender that the job was planned with, or on a worker its own of that series."""
    return (not task.is_on_farm and BLENDER.runnable(planned)) or task.tools.find(BLENDER)


def _scene_file(task: RunningTask) -> str:
    source = task.order.source
    files = [source.path, source.facts.get("snapshot") or source.path, *source.reads]
    check_still_within(task.order.within, files)
    if os.path.exists(snapshot := str(source.facts.get("snapshot", ""))):
        return snapshot
    if not os.path.exists(source.path):
        raise BadInputError(f"{source.path} is gone. Put it back, or reconnect its drive.")
    if stamp_of(source.path) != source.stamp:
        task.warn("There is no copy of the scene as it was queued, so a later save is used.")
    return source.path


class _Render:
    def __init__(self, task: RunningTask) -> None:
        self._task, settings = task, task.settings
        self._pattern = msgspec.convert(settings["pattern"], Pattern)
        self._extras = msgspec.convert(settings["extras"], dict[str, Pattern])
        self._look = msgspec.convert(settings["look"], Look)
        self._log = BlenderLog(task.order.source.name, self._pattern.folder)
        self._made = 0

    def run(self) -> None:
        task, settings = self._task, self._task.settings
        frames = [frame for frame in task.order.frames if not self._keeps(frame)]
        if not frames or task.should_give_way():
            return
        program = _blender(task, settings["blender"])
        file = _scene_file(task)
        with task.scratch(self._pattern.folder) as scratch:
            orders = {key: settings[key] for key in _FOR_THE_SCRIPT} | {
                "frames": frames,
                "folder": str(scratch),
                "yield_file": task.order.yield_file,
            }
            command = blender_command(
                program, file, "render.py", write_orders(scratch, orders), settings["scripts"]
            )
            try:
                self._follow(command, scratch)
            except PrioQError:
                # Blender rarely names a full disk, and removing the scratch folder hides it.
                refuse_full_disk(self._pattern.folder)
                raise

    def _follow(self, command: list[str], scratch: Path) -> None:
        with started(command) as blender:
            for line in blender.lines(log=False):
                self._hear(line, scratch)
        is_whole = self._made == len(self._task.order.frames)
        if blender.process.returncode or not (is_whole or self._task.should_give_way()):
            raise self._log.as_error(blender.process.returncode)

    def _keeps(self, frame: int) -> bool:
        from prioq_gui.recipes.media import pictures, thumbnails

        task, path = self._task, self._pattern.path(frame)
        is_redo = any(passenger.path == path for passenger in task.order.owned)
        if task.order.existing != "keep" or is_redo or not is_occupied(path):
            return False
        check_still_within(task.order.within, [path])
        try:
            thumbnails.show(task, pictures.read_picture(path), self._look, frame)
        except pictures.UnreadableError:
            aside = next(
                name for name in file_versions(f"{path}.damaged") if not os.path.lexists(name)
            )
            os.rename(path, aside)
            task.warn(
                f"Frame {frame} was damaged, so it is rendered again. The old one is {aside}."
            )
            return False
        self._made += 1
        return task.keep(path, frame)

    def _hear(self, line: str, scratch: Path) -> None:
        task = self._task
        message: dict[str, Any] | None = message_in(line)
        match message:
            case {"began": frame, "time": time}:
                task.tell(task_messages.Began(frame, time))
            case {"rendered": frame}:
                if spoiled := self._log.spoiled_frame():
                    raise spoiled
                self._place(frame, scratch / str(frame))
                self._made += 1
            case {"warning": text}:
                task.warn(text)
            case {"refused": text}:
                raise BadInputError(text)
            case _:
                write_log(line)
                self._log.hear(line)
                if (fraction := sample_fraction(line)) is not None:
                    task.progress((self._made + 0.99 * fraction) / len(task.order.frames))

    def _place(self, frame: int, folder: Path) -> None:
        from prioq_gui.recipes.media import pictures, thumbnails

        task = self._task
        views = sorted(folder.glob("frame*"), key=lambda path: path.suffix != self._suffix)
        if not views:
            raise self._log.as_error(0)
        try:
            picture = pictures.read_picture(views[0])
            extras = [(path, self._view_path(path, frame)) for path in views[1:]]
            for key, pattern in self._extras.items():
                for path in sorted(folder.glob(f"node-{key}-*")):
                    view = path.stem.removeprefix(f"node-{key}-").lstrip("-0123456789")
                    extras.append((path, _with_view(pattern.path(frame), view, path.suffix)))
            for path, _ in extras:
                pictures.read_picture(path)
        except pictures.UnreadableError:
            raise PrioQError(
                f"Frame {frame} came out damaged. Check that the disk is not full."
            ) from None
        size, wanted = (picture.width, picture.height), task.settings["size"]
        if any(abs(have - want) > 2 for have, want in zip(size, wanted, strict=True)):
            is_stereo_pair = size in ((2 * wanted[0], wanted[1]), (wanted[0], 2 * wanted[1]))
            if not (is_stereo_pair or task.settings["scripts"]):
                raise PrioQError(
                    f"Frame {frame} came out {size[0]}×{size[1]}, not {wanted[0]}×{wanted[1]}."
                )
        for path, target in extras:
            task.place(path, target, frame, extra=True)
        thumbnails.show(task, picture, self._look, frame)
        task.place(views[0], self._view_path(views[0], frame), frame)

    @property
    def _suffix(self) -> str:
        return os.path.splitext(self._pattern.name(0))[1]

    def _view_path(self, made: Path, frame: int) -> str:
        return _with_view(self._pattern.path(frame), made.stem.removeprefix("frame"), made.suffix)


def _with_view(path: str, view: str, suffix: str) -> str:
    """A frame's path for a stereo view, such as `_L`, or for an EXR's JPEG preview."""
    stem, extension = os.path.splitext(path)
    return stem + view + (suffix if suffix == ".jpg" and extension == ".exr" else extension)
