"""Jobs as rows, under one filter, sorting and grouping."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from enum import IntEnum
from typing import Any, NamedTuple

from sortedcontainers import SortedList

from prioq_gui.api.views import JobView
from prioq_gui.models.queue_copy import rank

# A row's sort key: its group, 1 for a job (0 or 2 for a heading), its sort values, the job's id.
Key = tuple[Any, ...]


class Column(IntEnum):
    JOB = 0
    PRIORITY = 1
    ROUTE = 2
    PROGRESS = 3
    READY = 4


class Rules(NamedTuple):
    finished: bool
    matches: Callable[[JobView], bool] | None = None
    sorted_by: Column | None = None
    descending: bool = False
    grouped_by: str = ""  # "owner", "project" or "route"


def _seconds(time: datetime | None) -> float:
    return math.inf if time is None else time.timestamp()


_SORT_KEYS: dict[Column, Callable[[JobView], Any]] = {
    Column.JOB: lambda job: job.name.casefold(),
    Column.PRIORITY: lambda job: -job.priority,
    Column.ROUTE: lambda job: job.route.casefold(),
    Column.PROGRESS: lambda job: -job.progress,
    Column.READY: lambda job: _seconds(job.end_time or job.ready_time),
}


class Arrangement:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.rows: SortedList[Key] = SortedList()
        self.keys: dict[int, Key] = {}
        self.jobs: dict[int, JobView] = {}
        self.groups: Counter[str] = Counter()

    def key_for(self, job: JobView | None) -> Key | None:
        """The job's sort key, or None if these rules give it no row."""
        finished, matches, sorted_by, _, grouped_by = self.rules
        if job is None or (job.end_time is not None) != finished:
            return None
        if matches is not None and not matches(job):
            return None
        group = getattr(job, grouped_by) if grouped_by else ""
        if sorted_by is not None:
            return group, 1, _SORT_KEYS[sorted_by](job), *rank(job)
        if finished:
            return group, 1, -_seconds(job.end_time), job.id
        return group, 1, job.state != "running", *rank(job)

    def put(self, job_id: int, job: JobView | None, key: Key | None) -> None:
        if (old := self.keys.pop(job_id, None)) is not None:
            del self.jobs[job_id]
            self.rows.remove(old)
            self._count(old[0], -1)
        if job is not None and key is not None:
            self.keys[job_id], self.jobs[job_id] = key, job
            self.rows.add(key)
            self._count(key[0], 1)

    def _count(self, group: str, by: int) -> None:
        if self.rules.grouped_by:
            if group not in self.groups:
                self.rows.add(self.heading_key(group))
            self.groups[group] += by
            if not self.groups[group]:
                del self.groups[group]
                self.rows.remove(self.heading_key(group))

    def heading_key(self, group: str) -> Key:
        return group, 2 if self.rules.descending else 0, 0

    def flipped(self, position: int) -> int:
        return len(self.rows) - 1 - position if self.rules.descending else position

    def key_at(self, row: int) -> Key:
        return self.rows[self.flipped(row)]

    def row_of(self, key: Key) -> int:
        return self.flipped(self.rows.bisect_left(key))

    def gap_for(self, key: Key) -> int:
        return self.row_of(key) + self.rules.descending
