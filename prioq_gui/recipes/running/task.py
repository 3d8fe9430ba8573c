"""What a recipe works with while its task runs."""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.api.reports import send_report
from prioq_gui.common.files import patiently
from prioq_gui.engine.durable import flush_file
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.planning.source_files import files_of
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.running.earlier import EarlierFrames
from prioq_gui.recipes.running.existing import ExistingFiles
from prioq_gui.recipes.running.placing import Placer
from prioq_gui.recipes.running.requirements import AbsenceWatch, requirements_of
from prioq_gui.recipes.running.subprocesses import output_lines

_SECONDS_BETWEEN_REPORTS = 0.1
_SECONDS_FOR_AN_ANSWER = 3.0
_POLL_SECONDS = 0.002


class RunningTask:
    def __init__(self, order: task_messages.TaskOrder) -> None:
        self.order = order
        self.settings: dict[str, Any] = order.stop.settings
        self.folder = Path(order.folder)
        self.tools = Tools(order.programs, self.folder)
        self.watch = AbsenceWatch(requirements_of(order.source, order.stop, order.passengers))
        self._existing = ExistingFiles(order, self.tools)
        self._placer = Placer(order, self.tell, self._existing, self.watch)
        self.is_on_farm = bool(order.receipt_file)
        self.has_log = order.news_file != os.devnull  # or else the queue waits for an answer
        self._reported = 0.0
        self._frames_done = 0
        self._warnings: set[str] = set()
        self.scratch = self._placer.scratch
        self.render_scratch = self._placer.render_scratch
        self.make_folder = self._placer.make_folder
        self.check_nothing_was_away = self._placer.check_nothing_was_away
        self.place = self._placer.place
        self.place_folder = self._placer.place_folder
        self.keep = self._placer.keep
        self.fetch = self._placer.fetch  # not public
        self._earlier = EarlierFrames(order.earlier_folder, order.earlier_bytes)

    def inputs(self) -> list[Passenger]:
        """The files that arrived, in frame order; at the first stop, the dropped ones."""
        arrived = self.order.passengers or files_of(self.order.source)
        check_still_within(self.order.within, (passenger.path for passenger in arrived))
        return arrived

    @property
    def input_name(self) -> str:
        """What to call the files that arrived, in a sentence."""
        arrived = self.order.passengers
        return os.path.basename(arrived[0].path) if arrived else self.order.source.name

    def tell(self, *news: task_messages.News, flush: bool = False) -> None:
        with open(self.order.news_file, "ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(news))
            if flush:
                file.flush()
                flush_file(file.fileno())
        send_report("news")

    def warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            self.tell(task_messages.Warned(text))

    def progress(self, fraction: float) -> None:
        if time.monotonic() - self._reported >= _SECONDS_BETWEEN_REPORTS:
            self._reported = time.monotonic()
            send_report("progress", f"{100 * fraction:.2f}")

    def begin_frame(self, frame: int, done: int) -> None:
        """From now on a crash is this frame's. `done` of the task's frames came before it."""
        self._frames_done = done
        self.tell(task_messages.Began(frame, time.time()))

    def frame_progress(self, fraction: float) -> None:
        """Report how much of the frame under way is done, from 0 to 1."""
        self.progress((self._frames_done + min(fraction, 0.99)) / len(self.order.frames))

    def run(self, command: Sequence[str | Path | int | float]) -> Iterator[str]:
        """Run a program in the input's folder, and yield and log each line that it prints."""
        folder = os.path.dirname(self.inputs()[0].path)
        return output_lines([str(part) for part in command], folder)

    def should_give_way(self) -> bool:
        return os.path.exists(self.order.yield_file)

    # The methods below are not public.

    def take_over(self, path: str) -> bool:
        """Count one of the stop's `earlier` files as made, unless it has changed since."""
        for each in self.order.stop.earlier:
            if each.path == path and os.path.isfile(path) and each.is_still(os.stat(path)):
                self.tell(task_messages.Made(each, time.time()))
                return True
        return False

    def count_frame(self) -> None:
        """For `frame_progress`, in a task that does not call `begin_frame`."""
        self._frames_done += 1

    def keep_earlier(self, path: str) -> None:
        """Call before placing a frame there. One that it will replace is kept for comparing."""
        if self._placer.will_replace(path):
            self._earlier.keep(path)

    def chunks(self) -> Iterator[list[int]]:
        """Its frames, and then each further chunk that the queue gives it."""
        yield list(self.order.frames)
        while not self.should_give_way() and (more := self.ask_for_more()):
            yield more.frames

    def ask_for_more(self) -> task_messages.TaskOrder | None:
        """The order for the job's next chunk, if this task is to do that as well."""
        if not self.order.more_file:
            return None
        self.tell(task_messages.WantsMore())
        answer, until = Path(self.order.more_file), time.monotonic() + _SECONDS_FOR_AN_ANSWER
        while not answer.exists():
            if self.should_give_way() or time.monotonic() > until:
                self.tell(task_messages.Leaving())
                return None
            time.sleep(_POLL_SECONDS)
        more = msgspec.json.decode(answer.read_bytes(), type=task_messages.TaskOrder)
        patiently(os.unlink, answer)
        self.order.frames += more.frames
        if self.order.stop.flows:
            self.order.passengers += more.passengers
            self._existing.forget_inputs()
        self._placer.own(more.owned)
        return more
