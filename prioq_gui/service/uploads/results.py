"""Keeps count of the results that have yet to go home to guests."""

import asyncio
import contextlib
import logging
import math
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator

from prioq_gui.api.travel import Result, Results, TellHome
from prioq_gui.api.views import JobView
from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.uploads import at_home, folder_of, uploads_folder
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Passenger
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.store.contents import digest_of
from prioq_gui.store.owed_results import Owed, OwedResults

_LISTED_FILES, _LISTED_BYTES = 100, 256 * 1024 * 1024
_WAITING_SECONDS = 10.0
_ENDED_JOBS_CHECKED = 50  # at the start, for results that a crash left unrecorded
_SECONDS_OF_A_TRANSFER = 30.0  # that it counts as under way after the guest was last heard
_LONGEST_REMARK = 500

_log = logging.getLogger(__name__)


class HomewardResults:
    def __init__(self, queue: Queue) -> None:
        self._queue, self._uploads = queue, uploads_folder(queue.home.data)
        self._opened: OwedResults | None = None
        self._totals: dict[int, tuple[int, int]] = {}
        self._problems: dict[int, str] = {}
        self._notes: dict[int, str] = {}
        self._rates: dict[str, float] = {}  # by a guest's folder
        self._unrecorded: list[Owed] = []
        self._news = asyncio.Event()
        self._last_asked = -math.inf
        queue.on_save(self._follow)
        queue.on_view(self._tell_of)
        if os.path.isdir(self._uploads):
            jobs = [*queue.state_machine.jobs.values(), *queue.ended_jobs(_ENDED_JOBS_CHECKED)]
            self._totals = self._store.totals()
            self._record((e.id, file.passenger) for e in jobs for file in e.files.values())

    @property
    def are_under_way(self) -> bool:
        is_heard = time.monotonic() - self._last_asked < _SECONDS_OF_A_TRANSFER
        return is_heard and bool(self._totals.keys() - self._problems.keys())

    def close(self) -> None:
        if self._opened is not None:
            self._opened.close()

    async def listed(self, folder: str, after: int) -> Results:
        self._record(())
        self._last_asked = time.monotonic()
        if not self._store.owed(folder, after, 1) and self._expects(folder):
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _WAITING_SECONDS)
        while owed := self._store.owed(folder, after, _LISTED_FILES):
            files, lost = await off_thread(folder, _described, owed)
            self._store.forget(lost)
            self._count(lost)
            if files:
                return Results(files, True)
        return Results([], self._expects(folder))

    async def read(self, folder: str, number: int, offset: int, count: int) -> bytes:
        def read(path: str) -> bytes:
            with open(path, "rb") as file:
                file.seek(offset)
                return file.read(max(min(count, limits.TRANSFER_PART_BYTES), 0))

        owed, self._last_asked = self._store.find(folder, number), time.monotonic()
        is_there = owed is not None and 0 <= offset < owed.size
        return await off_thread(folder, read, owed.path) if owed and is_there else b""

    def hear(self, folder: str, told: TellHome) -> None:
        found = (self._store.find(folder, number) for number in told.arrived[:_LISTED_FILES])
        arrived = [*filter(None, found)]
        self._store.settle(arrived, time.time())
        if 0 < told.rate < 1e12:
            self._rates[folder] = max(told.rate, 1000)
        for each in arrived:
            self._problems.pop(each.job, None)
        for job_id in [*self._problems] if told.afresh else ():
            if self._folder_of_job(job_id) == folder:
                del self._problems[job_id]
                self._queue.announce_again(job_id)
        for heard, kept in ((told.problems, self._problems), (told.notes, self._notes)):
            for job_id, text in [*heard.items()][:_LISTED_FILES]:
                if job_id in self._totals and self._folder_of_job(job_id) == folder:
                    kept[job_id] = text[:_LONGEST_REMARK]
                    self._queue.announce_again(job_id)
        self._count(arrived)

    async def prune(self, before: float) -> None:
        """Delete the results that went home before that time, unless their job goes on."""
        if self._opened is not None:
            await self._delete(self._store.home_before(before))

    async def forget(self, paths: list[str]) -> None:
        """Likewise those that the guest has cleared away, so that their names are free again."""
        await self._delete(self._store.at_home(paths))

    async def _delete(self, files: list[Owed]) -> None:
        files = [each for each in files if each.job not in self._queue.state_machine.jobs]
        await off_thread(self._uploads, _delete, files)
        self._store.forget(files)

    @property
    def _store(self) -> OwedResults:
        self._opened = self._opened or OwedResults(self._queue.home.data)
        return self._opened

    def _follow(self, changes: Changes) -> None:
        self._record((job, file.passenger) for job, file in changes.files)
        if changes.outcomes:
            self._wake()

    def _record(self, files: Iterable[tuple[int, Passenger]]) -> None:
        self._unrecorded += self._owed_among(files)
        if self._unrecorded:
            try:
                self._store.add(self._unrecorded)
            except (sqlite3.Error, OSError) as error:  # tried again with the next
                _log.warning("Results for guests cannot be recorded: %s", error)
                return
            recorded, self._unrecorded = self._unrecorded, []
            self._count(recorded)
            self._wake()

    def _owed_among(self, files: Iterable[tuple[int, Passenger]]) -> Iterator[Owed]:
        for job, file in files:
            if file.path.startswith(self._uploads) and (folder := folder_of(file.path)):
                yield Owed(file.path, folder, job, file.size, file.mtime_ns, file.frame is not None)

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    def _count(self, changed: list[Owed]) -> None:
        # A file that one job made may have replaced one that another was still owing.
        jobs = {*(each.job for each in changed), *(self._totals if changed else ())}
        totals = self._store.totals(jobs)
        for job_id in jobs:
            if self._totals.pop(job_id, None) != totals.get(job_id):
                self._queue.announce_again(job_id)
        self._totals |= totals

    def _expects(self, folder: str) -> bool:
        jobs = self._queue.state_machine.jobs.values()
        return any(_sends_to(live) == folder and live.state != "failed" for live in jobs)

    def _folder_of_job(self, job_id: int) -> str:
        with contextlib.suppress(PrioQError):
            return _sends_to(self._queue.find(job_id, even_removed=True))
        return ""

    def _tell_of(self, live: LiveJob, view: JobView) -> None:
        if live.id in self._notes:
            view.warnings = [*view.warnings, self._notes[live.id]]
        if live.id in self._totals:
            view.files_to_fetch, view.bytes_to_fetch = self._totals[live.id]
            view.fetched_by = os.path.basename(folder := _sends_to(live))
            view.fetch_error = self._problems.get(live.id, "")
            view.warnings = [*view.warnings, *filter(None, [view.fetch_error])]
            if rate := self._rates.get(folder):
                to_come = len(live.files) * (1 / view.progress - 1) if view.progress else 0
                size = view.bytes_to_fetch * (1 + to_come / view.files_to_fetch)
                view.fetch_seconds = round(size / rate)
                view.allow_for_fetching()


def _sends_to(live: LiveJob) -> str:
    folders = (each for stop in live.job.plan.stops for each in (stop.output, *stop.folders))
    return next(filter(None, map(folder_of, folders)), "")


def _described(owed: list[Owed]) -> tuple[list[Result], list[Owed]]:
    """The first few, and those that are no longer there."""
    files, lost, total = [], [], 0
    for each in owed:
        try:
            if os.path.islink(each.path) or os.path.getsize(each.path) != each.size:
                raise FileNotFoundError(each.path)
            digest = digest_of(each.path, checkpoint)
        except (FileNotFoundError, IsADirectoryError, NotADirectoryError):
            lost.append(each)
            continue
        files.append(
            Result(
                number=each.number,
                job=each.job,
                path=at_home(each.path),
                size=each.size,
                digest=digest,
                is_frame=bool(each.is_frame),
            )
        )
        if (total := total + each.size) > _LISTED_BYTES:
            break
    return files, lost


def _delete(files: list[Owed]) -> None:
    for each in files:
        checkpoint()
        with contextlib.suppress(OSError):
            if abs(os.stat(each.path).st_mtime_ns - each.mtime_ns) < 1000:
                os.unlink(each.path)
