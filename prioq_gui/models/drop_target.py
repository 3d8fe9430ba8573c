"""Where a drag or a key press puts jobs."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from prioq_gui.api.views import JobView
from prioq_gui.models.job_table import JobTable
from prioq_gui.models.queue_copy import QueueCopy, rank

Side = Literal["before", "after"]


class DropTarget(NamedTuple):
    neighbour: JobView  # whose priority the moved jobs take
    side: Side


def drop_target_at(
    table: JobTable, row: int, side: Side, moved: Collection[int]
) -> DropTarget | None:
    """Where a drop on this side of a row puts the jobs, or None if they cannot go there."""
    neighbour = table.job(row)
    if neighbour is None or neighbour.id in moved or not table.in_run_order:
        return None
    group = table.group_of(neighbour)
    if table.grouped_by and all(table.group_of(e) != group for e in table.queue_copy.find(moved)):
        return None  # they would not appear where they were dropped
    if neighbour.state == "running":
        # Running jobs are listed first whatever their rank, so a drop among them means "next".
        waiting = (job for job in table.queue_copy.in_run_order() if job.state != "running")
        first = _first_other(waiting, moved)
        if first is not None and rank(first) < rank(neighbour):
            return DropTarget(first, "before")
    return DropTarget(neighbour, side)


def one_step(table: JobTable, moved: Collection[int], up: bool) -> DropTarget | None:
    rows = [row for row in map(table.row_of, moved) if row is not None]
    if not rows:
        return None
    if up:
        return drop_target_at(table, min(rows) - 1, "before", moved)
    return drop_target_at(table, max(rows) + 1, "after", moved)


def at_the_end(queue_copy: QueueCopy, moved: Collection[int], top: bool) -> DropTarget | None:
    neighbour = _first_other(queue_copy.in_run_order(backwards=not top), moved)
    if neighbour is None:
        return None
    ranks = [rank(job) for job in queue_copy.find(moved)]
    if all((own < rank(neighbour)) == top for own in ranks):
        return None  # already at that end; a move would only change their priority
    return DropTarget(neighbour, "before" if top else "after")


def _first_other(jobs: Iterable[JobView], moved: Collection[int]) -> JobView | None:
    return next((job for job in jobs if job.id not in moved), None)
