"""Puts the paths in a guest's request into the host's terms, and refuses any that is not shared.

A guest's environment is always dropped, since it could name code to load.
"""

import os
from typing import TypeVar

from msgspec.structs import replace

from prioq_gui.api.job_request import PATH_FIELDS, JobRequest
from prioq_gui.api.protocol import (
    Add,
    DraftJob,
    Edit,
    EditMany,
    FindSources,
    Locate,
    Refresh,
    Retry,
    Survey,
)
from prioq_gui.api.review_requests import MakeCut
from prioq_gui.api.routes import Value
from prioq_gui.api.travel import ForgetResults
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.paths import is_absolute
from prioq_gui.common.uploads import among_results
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue

Message = TypeVar("Message")
WithFile = TypeVar("WithFile", Refresh, Retry)


async def no_paths(queue: Queue, access: GuestAccess, request: Message) -> Message:
    """For a request that names no file or folder."""
    return request


async def of_add(queue: Queue, access: GuestAccess, request: Add) -> Add:
    if len(request.jobs) > limits.JOBS_PER_GUEST_SUBMISSION:
        raise BadInputError(f"Add at most {limits.JOBS_PER_GUEST_SUBMISSION:,} at a time.")

    def admit() -> Add:
        jobs = []
        for index, job in enumerate(request.jobs):
            try:
                jobs.append(_admit(job, access, request.cwd))
            except PrioQError as error:
                origin = request.origins[index : index + 1]
                raise type(error)(": ".join([*origin, str(error)])) from None
        return replace(request, jobs=jobs, cwd=_working_folder(access, request.cwd), environment={})

    return await off_thread("", admit)


async def of_draft(queue: Queue, access: GuestAccess, request: DraftJob) -> DraftJob:
    if request.editing:
        access = access.for_job(queue.find(request.editing).request)
    job = await off_thread("", _admit, request.job, access, request.cwd)
    cwd = await off_thread("", _working_folder, access, request.cwd)
    return replace(request, job=job, cwd=cwd, environment={})


async def of_find_sources(queue: Queue, access: GuestAccess, request: FindSources) -> FindSources:
    admitted = await of_survey(queue, access, Survey(request.paths, request.cwd))
    return FindSources(admitted.paths, "")


async def of_survey(queue: Queue, access: GuestAccess, request: Survey) -> Survey:
    def admit() -> Survey:
        paths = [access.admit(path or ".", request.cwd) for path in request.paths]
        output = access.admit(request.output, request.cwd)
        return replace(request, paths=paths, cwd="", output=output)

    return await off_thread("", admit)


async def of_edit(queue: Queue, access: GuestAccess, request: Edit) -> Edit:
    live = queue.find(request.job)
    cwd, access = live.job.cwd, access.for_job(live.request)
    return replace(request, request=await off_thread(cwd, _admit, request.request, access, cwd))


async def of_edit_many(queue: Queue, access: GuestAccess, request: EditMany) -> EditMany:
    return replace(request, changes=await off_thread("", _admit, request.changes, access, ""))


async def of_other_file(queue: Queue, access: GuestAccess, request: WithFile) -> WithFile:
    if not request.file:
        return request
    return replace(request, file=await off_thread("", access.admit, request.file, ""))


async def of_locate(queue: Queue, access: GuestAccess, request: Locate) -> Locate:
    folder = await off_thread("", access.admit, request.folder or ".", request.cwd)
    return replace(request, folder=folder, cwd="")


async def of_cut(queue: Queue, access: GuestAccess, request: MakeCut) -> MakeCut:
    output = await off_thread("", access.admit_output, request.output or ".", request.cwd)
    return replace(request, output=output, cwd="", environment={})


async def of_forget(queue: Queue, access: GuestAccess, request: ForgetResults) -> ForgetResults:
    if len(request.paths) > limits.RESULTS_FORGOTTEN_AT_ONCE:
        raise BadInputError(f"Name at most {limits.RESULTS_FORGOTTEN_AT_ONCE:,} at a time.")
    return ForgetResults([among_results(access.uploads, path) for path in request.paths])


def _admit(job: JobRequest, access: GuestAccess, cwd: str) -> JobRequest:
    if job.command:
        access.check_may_run("A command")
    paths = {
        name: (access.admit if name == "file" else access.admit_output)(getattr(job, name), cwd)
        for name in PATH_FIELDS
    }
    stops = [replace(stop, settings=_as_copies(stop.settings, access)) for stop in job.stops]
    return replace(job, settings=_as_copies(job.settings, access), stops=stops, **paths)


def _as_copies(settings: dict[str, Value], access: GuestAccess) -> dict[str, Value]:
    """With its copy in place of each file that was sent, such as a sound."""
    return {
        key: (isinstance(value, str) and is_absolute(value) and access.copy_of(value)) or value
        for key, value in settings.items()
    }


def _working_folder(access: GuestAccess, cwd: str) -> str:
    """Where a guest's command runs."""
    folders = [access.on_host(cwd), *access.shared_paths]
    return next(filter(os.path.isdir, filter(None, folders)), os.path.expanduser("~"))
