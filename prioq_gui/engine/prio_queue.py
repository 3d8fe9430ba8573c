"""An in-memory queue with priorities from 0 to 10 that can be reordered."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from sortedcontainers import SortedList

from .errors import QueueFullError
from .places import Place, between
from .priority import HIGHEST, LOWEST, conform_priority

Item = dict[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_PAGE = 64


class _Slot(NamedTuple):
    """Sorts by place, then by stamp; stamps are unique, so items are never compared."""

    place: Place
    stamp: int
    priority: int
    item: Item


def _stamp_of(item: Item) -> int:
    added: datetime = item["add_time"]
    return (added - _EPOCH) // _MICROSECOND


class PrioQueue:
    """Priority 10 goes first; equals go in arrival order unless they were moved."""

    def __init__(self, max_size: int | None = None) -> None:
        self.max_size = max_size
        self._lock = threading.RLock()
        self._buckets: dict[int, SortedList[_Slot]] = {
            priority: SortedList() for priority in range(HIGHEST, LOWEST - 1, -1)
        }
        self._slots: dict[int, _Slot] = {}
        self._popped_places: dict[int, Place] = {}
        self._last_stamp = 0

    def push(self, command: Any, priority: float) -> Item:
        """Store and return `{"command", "priority", "add_time"}`."""
        conformed = conform_priority(priority)
        with self._lock:
            self._require_room(1)
            return self._create(command, conformed)

    def extend(self, entries: Iterable[Mapping[str, Any]]) -> list[Item]:
        """Push every `{"command", "priority"}` dict, or none if one is bad or does not fit."""
        checked = []
        for number, entry in enumerate(entries, 1):
            if not (isinstance(entry, Mapping) and "command" in entry and "priority" in entry):
                raise ValueError(f'Entry {number} must be a dict with "command" and "priority".')
            checked.append((entry["command"], conform_priority(entry["priority"])))
            self._require_room(len(checked))  # Early, because the stream may never end.
        with self._lock:
            if checked:
                self._require_room(len(checked))
            return [self._create(command, priority) for command, priority in checked]

    def restore(self, command: Any, priority: float, place: Place) -> Item:
        """Add an item at a saved place, even beyond `max_size`. Later pushes go behind it."""
        conformed = conform_priority(priority)
        with self._lock:
            self._last_stamp = max(self._last_stamp, place[0], place[-1])
            return self._create(command, conformed, tuple(place))

    def peek(self) -> Item | None:
        with self._lock:
            return self[0] if self._slots else None

    def pop(self) -> Item | None:
        with self._lock:
            if not self._slots:
                return None
            slot = self._detach(self[0])
            if slot.place != (slot.stamp,):
                self._popped_places[slot.stamp] = slot.place
            return slot.item

    def push_back(self, item: Item) -> None:
        """Return a popped item to its old place, even if the queue has filled up since."""
        priority, stamp = conform_priority(item["priority"]), _stamp_of(item)
        with self._lock:
            if stamp in self._slots:
                raise ValueError("This item is already in the queue.")
            self._last_stamp = max(self._last_stamp, stamp)
            self._attach(_Slot(self._popped_places.pop(stamp, (stamp,)), stamp, priority, item))

    def remove(self, item: Item) -> None:
        with self._lock:
            self._detach(item)

    def set_priority(self, item: Item, priority: float) -> None:
        """Change an item's priority. It keeps its place, which orders it among its new equals."""
        conformed = conform_priority(priority)
        with self._lock:
            self._attach(self._detach(item)._replace(priority=conformed))

    def move_before(self, item: Item, other: Item) -> None:
        """Put `item` just ahead of `other`, at the priority of `other`."""
        self._move(item, other, after=False)

    def move_after(self, item: Item, other: Item) -> None:
        """Put `item` just behind `other`, at the priority of `other`."""
        self._move(item, other, after=True)

    def place(self, item: Item) -> Place:
        """The item's sort key within its priority, to save and give to `restore`."""
        with self._lock:
            return self._find(item).place

    def index(self, item: Item) -> int:
        """How many items go before this one."""
        with self._lock:
            slot = self._find(item)
            ahead = sum(len(self._buckets[p]) for p in range(slot.priority + 1, HIGHEST + 1))
            return ahead + self._buckets[slot.priority].bisect_left(slot)

    def __len__(self) -> int:
        with self._lock:
            return len(self._slots)

    def __contains__(self, item: object) -> bool:
        if not (isinstance(item, dict) and "add_time" in item):
            return False
        with self._lock:
            slot = self._slots.get(_stamp_of(item))
            return slot is not None and (slot.item is item or slot.item == item)

    def __getitem__(self, index: int) -> Item:
        with self._lock:
            if index < 0:
                index += len(self._slots)
            for bucket in self._buckets.values():
                if 0 <= index < len(bucket):
                    return bucket[index].item
                index -= len(bucket)
        raise IndexError("The queue has no item at that index.")

    def __iter__(self) -> Iterator[Item]:
        """Walk the queue in order, lazily. It may change meanwhile; no item comes twice."""
        newest = self._last_stamp
        seen: set[int] = set()
        for bucket in self._buckets.values():
            cursor = None
            while page := self._page_after(bucket, cursor):
                cursor = page[-1]
                for slot in page:
                    if slot.stamp <= newest and slot.stamp in self._slots:
                        if slot.stamp not in seen:
                            yield slot.item
                        seen.add(slot.stamp)

    def _page_after(self, bucket: "SortedList[_Slot]", cursor: _Slot | None) -> list[_Slot]:
        with self._lock:
            return list(islice(bucket.irange(cursor, inclusive=(False, True)), _PAGE))

    def _move(self, item: Item, other: Item, *, after: bool) -> None:
        with self._lock:
            anchor = self._find(other)
            if self._find(item) is anchor:
                return
            slot = self._detach(item)
            bucket = self._buckets[anchor.priority]
            outward = bucket.irange(anchor) if after else bucket.irange(None, anchor, reverse=True)
            neighbour = next((s.place for s in outward if s.place != anchor.place), None)
            low, high = (anchor.place, neighbour) if after else (neighbour, anchor.place)
            place = between(low, high, self._next_stamp())
            self._attach(slot._replace(place=place, priority=anchor.priority))

    def _require_room(self, count: int) -> None:
        if self.max_size is not None and len(self) + count > self.max_size:
            raise QueueFullError(f"The queue is full: it holds at most {self.max_size} items.")

    def _next_stamp(self) -> int:
        # Strictly increasing, even on a coarse clock or one that is set back.
        self._last_stamp = max(self._last_stamp + 1, time.time_ns() // 1000)
        return self._last_stamp

    def _create(self, command: Any, priority: int, place: Place | None = None) -> Item:
        stamp = self._next_stamp()
        item = {"command": command, "priority": priority, "add_time": _EPOCH + stamp * _MICROSECOND}
        self._attach(_Slot(place or (stamp,), stamp, priority, item))
        return item

    def _find(self, item: Item) -> _Slot:
        if item not in self:
            raise ValueError("This item is not in the queue.")
        return self._slots[_stamp_of(item)]

    def _attach(self, slot: _Slot) -> None:
        slot.item["priority"] = slot.priority
        self._buckets[slot.priority].add(slot)
        self._slots[slot.stamp] = slot

    def _detach(self, item: Item) -> _Slot:
        slot = self._find(item)
        self._buckets[slot.priority].remove(slot)
        del self._slots[slot.stamp]
        return slot
