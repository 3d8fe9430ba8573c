"""Requests that change jobs which are already in the queue."""

from typing import Any

from prioq_gui.api import protocol
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.service.intake import validate
from prioq_gui.service.queue import Queue


def steer(queue: Queue, request: protocol.Request[Any], who: str) -> None:
    with queue.editing() as state_machine:
        match request:
            case protocol.SetPriority(job_ids, priority):
                for live in map(queue.unfinished, job_ids):
                    state_machine.set_priority(live, validate.checked_priority(priority))
                    queue.note(live, who, f"set the priority to {live.job.priority}")
            case protocol.Move(job_ids, target_id, side):
                live_jobs, target = [*map(queue.unfinished, job_ids)], queue.unfinished(target_id)
                state_machine.move(live_jobs, side, target)
                for live in live_jobs:
                    queue.note(live, who, f"moved it {side} job {target_id}")
            case protocol.Hold(job_ids, held):
                for live in map(queue.unfinished, job_ids):
                    if live.job.held != held:
                        state_machine.hold(live, held)
                        queue.note(live, who, "held it" if held else "resumed it")
            case protocol.SetDue(job_ids, due):
                due = validate.checked_due(due)
                what = f"made it due at {due:%Y-%m-%d %H:%M}" if due else "took its due time off"
                for live in map(queue.unfinished, job_ids):
                    state_machine.set_due(live, due)
                    queue.note(live, who, what)
            case protocol.Restart(job_ids):
                for live in [*map(queue.unfinished, job_ids)]:
                    if not live.runs:
                        raise PrioQError(
                            f"Job {live.id} is not running, so there is nothing to restart."
                        )
                    queue.note(live, who, "restarted it")
                for live in map(queue.unfinished, job_ids):
                    for run in [run for run in live.runs if run.silent] or live.runs:
                        state_machine.interrupt(run)
            case _:
                raise BadInputError(f"The queue does not answer {type(request).__name__}.")


async def cancel(queue: Queue, job_ids: list[int], remove: bool, who: str) -> None:
    with queue.editing() as state_machine:
        # Followers go first, or they would count as failed for want of the job before them.
        live_jobs = [queue.find(job_id) for job_id in sorted(set(job_ids), reverse=True)]
        for live in live_jobs:
            unfinished = not live.progress.end
            state_machine.cancel(live, remove)
            if unfinished or remove:
                queue.note(live, who, "removed it" if remove else "cancelled it")
    stopping = [live.id for live in live_jobs if live.runs]
    await queue.until(
        lambda: (
            not any(
                job_id in state_machine.jobs and state_machine.jobs[job_id].progress.cancelling
                for job_id in stopping
            )
        )
    )
