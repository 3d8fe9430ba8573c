"""One attempt's process, from start or adoption to its end. Blocks; runs on a pool thread."""

import contextlib
import os
import subprocess
import threading
import time
from collections.abc import Callable, Container, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import psutil

from prioq_gui.common import limits
from prioq_gui.common.exit_statuses import is_sign_out
from prioq_gui.common.files import open_log
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.attempts import Ending
from prioq_gui.launch import detached
from prioq_gui.service.attempts import exit_messages, niceness, process_tree
from prioq_gui.service.attempts.files import AttemptFiles, attempts_folder
from prioq_gui.service.attempts.keeper import find_program, under_keeper
from prioq_gui.service.attempts.memory_kills import memory_kills, recent_memory_kills

_ADOPTED_POLL_SECONDS = 0.1


@dataclass(frozen=True, slots=True)
class Launch:
    command: list[str]
    cwd: str
    environment: dict[str, str]
    order: bytes | None
    low_priority: bool
    umask: int = -1  # the queue's own


class Execution(Protocol):
    """How the dispatcher sees an attempt, on this computer or on the farm."""

    files: AttemptFiles
    leftovers: task_messages.Leftovers  # once it has ended

    def run(self, launch: Launch, began: Callable[[], None]) -> Ending: ...

    def adopt(self) -> Callable[[], Ending]:
        """Take over from an earlier queue process. Returns what waits for the end."""

    def stop(self) -> None: ...

    def give_way(self) -> None: ...


class AttemptProcess:
    def __init__(
        self, files: AttemptFiles, secret: str, subject: str, drives: Sequence[str] = ()
    ) -> None:
        self.files = files
        self.leftovers = task_messages.Leftovers()
        self._drives = drives
        self._memory_kills = recent_memory_kills()
        self._secret = secret
        self._subject = subject
        self._lock = threading.Lock()
        self._keeper_pid: int | None = None
        self._stopping = False
        self._family: list[psutil.Process] = []

    def run(self, launch: Launch, began: Callable[[], None]) -> Ending:
        try:
            keeper = self._start(launch)
        finally:
            began()
        if isinstance(keeper, Ending):
            return keeper
        exit_status: int | None = keeper.wait()
        if keeper.returncode < 0 or self._stopping:  # so that is not the command's own
            exit_status = status.exit_status if (status := self.files.read_status()) else None
        return self._end(exit_status, time.time(), keeper.pid)

    def _start(self, launch: Launch) -> subprocess.Popen[bytes] | Ending:
        name = launch.command[0]
        if not os.path.isdir(launch.cwd):
            return self._not_started(f"The job's folder {launch.cwd} is gone.")
        if (program := find_program(name, launch.cwd, launch.environment)) is None:
            return self._not_started(exit_messages.explain_missing_program(name, launch.cwd))
        if self._stopping:  # it may have been given up long ago, while a share did not answer
            return Ending(time.time(), interrupted=True)
        try:
            return self._spawn([program, *launch.command[1:]], launch)
        except OSError as error:
            where = f" ({error.filename})" if error.filename else ""
            return self._not_started(f"It could not be started: {error.strerror}{where}.", False)

    def _spawn(self, command: list[str], launch: Launch) -> subprocess.Popen[bytes]:
        if launch.order is not None:
            Path(self.files.order).write_bytes(launch.order)
        with open_log(self.files.log) as log:
            keeper = subprocess.Popen(
                under_keeper(command, self.files.status, launch.environment),
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                cwd=launch.cwd,
                env=launch.environment,
                umask=launch.umask,
                **detached(),
            )
        if launch.low_priority:
            niceness.lower_priority(keeper.pid, niceness.BELOW_NORMAL)
        assert keeper.stdin is not None
        with keeper.stdin as gate, self._lock:
            self.files.write_status(keeper.pid, self._secret)
            self._keeper_pid = keeper.pid
            if not self._stopping:
                with contextlib.suppress(BrokenPipeError):
                    gate.write(b"go\n")
        return keeper

    def adopt(self) -> Callable[[], Ending]:
        return self._wait_for_orphan

    def _wait_for_orphan(self) -> Ending:
        status = self.files.read_status()
        with self._lock:
            self._keeper_pid = status.pid if status else None
        keeper = self._keeper()
        if self._stopping:
            self.stop()
        while keeper is not None and process_tree.is_alive(keeper):
            time.sleep(_ADOPTED_POLL_SECONDS)
        status = self.files.read_status()
        if status is None or status.exit_status is None:
            if keeper is None:
                return self._end(None, self._last_sign_of_life(), None)
            return self._end(None, time.time(), keeper.pid)
        if keeper is None and exit_messages.was_switched_off(status.exit_status):
            return self._end(None, self._last_sign_of_life(), None)
        ended = os.path.getmtime(self.files.status)
        return self._end(status.exit_status, ended, keeper.pid if keeper else None)

    def _last_sign_of_life(self) -> float:
        """So that the hours for which a computer was off do not count as machine time."""
        files = filter(os.path.exists, (self.files.status, self.files.news, self.files.log))
        return max(map(os.path.getmtime, files), default=time.time())

    def stop(self) -> None:
        """Wake the waiting thread, which then ends the whole tree. Safe from any thread."""
        with self._lock:
            self._stopping = True
            if (keeper := self._keeper()) is not None:
                self._family += process_tree.descendants(keeper)
                with contextlib.suppress(psutil.Error):
                    keeper.kill()

    def kill_at_once(self) -> None:
        if self._keeper_pid is not None:
            process_tree.kill_tree(self._secret, self._keeper_pid)

    def give_way(self) -> None:
        with contextlib.suppress(OSError):  # then it gives way at the end of its chunk
            Path(self.files.give_way).touch()

    def _keeper(self) -> psutil.Process | None:
        """The keeper if it still runs. It is known by its arguments, since pids are reused."""
        with contextlib.suppress(*process_tree.UNREADABLE):
            if self._keeper_pid is not None:
                keeper = psutil.Process(self._keeper_pid)
                if any(
                    part.endswith(os.path.basename(self.files.status)) for part in keeper.cmdline()
                ):
                    return keeper
        return None

    def _end(self, exit_status: int | None, ended: float, session: int | None) -> Ending:
        with self._lock:
            family, stopping = self._family, self._stopping
        # What a successful command leaves running is its own business.
        if exit_status != 0 or stopping:
            process_tree.end_tree(self._secret, session, family)
        self.leftovers = self.files.tidy_up(self._drives)
        memory_kill = exit_status != 0 and not stopping and memory_kills() != self._memory_kills
        if (exit_status is None and not memory_kill) or is_sign_out(exit_status or 0):
            return Ending(ended, interrupted=True)
        status = exit_messages.KILLED if exit_status is None else exit_status
        problem = exit_messages.explain_exit(self._subject, status, self.files.log)
        gave_way = os.path.exists(self.files.give_way)
        return Ending(ended, status, problem, gave_way=gave_way, memory_kill=memory_kill)

    def _not_started(self, problem: str, hopeless: bool = True) -> Ending:
        return Ending(time.time(), problem=problem, hopeless=hopeless, unfit=True)


def end_strays(home: Home, known: Container[str] = ()) -> list[AttemptFiles]:
    """End every attempt that has files in this home, but for those with a known tag."""

    def end(files: AttemptFiles) -> AttemptFiles:
        if (status := files.read_status()) is not None and status.exit_status is None:
            stray = AttemptProcess(files, status.secret, "")
            stray.stop()
            stray.adopt()()
        return files

    tags = {file.stem for file in attempts_folder(home).glob("*")}
    with ThreadPoolExecutor(limits.SLOTS) as threads:
        return [*threads.map(end, (AttemptFiles(home, tag) for tag in tags if tag not in known))]
