"""When a task has been quiet for too long to be working."""

from prioq_gui.jobs.live_job import RunningAttempt

TIMES_THE_USUAL = 5


def longest_silence(run: RunningAttempt, at_least: float) -> float | None:
    """Seconds of silence that would be odd, going by the job's finished frames; None if unknown."""
    if not run.frames:  # an encode reports as it goes; a command need never say anything
        return at_least if run.stop.heavy else None
    startup, each = run.at.pace
    return max(TIMES_THE_USUAL * (startup + each), at_least) if each else None
