"""Starting a job at once, at the cost of the least urgent running work."""

import time

from prioq_gui.api.views import Loss
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.live_job import LiveJob, Run
from prioq_gui.service.queue import Owner


def weigh(owner: Owner, job_id: int) -> list[Loss]:
    return [_loss(run) for run in _to_stop(owner, owner.unfinished(job_id))]


def run_now(owner: Owner, job_id: int, stopping: list[int] | None, who: str) -> None:
    with owner.editing() as board:
        live = owner.unfinished(job_id)
        runs = _to_stop(owner, live)
        if stopping is not None and not {run.live.id for run in runs} <= set(stopping):
            raise PrioQError("Other work has started meanwhile, so nothing was stopped. Try again.")
        board.hold(live, False)
        board.move([live], "before", next(iter(board.scheduler)))
        owner.note(live, who, "ran it now")
        for run in runs:
            board.oust(run)
            owner.note(run.live, who, f"stopped it to run job {live.id} now")


def _to_stop(owner: Owner, live: LiveJob) -> list[Run]:
    board, name = owner.board, live.job.name
    if live.runs:
        raise PrioQError(f"{name} is running already.")
    if live.error:
        raise PrioQError(f"{name} has failed. Retry it first.")
    if live.waits_for:
        raise PrioQError(f"{name} has to wait for {live.waits_for}. Run that one now instead.")
    if board.paused:
        raise PrioQError("The queue is paused. Resume it first.")
    if (runs := board.scheduler.room_for(live, board.runs.values())) is None:
        raise PrioQError(
            f"No slot or lane is open for {name}, whatever is stopped. "
            "Check the working hours, the slots and its lanes."
        )
    return runs


def _loss(run: Run) -> Loss:
    since = run.frame_began if run.frames and run.frame_began else run.attempt.started
    return Loss(
        job=run.live.id,
        name=run.live.job.name,
        frame=run.frame if run.frames else None,
        seconds=round(max(time.time() - since, 0), 1),
    )
