"""New jobs that are made from the requests of others: duplicates, and the finals of drafts."""

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Add, Added
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.recipes.planning.plan import final_of
from prioq_gui.service.intake.submission import Terms
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing import guest_paths


async def duplicate(context: Context, job_ids: list[int], submission: str) -> Added:
    live_jobs = map(context.queue.find, dict.fromkeys(job_ids))
    return await _add(context, {live: live.request for live in live_jobs}, submission)


async def add_finals(context: Context, job_ids: list[int], submission: str) -> Added:
    drafts = [context.queue.find(job_id) for job_id in dict.fromkeys(job_ids)]
    for live in drafts:
        if not live.job.is_draft:
            raise BadInputError(f"{live.job.title} (job {live.id}) is not a draft.")
    files = {live.job.plan.source.path for live in drafts}
    queued = [
        e for e in context.queue.state_machine.jobs.values() if e.job.plan.source.path in files
    ]
    wanted, there = {}, []
    for draft in drafts:
        work = _work(final := final_of(draft.request))
        if twin := next((live for live in queued if _work(live.request) == work), None):
            there.append(twin)
        else:
            wanted[draft] = final
    added = await _add(context, wanted, submission) if wanted else Added([], [])
    added.ids += [live.id for live in there]
    added.warnings += [f"{e.job.name}: It is in the queue already, as job {e.id}." for e in there]
    return added


def _work(request: JobRequest) -> JobRequest:
    return replace(request, priority=0, due=None, hold=False, after=[])


async def _add(context: Context, requests: dict[LiveJob, JobRequest], submission: str) -> Added:
    caller, adds, lent = context.caller, [], list[str]()
    for live, request in requests.items():
        request = replace(request, hold=False, priority=min(live.job.priority, caller.ceiling))
        environment = context.editor.environment(live)
        add = Add([request], f"{submission}:{live.id}", live.job.cwd, environment)
        if caller.access is not None:
            access = caller.access.for_job(request)
            add = await guest_paths.of_add(context.queue, access, add)
            lent += access.lent
        adds.append(add)
    if caller.access is not None:
        caller = caller._replace(access=caller.access.lending(lent))
    context.inspector.forget()
    terms = Terms(caller=caller, report=context.report, merging=False)
    return await context.app.intake.add(adds, context.inspector, terms)
