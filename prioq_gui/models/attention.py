"""Which unfinished jobs need a person: the failed, the late, and those that wait for a drive."""

import time
from collections.abc import Iterable
from typing import Literal, get_args

from PySide6.QtCore import QObject, QTimer, Signal

from prioq_gui.api.views import LATE_SECONDS
from prioq_gui.models.formatting import counted, tr
from prioq_gui.models.queue_copy import QueueCopy

Trouble = Literal["failed", "late", "waiting"]

TROUBLES: tuple[Trouble, ...] = get_args(Trouble)
# The filter that lists the jobs of each count.
QUERIES: dict[Trouble, str] = {
    "failed": '$state == "failed"',
    "late": "$late",
    "waiting": '$waiting_for != ""',
}
_CLOCK_MILLISECONDS = 5000


def count_text(trouble: Trouble, number: int) -> str:
    if trouble == "waiting":
        return counted(number, tr("1 waits for a drive"), tr("{} wait for a drive"))
    return (tr("{} failed") if trouble == "failed" else tr("{} late")).format(f"{number:,}")


class Attention(QObject):
    changed = Signal()

    def __init__(self, queue_copy: QueueCopy) -> None:
        super().__init__()
        self._queue_copy = queue_copy
        self.jobs: dict[Trouble, set[int]] = {trouble: set() for trouble in TROUBLES}
        self._late_from: dict[int, float] = {}  # for the jobs that only the clock can make late
        self._clock = QTimer(self, interval=_CLOCK_MILLISECONDS)
        self._clock.timeout.connect(self.read_clock)
        queue_copy.jobs_changed.connect(self._follow)
        queue_copy.forecast_changed.connect(self._follow)

    def read_clock(self) -> None:
        """The queue sends nothing when the due time of a held or failed job passes."""
        now = time.time()
        if passed := {job_id for job_id, when in self._late_from.items() if when <= now}:
            self._queue_copy.jobs_changed.emit(passed)

    def _follow(self, job_ids: set[int]) -> None:
        found: dict[Trouble, set[int]] = {trouble: set() for trouble in TROUBLES}
        self._forget_due_times(job_ids)
        for job in self._queue_copy.find(job_ids):
            if job.end_time is not None:
                continue
            if job.state == "failed":
                found["failed"].add(job.id)
            if job.waiting_for:
                found["waiting"].add(job.id)
            if job.due is not None and job.late:
                found["late"].add(job.id)
            elif job.due is not None and job.ready_time is None:
                self._late_from[job.id] = job.due.timestamp() + LATE_SECONDS
        if not self._late_from:
            self._clock.stop()
        elif not self._clock.isActive():
            self._clock.start()
        if any(self.jobs[trouble] & job_ids != found[trouble] for trouble in TROUBLES):
            for trouble in TROUBLES:
                self.jobs[trouble] -= job_ids
                self.jobs[trouble] |= found[trouble]
            self.changed.emit()

    def _forget_due_times(self, job_ids: Iterable[int]) -> None:
        for job_id in self._late_from.keys() & job_ids:
            del self._late_from[job_id]
