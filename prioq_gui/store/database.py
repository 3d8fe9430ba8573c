"""Opening one of PrioQ's SQLite files."""

import sqlite3
from pathlib import Path

from prioq_gui.engine.errors import NewerFormatError


def is_damage(error: sqlite3.Error) -> bool:
    """As opposed to a full or unwritable disk, which leaves the file sound."""
    return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def open_database(path: Path, version: int, schema: str, check: bool = False) -> sqlite3.Connection:
    """Private to this user, and flushed at each commit. `check` reads it all, to find damage."""
    if not path.exists():
        path.touch(mode=0o600)
    db = sqlite3.connect(path)
    try:
        (found,) = db.execute("PRAGMA user_version").fetchone()
        if found > version:
            raise NewerFormatError(f"{path} was written by a newer version of PrioQ.")
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
            + f"BEGIN; {schema} PRAGMA user_version = {version}; COMMIT;" * (found == 0)
        )
        if check and (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            error = sqlite3.DatabaseError(verdict)
            error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise error
    except BaseException:
        db.close()
        raise
    return db
