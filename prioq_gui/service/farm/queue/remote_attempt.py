"""An attempt on the farm, as the dispatcher sees it. Blocks; runs on a pool thread."""

import contextlib
import os
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import msgspec

from prioq_gui.common.blocking_calls import BRIEF_SECONDS, BlockingCall
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.paths import lies_within
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.live_job import RunningAttempt
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.planning.snapshots import remove_litter
from prioq_gui.recipes.planning.source_files import files_of
from prioq_gui.recipes.toml.run import INSTRUCTIONS
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.attempts.process import Launch
from prioq_gui.service.farm import messages
from prioq_gui.service.farm.child_process import ChildProcess
from prioq_gui.service.farm.grants import COLOUR_VARIABLES, Grant

_INPUTS_CHECKED = 200


class BridgeLink:
    """To whichever bridge there is. Safe from any thread."""

    def __init__(self) -> None:
        self.attempts: dict[str, RemoteAttempt] = {}  # by secret, from sending to ending
        self.is_open = False  # a bridge is there, or will be
        self.lock = threading.RLock()
        self._process: ChildProcess | None = None

    def connect(self, bridge: ChildProcess) -> None:
        with self.lock:
            self._process = bridge
            for attempt in self.attempts.values():
                attempt.send(None)

    def send(self, message: messages.ToBridge) -> None:
        with self.lock:
            if self._process is not None:
                self._process.send(msgspec.json.encode(message))

    def disconnect(self) -> None:
        with self.lock:
            if self._process is not None:
                self._process.close()
            self._process = None

    def end(self, secret: str, ending: Ending | None = None) -> None:
        with self.lock:
            if (attempt := self.attempts.pop(secret, None)) is not None:
                attempt.ending = ending
                attempt.ended.set()


class RemoteAttempt:
    def __init__(
        self,
        bridge: BridgeLink,
        worker: str,
        run: RunningAttempt,
        files: AttemptFiles,
        subject: str,
    ) -> None:
        self.files = files
        self.leftovers = task_messages.Leftovers()
        self.ending: Ending | None = None
        self.ended = threading.Event()
        self._bridge, self._subject = bridge, subject
        self._folder, self._drives = run.stop.folder, run.stop.drives
        # A later stop that runs the first one's program opens the source too, as for its sound.
        firsts = dict(run.live.job.plan.stops[0].needs.programs).keys()
        self._opens_source = run.task.stop == 0 or not firsts.isdisjoint(
            dict(run.stop.needs.programs)
        )
        # Another computer's folder of the same name will not do, unless the job asks for that one.
        own = [] if run.stop.needs.tags else [Path(run.live.job.cwd)]
        self._command_folders = own if run.stop.command else None
        self._job, self._owner = run.live.job.name, run.live.job.owner
        self._controls: list[messages.Kill | messages.GiveWay] = []
        self._send = messages.StartAttempt(
            secret=run.attempt.secret,
            tag=run.tag,
            job=run.live.id,
            worker=worker,
            fenced=bool(run.stop.folder) and not (run.stop.command or run.stop.runs_code),
            request=None,
        )

    def run(self, launch: Launch, began: Callable[[], None]) -> Ending:
        try:
            self._enter(self._request(launch))
        finally:
            began()
        return self._wait_for_end()

    def adopt(self) -> Callable[[], Ending]:
        """Before any bridge starts, or the worker would be told to drop it."""
        self._enter(None)
        return self._wait_for_end

    def stop(self) -> None:
        self._control(messages.Kill(self._send.secret))

    def give_way(self) -> None:
        self._control(messages.GiveWay(self._send.secret))

    def send(self, request: messages.AttemptRequest | None) -> None:
        for message in (msgspec.structs.replace(self._send, request=request), *self._controls):
            self._bridge.send(message)

    def _control(self, message: messages.Kill | messages.GiveWay) -> None:
        with self._bridge.lock:
            self._controls.append(message)
            self._bridge.send(message)

    def _enter(self, request: messages.AttemptRequest | None) -> None:
        with self._bridge.lock:
            is_stopped = any(isinstance(each, messages.Kill) for each in self._controls)
            if self._bridge.is_open and not (request and is_stopped):
                self._bridge.attempts[self._send.secret] = self
                self.send(request)
            else:
                self.ended.set()

    def _wait_for_end(self) -> Ending:
        self.ended.wait()
        # This takes a lost worker's scratch folder too, with any file that it had leave to place.
        self.leftovers = self.files.tidy_up(self._drives)
        if markers := self._markers():
            with contextlib.suppress(PrioQError):
                BlockingCall(partial(remove_litter, markers), markers[0], BRIEF_SECONDS).result()
        return self.ending or Ending(time.time(), interrupted=True)

    def _request(self, launch: Launch) -> messages.AttemptRequest:
        send = self._send
        request = messages.AttemptRequest(
            secret=send.secret,
            tag=send.tag,
            subject=self._subject,
            launch=launch,
            job=self._job,
            owner=self._owner,
        )
        if launch.order is None:
            request.inputs = _existing([launch.cwd])
            request.marker = self._leave_marker(None)
            return request
        order = msgspec.json.decode(launch.order, type=task_messages.TaskOrder)
        source, arrived = order.source, order.passengers or files_of(order.source)
        inputs = [arrived[0].path, arrived[-1].path]
        if self._opens_source:
            inputs += [source.facts.get("snapshot") or source.path, *source.reads]
            request.fixed_inputs = _existing(source.fixed_reads)
        request.inputs = _existing(inputs)
        request.marker = self._leave_marker(order.within)
        request.travels = _travels(order)
        grant = Grant(
            order=order,
            travels=request.travels,
            opens_source=self._opens_source,
            marker=request.marker,
            umask=launch.umask,
            colour_configs=[*filter(None, map(launch.environment.get, COLOUR_VARIABLES))],
        )
        Path(self.files.grant).write_bytes(msgspec.json.encode(grant))
        return request

    def _leave_marker(self, within: list[str] | None) -> str:
        """In the nearest folder that exists. Returns its path, or nothing if none was left."""
        for marker in self._markers():
            if os.path.isdir(folder := os.path.dirname(marker)):
                with contextlib.suppress(OSError):
                    if within is None or lies_within(folder, within):
                        open(marker, "wb").close()
                        return marker
                break
        return ""

    def _markers(self) -> list[str]:
        """Where to put a file that proves that a worker shares the output's disk, nearest first."""
        folders = [Path(self._folder), *Path(self._folder).parents] if self._folder else []
        folders = folders if self._command_folders is None else self._command_folders
        return [str(folder / f".prioq-{self._send.secret[:12]}") for folder in folders]


def _travels(order: task_messages.TaskOrder) -> bool:
    is_shipped = INSTRUCTIONS not in order.stop.settings
    return is_shipped and order.source.kind != "cut" and order.stop.recipe in _travelling()


@cache
def _travelling() -> set[str]:
    return {name for name, recipe in Library(None).recipes.items() if recipe.travels}


def _existing(paths: list[str]) -> list[str]:
    """The paths that exist here. A file that the queue lacks too is no fault of a worker's."""
    return [*filter(os.path.exists, list(dict.fromkeys(paths))[:_INPUTS_CHECKED])]
