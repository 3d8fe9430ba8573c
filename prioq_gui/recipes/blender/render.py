"""Rendering a chunk of frames. Each is checked and placed while Blender works on the next."""

import glob
import os
from collections import defaultdict
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import unpack_frames
from prioq_gui.jobs.records import Absence, Evidence, KnownFrame
from prioq_gui.recipes.blender import cards
from prioq_gui.recipes.blender.log import BlenderLog
from prioq_gui.recipes.blender.outputs import Destination
from prioq_gui.recipes.blender.program import BLENDER
from prioq_gui.recipes.blender.reuse import Reuse, part_name, probe_digest
from prioq_gui.recipes.blender.scripts import blender_command, message_in, write_orders
from prioq_gui.recipes.blender.session import Session, session
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.description import UnsupportedError
from prioq_gui.recipes.media.quality import Quality, quality_of
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.planning.planner import is_occupied, refuse_full_disk
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.running.placing import describe_file
from prioq_gui.recipes.running.requirements import AbsentError
from prioq_gui.recipes.running.subprocesses import started
from prioq_gui.recipes.running.task import RunningTask

if TYPE_CHECKING:
    from prioq_gui.recipes.media.pictures.picture import Picture

_FOR_THE_SCRIPT = (
    *("scene", "camera", "view_layer", "percent", "samples", "device", "card"),
    *("simulate", "opaque", "main_pass", "scripts", "reuse"),
)
_MEMORY_GROWTH, _MEMORY_SLACK_BYTES = 1.5, 250_000_000


def render(task: RunningTask) -> None:
    _Render(task).run()


def mix_sound(task: RunningTask, first: int, last: int, folder: Path) -> Path:
    """Write the scene's sound over these frames to a file in `folder`."""
    sound, path = task.settings["sound"], folder / "sound.flac"
    orders = {"scene": sound["scene"], "first": first, "last": last, "path": str(path)}
    orders["located"] = _located(task)
    command = blender_command(
        _blender(task, sound["blender"]),
        scene_file(task),
        "mix_sound.py",
        write_orders(folder, orders),
    )
    log = BlenderLog(task.order.source.name, str(folder.parent))
    with started(command) as blender:
        for line in blender.lines(log=task.has_log):
            if refusal := (message_in(line) or {}).get("refused"):
                raise BadInputError(refusal)
            log.hear(line)
    if blender.process.returncode or not path.exists():
        problem = log.as_error(blender.process.returncode)
        raise PrioQError(f"The scene's sound could not be mixed. {problem}")
    return path


def _blender(task: RunningTask, planned: str) -> str:
    """The Blender that the job was planned with, or on a worker its own of that series."""
    return (not task.is_on_farm and BLENDER.runnable(planned)) or task.tools.find(BLENDER)


def _located(task: RunningTask) -> list[str]:
    """After Locate, the files that the scene needs, which may not be where it looks for them."""
    return list(task.watch.needed.reads) if task.order.source.facts.get("located") else []


def scene_file(task: RunningTask) -> str:
    source = task.order.source
    files = [source.path, source.facts.get("snapshot") or source.path, *source.reads]
    check_still_within(task.order.within, files)
    if os.path.exists(snapshot := str(source.facts.get("snapshot", ""))):
        return snapshot
    if not os.path.exists(source.path):
        raise AbsentError(task.watch.cause_of_failure() or Absence(path=source.path, kind="file"))
    if stamp_of(source.path) != source.stamp:
        task.warn("There is no copy of the scene as it was queued, so a later save is used.")
    return source.path


def command_for(
    task: RunningTask, file: str, script: str, scratch: Path, more: dict[str, Any]
) -> list[str]:
    """The command that opens the scene as the job has set it up, and runs one of our scripts."""
    settings = task.settings
    orders = {key: settings.get(key) for key in _FOR_THE_SCRIPT} | {
        "known_as": settings.get("known_as") or os.path.basename(task.order.source.path),
        "bakes_on_disk": settings.get("bakes_on_disk", 0),
        "located": _located(task),
    }
    program, written = _blender(task, settings["blender"]), write_orders(scratch, orders | more)
    return blender_command(program, file, script, written, settings["scripts"], "before_opening.py")


class _Finished(NamedTuple):
    frame: int
    folder: Path
    evidence: Evidence | None
    is_copy: bool


class _Render:
    def __init__(self, task: RunningTask) -> None:
        self._task, settings = task, task.settings
        first = msgspec.convert({key: settings[key] for key in ("pattern", "extras")}, Destination)
        self._folder = first.pattern.folder
        self._destinations: dict[int, Destination] = defaultdict(lambda: first)
        for each in msgspec.convert(settings.get("after_cuts", []), list[Destination]):
            self._destinations |= dict.fromkeys(unpack_frames(each.frames), each)
        self._has_any_size = settings["scripts"] or settings.get("main_pass")
        self._reading = Reading.of({"look": settings["look"]})
        width, height = settings["size"]
        self._quality = Quality(width, height, settings.get("least_samples", 0))
        self._log = BlenderLog(task.order.source.name, self._folder)
        self._reuse = Reuse(task)
        self._unplaced: _Finished | None = None

    def run(self) -> None:
        task, settings = self._task, self._task.settings
        frames = [frame for frame in task.order.frames if not self._keeps(frame)]
        if not frames or task.should_give_way():
            return
        card = cards.free_card_number() if settings.get("card") == cards.EACH else nullcontext()
        file = scene_file(task)
        with task.render_scratch(self._folder) as scratch, card as card_number:
            steps = scratch / "steps.jsonl"
            orders = {"card_number": card_number, "folder": str(scratch), "steps": str(steps)}
            command = command_for(task, file, "render.py", scratch, orders)
            try:
                with session(task, command, steps, self._log) as blender:
                    if doubt := blender.report().doubt:
                        self._reuse.give_up(doubt)
                    self._render_chunks(blender, frames, scratch)
                    blender.end()
            except PrioQError:
                # Blender rarely names a full disk, and removing the scratch folder hides it.
                refuse_full_disk(self._folder)
                refuse_full_disk(str(scratch))
                raise

    def _render_chunks(self, blender: Session, frames: list[int], scratch: Path) -> None:
        """Go on to the job's further chunks, unless Blender is using ever more memory."""
        task, memory = self._task, 0
        while True:
            for frame in frames:
                if task.should_give_way():
                    break
                self._make(blender, frame, scratch / str(frame))
            self._place_last(blender)
            memory = memory or blender.memory()
            has_grown = blender.memory() > memory * _MEMORY_GROWTH + _MEMORY_SLACK_BYTES
            if has_grown or task.should_give_way() or (more := task.ask_for_more()) is None:
                return
            self._reuse.take_in(more)
            frames = [frame for frame in more.frames if not self._keeps(frame)]

    def _make(self, blender: Session, frame: int, folder: Path) -> None:
        reuse, probe = self._reuse, ""
        kind = reuse.first_step(frame)
        blender.send(kind, frame, reuse.reads_state(frame))
        while True:
            # After a quick check, Blender gets its next step before the last frame is placed.
            if kind != "check" or not reuse.checks_are_quick:
                self._place_last(blender)
            try:
                reuse.note_step(kind, report := blender.report(is_held=bool(self._unplaced)))
            except PrioQError:
                self._place_last(blender)
                raise
            if kind == "render":
                evidence = reuse.evidence_of(report, probe)
                break
            if kind == "check" and reuse.needs_probe(report):
                kind = "probe"
            else:
                if reuse.has_seen(report.state):
                    self._place_last(blender)
                probe = probe_digest(folder) if kind == "probe" else ""
                if evidence := reuse.copy_into(folder, frame, report, probe):
                    break
                kind = "render"
            blender.send(kind, frame)
        self._unplaced = _Finished(frame, folder, evidence, is_copy=kind != "render")

    def _place_last(self, blender: Session) -> None:
        if (finished := self._unplaced) is not None:
            self._unplaced = None
            self._place(finished)
            self._task.count_frame()
        blender.release_news()

    def _keeps(self, frame: int) -> bool:
        """A frame that lacks one of its File Output passes is rendered again, for that pass."""
        task, destination = self._task, self._destinations[frame]
        path, extras = destination.pattern.path(frame), destination.extras
        if task.order.existing != "keep":
            return False
        passes = [_views_of(extras[key].path(frame)) for key in task.settings.get("fed", ())]
        if not all(passes):
            return False
        kept = [task.keep(each, frame, extra=True) for views in passes for each in views]
        if not (all(kept) and task.keep(path, frame, mismatch=self._mismatch)):
            return False
        from prioq_gui.recipes.media import thumbnails
        from prioq_gui.recipes.media.pictures.read import UNREADABLE, read_picture

        with suppress(*UNREADABLE):
            thumbnails.show(task, read_picture(path, self._reading), frame)
        task.count_frame()
        return True

    def _mismatch(self, path: str) -> str:
        found = None if self._has_any_size else quality_of(path)
        return self._quality.mismatch(found) if found else ""

    def _place(self, finished: _Finished) -> None:
        from prioq_gui.recipes.media import thumbnails

        frame, folder, evidence, is_copy = finished
        task, destination = self._task, self._destinations[frame]
        task.check_nothing_was_away(frame)
        main = destination.pattern.path(frame)
        views = sorted(
            folder.glob("frame*"), key=lambda path: (path.suffix != Path(main).suffix, path)
        )
        if not views:
            raise self._log.as_error(0)
        extras = [(path, _with_view(main, path, "frame")) for path in views[1:]]
        for key, pattern in destination.extras.items():
            for path in sorted(folder.glob(f"node-{key}-*")):
                extras.append((path, _with_view(pattern.path(frame), path, f"node-{key}-")))
        picture = self._decoded(views[0], frame)
        for path, _ in extras:
            self._decoded(path, frame)
        if picture and not (self._quality.fits(*picture.geometry.size) or self._has_any_size):
            size, wanted = picture.geometry.size, task.settings["size"]
            raise PrioQError(
                f"Frame {frame} came out {size[0]}×{size[1]}, not {wanted[0]}×{wanted[1]}."
            )
        main = _with_view(main, views[0], "frame")
        # Described before they are placed, so that a file that is kept instead will not match.
        files = {
            part_name(p): describe_file(p, t, frame, False) for p, t in [(views[0], main), *extras]
        }
        if not (is_copy and self._reuse.is_as_before(frame, evidence)):
            task.keep_earlier(main)
        for path, target in extras:
            task.place(path, target, frame, extra=True)
        if picture:
            thumbnails.show(task, picture, frame)
        task.place(views[0], main, frame)
        if evidence is not None:
            self._reuse.note_placed(KnownFrame(frame=frame, evidence=evidence, files=files))

    def _decoded(self, path: Path, frame: int) -> "Picture | None":
        """None for a kind of file that we cannot read, which is no reason to throw it away."""
        from prioq_gui.recipes.media.pictures.file import DamagedError
        from prioq_gui.recipes.media.pictures.read import read_picture

        try:
            return read_picture(path, self._reading)
        except UnsupportedError as error:
            self._task.warn(error.unchecked)
            return None
        except DamagedError:
            raise PrioQError(
                f"Frame {frame} came out damaged. Check that the disk is not full."
            ) from None


def _views_of(path: str) -> list[str]:
    """The file, or else its stereo views."""
    stem, extension = map(glob.escape, os.path.splitext(path))
    return [path] if is_occupied(path) else glob.glob(f"{stem}[!0-9]*{extension}")


def _with_view(path: str, made: Path, prefix: str) -> str:
    """A frame's path for what Blender made: maybe a stereo view, or an EXR's JPEG preview."""
    stem, extension = os.path.splitext(path)
    view = made.stem.removeprefix(prefix).lstrip("-0123456789")
    return stem + view + (".jpg" if (made.suffix, extension) == (".jpg", ".exr") else extension)
