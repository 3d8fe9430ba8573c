"""Machine time, added up from the attempts in the history."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

import msgspec
from msgspec import Struct

from prioq_gui.api.studio import Usage, UsageKey, share_name
from prioq_gui.jobs.records import Attempt, Job, Task


class _Labels(Struct):
    """The part of a stored job that says whose its time is."""

    owner: str = ""
    project: str = ""
    earlier_owners: list[tuple[float, str]] = []


def machine_time(
    history_file: Path, unfinished: Mapping[int, Job], by: UsageKey, since: float, now: float
) -> list[Usage]:
    """Reads through a connection of its own, so call it from another thread."""
    seconds: defaultdict[str, float] = defaultdict(float)
    spellings = {}
    with contextlib.closing(sqlite3.connect(history_file)) as db:
        rows = db.execute(
            "SELECT job, tasks.record, ended.record FROM tasks LEFT JOIN ended USING (job) "
            "ORDER BY job"
        )
        for job_id, tasks in groupby(rows, lambda row: row[0]):
            labels: Job | _Labels | None = unfinished.get(job_id)
            for _, task, ended in tasks:
                labels = labels or msgspec.json.decode(ended or b"{}", type=_Labels)
                for attempt in msgspec.json.decode(task, type=Task).attempts:
                    end = attempt.ended or (now if job_id in unfinished else attempt.started)
                    if (spent := end - max(attempt.started, since)) > 0:
                        name = _name(labels, attempt, by)
                        spellings[share_name(name)] = name
                        seconds[share_name(name)] += spent * attempt.slots
    most_first = sorted(seconds.items(), key=lambda each: -each[1])
    return [Usage(spellings[key], round(total, 1)) for key, total in most_first]


def _name(job: Job | _Labels, attempt: Attempt, by: UsageKey) -> str:
    if by == "owner":
        earlier = (owner for until, owner in job.earlier_owners if attempt.started < until)
        return next(earlier, job.owner)
    return job.project if by == "project" else attempt.machine
