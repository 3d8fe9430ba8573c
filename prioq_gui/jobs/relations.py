"""How jobs hold each other up: running after another, or needing the same key or files."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from prioq_gui.api.views import State
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job


class PastJob(NamedTuple):
    name: str
    state: State


class Dependencies:
    def __init__(
        self, queued: Mapping[int, LiveJob], look_up: Callable[[int], PastJob | None]
    ) -> None:
        self._queued = queued
        self._look_up = look_up
        self._followers: dict[int, set[int]] = {}
        self._past: dict[int, PastJob] = {}  # ended, with followers, and perhaps not yet saved

    def enter(self, live: LiveJob) -> None:
        self._past.pop(live.id, None)
        for earlier in live.job.after:
            self._followers.setdefault(earlier, set()).add(live.id)

    def leave(self, live: LiveJob) -> None:
        if live.progress.end and live.id in self._followers:
            self._past[live.id] = PastJob(live.job.name, live.state)
        for earlier in live.job.after:
            followers = self._followers.get(earlier, set())
            followers.discard(live.id)
            if not followers:
                self._followers.pop(earlier, None)
                self._past.pop(earlier, None)

    def followers(self, job_id: int) -> list[LiveJob]:
        return [self._queued[follower] for follower in self._followers.get(job_id, ())]

    def update_waiting(self, live: LiveJob) -> None:
        """Work out what `live` waits for, or why it waits in vain."""
        live.waits_for, live.blocked = "", None
        for job_id in live.job.after:
            earlier = self._queued.get(job_id)
            if earlier is not None:
                live.waits_for = live.waits_for or earlier.job.name
                if earlier.state == "failed":
                    live.blocked = (
                        f"It runs after {earlier.job.name} (job {job_id}), which failed. "
                        "Retry that job, and this one follows."
                    )
            elif (past := self._ended(job_id)) is None or past.state != "done":
                fate = "is lost" if past is None else "did not finish"
                live.blocked = (
                    f"It runs after job {job_id}, which {fate}. Retry runs this one anyway."
                )

    def waive_hopeless(self, live: LiveJob) -> None:
        """Stop waiting for jobs that have left the queue."""
        self.leave(live)
        live.job.after = [job_id for job_id in live.job.after if job_id in self._queued]
        self.enter(live)

    def _ended(self, job_id: int) -> PastJob | None:
        return self._past.get(job_id) or self._look_up(job_id)


class Claims:
    """Jobs with one key, or with an output in common, take turns as whole jobs."""

    def __init__(self) -> None:
        self._wanted_by: dict[str, set[LiveJob]] = {}
        self._holder: dict[str, LiveJob] = {}

    def enter(self, live: LiveJob) -> None:
        for claim in _claims(live.job):
            self._wanted_by.setdefault(claim, set()).add(live)

    def leave(self, live: LiveJob) -> None:
        for claim in _claims(live.job):
            rivals = self._wanted_by.get(claim, set())
            rivals.discard(live)
            if not rivals:
                self._wanted_by.pop(claim, None)

    def will_write(self, output: str, apart_from: int = 0) -> bool:
        """Safe from any thread."""
        rivals = self._wanted_by.get(output_claim(output), ())
        return len(rivals) > 1 or any(live.id != apart_from for live in tuple(rivals))

    def obstacle(self, live: LiveJob) -> LiveJob | None:
        holders = (self._holder.get(claim, live) for claim in _claims(live.job))
        return next((holder for holder in holders if holder is not live), None)

    def hold(self, live: LiveJob, holding: bool) -> set[LiveJob]:
        """Take or give up the job's claims, and return the other jobs that this affects."""
        affected: set[LiveJob] = set()
        for claim in _claims(live.job):
            if holding and claim not in self._holder:
                self._holder[claim] = live
            elif not holding and self._holder.get(claim) is live:
                del self._holder[claim]
            else:
                continue
            affected.update(self._wanted_by.get(claim, ()))
        return affected - {live}


def output_claim(output: str) -> str:
    # Folded, because the usual disks of Windows and macOS ignore case.
    return "file:" + os.path.normpath(output).casefold()


def _claims(job: Job) -> Iterator[str]:
    if job.key:
        yield f"key:{job.key}"
    for stop in job.plan.stops:
        if stop.output:
            yield output_claim(stop.output)
