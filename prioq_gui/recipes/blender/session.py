"""A Blender that stays loaded, and is told one step at a time what to do."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, Literal

import msgspec
import psutil

from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.blender.log import BlenderLog, sample_fraction
from prioq_gui.recipes.blender.scripts import message_in
from prioq_gui.recipes.running.subprocesses import RunningProgram, started, write_log
from prioq_gui.recipes.running.task import RunningTask

# A check reads the frame's state. A probe also makes a quick picture, at full size.
Kind = Literal["check", "probe", "render"]
_FROM_READING = "matches no enum"  # what Blender says of each unset choice in the state


class Report(msgspec.Struct):
    """Blender's answer to a step."""

    seconds: float = 0.0
    reading_seconds: float = 0.0  # spent on the state
    state: str = ""
    is_partial: bool = False
    doubt: str = ""  # a clause on why there is no state
    stamps: dict[str, str] = {}


class Session:
    def __init__(
        self, task: RunningTask, blender: RunningProgram, steps: IO[str], log: BlenderLog
    ) -> None:
        self._task, self._blender, self._steps, self._log = task, blender, steps, log
        self._lines = blender.lines(log=False)
        self._is_probing = False
        self._held: task_messages.Began | None = None

    def send(self, kind: Kind, frame: int, reads_state: bool = True) -> None:
        self._is_probing = kind != "render"
        step = {"kind": kind, "frame": frame, "reads_state": reads_state}
        print(json.dumps(step), file=self._steps, flush=True)

    def report(self, is_held: bool = False) -> Report:
        """Wait for the step under way, or at first for the scene to be loaded.

        With `is_held`, the news that its frame has begun waits until the one before is placed.
        """
        for line in self._lines:
            message: dict[str, Any] | None = message_in(line)
            match message:
                case {"done": report}:
                    if spoiled := self._log.spoiled_frame():
                        raise spoiled
                    return msgspec.convert(report, Report)
                case {"began": frame, "time": time}:
                    self._held = task_messages.Began(frame, time)
                    if not is_held:
                        self.release_news()
                case {"warning": text}:
                    self._task.warn(text)
                case {"refused": text}:
                    raise BadInputError(text)
                case _:
                    self._hear(line)
        raise self._log.as_error(self._blender.process.returncode)

    def release_news(self) -> None:
        if self._held is not None:
            self._task.tell(self._held)
            self._held = None

    def end(self) -> None:
        print(file=self._steps, flush=True)
        for line in self._lines:
            self._hear(line)

    def memory(self) -> int:
        """In bytes, with that of its children, since a script may have started it."""
        with suppress(psutil.Error):
            first = psutil.Process(self._blender.process.pid)
            return sum(each.memory_info().rss for each in [first, *first.children(recursive=True)])
        return 0

    def _hear(self, line: str) -> None:
        self._log.hear(line)
        if not (_FROM_READING in line or (self._is_probing and "Fra:" in line)):
            write_log(line)
            if (fraction := sample_fraction(line)) is not None:
                self._task.frame_progress(fraction)


@contextmanager
def session(
    task: RunningTask, command: list[str], steps: Path, log: BlenderLog
) -> Iterator[Session]:
    with steps.open("w", encoding="ascii") as file, started(command) as blender:
        yield Session(task, blender, file, log)
