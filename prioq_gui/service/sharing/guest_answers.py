"""Takes the host's secrets and own business out of what a guest is sent."""

import socket

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Catalog
from prioq_gui.api.sharing import GuestStanding
from prioq_gui.api.views import Draft, JobDetail, QueueStatus
from prioq_gui.recipes.guests import routes
from prioq_gui.service.sharing.roles import Caller
from prioq_gui.service.status import CANNOT_SAVE

_NOTICES_FOR_ALL = (CANNOT_SAVE,)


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
