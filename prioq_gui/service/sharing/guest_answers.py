"""Takes the host's secrets and own business out of what a guest is sent."""

import os
import socket

from msgspec.structs import replace

from prioq_gui.api.farm import FarmView, MachineView
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Catalog
from prioq_gui.api.sharing import GuestStanding
from prioq_gui.api.views import Draft, Forecast, JobDetail, JobView, QueueStatus
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.recipes.guests import routes
from prioq_gui.service.queue import Queue
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing.job_secrets import secrets_of, starred
from prioq_gui.service.sharing.roles import Caller
from prioq_gui.service.status import CANNOT_SAVE

_NOTICES_FOR_ALL = (CANNOT_SAVE,)


async def for_guest(answer: object, context: Context) -> object:
    if isinstance(answer, QueueStatus):
        return status_for(answer, context.caller)
    if isinstance(answer, FarmView):
        machines = _machines_for(context.caller, answer.machines)
        return replace(answer, listen="", cluster=None, machines=machines)
    if isinstance(answer, JobDetail):
        answer.preview, answer.preview_frames, answer.earlier_frames = "", 0, ""
    if _sees_all(context.caller) or not isinstance(answer, JobDetail | Draft | Catalog):
        return answer
    library = await context.app.intake.library()
    match answer:
        case JobDetail(request=JobRequest() as request):
            recipes = [stop.recipe for stop in answer.stop_details]
            answer.request = routes.request_for_guests(request, recipes, library)
        case Draft():
            answer.stops = routes.stops_for_guests(answer.stops, library)
        case Catalog():
            return routes.catalog_for_guests(answer, library)
    return answer


def view_for(caller: Caller, queue: Queue, live: LiveJob, forecast: Forecast | None) -> JobView:
    view = queue.view(live, forecast)
    if not _sees_all(caller):
        has_words = view.error or view.value or view.warnings or view.passed_over
        _hide_in(view, live, _secrets(queue, live) if has_words else set())
    return view


def detail_for(caller: Caller, queue: Queue, live: LiveJob, detail: JobDetail) -> JobDetail:
    if not _sees_all(caller):
        _hide_in(detail, live, secrets := _secrets(queue, live))
        for attempt in (attempt for task in detail.tasks for attempt in task.attempts):
            attempt.error = attempt.error and starred(attempt.error, secrets)
        for stop in detail.stop_details:
            stop.error = stop.error and starred(stop.error, secrets)
        detail.command = [os.path.basename(program) for program in detail.command[:1]]
        if detail.request is not None:
            detail.request = replace(detail.request, command=detail.command)
    return detail


def secrets_from(caller: Caller, queue: Queue, job_id: int) -> set[str]:
    """What to star out of a job's logs for this caller."""
    return set() if _sees_all(caller) else _secrets(queue, queue.find(job_id))


def _sees_all(caller: Caller) -> bool:
    """Whoever may run commands could read any secret, and may edit routes that hold them."""
    return caller.access is None or caller.access.commands


def _secrets(queue: Queue, live: LiveJob) -> set[str]:
    return secrets_of(live.job.plan, queue.store.environment(live.job) or os.environ)


def _hide_in(view: JobView, live: LiveJob, secrets: set[str]) -> None:
    view.name = live.job.title
    view.error = view.error and starred(view.error, secrets)
    view.value = view.value and starred(view.value, secrets)
    view.warnings = [starred(text, secrets) for text in view.warnings]
    view.passed_over = {name: starred(why, secrets) for name, why in view.passed_over.items()}


def status_for(status: QueueStatus, caller: Caller) -> QueueStatus:
    if caller.guest is None or caller.access is None:
        return status
    visit = GuestStanding(
        host=socket.gethostname(),
        guest=caller.guest,
        folders=[*caller.access.folders],
        key=os.path.basename(caller.access.uploads),
    )
    notices = [notice for notice in status.notices if notice.id in _NOTICES_FOR_ALL]
    machines = _machines_for(caller, status.machines)
    return replace(status, visit=visit, notices=notices, watches=[], machines=machines)


def _machines_for(caller: Caller, machines: list[MachineView]) -> list[MachineView]:
    """A note may quote what a task printed."""
    if _sees_all(caller):
        return machines
    return [replace(each, note=each.note.partition(" It said: ")[0]) for each in machines]
