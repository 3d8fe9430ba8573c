"""Jobs with one `--key`, or with an output in common, take turns as whole jobs.

A job's key and each of its outputs is a claim. Claims are keys of the scheduler's keyed queue,
which decides whose turn it is. This module only names them, and knows which jobs have each.
"""

import os
from collections.abc import Iterable

from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job


def output_claim(output: str) -> str:
    # Folded, because the usual disks of Windows and macOS ignore case.
    return "file:" + os.path.normpath(output).casefold()


def claims_of(job: Job) -> tuple[str, ...]:
    outputs = tuple(output_claim(stop.output) for stop in job.plan.stops if stop.output)
    return (f"key:{job.key}", *outputs) if job.key else outputs


class Claims:
    def __init__(self) -> None:
        self._jobs: dict[str, set[LiveJob]] = {}  # by claim

    def enter(self, live: LiveJob) -> None:
        live.claims = claims_of(live.job)
        for claim in live.claims:
            self._jobs.setdefault(claim, set()).add(live)

    def leave(self, live: LiveJob) -> None:
        for claim in set(live.claims):
            self._jobs[claim].remove(live)
            if not self._jobs[claim]:
                del self._jobs[claim]

    def jobs_with(self, claims: Iterable[str]) -> set[LiveJob]:
        return {live for claim in claims for live in self._jobs.get(claim, ())}

    def will_write(self, output: str, apart_from: int = 0) -> bool:
        """Whether a job other than this one has the output. Safe from any thread."""
        jobs = self._jobs.get(output_claim(output), ())
        return len(jobs) > 1 or any(live.id != apart_from for live in tuple(jobs))
