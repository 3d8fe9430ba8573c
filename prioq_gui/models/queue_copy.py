"""The window's copy of the queue, kept current by the updates that the queue sends."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import QObject, QTimer, Signal
from sortedcontainers import SortedList

from prioq_gui.api.protocol import Update
from prioq_gui.api.views import Forecast, JobView, QueueStatus

Rank = tuple[int, tuple[int, ...], int]

_BATCH_MILLISECONDS = 200
_MOST_IN_A_BATCH = 750  # changed jobs; the tables must place a whole batch without a pause


def rank(job: JobView) -> Rank:
    """Sorts jobs into the order they run in."""
    return -job.priority, job.place, job.id


class QueueCopy(QObject):
    jobs_changed = Signal(object)  # the ids of jobs that came, changed or went
    status_changed = Signal()
    forecast_changed = Signal(object)  # the ids of jobs whose ready time may have changed
    job_ended = Signal(object)  # a JobView that has just become done or failed
    job_sent_back = Signal(object)  # likewise

    def __init__(self) -> None:
        super().__init__()
        self.jobs: dict[int, JobView] = {}
        self.running: set[int] = set()
        self.sent_back: set[int] = set()
        self.status: QueueStatus | None = None
        self.forecast: Forecast | None = None
        self.loaded = False
        self.has_whole_history = False
        self.projects: dict[str, int] = {}  # every one seen, numbered as they came
        self.has_due_times = False
        self._has_guests_jobs = False
        self._order: SortedList[Rank] = SortedList()
        self._changed: set[int] = set()
        self._unconfirmed: set[int] | None = None  # old ids not yet seen in the new snapshot
        self._batch_timer = QTimer(self, singleShot=True, interval=_BATCH_MILLISECONDS)
        self._batch_timer.timeout.connect(self._emit_changes)

    @property
    def unfinished(self) -> int:
        return len(self._order)

    @property
    def has_team(self) -> bool:
        """Whether it matters who owns a job."""
        status = self.status
        return self._has_guests_jobs or bool(status and (status.shared_at or status.visit))

    @property
    def has_farm(self) -> bool:
        return bool(self.status and self.status.farm_at)

    @property
    def is_alone(self) -> bool:
        return not (self.has_team or self.has_farm)

    def find(self, job_ids: Iterable[int]) -> list[JobView]:
        return [self.jobs[job_id] for job_id in job_ids if job_id in self.jobs]

    def in_run_order(self, backwards: bool = False) -> Iterator[JobView]:
        return (self.jobs[key[-1]] for key in self._order.islice(reverse=backwards))

    def neighbours(self, job: JobView, ahead: bool) -> Iterator[JobView]:
        """The unfinished jobs ahead of this one or behind it, the nearest first."""
        low, high = (None, rank(job)) if ahead else (rank(job), None)
        keys = self._order.irange(low, high, inclusive=(False, False), reverse=ahead)
        return (self.jobs[key[-1]] for key in keys)

    def apply(self, update: Update) -> None:
        if update.number == 1:
            self._unconfirmed, self.has_whole_history = set(self.jobs), False
        for job in update.jobs:
            self._put(job)
        gone = set(update.removed)
        if self._unconfirmed is not None:
            self._unconfirmed.difference_update(job.id for job in update.jobs)
            if not update.more:
                gone |= self._unconfirmed
                self._unconfirmed, self.loaded = None, True
        for job_id in gone:
            self._remove(job_id)
        if update.status != self.status:
            self.status = update.status
            self.status_changed.emit()
        if not update.more or len(self._changed) >= _MOST_IN_A_BATCH:
            self._emit_changes()
        elif not self._batch_timer.isActive():
            self._batch_timer.start()
        if update.forecast is not None:
            self._set_forecast(update.forecast)

    def clear(self) -> None:
        """Forget every job. Call it on switching to another queue, where ids mean other jobs."""
        for job_id in list(self.jobs):
            self._remove(job_id)
        self.status, self.loaded = None, False
        self.projects, self.has_due_times, self._has_guests_jobs = {}, False, False
        self._emit_changes()
        self.status_changed.emit()
        self._set_forecast(None)

    def _set_forecast(self, forecast: Forecast | None) -> None:
        job_ids = {key for each in (self.forecast, forecast) if each for key in each.jobs}
        self.forecast = forecast
        for job in self.find(job_ids):
            job.expect(forecast.of(job.id) if forecast else None)
        self.forecast_changed.emit(job_ids)

    def add_older(self, jobs: Iterable[JobView], is_all: bool = True) -> None:
        """Add the part of the history that a snapshot leaves out, or some of it."""
        for job in jobs:
            if job.end_time is not None and job.id not in self.jobs:
                self._put(job)
        self.has_whole_history |= is_all
        self._emit_changes()

    def _put(self, job: JobView) -> None:
        before = self._remove(job.id)
        self.jobs[job.id] = job
        self._changed.add(job.id)
        if job.project:
            self.projects.setdefault(job.project, len(self.projects))
        if job.by_guest:
            self._has_guests_jobs = True
        if job.end_time is None:
            self._order.add(rank(job))
            self.has_due_times |= job.due is not None
        if job.state == "running":
            self.running.add(job.id)
        if before is not None and before.state != job.state and job.state in ("done", "failed"):
            self.job_ended.emit(job)
        if job.review == "sent_back":
            self.sent_back.add(job.id)
            if before is not None and before.review != job.review:
                self.job_sent_back.emit(job)

    def _remove(self, job_id: int) -> JobView | None:
        job = self.jobs.pop(job_id, None)
        if job is not None:
            self._changed.add(job_id)
            self.running.discard(job_id)
            self.sent_back.discard(job_id)
            if job.end_time is None:
                self._order.remove(rank(job))
        return job

    def _emit_changes(self) -> None:
        self._batch_timer.stop()
        changed, self._changed = self._changed, set()
        self.jobs_changed.emit(changed)
