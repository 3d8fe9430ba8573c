"""What is wrong with a request, as far as the request alone can tell."""

import math
from datetime import datetime
from itertools import chain, repeat

from prioq_gui.api.job_request import PATH_FIELDS, JobRequest
from prioq_gui.api.machine_needs import parse_tags
from prioq_gui.api.protocol import Add
from prioq_gui.api.reports import field_variable
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.engine.priority import conform_priority

_FOR_FILES_ONLY = ("frames", "output", "route", "stops", "settings", "presets", "deliver", "draft")


def checked_priority(priority: float) -> int:
    try:
        return conform_priority(priority)
    except (TypeError, ValueError) as error:
        raise BadInputError(str(error)) from None


def checked_due(due: datetime | None) -> datetime | None:
    if due is not None and not 1971 <= due.year <= 2999:
        raise BadInputError(f"A job cannot be due in the year {due.year}.")
    return due and due.astimezone()


def check_request(request: JobRequest) -> None:
    if bool(request.file) == bool(request.command):
        raise BadInputError("A job needs either a file or a command.")
    if request.draft and request.draft_first:
        raise BadInputError("Choose either a draft alone or a draft first, not both.")
    checked_priority(request.priority)
    checked_due(request.due)
    if request.retries is not None and not 0 <= request.retries <= limits.RETRIES:
        raise BadInputError(f"Retries must be from 0 to {limits.RETRIES}, not {request.retries}.")
    timeout = request.timeout
    if timeout is not None and not (math.isfinite(timeout) and 0 < timeout <= limits.TIMEOUT):
        raise BadInputError(
            f"A time limit must be above 0 and at most {limits.TIMEOUT:,} seconds, not {timeout:g}."
        )
    for field in ("name", "project", "lane", "key"):
        if len(getattr(request, field)) > limits.NAME_CHARACTERS:
            raise BadInputError(f"The {field} is over {limits.NAME_CHARACTERS} characters long.")
    parse_tags(request.needs)
    _check_fields(request.fields)
    command = [request.command] if isinstance(request.command, str) else request.command
    if any(
        "\0" in text for text in chain(command, (getattr(request, field) for field in PATH_FIELDS))
    ):
        raise BadInputError("A path or an argument cannot contain a null character.")
    for field in _FOR_FILES_ONLY if request.command else ():
        if getattr(request, field):
            raise BadInputError(f'"{field}" is for scenes, videos and sequences, not for commands.')


def _check_fields(fields: dict[str, str]) -> None:
    if len(fields) > limits.FIELDS_PER_JOB:
        raise BadInputError(f"A job may have at most {limits.FIELDS_PER_JOB} fields.")
    keys: dict[str, str] = {}
    for key, value in fields.items():
        if (other := keys.setdefault(field_variable(key), key)) != key:
            raise BadInputError(
                f'The fields "{other[:40]}" and "{key[:40]}" are too alike. Spell them the same.'
            )
        if not key.strip() or "\0" in key + value:
            raise BadInputError("A field needs a name, and cannot contain a null character.")
        if max(len(key), len(value)) > limits.NAME_CHARACTERS:
            raise BadInputError(
                f'The field "{key[:40]}" is over {limits.NAME_CHARACTERS} characters long.'
            )


def check_rows_waited_for(add: Add) -> None:
    seen: set[str] = set()
    for request, origin in zip(add.jobs, chain(add.origins, repeat("")), strict=False):
        for row in request.after_rows:
            if row not in seen:
                raise BadInputError(f"{origin}: it waits for {row[:100]}, which adds no job.")
        seen.add(origin)


def check_environment(environment: dict[str, str]) -> None:
    for name, value in environment.items():
        if not name or "=" in name[1:] or "\0" in name + value:
            raise BadInputError(f"{name!r} cannot be passed on as an environment variable.")
