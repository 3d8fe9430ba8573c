"""Where a drag or a key press puts jobs."""

from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from prioq_gui.api.views import JobView
from prioq_gui.models.job_table import JobTable
from prioq_gui.models.queue_copy import Mirror, rank

Side = Literal["before", "after"]


class Placing(NamedTuple):
    target: JobView  # whose priority the moved jobs take
    side: Side


def placing_at(table: JobTable, row: int, side: Side, moved: Collection[int]) -> Placing | None:
    """What a drop on this side of a row means, or None if it means nothing."""
    target = table.job(row)
    if target is None or target.id in moved or not table.in_run_order:
        return None
    if target.state == "running":
        # Running jobs are listed first whatever their rank, so a drop among them means "next".
        waiting = (job for job in table.mirror.in_run_order() if job.state != "running")
        first = _first_other(waiting, moved)
        if first is not None and rank(first) < rank(target):
            return Placing(first, "before")
    return Placing(target, side)


def one_step(table: JobTable, moved: Collection[int], up: bool) -> Placing | None:
    rows = [row for row in map(table.row_of, moved) if row is not None]
    if not rows:
        return None
    if up:
        return placing_at(table, min(rows) - 1, "before", moved)
    return placing_at(table, max(rows) + 1, "after", moved)


def at_the_end(mirror: Mirror, moved: Collection[int], top: bool) -> Placing | None:
    target = _first_other(mirror.in_run_order(backwards=not top), moved)
    if target is None:
        return None
    ranks = [rank(job) for job in mirror.find(moved)]
    if all((own < rank(target)) == top for own in ranks):
        return None  # there already, and taking the neighbour's priority would undo that
    return Placing(target, "before" if top else "after")


def _first_other(jobs: Iterable[JobView], moved: Collection[int]) -> JobView | None:
    return next((job for job in jobs if job.id not in moved), None)
