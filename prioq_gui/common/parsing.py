"""Priorities, durations, due times and paths, read as people type them."""

import os
import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from prioq_gui.common.errors import BadInputError
from prioq_gui.engine.priority import conform_priority

_YES = ("yes", "y", "true", "t", "on", "1", "x")
_NO = ("no", "n", "false", "f", "off", "0")
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
# Patterns stay text until they are used: most commands need none, and compiling them is slow.
_DURATION = (
    r"((?:\d{1,18}(?:[.,]\d+)?|\.\d+)(?:e[+-]?\d\d?)?)\s*"
    r"(|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)"
)
_CLOCK = r"(?:(today|tomorrow)\s+(?:at\s+)?)?(\d{1,2})(?:[:.](\d\d)(?::\d\d)?)?\s*(am|pm)?"
_DATED = r"""(?x)
        (?P<date> \d{4}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]\d{4}
                | \d\d?[-.\s]+[a-z]{3,9}[-.,\s]+\d{4} | [a-z]{3,9}\.?\s\d\d?,?\s\d{4} )
        (?: ,?\s(?:at\s)? (?P<clock> \d\d?(?:[:.]\d\d){0,2}\s?(?:am|pm)? ) )?"""
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_THOUSANDS = r"[1-9]\d{0,2}[.,]\d{3}"


def parse_priority(text: str) -> int:
    try:
        return conform_priority(float(text.replace(",", ".").replace("\u2212", "-")))
    except ValueError:
        raise BadInputError(
            f'Priority is a number from 0 to 10 (10 goes first), not "{text[:40]}".'
        ) from None


def full_path(text: str) -> str:
    """The absolute path, with `~` expanded. Empty text stays empty."""
    return text and os.path.abspath(with_home(text))


def with_home(text: str) -> str:
    """The path with `~` expanded."""
    if "\0" in text:
        raise BadInputError("A path cannot contain a null character.")
    return os.path.expanduser(text)


def parse_switch(text: str) -> bool:
    word = text.strip().lower()
    if word not in (*_YES, *_NO):
        raise BadInputError(f'"{text[:40]}" is neither yes nor no.')
    return word in _YES


def parse_seconds(text: str) -> float:
    """The seconds in a length of time such as `90`, `1.5 min` or `2h`."""
    found = re.fullmatch(_DURATION, plain(text))
    if found is None:
        raise BadInputError(f'"{text[:40]}" is not a length of time. Write it like 90, 5m or 2h.')
    if re.fullmatch(_THOUSANDS, found[1]):
        raise BadInputError(
            f'"{found[1]}" could be thousands or a fraction. '
            "Leave out the separator, or write another number of decimals."
        )
    return float(found[1].replace(",", ".")) * _UNIT_SECONDS[found[2][:1]]


def parse_interval(text: str) -> float:
    """The seconds between a watch folder's batches, or -1 for "manual"."""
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
    """Read a due time. A time alone means its next occurrence; a date alone, that day's end."""
    typed = plain(text)
    try:
        if found := re.fullmatch(_CLOCK, typed):
            return _time_of_day(found, now)
        if (dated := re.fullmatch(_DATED, typed)) is None:
            return datetime.fromisoformat(typed.upper()).astimezone()
        day, clock = _date(dated["date"]), time(23, 59)
        if dated["clock"]:
            clock = parse_clock(dated["clock"])
        return datetime.combine(day, clock).astimezone()
    except (ValueError, OverflowError):
        raise BadInputError(
            f'"{text[:40]}" is not a due time. Write it like 09:00, tomorrow 9am or '
            "2030-01-31 09:00."
        ) from None


def parse_since(text: str, now: datetime) -> datetime:
    """Read a moment in the past: so long ago, a time's last occurrence, or a day's start."""
    typed, local_now = plain(text).removesuffix(" ago"), now.astimezone().replace(tzinfo=None)
    today = datetime.combine(local_now.date(), time())
    days_back = {"today": 0, "yesterday": 1}
    for day, name in enumerate(_WEEKDAYS):
        days_back[name] = days_back[name[:3]] = (today.weekday() - day) % 7
    try:
        word, _, clock = typed.partition(" ")
        if word in days_back:
            day_start = today - timedelta(days=days_back[word])
            start = datetime.combine(day_start, parse_clock(clock.removeprefix("at ") or "0"))
        elif weeks := re.fullmatch(r"(\d{1,4}) ?(?:w|weeks?)", typed):
            return now.astimezone() - timedelta(weeks=int(weeks[1]))
        elif (length := re.fullmatch(_DURATION, typed)) and length[2]:
            return now.astimezone() - timedelta(seconds=parse_seconds(typed))
        elif re.fullmatch(_CLOCK, typed) and not typed.isdecimal():
            start = datetime.combine(today, parse_clock(typed))
            start -= timedelta(days=start > local_now)
        elif dated := re.fullmatch(_DATED, typed):
            start = datetime.combine(_date(dated["date"]), parse_clock(dated["clock"] or "0"))
        else:
            start = datetime.fromisoformat(typed.upper())
        return start.astimezone()
    except (ValueError, OverflowError):
        raise BadInputError(
            f'"{text[:40]}" is not a time to count from. Write it like 7d, yesterday, monday or '
            "2030-01-31."
        ) from None


def parse_weight(text: str) -> float:
    if not re.fullmatch(r"-?(\d{1,9}([.,]\d*)?|[.,]\d+)", number := plain(text)):
        raise BadInputError(f'A weight is a number, such as 2 or 0.5, not "{text[:40]}".')
    return float(number.replace(",", "."))


def _date(typed: str) -> date:
    """Read a date in any order that has only one meaning, since spreadsheets reorder dates."""
    parts = re.findall(r"\d+|[a-z]{3,}", typed)
    if len(parts[0]) == 4 and parts[0].isdecimal():
        return date(*map(int, parts))
    first, second, year = parts
    if first.isalpha() or second.isalpha():
        month, day = (first, second) if first.isalpha() else (second, first)
        return date(int(year), _MONTHS.index(month[:3]) + 1, int(day))
    low, high = sorted((int(first), int(second)))
    if "." in typed:  # a date with dots is always day first
        return date(int(year), int(second), int(first))
    if low != high <= 12:
        raise BadInputError(
            f'"{typed}" could be day first or month first. Write it year first, like 2030-01-31.'
        )
    return date(int(year), low, high)


def parse_clock(text: str) -> time:
    """Read a time of day such as `19`, `19:30` or `7.30 pm`. Raises `ValueError`."""
    return _clock(re.fullmatch(_CLOCK, plain(text)))


def _clock(found: re.Match[str] | None) -> time:
    if found is None:
        raise ValueError
    hour, half = int(found[2]), found[4]
    if half and 1 <= hour <= 12:
        hour = hour % 12 + (12 if half == "pm" else 0)
    return time(hour, int(found[3] or 0))


def _time_of_day(found: re.Match[str], now: datetime) -> datetime:
    local_now = now.astimezone().replace(tzinfo=None)
    due = datetime.combine(local_now.date(), _clock(found))
    if found[1] == "tomorrow" or (found[1] is None and due <= local_now):
        due += timedelta(days=1)
    return due.astimezone()


def plain(text: str) -> str:
    """The text in lower case, with full-width forms and unusual spaces made ordinary."""
    import unicodedata  # most commands parse no such text

    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def parse_names(texts: Iterable[str]) -> list[str]:
    """Each text is one name, or several with commas or semicolons between them."""
    names = (name.strip() for text in texts for name in re.split(r"[,;]", text))
    return [name for name in names if name]


def parse_fields(pairs: Iterable[str]) -> dict[str, str]:
    fields = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not (equals and key.strip()):
            raise BadInputError(f'A field is KEY=VALUE, such as client=ACME, not "{pair[:60]}".')
        fields[key.strip()] = value.strip()
    return fields
