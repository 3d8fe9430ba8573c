"""What is stored of alerts: their addresses, those not yet sent, and what has been told."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec import Struct

from prioq_gui.api.alerts import Event, Format
from prioq_gui.store.damage import set_aside
from prioq_gui.store.database import is_damage, open_database
from prioq_gui.store.documents import Document
from prioq_gui.store.errors import SaveError

FORMAT = 1
WAITING_PER_ADDRESS = 10_000

Result = TypeVar("Result")
MarkKey = tuple[str, str]  # a kind, and the job, drive, machine or address that it is about

_MARKS_OF_AN_ADDRESS = ("morning", "retry", "sent")
_SCHEMA = """
CREATE TABLE waiting (
    id INTEGER PRIMARY KEY AUTOINCREMENT, address INTEGER NOT NULL, event TEXT NOT NULL,
    text TEXT NOT NULL, job BLOB NOT NULL
);
CREATE INDEX waiting_by_address ON waiting (address, id, event);
CREATE TABLE marks (kind TEXT, subject TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, subject));
"""


class Address(Struct, kw_only=True, frozen=True):
    id: int
    url: str
    format: Format
    events: tuple[Event, ...]
    at: str


class AlertsFile(Document, kw_only=True, frozen=True):
    last_id: int = 0
    addresses: tuple[Address, ...] = ()


class Alert(NamedTuple):
    event: Event
    text: str
    job: bytes = b""  # its view, as JSON


class Batch(NamedTuple):
    """Alerts of one event that go in one message."""

    first: list[Alert]
    size: int
    last_id: int


class Outbox:
    """An alert and the mark that it has been told are saved in one transaction."""

    def __init__(self, folder: Path, on_damage: Callable[[], None]) -> None:
        self._path, self._on_damage = folder / "alerts.db", on_damage
        self._db: sqlite3.Connection | None = None
        rows = self._use(lambda db: db.execute("SELECT * FROM marks").fetchall())
        self.marks: dict[MarkKey, str] = {(kind, subject): value for kind, subject, value in rows}

    def record(
        self, marks: Mapping[MarkKey, str | None], alerts: Iterable[tuple[int, Alert]] = ()
    ) -> None:
        """Save alerts, each for an address. A mark of None is deleted."""
        rows = [(address, *alert) for address, alert in alerts]
        kept = {key: value for key, value in marks.items() if value is not None}

        def write(db: sqlite3.Connection) -> None:
            db.executemany("INSERT INTO waiting VALUES (NULL, ?, ?, ?, ?)", rows)
            db.executemany(
                "DELETE FROM waiting WHERE address = ?1 AND id <= "
                "(SELECT id FROM waiting WHERE address = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                {(row[0], WAITING_PER_ADDRESS) for row in rows},
            )
            db.executemany("DELETE FROM marks WHERE kind = ? AND subject = ?", marks)
            db.executemany("INSERT INTO marks VALUES (?, ?, ?)", ((*k, v) for k, v in kept.items()))

        self._use(write)
        for key in marks:
            self.marks.pop(key, None)
        self.marks |= kept

    def counts(self, address: int) -> dict[Event, int]:
        query = "SELECT event, count(*) FROM waiting WHERE address = ? GROUP BY event"
        return self._use(lambda db: dict(db.execute(query, (address,))))

    def oldest(self, address: int, event: Event, most: int, read: int) -> Batch:
        """Up to `most` alerts, of which only the first `read` are read."""
        which = "FROM waiting WHERE address = ? AND event = ? ORDER BY id LIMIT ?"

        def take(db: sqlite3.Connection) -> Batch:
            first = db.execute(f"SELECT event, text, job {which}", (address, event, read))
            whole = f"SELECT count(*), coalesce(max(id), 0) FROM (SELECT id {which})"
            size, last_id = db.execute(whole, (address, event, most)).fetchone()
            return Batch([Alert(*row) for row in first][:most], size, last_id)

        return self._use(take)

    def remove(self, address: int, event: Event, last_id: int) -> None:
        query = "DELETE FROM waiting WHERE address = ? AND event = ? AND id <= ?"
        self._use(lambda db: db.execute(query, (address, event, last_id)))

    def forget(self, address: int) -> None:
        self._use(lambda db: db.execute("DELETE FROM waiting WHERE address = ?", (address,)))
        self.record({(kind, str(address)): None for kind in _MARKS_OF_AN_ADDRESS})

    def close(self) -> None:
        if self._db is not None:
            self._db.close()
        self._db = None

    def _use(self, use: Callable[[sqlite3.Connection], Result], is_new: bool = False) -> Result:
        try:
            self._db = self._db or open_database(self._path, FORMAT, _SCHEMA, check=True)
            with self._db:
                return use(self._db)
        except (OSError, sqlite3.Error) as error:
            if is_new or not is_damage(error):
                raise SaveError(self._path.parent, error) from error
        self.close()
        set_aside(self._path, self._path.with_name("damaged"), ("-wal", "-shm"))
        self._on_damage()
        self.marks = {}
        return self._use(use, is_new=True)
