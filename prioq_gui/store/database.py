"""Opening one of PrioQ's SQLite files."""

import sqlite3
from pathlib import Path

import msgspec

from prioq_gui.engine.errors import NewerFormatError
from prioq_gui.store.damage import set_aside

_HIGHEST_VERSION = 255  # a higher number is junk, and not from a newer PrioQ
# A damaged schema or header makes our fixed statements fail as if they were wrong.
_DAMAGE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_ERROR,
    sqlite3.SQLITE_CONSTRAINT,
    sqlite3.SQLITE_TOOBIG,
)


def is_damage(error: Exception) -> bool:
    """Whether the error means a damaged file, and not a full or unwritable disk."""
    if isinstance(error, sqlite3.OperationalError) and not hasattr(error, "sqlite_errorcode"):
        return True  # a stored text that is not UTF-8
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in _DAMAGE or isinstance(error, UnicodeDecodeError | msgspec.DecodeError)


def open_database(path: Path, version: int, schema: str, check: bool = False) -> sqlite3.Connection:
    """Open a private database that flushes each commit. `check` reads it all, to find damage."""
    if not path.exists():
        path.touch(mode=0o600)
    with path.open("rb") as file:  # junk in this byte makes SQLite call the file read-only
        write_format = file.read(19)[18:]
    db = sqlite3.connect(path)
    try:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if not 0 <= found <= _HIGHEST_VERSION or write_format > b"\2":
            raise _damaged("its header is damaged")
        if found > version:
            raise NewerFormatError(f"{path} was written by a newer version of PrioQ.")
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        )
        if found == 0:
            db.executescript(f"BEGIN; {schema} PRAGMA user_version = {version}; COMMIT;")
        if check and (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise _damaged(verdict)
    except BaseException:
        db.close()
        raise
    return db


def open_or_renew(path: Path, version: int, schema: str) -> sqlite3.Connection:
    """For one that can be done without. If it is damaged, it is set aside and begun again."""
    try:
        return open_database(path, version, schema, check=True)
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if not is_damage(error):
            raise
    set_aside(path, path.parent / "damaged", ("-wal", "-shm"))
    return open_database(path, version, schema)


def _damaged(reason: str) -> sqlite3.DatabaseError:
    error = sqlite3.DatabaseError(reason)
    error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
    return error
