"""Which requests each guest may make. One that is not named here is the host's alone."""

from typing import Any, NamedTuple

from prioq_gui.api import protocol
from prioq_gui.api.sharing import Guest
from prioq_gui.common.errors import PrioQError
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.intake.validate import checked_priority
from prioq_gui.service.queue import Queue, user_name

_LOOKING = {
    *(protocol.ListJobs, protocol.Show, protocol.ReadLog, protocol.GetPicture, protocol.Ping),
    *(protocol.ExportHistory, protocol.GetStatus, protocol.GetForecast, protocol.GetCatalog),
    protocol.Subscribe,
}
_ADDING = {protocol.Add, protocol.FindSources, protocol.DraftJob}
_CHANGING = {
    *(protocol.Duplicate, protocol.Edit, protocol.Refresh, protocol.SetPriority, protocol.Move),
    *(protocol.Hold, protocol.Cancel, protocol.Retry, protocol.Restart, protocol.Remove),
    *(protocol.Restore, protocol.SetDue),
}
_DIRECTING = {protocol.Pause, protocol.RunNow, protocol.WeighRunNow}
_ALLOWED: dict[str, set[type]] = {
    "viewer": {*_LOOKING},
    "artist": {*_LOOKING, *_ADDING, *_CHANGING},
    "supervisor": {*_LOOKING, *_ADDING, *_CHANGING, *_DIRECTING},
}


class Caller(NamedTuple):
    """Who made a request. With no guest, it is the host."""

    guest: Guest | None = None
    access: GuestAccess | None = None

    @property
    def name(self) -> str:
        return self.guest.name if self.guest else user_name()

    @property
    def ceiling(self) -> int:
        return self.guest.ceiling if self.guest and self.guest.role == "artist" else 10

    def own(self, key: str) -> str:
        return own_key(self.guest.name if self.guest else "", key)


HOST = Caller()


def own_key(guest: str, key: str) -> str:
    """A submission's id or a job's identity, such that it cannot match anyone else's."""
    return f"{guest.casefold()}\n{key}" if guest and key else key


def check_allowed(queue: Queue, guest: Guest, request: protocol.Request[Any]) -> None:
    if type(request) not in _ALLOWED[guest.role]:
        if type(request) not in _ALLOWED["supervisor"]:
            raise PrioQError("Only the host can do that, at the computer where the queue is.")
        if guest.role == "viewer":
            raise PrioQError("You are a viewer of this queue, so you can only look.")
        raise PrioQError("Only a supervisor can do that.")
    if guest.role == "artist":
        if type(request) in _CHANGING:
            _check_own_jobs(queue, guest, request)
        for priority in _priorities_given(queue, request):
            if checked_priority(priority) > guest.ceiling:
                raise PrioQError(
                    f"You can give priorities up to {guest.ceiling}. Ask a supervisor for more."
                )


def _check_own_jobs(queue: Queue, guest: Guest, request: Any) -> None:
    for job_id in [request.job] if isinstance(request, protocol.Edit) else request.jobs:
        job = queue.find(job_id, even_removed=isinstance(request, protocol.Restore)).job
        if not guest.owns(job.owner, job.by_guest):
            raise PrioQError(f"{job.name} belongs to {job.owner}. You can change only your own.")


def _priorities_given(queue: Queue, request: protocol.Request[Any]) -> list[float]:
    """An edit may keep a priority that a supervisor gave."""
    match request:
        case protocol.Add(jobs):
            return [job.priority for job in jobs]
        case protocol.SetPriority(_, priority):
            return [priority]
        case protocol.Move(_, target):
            return [queue.unfinished(target).job.priority]
        case protocol.Edit(job_id, edited) if edited.priority != queue.find(job_id).job.priority:
            return [edited.priority]
    return []
