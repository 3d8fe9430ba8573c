"""Finding the other jobs of a job's shot."""

from functools import cached_property

from prioq_gui.api.shots import shared_start, shot_key
from prioq_gui.common.uploads import at_home
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.queue import Queue

_ENDED_JOBS_SEARCHED = 300


def shot_of(live: LiveJob, file: str = "") -> str:
    plan = live.job.plan
    return shot_key(file or plan.source.path or f"job {live.id}", plan.stops[0].variant)


class Versions:
    """It reads the history once, so make one for each request."""

    def __init__(self, queue: Queue) -> None:
        self._queue = queue

    def draft_of(self, final: LiveJob) -> LiveJob | None:
        drafts = [live for live in self._others(final) if live.job.is_draft]
        return None if final.job.is_draft or not drafts else drafts[0]

    def previous_of(self, job: LiveJob) -> LiveJob | None:
        """The last job of the same quality that was added before it, and has made something."""
        alike = (live for live in self._others(job) if live.job.is_draft == job.job.is_draft)
        earlier = (live for live in alike if live.id < job.id)
        return next((e for e in earlier if e.progress.pictures or e.state == "done"), None)

    def _others(self, job: LiveJob) -> list[LiveJob]:
        """Newest first."""
        shot = shot_of(job)
        start = shared_start(job.job.plan.source.path)
        near = (live for live in self._jobs if at_home(live.job.plan.source.path).startswith(start))
        found = [live for live in near if live.id != job.id and shot_of(live) == shot]
        return sorted(found, key=lambda live: -live.id)

    @cached_property
    def _jobs(self) -> list[LiveJob]:
        queue = self._queue
        jobs = (*queue.state_machine.jobs.values(), *queue.ended_jobs(_ENDED_JOBS_SEARCHED))
        return [live for live in jobs if live.job.plan.source.path]
