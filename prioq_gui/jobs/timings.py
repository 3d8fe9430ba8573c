"""Measures start-ups, frames and whole tasks, for the estimates and the size of chunks."""

from prioq_gui.jobs.live_job import RunningAttempt
from prioq_gui.jobs.records import Timing

_NEWEST_FRAME_WEIGHT = 0.3


def time_startup(run: RunningAttempt, now: float) -> None:
    """Call as the attempt begins its first frame."""
    if run.at is run.live.rendering_stop:
        run.live.progress.startup_seconds = max(now - run.attempt.started, 0.0)
    run.mark = run.worked(now)
    _timing(run).startup = max(run.mark - run.first_mark, 0.0)


def time_frame(run: RunningAttempt, frame: int, now: float, was_rendered: bool) -> None:
    """Call as a frame is made. One that was kept or made before only restarts the clock."""
    mark, run.mark = run.mark, None if run.mark is None else run.worked(now)
    if not was_rendered:
        return
    if mark is not None:
        seconds = _add_sample(run, mark, now)
        run.machine.note_frame(seconds, _timing(run).seconds / _timing(run).count)
    if run.frame == frame and run.frame_began is not None and run.at is run.live.rendering_stop:
        progress, seconds = run.live.progress, max(now - run.frame_began, 0.0)
        usual = progress.frame_seconds or seconds
        progress.frame_seconds = usual + _NEWEST_FRAME_WEIGHT * (seconds - usual)


def time_whole_task(run: RunningAttempt, now: float) -> None:
    """Call as a task without frames is done."""
    _add_sample(run, run.first_mark, now)


def _timing(run: RunningAttempt) -> Timing:
    return run.live.progress.timings.setdefault(run.task.stop, Timing())


def _add_sample(run: RunningAttempt, mark: float, now: float) -> float:
    timing, seconds = _timing(run), max(run.worked(now) - mark, 0.0)
    timing.count += 1
    timing.seconds += seconds
    timing.squares += seconds**2
    return seconds
