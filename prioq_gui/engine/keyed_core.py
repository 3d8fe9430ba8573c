"""Which named entry starts next, under limits and gaps. No threads; time is an argument."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

from sortedcontainers import SortedKeyList


@dataclass
class Pace:
    """How many may run at once (None is any number), and how far apart they start."""

    limit: int | None = None
    gap: float = 0.0
    busy: int = 0
    last_start: float | None = None

    def has_room(self, weight: int = 1) -> bool:
        return self.limit is None or self.busy + weight <= self.limit

    def opens_at(self) -> float:
        return -math.inf if self.last_start is None or self.gap <= 0 else self.last_start + self.gap


@dataclass(eq=False, slots=True)
class Entry:
    """Everything that was added under one name while it waited."""

    name: Any
    data: list[Any]
    rank: Any
    lanes: tuple[Hashable, ...]
    weight: int
    arrival: int
    keys: tuple[Hashable, ...] = ()  # it cannot start while anyone but its owner holds one
    owner: object = None
    parked_on: Hashable | None = None  # the key behind which it waits, outside its line


_Lines = dict[tuple[Hashable, ...], "SortedKeyList[Entry, tuple[Any, int]]"]  # by set of lanes


def _turn(entry: Entry) -> tuple[Any, int]:
    return (entry.rank, entry.arrival)


def _distinct(lanes: Iterable[Hashable]) -> tuple[Hashable, ...]:
    return tuple(dict.fromkeys(lanes))


def _insert(lines: _Lines, entry: Entry) -> None:
    if entry.lanes not in lines:
        lines[entry.lanes] = SortedKeyList(key=_turn)
    lines[entry.lanes].add(entry)


def _remove(lines: _Lines, entry: Entry) -> None:
    lines[entry.lanes].remove(entry)
    if not lines[entry.lanes]:
        del lines[entry.lanes]


class KeyedCore:
    """The lowest rank starts first. A name waits at most once and runs at most once.

    An entry whose key another owner holds is parked behind that key. Once the key is free, parked
    entries return to their line one at a time, so a key costs the same however many wait for it.
    """

    def __init__(self, limit: int | None, gap: float = 0.0) -> None:
        self.pace = Pace(limit, gap)
        self.lanes: dict[Any, Pace] = {}
        self._waiting: dict[Hashable, Entry] = {}
        self._running: dict[Hashable, tuple[tuple[Hashable, ...], int]] = {}
        # One line for each set of lanes, without entries whose name is running, so that only the
        # head of each line needs a look.
        self._lines: _Lines = {}
        self._holders: dict[Hashable, Any] = {}  # by key
        self._parked: dict[Hashable, _Lines] = {}  # by key
        self._arrivals = count()

    def lane(self, name: Hashable) -> Pace:
        """The pace of a lane, which is unlimited until it is changed."""
        if name not in self.lanes:
            self.lanes[name] = Pace()
        return self.lanes[name]

    def add(
        self,
        name: Hashable,
        data: Any,
        rank: Any,
        lanes: Iterable[Hashable] = (),
        weight: int = 1,
        keys: tuple[Hashable, ...] = (),
        owner: object = None,
    ) -> Entry:
        """Make an entry, or give `data` and a lower rank to the waiting one of that name."""
        entry = self._waiting.get(name)
        if entry is None:
            entry = Entry(
                name, [], rank, _distinct(lanes), weight, next(self._arrivals), keys, owner
            )
            self._join_line(entry)
            self._waiting[name] = entry
        elif rank < entry.rank:
            self._leave_line(entry)
            entry.rank, entry.arrival = rank, next(self._arrivals)
            self._join_line(entry)
        entry.data.append(data)
        return entry

    def waiting(self, name: Hashable) -> Entry | None:
        return self._waiting.get(name)

    def is_running(self, name: Hashable) -> bool:
        return name in self._running

    def discard(self, name: Hashable) -> None:
        """Drop the waiting entry of that name, if there is one."""
        if entry := self._waiting.pop(name, None):
            self._leave_line(entry)

    def withdraw(self, name: Hashable, data: Any) -> None:
        """Take one addition back from a waiting entry, and drop the entry if it was the last."""
        if (entry := self._waiting.get(name)) and data in entry.data:
            entry.data.remove(data)
            if not entry.data:
                self.discard(name)

    def holder(self, key: Hashable) -> Any:
        """The owner that holds this key, or None."""
        return self._holders.get(key)

    def hold(self, key: Hashable, owner: object) -> bool:
        """Give a free key to this owner until `release`. False if it is held already."""
        if key in self._holders:
            return False
        self._holders[key] = owner
        return True

    def release(self, key: Hashable, owner: object) -> bool:
        """Free a key. False if this owner does not hold it."""
        if key not in self._holders or self._holders[key] is not owner:
            return False
        del self._holders[key]
        for lanes in list(self._parked.get(key, ())):
            self._unpark_first(key, lanes)
        return True

    def take(self, now: float) -> Entry | None:
        """Start the first entry that its lanes allow. If it is too heavy for now, all wait."""
        if not self.pace.has_room():
            return None
        entry = next(iter(self.ready(now)), None)
        if entry is None or not self.fits(entry.weight):
            return None
        self.start(entry, now)
        return entry

    def ready(self, now: float) -> list[Entry]:
        """Of the first entries waiting for each set of lanes, those that their lanes allow."""
        return sorted((entry for opens_at, entry in self._heads() if opens_at <= now), key=_turn)

    def start(self, entry: Entry, now: float) -> None:
        self.discard(entry.name)
        self.adopt(entry.name, entry.lanes, entry.weight)
        self.started(entry.lanes, now)

    def next_opening(self, now: float) -> float | None:
        """When the next gap that keeps an entry waiting is over."""
        return min((opens_at for opens_at, _ in self._heads() if opens_at > now), default=None)

    def next_time(self, now: float) -> float | None:
        """When `take` can next succeed (`now` if it already can); None if waiting is not enough."""
        heads = [(max(now, opens_at), entry) for opens_at, entry in self._heads()]
        first = None
        for moment, entry in sorted(heads, key=lambda head: (head[0], _turn(head[1]))):
            if first is None or _turn(entry) < _turn(first):
                first = entry
                if self.fits(entry.weight):
                    return moment
        return None

    def fronts(self) -> list[Entry]:
        """The first entry with free keys for each set of lanes, even if a lane is full."""
        self._park_blocked_heads()
        return sorted((line[0] for line in self._lines.values()), key=_turn)

    def adopt(self, name: Hashable, lanes: Iterable[Hashable] = (), weight: int = 1) -> None:
        """Count something that is already running, whatever the limits."""
        if name in self._running:
            raise ValueError(f"{name!r} is already running.")
        if entry := self._waiting.get(name):
            self._leave_line(entry)
        held, charge = _distinct(lanes), self._charge(weight)
        self._running[name] = (held, charge)
        self.pace.busy += charge
        for lane in held:
            self.lane(lane).busy += 1

    def started(self, lanes: Iterable[Hashable], now: float) -> None:
        """Count the gaps from `now`, the moment at which the work really began."""
        for pace in (self.pace, *map(self.lane, lanes)):
            if pace.last_start is None or now > pace.last_start:
                pace.last_start = now

    def finish(self, name: Hashable) -> None:
        """Free what the name holds, if it is running."""
        if name not in self._running:
            return
        held, charge = self._running.pop(name)
        self.pace.busy -= charge
        for lane in held:
            self.lane(lane).busy -= 1
        if entry := self._waiting.get(name):
            self._join_line(entry)

    def _charge(self, weight: int) -> int:
        return min(weight, self.pace.limit) if self.pace.limit else weight

    def fits(self, weight: int) -> bool:
        return self.pace.has_room() and self.pace.has_room(self._charge(weight))

    def _heads(self) -> list[tuple[float, Entry]]:
        """The first entry of each line whose lanes have room, and when its gaps are over."""
        self._park_blocked_heads()
        heads = []
        for lanes, line in self._lines.items():
            paces = [self.lane(lane) for lane in lanes]
            if all(pace.has_room() for pace in paces):
                heads.append((max(pace.opens_at() for pace in (self.pace, *paces)), line[0]))
        return heads

    def _join_line(self, entry: Entry) -> None:
        if entry.name not in self._running:
            _insert(self._lines, entry)

    def _leave_line(self, entry: Entry) -> None:
        if entry.parked_on is not None:
            self._leave_parking(entry)
        elif entry.name not in self._running:
            _remove(self._lines, entry)
            # It may have been the one that stood in line for all those parked behind a free key.
            for key in entry.keys:
                if key not in self._holders and entry.lanes in self._parked.get(key, ()):
                    self._unpark_first(key, entry.lanes)

    def _park_blocked_heads(self) -> None:
        for lanes in list(self._lines) if self._holders else ():
            while lanes in self._lines:
                head = self._lines[lanes][0]
                held = (k for k in head.keys if self._holders.get(k, head.owner) is not head.owner)
                if (key := next(held, None)) is None:
                    break
                self._leave_line(head)
                head.parked_on = key
                _insert(self._parked.setdefault(key, {}), head)

    def _unpark_first(self, key: Hashable, lanes: tuple[Hashable, ...]) -> None:
        first = self._parked[key][lanes][0]
        self._leave_parking(first)
        _insert(self._lines, first)

    def _leave_parking(self, entry: Entry) -> None:
        key, entry.parked_on = entry.parked_on, None
        _remove(self._parked[key], entry)
        if not self._parked[key]:
            del self._parked[key]
