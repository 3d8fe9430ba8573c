"""Finding the order in which the fewest jobs are late.

It is Moore and Hodgson's rule: go by due time, and whenever a job would be late, give up on the
longest so far. That is exact for one slot. For more, the forecast judges each try.
"""

import heapq
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import datetime
from itertools import groupby

from prioq_gui.api.studio import Placing, SortedJob, SortPlan
from prioq_gui.api.views import LATE_SECONDS, Forecast
from prioq_gui.common import limits
from prioq_gui.engine.priority import HIGHEST
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.scheduler import rank
from prioq_gui.jobs.state_machine import StateMachine

Suppose = Callable[[Callable[[StateMachine], None], list[LiveJob]], Awaitable[Forecast]]

_JOBS_SIMULATED = 3000  # in all the tries to take back a job that was given up


def put_first(state_machine: StateMachine, first: Sequence[Placing]) -> None:
    """Put these jobs at the front of their new priorities, in this order."""
    there = [each for each in first if each.job in state_machine.jobs]
    for priority, group in groupby(sorted(there, key=lambda e: -e.priority), lambda e: e.priority):
        head, *rest = (state_machine.jobs[each.job] for each in group)
        if head.job.priority != priority:
            state_machine.set_priority(head, priority)
        front = next(live for live in state_machine.scheduler if live.job.priority == priority)
        state_machine.move([head], "before", front)
        for before, live in zip([head, *rest], rest, strict=False):
            state_machine.move([live], "after", before)


class Sorter:
    def __init__(self, state_machine: StateMachine, suppose: Suppose) -> None:
        self._jobs, self._suppose = dict(state_machine.jobs), suppose
        self._is_fair = state_machine.scheduler.fair_shares.by != "off"
        self._due = {live: live.job.due for live in self._jobs.values() if live.job.due}
        stuck: set[int] = set()
        for job_id, live in sorted(self._jobs.items()):  # each runs after lower ids alone
            if live.state not in ("queued", "running") or not stuck.isdisjoint(live.job.after):
                stuck.add(job_id)
        movable = (live for live in self._due if live.id not in stuck)
        self._by_due = heapq.nsmallest(
            limits.JOBS_SORTED, movable, key=lambda live: (self._due[live], rank(live))
        )
        self._involved = self._with_earlier_jobs(self._by_due)
        self._tried: dict[tuple[Placing, ...], Forecast] = {}

    async def plan(self, keep_priorities: bool) -> SortPlan:
        best = self._placings(*await self._fewest_late(0), 0, 0)
        plain = self._placings(self._by_due, [], 0, 0)
        if await self._count_late(plain) <= await self._count_late(best):
            best = plain  # in which the late ones are less so
        if await self._count_late(best) > await self._count_late([]):
            best = []
        if await self._count_late(best) and not keep_priorities:
            best = await self._across_priorities(best)
        if await self._count_late(best) == await self._count_late([]) and self._stand_so(best):
            best = []
        return self._describe(best, await self._forecast([]), await self._forecast(best))

    async def _across_priorities(self, best: list[Placing]) -> list[Placing]:
        """Raise as few jobs as will do, by as little, and only if fewer are then late."""
        priorities = {live.job.priority for live in self._jobs.values()}
        top = min(max(priorities) + self._is_fair, HIGHEST)
        kept, given_up = await self._fewest_late(top)
        fewest = await self._count_late(self._placings(kept, given_up, top, len(kept)))
        if fewest >= await self._count_late(best):
            return best
        for level in range(min(priorities), top + 1):
            if await self._count_late(self._placings(kept, given_up, level, len(kept))) <= fewest:
                break
        low, high = 0, len(kept)
        while low < high:
            count = (low + high) // 2
            if await self._count_late(self._placings(kept, given_up, level, count)) <= fewest:
                high = count
            else:
                low = count + 1
        return self._placings(kept, given_up, level, high)

    async def _fewest_late(self, level: int) -> tuple[list[LiveJob], list[LiveJob]]:
        """The jobs that can be on time at this priority or their own, and those that cannot."""
        given_up: list[LiveJob] = []

        async def too_late(without: Iterable[LiveJob]) -> list[LiveJob]:
            kept, rest = self._split(without)
            return self._to_give_up(
                kept, await self._forecast(self._placings(kept, rest, level, len(kept))), level
            )

        while more := await too_late(given_up):
            given_up += more
        tries = _JOBS_SIMULATED // max(min(len(self._jobs), limits.FORECAST_JOBS), 1)
        for live in given_up[::-1][:tries]:
            if not await too_late(fewer := [each for each in given_up if each is not live]):
                given_up = fewer
        return self._split(given_up)

    def _split(self, given_up: Iterable[LiveJob]) -> tuple[list[LiveJob], list[LiveJob]]:
        out = set(given_up)
        return [e for e in self._by_due if e not in out], [e for e in self._by_due if e in out]

    def _to_give_up(self, kept: list[LiveJob], expected: Forecast, level: int) -> list[LiveJob]:
        """One pass of the rule among the jobs of each priority that need the same lanes."""
        seconds = Counter[int]()
        for booking in expected.bookings:
            seconds[booking.job] += round((booking.end - booking.start).total_seconds())
        lines: dict[object, list[LiveJob]] = {}
        for live in kept:
            lines.setdefault((max(live.job.priority, level), live.stop.lanes), []).append(live)
        given_up = []
        for line in lines.values():
            longest: list[tuple[int, int]] = []
            total = saved = 0
            for live in (live for live in line if live.id in expected.jobs):
                heapq.heappush(longest, (-seconds[live.id], -live.id))
                total += seconds[live.id]
                wait = (expected.jobs[live.id].ready_time - expected.time).total_seconds()
                # It would be ready sooner by its part of the work that has been given up.
                sooner = min(wait / max(total, 1), 1) * saved
                if self._lateness(live, expected) - sooner >= LATE_SECONDS:
                    length, job_id = heapq.heappop(longest)
                    given_up.append(self._jobs[-job_id])
                    saved -= length
        return given_up

    def _placings(
        self, kept: list[LiveJob], given_up: list[LiveJob], level: int, raised: int
    ) -> list[Placing]:
        """The first `raised` of those that are kept get at least this priority."""
        higher = set(self._with_earlier_jobs(kept[:raised]))
        return [
            Placing(live.id, max(live.job.priority, level if live in higher else 0))
            for live in self._with_earlier_jobs([*kept, *given_up])
        ]

    def _with_earlier_jobs(self, live_jobs: Sequence[LiveJob]) -> list[LiveJob]:
        """Each preceded by the unfinished jobs that it runs after."""
        found: dict[LiveJob, None] = {}
        for live in live_jobs:
            needed, pending = set[int](), [live.id]
            while pending:
                each = self._jobs.get(pending.pop())
                if each is not None and each not in found and each.id not in needed:
                    needed.add(each.id)
                    pending += each.job.after
            found |= dict.fromkeys(self._jobs[job_id] for job_id in sorted(needed))
        return list(found)

    def _stand_so(self, first: list[Placing]) -> bool:
        wanted = [each.job for each in sorted(first, key=lambda each: -each.priority)]
        levels = Counter(each.priority for each in first)
        now = []
        for live in sorted(self._jobs.values(), key=rank):
            if levels[live.job.priority]:
                levels[live.job.priority] -= 1
                now.append(live.id)
        return now == wanted

    async def _forecast(self, first: list[Placing]) -> Forecast:
        if (key := tuple(first)) not in self._tried:
            self._tried[key] = await self._suppose(
                lambda state_machine: put_first(state_machine, first), self._involved
            )
        return self._tried[key]

    async def _count_late(self, first: list[Placing]) -> int:
        expected = await self._forecast(first)
        return sum(self._is_late(live, expected) for live in self._due)

    def _lateness(self, live: LiveJob, expected: Forecast) -> float:
        return ((_ready(live, expected) or expected.time) - self._due[live]).total_seconds()

    def _is_late(self, live: LiveJob, expected: Forecast) -> bool:
        return live in self._due and self._lateness(live, expected) >= LATE_SECONDS

    def _describe(self, first: list[Placing], before: Forecast, after: Forecast) -> SortPlan:
        priorities = {each.job: each.priority for each in first}
        ordered = [self._jobs[e.job] for e in sorted(first, key=lambda each: -each.priority)]
        late = [e for e in self._due if self._is_late(e, before) or self._is_late(e, after)]
        jobs = [
            SortedJob(
                id=live.id,
                name=live.job.title,
                due=live.job.due,
                priority=live.job.priority,
                new_priority=priorities.get(live.id, live.job.priority),
                ready_time=_ready(live, before),
                new_ready_time=_ready(live, after),
                late=self._is_late(live, before),
                new_late=self._is_late(live, after),
            )
            for live in dict.fromkeys([*ordered, *late])
        ]
        counts = sum(job.late for job in jobs), sum(job.new_late for job in jobs)
        return SortPlan(late=counts[0], new_late=counts[1], jobs=jobs, first=first)


def _ready(live: LiveJob, expected: Forecast) -> datetime | None:
    outlook = expected.jobs.get(live.id)
    return outlook.ready_time if outlook else None
