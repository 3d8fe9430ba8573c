"""The bus that takes frames, as they arrive, on to each render's preview movie."""

import asyncio
import contextlib
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import msgspec
import psutil

from prioq_gui.api.reports import SECRET_VARIABLE
from prioq_gui.common import limits
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.files import remove_folder
from prioq_gui.engine.bus import Bus, BusRoute, BusStop
from prioq_gui.engine.bus_scheduler import DisjointRoutesBusScheduler
from prioq_gui.engine.durable import publish
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Passenger
from prioq_gui.launch import detached, own_program
from prioq_gui.service import fatal
from prioq_gui.service.attempts import niceness, process_tree
from prioq_gui.service.attempts.prepare import order_for
from prioq_gui.service.queue import Queue
from prioq_gui.service.review.versions import Versions

DUTY = 0.015  # of one processor, for as long as renders last

_COUNT_NAME = "preview.count"
_POLL_SECONDS = 0.05
_log = logging.getLogger(__name__)


def preview_of(home: Home, job_id: int) -> tuple[str, int]:
    """The path of a job's preview and its number of frames."""
    folder = home.job_folder(job_id)
    with contextlib.suppress(OSError, ValueError):
        frames = int((folder / _COUNT_NAME).read_bytes())
        if frames and (folder / task_messages.PREVIEW_NAME).exists():
            return str(folder / task_messages.PREVIEW_NAME), frames
    return "", 0


class Previews:
    """Every frame asks for a trip, the scheduler keeps one, and the bus rests between trips."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._loop = asyncio.get_running_loop()
        self._scheduler = DisjointRoutesBusScheduler(Bus(), _note_failure)
        self._routes: dict[int, BusRoute] = {}
        self._rendering: set[int] = set()
        self._called = asyncio.Event()
        self._last_call = asyncio.Event()  # a render is over, so its preview does not wait
        self._trip = asyncio.Lock()
        self._cost = 0.0
        self._encoding: int | None = None  # the job
        self._marker = f"preview {queue.home.data}"
        queue.on_save(self._hear)
        for live in queue.state_machine.jobs.values():
            if (stop := _rendering_stop(live)) is not None and live.files:
                self._send(live, stop, ())
        self._driver = fatal.vital(self._drive())

    @property
    def is_busy(self) -> bool:
        return self._called.is_set() or self._trip.locked()

    async def stop(self, job_id: int) -> None:
        """Drop the frames that wait for a job's preview, and end its encode."""
        self._routes.pop(job_id, None)
        while self._encoding == job_id:
            await asyncio.sleep(_POLL_SECONDS)

    def start_over(self, job_id: int) -> None:
        """After `stop`, forget the preview and pictures of a job that begins afresh."""
        folder = self._queue.home.job_folder(job_id)
        with contextlib.suppress(OSError):  # at once, since the job's next task writes there
            folder = folder.rename(folder.with_name(f"{job_id}-{time.time_ns()}"))
        self._loop.run_in_executor(None, remove_folder, folder)

    def _hear(self, changes: Changes) -> None:
        for job_id, file in changes.files:
            live = changes.progress[job_id]
            if file.stop == _rendering_stop(live) and not file.passenger.extra:
                self._send(live, file.stop, [file.passenger])
        for job_id in self._rendering.intersection(changes.progress):
            live = changes.progress[job_id]
            is_rendered = live.rendering_stop is None or live.rendering_stop.is_done
            if live.state not in ("queued", "running") or is_rendered:
                self._rendering.remove(job_id)
                self._last_call.set()

    def _send(self, live: LiveJob, stop: int, frames: Iterable[Passenger]) -> None:
        queue = self._queue
        if not queue.settings.previews:
            self._routes.pop(live.id, None)
            return
        if (route := self._routes.get(live.id)) is None:
            order = order_for(queue.home, live, stop, f"{live.id}-preview", queue.settings.programs)
            is_coarse = live.job.plan.stops[stop].coarse_first
            if is_coarse and (draft := Versions(queue).draft_of(live)):
                order.draft_folder = str(queue.home.job_folder(draft.id))
            encode = partial(self._encode, order, queue.store.environment(live.job))
            route = self._routes[live.id] = BusRoute(
                [BusStop("Render"), BusStop("Preview", encode)]
            )
            frames = live.made_at(stop)
        for frame in frames:
            route[0].wait_for_bus(frame)
        self._rendering.add(live.id)
        self._scheduler.schedule(route)
        self._called.set()

    async def _drive(self) -> None:
        # An encode left by an earlier queue process would share files with ours.
        await self._called.wait()
        await asyncio.to_thread(process_tree.end_tree, self._marker, None, [])
        while True:
            await self._called.wait()
            self._called.clear()
            self._last_call.clear()
            self._cost = 0.0
            # Trips asked for meanwhile wait for the next round.
            for _ in range(sum(bool(route[0].waiting) for route in self._routes.values())):
                async with self._trip:
                    await asyncio.to_thread(self._one_trip)
            for job_id in self._routes.keys() - self._rendering:
                if not self._called.is_set():
                    del self._routes[job_id]
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._last_call.wait(), self._cost / DUTY)

    def _one_trip(self) -> None:
        """Pass over trips that nobody boards, such as those of a job that began afresh."""
        before = self._cost
        while self._cost == before and self._scheduler.run_next():
            pass

    def _encode(
        self,
        order: task_messages.TaskOrder,
        environment: dict[str, str],
        here: BusStop,
        frames: list[Passenger],
    ) -> None:
        def is_wanted() -> bool:
            return (route := self._routes.get(order.job)) is not None and route[1] is here

        def may_go_on() -> bool:
            away = self._queue.state_machine.absences.away
            is_late = time.monotonic() - began > limits.SLOW_STEP_SECONDS
            return is_wanted() and not is_late and not any(map(away.get, order.stop.drives))

        self._encoding, began = order.job, time.monotonic()
        try:
            if is_wanted():
                self._run_encoder(order, environment, frames, may_go_on)
        finally:
            self._encoding = None

    def _run_encoder(
        self,
        order: task_messages.TaskOrder,
        environment: dict[str, str],
        frames: list[Passenger],
        may_go_on: Callable[[], bool],
    ) -> None:
        newest = {(frame.frame or 0, frame.path): frame for frame in frames}
        order.passengers = [newest[key] for key in sorted(newest)]
        folder = Path(order.folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "preview.order").write_bytes(msgspec.json.encode(order))
        with (folder / "preview.log").open("wb") as log, tempfile.TemporaryFile(dir=folder) as out:
            encoder = subprocess.Popen(
                own_program("recipe", "preview", str(folder / "preview.order")),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=log,
                env=(environment or dict(os.environ)) | {SECRET_VARIABLE: self._marker},
                **detached(),
            )
            if self._queue.settings.low_priority:
                niceness.lower_priority(encoder.pid, niceness.IDLE)
            seconds = _finish(encoder, may_go_on)
            out.seek(0)
            said = out.read().decode(errors="replace").strip()
        self._cost += seconds
        if encoder.returncode != 0 or not said.isdecimal():
            raise PrioQError(f"job {order.job}: {said or f'see {folder}'}")
        (folder / f".{_COUNT_NAME}").write_text(said, encoding="ascii")
        publish(folder / f".{_COUNT_NAME}", folder / _COUNT_NAME)
        _log.info("Preview of job %d took %d frames in %.2f s", order.job, len(newest), seconds)
        self._loop.call_soon_threadsafe(self._queue.announce_again, order.job)


def _finish(encoder: subprocess.Popen[bytes], may_go_on: Callable[[], bool]) -> float:
    """Wait for an encoder, or kill it. Returns its processor time."""
    used: dict[int, float] = {}
    while may_go_on():
        time.sleep(_POLL_SECONDS)
        if sys.platform == "win32":  # which does not add up the times of ended children
            with contextlib.suppress(psutil.Error):
                for each in [first := psutil.Process(encoder.pid), *first.children(recursive=True)]:
                    used[each.pid] = sum(each.cpu_times()[:2])
            if encoder.poll() is not None:
                return max(sum(used.values()), _POLL_SECONDS)
        elif (ended := os.wait4(encoder.pid, os.WNOHANG))[0]:
            encoder.returncode = os.waitstatus_to_exitcode(ended[1])
            return ended[2].ru_utime + ended[2].ru_stime
    process_tree.kill_tree(None, encoder.pid)
    return _POLL_SECONDS


def _rendering_stop(live: LiveJob) -> int | None:
    return None if (at := live.rendering_stop) is None else at.index


def _note_failure(_: BusRoute, error: Exception) -> None:
    """Log a failed preview. Its frames go with the next trip, and the render is unaffected."""
    _log.warning("A preview was not made: %s", error)
