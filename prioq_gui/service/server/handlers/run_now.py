"""Starting a job at once, at the cost of the least urgent running work."""

import time

from prioq_gui.api.views import Loss
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.service.queue import Queue


def weigh(queue: Queue, job_id: int) -> list[Loss]:
    return [_loss(run) for run in _to_stop(queue, queue.unfinished(job_id))]


def run_now(queue: Queue, job_id: int, stopping: list[int] | None, who: str) -> None:
    with queue.editing() as state_machine:
        live = queue.unfinished(job_id)
        runs = _to_stop(queue, live)
        if stopping is not None and not {run.live.id for run in runs} <= set(stopping):
            raise PrioQError("Other work has started meanwhile, so nothing was stopped. Try again.")
        state_machine.hold(live, False)
        state_machine.move([live], "before", next(iter(state_machine.scheduler)))
        queue.note(live, who, "ran it now")
        for run in runs:
            state_machine.interrupt(run)
            queue.note(run.live, who, f"stopped it to run job {live.id} now")


def _to_stop(queue: Queue, live: LiveJob) -> list[RunningAttempt]:
    state_machine, name = queue.state_machine, live.job.name
    if live.runs:
        raise PrioQError(f"{name} is running already.")
    if live.error:
        raise PrioQError(f"{name} has failed. Retry it first.")
    if live.waits_for:
        raise PrioQError(f"{name} has to wait for {live.waits_for}. Run that one now instead.")
    if state_machine.paused:
        raise PrioQError("The queue is paused. Resume it first.")
    if (runs := state_machine.scheduler.room_for(live, state_machine.runs.values())) is None:
        raise PrioQError(
            f"No slot or lane is open for {name}, whatever is stopped. "
            "Check the working hours, the slots and its lanes."
        )
    return runs


def _loss(run: RunningAttempt) -> Loss:
    since = run.frame_began if run.frames and run.frame_began else run.attempt.started
    return Loss(
        job=run.live.id,
        name=run.live.job.name,
        frame=run.frame if run.frames else None,
        seconds=round(max(time.time() - since, 0), 1),
    )
