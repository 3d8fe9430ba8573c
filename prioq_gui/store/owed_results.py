"""The files that a host has made for guests, and which of them have gone home."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from prioq_gui.store.database import open_or_renew

_SCHEMA = """
CREATE TABLE results (
    number INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, folder TEXT, job INTEGER,
    size INTEGER, mtime_ns INTEGER, is_frame INTEGER, home REAL
);
CREATE INDEX owed ON results (folder, number) WHERE home IS NULL;
CREATE INDEX owed_by_job ON results (job) WHERE home IS NULL;
"""
_COLUMNS = "path, folder, job, size, mtime_ns, is_frame"


class Owed(NamedTuple):
    path: str
    folder: str  # the guest's
    job: int
    size: int
    mtime_ns: int
    is_frame: bool
    number: int = 0


class OwedResults:
    """Commits are not flushed. The jobs' own records, which are, fill in what a crash loses."""

    def __init__(self, data: Path) -> None:
        self._db = open_or_renew(data / "results.db", 1, _SCHEMA)
        self._db.execute("PRAGMA synchronous = NORMAL")

    def close(self) -> None:
        self._db.close()

    def add(self, files: Iterable[Owed]) -> None:
        """A file that is known stays as it is, and so does a newer one of its name."""
        with self._db as db:
            db.executemany(
                f"REPLACE INTO results ({_COLUMNS}) SELECT ?1, ?2, ?3, ?4, ?5, ?6 WHERE NOT EXISTS "
                "(SELECT 1 FROM results WHERE path = ?1 AND mtime_ns >= ?5)",
                (each[:-1] for each in files),
            )

    def owed(self, folder: str, after: int, most: int) -> list[Owed]:
        return self._rows(
            "home IS NULL AND folder = ? AND number > ? ORDER BY number LIMIT ?",
            *(folder, after, most),
        )

    def find(self, folder: str, number: int) -> Owed | None:
        is_possible = 0 < number < 1 << 62
        found = self._rows("folder = ? AND number = ?", folder, number) if is_possible else []
        return found[0] if found else None

    def totals(self, jobs: Iterable[int] | None = None) -> dict[int, tuple[int, int]]:
        """By job, the files and bytes that are owed."""
        query = "SELECT job, count(*), sum(size) FROM results WHERE home IS NULL {} GROUP BY job"
        cursors: Iterable[sqlite3.Cursor] = (
            [self._db.execute(query.format(""))]
            if jobs is None
            else (self._db.execute(query.format("AND job = ?"), (job,)) for job in jobs)
        )
        return {job: (count, size) for rows in cursors for job, count, size in rows}

    def settle(self, files: Iterable[Owed], now: float) -> None:
        with self._db as db:
            rows = ((now, each.number) for each in files)
            db.executemany("UPDATE results SET home = ? WHERE number = ?", rows)

    def home_before(self, time: float) -> list[Owed]:
        return self._rows("home < ?", time)

    def at_home(self, paths: list[str]) -> list[Owed]:
        return [each for path in paths for each in self._rows("home > 0 AND path = ?", path)]

    def forget(self, files: Iterable[Owed]) -> None:
        with self._db as db:
            db.executemany("DELETE FROM results WHERE number = ?", ((e.number,) for e in files))

    def _rows(self, where: str, *values: object) -> list[Owed]:
        rows = self._db.execute(f"SELECT {_COLUMNS}, number FROM results WHERE {where}", values)
        return [Owed(*row) for row in rows]
