"""Finished jobs, notes, deliveries and machine time, as CSV for a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

from prioq_gui.api.review import Note
from prioq_gui.api.studio import Usage, UsageKey, usage_title
from prioq_gui.api.views import JobView

COLUMNS = (
    *("id", "name", "owner", "project", "state", "priority", "kind", "file", "route", "folder"),
    *("add_time", "end_time", "due", "value", "error", "warnings", "recovered"),
)
_NOTE_COLUMNS = ("file", "job", "frame", "who", "time", "text", "drawn")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")  # noqa: RUF001


def history_csv(jobs: Iterable[JobView], header: bool = True) -> str:
    rows = ([getattr(job, column) for column in COLUMNS] for job in jobs)
    return _csv([*[COLUMNS] * header, *rows])


def notes_csv(shots: Iterable[tuple[str, list[Note]]]) -> str:
    """From each shot's name and notes. A note that two versions share is listed once."""
    rows = {
        note.id: (name, *(getattr(note, column) for column in _NOTE_COLUMNS))
        for name, notes in shots
        for note in notes
    }
    return _csv([("shot", *_NOTE_COLUMNS), *rows.values()])


def manifest_csv(files: Iterable[tuple[str, int, str]]) -> str:
    return _csv([("file", "bytes", "sha256"), *files])


def usage_csv(by: UsageKey, usage: Iterable[Usage]) -> str:
    rows = ((usage_title(by, e.name), round(e.seconds / 3600, 4), e.seconds) for e in usage)
    return _csv([(by, "hours", "seconds"), *rows])


def _csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # All text is quoted, so that a spreadsheet that splits at semicolons cannot split within it.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
    if isinstance(value, list):
        value = " ".join(value)
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))
    ):
        return f"'{value}"
    return "" if value is None else value
