"""What a guest's computer has sent to hosts, and where it lets their results be written."""

import os
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from prioq_gui.store.database import open_or_renew

_SCHEMA = """
CREATE TABLE hosts (host TEXT PRIMARY KEY, invitation TEXT, expects INTEGER);
CREATE TABLE folders (host TEXT, folder TEXT, PRIMARY KEY (host, folder));
CREATE TABLE jobs (host TEXT, job INTEGER, existing TEXT, folders BLOB, PRIMARY KEY (host, job));
CREATE TABLE parcels (host TEXT, shot TEXT, files BLOB, PRIMARY KEY (host, shot));
CREATE TABLE digests (path TEXT PRIMARY KEY, stamp TEXT, digest TEXT);
CREATE TABLE written (path TEXT PRIMARY KEY, host TEXT, job INTEGER, wanted TEXT, stamp TEXT);
CREATE TABLE saves (parcel TEXT, path TEXT, stamp TEXT, PRIMARY KEY (parcel, path));
CREATE INDEX written_for ON written (wanted);
"""


class JobTerms(NamedTuple):
    """What the artist asked for about files that are there already, and in which folders."""

    existing: str = "version"
    folders: tuple[str, ...] = ()


class CourierLedger:
    """A host goes by its certificate's fingerprint. Use it from one thread."""

    def __init__(self, path: Path) -> None:
        self._db: sqlite3.Connection = open_or_renew(path, 1, _SCHEMA)

    def expected(self) -> list[str]:
        """The invitations of the hosts from which results are to come."""
        return [text for (text,) in self._db.execute("SELECT invitation FROM hosts WHERE expects")]

    def expect(self, host: str, invitation: str, folders: Iterable[str] = ()) -> None:
        with self._db as db:
            db.execute("REPLACE INTO hosts VALUES (?, ?, 1)", (host, invitation))
            db.executemany("REPLACE INTO folders VALUES (?, ?)", ((host, e) for e in folders))

    def expect_no_more(self, host: str) -> None:
        with self._db as db:
            db.execute("DELETE FROM hosts WHERE host = ?", (host,))

    def folders(self, host: str) -> list[str]:
        rows = self._db.execute("SELECT folder FROM folders WHERE host = ?", (host,))
        return [folder for (folder,) in rows]

    def note_jobs(
        self, host: str, jobs: Iterable[int], existing: str | None, folders: list[str]
    ) -> None:
        with self._db as db:
            for job in jobs:
                before = self.terms(host, job)
                choice = existing or before.existing
                own = sorted({*before.folders, *folders})
                row = host, job, choice, msgspec.json.encode(own)
                db.execute("REPLACE INTO jobs VALUES (?, ?, ?, ?)", row)

    def terms(self, host: str, job: int) -> JobTerms:
        query = "SELECT existing, folders FROM jobs WHERE host = ? AND job = ?"
        for existing, folders in self._db.execute(query, (host, job)):
            return JobTerms(existing, msgspec.json.decode(folders, type=tuple[str, ...]))
        return JobTerms()

    def last_parcel(self, host: str, shot: str) -> dict[str, str]:
        query = "SELECT files FROM parcels WHERE host = ? AND shot = ?"
        for (files,) in self._db.execute(query, (host, shot)):
            return msgspec.json.decode(files, type=dict[str, str])
        return {}

    def note_parcel(self, host: str, shot: str, files: dict[str, str]) -> None:
        with self._db as db:
            row = host, shot, msgspec.json.encode(files)
            db.execute("REPLACE INTO parcels VALUES (?, ?, ?)", row)

    def note_save(self, parcel: str, path: str, stamp: str) -> None:
        if self.save_in(parcel, path) != stamp:
            with self._db as db:
                db.execute("REPLACE INTO saves VALUES (?, ?, ?)", (parcel, path, stamp))

    def save_in(self, parcel: str, path: str) -> str:
        """The stamp that the file had when it last went into that parcel, or nothing."""
        query = "SELECT stamp FROM saves WHERE parcel = ? AND path = ?"
        return "".join(stamp for (stamp,) in self._db.execute(query, (parcel, path)))

    def digests(self, stamps: dict[str, str]) -> dict[str, str]:
        """Of those of these files that have not changed since they were read."""
        query = "SELECT path, digest FROM digests WHERE path = ? AND stamp = ?"
        return dict(row for each in stamps.items() for row in self._db.execute(query, each))

    def note_digests(self, rows: Iterable[tuple[str, str, str]]) -> None:
        """Each is a path, its stamp and its digest."""
        with self._db as db:
            db.executemany("REPLACE INTO digests VALUES (?, ?, ?)", rows)

    def was_sent(self, path: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM digests WHERE path = ?", (path,)).fetchone())

    def written(self, host: str, job: int, wanted: str) -> dict[str, str]:
        """Where this result of the job has been put before, each with the stamp that it had."""
        query = "SELECT path, stamp FROM written WHERE wanted = ? AND host = ? AND job = ?"
        return dict(self._db.execute(query, (wanted, host, job)))

    def note_written(self, host: str, job: int, wanted: str, path: str, stamp: str) -> None:
        with self._db as db:
            row = path, host, job, wanted, stamp
            db.execute("REPLACE INTO written VALUES (?, ?, ?, ?, ?)", row)

    def is_result(self, path: str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM written WHERE path = ?", (path,)).fetchone())

    def written_under(self, host: str, folder: str) -> dict[str, str]:
        """By the names that results were meant to have there, where they were put."""
        start = os.path.join(folder, "")
        query = "SELECT wanted, path FROM written WHERE wanted > ? AND wanted < ? AND host = ?"
        return dict(self._db.execute(query, (start, start + "\U0010ffff", host)))

    def forget_written(self, paths: Iterable[str]) -> None:
        with self._db as db:
            db.executemany("DELETE FROM written WHERE path = ?", ((path,) for path in paths))
