"""A tiny parent that restarts the queue process when it dies."""

import subprocess
import time
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from prioq_gui.home import Home
from prioq_gui.launch import COULD_NOT_START, own_program

_HEALTHY_SECONDS = 5.0
_PROMPT_RESTARTS = 3
_LONGEST_PAUSE_SECONDS = 20.0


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
    home = Home(*map(Path, arguments))
    try:
        with watchdog_lock(home).acquire(blocking=False):
            return _keep_alive(home, arguments)
    except Timeout:
        return 0


def _keep_alive(home: Home, arguments: list[str]) -> int:
    if is_held(service_lock(home)):  # it outlived an earlier watchdog
        with service_lock(home).acquire(poll_interval=0.25):
            if not home.endpoint.exists():
                return 0
    early_deaths = 0
    while home.data.exists():
        started = time.monotonic()
        status = subprocess.call(own_program("service", *arguments))
        if status in (0, COULD_NOT_START):
            return status
        early_deaths = early_deaths + 1 if time.monotonic() - started < _HEALTHY_SECONDS else 0
        if early_deaths > _PROMPT_RESTARTS:
            doublings = min(early_deaths - _PROMPT_RESTARTS, 10)
            time.sleep(min(0.1 * 2**doublings, _LONGEST_PAUSE_SECONDS))
    return 0
