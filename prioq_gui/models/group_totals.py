"""What the jobs of one group add up to."""

from datetime import datetime

from prioq_gui.api.views import JobView
from prioq_gui.models.attention import count_text
from prioq_gui.models.formatting import counted, moment, tr
from prioq_gui.models.job_text import Phrase


class GroupTotals:
    """Kept up job by job, so that a change does not visit the whole group."""

    def __init__(self) -> None:
        self.job_ids: set[int] = set()
        self.running: set[int] = set()
        self.failed: set[int] = set()
        self.late: set[int] = set()
        self.waiting: set[int] = set()
        self._progress: dict[int, float] = {}
        self._ready_times: dict[int, datetime] = {}

    def add(self, job: JobView) -> None:
        self.job_ids.add(job.id)
        if job.state == "running":
            self.running.add(job.id)
        elif job.state == "failed":
            self.failed.add(job.id)
        if job.due is not None and job.late:
            self.late.add(job.id)
        if job.waiting_for:
            self.waiting.add(job.id)
        if job.progress:
            self._progress[job.id] = job.progress
        if job.ready_time is not None:
            self._ready_times[job.id] = job.ready_time

    def discard(self, job_id: int) -> None:
        for job_ids in (self.job_ids, self.running, self.failed, self.late, self.waiting):
            job_ids.discard(job_id)
        self._progress.pop(job_id, None)
        self._ready_times.pop(job_id, None)

    def counts(self) -> list[Phrase]:
        phrases = {
            Phrase(counted(len(self.job_ids), tr("1 job"), tr("{} jobs"))): self.job_ids,
            Phrase(count_text("failed", len(self.failed)), "bad"): self.failed,
            Phrase(count_text("late", len(self.late)), "bad"): self.late,
            Phrase(count_text("waiting", len(self.waiting)), "warning"): self.waiting,
            Phrase(tr("{} running").format(len(self.running))): self.running,
        }
        return [phrase for phrase, job_ids in phrases.items() if job_ids]

    def outlook(self) -> str:
        """How far the group is, and when it is ready. A job with no ready time is left out."""
        done = tr("{}% done").format(int(100 * sum(self._progress.values()) / len(self.job_ids)))
        if not self._ready_times:
            return done
        last, timed = moment(max(self._ready_times.values())), len(self._ready_times)
        if timed == len(self.job_ids):
            return tr("{} · ready by {}").format(done, last)
        return tr("{} · {} ready by {}").format(done, f"{timed:,}", last)
