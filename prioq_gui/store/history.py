"""The database: how far every job has come, and the jobs that have ended."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

from msgspec.json import decode, encode

from prioq_gui.engine.errors import NewerFormatError
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live import LiveJob, MadeFile
from prioq_gui.jobs.model import Job, Passenger, Progress, Task

FORMAT = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE progress (job INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE tasks (
    job INTEGER, number INTEGER, record BLOB NOT NULL, PRIMARY KEY (job, number)
) WITHOUT ROWID;
CREATE TABLE files (
    job INTEGER, stop INTEGER, path TEXT, task INTEGER NOT NULL, record BLOB NOT NULL,
    PRIMARY KEY (job, stop, path)
) WITHOUT ROWID;
CREATE TABLE ended (
    job INTEGER PRIMARY KEY, time REAL NOT NULL, removed INTEGER NOT NULL,
    submission TEXT NOT NULL, record BLOB NOT NULL
);
CREATE INDEX ended_by_time ON ended (time);
CREATE INDEX ended_by_submission ON ended (submission);
PRAGMA user_version = {FORMAT};
COMMIT;
"""


def is_damage(error: sqlite3.Error) -> bool:
    """As opposed to a full or unwritable disk, which leaves the file sound."""
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class History:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.touch(mode=0o600)
        self._db = sqlite3.connect(path)
        try:
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT:
                raise NewerFormatError(f"{path} was written by a newer version of PrioQ.")
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                + _SCHEMA * (version == 0)
            )
        except BaseException:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def record(self, changes: Changes) -> None:
        """Write all of it in one flushed transaction."""
        lives = changes.progress.values()
        with self._db as db:
            db.executemany(
                "REPLACE INTO progress VALUES (?, ?)",
                ((live.id, encode(live.progress)) for live in lives),
            )
            db.executemany(
                "REPLACE INTO tasks VALUES (?, ?, ?)",
                ((job, number, encode(task)) for (job, number), task in changes.tasks.items()),
            )
            db.executemany(
                "REPLACE INTO files VALUES (?, ?, ?, ?, ?)",
                (
                    (job, file.stop, file.passenger.path, file.task, encode(file.passenger))
                    for job, file in changes.files
                ),
            )
            db.executemany(
                "DELETE FROM ended WHERE job = ?",
                ((live.id,) for live in lives if not live.progress.end),
            )
            db.executemany(
                "REPLACE INTO ended VALUES (?, ?, ?, ?, ?)",
                (
                    (job.id, progress.end_time, progress.removed, job.submission, encode(job))
                    for job, progress in ((live.job, live.progress) for live in lives)
                    if progress.end
                ),
            )

    def bring_to_life(self, job: Job) -> LiveJob:
        """The job with all that is recorded of it."""
        row = self._db.execute("SELECT record FROM progress WHERE job = ?", (job.id,)).fetchone()
        if row is None:
            return LiveJob(job)
        tasks = self._db.execute(
            "SELECT record FROM tasks WHERE job = ? ORDER BY number", (job.id,)
        )
        files = self._db.execute("SELECT stop, task, record FROM files WHERE job = ?", (job.id,))
        return LiveJob(
            job,
            decode(row[0], type=Progress),
            (decode(record, type=Task) for (record,) in tasks),
            (MadeFile(stop, task, decode(record, type=Passenger)) for stop, task, record in files),
        )

    def ended_job(self, job_id: int) -> LiveJob | None:
        row = self._db.execute("SELECT record FROM ended WHERE job = ?", (job_id,)).fetchone()
        return None if row is None else self.bring_to_life(decode(row[0], type=Job))

    def ended_jobs(self, newest: int = -1) -> Iterator[LiveJob]:
        """Newest first, and without their tasks and files."""
        rows = self._db.execute(
            "SELECT ended.record, progress.record FROM ended JOIN progress USING (job) "
            "WHERE NOT removed ORDER BY time DESC LIMIT ?",
            (newest,),
        )
        for job, progress in rows.fetchall():
            yield LiveJob(decode(job, type=Job), decode(progress, type=Progress))

    def ids_submitted_as(self, submission: str) -> list[int]:
        rows = self._db.execute("SELECT job FROM ended WHERE submission = ?", (submission,))
        return [job_id for (job_id,) in rows]

    def highest_id(self) -> int:
        return int(self._db.execute("SELECT max(job) FROM progress").fetchone()[0] or 0)
