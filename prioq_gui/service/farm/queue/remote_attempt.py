"""An attempt on the farm, as the dispatcher sees it. Blocks; runs on a pool thread."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from prioq_gui.common.paths import lies_within
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.live_job import Run
from prioq_gui.recipes.running.task import files_of
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.attempts.process import Launch
from prioq_gui.service.farm import messages
from prioq_gui.service.farm.child_process import Child

_INPUTS_CHECKED = 200


class Line:
    """To whichever foreman there is. Safe from any thread."""

    def __init__(self) -> None:
        self.attempts: dict[str, RemoteAttempt] = {}  # by secret, from sending to ending
        self.is_open = False  # a foreman is there, or will be
        self.lock = threading.RLock()
        self._foreman: Child | None = None

    def connect(self, foreman: Child) -> None:
        with self.lock:
            self._foreman = foreman
            for attempt in self.attempts.values():
                attempt.send(None)

    def say(self, message: messages.ToForeman) -> None:
        with self.lock:
            if self._foreman is not None:
                self._foreman.send(msgspec.json.encode(message))

    def hang_up(self) -> None:
        with self.lock:
            if self._foreman is not None:
                self._foreman.close()
            self._foreman = None

    def end(self, secret: str, ending: Ending | None = None) -> None:
        with self.lock:
            if (attempt := self.attempts.pop(secret, None)) is not None:
                attempt.ending = ending
                attempt.ended.set()


class RemoteAttempt:
    def __init__(
        self, line: Line, worker: str, run: Run, files: AttemptFiles, subject: str
    ) -> None:
        self.files = files
        self.placed: list[task_messages.Made] = []
        self.ending: Ending | None = None
        self.ended = threading.Event()
        self._line, self._subject = line, subject
        self._folder = run.stop.folder
        self._wishes: list[messages.Stop | messages.GiveWay] = []
        self._send = messages.Send(
            secret=run.attempt.secret,
            tag=run.tag,
            job=run.live.id,
            worker=worker,
            fenced=bool(run.stop.folder) and not (run.stop.command or run.stop.runs_code),
            assignment=None,
        )

    def run(self, launch: Launch, began: Callable[[], None]) -> Ending:
        try:
            self._enter(self._assignment(launch))
        finally:
            began()
        return self._see_through()

    def adopt(self) -> Callable[[], Ending]:
        """Before any foreman starts, or the worker would be told to drop it."""
        self._enter(None)
        return self._see_through

    def stop(self) -> None:
        self._wish(messages.Stop(self._send.secret))

    def give_way(self) -> None:
        self._wish(messages.GiveWay(self._send.secret))

    def send(self, assignment: messages.Assignment | None) -> None:
        for message in (msgspec.structs.replace(self._send, assignment=assignment), *self._wishes):
            self._line.say(message)

    def _wish(self, message: messages.Stop | messages.GiveWay) -> None:
        with self._line.lock:
            self._wishes.append(message)
            self._line.say(message)

    def _enter(self, assignment: messages.Assignment | None) -> None:
        with self._line.lock:
            if self._line.is_open:
                self._line.attempts[self._send.secret] = self
                self.send(assignment)
            else:
                self.ended.set()

    def _see_through(self) -> Ending:
        self.ended.wait()
        # This takes a lost worker's scratch folder too, with any file that it had leave to place.
        self.placed = self.files.tidy_up()
        for marker in self._markers():
            with contextlib.suppress(OSError):
                os.unlink(marker)
        return self.ending or Ending(time.time(), interrupted=True)

    def _assignment(self, launch: Launch) -> messages.Assignment:
        send = self._send
        assignment = messages.Assignment(
            secret=send.secret, tag=send.tag, subject=self._subject, launch=launch
        )
        if launch.order is None:
            assignment.inputs = _existing([launch.cwd])
            return assignment
        order = msgspec.json.decode(launch.order, type=task_messages.Order)
        source, arrived = order.source, order.passengers or files_of(order.source)
        inputs = [arrived[0].path, arrived[-1].path]
        if "blender" in dict(order.stop.needs.programs):
            inputs += [source.facts.get("snapshot") or source.path, *source.reads]
            assignment.fixed_inputs = _existing(source.fixed_reads)
        assignment.inputs = _existing(inputs)
        for marker in self._markers():
            if os.path.isdir(folder := os.path.dirname(marker)):
                with contextlib.suppress(OSError):
                    if order.within is None or lies_within(folder, order.within):
                        open(marker, "wb").close()
                        assignment.marker = marker
                break
        return assignment

    def _markers(self) -> list[str]:
        """Only a worker that shares the output's disk can find the one in the nearest folder."""
        folders = [Path(self._folder), *Path(self._folder).parents] if self._folder else []
        return [str(folder / f".prioq-{self._send.secret[:12]}") for folder in folders]


def _existing(paths: list[str]) -> list[str]:
    """What is gone for the queue as well is the job's trouble, and not a worker's."""
    return [*filter(os.path.exists, list(dict.fromkeys(paths))[:_INPUTS_CHECKED])]
