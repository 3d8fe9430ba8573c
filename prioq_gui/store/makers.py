"""Which jobs each machine has had a hand in, from the history."""

import contextlib
import sqlite3
from collections import defaultdict
from pathlib import Path

_QUERY = """
SELECT coalesce(json_extract(value, '$.machine'), ''), job
FROM tasks, json_each(CAST(record AS TEXT), '$.attempts')
UNION
SELECT value, job FROM files, json_each(CAST(record AS TEXT), '$.made_by')
WHERE instr(record, CAST('"seconds_saved"' AS BLOB))
"""


def jobs_by_machine(history_file: Path) -> dict[str, set[int]]:
    """Reads through a connection of its own, so call it from another thread."""
    found: defaultdict[str, set[int]] = defaultdict(set)
    with contextlib.closing(sqlite3.connect(history_file)) as db:
        for machine, job in db.execute(_QUERY):
            found[machine].add(job)
    return dict(found)
