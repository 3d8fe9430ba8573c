"""The reviews' database: notes, verdicts, and the frames that were flagged."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from msgspec import Struct
from msgspec.json import decode, encode
from msgspec.structs import replace

from prioq_gui.api.review import Flags, Note, Stroke, Verdict
from prioq_gui.store.damage import set_aside
from prioq_gui.store.database import is_damage, open_database
from prioq_gui.store.errors import SaveError

FORMAT = 1

Result = TypeVar("Result")

_SCHEMA = """
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, shot TEXT NOT NULL, job INTEGER NOT NULL,
    call TEXT UNIQUE, guest INTEGER NOT NULL, record BLOB NOT NULL, strokes BLOB NOT NULL
);
CREATE INDEX notes_by_shot ON notes (shot);
CREATE INDEX notes_by_job ON notes (job);
CREATE TABLE decisions (job INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE findings (job INTEGER PRIMARY KEY, count INTEGER NOT NULL, record BLOB NOT NULL);
"""


class Decision(Struct, kw_only=True):
    edition: str  # of the job's frames, which is all that it speaks of
    verdict: Verdict
    who: str
    frames: str = ""


class Findings(Struct, kw_only=True):
    edition: str
    flags: Flags
    count: int  # of flagged frames


class NewNote(Struct, kw_only=True):
    note: Note
    shot: str
    strokes: list[Stroke]
    by_guest: bool
    call: str  # the key of its request, so that it is saved once


class ReviewStore:
    """Each change is one flushed transaction. What a list of jobs shows is also in memory."""

    def __init__(self, folder: Path, on_damage: Callable[[], None]) -> None:
        self._path, self._on_damage = folder / "reviews.db", on_damage
        self.decisions: dict[int, Decision] = {}
        self.flagged: dict[int, Findings] = {}
        self._db: sqlite3.Connection | None = None
        if self._path.exists():
            self._use(self._load)

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None

    def notes(self, shots: list[str], job: int) -> list[Note]:
        """Those on any of these shots or on this job, oldest first."""
        query = (
            "SELECT id, record FROM notes "
            "WHERE shot IN (SELECT value FROM json_each(?)) OR job = ? ORDER BY id"
        )
        return self._read(
            query, (encode(shots).decode(), job), lambda n, r: replace(decode(r, type=Note), id=n)
        )

    def note(self, number: int) -> tuple[Note, bool, list[Stroke]] | None:
        """With whether a guest wrote it, and its drawing."""
        found = self._read(
            "SELECT record, guest, strokes FROM notes WHERE id = ?",
            (str(number),),
            lambda r, guest, s: (decode(r, type=Note), bool(guest), decode(s, type=list[Stroke])),
        )
        return found[0] if found else None

    def findings(self, job: int) -> Findings | None:
        query = "SELECT record FROM findings WHERE job = ?"
        return next(iter(self._read(query, (job,), lambda r: decode(r, type=Findings))), None)

    def record(self, decisions: dict[int, Decision | None], notes: Iterable[NewNote] = ()) -> None:
        rows = [
            (e.shot, e.note.job, e.call or None, e.by_guest, encode(e.note), encode(e.strokes))
            for e in notes
        ]

        def write(db: sqlite3.Connection) -> None:
            db.executemany("INSERT OR IGNORE INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?)", rows)
            db.executemany("DELETE FROM decisions WHERE job = ?", ([job] for job in decisions))
            made = ((job, encode(each)) for job, each in decisions.items() if each)
            db.executemany("INSERT INTO decisions VALUES (?, ?)", made)

        self._write(write)
        for job, decision in decisions.items():
            self.decisions.pop(job, None)
            self.decisions |= {job: decision} if decision else {}

    def remove_note(self, number: int) -> None:
        self._write(lambda db: db.execute("DELETE FROM notes WHERE id = ?", (number,)))

    def record_findings(self, job: int, findings: Findings) -> None:
        row = job, findings.count, encode(findings)
        self._write(lambda db: db.execute("REPLACE INTO findings VALUES (?, ?, ?)", row))
        self.flagged.pop(job, None)
        self.flagged |= {job: findings} if findings.count else {}

    def _load(self, db: sqlite3.Connection) -> None:
        decisions = db.execute("SELECT job, record FROM decisions")
        self.decisions = {job: decode(record, type=Decision) for job, record in decisions}
        flagged = db.execute("SELECT job, record FROM findings WHERE count")
        self.flagged = {job: decode(record, type=Findings) for job, record in flagged}

    def _read(
        self, query: str, values: tuple[object, ...], convert: Callable[..., Result]
    ) -> list[Result]:
        if self._db is None and not self._path.exists():  # it is made by its first entry
            return []
        return self._use(lambda db: [convert(*row) for row in db.execute(query, values)])

    def _write(self, change: Callable[[sqlite3.Connection], object]) -> None:
        def commit(db: sqlite3.Connection) -> None:
            with db:
                change(db)

        try:
            self._use(commit)
        except (OSError, sqlite3.Error) as error:
            raise SaveError(self._path.parent, error) from error

    def _use(self, use: Callable[[sqlite3.Connection], Result]) -> Result:
        with self._replaced_if_damaged():
            self._db = self._db or open_database(self._path, FORMAT, _SCHEMA, check=True)
            return use(self._db)
        self._db = open_database(self._path, FORMAT, _SCHEMA)
        return use(self._db)

    @contextlib.contextmanager
    def _replaced_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not is_damage(error):
                raise
            self.close()
            set_aside(self._path, self._path.with_name("damaged"), ("-wal", "-shm"))
            self.decisions, self.flagged = {}, {}
            self._on_damage()
