"""Working hours: when a computer runs tasks, and how many at once."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import NamedTuple

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_clock, plain

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MIDNIGHT = time(0)

_EVERY_DAY = frozenset(range(7))
_DAY_WORDS = {
    "daily": _EVERY_DAY,
    "everyday": _EVERY_DAY,
    "weekdays": frozenset(range(5)),
    "weekend": frozenset((5, 6)),
    "weekends": frozenset((5, 6)),
}
_CLOCK = r"\d\d?(?:[:.]\d\d)?\s?(?:am|pm)?"
_PERIOD = re.compile(
    rf"""(?P<days>[a-z][-a-z,&\s]*?)?[:,\s]*+
         (?: (?P<start>{_CLOCK})-(?P<end>{_CLOCK}) | all\sday )?[:,\s]*+
         (?: (?:with\s)?(?P<slots>\d{{1,6}})\s?slots? | (?P<off>off) )?""",
    re.VERBOSE,
)
_RANGE_SIGN = re.compile(r" ?[-\u2010-\u2015\u2212] ?| (?:to|until) ")
_EXAMPLE = '"Mon-Fri 19:00-08:00; Sat-Sun all day; Mon-Fri 12:00-13:00 1 slot"'


class Period(NamedTuple):
    """A span that starts on each of `days`. An `end` not after `start` is on the next day."""

    days: frozenset[int]  # Monday is 0
    start: time = MIDNIGHT
    end: time = MIDNIGHT
    slots: int | None = None  # None for all

    def __str__(self) -> str:
        whole = self.start == self.end == MIDNIGHT
        span = "all day" if whole else f"{self.start:%H:%M}-{self.end:%H:%M}"
        slots = {None: "", 0: " off", 1: " 1 slot"}.get(self.slots, f" {self.slots} slots")
        return f"{_format_days(self.days)} {span}{slots}"


class Hours(NamedTuple):
    """The periods in which tasks may run. Where two overlap, the later in the list decides."""

    periods: tuple[Period, ...] = ()  # none means always

    def __str__(self) -> str:
        return "; ".join(map(str, self.periods))

    def slots_at(self, moment: float, most: int) -> int:
        slots = 0 if self.periods else most
        for start, end, period in self._spans(moment, 1):
            if start <= moment < end:
                slots = most if period.slots is None else min(period.slots, most)
        return slots

    def next_change(self, moment: float, most: int) -> float | None:
        now = self.slots_at(moment, most)
        edges = {edge for start, end, _ in self._spans(moment, 9) for edge in (start, end)}
        later = (edge for edge in sorted(edges) if edge > moment)
        return next((edge for edge in later if self.slots_at(edge, most) != now), None)

    def _spans(self, moment: float, days: int) -> Iterator[tuple[float, float, Period]]:
        """Each period's start and end from yesterday on, by the local clock and its summer time."""
        today = datetime.fromtimestamp(moment).date()
        for period in self.periods:
            for day in (today + timedelta(offset) for offset in range(-1, days)):
                if day.weekday() in period.days:
                    last = day + timedelta(period.end <= period.start)
                    start = datetime.combine(day, period.start).timestamp()
                    yield start, datetime.combine(last, period.end).timestamp(), period


def parse_hours(text: str) -> Hours:
    if len(text) > limits.HOURS_CHARACTERS:
        raise BadInputError(f"Working hours take at most {limits.HOURS_CHARACTERS:,} characters.")
    parts = [
        part for part in (plain(each).strip(" ,.") for each in re.split("[;\n]", text)) if part
    ]
    if parts in (["always"], ["none"]):
        return Hours()
    periods = tuple(map(_period, parts))
    if periods and all(period.slots == 0 for period in periods):
        periods = (Period(_EVERY_DAY), *periods)  # "off" alone means "always, but for these"
    return Hours(periods)


def _period(typed: str) -> Period:
    try:
        spelled = _RANGE_SIGN.sub("-", typed).replace("every day", "daily")
        if (found := _PERIOD.fullmatch(spelled.replace("all-day", "all day"))) is None:
            raise ValueError(typed)
        if found["start"] is None and found["days"] in ("all day", "off"):
            return Period(_EVERY_DAY, slots=0 if found["days"] == "off" else None)
        start, end = (parse_edge(found[edge] or "24") for edge in ("start", "end"))
        slots = 0 if found["off"] else int(found["slots"]) if found["slots"] else None
        return Period(_days(found["days"] or "daily"), start, end, slots)
    except ValueError:
        raise BadInputError(
            f'"{typed[:60]}" is not a period of working hours. Write them like {_EXAMPLE}.'
        ) from None


def parse_edge(typed: str) -> time:
    """Read the start or end of a period, where 24:00 is allowed. Raises `ValueError`."""
    return MIDNIGHT if plain(typed) in ("24", "24:00", "24.00") else parse_clock(plain(typed))


def _days(typed: str) -> frozenset[int]:
    days: set[int] = set()
    for word in re.findall(r"[-a-z]+", typed):
        if word in _DAY_WORDS:
            days |= _DAY_WORDS[word]
        elif word != "and":
            first, _, last = word.partition("-")
            start, end = _day(first), _day(last or first)
            days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    if not days:
        raise ValueError(typed)
    return frozenset(days)


def _day(word: str) -> int:
    (day,) = (at for at, name in enumerate(DAYS) if f"{name}s".startswith(word))
    return day


def _format_days(days: frozenset[int]) -> str:
    if days == _EVERY_DAY:
        return "Daily"
    spans = []
    for first in sorted(day for day in days if day - 1 not in days):
        last = next(day for day in range(first, 7) if day + 1 not in days)
        spans.append("-".join(DAYS[day][:3].title() for day in sorted({first, last})))
    return ",".join(spans)
