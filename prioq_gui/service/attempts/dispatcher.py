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
from prioq_gui.jobs import silent_tasks, task_messages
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

RemoteAttempts = Callable[[RunningAttempt, AttemptFiles, str], Execution]

_LONGEST_START_SECONDS = 60.0
_START_JITTER_SECONDS = 0.02

_log = logging.getLogger(__name__)


@dataclasses.dataclass(slots=True)
class _Followed:
    process: Execution
    last_heard: float  # on the steady clock
    deadline: asyncio.TimerHandle | None = None
    timed_out: bool = False
    log_size: int = 0


class Dispatcher:
    def __init__(
        self, home: Home, state_machine: StateMachine, changed: Callable[[], None]
    ) -> None:
        self._on_farm: RemoteAttempts | None = None
        self._home = home
        self._state_machine = state_machine
        self._changed = changed
        self._loop = asyncio.get_running_loop()
        self._followed: dict[str, _Followed] = {}  # by secret, as the state machine's are
        self._finished_files: list[AttemptFiles] = []
        self._port = ReportPort(home.data / "report-port", self._hear_report)
        self._pool = QThreadPool()
        # The scheduler holds the limit: an adopted task needs its thread even above it.
        self._pool.setMaxThreadCount(2 * limits.TASKS_AT_ONCE)
        attempts_folder(home).mkdir(mode=0o700, exist_ok=True)

    def start(self, run: RunningAttempt, environment: dict[str, str], settings: Settings) -> None:
        process = self._follow(run, time.time())
        # Its lanes stay shut until the process is really there, however long that takes.
        paced = self._pace(run, _LONGEST_START_SECONDS)

        def began() -> None:
            if paced:
                self._loop.call_soon_threadsafe(self._pace, run, _START_JITTER_SECONDS)

        try:
            launch = launch_for(self._home, run, environment, settings, self._port.address)
        except Exception:
            began()
            self._loop.call_soon(self._finish, run.attempt.secret, self._own_fault())
        else:
            self._wait_on_pool(run.attempt.secret, partial(process.run, launch, began))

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

    def adopt_all(self, on_farm: RemoteAttempts) -> None:
        """Pick up what the last queue process left running, and end what no job knows of."""
        self._on_farm = on_farm
        for files in end_strays(self._home, {run.tag for run in self._state_machine.runs.values()}):
            files.delete()
        for run in list(self._state_machine.runs.values()):
            process = self._follow(run, run.attempt.started)
            self._read_news(run)
            progress = run.live.progress
            if progress.cancelling or progress.back_to is not None:
                process.stop()
            self._wait_on_pool(run.attempt.secret, process.adopt())

    def kill(self, run: RunningAttempt) -> None:
        if (followed := self._followed.get(run.attempt.secret)) is not None:
            self._pool.start(followed.process.stop)

    def give_way(self, run: RunningAttempt) -> None:
        if (followed := self._followed.get(run.attempt.secret)) is not None:
            followed.process.give_way()

    def hear_from_worker(self, secret: str, percent: float | None, warnings: list[str]) -> None:
        """Take in what a farm task reports, as the datagrams of a local one would say it."""
        self._hear_report(Report(secret))
        self._hear_report(Report(secret, percent))
        for text in warnings if secret in self._state_machine.runs else ():
            run = self._state_machine.runs[secret]
            self._state_machine.hear_news(run, task_messages.Warned(text))

    def catch_up(self) -> None:
        """Read every task's news, in case the datagram that told of it was lost."""
        for run in list(self._state_machine.runs.values()):
            self._read_news(run)

    def mark_silent_attempts(self, at_least: float) -> None:
        """Mark those that have been quiet for too long, with no report, news or longer log."""
        for secret, followed in self._followed.items():
            run = self._state_machine.runs[secret]
            if (longest := silent_tasks.longest_silence(run, at_least)) is not None:
                with contextlib.suppress(OSError):
                    if (size := os.path.getsize(followed.process.files.log)) != followed.log_size:
                        followed.log_size, followed.last_heard = size, time.monotonic()
                if run.silent != (time.monotonic() - followed.last_heard > longest):
                    self._state_machine.set_silent(run, not run.silent)
                    self._changed()

    def delete_finished_files(self) -> None:
        """Delete ended attempts' files. Until their ends are saved, those are the record."""
        while self._finished_files:
            self._finished_files.pop().delete()

    def _follow(self, run: RunningAttempt, started: float) -> Execution:
        command = run.stop.command
        subject = os.path.basename(command[0]) if command else f"The {run.stop.name} stop"
        files = AttemptFiles(self._home, run.tag)
        process: Execution
        if self._on_farm is None or run.machine is self._state_machine.scheduler.here:
            process = AttemptProcess(files, run.attempt.secret, subject)
        else:
            process = self._on_farm(run, files, subject)
        self._followed[run.attempt.secret] = _Followed(process, time.monotonic())
        self._set_deadline(run, started)
        return process

    def _wait_on_pool(self, secret: str, wait_for_end: Callable[[], Ending]) -> None:
        def on_pool_thread() -> None:
            try:
                ending = wait_for_end()
            except Exception:  # Qt would only print it, and the slot would never be freed
                ending = self._own_fault()
            self._loop.call_soon_threadsafe(self._finish, secret, ending)

        self._pool.start(on_pool_thread)

    def _own_fault(self) -> Ending:
        _log.exception("Running a task went wrong")
        problem = f"PrioQ itself failed while running this. See {self._home.service_log}."
        return Ending(time.time(), problem=problem, hopeless=True)

    def _finish(self, secret: str, ending: Ending) -> None:
        self._port.drain()
        run = self._state_machine.runs[secret]
        self._read_news(run)
        followed = self._followed.pop(secret)
        for made in followed.process.placed:
            self._state_machine.hear_news(run, made)
        if followed.deadline is not None:
            followed.deadline.cancel()
        if followed.timed_out and ending.interrupted:
            problem = exit_messages.explain_timeout(run.live.job.timeout or 0, bool(run.frames))
            ending = Ending(ending.time, problem=problem, timed_out=True)
        self._state_machine.finish(run, ending)
        self._finished_files.append(followed.process.files)
        trim_logs(followed.process.files.log)
        self._changed()

    def _hear_report(self, report: Report) -> None:
        run = self._state_machine.runs.get(report.secret)
        if run is not None and report.secret in self._followed:
            self._followed[run.attempt.secret].last_heard = time.monotonic()
            if report.percent is None and report.value is None:
                self._read_news(run)
            else:
                self._state_machine.hear_report(run, report)
                self._changed()

    def _read_news(self, run: RunningAttempt) -> None:
        followed = self._followed.get(run.attempt.secret)
        for news in followed.process.files.fresh_news() if followed else ():
            self._state_machine.hear_news(run, news)
            self._followed[run.attempt.secret].last_heard = time.monotonic()
            if isinstance(news, task_messages.Began):
                self._set_deadline(run, news.time)
            self._changed()

    def _set_deadline(self, run: RunningAttempt, since: float) -> None:
        """Start the job's time limit. A render's restarts with each frame, as chunks vary."""
        followed, timeout = self._followed[run.attempt.secret], run.live.job.timeout
        if timeout is None:
            return
        if followed.deadline is not None:
            followed.deadline.cancel()

        def time_up() -> None:
            followed.timed_out = True
            self._pool.start(followed.process.stop)

        left = min(max(since + timeout - time.time(), 0), timeout)
        followed.deadline = self._loop.call_later(left, time_up)
