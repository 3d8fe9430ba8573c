"""For each kind of request, the files that go with it and what is then asked of the host."""

import os
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from prioq_gui.api.found import Found
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import (
    Add,
    DraftJob,
    Edit,
    EditMany,
    Refresh,
    Request,
    Retry,
    Show,
    Survey,
)
from prioq_gui.api.review_requests import MakeCut
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.file_versions import highest_version_beside
from prioq_gui.service.courier.errand import Errand
from prioq_gui.service.off_thread import off_thread

Forwardable = Add | DraftJob | Edit | EditMany | MakeCut | Refresh | Retry | Survey


@dataclass
class Work:
    requests: list[Request[Any]] = field(default_factory=list)
    jobs: list[JobRequest] = field(default_factory=list)  # as they will then be
    # What the artist wrote. Only that, and nothing that the host says, lets results be written.
    asked: list[JobRequest] = field(default_factory=list)
    existing: str | None = None  # their choice, if they made one for all
    answer: Found | None = None  # if this computer gives it


async def prepare(errand: Errand, request: Forwardable) -> Work:
    match request:
        case Survey():
            found = await errand.survey(request)
            if request.offer_all:  # the window asks once about all that it will tick
                ticked = [each.path for each in found.sources if not (each.root and each.aside)]
                await errand.take_sources(ticked)
            return Work(answer=found)
        case Add():
            return await _add(errand, request)
        case DraftJob():
            job = await _changed(errand, request.job, request.cwd, request.editing)
            return Work([replace(request, job=job, environment={})], [job])
        case Edit():
            job = await _changed(errand, request.request, "", request.job)
            return Work([replace(request, request=job)], [job], [job], job.existing)
        case EditMany():
            changes = errand.with_full_paths(request.changes, "")
            await _take(errand, changes, JobRequest())
            own = {name: getattr(changes, name) for name in request.fields}
            jobs = [replace(await _request_of(errand, each), **own) for each in request.jobs]
            return Work([replace(request, changes=changes)], jobs, [changes], own.get("existing"))
        case MakeCut():
            output = errand.with_full_paths(JobRequest(output=request.output), request.cwd).output
            asked = [JobRequest(output=os.path.dirname(output))]
            existing = "replace" if request.replace else "version"
            return Work([replace(request, output=output, environment={})], [], asked, existing)
        case _:
            return await _update(errand, request)


async def _add(errand: Errand, request: Add) -> Work:
    jobs, origins = list[JobRequest](), list[str]()
    for index, job in enumerate(request.jobs):
        job = errand.with_full_paths(job, request.cwd)
        paths = (await errand.survey(Survey([job.file], ""))).paths if job.file else [""]
        jobs += (replace(job, file=path) for path in paths)
        origins += request.origins[index : index + 1] * len(paths)
    problems = await errand.take_sources([job.file for job in jobs if job.file])
    for index, job in enumerate(jobs):
        try:
            if problem := problems.get(job.file):
                raise problem
            await errand.take_extras(errand.extra_files(job))
        except PrioQError as error:
            raise type(error)(": ".join([*origins[index : index + 1], str(error)])) from None
    choices = {job.existing for job in jobs}
    add = replace(request, jobs=jobs, origins=origins, environment={})
    return Work([add], jobs, jobs, choices.pop() if len(choices) == 1 else None)


async def _changed(errand: Errand, job: JobRequest, cwd: str, job_id: int) -> JobRequest:
    """A job that is edited goes on with the files that it has, as they were sent."""
    job = errand.with_full_paths(job, cwd)
    await _take(errand, job, await _request_of(errand, job_id) if job_id else JobRequest())
    return job


async def _take(errand: Errand, job: JobRequest, before: JobRequest) -> None:
    if job.file and job.file != errand.with_full_paths(before, "").file:
        for problem in (await errand.take_sources([job.file])).values():
            raise problem
    had = errand.extra_files(errand.with_full_paths(before, ""))
    await errand.take_extras([path for path in errand.extra_files(job) if path not in had])


async def _update(errand: Errand, request: Refresh | Retry) -> Work:
    """Each job has a file of its own, and so a request of its own."""
    work = Work()
    for job_id in dict.fromkeys(request.jobs):
        job = errand.with_full_paths(await _request_of(errand, job_id), "")
        if not job.file:
            raise BadInputError(f"Job {job_id} is a command, so it has no file to update from.")
        file = request.file or job.file
        if isinstance(request, Refresh) and request.newest:
            file = await off_thread(file, highest_version_beside, file) or file
        for problem in (await errand.take_sources([file])).values():
            raise problem
        work.requests.append(replace(request, jobs=[job_id], file=file))
        work.jobs.append(replace(job, file=file))
        if request.file or errand.ledger.was_sent(job.file):
            work.asked.append(JobRequest(file=file))
    return work


async def _request_of(errand: Errand, job_id: int) -> JobRequest:
    detail = await errand.line.ask(Show(job_id, outputs=False, forecast=False), errand.report)
    return detail.request or JobRequest()
