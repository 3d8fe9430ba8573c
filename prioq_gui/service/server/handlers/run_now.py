"""Starting a job at once, at the cost of the least urgent running work."""

import time

from prioq_gui.api import protocol
from prioq_gui.api.views import Loss
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.giving_way import room_for
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.service.queue import Queue
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing.locks import Standing


async def weigh(context: Context, request: protocol.WeighRunNow) -> list[Loss]:
    queue = context.queue
    return [_loss(run) for run in _to_stop(queue, queue.unfinished(request.job))]


async def run_now(context: Context, request: protocol.RunNow) -> None:
    queue, stopping, who = context.queue, request.stopping, context.caller.name
    with queue.editing(context.caller.call) as state_machine:
        live = queue.unfinished(request.job)
        runs = _to_stop(queue, live)
        if stopping is not None and not {run.live.id for run in runs} <= set(stopping):
            raise PrioQError("Other work has started meanwhile, so nothing was stopped. Try again.")
        before = Standing.of(live)
        state_machine.hold(live, False)
        state_machine.put_first(live)
        context.caller.decided(live, before)
        state_machine.note(live, who, "ran it now")
        for run in runs:
            state_machine.interrupt(run)
            state_machine.note(run.live, who, f"stopped it to run job {live.id} now")


def _to_stop(queue: Queue, live: LiveJob) -> list[RunningAttempt]:
    state_machine, name = queue.state_machine, live.job.title
    if live.runs:
        raise PrioQError(f"{name} is running already.")
    if live.error:
        raise PrioQError(f"{name} has failed. Retry it first.")
    if awaited := live.awaited:
        raise PrioQError(f"{name} has to wait. {awaited.sentence}")
    if other := state_machine.waits_for(live):
        raise PrioQError(f"{name} has to wait for {other}. Run that one now instead.")
    if state_machine.paused:
        raise PrioQError("The queue is paused. Resume it first.")
    runs = room_for(state_machine.scheduler, live.current, state_machine.runs.values())
    if runs is None:
        raise PrioQError(
            f"No slot or lane is open for {name}, whatever is stopped. "
            "Check the working hours, the slots and its lanes."
        )
    return runs


def _loss(run: RunningAttempt) -> Loss:
    since = run.frame_began if run.frames and run.frame_began else run.attempt.started
    return Loss(
        job=run.live.id,
        name=run.live.job.title,
        frame=run.frame if run.frames else None,
        seconds=round(max(time.time() - since, 0), 1),
    )
