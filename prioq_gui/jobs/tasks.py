"""Gives a stop its next task, or a running task its next chunk. The state machine calls these."""

from prioq_gui.common.frames import format_frames, unpack_frames
from prioq_gui.jobs.chunks import MOST_FRAMES_IN_A_TASK, chunk_size, flowing_chunk_size
from prioq_gui.jobs.giving_way import may_go_on
from prioq_gui.jobs.live_job import RunningAttempt
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.records import Task
from prioq_gui.jobs.scheduler import Scheduler


def add_task(at: LiveStop, scheduler: Scheduler, can_extend: bool) -> Task:
    live = at.live
    task = Task(number=live.next_task, stop=at.index, branches=at.branches_to_gather)
    if at.stop.frames:
        task.frames = format_frames(_next_chunk(at, scheduler, can_extend))
    live.tasks.append(task)
    live.open_tasks.append(task)
    return task


def extend(run: RunningAttempt, scheduler: Scheduler) -> bool:
    """Add a chunk to a render, if its stop would have been started there again anyway."""
    at, task = run.at, run.task
    is_stopping = run.giving_way or run.interrupted_on_purpose
    needs_a_new_start = task.alone or len(run.frames) >= MOST_FRAMES_IN_A_TASK
    if is_stopping or needs_a_new_start or at.queued_task or not may_go_on(scheduler, run):
        return False
    more = _next_chunk(at, scheduler, can_extend=True)
    run.fraction = len(run.frames) / (len(run.frames) + len(more))
    run.frames = [*run.frames, *more]
    task.frames = format_frames([*unpack_frames(task.frames), *more])
    return True


def _next_chunk(at: LiveStop, scheduler: Scheduler, can_extend: bool) -> list[int]:
    stop, frames, (startup, each) = at.stop, at.frames, at.pace
    if stop.in_order:
        return sorted(frames.take(frames.total))
    left, at_once = frames.total - len(frames.done), scheduler.at_once(at)
    if stop.chunk:
        return frames.take(stop.chunk)
    if stop.one_by_one and can_extend and at.live.is_flowing:
        return frames.take(flowing_chunk_size(left, at_once, each))
    return frames.take(chunk_size(left, at_once, startup, each))
