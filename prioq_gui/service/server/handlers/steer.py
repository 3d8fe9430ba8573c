"""Requests that change jobs which are already in the queue."""

import os
from collections.abc import Callable

from prioq_gui.api import protocol
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.drives.locate import locate_jobs
from prioq_gui.service.intake import validate
from prioq_gui.service.intake.resting import until_cancelled
from prioq_gui.service.intake.retry import restore_jobs, retry_jobs
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing import locks
from prioq_gui.service.sharing.locks import Standing


async def set_priority(context: Context, request: protocol.SetPriority) -> None:
    priority = validate.checked_priority(request.priority)

    def change(live: LiveJob) -> str:
        context.queue.state_machine.set_priority(live, priority)
        return f"set the priority to {priority}"

    await _change_each(context, request.jobs, change)


async def move(context: Context, request: protocol.Move) -> None:
    state_machine, side = context.queue.state_machine, request.side
    context.queue.unfinished(request.target)
    placed: list[int] = []

    def change(live: LiveJob) -> str:
        if (target := state_machine.jobs.get(request.target)) is not None:
            state_machine.move([live], side, target)
        elif last := next(filter(None, map(state_machine.jobs.get, reversed(placed))), None):
            state_machine.move([live], "after" if side == "before" else "before", last)
        else:  # the target has ended meanwhile, and so has every job that was beside it
            return ""
        placed.append(live.id)
        return f"moved it {side} job {request.target}"

    await _change_each(context, request.jobs[:: 1 if side == "before" else -1], change)


async def hold(context: Context, request: protocol.Hold) -> None:
    caller = context.caller

    def change(live: LiveJob) -> str:
        if live.job.held == request.held:
            is_new = request.held and locks.confirm_hold(caller.guest, caller.name, live)
            return "held it" if is_new else ""
        context.queue.state_machine.hold(live, request.held)
        return "held it" if request.held else "resumed it"

    await _change_each(context, request.jobs, change)


async def set_due(context: Context, request: protocol.SetDue) -> None:
    due = validate.checked_due(request.due)

    def change(live: LiveJob) -> str:
        context.queue.state_machine.set_due(live, due)
        return f"made it due at {due:%Y-%m-%d %H:%M}" if due else "took its due time off"

    await _change_each(context, request.jobs, change)


async def restart(context: Context, request: protocol.Restart) -> None:
    """Stop each job's silent tasks, or all of its tasks if none is silent."""
    with context.queue.editing(context.caller.call) as state_machine:
        live_jobs = [context.queue.unfinished(job_id) for job_id in request.jobs]
        for live in live_jobs:
            if not live.runs:
                raise PrioQError(f"Job {live.id} is not running, so there is nothing to restart.")
        for live in live_jobs:
            state_machine.note(live, context.caller.name, "restarted it")
            for run in [run for run in live.runs if run.silent] or live.runs:
                state_machine.interrupt(run)


async def cancel(context: Context, request: protocol.Cancel) -> None:
    await _cancel(context, request.jobs, removing=False)


async def remove(context: Context, request: protocol.Remove) -> None:
    await _cancel(context, request.jobs, removing=True)


async def retry(context: Context, request: protocol.Retry) -> None:
    await retry_jobs(
        context.queue, context.editor, request.jobs, request.frames, request.latest, request.file
    )


async def restore(context: Context, request: protocol.Restore) -> None:
    await restore_jobs(context.queue, context.editor, request.jobs)


async def locate(context: Context, request: protocol.Locate) -> list[int]:
    folder = os.path.normpath(os.path.join(request.cwd, request.folder))
    return await locate_jobs(context.app, context.caller, request.jobs, folder)


async def _change_each(
    context: Context,
    job_ids: list[int],
    change: Callable[[LiveJob], str],
    find: Callable[[int], LiveJob] | None = None,
) -> None:
    """`change` says what it did, for the job's record. One wrong id refuses the whole request."""
    queue, caller = context.queue, context.caller
    found = find or queue.unfinished

    def change_one(job_id: int) -> None:
        before = Standing.of(live := found(job_id))
        if what := change(live):
            locks.note_decisions(caller.guest, caller.name, live, before)
            queue.state_machine.note(live, caller.name, what)

    await context.app.bulk.change_each(job_ids, found, change_one, caller.call)


async def _cancel(context: Context, job_ids: list[int], removing: bool) -> None:
    """Returns once nothing of these jobs runs."""
    queue = context.queue

    def change(live: LiveJob) -> str:
        was_unfinished = not live.progress.end
        queue.state_machine.cancel(live, removing)
        return "removed it" if removing else "cancelled it" if was_unfinished else ""

    # Followers go first, or they would count as failed for want of the job before them.
    await _change_each(context, sorted(set(job_ids), reverse=True), change, queue.find)
    running = {run.live.id for run in queue.state_machine.runs.values()}
    await until_cancelled(queue, list(running.intersection(job_ids)))


# The answers to requests that were carried out before a restart


async def done(context: Context, request: object) -> None:
    """There is nothing to say."""


async def stopped(context: Context, request: protocol.Cancel | protocol.Remove) -> None:
    await until_cancelled(context.queue, request.jobs)


async def located(context: Context, request: protocol.Locate) -> list[int]:
    return request.jobs
