"""Requests that only look at jobs and the queue."""

import asyncio
from functools import partial
from pathlib import Path

from prioq_gui.api import protocol
from prioq_gui.api.routes import Catalog
from prioq_gui.api.views import Forecast, JobDetail, LogPart, QueueStatus
from prioq_gui.common.uploads import parcel_of
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.describe import detail_job
from prioq_gui.jobs.live_job import LiveJob, attempt_tag
from prioq_gui.recipes.planning.stamps import Newer, newer_than
from prioq_gui.service.attempts.files import log_file
from prioq_gui.service.attempts.logs import read_log
from prioq_gui.service.intake.file_plans import read_picture
from prioq_gui.service.off_thread import result_of, start_call
from prioq_gui.service.previews import preview_of
from prioq_gui.service.queue import Queue
from prioq_gui.service.review.notes import decision_on, notes_on
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing.guest_answers import detail_for, secrets_from
from prioq_gui.service.status import queue_status

_SAVE_SECONDS = 2.0

_stuck: set[str] = set()  # sources that a thread is still asking about


async def ping(context: Context, request: protocol.Ping) -> None:
    """The reply is all that is wanted."""


async def abort(context: Context, request: protocol.Abort) -> None:
    context.abort(request.call)


async def subscribe(context: Context, request: protocol.Subscribe) -> None:
    context.subscribe(request)


async def status(context: Context, request: protocol.GetStatus) -> QueueStatus:
    return queue_status(context.app)


async def show(context: Context, request: protocol.Show) -> JobDetail:
    queue, forecaster = context.queue, context.app.forecaster
    wants_fresh = request.forecast and request.job in queue.state_machine.jobs
    expected = await forecaster.current() if wants_fresh else forecaster.latest
    live = queue.find(request.job)
    detail = detail_job(live, queue.view(live, expected), request.outputs)
    detail.notes, detail.flags = notes_on(queue, live), context.app.flagger.flags_of(live)[0]
    if decision := decision_on(queue, live):
        detail.reviewed_by, detail.frames_sent_back = decision.who, decision.frames
    detail.preview, detail.preview_frames = preview_of(queue.home, live.id)
    if live.job.plan.snapshot:
        detail.parcel = parcel_of(live.job.plan.source.path)
        detail.newer_save, detail.newer_version = await _newer(queue, live)
    kept = queue.home.earlier_folder(live.id)
    is_elsewhere = live.job.earlier_output != live.job.plan.stops[0].folder
    before = live.job.earlier_output if is_elsewhere else ""
    is_patched = live.progress.newest_run or not before
    detail.earlier_frames = str(kept) if is_patched and kept.exists() else before
    return detail_for(context.caller, queue, live, detail)


async def log(context: Context, request: protocol.ReadLog) -> LogPart:
    tag = attempt_tag(request.job, request.task, request.attempt)
    hidden = secrets_from(context.caller, context.queue, request.job)
    return read_log(log_file(context.queue.home, tag), request.start, hidden)


async def picture(context: Context, request: protocol.GetPicture) -> bytes:
    of_source = Path(context.queue.find(request.job).job.plan.source.picture)
    folder = context.queue.home.job_folder(request.job)
    if request.frame is not None:
        return read_picture(folder / task_messages.FRAME_PICTURES / f"{request.frame}.jpg")
    return read_picture(folder / task_messages.PICTURE_NAME, of_source)


async def forecast(context: Context, request: protocol.GetForecast) -> Forecast:
    forecaster = context.app.forecaster
    return await (forecaster.after(request.after) if request.after else forecaster.current())


async def catalog(context: Context, request: protocol.GetCatalog) -> Catalog:
    return (await context.app.intake.library()).catalog()


async def _newer(queue: Queue, live: LiveJob) -> Newer:
    """Nothing unless the disk says so promptly, since the window asks again and again."""
    source = live.job.plan.source
    if source.path in _stuck or any(map(queue.state_machine.absences.away.get, live.drives)):
        return Newer()
    call = start_call(source.path, partial(newer_than, source))
    try:
        return await asyncio.wait_for(result_of(call), _SAVE_SECONDS)
    except OSError:
        if not call.future.done():
            _stuck.add(source.path)
            call.future.add_done_callback(lambda _: _stuck.discard(source.path))
        return Newer()
