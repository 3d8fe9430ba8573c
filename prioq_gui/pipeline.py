"""The Python client for a studio's own scripts. docs/pipeline.md describes it."""

import math
import os
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from typing import Literal, NamedTuple, Self

from prioq_gui.api import protocol
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.views import JobView as Job
from prioq_gui.api.views import State
from prioq_gui.client.blocking import Client, TimeIsUpError
from prioq_gui.common.errors import BadInputError, PrioQError

__all__ = ["BadInputError", "Event", "Job", "JobRequest", "PrioQError", "Queue"]

_Id = int | str  # as `PRIOQ_JOB` has it
_Ids = _Id | Iterable[_Id]


class Event(NamedTuple):
    """Something that has happened to a job, and the job as it then stands."""

    kind: Literal["added", "changed", "removed"] | State  # a state is one that it has just reached
    job: Job


class Queue:
    """The queue that `prioq` would use here, or the one in `home`. Use it from one thread."""

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        self._home = home
        self._client = Client(home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """End the connection. The jobs go on."""
        self._client.close()

    def add(self, *jobs: JobRequest) -> list[int]:
        """Add them, all or none, and return their ids once they are saved."""
        return self._client.add(*jobs)

    def jobs(self, where: str | None = None, *, finished: bool = False) -> list[Job]:
        """The unfinished jobs in their order, and with `finished` the others too."""
        return self._client.send(protocol.ListJobs(finished, where))

    def job(self, job_id: _Id) -> Job:
        return self._client.send(protocol.Show(_number(job_id), outputs=False))

    def outputs(self, job_id: _Id) -> list[str]:
        """The path of every file that it has made so far."""
        return self._client.send(protocol.Show(_number(job_id), forecast=False)).outputs

    def set_priority(self, ids: _Ids, priority: int) -> None:
        self._client.send(protocol.SetPriority(_listed(ids), priority))

    def set_due(self, ids: _Ids, due: datetime | None) -> None:
        self._client.send(protocol.SetDue(_listed(ids), due))

    def move(self, ids: _Ids, side: Literal["before", "after"], target: _Id) -> None:
        """Put them next to another job, whose priority they take."""
        self._client.send(protocol.Move(_listed(ids), _number(target), side))

    def hold(self, ids: _Ids) -> None:
        self._client.send(protocol.Hold(_listed(ids)))

    def resume(self, ids: _Ids) -> None:
        self._client.send(protocol.Hold(_listed(ids), held=False))

    def retry(self, ids: _Ids) -> None:
        self._client.send(protocol.Retry(_listed(ids)))

    def cancel(self, ids: _Ids) -> None:
        """Returns once nothing of them runs."""
        self._client.send(protocol.Cancel(_listed(ids)))

    def wait(self, ids: _Ids, timeout: float | None = None) -> list[Job]:
        """Wait until each has ended, failed or is held, and return them in the order given.

        Raises `TimeoutError` after so many seconds, and `PrioQError` if one is removed.
        """
        wanted, deadline = _listed(ids), _deadline(timeout)
        with Client(self._home) as client:
            jobs, events = _follow(client, wanted, deadline)
            active = {job.id for job in jobs.values() if job.state in ("queued", "running")}
            while active:
                kind, job = next(events)
                if kind == "removed":
                    raise PrioQError(f"Job {job.id} was removed.")
                (active.add if job.state in ("queued", "running") else active.discard)(job.id)
            if any(job.files_to_fetch for job in jobs.values()):
                status = self._client.send(protocol.GetStatus())
                while any(self._client.awaits_results(job, status) for job in jobs.values()):
                    next(events)
        return [jobs[job_id] for job_id in wanted]

    def events(self, ids: _Ids | None = None, timeout: float | None = None) -> Iterator[Event]:
        """All that happens to these jobs, or to any, from this call on and across restarts.

        Raises `TimeoutError` after so many seconds. A slow reader gets each job's latest state.
        """
        wanted = None if ids is None else _listed(ids)
        return _follow(Client(self._home), wanted, _deadline(timeout))[1]


def _number(job_id: _Id) -> int:
    try:
        return int(job_id)
    except ValueError:
        raise BadInputError(f"A job's id is a number, not {job_id!r}.") from None


def _listed(ids: _Ids) -> list[int]:
    return [*map(_number, [ids] if isinstance(ids, int | str) else ids)]


def _deadline(timeout: float | None) -> float:
    return math.inf if timeout is None else time.monotonic() + timeout


def _follow(
    client: Client, ids: list[int] | None, deadline: float
) -> tuple[dict[int, Job], Iterator[Event]]:
    """The jobs as they stand, and the events from now on, which keep the first up to date."""
    jobs: dict[int, Job] = {}

    def updates() -> Iterator[protocol.Update]:
        with client:
            try:
                yield from client.updates(ids)
            except TimeIsUpError:
                raise TimeoutError("The jobs go on, but the time to wait is up.") from None

    def events(update: protocol.Update) -> Iterator[Event]:
        for job_id in filter(jobs.__contains__, update.removed):
            yield Event("removed", jobs.pop(job_id))
        for job in update.jobs:
            before, jobs[job.id] = jobs.get(job.id), job
            if before is None and job.id > newest:
                yield Event("added", job)
            if job.state != (before.state if before else "queued"):
                yield Event(job.state, job)
            elif job != before and (before or job.id <= newest):
                yield Event("changed", job)

    stream = updates()
    for update in stream:
        jobs |= {job.id: job for job in update.jobs}
        if not update.more:
            break
    client.deadline, newest = deadline, max(jobs, default=0)
    return jobs, chain.from_iterable(map(events, stream))
