"""What each request about jobs does."""

import asyncio
from collections.abc import Awaitable, Iterable
from pathlib import Path
from typing import Any

from prioq_gui.api import protocol
from prioq_gui.api.export import history_csv
from prioq_gui.api.filtering import job_query
from prioq_gui.api.shot_lists import read_shot_list
from prioq_gui.api.views import Draft, Forecast, JobDetail, JobView
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.describe import detail_job, view_job
from prioq_gui.jobs.live_job import attempt_tag
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.service.app import App
from prioq_gui.service.attempts.files import log_file
from prioq_gui.service.attempts.logs import read_log
from prioq_gui.service.intake import validate
from prioq_gui.service.intake.edit import JobEditor
from prioq_gui.service.intake.file_plans import read_picture
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.intake.retry import restore, retry
from prioq_gui.service.previews import preview_of
from prioq_gui.service.server.handlers import run_now, steer
from prioq_gui.service.server.handlers.settings import NOT_MINE, SetupDesk
from prioq_gui.service.sharing.guests import WITH_PATHS, for_guest, in_hosts_terms
from prioq_gui.service.sharing.roles import Caller, check_allowed


class Desk:
    """Answers one connection."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._queue = app.queue
        self._inspector = Inspector(app.queue)
        self._setup = SetupDesk(app, self._inspector)

    async def answer(self, request: protocol.Request[Any], caller: Caller) -> object:
        if caller.guest is None or caller.access is None:
            return await self._answer(request, caller)
        check_allowed(self._queue, caller.guest, request)
        if isinstance(request, WITH_PATHS):
            edited = isinstance(request, protocol.Edit) and self._queue.find(request.job)
            cwd = edited.job.cwd if edited else ""
            request = await asyncio.to_thread(in_hosts_terms, request, caller.access, cwd)
        return for_guest(await self._answer(request, caller), caller)

    async def _answer(self, request: protocol.Request[Any], caller: Caller) -> object:
        for counter in (self._adding, self._changing):
            if (answer := await counter(request, caller)) is not NOT_MINE:
                return answer
        for same_for_all in (self._looking, self._setup.answer):
            if (answer := await same_for_all(request)) is not NOT_MINE:
                return answer
        steer.steer(self._queue, request, caller.name)
        return None

    async def _adding(self, request: protocol.Request[Any], caller: Caller) -> object:
        inspector, editor = self._inspector, JobEditor(self._app, self._inspector, caller)
        match request:
            case protocol.Add():
                inspector.forget_sequences()
                try:
                    return await self._app.intake.add(request, inspector, caller=caller)
                finally:
                    inspector.forget()
            case protocol.FindSources(paths, cwd):
                inspector.forget()
                files = await self._app.intake.planner(cwd, caller.access)
                return await asyncio.to_thread(files.sources_in, paths)
            case protocol.DraftJob():
                return await self._draft(request, caller)
            case protocol.ReadList(path):
                return await asyncio.to_thread(read_shot_list, Path(path))
            case protocol.Duplicate(job_ids, submission):
                return await _in_turn(editor.duplicate(job, submission) for job in job_ids)
            case protocol.Refresh(job_ids):
                return await _in_turn(map(editor.refresh, job_ids))
            case protocol.Edit(job_id, edited):
                return await editor.edit(job_id, edited)
            case protocol.MakeSamples(environment):
                return await inspector.make_samples(environment)
        return NOT_MINE

    async def _looking(self, request: protocol.Request[Any]) -> object:
        queue, forecaster = self._queue, self._app.forecaster
        match request:
            case protocol.ListJobs(finished, where):
                return self._list(finished, where, await forecaster.current())
            case protocol.ExportHistory(where):
                return history_csv(job for job in self._list(True, where, None) if job.end_time)
            case protocol.Show(job_id, outputs, fresh):
                fresh = fresh and job_id in queue.state_machine.jobs
                forecast = await forecaster.current() if fresh else forecaster.latest
                return await self._show(job_id, outputs, forecast)
            case protocol.GetForecast(move):
                return await (forecaster.after(move) if move else forecaster.current())
            case protocol.WeighRunNow(job_id):
                return run_now.weigh(queue, job_id)
            case protocol.Ping() | protocol.Subscribe():
                return None
            case protocol.ReadLog(job_id, task, attempt, start):
                return read_log(log_file(queue.home, attempt_tag(job_id, task, attempt)), start)
            case protocol.GetPicture(job_id, frame):
                first = Path(queue.find(job_id).job.plan.source.picture)
                folder = queue.home.job_folder(job_id)
                if frame is not None:
                    return read_picture(folder / task_messages.FRAME_PICTURES / f"{frame}.jpg")
                return read_picture(folder / task_messages.PICTURE_NAME, first)
            case protocol.GetStatus():
                return queue.status()
        return NOT_MINE

    async def _changing(self, request: protocol.Request[Any], caller: Caller) -> object:
        editor = JobEditor(self._app, self._inspector, caller)
        match request:
            case protocol.RunNow(job_id, stopping):
                run_now.run_now(self._queue, job_id, stopping, caller.name)
            case protocol.Cancel(job_ids) | protocol.Remove(job_ids):
                await steer.cancel(
                    self._queue, job_ids, isinstance(request, protocol.Remove), caller.name
                )
            case protocol.Retry(job_ids, frames):
                await retry(self._queue, editor, job_ids, frames)
            case protocol.Restore(job_ids):
                await restore(self._queue, editor, job_ids)
            case _:
                return NOT_MINE
        return None

    async def _draft(self, ask: protocol.DraftJob, caller: Caller) -> Draft:
        validate.check_request(ask.job)
        files = await self._app.intake.planner(ask.cwd, caller.access)
        path = await asyncio.to_thread(files.path_of, ask.job)
        source = await self._inspector.inspect(path, files.library, ask.environment)
        identity = await asyncio.to_thread(
            lambda: files.identity(files.per_camera(ask.job, source)[0], source)
        )
        # A twin would take it in, not clash with it.
        twin = self._queue.state_machine.waiting_twin(caller.own(identity))
        replacing = ask.editing or (twin.id if twin else 0)
        return await asyncio.to_thread(files.draft, ask.job, source, replacing)

    def _list(self, finished: bool, where: str | None, forecast: Forecast | None) -> list[JobView]:
        matches = None if where is None else job_query(where)
        queue = self._queue
        live_jobs = sorted(queue.state_machine.scheduler, key=lambda live: not live.runs)
        if finished:
            live_jobs += queue.ended_jobs()[::-1]
        return list(filter(matches, (view_job(live, forecast) for live in live_jobs)))

    async def _show(self, job_id: int, outputs: bool, forecast: Forecast | None) -> JobDetail:
        live = self._queue.find(job_id)
        detail = detail_job(live, forecast, outputs)
        detail.preview, detail.preview_frames = preview_of(self._queue.home, job_id)
        if live.job.plan.snapshot:
            detail.newer_save = await asyncio.to_thread(_has_newer_save, live.job.plan.source)
        return detail


async def _in_turn(additions: Iterable[Awaitable[protocol.Added]]) -> protocol.Added:
    together = protocol.Added([], [])
    for addition in additions:
        added = await addition
        together.ids += added.ids
        together.warnings += added.warnings
    return together


def _has_newer_save(source: Source) -> bool:
    try:
        return stamp_of(source.path) != source.stamp
    except OSError:
        return False
