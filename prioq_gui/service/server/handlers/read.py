"""Requests that only look at jobs and the queue."""

import asyncio
from pathlib import Path

from prioq_gui.api import protocol
from prioq_gui.api.export import history_csv
from prioq_gui.api.filtering import job_query
from prioq_gui.api.routes import Catalog
from prioq_gui.api.views import Forecast, JobDetail, JobView, LogPart, QueueStatus
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.describe import detail_job
from prioq_gui.jobs.live_job import attempt_tag
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.service.attempts.files import log_file
from prioq_gui.service.attempts.logs import read_log
from prioq_gui.service.intake.file_plans import read_picture
from prioq_gui.service.previews import preview_of
from prioq_gui.service.queue import Queue
from prioq_gui.service.server.context import Context
from prioq_gui.service.status import queue_status


async def ping(context: Context, request: protocol.Ping) -> None:
    """The reply is all that is wanted."""


async def subscribe(context: Context, request: protocol.Subscribe) -> None:
    context.subscribe(request)


async def status(context: Context, request: protocol.GetStatus) -> QueueStatus:
    return queue_status(context.app)


async def list_jobs(context: Context, request: protocol.ListJobs) -> list[JobView]:
    current = await context.app.forecaster.current()
    return _views(context.queue, request.finished, request.where, current)


async def export_history(context: Context, request: protocol.ExportHistory) -> str:
    views = _views(context.queue, True, request.where, None)
    return history_csv(job for job in views if job.end_time)


async def show(context: Context, request: protocol.Show) -> JobDetail:
    queue, forecaster = context.queue, context.app.forecaster
    wants_fresh = request.forecast and request.job in queue.state_machine.jobs
    expected = await forecaster.current() if wants_fresh else forecaster.latest
    live = queue.find(request.job)
    detail = detail_job(live, expected, queue.state_machine.waits_for(live), request.outputs)
    detail.preview, detail.preview_frames = preview_of(queue.home, live.id)
    if live.job.plan.snapshot:
        detail.newer_save = await asyncio.to_thread(_has_newer_save, live.job.plan.source)
    return detail


async def log(context: Context, request: protocol.ReadLog) -> LogPart:
    tag = attempt_tag(request.job, request.task, request.attempt)
    return read_log(log_file(context.queue.home, tag), request.start)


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


def _views(
    queue: Queue, finished: bool, where: str | None, expected: Forecast | None
) -> list[JobView]:
    """Running jobs, then waiting ones in their order, and then perhaps those that have ended."""
    matches = None if where is None else job_query(where)
    live_jobs = sorted(queue.state_machine.scheduler, key=lambda live: not live.runs)
    if finished:
        live_jobs += queue.ended_jobs()[::-1]
    return list(filter(matches, (queue.view(live, expected) for live in live_jobs)))


def _has_newer_save(source: Source) -> bool:
    try:
        return stamp_of(source.path) != source.stamp
    except OSError:
        return False
