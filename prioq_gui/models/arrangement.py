"""Jobs as rows, under one filter, sorting and grouping."""

import math
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from sortedcontainers import SortedList

from prioq_gui.api.views import JobView
from prioq_gui.models.columns import Column
from prioq_gui.models.group_totals import GroupTotals
from prioq_gui.models.queue_copy import rank

# A row's sort key: its group, 1 for a job (0 or 2 for a heading), its sort values, the job's id.
Key = tuple[Any, ...]


class Rules(NamedTuple):
    finished: bool
    matches: Callable[[JobView], bool] | None = None
    sorted_by: Column | None = None
    descending: bool = False
    grouped_by: str = ""  # "owner", "project" or "route"
    folded: frozenset[str] = frozenset()  # groups that show only their heading


def _seconds(time: datetime | None) -> float:
    return math.inf if time is None else time.timestamp()


_SORT_KEYS: dict[Column, Callable[[JobView], Any]] = {
    Column.JOB: lambda job: job.name.casefold(),
    Column.PRIORITY: lambda job: -job.priority,
    Column.ROUTE: lambda job: job.route.casefold(),
    Column.PROGRESS: lambda job: -job.progress,
    Column.READY: lambda job: _seconds(job.end_time or job.ready_time),
    Column.DUE: lambda job: _seconds(job.due),
    Column.OWNER: lambda job: job.owner.casefold(),
    Column.PROJECT: lambda job: (not job.project, job.project.casefold()),
    Column.QUALITY: lambda job: (not job.samples, job.draft, -job.samples),
    Column.REVIEW: lambda job: (not job.review, job.review or "", -job.flagged),
}


class Arrangement:
    def __init__(self, rules: Rules, machines: Mapping[int, str]) -> None:
        """`machines` names where each running job is, and is kept current by the caller."""
        self.rules = rules
        self._machines = machines
        self.rows: SortedList[Key] = SortedList()
        self.keys: dict[int, Key] = {}  # also of the jobs in folded groups, which have no row
        self.jobs: dict[int, JobView] = {}
        self.groups: dict[str, GroupTotals] = {}

    def key_for(self, job: JobView | None) -> Key | None:
        """The job's sort key, or None if these rules leave it out."""
        finished, matches, sorted_by, _, grouped_by, _ = self.rules
        if job is None or (job.end_time is not None) != finished:
            return None
        if matches is not None and not matches(job):
            return None
        group = getattr(job, grouped_by) if grouped_by else ""
        if sorted_by == Column.MACHINE:
            return (
                group,
                1,
                job.id not in self._machines,
                self._machines.get(job.id, ""),
                *rank(job),
            )
        if sorted_by is not None:
            return group, 1, _SORT_KEYS[sorted_by](job), *rank(job)
        if finished:
            return group, 1, -_seconds(job.end_time), job.id
        return group, 1, job.state != "running", *rank(job)

    def put(self, job_id: int, job: JobView | None, key: Key | None) -> None:
        if (old := self.keys.pop(job_id, None)) is not None:
            del self.jobs[job_id]
            self.rows.discard(old)
            if self.rules.grouped_by:
                self._leave(old[0], job_id)
        if job is not None and key is not None:
            self.keys[job_id], self.jobs[job_id] = key, job
            if key[0] not in self.rules.folded:
                self.rows.add(key)
            if self.rules.grouped_by:
                self._join(key[0], job)

    def refresh(self, job: JobView) -> None:
        """Take the news of a job that stays in its row."""
        self.jobs[job.id] = job
        if self.rules.grouped_by:
            totals = self.groups[self.keys[job.id][0]]
            totals.discard(job.id)
            totals.add(job)

    def _join(self, group: str, job: JobView) -> None:
        if group not in self.groups:
            self.groups[group] = GroupTotals()
            self.rows.add(self.heading_key(group))
        self.groups[group].add(job)

    def _leave(self, group: str, job_id: int) -> None:
        self.groups[group].discard(job_id)
        if not self.groups[group].job_ids:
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
