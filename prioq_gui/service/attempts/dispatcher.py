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
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.jobs import silent_tasks, task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.records import Absence, KnownFrame, Stop
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.jobs.transfers import Transfer
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.attempts import exit_messages
from prioq_gui.service.attempts.files import AttemptFiles, attempts_folder
from prioq_gui.service.attempts.logs import trim_logs
from prioq_gui.service.attempts.preflight import Preflight
from prioq_gui.service.attempts.prepare import launch_for, order_to_run
from prioq_gui.service.attempts.process import AttemptProcess, Execution, end_strays
from prioq_gui.service.attempts.report_port import ReportPort
from prioq_gui.store.lane_starts import save_starts
from prioq_gui.store.settings import Settings

RemoteAttempts = Callable[[RunningAttempt, AttemptFiles, str], Execution]
# The rights with which a job's task may start now: None for the host's. It raises if it has none.
Admit = Callable[[LiveJob, Stop], GuestAccess | None]

_LONGEST_START_SECONDS = 60.0
_START_JITTER_SECONDS = 0.02
_FIRST_PASSING_OVER_SECONDS, _LONGEST_PASSING_OVER_SECONDS = 15.0, 900.0

_log = logging.getLogger(__name__)


@dataclasses.dataclass(slots=True)
class _Followed:
    process: Execution
    last_heard: float  # on the steady clock
    deadline: asyncio.TimerHandle | None = None
    timed_out: bool = False
    log_size: int = 0
    has_begun: bool = True  # its process exists, or never will
    starting_since: float | None = None  # once the look at its drives is over
    is_stopped: bool = False
    within: list[str] | None = None  # the folders that it was started with leave for


class Dispatcher:
    def __init__(
        self, home: Home, state_machine: StateMachine, changed: Callable[[], None]
    ) -> None:
        self._on_farm: RemoteAttempts | None = None
        self._admit: Admit = lambda *_: None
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

    def start(
        self,
        run: RunningAttempt,
        environment: dict[str, str],
        settings: Settings,
        known: list[KnownFrame],
    ) -> None:
        process, secret = self._follow(run, time.time()), run.attempt.secret
        followed = self._followed[secret]
        followed.has_begun = False
        # Its lanes stay shut until the process is really there, however long that takes.
        paced = self._pace(run, _LONGEST_START_SECONDS)

        def began() -> None:
            followed.has_begun = True
            if paced:
                self._loop.call_soon_threadsafe(self._pace, run, _START_JITTER_SECONDS)

        def attempt() -> Ending:
            if (ending := preflight.before()) is not None:
                began()
                return ending
            followed.starting_since = time.monotonic()
            return preflight.after(process.run(launch, began))

        try:
            access = self._admit(run.live, run.stop)
            preflight, followed.within = Preflight(run, access), access.paths if access else None
            launch = launch_for(
                self._home, run, environment, settings, self._port.address, access, known
            )
        except PrioQError as error:
            ending = Ending(time.time(), problem=str(error), hopeless=True)
        except Exception:
            ending = self._own_fault()
        else:
            return self._wait_on_pool(secret, attempt)
        began()
        self._loop.call_soon(self._finish, secret, ending)
        return None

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

    def adopt_all(self, on_farm: RemoteAttempts, admit: Admit) -> None:
        """Pick up what the last queue process left running, and end what no job knows of."""
        self._on_farm, self._admit = on_farm, admit
        for files in end_strays(self._home, {run.tag for run in self._state_machine.runs.values()}):
            files.delete()
        for run in list(self._state_machine.runs.values()):
            process = self._follow(run, run.attempt.started)
            self._read_news(run)
            if run.live.progress.cancelling or run.at.is_going_back:
                process.stop()
            after, wait_for_end = Preflight(run, None).after, process.adopt()
            self._wait_on_pool(run.attempt.secret, partial(_and_then, wait_for_end, after))

    def kill(self, run: RunningAttempt) -> None:
        if (followed := self._followed.get(run.attempt.secret)) is not None:
            followed.is_stopped = True
            self._pool.start(followed.process.stop)

    def kill_all_at_once(self) -> None:
        """Kill this computer's tasks, and touch no file."""
        for followed in self._followed.values():
            if isinstance(followed.process, AttemptProcess):
                followed.process.kill_at_once()

    def give_up_stuck_starts(self, after_seconds: float) -> None:
        """Free the slots of attempts whose threads are caught on a share. They start nothing."""
        for secret, followed in list(self._followed.items()):
            if followed.has_begun:
                continue
            since, now = followed.starting_since, time.monotonic()
            if followed.is_stopped:
                followed.process.stop()
                self._finish(secret, Ending(time.time(), interrupted=True))
            elif since is not None and now - since > after_seconds:
                followed.process.stop()
                absence = Absence(path=self._state_machine.runs[secret].live.job.cwd, kind="silent")
                self._finish(secret, Ending(time.time(), interrupted=True, absence=absence))

    def give_way(self, run: RunningAttempt) -> None:
        if (followed := self._followed.get(run.attempt.secret)) is not None:
            followed.process.give_way()

    def extend(self, run: RunningAttempt, settings: Settings, known: list[KnownFrame]) -> None:
        """Hand a running render its next chunk, with the rights that a new start would need."""
        if (followed := self._followed.get(run.attempt.secret)) is None:
            return
        try:
            access = self._admit(run.live, run.stop)
        except PrioQError:
            followed.process.give_way()
            return
        order = order_to_run(self._home, run, run.frames_left, settings, known)
        if (access.paths if access else None) == followed.within:
            followed.process.files.give_more(order)
        else:
            followed.process.give_way()

    def hear_from_worker(
        self, secret: str, percent: float | None, warnings: list[str], transfer: Transfer | None
    ) -> None:
        """Take in what a farm task reports, as the datagrams of a local one would say it."""
        if (run := self._state_machine.runs.get(secret)) is None:
            return
        if transfer != run.transfer:
            if run.is_fetching:
                self._set_deadline(run, time.time())
            self._state_machine.set_transfer(run, transfer, time.time())
            self._changed()
        self._hear_report(Report(secret))
        self._hear_report(Report(secret, percent))
        for text in warnings:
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
            process = AttemptProcess(files, run.attempt.secret, subject, run.stop.drives)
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
        if secret not in self._followed:  # it was given up
            return
        self._port.drain()
        run = self._state_machine.runs[secret]
        self._read_news(run)
        followed = self._followed.pop(secret)
        self._state_machine.hear_leftovers(run, followed.process.leftovers)
        if followed.deadline is not None:
            followed.deadline.cancel()
        if followed.timed_out and ending.interrupted:
            problem = exit_messages.explain_timeout(run.live.job.timeout or 0, bool(run.frames))
            ending = Ending(ending.time, problem=problem, timed_out=True)
        self._state_machine.finish(run, ending)
        if run.attempt.outcome == "declined" and (
            ending.unseen or (run.failure and run.failure.absence)
        ):
            self._ask_again_later(run)
        self._finished_files.append(followed.process.files)
        trim_logs(followed.process.files.log)
        self._changed()

    def _ask_again_later(self, run: RunningAttempt) -> None:
        """A worker's drive may come back, as the queue's own may."""

        def ask() -> None:
            self._state_machine.try_machine_again(run.live.id, run.machine.name)
            self._changed()

        attempts = (each for task in run.live.tasks for each in task.attempts)
        times = sum(a.outcome == "declined" and a.machine == run.machine.name for a in attempts)
        seconds = _FIRST_PASSING_OVER_SECONDS * 2 ** min(times - 1, 10)
        self._loop.call_later(min(seconds, _LONGEST_PASSING_OVER_SECONDS), ask)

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


def _and_then(wait_for_end: Callable[[], Ending], after: Callable[[Ending], Ending]) -> Ending:
    return after(wait_for_end())
