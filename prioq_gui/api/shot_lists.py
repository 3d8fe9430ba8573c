"""Shot lists: JSON lines, or a table as a spreadsheet saves it."""

import csv
import io
import os
import re
import shlex
from collections.abc import Callable, Iterator
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from prioq_gui.api.job_request import PATH_FIELDS, JobRequest
from prioq_gui.api.routes import Value
from prioq_gui.api.row_order import link_rows
from prioq_gui.api.views import ShotList
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import parse_spans
from prioq_gui.common.json_size import check_json_size
from prioq_gui.common.parsing import (
    parse_due,
    parse_fields,
    parse_names,
    parse_priority,
    parse_seconds,
    parse_switch,
    with_home,
)
from prioq_gui.common.suggestions import guess, suggestion

EXTENSIONS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json")

Row = tuple[str, dict[str, Any]]  # where it is, and its fields

_FIELDS = tuple(name for name in JobRequest.__struct_fields__ if name != "after_rows")
_NUMBER_OR_TEXT = ("frames", "after", "retries", "name", "project", "key", "lane", "needs")
_SEPARATORS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_SETTING, _OWN_FIELD = "set ", "field "
_JOB_ID = re.compile(r"[-+]?[\d.]+")
_NO_JOB = re.compile(r"\s*($|#|//)")
_END = "\uffff"
_TOO_WIDE = f"it has over {limits.SHOT_LIST_COLUMNS:,} columns"
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_RANGE_AS_DATE = re.compile(rf"\d+[-/ ]({_MONTH})|({_MONTH})[-/ ]\d+|\d+[-/.]\d+[-/.]\d+$", re.I)


def read_shot_list(path: Path, defaults: JobRequest | None = None) -> ShotList:
    try:
        with path.open("rb") as file:
            return read_list_from(file, path.name, str(path.absolute().parent), defaults)
    except FileNotFoundError:
        raise BadInputError(f"There is no file {path}.") from None
    except OSError as error:
        raise BadInputError(f"{path} cannot be read: {error.strerror}.") from None


def read_list_from(
    file: BinaryIO, name: str, folder: str, defaults: JobRequest | None = None
) -> ShotList:
    given = msgspec.to_builtins(defaults or JobRequest())
    text = re.sub(r"(?m)^```\w*(?=\r?$)", "", _text_of(file, name))  # as pasted from a chat
    shots = ShotList(jobs=[], origins=[], folder=folder, commands=[], warnings=[])
    is_json = re.match(r"\s*(\{|\[\s*[{\]])", text) or name.lower().endswith(EXTENSIONS[2:])
    now = datetime.now()
    for origin, fields in _json_rows(text, name) if is_json else _table_rows(text, name, shots):
        if len(shots.jobs) == limits.JOBS_PER_SUBMISSION:
            raise BadInputError(f"{name} has more than {limits.JOBS_PER_SUBMISSION:,} jobs.")
        try:
            job = _request(fields, given, folder, now)
        except (BadInputError, msgspec.ValidationError) as error:
            raise BadInputError(f"{origin}: {str(error).replace('$.', '')}") from None
        shots.jobs.append(job)
        shots.origins.append(origin)
        shots.commands += _commands(job)
    if not shots.jobs:
        raise BadInputError(f"{name} has no jobs in it.")
    link_rows(shots)
    return shots


def _text_of(file: BinaryIO, name: str) -> str:
    data = file.read(limits.SHOT_LIST_BYTES + 1)
    if len(data) > limits.SHOT_LIST_BYTES:
        raise BadInputError(f"{name} is over {limits.SHOT_LIST_BYTES >> 20} MB. Add it in parts.")
    if max(map(data.count, b"\n\r")) > limits.SHOT_LIST_LINES:
        raise BadInputError(f"{name} has over {limits.SHOT_LIST_LINES:,} lines. Add it in parts.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInputError(f'{name} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _json_rows(text: str, name: str) -> Iterator[Row]:
    def decode(document: str, origin: str) -> Any:
        check_json_size(data := document.encode(), origin)
        try:
            return msgspec.json.decode(data)
        except (msgspec.DecodeError, RecursionError) as error:
            raise BadInputError(f"{origin}: {error}.") from None

    if text.lstrip().startswith("["):
        found = ((f"{name}, job {n}", item) for n, item in enumerate(decode(text, name), 1))
    else:
        lines = enumerate(io.StringIO(text, newline=None), 1)
        places = ((f"{name}, line {n}", line) for n, line in lines if not _NO_JOB.match(line))
        found = ((origin, decode(line, origin)) for origin, line in places)
    for origin, item in found:
        if not isinstance(item, dict):
            raise BadInputError(f'{origin}: a job is an object, such as {{"file": "shot.blend"}}.')
        fields = {_field_name(key): value for key, value in item.items()}
        for key in fields:
            if not _is_known(key):
                raise BadInputError(
                    f'{origin}: there is no field "{key[:60]}". {suggestion(key.lower(), _FIELDS)}'
                )
        yield origin, {key: value for key, value in fields.items() if value not in (None, "")}


def _table_rows(text: str, name: str, shots: ShotList) -> Iterator[Row]:
    separator, header_row = _find_header(text, name)
    rows = islice(_cells(text, separator, name), header_row, None)
    line, titles = next(rows)
    header = [_field_name(title) for title in titles]
    for key in filter(_is_known, header):
        if header.count(key) > 1:
            raise BadInputError(f'{name}, line {line}: there are two "{key}" columns.')
    for key, title in zip(header, titles, strict=True):
        if key and not _is_known(key):
            near = guess(key, _FIELDS, likeness=0.75)
            shots.warnings.append(f'{name}: the column "{title[:60]}" is not used. {near}'.strip())
    for line, cells in rows:
        origin = f"{name}, line {line}"
        if any(cells[len(header) :]):
            raise BadInputError(
                f"{origin}: it has more cells than the header. "
                f"Put quotes around a cell with {separator!r} in it."
            )
        if any(cells) and [_field_name(cell) for cell in cells] != header:
            pairs = zip(header, cells, strict=False)
            yield origin, {key: cell for key, cell in pairs if cell and _is_known(key)}


def _find_header(text: str, name: str) -> tuple[str, int]:
    """The separator and row that give the most known columns, one of them file or command."""
    best, faults = (0, 0, ","), []
    for separator in _SEPARATORS:
        try:
            for row, (_, cells) in enumerate(
                islice(_cells(text, separator, name), _ROWS_ABOVE_HEADER)
            ):
                known = set(_FIELDS).intersection(map(_field_name, cells))
                if known & {"file", "command"} and (len(known), -row) > best[:2]:
                    best = (len(known), -row, separator)
        except BadInputError as fault:
            faults.append(str(fault))  # if this is the separator, reading the rows says so again
    if not best[0]:
        raise BadInputError(
            f'{name} needs a header row with a "file" or a "command" column.'
            + "".join(f" {fault}" for fault in faults[:1])
        )
    return best[2], -best[1]


def _cells(text: str, separator: str, name: str) -> Iterator[tuple[int, list[str]]]:
    # The reader lets an open quote swallow every later row, and then this mark too.
    lines = chain(_lines(text, separator), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and cells[-1].endswith(_END):
                raise csv.Error("a quote is never closed")
            if any(cells[limits.SHOT_LIST_COLUMNS :]):
                raise csv.Error(_TOO_WIDE)
            yield line, [cell.strip() for cell in cells[: limits.SHOT_LIST_COLUMNS]]
            line = reader.line_num + 1
    except csv.Error as error:
        raise BadInputError(f"{name}, line {line}: {error}.") from None


def _lines(text: str, separator: str) -> Iterator[str]:
    """The text's lines. One that is far too wide is refused before its cells take up memory."""
    for line in io.StringIO(text, newline=None):
        if line.count(separator) > csv.field_size_limit():
            raise csv.Error(_TOO_WIDE)
        yield line


def _field_name(title: str) -> str:
    name = title.strip().removeprefix("--")
    field = re.sub(r"[ -]", "_", name.lower())
    if (field := {"preset": "presets"}.get(field, field)) in _FIELDS:
        return field
    return re.sub(r"(?i)^(set|field)[ :]+", lambda found: f"{found[1].lower()} ", name)


def _is_known(key: str) -> bool:
    return key in _FIELDS or key.startswith((_SETTING, _OWN_FIELD))


def _request(
    fields: dict[str, Any], defaults: dict[str, Any], folder: str, now: datetime
) -> JobRequest:
    readers: dict[str, Callable[[str], object]] = {
        "priority": parse_priority,
        "due": lambda text: parse_due(text, now),
        "timeout": parse_seconds,
        **dict.fromkeys(("hold", "draft", "draft_first"), parse_switch),
        "existing": str.lower,
        "retries": lambda text: _whole_number(text, "retries"),
        "presets": lambda text: parse_names([text]),
        "fields": lambda text: parse_fields(parse_names([text])),
        "frames": _checked_frames,
        "command": _command,
        **dict.fromkeys(PATH_FIELDS, lambda text: _path(text, folder)),
    }
    read: dict[str, Any] = {}
    usual, settings, own = defaults.get("settings", {}), {}, {}
    for key, value in fields.items():
        if key in _NUMBER_OR_TEXT and type(value) in (int, float):
            value = str(value)
        if key.startswith(_SETTING):
            settings[key.removeprefix(_SETTING)] = value
        elif key.startswith(_OWN_FIELD):
            own[key.removeprefix(_OWN_FIELD)] = str(value)
        elif key == "after" and isinstance(value, str | list):
            read["after"], read["after_rows"] = _waited_for(value)
        else:
            read[key] = readers[key](value) if key in readers and isinstance(value, str) else value
    job = msgspec.convert(defaults | read, JobRequest)
    job.settings = usual | job.settings | msgspec.convert(settings, dict[str, Value])
    job.fields = defaults.get("fields", {}) | job.fields | own
    if bool(job.file) == bool(job.command):
        both = ", not both" if job.file else ""
        raise BadInputError(f"a job needs a file or a command{both}.")
    return job


def _waited_for(value: str | list[Any]) -> tuple[list[Any], list[str]]:
    """The ids of jobs, and the names of rows. A number is always an id."""
    ids: list[Any] = []
    names = []
    for each in parse_names([value]) if isinstance(value, str) else value:
        if not isinstance(each, str):
            ids.append(each)
        elif all(map(_JOB_ID.fullmatch, each.split())):
            ids += [_whole_number(number, "after") for number in each.split()]
        else:
            names.append(each.strip())
    return ids, names


def _path(text: str, folder: str) -> str:
    path = os.path.join(folder, with_home(text))
    # A list written on Windows, unless a file here really has such a name.
    if "\\" in text and not os.path.exists(path) and not re.match(r"[A-Za-z]:|\\\\", text):
        path = os.path.join(folder, text.replace("\\", "/"))
    return os.path.normpath(path)


def _command(text: str) -> list[str] | str:
    """Read a cell as a JSON list of arguments, or else as a line for the shell."""
    try:
        return msgspec.json.decode(text, type=list[str])
    except msgspec.DecodeError:
        return text


def _whole_number(text: str, field: str) -> int:
    if found := re.fullmatch(r"(\d{1,18})(?:[.,]0{1,2})?", text):
        return int(found[1])
    raise BadInputError(f'"{field}" takes whole numbers, not "{text[:40]}".')


def _checked_frames(text: str) -> str:
    if _RANGE_AS_DATE.match(text) and ".." not in text and "--" not in text:
        raise BadInputError(
            f'The frames "{text[:40]}" look like a range that a spreadsheet turned into a date. '
            "Format that column as text, and type the range again."
        )
    parse_spans(text)
    return text


def _commands(job: JobRequest) -> list[str]:
    """What a row could run, to show first. That includes settings, which can name a program."""
    if job.command:
        return [job.command if isinstance(job.command, str) else shlex.join(job.command)]
    given = [job.settings, *(stop.settings for stop in job.stops)]
    return [
        f"{key} = {value} (for {os.path.basename(job.file)})"
        for settings in given
        for key, value in settings.items()
    ]
