"""The base of a recipe that renders frames. It plans, checks, places and gives way for it."""

import os
import re
from abc import abstractmethod
from collections.abc import Generator
from contextlib import closing
from functools import partial
from pathlib import Path

import msgspec

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames, parse_frames
from prioq_gui.common.wording import counted
from prioq_gui.jobs.records import Stop
from prioq_gui.recipes.base import Recipe, Settings
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.planning.templates import without_separators
from prioq_gui.recipes.running.checks import check_output
from prioq_gui.recipes.running.task import RunningTask

_PATTERN = "frame pattern"  # a key in the stop's settings, which no option can have
_NUMBERED = re.compile(r"(?s)(.*?)(#+)([^#]*)")


class FrameRecipe(Recipe):
    """The queue cuts its frames into tasks, which may run side by side on several machines."""

    light = False
    flows = False  # at a later stop, it needs only the files of the frames that it makes

    def frame_name(self, stem: str, settings: Settings) -> str:
        """What the frames are called, with a # for each digit."""
        return f"{stem}.####.png"

    @abstractmethod
    def render(
        self, task: RunningTask, frames: list[int], folder: Path
    ) -> Generator[Path, None, None]:
        """Write these frames into `folder`, in this order, and yield each file once it is whole."""

    def check(self, task: RunningTask, frame: int, path: Path) -> None:
        """Raise `PrioQError` if a frame that decodes is wrong all the same."""

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        source, stem = planner.source, planner.cargo.stem
        frames = planner.cargo.frames if self.flows and planner.frames_flow else []
        frames = frames or parse_frames(planner.request.frames or source.frames or "1")
        folder = self.output_folder(planner)
        pattern = planner.claim_frames(self._pattern(folder, stem, settings), frames)
        planner.check_room(pattern.folder, 0)
        source.frames = format_frames(frames)
        source.summary = f"{self.title} · {counted(len(frames), 'frame')}"
        planner.cargo = Cargo(
            path=pattern.text,
            stem=pattern.stem,
            frames=sorted(frames),
            width=source.width,
            height=source.height,
            fps=source.fps,
        )
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Rendering",
            settings=settings | {_PATTERN: msgspec.to_builtins(pattern)},
            frames=source.frames,
            share=20.0,
            heavy=True,
            runs_code=self.runs_scripts,
            output=pattern.text,
            folder=pattern.folder,
            flows=self.flows,
        )

    def output_folder(self, planner: Planner) -> str:
        return planner.folder(os.path.join(planner.cargo.folder, "render"))

    def places(self, made: Path, frame: int, folder: Path, pattern: Pattern) -> dict[Path, str]:
        """Where each file of a frame goes: the one that `render` gave, and any passes."""
        return {made: pattern.path(frame)}

    def _pattern(self, folder: str, stem: str, settings: Settings) -> Pattern:
        name = self.frame_name(stem, settings)
        if (parts := _NUMBERED.fullmatch(name)) is None:
            raise BadInputError(f'The recipe {self.name} calls its frames "{name}", with no #.')
        # Settings may be part of the name, and must not lead out of the folder.
        head, tail = (without_separators(text) for text in (parts[1], parts[3]))
        return Pattern(folder, head, len(parts[2]), tail)

    def _fault(self, task: RunningTask, frame: int, path: str) -> str:
        try:
            self.check(task, frame, Path(path))
        except PrioQError as error:
            return f'its recipe says "{error}"'
        return ""

    def run(self, task: RunningTask) -> None:
        for chunk in task.chunks() if task.order.stop.flows else [task.order.frames]:
            self._run_chunk(task, chunk)

    def _run_chunk(self, task: RunningTask, wanted: list[int]) -> None:
        pattern = msgspec.convert(task.settings[_PATTERN], Pattern)
        frames = [
            frame
            for frame in wanted
            if not task.keep(pattern.path(frame), frame, mismatch=partial(self._fault, task, frame))
        ]
        if not frames:
            return
        frames = wanted if self.in_order else frames
        with (
            task.render_scratch(pattern.folder) as folder,
            closing(self.render(task, frames, folder)) as made,
        ):
            for done, frame in enumerate(frames, len(task.order.frames) - len(frames)):
                if task.should_give_way():
                    return
                task.begin_frame(frame, done)
                path = next(made, None)
                if path is None or not os.path.isfile(path):
                    raise PrioQError(f"{self.title} finished without making frame {frame}.")
                task.check_nothing_was_away(frame)
                check_output(task, Path(path), frame, is_main=True)
                self.check(task, frame, Path(path))
                places = self.places(Path(path), frame, folder, pattern)
                target = places.pop(Path(path))
                for each in places:
                    check_output(task, each, frame, is_main=False)
                for each, its_target in places.items():
                    task.place(each, its_target, frame, extra=True)
                task.keep_earlier(target)
                task.place(Path(path), target, frame)
            next(made, None)  # so that the program ends by itself
