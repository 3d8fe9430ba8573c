"""What runs next: the queue's order, within the slots and lanes."""

import heapq
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal

from prioq_gui.engine.keyed_core import KeyedCore, Pace
from prioq_gui.engine.prio_queue import Item, PrioQueue
from prioq_gui.jobs.live import LiveJob, Run


class Scheduler:
    """A job that could start a task has one offer in a keyed queue, ranked by its place.

    Jobs that cannot start have none, so no choice ever scans past them.
    """

    def __init__(self, slots: int) -> None:
        self._order = PrioQueue()
        self._items: dict[int, Item] = {}
        self._core = KeyedCore(slots)
        self._offers: dict[int, tuple[int, int]] = {}
        self._resting: dict[int, float] = {}
        self._wake_ups: list[tuple[float, int]] = []

    def __iter__(self) -> Iterator[LiveJob]:
        return (item["command"] for item in self._order)

    @property
    def slots(self) -> Pace:
        return self._core.pace

    @property
    def lanes(self) -> dict[str, Pace]:
        return self._core.lanes

    def lane(self, name: Hashable) -> Pace:
        return self._core.lane(name)

    def enter(self, live: LiveJob) -> None:
        job = live.job
        if job.place:
            self._items[job.id] = self._order.restore(live, job.priority, job.place)
        else:
            self._items[job.id] = self._order.push(live, job.priority)
            self._note_place(live)

    def leave(self, live: LiveJob) -> None:
        self.withdraw(live)
        self._resting.pop(live.id, None)
        self._order.remove(self._items.pop(live.id))

    def set_priority(self, live: LiveJob, priority: float) -> None:
        self._order.set_priority(self._items[live.id], priority)
        self._note_place(live)

    def move(self, live: LiveJob, side: Literal["before", "after"], target: LiveJob) -> None:
        move = self._order.move_before if side == "before" else self._order.move_after
        move(self._items[live.id], self._items[target.id])
        self._note_place(live)

    def _note_place(self, live: LiveJob) -> None:
        item = self._items[live.id]
        live.job.priority, live.job.place = item["priority"], self._order.place(item)

    def offer(self, live: LiveJob, task_number: int) -> None:
        self.withdraw(live)
        if live.id not in self._resting:
            name = self._offers[live.id] = (live.id, task_number)
            rank = (-live.job.priority, live.job.place)
            self._core.add(name, live, rank, live.stop.lanes, live.stop.weight)

    def withdraw(self, live: LiveJob) -> None:
        if (name := self._offers.pop(live.id, None)) is not None:
            self._core.discard(name)

    def take(self, now: float) -> LiveJob | None:
        entry = self._core.take(now)
        if entry is None:
            return None
        live: LiveJob = entry.data[0]
        del self._offers[live.id]
        return live

    def adopt(self, run: Run) -> None:
        self._core.adopt((run.live.id, run.task.number), run.stop.lanes, run.stop.weight)

    def count_gaps_from(self, run: Run, moment: float) -> bool:
        """False if none of its lanes has a gap."""
        paced = [lane for lane in map(self.lane, run.stop.lanes) if lane.gap]
        for lane in paced:
            lane.last_start = moment
        return bool(paced)

    def release(self, run: Run) -> None:
        self._core.finish((run.live.id, run.task.number))

    def rest(self, live: LiveJob, until: float) -> None:
        self._resting[live.id] = until
        heapq.heappush(self._wake_ups, (until, live.id))

    def rested(self, now: float) -> list[LiveJob]:
        woken = []
        while self._wake_ups and self._wake_ups[0][0] <= now:
            until, job_id = heapq.heappop(self._wake_ups)
            if self._resting.get(job_id) == until:
                del self._resting[job_id]
                woken.append(self._items[job_id]["command"])
        return woken

    def next_time(self, now: float) -> float | None:
        """When something may start just because time has passed."""
        times = [self._core.next_time(now), self._wake_ups[0][0] if self._wake_ups else None]
        return min((time for time in times if time is not None), default=None)

    def has_offers(self) -> bool:
        return bool(self._offers)

    def has_resting(self) -> bool:
        return bool(self._resting)

    def at_once(self, live: LiveJob) -> int:
        """How many of this job's tasks could run side by side."""
        paces = [self.slots, *map(self.lane, live.stop.lanes)]
        return max(min(pace.limit for pace in paces if pace.limit is not None), 1)

    def in_the_way(self, runs: Iterable[Run]) -> list[Run]:
        """Renders that keep a job of higher priority waiting, at most one for each such job."""
        candidates = sorted(
            (run for run in runs if run.frames),
            key=lambda run: (not run.giving_way, run.live.job.priority),
        )
        chosen = []
        for entry in self._core.fronts() if candidates else ():
            waiting: LiveJob = entry.data[0]
            full = {name for name in entry.lanes if not self.lane(name).has_room()}
            if not full and self.slots.has_room():
                continue
            for run in candidates:
                if run.live.job.priority < waiting.job.priority and full <= set(run.stop.lanes):
                    candidates.remove(run)
                    chosen.append(run)
                    break
        return chosen
