"""Gives a job its next task, or a running task its next chunk. The state machine calls these."""

from prioq_gui.common.frames import format_frames, unpack_frames
from prioq_gui.jobs.chunks import MOST_FRAMES_IN_A_TASK, chunk_size
from prioq_gui.jobs.live_job import LiveJob, RunningAttempt
from prioq_gui.jobs.records import Task
from prioq_gui.jobs.scheduler import Scheduler


def add_task(live: LiveJob, scheduler: Scheduler) -> Task:
    task = Task(number=live.next_task, stop=live.trip.position)
    if live.stop.frames:
        task.frames = format_frames(_next_chunk(live, scheduler))
    live.tasks.append(task)
    live.open_tasks.append(task)
    return task


def extend(run: RunningAttempt, scheduler: Scheduler) -> bool:
    """Add a chunk to a render, if its job would have been started there again anyway."""
    live, task = run.live, run.task
    is_stopping = run.giving_way or run.interrupted_on_purpose
    needs_a_new_start = task.alone or len(run.frames) >= MOST_FRAMES_IN_A_TASK
    if is_stopping or needs_a_new_start or live.queued_task or not scheduler.may_go_on(run):
        return False
    more = _next_chunk(live, scheduler)
    run.fraction = len(run.frames) / (len(run.frames) + len(more))
    run.frames = [*run.frames, *more]
    task.frames = format_frames([*unpack_frames(task.frames), *more])
    return True


def _next_chunk(live: LiveJob, scheduler: Scheduler) -> list[int]:
    size = chunk_size(
        live.stop_frames.total - len(live.stop_frames.done),
        scheduler.at_once(live),
        live.progress.startup_seconds,
        live.progress.frame_seconds,
    )
    return live.stop_frames.take(size)
