"""Priorities, durations and due times, read as people type them."""

import re
from datetime import date, datetime, time, timedelta

from prioq_gui.engine.priority import conform_priority
from prioq_gui.jobs.errors import BadInputError

_YES = ("yes", "y", "true", "t", "on", "1", "x")
_NO = ("no", "n", "false", "f", "off", "0")
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(
    r"(\d+(?:[.,]\d+)?|\.\d+)\s*(|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)"
)
_CLOCK = re.compile(
    r"(?:(today|tomorrow)\s+(?:at\s+)?)?(\d{1,2})(?:[:.](\d\d)(?::\d\d)?)?\s*(am|pm)?"
)


def parse_priority(text: str) -> int:
    try:
        return conform_priority(float(text.replace(",", ".").replace("\u2212", "-")))
    except ValueError:
        raise BadInputError(
            f'Priority is a number from 0 to 10 (10 goes first), not "{text[:40]}".'
        ) from None


def parse_switch(text: str) -> bool:
    word = text.strip().lower()
    if word not in (*_YES, *_NO):
        raise BadInputError(f'"{text[:40]}" is neither yes nor no.')
    return word in _YES


def parse_seconds(text: str) -> float:
    """`90`, `1.5 min` or `2h`."""
    found = _DURATION.fullmatch(text.strip().lower())
    if found is None:
        raise BadInputError(f'"{text[:40]}" is not a length of time. Write it like 90, 5m or 2h.')
    return float(found[1].replace(",", ".")) * _UNIT_SECONDS[found[2][:1]]


def parse_interval(text: str) -> float:
    """Negative for "only when asked"."""
    word = text.strip().lower()
    return -1.0 if word == "manual" or re.fullmatch(r"-\d+(\.\d+)?", word) else parse_seconds(text)


def parse_limit(text: str, subject: str) -> int | None:
    word = text.strip().lower()
    if word in ("none", "all", "off", "unlimited"):
        return None
    if not re.fullmatch(r"\d{1,9}", word):
        raise BadInputError(f'{subject} is a whole number or "none", not "{text[:40]}".')
    return int(word)


def parse_due(text: str, now: datetime) -> datetime:
    """A time of day is the next such time, and a date alone is the end of that day."""
    typed = text.strip()
    try:
        if found := _CLOCK.fullmatch(typed.lower()):
            return _time_of_day(found, now)
        if ":" not in typed and len(typed) <= len("2030-01-31"):
            return datetime.combine(date.fromisoformat(typed), time(23, 59)).astimezone()
        return datetime.fromisoformat(typed).astimezone()
    except (ValueError, OverflowError):
        raise BadInputError(
            f'"{text[:40]}" is not a due time. Write it like 09:00, tomorrow 9am or '
            "2030-01-31 09:00."
        ) from None


def _time_of_day(found: re.Match[str], now: datetime) -> datetime:
    day, hour, half = found[1], int(found[2]), found[4]
    if half and 1 <= hour <= 12:
        hour = hour % 12 + 12 * (half == "pm")
    local_now = now.astimezone().replace(tzinfo=None)
    due = datetime.combine(local_now.date(), time(hour, int(found[3] or 0)))
    if day == "tomorrow" or (day is None and due <= local_now):
        due += timedelta(days=1)
    return due.astimezone()
