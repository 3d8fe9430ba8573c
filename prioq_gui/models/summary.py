"""Summarises the last 24 hours of work."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from prioq_gui.api.views import JobView


class Summary(NamedTuple):
    """Job ids by outcome. A job that ended well may be in more than one list."""

    finished: list[int]
    recovered: list[int]
    warned: list[int]
    failed: list[int]  # still in the queue, waiting for a person, however old


def summarise(jobs: Iterable[JobView], now: datetime) -> Summary:
    since, summary = now - timedelta(days=1), Summary([], [], [], [])
    for job in jobs:
        if job.end_time is None:
            if job.state == "failed":
                summary.failed.append(job.id)
        elif job.state == "done" and job.end_time >= since:
            summary.finished.append(job.id)
            if job.recovered:
                summary.recovered.append(job.id)
            if job.problems:
                summary.warned.append(job.id)
    return summary
