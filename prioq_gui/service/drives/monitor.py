"""Keeps asking after the drives that jobs need, and the files that they wait for."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from prioq_gui.common.blocking_calls import BRIEF_SECONDS, nearest_existing, threads
from prioq_gui.common.drives import is_connected, is_empty_or_missing
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Absence
from prioq_gui.recipes.running.requirements import is_missing
from prioq_gui.service import fatal
from prioq_gui.service.off_thread import in_slices
from prioq_gui.service.queue import Queue

_BUSY_SECONDS, _IDLE_SECONDS = 0.2, 1.0  # between looks, while tasks run or wait, and otherwise

_log = logging.getLogger(__name__)


class _Question(NamedTuple):
    answer: Future[Any]
    asked: float


class DriveMonitor:
    """Each drive has one question under way at a time, so one that hangs holds a single thread."""

    def __init__(self, queue: Queue, on_return: Callable[[], None]) -> None:
        self._queue, self._on_return = queue, on_return
        self._state_machine = queue.state_machine
        self._questions: dict[Hashable, _Question] = {}
        self._gone_since: dict[str, float] = {}
        self._wanted = asyncio.Event()
        queue.on_save(self._hear)
        self._task = fatal.vital(self._keep_looking())

    def _hear(self, _: Changes) -> None:
        absences = self._state_machine.absences
        self._queue.drives_seen.add(absences.users)
        if absences.users or absences.lacking:
            self._wanted.set()

    async def _keep_looking(self) -> None:
        absences = self._state_machine.absences
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            while absences.users or absences.lacking:
                for drive in list(absences.users):
                    await self._look_at(drive)
                await self._look_for_absences()
                is_busy = self._state_machine.runs or absences.waiting
                await asyncio.sleep(_BUSY_SECONDS if is_busy else _IDLE_SECONDS)
            self._gone_since.clear()

    def _ask(self, key: Hashable, work: Callable[[], Any]) -> tuple[Any, float]:
        """The answer to the last question, or None and for how long that has gone unanswered."""
        last, now = self._questions.get(key), time.monotonic()
        if last is not None and not last.answer.done():
            return None, now - last.asked
        self._questions[key] = _Question(threads.submit(work), now)
        is_fresh = last is not None and now - last.asked < BRIEF_SECONDS
        return last.answer.result() if last and is_fresh else None, 0.0

    async def _look_at(self, drive: str) -> None:
        state_machine = self._state_machine
        is_there, silence = self._ask(drive, partial(is_connected, drive))
        if is_there is None and silence < BRIEF_SECONDS:
            return
        absence = None if is_there else Absence(path=drive, kind="silent" if silence else "drive")
        if live_jobs := state_machine.set_drive(drive, absence):
            _log.warning("%s", absence.sentence if absence else f"The drive {drive} is back.")
            async for live in in_slices(live_jobs):
                state_machine.reconsider(live)
            self._queue.wake()
            if is_there:
                self._on_return()
        if absence is not None:
            self._stop_tasks(absence, silence > self._queue.settings.stall_seconds)

    def _stop_tasks(self, absence: Absence, has_stalled: bool) -> None:
        """A command may not need a drive that it only names, so it goes on unless that hangs."""
        for run in self._state_machine.runs.values():
            is_spoiled = has_stalled or (absence.kind == "drive" and not run.stop.command)
            if is_spoiled and absence.path in run.stop.drives and not run.interrupted_on_purpose:
                self._state_machine.interrupt(run, absence)
                self._queue.wake()

    async def _look_for_absences(self) -> None:
        groups: dict[tuple[str, ...], dict[str, list[LiveJob]]] = {}
        async for live in in_slices(list(self._state_machine.absences.lacking)):
            if live.absence is not None:
                by_path = groups.setdefault(tuple(live.drives), {})
                by_path.setdefault(live.absence.path, []).append(live)
        asked_for = {path for by_path in groups.values() for path in by_path}
        self._gone_since = {p: t for p, t in self._gone_since.items() if p in asked_for}
        for drives, by_path in groups.items():
            fates, _ = self._ask(drives, partial(_fates, drives, list(by_path)))
            async for path in in_slices(by_path.keys() & (fates or ())):
                self._settle(path, fates[path], by_path[path])

    def _settle(self, path: str, fate: str, live_jobs: list[LiveJob]) -> None:
        now, state_machine = time.monotonic(), self._state_machine
        if fate != "gone":
            self._gone_since.pop(path, None)
        is_lost = fate == "gone" and (
            now - self._gone_since.setdefault(path, now) >= self._queue.settings.missing_seconds
        )
        for live in live_jobs if is_lost or fate == "there" else ():
            if state_machine.jobs.get(live.id) is live and live.absence:
                if is_lost:
                    state_machine.fail_for_loss(live, path)
                else:
                    state_machine.set_absence(live, None)
                self._queue.wake()


def _fates(drives: tuple[str, ...], paths: list[str]) -> dict[str, str]:
    """For each path: "there", "away" with its drive, or "gone" from a drive that is there."""
    were_there = all(map(is_connected, drives))
    missing = {
        path: _looks_unmounted(path, drives) for path in paths if is_missing(path, or_empty=True)
    }
    if not (were_there and all(map(is_connected, drives))):
        return dict.fromkeys(paths, "away")
    return {p: "there" if p not in missing else "away" if missing[p] else "gone" for p in paths}


def _looks_unmounted(path: str, drives: tuple[str, ...]) -> bool:
    """A link to nothing, or an empty folder where there was a tree: not every drive is a mount."""
    there = nearest_existing(path)
    is_deep = there not in (path, os.path.dirname(path), *drives)
    return not os.path.exists(there) or (is_deep and is_empty_or_missing(there))
