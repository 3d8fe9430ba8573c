"""Keeps the .qi files and the history in step."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from prioq_gui.api.views import Notice
from prioq_gui.common import limits
from prioq_gui.engine.recoverable import RecoverableQueue, StoredItem
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job
from prioq_gui.store import job_payload
from prioq_gui.store.damage import damage_notices, set_aside
from prioq_gui.store.database import is_damage
from prioq_gui.store.errors import SaveError
from prioq_gui.store.history import History

Result = TypeVar("Result")

_SPREAD_AT_ONCE = 10
_RACING_SECONDS = 0.05


class JobStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged_folder = folder / "damaged"
        self._files = RecoverableQueue(None, folder / "queue")
        self._identity = os.stat(self._files.directory)
        self._unfinished: Callable[[], Iterable[LiveJob]] = tuple
        self._last_stir = 0.0  # when jobs last came or went
        self._last_id_file = folder / "last-id"
        self.history_file = folder / "history.db"
        try:
            self._history = History(self.history_file)
        except Exception as error:
            if not is_damage(error):
                raise
            self._start_new_history()
        self.last_id = max(
            self._files.highest_id, self.with_history(History.highest_id), self._noted_last_id()
        )
        self.find_damage()

    def close(self) -> None:
        self._files.close()
        self._history.close()

    def was_replaced(self) -> bool:
        """Whether the folder that was opened has been deleted, or another has taken its name."""
        try:
            return not os.path.samestat(os.stat(self._files.directory), self._identity)
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)

    def find_damage(self) -> None:
        self.notices: list[Notice] = damage_notices(
            self._files.directory / "damaged", self.damaged_folder
        )

    def load(self, unfinished: Callable[[], Iterable[LiveJob]]) -> list[LiveJob]:
        """Every unfinished job. Should the history break later, `unfinished` refills a new one."""
        self._unfinished = unfinished
        jobs = []
        for item in self._files.items():
            try:
                jobs.append(job_payload.unpack_job(item.data))
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                self._files.set_aside(item, str(error))
        self.find_damage()
        return self._reconcile(jobs)

    def reload(self, job_ids: Iterable[int]) -> list[LiveJob]:
        """Those of these jobs that are saved and unfinished, as they were saved."""
        items = (self._files.get(job_id) for job_id in job_ids)
        return self._reconcile([job_payload.unpack_job(item.data) for item in items if item])

    def _reconcile(self, jobs: list[Job]) -> list[LiveJob]:
        live_jobs = self.with_history(lambda history: [history.load_job(job) for job in jobs])
        self._retire(live_jobs)
        return [live for live in live_jobs if not live.progress.end]

    def save(self, changes: Changes) -> None:
        """Write job files, then the history, then deletions. A crash between two loses nothing."""
        before = {job_id: self._files.get(job_id) for job_id in changes.jobs}
        try:
            self._save_files(changes)
            if changes.progress:
                kept = self._environments_to_keep(changes.progress.values())
                self.with_history(lambda history: history.record(changes, kept))
        except (OSError, sqlite3.Error) as error:
            self._put_back(before)
            raise SaveError(self.folder, error) from error
        self._retire(changes.progress.values())

    def reserve_ids(self, count: int) -> range:
        ids = range(self.last_id + 1, self.last_id + 1 + count)
        self._note_last_id(ids[-1])
        return ids

    def save_new(self, jobs: Iterable[tuple[Job, dict[str, str]]]) -> None:
        """Write jobs that have reserved ids, each with its environment. Safe in another thread."""
        pack = _environment_packer()
        items = [_as_item(job, pack(environment)) for job, environment in jobs]
        self._last_stir = time.monotonic()
        try:
            self._files.save_new(items)
        except OSError as error:
            raise SaveError(self.folder, error) from error

    def spread(self) -> None:
        """Give every job of a batch its own file. Slow, and safe in another thread."""
        with contextlib.suppress(OSError):  # the batch file still holds them
            while not self.was_replaced():
                if not (self._is_racing() or self._files.spread(_SPREAD_AT_ONCE)):
                    return

    def _is_racing(self) -> bool:
        """Whether jobs end so fast that few would need their own files.

        If so, it waits a moment.
        """
        if is_racing := time.monotonic() - self._last_stir < _RACING_SECONDS:
            time.sleep(_RACING_SECONDS)
        return is_racing

    def prune(self, before: float) -> None:
        """Cut the history to its limit, and drop environments kept since before that time."""
        needed = {earlier for live in self._unfinished() for earlier in live.job.after}
        # Without its record, a job whose file could not be deleted would run again.
        needed.update(item.id for item in self._files.items())
        with contextlib.suppress(OSError, sqlite3.Error):  # there will be another time
            self.with_history(lambda history: history.prune(limits.HISTORY_JOBS, needed, before))

    def environment(self, job: Job) -> dict[str, str]:
        """The job's environment variables. Jobs share the dict, so leave it unchanged."""
        return job_payload.unpack_environment(self._packed_environment(job))

    def with_history(self, use: Callable[[History], Result]) -> Result:
        """Use the history, replacing it first if it proves to be damaged."""
        try:
            return use(self._history)
        except Exception as error:
            if not is_damage(error):
                raise
        self._history.close()
        self._start_new_history()
        return use(self._history)

    def _start_new_history(self) -> None:
        set_aside(self.history_file, self.damaged_folder, ("-wal", "-shm"))
        self._history = History(self.history_file)
        known = Changes()
        for live in self._unfinished():
            for task in live.tasks:
                known.advanced(live, task)
            known.files += ((live.id, file) for file in live.files.values())
        self._history.record(known)
        self.find_damage()

    def _save_files(self, changes: Changes) -> None:
        items, pack = [], _environment_packer()
        for live in changes.jobs.values():
            job = live.job
            if (given := changes.environments.get(job.id)) is not None:
                items.append(_as_item(job, pack(given)))
            elif not live.progress.end:  # or else the history has it from here on
                items.append(_as_item(job, self._packed_environment(job)))
        self._files.save(items)
        if changes.environments:
            self._last_stir = time.monotonic()
            self._note_last_id(max(changes.environments))

    def _note_last_id(self, job_id: int) -> None:
        self.last_id = max(self.last_id, job_id)
        # Only matters if the history is lost too, so it is not worth a flush.
        with contextlib.suppress(OSError):
            self._last_id_file.write_text(str(self.last_id), encoding="ascii")

    def _put_back(self, before: dict[int, StoredItem | None]) -> None:
        """Restore the job files, so that a change that the history refused does not survive."""
        now = [item for item in map(self._files.get, before) if item and item != before[item.id]]
        with contextlib.suppress(OSError):
            for item in now:
                if before[item.id] is None:
                    self._files.complete(item)
            self._files.save([old for item in now if (old := before[item.id])])

    def _noted_last_id(self) -> int:
        try:
            return int(self._last_id_file.read_bytes())
        except (OSError, ValueError):
            return 0

    def _packed_environment(self, job: Job) -> bytes:
        if (item := self._files.get(job.id)) is not None:
            return job_payload.packed_environment_of(item.data)
        packed = self.with_history(lambda history: history.packed_environment(job))
        try:
            job_payload.unpack_environment(packed)
        except job_payload.DamagedEnvironmentError:
            return b""
        return packed

    def _environments_to_keep(self, live_jobs: Iterable[LiveJob]) -> list[tuple[Job, bytes]]:
        """The environments of jobs that end now and may run again, one for each submission."""
        kept = {}
        for live in live_jobs:
            job, end = live.job, live.progress.end
            spent = end == "done" and job.plan.source.kind == "command"
            if end and not spent and (item := self._files.get(job.id)) is not None:
                kept[job.submission or job.id] = job, job_payload.packed_environment_of(item.data)
        return list(kept.values())

    def _retire(self, live_jobs: Iterable[LiveJob]) -> None:
        """Delete the files of those that ended."""
        for live in live_jobs:
            if live.progress.end and (item := self._files.get(live.id)) is not None:
                self._last_stir = time.monotonic()
                with contextlib.suppress(OSError):  # the next start reconciles it
                    self._files.complete(item, flush=False)


def _as_item(job: Job, packed_environment: bytes) -> StoredItem:
    return StoredItem(
        job.id, job.priority, job.place, job_payload.pack_job(job, packed_environment)
    )


def _environment_packer() -> Callable[[dict[str, str]], bytes]:
    """The jobs of a batch share one environment, which it packs once."""
    packed: dict[int, bytes] = {}

    def pack(environment: dict[str, str]) -> bytes:
        if id(environment) not in packed:
            packed[id(environment)] = job_payload.pack_environment(environment)
        return packed[id(environment)]

    return pack
