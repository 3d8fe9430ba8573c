"""Bounded queues of signals, one for each group. No threads; time is an argument."""

import enum
import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

from .errors import NewerFormatError, QueryError
from .query import Query

VERSION = 1

Signal = dict[str, Any]
Matches = dict[Any, list[Signal]]
# Signals, oldest first, by their uniqueness value or else by a key that equals no other.
_Line = OrderedDict[Hashable, Signal]


class _Every(enum.Enum):
    ALL = "ALL"


ALL = _Every.ALL
"""Names every group. None cannot, because it is a group itself."""


def _frozen(value: Any) -> Any:
    """A hashable stand-in that comes back equal from JSON."""
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, Mapping):
        return _frozen(sorted(value.items(), key=lambda pair: repr(pair[0])))
    if isinstance(value, set):
        return frozenset(value)
    return value


def _key(query: Query | None, signal: Signal) -> Any:
    try:
        key = _frozen(query.evaluate(signal)) if query else None
        hash(key)
    except (QueryError, TypeError):
        return None
    return key


def checked_seconds(name: str, value: object) -> float:
    if not isinstance(value, int | float):
        raise TypeError(f"{name} must be a number of seconds, not {value!r}.")
    if not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number of seconds, not {value!r}.")
    return value


def checked_signals(signals: Iterable[Signal]) -> list[Signal]:
    listed = list(signals)
    if isinstance(signals, Mapping) or not all(isinstance(signal, dict) for signal in listed):
        raise TypeError("Signals must be a list of dicts.")
    return listed


class Admission(NamedTuple):
    """What left the queue because a signal came in."""

    replaced: Signal | None = None  # its equal, whose place the newcomer took
    moved: Signal | None = None  # its equal in another group
    dropped: Signal | None = None  # the oldest of its group, for want of room


class GroupedCore:
    """Its driver calls `start`, and then `tick` whenever `next_time` has come."""

    def __init__(
        self,
        *,
        group_by: str | None = None,
        capacity: int | None = 100,
        chunk_size: int = 1,
        interval: float = 1,
        reload: bool = False,
        uniqueness: str | None = None,
        update: bool = False,
        unique_across_groups: bool = False,
    ) -> None:
        if capacity is not None and not (isinstance(capacity, int) and capacity >= 1):
            raise ValueError(f"capacity must be None or a whole number from 1, not {capacity!r}.")
        if not (isinstance(chunk_size, int) and chunk_size >= 1):
            raise ValueError(f"chunk_size must be a whole number from 1, not {chunk_size!r}.")
        self.interval = checked_seconds("interval", interval)
        self._group_by = Query(group_by) if group_by else None
        self._uniqueness = Query(uniqueness) if uniqueness else None
        self._capacity = capacity
        self._chunk_size = chunk_size
        self._reload = reload
        self._update = update
        self._lines: dict[Any, _Line] = {}
        # With `unique_across_groups`, the line that has each uniqueness value.
        self._line_of: dict[Hashable, _Line] | None = {} if unique_across_groups else None
        self._started = False
        self._due: float | None = None
        self._time_left: float | None = None  # Stands in for `_due` while stopped.

    def process_signals(self, signals: Iterable[Signal]) -> list[Signal]:
        """Take signals in, and return those that capacity pushed out."""
        admissions = [self.admit(signal) for signal in checked_signals(signals)]
        if self.interval == 0:
            self._due = -math.inf
        return [each.dropped for each in admissions if each.dropped is not None]

    def admit(self, signal: Signal) -> Admission:
        """Take one signal in, and say what left, so that a driver can save just that change."""
        line = self._lines.setdefault(self.group_of(signal), OrderedDict())
        admission = self._put(line, signal)
        if self._overflows(line):
            return admission._replace(dropped=self._take(line, next(iter(line))))
        return admission

    def __len__(self) -> int:
        return sum(map(len, self._lines.values()))

    def emit(self) -> list[Signal]:
        """The oldest chunk of every group, in the order in which the groups were first seen."""
        emitted = []
        for line in self._lines.values():
            for key in list(islice(line, self._chunk_size)):
                emitted.append(line[key])
                if self._reload:
                    line.move_to_end(key)
                else:
                    self._take(line, key)
        return emitted

    def groups(self) -> list[Any]:
        """Every group seen, emptied ones too."""
        return list(self._lines)

    def view(self, query: str = "{{ True }}", group: Any = ALL) -> Matches:
        """The matching signals by group. Groups without a match are left out."""
        return {name: list(found.values()) for name, found in self._find(query, group).items()}

    def remove(self, query: str, group: Any = ALL) -> Matches:
        """Like `view`, but the matches leave without being emitted."""
        return {
            name: [self._take(self._lines[name], key) for key in found]
            for name, found in self._find(query, group).items()
        }

    def discard(self, unwanted: Callable[[Signal], bool]) -> list[Signal]:
        """Like `remove`, by a function in place of a query."""
        return [
            self._take(line, key)
            for line in self._lines.values()
            for key in [key for key, signal in line.items() if unwanted(signal)]
        ]

    def group_of(self, signal: Signal) -> Any:
        return _key(self._group_by, signal)

    def start(self, now: float, time_left: float | None = None) -> None:
        """Run the timer, with this much time left, or from where `stop` or `load` left it."""
        if not self._started:
            self._started = True
            self._wind(now, self._time_left if time_left is None else time_left)

    def stop(self, now: float) -> None:
        self._time_left = self._left(now)
        self._started, self._due = False, None

    def set_interval(self, interval: float, now: float) -> None:
        """Restart the timer with this interval."""
        self.interval = checked_seconds("interval", interval)
        self._due = self._time_left = None
        self._wind(now, None)

    def next_time(self, now: float) -> float | None:
        """When `tick` will next emit; None if no emit is planned."""
        return None if self._due is None else max(self._due, now)

    def tick(self, now: float) -> list[Signal]:
        """Emit once if it is time. Emits missed during a long sleep are not made up."""
        if self._due is None or now < self._due:
            return []
        if self.interval > 0:
            on_the_beat = self._due + self.interval
            self._due = on_the_beat if on_the_beat > now else now + self.interval
        else:
            self._due = None
        return self.emit()

    def dump(self, now: float) -> dict[str, Any]:
        """The state, ready for JSON if the signals are."""
        groups = [[name, list(line.values())] for name, line in self._lines.items()]
        return {"version": VERSION, "time_left": self._left(now), "groups": groups}

    def load(self, state: Mapping[str, Any], now: float) -> list[Signal]:
        """Put dumped signals ahead of those held, and return the newest ones that do not fit."""
        try:
            if state["version"] > VERSION:
                raise NewerFormatError("The saved signals need a newer PrioQ.")
            left = state["time_left"]
            left = None if left is None else checked_seconds("time_left", left)
            saved = {_frozen(name): checked_signals(signals) for name, signals in state["groups"]}
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"This is not the saved state of a grouped queue: {error}") from error
        for name, line in self._lines.items():
            saved.setdefault(name, []).extend(line.values())
        self._lines, dropped = {}, []
        if self._line_of is not None:
            self._line_of.clear()
        for name, signals in saved.items():
            line = self._lines[name] = OrderedDict()
            for signal in signals:
                self._put(line, signal)
                if self._overflows(line):
                    dropped.append(self._take(line, next(reversed(line))))
        self._time_left = left
        self._wind(now, left)
        return dropped

    def _put(self, line: _Line, signal: Signal) -> Admission:
        key = _key(self._uniqueness, signal)
        if key is None:
            line[object()] = signal
            return Admission()
        old_line = line if self._line_of is None else self._line_of.get(key, line)
        if key in old_line and not self._update:
            return Admission()
        admission = (
            Admission(replaced=line.get(key))
            if old_line is line
            else Admission(moved=old_line.pop(key))
        )
        line[key] = signal
        if self._line_of is not None:
            self._line_of[key] = line
        return admission

    def _take(self, line: _Line, key: Hashable) -> Signal:
        if self._line_of is not None:
            self._line_of.pop(key, None)
        return line.pop(key)

    def _overflows(self, line: _Line) -> bool:
        return self._capacity is not None and len(line) > self._capacity

    def _find(self, query: str, group: Any) -> dict[Any, dict[Hashable, Signal]]:
        test = Query(query)
        found = {}
        for name in self._lines if group is ALL else [_frozen(group)]:
            line: Mapping[Hashable, Signal] = self._lines.get(name, {})
            if matches := {key: signal for key, signal in line.items() if test.matches(signal)}:
                found[name] = matches
        return found

    def _wind(self, now: float, left: float | None) -> None:
        if self._started and self.interval > 0:
            self._due = now + (self.interval if left is None else min(left, self.interval))

    def _left(self, now: float) -> float | None:
        if self.interval <= 0:
            return None
        return self._time_left if self._due is None else max(self._due - now, 0.0)
