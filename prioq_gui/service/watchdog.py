"""A tiny parent that restarts the queue process when it dies or freezes."""

import contextlib
import logging
import os
import subprocess
import threading
import time
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from prioq_gui.client.connection import read_endpoint
from prioq_gui.home import Home
from prioq_gui.launch import COULD_NOT_START, own_program
from prioq_gui.service import health, service_log
from prioq_gui.service.desktop.own_unit import move_to_own_unit

_HEALTHY_SECONDS = 5.0
_PROMPT_RESTARTS = 3
_KILLED = -9
_KILLED_STARTS = 7  # a kill comes from outside, so it says less about the next start
_LONGEST_PAUSE_SECONDS = 20.0
_log = logging.getLogger(__name__)


def watchdog_lock(home: Home) -> BaseFileLock:
    return FileLock(home.data / "watchdog.lock")


def service_lock(home: Home) -> BaseFileLock:
    return FileLock(home.data / "service.lock")


def is_held(lock: BaseFileLock) -> bool:
    try:
        with lock.acquire(blocking=False):
            return False
    except Timeout:
        return True


def main(arguments: list[str]) -> int:
    service_log.begin()
    home = Home(*map(Path, arguments))
    try:
        with watchdog_lock(home).acquire(blocking=False):
            move_to_own_unit()
            return _keep_alive(home, arguments)
    except Timeout:
        return 0


def _keep_alive(home: Home, arguments: list[str]) -> int:
    """It leaves if the data directory is replaced, since its lock and log are the old one's."""
    opened = os.stat(home.data)

    def is_ours() -> bool:
        with contextlib.suppress(OSError):
            return os.path.samestat(os.stat(home.data), opened)
        return False

    if is_held(service_lock(home)):  # it outlived an earlier watchdog
        has_let_go = _wait_for_orphan(home)
        if is_ours() and not has_let_go:
            _break_locks(home)
        if not (is_ours() and home.endpoint.exists()):
            return 0
    home.start_error.unlink(missing_ok=True)
    early_deaths, failed_starts, ever_listened = 0, 0, False
    while is_ours():
        started, endpoint = time.monotonic(), _endpoint(home)
        status = _run_queue(home, arguments)
        if not is_ours():
            break
        if status is None:
            _break_locks(home)
            status = _KILLED if home.endpoint.exists() else 0  # a stop on purpose deletes it
        if status in (0, COULD_NOT_START):
            return status
        listened = _endpoint(home) != endpoint
        ever_listened |= listened
        healthy = listened and time.monotonic() - started >= _HEALTHY_SECONDS
        early_deaths = 0 if healthy else early_deaths + 1
        failed_starts = 0 if listened else failed_starts + 1
        if failed_starts >= (_KILLED_STARTS if status == _KILLED else _PROMPT_RESTARTS):
            _explain_crashes(home)
            if not ever_listened:  # otherwise its tasks are running, and it is worth trying on
                return COULD_NOT_START
        service_log.rotate(home)
        _log.error("The queue process died with exit status %d, and is started again", status)
        if early_deaths > _PROMPT_RESTARTS:
            doublings = min(early_deaths - _PROMPT_RESTARTS, 10)
            time.sleep(min(0.1 * 2**doublings, _LONGEST_PAUSE_SECONDS))
    return 0


def _run_queue(home: Home, arguments: list[str]) -> int | None:
    """Its exit status, or None if it cannot finish dying."""
    queue, ended = subprocess.Popen(own_program("service", *arguments)), threading.Event()

    def wait() -> None:
        queue.wait()
        ended.set()

    threading.Thread(target=wait, daemon=True).start()
    health.watch_over(home, queue.pid, ended.wait)
    return queue.returncode if ended.is_set() else None


def _wait_for_orphan(home: Home) -> bool:
    """Returns whether it let go of its lock."""

    def has_ended(seconds: float) -> bool:
        with contextlib.suppress(Timeout), lock.acquire(seconds, poll_interval=0.25):
            return True
        return False

    lock, endpoint = service_lock(home), read_endpoint(home)
    health.watch_over(home, endpoint.pid if endpoint else None, has_ended)
    return not is_held(lock)


def _break_locks(home: Home) -> None:
    """Only for a process that will never run again."""
    for lock in (home.data / "service.lock", home.data / "queue" / ".lock"):
        with contextlib.suppress(OSError):
            lock.unlink()


def _endpoint(home: Home) -> bytes:
    try:
        return home.endpoint.read_bytes()
    except OSError:
        return b""


def _explain_crashes(home: Home) -> None:
    from prioq_gui.service.attempts.logs import last_line

    said = last_line(home.service_log)
    cause = f" ({said})" if said else ""
    with contextlib.suppress(OSError):
        home.start_error.write_text(
            f"The queue crashes as it starts{cause}. Its jobs are kept. "
            f"Installing PrioQ again may mend it; the details are in {home.service_log}.",
            encoding="utf-8",
        )
