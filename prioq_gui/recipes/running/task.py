"""What a recipe works with while its task runs."""

import io
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from prioq_gui.api.reports import send_report
from prioq_gui.common.frames import unpack_frames
from prioq_gui.engine.durable import flush_file
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger, Source
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.programs.find import MissingProgramError, Tools
from prioq_gui.recipes.running.placing import Placer

_SECONDS_BETWEEN_REPORTS = 0.1
_LONGEST_LINE = 64 * 1024


class RunningTask:
    def __init__(self, order: task_messages.TaskOrder) -> None:
        self.order = order
        self.settings: dict[str, Any] = order.stop.settings
        self.folder = Path(order.folder)
        self.tools = Tools(order.programs, self.folder)
        self._placer = Placer(order, self.tell)
        self.is_on_farm = bool(order.receipt_file)
        self._reported = 0.0
        self.scratch = self._placer.scratch
        self.place = self._placer.place
        self.place_folder = self._placer.place_folder
        self.keep = self._placer.keep

    def inputs(self) -> list[Passenger]:
        """The files that arrived, in frame order; at the first stop, the dropped ones."""
        arrived = self.order.passengers or files_of(self.order.source)
        check_still_within(self.order.within, (passenger.path for passenger in arrived))
        return arrived

    def tell(self, *news: task_messages.News, flush: bool = False) -> None:
        with open(self.order.news_file, "ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(news))
            if flush:
                file.flush()
                flush_file(file.fileno())
        send_report("news")

    def warn(self, text: str) -> None:
        self.tell(task_messages.Warned(text))

    def progress(self, fraction: float) -> None:
        if time.monotonic() - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            send_report("progress", f"{100 * fraction:.2f}")

    def should_give_way(self) -> bool:
        return os.path.exists(self.order.yield_file)


def files_of(source: Source) -> list[Passenger]:
    if source.kind != "sequence":
        return [Passenger(path=source.path, size=0, mtime_ns=0)]
    pattern = msgspec.convert(source.facts["pattern"], Pattern)
    return [
        Passenger(path=pattern.path(frame), size=0, mtime_ns=0, frame=frame)
        for frame in unpack_frames(source.frames)
    ]


class RunningProgram:
    """A running program. `lines` copies what it prints into the task's log."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        words = process.stdout or process.stderr
        assert words is not None
        self.process = process
        self._text = io.TextIOWrapper(words, encoding="utf-8", errors="replace")

    @property
    def stdin(self) -> IO[bytes]:
        assert self.process.stdin is not None
        return self.process.stdin

    def lines(self, log: bool = True) -> Iterator[str]:
        while line := self._text.readline(_LONGEST_LINE):
            if log:
                write_log(line)
            yield line.rstrip()
        self.process.wait()


def write_log(line: str) -> None:
    with suppress(OSError):  # a full disk under the log need not stop work on another
        os.write(sys.stdout.fileno(), line.rstrip("\n").encode(errors="replace") + b"\n")


@contextmanager
def started(
    command: Sequence[str],
    cwd: Path | str | None = None,
    feed: bool = False,
    stdout: IO[bytes] | None = None,
) -> Iterator[RunningProgram]:
    """The program is killed if the block is left while it runs."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE if feed else subprocess.DEVNULL,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE if stdout else subprocess.STDOUT,
            cwd=cwd,
        )
    except OSError as error:
        raise MissingProgramError(f"{command[0]} cannot be started: {error.strerror}.") from None
    try:
        yield RunningProgram(process)
    finally:
        process.kill()
        process.wait()


def explain_crash(program: str, status: int) -> str | None:
    """None if the program ended of its own accord."""
    if status in (-9, 137):
        return (
            f"{program} was killed, by a person or because the computer ran out of memory. "
            "Close other programs, or make the job lighter, then retry."
        )
    if status in (-2, -15, 130, 143):
        return f"{program} was stopped from outside."
    if status < 0 or status in (132, 134, 135, 136, 139) or status >= 0xC0000000:
        return f"{program} crashed."
    return None
