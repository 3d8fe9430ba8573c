"""Runs attempts on a QThreadPool and brings back what they report. It decides nothing."""

import asyncio
import contextlib
import dataclasses
import logging
import os
import time
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QThreadPool

from prioq_gui.api.reports import Report
from prioq_gui.common import limits
from prioq_gui.home import Home
from prioq_gui.jobs import attempts, silence, task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.live_job import RunningAttempt
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.service.attempts import exit_messages
from prioq_gui.service.attempts.files import AttemptFiles, attempts_folder
from prioq_gui.service.attempts.logs import trim_logs
from prioq_gui.service.attempts.prepare import launch_for
from prioq_gui.service.attempts.process import AttemptProcess, Execution, end_strays
from prioq_gui.service.attempts.report_port import ReportPort
from prioq_gui.store.lane_starts import save_starts
from prioq_gui.store.settings import Settings

_LONGEST_START_SECONDS = 60.0
_START_JITTER_SECONDS = 0.02

_log = logging.getLogger(__name__)


@dataclasses.dataclass(slots=True)
class _Flight:
    process: Execution
    deadline: asyncio.TimerHandle | None = None
    timed_out: bool = False
    log_size: int = 0


class Dispatcher:
    def __init__(
        self, home: Home, state_machine: StateMachine, changed: Callable[[], None]
    ) -> None:
        self.on_farm: Callable[[RunningAttempt, AttemptFiles, str], Execution] | None = None
        self._home = home
        self._state_machine = state_machine
        self._changed = changed
        self._loop = asyncio.get_running_loop()
        self._flights: dict[str, _Flight] = {}  # by secret, as the board's runs are
        self._landed: list[AttemptFiles] = []
        self._port = ReportPort(home.data / "report-port", self._hear_report)
        self._pool = QThreadPool()
        # The scheduler holds the limit: an adopted task needs its thread even above it.
        self._pool.setMaxThreadCount(2 * limits.TASKS_AT_ONCE)
        attempts_folder(home).mkdir(mode=0o700, exist_ok=True)

    def start(self, run: RunningAttempt, environment: dict[str, str], settings: Settings) -> None:
        process = self._take_off(run, time.time())
        # Its lanes stay shut until the process is really there, however long that takes.
        paced = self._pace(run, _LONGEST_START_SECONDS)

        def began() -> None:
            if paced:
                self._loop.call_soon_threadsafe(self._pace, run, _START_JITTER_SECONDS)

        try:
            launch = launch_for(self._home, run, environment, settings, self._port.address)
        except Exception:
            began()
            self._loop.call_soon(self._land, run.attempt.secret, self._own_fault())
        else:
            self._fly(run.attempt.secret, partial(process.run, launch, began))

    def _pace(self, run: RunningAttempt, from_now: float) -> bool:
        scheduler, now = self._state_machine.scheduler, time.monotonic()
        if not scheduler.count_gaps_from(run, now + from_now):
            return False
        starts = {
            name: time.time() + min(lane.last_start - now, _START_JITTER_SECONDS)
            for name, lane in scheduler.lanes.items()
            if lane.gap and lane.last_start is not None
        }
        save_starts(self._home.data, starts)
        self._changed()
        return True

    def adopt_all(self) -> None:
        """Pick up what the last queue process left running, and end what no job knows of."""
        for files in end_strays(self._home, {run.tag for run in self._state_machine.runs.values()}):
            files.delete()
        for run in list(self._state_machine.runs.values()):
            process = self._take_off(run, run.attempt.started)
            self._read_news(run)
            progress = run.live.progress
            if progress.cancelling or progress.back_to is not None:
                process.stop()
            self._fly(run.attempt.secret, process.adopt())

    def kill(self, run: RunningAttempt) -> None:
        if (flight := self._flights.get(run.attempt.secret)) is not None:
            self._pool.start(flight.process.stop)

    def give_way(self, run: RunningAttempt) -> None:
        if (flight := self._flights.get(run.attempt.secret)) is not None:
            flight.process.give_way()

    def hear_from_afar(self, secret: str, percent: float | None, warnings: list[str]) -> None:
        """In place of the datagrams of a task on this computer."""
        self._hear_report(Report(secret))
        self._hear_report(Report(secret, percent))
        for text in warnings if secret in self._state_machine.runs else ():
            attempts.hear_news(
                self._state_machine.runs[secret],
                task_messages.Warned(text),
                self._state_machine.changes,
            )

    def catch_up(self) -> None:
        """Read every task's news, in case the datagram that told of it was lost."""
        for run in list(self._state_machine.runs.values()):
            self._read_news(run)

    def listen_for_silence(self, at_least: float) -> None:
        """A report, news or a longer log is a sign of life."""
        for secret, flight in self._flights.items():
            run = self._state_machine.runs[secret]
            if (patience := silence.patience(run, at_least)) is not None:
                with contextlib.suppress(OSError):
                    if (size := os.path.getsize(flight.process.files.log)) != flight.log_size:
                        flight.log_size, run.heard = size, time.monotonic()
                if run.silent != (time.monotonic() - run.heard > patience):
                    run.silent = not run.silent
                    self._state_machine.changes.announce[run.live.id] = run.live
                    self._changed()

    def forget_landed(self) -> None:
        """Call once the ends of attempts are saved; until then their files are the record."""
        while self._landed:
            self._landed.pop().delete()

    def _take_off(self, run: RunningAttempt, started: float) -> Execution:
        command = run.stop.command
        subject = os.path.basename(command[0]) if command else f"The {run.stop.name} stop"
        files = AttemptFiles(self._home, run.tag)
        process: Execution
        if self.on_farm is None or run.machine is self._state_machine.scheduler.here:
            process = AttemptProcess(files, run.attempt.secret, subject)
        else:
            process = self.on_farm(run, files, subject)
        self._flights[run.attempt.secret] = _Flight(process)
        run.heard = time.monotonic()
        self._set_deadline(run, started)
        return process

    def _fly(self, secret: str, see_through: Callable[[], Ending]) -> None:
        def on_pool_thread() -> None:
            try:
                ending = see_through()
            except Exception:  # Qt would only print it, and the slot would never be freed
                ending = self._own_fault()
            self._loop.call_soon_threadsafe(self._land, secret, ending)

        self._pool.start(on_pool_thread)

    def _own_fault(self) -> Ending:
        _log.exception("Running a task went wrong")
        problem = f"PrioQ itself failed while running this. See {self._home.service_log}."
        return Ending(time.time(), problem=problem, hopeless=True)

    def _land(self, secret: str, ending: Ending) -> None:
        self._port.drain()
        run = self._state_machine.runs[secret]
        self._read_news(run)
        flight = self._flights.pop(secret)
        for made in flight.process.placed:
            attempts.hear_news(run, made, self._state_machine.changes)
        if flight.deadline is not None:
            flight.deadline.cancel()
        if flight.timed_out and ending.interrupted:
            problem = exit_messages.explain_timeout(run.live.job.timeout or 0, bool(run.frames))
            ending = Ending(ending.time, problem=problem, timed_out=True)
        self._state_machine.finish(run, ending)
        self._landed.append(flight.process.files)
        trim_logs(flight.process.files.log)
        self._changed()

    def _hear_report(self, report: Report) -> None:
        if (run := self._state_machine.runs.get(report.secret)) is not None:
            run.heard = time.monotonic()
            if report.percent is None and report.value is None:
                self._read_news(run)
            else:
                attempts.hear_report(run, report, self._state_machine.changes)
                self._changed()

    def _read_news(self, run: RunningAttempt) -> None:
        flight = self._flights.get(run.attempt.secret)
        for news in flight.process.files.fresh_news() if flight else ():
            attempts.hear_news(run, news, self._state_machine.changes)
            run.heard = time.monotonic()
            if isinstance(news, task_messages.Began):
                self._set_deadline(run, news.time)
            self._changed()

    def _set_deadline(self, run: RunningAttempt, since: float) -> None:
        """A render's clock restarts with each frame, as its chunks vary in size."""
        flight, timeout = self._flights[run.attempt.secret], run.live.job.timeout
        if timeout is None:
            return
        if flight.deadline is not None:
            flight.deadline.cancel()

        def time_up() -> None:
            flight.timed_out = True
            self._pool.start(flight.process.stop)

        left = min(max(since + timeout - time.time(), 0), timeout)
        flight.deadline = self._loop.call_later(left, time_up)
