"""Who is making a request, and whether their role allows it."""

import getpass
from collections.abc import Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from prioq_gui.api import protocol
from prioq_gui.api.job_request import DEFAULT_PRIORITY
from prioq_gui.api.sharing import Guest
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.intake.validate import checked_due, checked_priority
from prioq_gui.service.queue import Queue
from prioq_gui.service.sharing import locks
from prioq_gui.service.sharing.locks import Standing

# The least that a caller must be to make a request. An "owner" is the artist who added every job
# that the request names, in its field `job` or `jobs`.
LeastRole = Literal["viewer", "artist", "owner", "supervisor", "host"]


class Caller(NamedTuple):
    """Who made a request. With no guest, it is the host."""

    guest: Guest | None = None
    access: GuestAccess | None = None
    call: str = ""  # the key of the request, if it has one
    is_task: bool = False  # on a worker, whose owner could send anything in its name

    @property
    def name(self) -> str:
        return self.guest.name if self.guest else user_name()

    @property
    def ceiling(self) -> int:
        return self.guest.ceiling if self.guest and self.guest.role == "artist" else 10

    def decided(self, live: LiveJob, before: Standing) -> None:
        """Call after changing a job, and before that is saved. It may refuse the change."""
        locks.check_allowed(self.guest, live.job, before, Standing.of(live))
        locks.note_decisions(self.guest, self.name, live, before)

    def own(self, key: str) -> str:
        return own_key(self.guest.name if self.guest else "", key)


HOST = Caller()
TASK = Caller(access=GuestAccess("", (), False), is_task=True)  # so it is told no secrets


def own_key(guest: str, key: str) -> str:
    """A submission's id or a job's identity, such that it cannot match anyone else's."""
    return f"{guest.casefold()}\n{key}" if guest and key else key


def only_the_host() -> PrioQError:
    return PrioQError("Only the host can do that, at the computer where the queue is.")


def check_allowed(
    queue: Queue, guest: Guest, least: LeastRole, request: protocol.Request[Any]
) -> None:
    if least == "host":
        raise only_the_host()
    if guest.role == "viewer" and least != "viewer":
        raise PrioQError("You are a viewer of this queue, so you can only look.")
    if guest.role == "artist":
        if least == "supervisor":
            raise PrioQError("Only a supervisor can do that.")
        if least == "owner":
            _check_own_jobs(queue, guest, request)
        for priority in _priorities_given(queue, request):
            if checked_priority(priority) > guest.ceiling:
                raise PrioQError(
                    f"You can give priorities up to {guest.ceiling}. Ask a supervisor for more."
                )
        if least == "owner":
            _check_locks(queue, guest, request)


def _jobs_named(queue: Queue, request: Any) -> Iterator[LiveJob]:
    for job_id in [request.job] if hasattr(request, "job") else request.jobs:
        yield queue.find(job_id, even_removed=isinstance(request, protocol.Restore))


def _check_locks(queue: Queue, guest: Guest, request: protocol.Request[Any]) -> None:
    if isinstance(request, protocol.Move):
        moved = [*map(queue.unfinished, request.jobs)]
        target = queue.unfinished(request.target)
        locks.check_passes_none(moved, request.side, target, queue.state_machine.scheduler)
    for live in (live for live in _jobs_named(queue, request) if live.job.locks):
        if isinstance(request, protocol.Duplicate | protocol.MakeFinals):
            locks.check_may_copy(guest, live.job)
        now = Standing.of(live)
        locks.check_allowed(guest, live.job, now, _standing_after(queue, request, now))


def _standing_after(queue: Queue, request: protocol.Request[Any], now: Standing) -> Standing:
    back = now._replace(is_cancelled=False, is_removed=False)
    match request:
        case protocol.SetPriority(_, priority):
            return now._replace(priority=checked_priority(priority))
        case protocol.Move(_, target):
            return now._replace(priority=queue.unfinished(target).job.priority, place=())
        case protocol.Hold(_, held):
            return now._replace(held=held)
        case protocol.SetDue(_, due):
            return now._replace(due=checked_due(due))
        case protocol.Retry() | protocol.Restore() | protocol.Refresh():
            return back
    return now  # an edit is checked as it is made


def _check_own_jobs(queue: Queue, guest: Guest, request: Any) -> None:
    for job in (live.job for live in _jobs_named(queue, request)):
        if not guest.owns(job.owner, job.by_guest):
            raise PrioQError(f"{job.title} belongs to {job.owner}. You can change only your own.")


def _priorities_given(queue: Queue, request: protocol.Request[Any]) -> list[float]:
    """The priorities that a request sets. An edit may keep one that a supervisor gave.

    An add's default is not refused, but lowered to the ceiling.
    """
    match request:
        case protocol.Add(jobs):
            return [job.priority for job in jobs if job.priority != DEFAULT_PRIORITY]
        case protocol.SetPriority(_, priority):
            return [priority]
        case protocol.Move(_, target):
            return [queue.unfinished(target).job.priority]
        case protocol.Edit(job_id, edited) if edited.priority != queue.find(job_id).job.priority:
            return [edited.priority]
        case protocol.EditMany(_, changes, fields) if "priority" in fields:
            return [changes.priority]
    return []


@cache
def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return ""
