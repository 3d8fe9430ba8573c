"""What happens when work ends with nobody watching: a notification, then perhaps sleep."""

import asyncio
import contextlib
import os
import subprocess
import sys
import time
from datetime import datetime, timedelta

import msgspec
import psutil

from prioq_gui.api.views import FinishAction
from prioq_gui.common import notifications
from prioq_gui.common.errors import PrioQError
from prioq_gui.engine.durable import write_durably
from prioq_gui.jobs.changes import Changes
from prioq_gui.service.attempts import keeper
from prioq_gui.service.queue import Queue

_SECONDS_BETWEEN_NOTIFICATIONS = 60.0
_NAMES_TOLD = 3
_SAME_BOOT_SECONDS = 30.0  # the boot time shifts a little with the clock
_WINDOWS_SLEEP = (
    "Add-Type -AssemblyName System.Windows.Forms; "
    "[System.Windows.Forms.Application]::SetSuspendState('Suspend', $false, $false)"
)
_POWER_COMMANDS = {
    "win32": {
        "sleep": ["powershell", "-NoProfile", "-Command", _WINDOWS_SLEEP],
        "shutdown": ["shutdown", "/s", "/t", "0"],
    },
    "darwin": {
        "sleep": ["pmset", "sleepnow"],
        "shutdown": ["osascript", "-e", 'tell application "System Events" to shut down'],
    },
    "linux": {"sleep": ["systemctl", "suspend"], "shutdown": ["systemctl", "poweroff"]},
}
_VERBS = {"sleep": "go to sleep", "shutdown": "shut down"}


class Notifier:
    """Gathers the ends of jobs, so that a thousand make a few notifications."""

    def __init__(self, queue: Queue) -> None:
        self.windows: set[object] = set()  # those open, which do the telling themselves
        self._queue = queue
        self._working: set[int] = set()
        self._ended: list[tuple[str, str | None]] = []  # names, with the errors of failures
        self._last_told = -_SECONDS_BETWEEN_NOTIFICATIONS
        self._working.update(run.live.id for run in queue.state_machine.runs.values())
        queue.observers.append(self._hear)

    def _hear(self, changes: Changes) -> None:
        self._working.update(run.live.id for run in changes.start)
        for job_id in self._working.intersection(changes.progress):
            live = changes.progress[job_id]
            if live.progress.end or live.state == "failed":
                self._working.remove(job_id)
                if live.state != "cancelled" and not self.windows:
                    self._ended.append((live.job.name, live.error))

    def tick(self) -> None:
        rested = time.monotonic() - self._last_told > _SECONDS_BETWEEN_NOTIFICATIONS
        if self._ended and (rested or not self._queue.has_work):
            ended, self._ended, self._last_told = self._ended, [], time.monotonic()
            if self._queue.settings.notify:
                self.tell(*summarise(ended))

    def tell(self, title: str, text: str) -> None:
        if not self.windows:
            asyncio.get_running_loop().run_in_executor(None, notifications.notify, title, text)


def summarise(ended: list[tuple[str, str | None]]) -> tuple[str, str]:
    failed = [(name, error) for name, error in ended if error]
    if len(ended) == 1:
        name, error = ended[0]
        return (f"{name} failed", error) if error else (f"{name} is done", "PrioQ finished it.")
    done = len(ended) - len(failed)
    title = f"{done} done, {len(failed)} failed" if failed else f"{done} jobs are done"
    names = [name for name, _ in failed or ended]
    more = f" and {len(names) - _NAMES_TOLD} more" * (len(names) > _NAMES_TOLD)
    return title, "Failed: " * bool(failed) + ", ".join(names[:_NAMES_TOLD]) + more


class _SavedAction(msgspec.Struct):
    format: int
    action: FinishAction
    boot: float


class PowerSwitch:
    """The wish outlives a crash of the queue process, but not a restart of the computer."""

    def __init__(self, queue: Queue, notifier: Notifier) -> None:
        self._queue = queue
        self._notifier = notifier
        self._due = 0.0  # the countdown's end, on the clock that never jumps
        self._file = queue.home.data / "when-finished.json"
        with contextlib.suppress(OSError, msgspec.DecodeError):
            saved = msgspec.json.decode(self._file.read_bytes(), type=_SavedAction)
            if abs(saved.boot - psutil.boot_time()) < _SAME_BOOT_SECONDS:
                queue.when_finished = saved.action

    def choose(self, action: FinishAction) -> None:
        queue = self._queue
        if action == "nothing":
            self._file.unlink(missing_ok=True)
        elif not queue.state_machine.has_jobs_to_run and queue.countdown_end is None:
            raise PrioQError("Nothing is running or waiting, so there is no end to wait for.")
        else:
            write_durably(
                self._file, msgspec.json.encode(_SavedAction(1, action, psutil.boot_time()))
            )
        queue.when_finished, queue.countdown_end = action, None
        queue.complain("power", "")

    def forget(self) -> None:
        """On a stop that was asked for: a later start must not switch the computer off."""
        self._file.unlink(missing_ok=True)

    def tick(self, busy: bool) -> None:
        queue, action, now = self._queue, self._queue.when_finished, datetime.now().astimezone()
        if action == "nothing" or busy or queue.state_machine.has_jobs_to_run:
            if queue.countdown_end is not None:
                queue.countdown_end = None
                queue.wake()
        elif queue.countdown_end is None:
            seconds = queue.settings.countdown_seconds
            queue.countdown_end = now + timedelta(seconds=seconds)
            self._due = time.monotonic() + seconds
            queue.wake()
            self._notifier.tell(
                f"The computer will {_VERBS[action]} in {seconds:g} seconds",
                "To stop it, open PrioQ or run: prioq when-finished nothing",
            )
        elif (left := timedelta(seconds=self._due - time.monotonic())) > timedelta():
            if abs(now + left - queue.countdown_end) > timedelta(seconds=1):  # the clock was set
                queue.countdown_end = now + left
                queue.wake()
        else:
            self.choose("nothing")
            self._switching = asyncio.create_task(self._switch(action))

    async def _switch(self, action: FinishAction) -> None:
        if line := getattr(self._queue.settings, f"{action}_command"):
            command = keeper.in_shell(line, dict(os.environ))
        else:
            command = _POWER_COMMANDS.get(sys.platform, _POWER_COMMANDS["linux"])[action]
        try:
            result = await asyncio.to_thread(
                subprocess.run,
                keeper.for_popen(command),
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
            said = result.stderr.decode(errors="replace").strip()[:300]
            problem = (said or f"exit status {result.returncode}") if result.returncode else ""
        except OSError as error:
            problem = f"{command[0]}: {error.strerror}"
        if problem:
            text = f"The work is done, but the computer would not {_VERBS[action]} ({problem})."
            self._queue.complain("power", text)
