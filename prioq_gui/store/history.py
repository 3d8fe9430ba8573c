"""The database: how far every job has come, and the jobs that have ended."""

import os
import time
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from msgspec import DecodeError
from msgspec.json import decode, encode

from prioq_gui.common.file_versions import shot_of
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, KnownFrame, MadeFile, Passenger, Progress, Task
from prioq_gui.store.database import open_database

FORMAT = 1
_CALL = "call\n"  # among the submissions, the start of the key of any other request

Kind = TypeVar("Kind")

_SCHEMA = """
CREATE TABLE progress (job INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE tasks (
    job INTEGER, number INTEGER, record BLOB NOT NULL, PRIMARY KEY (job, number)
) WITHOUT ROWID;
CREATE TABLE files (
    job INTEGER, stop INTEGER, path TEXT, task INTEGER NOT NULL, mtime_ns INTEGER NOT NULL,
    record BLOB NOT NULL, PRIMARY KEY (job, stop, path)
) WITHOUT ROWID;
CREATE INDEX files_by_time ON files (mtime_ns);
CREATE TABLE ended (
    turn INTEGER PRIMARY KEY, job INTEGER UNIQUE, removed INTEGER NOT NULL, record BLOB NOT NULL
);
CREATE TABLE environments (submission TEXT PRIMARY KEY, time REAL NOT NULL, packed BLOB NOT NULL);
CREATE TABLE submissions (
    submission TEXT, job INTEGER, PRIMARY KEY (submission, job)
) WITHOUT ROWID;
"""
# A history from before frames were reused gains this when it is opened.
_KNOWN_FRAMES = """
CREATE TABLE IF NOT EXISTS known_frames (
    shot TEXT, path TEXT, frame INTEGER NOT NULL, time REAL NOT NULL, record BLOB NOT NULL,
    PRIMARY KEY (shot, path)
) WITHOUT ROWID
"""


class History:
    def __init__(self, path: Path) -> None:
        self._db = open_database(path, FORMAT, _SCHEMA)
        self._db.execute(_KNOWN_FRAMES)

    def close(self) -> None:
        self._db.close()

    def record(self, changes: Changes, environments: Iterable[tuple[Job, bytes]] = ()) -> None:
        """Write all of it in one flushed transaction, with the environments of jobs that end."""
        live_jobs = changes.progress.values()
        with self._db as db:
            db.executemany(
                "REPLACE INTO progress VALUES (?, ?)",
                ((live.id, encode(live.progress)) for live in live_jobs),
            )
            db.executemany(
                "REPLACE INTO tasks VALUES (?, ?, ?)",
                ((job, number, encode(task)) for (job, number), task in changes.tasks.items()),
            )
            for job in changes.relocated:
                db.execute("DELETE FROM files WHERE job = ?", (job,))
            for key, job in changes.calls.items():
                db.execute("REPLACE INTO submissions VALUES (?, ?)", (_CALL + key, job))
            db.executemany(
                "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)",
                (
                    (job, stop, file.path, task, file.mtime_ns, encode(file))
                    for job, (stop, task, file) in changes.files
                ),
            )
            db.executemany(
                "REPLACE INTO known_frames VALUES (?, ?, ?, ?, ?)",
                (
                    (shot_of(file), each.path, each.frame, time.time(), encode(each))
                    for file, each in changes.known
                ),
            )
            db.executemany(
                "DELETE FROM ended WHERE job = ?",
                ((live.id,) for live in live_jobs if not live.progress.end),
            )
            db.executemany(
                # The turn, unlike the time, keeps its order when the clock is set back.
                "INSERT INTO ended VALUES (NULL, ?1, ?2, ?3) "
                "ON CONFLICT (job) DO UPDATE SET removed = ?2, record = ?3",
                (
                    (live.id, live.progress.removed, encode(live.job))
                    for live in sorted(live_jobs, key=lambda live: live.progress.end_time or 0)
                    if live.progress.end
                ),
            )
            db.executemany(
                "REPLACE INTO environments VALUES (?, ?, ?)",
                ((_sharer(job), time.time(), packed) for job, packed in environments),
            )
            db.executemany(
                "REPLACE INTO submissions VALUES (?, ?)",
                (
                    (submission, live.id)
                    for live in live_jobs
                    if live.progress.end
                    for submission in (live.job.submission, *live.job.joined)
                ),
            )

    def load_job(self, job: Job) -> LiveJob:
        """The job with all that is recorded of it."""
        row = self._db.execute("SELECT record FROM progress WHERE job = ?", (job.id,)).fetchone()
        progress = None if row is None else _decode(row[0], Progress)
        if progress is None or progress.first_task != job.first_task:
            return LiveJob(job)
        since = (job.id, job.first_task)
        tasks = self._db.execute(
            "SELECT record FROM tasks WHERE job = ? AND number >= ? ORDER BY number", since
        )
        files = self._db.execute(
            "SELECT stop, task, record FROM files WHERE job = ? AND task >= ?", since
        )
        return LiveJob(
            job,
            progress,
            (_decode(record, Task) for (record,) in tasks),
            (MadeFile(stop, task, _decode(record, Passenger)) for stop, task, record in files),
        )

    def ended_job(self, job_id: int) -> LiveJob | None:
        row = self._db.execute("SELECT record FROM ended WHERE job = ?", (job_id,)).fetchone()
        return None if row is None else self.load_job(_decode(row[0], Job))

    def ended_jobs(self, newest: int = -1) -> Iterator[LiveJob]:
        """The jobs that have ended, newest first, and without their tasks and files."""
        rows = self._db.execute(
            "SELECT ended.record, progress.record FROM ended JOIN progress USING (job) "
            "WHERE NOT removed ORDER BY turn DESC LIMIT ?",
            (newest,),
        )
        for job, progress in rows.fetchall():
            yield LiveJob(_decode(job, Job), _decode(progress, Progress))

    def ended_after(self, turn: int, count: int) -> list[tuple[int, LiveJob]]:
        """A page of the same, oldest first, each with the turn from which to ask for more."""
        rows = self._db.execute(
            "SELECT turn, ended.record, progress.record FROM ended JOIN progress USING (job) "
            "WHERE turn > ? AND NOT removed ORDER BY turn LIMIT ?",
            (turn, count),
        )
        return [
            (turn, LiveJob(_decode(job, Job), _decode(progress, Progress)))
            for turn, job, progress in rows
        ]

    def known_frames(self, files: Iterable[str], frames: list[int], most: int) -> list[KnownFrame]:
        """Of any version of these files, newest first. If too many, these frames are preferred."""
        rows = self._db.execute(
            "SELECT record, time FROM known_frames WHERE shot IN (SELECT value FROM json_each(?)) "
            "ORDER BY frame IN (SELECT value FROM json_each(?)) DESC, time DESC LIMIT ?",
            (encode([*map(shot_of, files)]).decode(), encode(frames).decode(), most),
        )
        return [_decode(record, KnownFrame) for record, _ in sorted(rows, key=lambda row: -row[1])]

    def forget_frames(self, machines: list[str], paths: list[str]) -> None:
        """No frame is copied from these files again, nor from any that these machines made."""
        with self._db as db:
            db.execute(
                "DELETE FROM known_frames WHERE path IN (SELECT value FROM json_each(?)) OR EXISTS "
                "(SELECT 1 FROM json_each(CAST(record AS TEXT), '$.evidence.made_by') "
                "WHERE value IN (SELECT value FROM json_each(?)))",
                (encode(paths).decode(), encode(machines).decode()),
            )

    def frames_before(self, job: Job) -> dict[int, str]:
        """The newest path of each frame that it had made before it last started afresh."""
        rows = self._db.execute(
            "SELECT record FROM files WHERE job = ? AND stop = 0 AND task < ? ORDER BY task",
            (job.id, job.first_task),
        )
        files = (_decode(record, Passenger) for (record,) in rows)
        return {file.frame: file.path for file in files if not (file.frame is None or file.extra)}

    def packed_environment(self, job: Job) -> bytes:
        rows = self._db.execute(
            "SELECT packed FROM environments WHERE submission = ?", (_sharer(job),)
        )
        return next((packed for (packed,) in rows if isinstance(packed, bytes)), b"")

    def prune(self, keep: int, needed: Container[int], before: float) -> None:
        """Forget all but the `keep` jobs that ended last, and what was kept before that time."""
        highest = self.highest_id()  # which must stay, or its id could be given out again
        rows = self._db.execute(
            "SELECT job FROM ended ORDER BY turn DESC LIMIT -1 OFFSET ?", [keep]
        )
        old = (encode([job for (job,) in rows if job not in needed and job != highest]).decode(),)
        with self._db as db:
            for table in ("ended", "progress", "tasks", "files", "submissions"):
                db.execute(
                    f"DELETE FROM {table} WHERE job IN (SELECT value FROM json_each(?))", old
                )
            db.execute("DELETE FROM environments WHERE time < ?", (before,))
            db.execute("DELETE FROM known_frames WHERE time < ?", (before,))

    def ids_submitted_as(self, submission: str) -> list[int]:
        rows = self._db.execute("SELECT job FROM submissions WHERE submission = ?", (submission,))
        return [job_id for (job_id,) in rows]

    def has_call(self, key: str) -> bool:
        return bool(self.ids_submitted_as(_CALL + key))

    def made_like(self, path: str, mtime_ns: int) -> list[str]:
        """The paths of files of this name and time that jobs made. One may be the same file."""
        name = os.path.basename(path)
        rows = self._db.execute(
            "SELECT record FROM files WHERE mtime_ns = ? AND substr(path, ?) = ?",
            (mtime_ns, -len(name), name),
        )
        files = (_decode(record, Passenger) for (record,) in rows)
        return [file.path for file in files if not file.kept]

    def highest_id(self) -> int:
        return int(self._db.execute("SELECT max(job) FROM progress").fetchone()[0] or 0)


def _sharer(job: Job) -> str:
    """The key of a job's stored environment, which all the jobs of a submission share."""
    return job.submission or str(job.id)


def _decode(record: object, kind: type[Kind]) -> Kind:
    if not isinstance(record, bytes):
        raise DecodeError("damage has changed the column's type")
    return decode(record, type=kind)
