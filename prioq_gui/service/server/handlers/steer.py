"""Requests that change jobs which are already in the queue."""

from typing import Any

from prioq_gui.api import protocol
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.service.intake import validate
from prioq_gui.service.queue import Owner


def steer(owner: Owner, request: protocol.Request[Any], who: str) -> None:
    with owner.editing() as board:
        match request:
            case protocol.SetPriority(job_ids, priority):
                for live in map(owner.unfinished, job_ids):
                    board.set_priority(live, validate.checked_priority(priority))
                    owner.note(live, who, f"set the priority to {live.job.priority}")
            case protocol.Move(job_ids, target_id, side):
                lives, target = [*map(owner.unfinished, job_ids)], owner.unfinished(target_id)
                board.move(lives, side, target)
                for live in lives:
                    owner.note(live, who, f"moved it {side} job {target_id}")
            case protocol.Hold(job_ids, held):
                for live in map(owner.unfinished, job_ids):
                    if live.job.held != held:
                        board.hold(live, held)
                        owner.note(live, who, "held it" if held else "resumed it")
            case protocol.SetDue(job_ids, due):
                due = validate.checked_due(due)
                what = f"made it due at {due:%Y-%m-%d %H:%M}" if due else "took its due time off"
                for live in map(owner.unfinished, job_ids):
                    board.set_due(live, due)
                    owner.note(live, who, what)
            case protocol.Restart(job_ids):
                for live in [*map(owner.unfinished, job_ids)]:
                    if not live.runs:
                        raise PrioQError(
                            f"Job {live.id} is not running, so there is nothing to restart."
                        )
                    owner.note(live, who, "restarted it")
                for live in map(owner.unfinished, job_ids):
                    for run in [run for run in live.runs if run.silent] or live.runs:
                        board.oust(run)
            case _:
                raise BadInputError(f"The queue does not answer {type(request).__name__}.")


async def cancel(owner: Owner, job_ids: list[int], remove: bool, who: str) -> None:
    with owner.editing() as board:
        # Followers go first, or they would count as failed for want of the job before them.
        lives = [owner.find(job_id) for job_id in sorted(set(job_ids), reverse=True)]
        for live in lives:
            unfinished = not live.progress.end
            board.cancel(live, remove)
            if unfinished or remove:
                owner.note(live, who, "removed it" if remove else "cancelled it")
    stopping = [live.id for live in lives if live.runs]
    await owner.until(
        lambda: (
            not any(
                job_id in board.jobs and board.jobs[job_id].progress.cancelling
                for job_id in stopping
            )
        )
    )
