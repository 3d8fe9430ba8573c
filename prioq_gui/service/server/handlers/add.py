"""Requests that add jobs, show what a job would become, or make a job again."""

import os
from pathlib import Path

from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.api.found import Found
from prioq_gui.api.job_request import DEFAULT_PRIORITY, JobRequest
from prioq_gui.api.protocol import Added
from prioq_gui.api.shot_lists import read_shot_list
from prioq_gui.api.views import Draft, ShotList
from prioq_gui.service.intake import validate
from prioq_gui.service.intake.changed_request import changed_request
from prioq_gui.service.intake.kept_work import Work
from prioq_gui.service.intake.submission import Terms
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.server.context import Context
from prioq_gui.service.server.handlers import copies


async def add(context: Context, request: protocol.Add) -> Added:
    context.inspector.forget_sequences()
    if (ceiling := context.caller.ceiling) < DEFAULT_PRIORITY:
        jobs = [replace(job, priority=min(job.priority, ceiling)) for job in request.jobs]
        request = replace(request, jobs=jobs)
    try:
        terms = Terms(caller=context.caller, report=context.report)
        return await context.app.intake.add([request], context.inspector, terms)
    finally:
        context.inspector.forget()


async def find_sources(context: Context, request: protocol.FindSources) -> list[str]:
    return (await _survey(context, protocol.Survey(request.paths, request.cwd), None)).paths


async def survey(context: Context, request: protocol.Survey) -> Found:
    takes_all = not (request.offer_all or request.newest)
    return await _survey(context, request, context.queue.settings.max_jobs if takes_all else None)


async def _survey(context: Context, request: protocol.Survey, max_jobs: int | None) -> Found:
    context.inspector.forget()
    files = await context.app.intake.planner(request.cwd, {}, context.caller.access)
    return await off_thread(request.cwd, files.survey, request, max_jobs)


async def draft(context: Context, request: protocol.DraftJob) -> Draft:
    job, caller = request.job, context.caller
    validate.check_request(job)
    access = caller.access
    if access is not None and request.editing:
        access = access.for_job(context.queue.find(request.editing).request)
    files = await context.app.intake.planner(request.cwd, request.environment, access)
    path = await off_thread(os.path.join(request.cwd, job.file), files.path_of, job)
    source = await context.inspector.inspect(path, files.library, request.environment)
    identity = await off_thread(path, lambda: files.identity(files.split(job, source)[0], source))
    # A waiting twin would take this job in, so its outputs do not count as taken.
    twin = context.queue.state_machine.waiting_twin(caller.own(identity))
    replacing = request.editing or (twin.id if twin else 0)
    if not request.editing:
        return await off_thread(path, files.draft, job, source, replacing, None)
    work = Work.of(context.queue.find(request.editing))

    def draft_edit() -> Draft:
        kept = work.kept_under(files, files.split(job, source)[0], source)
        return files.draft(job, source, replacing, kept and kept.files)

    return await off_thread(path, draft_edit)


async def edit(context: Context, request: protocol.Edit) -> Added:
    return await context.editor.edit({request.job: request.request}, context.report)


async def edit_many(context: Context, request: protocol.EditMany) -> Added:
    edited = {
        live.id: changed_request(live, request.changes, request.fields)
        for live in map(context.queue.find, request.jobs)
    }
    return await context.editor.edit(edited, context.report)


async def make_finals(context: Context, request: protocol.MakeFinals) -> Added:
    return await copies.add_finals(context, request.jobs, request.submission)


async def duplicate(context: Context, request: protocol.Duplicate) -> Added:
    return await copies.duplicate(context, request.jobs, request.submission)


async def refresh(context: Context, request: protocol.Refresh) -> Added:
    return await context.editor.refresh(request.jobs, request.file, request.newest)


async def read_list(context: Context, request: protocol.ReadList) -> ShotList:
    return await off_thread(request.path, read_shot_list, Path(request.path))


async def make_samples(context: Context, request: protocol.MakeSamples) -> list[JobRequest]:
    return await context.inspector.make_samples(request.environment)


# The answers to requests that were carried out before a restart


async def edited(context: Context, request: protocol.Edit) -> Added:
    return Added([request.job], [])


async def refreshed(
    context: Context, request: protocol.Refresh | protocol.EditMany | protocol.ApplyFit
) -> Added:
    return Added(request.jobs, [])
