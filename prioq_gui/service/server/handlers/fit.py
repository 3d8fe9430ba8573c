"""Requests of "Ready by": what would fit the time, how that would look, and carrying it out."""

from datetime import datetime

from prioq_gui.api import protocol
from prioq_gui.api.fit import Fit
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Added
from prioq_gui.api.routes import Value
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Promise
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.service.fit.offers import OfferFinder, Shot, move_first
from prioq_gui.service.intake import validate
from prioq_gui.service.intake.changed_request import changed_request
from prioq_gui.service.server.context import Context


async def plan(context: Context, request: protocol.PlanFit) -> Fit:
    by, costs = _checked_time(request.by), {}
    to_measure = [live for live in _jobs(context, request.jobs) if _has_samples_to_spare(live)]
    for done, live in enumerate(to_measure):
        context.report(f"Timing a frame of {live.job.title} ({done + 1} of {len(to_measure)})")
        costs[live.id] = await context.app.costs.of(live, context.inspector)
        context.app.forecaster.note_trial(live, costs[live.id])
    live_jobs, state_machine = _jobs(context, request.jobs), context.queue.state_machine
    shots = {
        live.id: Shot.of(live, costs[live.id])
        for live in live_jobs
        if live.id in costs and _has_samples_to_spare(live)
    }
    now = datetime.now().astimezone()
    finder = OfferFinder(context.app.forecaster, state_machine.jobs, live_jobs, shots, now, by)
    fit = await finder.find(_may_move(context))
    if state_machine.paused:
        fit.warnings.append("The queue is paused. These times hold only if it is resumed now.")
    if any(live.job.held for live in live_jobs):
        fit.warnings.append("Jobs that are held will be resumed.")
    return fit


async def show_samples(context: Context, request: protocol.ShowSamples) -> list[bytes]:
    live = context.queue.unfinished(request.job)
    if not 1 <= request.samples <= live.job.plan.stops[0].samples:
        raise BadInputError(f"{live.job.title} cannot be shown with {request.samples} samples.")
    return await context.app.costs.pictures(live, context.inspector, request.samples)


async def apply(context: Context, request: protocol.ApplyFit) -> Added:
    by, offer = _checked_time(request.by), request.offer
    if offer.moves_first and not _may_move(context):
        raise PrioQError("Only a supervisor can put jobs ahead of all others.")
    offered, edited = {job.id: job for job in offer.jobs}, {}
    for live in _jobs(context, request.jobs):
        job, stop = offered.get(live.id), live.job.plan.stops[0]
        if job is None or job.full_samples != stop.samples:
            raise PrioQError(f"{live.job.title} was changed meanwhile. Ask for a new plan.")
        settings: dict[str, Value] = {}
        is_lowered = job.samples < job.full_samples
        if is_lowered:
            settings["samples"] = job.samples
        # Frames from all over the shot soon show whether the plan holds.
        if (is_lowered or offer.way == "halves") and _has_samples_to_spare(live):
            settings["coarse_first"] = True
        # Frames that it would keep have more samples than the new ones.
        existing = "version" if is_lowered and live.job.existing == "keep" else live.job.existing
        changes = JobRequest(settings=settings, existing=existing, hold=False)
        edited[live.id] = changed_request(live, changes, ["settings", "existing", "hold"])

    def promise(state_machine: StateMachine) -> None:
        for live in filter(None, map(state_machine.jobs.get, edited)):
            is_halved = offer.way == "halves" and live.job.plan.stops[0].coarse_first
            state_machine.set_due(live, by, Promise(halfway=is_halved))
        if offer.moves_first:
            move_first(state_machine, list(edited))

    what = f"planned it to be ready by {by:%Y-%m-%d %H:%M}"
    return await context.editor.edit(edited, context.report, what, promise)


def _checked_time(by: datetime) -> datetime:
    checked = validate.checked_due(by)
    if checked is None or checked <= datetime.now().astimezone():
        raise BadInputError(f"{by:%Y-%m-%d %H:%M} has passed. Choose a later time.")
    return checked


def _jobs(context: Context, job_ids: list[int]) -> list[LiveJob]:
    if not 0 < len(job_ids) <= limits.JOBS_FITTED:
        raise BadInputError(f"Choose from 1 to {limits.JOBS_FITTED} jobs at a time.")
    live_jobs = [*map(context.queue.unfinished, dict.fromkeys(job_ids))]
    for live in live_jobs:
        if live.error:
            raise PrioQError(f"{live.job.title} has failed. Retry it first.")
    return live_jobs


def _has_samples_to_spare(live: LiveJob) -> bool:
    """A draft's samples follow from those of its final, which are not to be lowered unasked."""
    stop, frames = live.job.plan.stops[0], live.stops[0].frames
    is_left = live.trip.position == 0 and len(frames.done) < frames.total
    return stop.samples > 1 and is_left and not live.job.is_draft


def _may_move(context: Context) -> bool:
    return context.caller.guest is None or context.caller.guest.role == "supervisor"
