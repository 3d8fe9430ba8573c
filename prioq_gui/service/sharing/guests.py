"""A guest's requests in the host's terms, and the answers without the host's own business."""

import os
import socket
from typing import Any

from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Catalog
from prioq_gui.api.sharing import GuestStanding
from prioq_gui.api.views import Draft, JobDetail, QueueStatus
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.recipes.guests import routes
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.sharing.roles import Caller

WITH_PATHS = (protocol.Add, protocol.DraftJob, protocol.FindSources, protocol.Edit)

_NOTICES_FOR_ALL = ("cannot-save",)


def in_hosts_terms(
    request: protocol.Request[Any], access: GuestAccess, cwd: str
) -> protocol.Request[Any]:
    """Reads the disk. A guest's environment never counts: it could name code to load.

    `cwd` is that of the job that an `Edit` is about.
    """
    match request:
        case protocol.Add(jobs, _, typed_in, _, origins):
            if len(jobs) > limits.JOBS_PER_GUEST_SUBMISSION:
                raise BadInputError(f"Add at most {limits.JOBS_PER_GUEST_SUBMISSION:,} at a time.")
            admitted = []
            for index, job in enumerate(jobs):
                try:
                    admitted.append(_admit(job, access, typed_in))
                except PrioQError as error:
                    raise type(error)(
                        ": ".join([*origins[index : index + 1], str(error)])
                    ) from None
            return replace(request, jobs=admitted, cwd=_start(access, typed_in), environment={})
        case protocol.DraftJob(job, typed_in):
            job = _admit(job, access, typed_in)
            return replace(request, job=job, cwd=_start(access, typed_in), environment={})
        case protocol.FindSources(paths, typed_in):
            return protocol.FindSources([access.admit(path or ".", typed_in) for path in paths], "")
        case protocol.Edit(_, job):
            return replace(request, request=_admit(job, access, cwd))
    return request


def _admit(job: JobRequest, access: GuestAccess, cwd: str) -> JobRequest:
    if job.command:
        access.check_may_run("A command")
    paths = {name: access.admit(getattr(job, name), cwd) for name in ("file", "output", "deliver")}
    return replace(job, **paths)


def _start(access: GuestAccess, cwd: str) -> str:
    """Where a guest's command runs."""
    folders = [access.on_host(cwd), *access.paths]
    return next(filter(os.path.isdir, filter(None, folders)), os.path.expanduser("~"))


def for_guest(answer: object, caller: Caller) -> object:
    assert caller.access is not None
    if isinstance(answer, QueueStatus):
        return status_for(answer, caller)
    if isinstance(answer, JobDetail):
        answer.preview, answer.preview_frames = "", 0
    if caller.access.commands:  # who could read any secret, and may edit routes that hold them
        return answer
    match answer:
        case JobDetail(request=JobRequest() as request):
            answer.request = routes.request_for_guests(request)
        case Draft():
            answer.stops = routes.stops_for_guests(answer.stops)
        case Catalog():
            return routes.catalog_for_guests(answer)
    return answer


def status_for(status: QueueStatus, caller: Caller) -> QueueStatus:
    if caller.guest is None or caller.access is None:
        return status
    visit = GuestStanding(
        host=socket.gethostname(), guest=caller.guest, folders=[*caller.access.folders]
    )
    notices = [notice for notice in status.notices if notice.id in _NOTICES_FOR_ALL]
    return replace(status, visit=visit, notices=notices, watches=[])
