"""Moves a job on from its stops, and back to them. The state machine calls these."""

from collections.abc import Iterable, Sequence

from prioq_gui.common.frames import format_frames, unpack_frames
from prioq_gui.jobs import attempts
from prioq_gui.jobs.changes import Changes
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.live_stop import LiveStop
from prioq_gui.jobs.records import StopProgress, Task


def advance(live: LiveJob, changes: Changes) -> None:
    """Go back where that was asked for, and leave each stop whose frames are all made."""
    if live.progress.back_to is not None:
        if any(run.at.is_going_back for run in live.runs):
            return
        _go_back(live, changes)
    for at in live.stops[live.trip.position :] if live.tasks and not live.progress.error else ():
        is_at_rest = not (at.is_done or at.open_tasks or at.progress.error)
        if is_at_rest and at.stop.frames and live.trip.has_reached(at.index):
            _conclude_frames(at, changes)


def _conclude_frames(at: LiveStop, changes: Changes) -> None:
    if at.frames.unassigned:
        return
    if at.progress.failed_frames:
        at.edit().error = attempts.explain_failed_frames(at)
        changes.advanced(at.live)
    elif len(at.frames.done) == at.frames.total:
        _leave(at, changes)
    else:  # frames were asked for again after their task had passed them
        at.live.recount()


def task_is_done(at: LiveStop, task: Task, changes: Changes) -> None:
    """For a task without frames."""
    if task.branches:
        at.edit().gathered = task.branches
    else:
        _leave(at, changes)


def _leave(at: LiveStop, changes: Changes) -> None:
    live = at.live
    live.trip.leave(at.index)
    if at.progress.going_back is None:
        live.progress.stops.pop(at.index, None)
    _start_afresh(live, [at], changes)


def ask_again(at: LiveStop, frames: Sequence[int], changes: Changes) -> None:
    """Have a stop make these frames again, or do all its work if it has none."""
    live, progress = at.live, at.edit()
    if at.stop.in_order and frames:  # each frame builds on those before it
        since = -float("inf") if at.stop.is_one_run else min(frames)
        frames = [frame for frame in unpack_frames(at.stop.frames) if frame >= since]
    progress.redo = _joined(progress.redo, frames)
    for run in at.runs:  # one that has passed such a frame must come round to it again
        if not set(run.frames).isdisjoint(frames):
            changes.ask_to_give_way(run)
    later = {each.index for each in at.downstream[1:] if each.stop.flows}
    if at.is_done or at.stop.in_order or any(task.stop in later for task in live.tasks):
        progress.going_back = _joined(progress.going_back or "", frames)
        live.note_going_back()
        changes.kill.extend(run for run in live.runs if run.at.is_going_back)


def _go_back(live: LiveJob, changes: Changes) -> None:
    again: dict[int, str] = {}  # by stop, the frames that are out of date
    for at in live.stops:
        frames = at.progress.going_back
        for earlier in (each.index for each in at.before if each.index in again):
            stale = again[earlier] if at.stop.flows else at.stop.frames
            frames = _joined(frames or "", unpack_frames(stale))
        if frames is not None:
            again[at.index] = frames
            redo = _joined(at.progress.redo, unpack_frames(frames))
            live.progress.stops[at.index] = StopProgress(redo=redo)
    live.trip.go_back(again)
    live.note_going_back()
    _start_afresh(live, [live.stops[index] for index in again], changes)


def _start_afresh(live: LiveJob, stops: list[LiveStop], changes: Changes) -> None:
    cancel_tasks(live, [task for at in stops for task in at.open_tasks], changes)
    if not live.open_tasks:
        live.progress.unconfirmed, live.absence = [], None
    live.clear_passed_over(lambda _, why: not why.sure)
    live.recount()
    changes.advanced(live)


def cancel_tasks(live: LiveJob, tasks: list[Task], changes: Changes) -> None:
    for task in tasks:
        task.state = "cancelled"
        changes.advanced(live, task)
    live.open_tasks = [task for task in live.open_tasks if task.state != "cancelled"]


def _joined(frames: str, more: Iterable[int]) -> str:
    return format_frames(sorted({*unpack_frames(frames), *more}))
