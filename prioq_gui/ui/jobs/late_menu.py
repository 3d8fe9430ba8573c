"""The menu of remedies for jobs that are late."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QPoint, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import counted, tr
from prioq_gui.ui.jobs.actions import JobActions


class LateMenu(QMenu):
    jobs_wanted = Signal(object)  # the ids of jobs to select in the list

    def __init__(self, parent: QWidget, job_actions: JobActions) -> None:
        super().__init__(parent)
        self._job_actions = job_actions

    def offer(self, jobs: list[JobView], point: QPoint) -> None:
        """Each remedy is offered if it fits any of these jobs, and then acts on those."""
        if not jobs:
            return
        actions = self._job_actions
        jobs = sorted(jobs, key=lambda job: job.due.timestamp() if job.due else 0)
        self.clear()
        self._add_remedy(tr("Retry"), actions.retry, jobs)
        self._add_remedy(tr("Resume"), actions.resume, jobs)
        self._add_remedy(
            tr("Ready by…"), actions.fit, _due_first(actions.fitting(actions.fit, jobs))
        )
        self._add_remedy(tr("Move to the top"), actions.top, jobs)
        self._add_remedy(tr("Run now"), actions.run_now, jobs)
        self._add_remedy(tr("Change the due time…"), actions.due, jobs)
        self.addSeparator()
        if actions.may_sort:
            self._add(tr("Make the fewest jobs late…"), actions.ask_to_sort)
        select = counted(len(jobs), tr("Select it in the list"), tr("Select all {} in the list"))
        self._add(select, partial(self.jobs_wanted.emit, [job.id for job in jobs]))
        self.popup(point)

    def _add_remedy(self, text: str, action: QAction, jobs: list[JobView]) -> None:
        if fitting := self._job_actions.fitting(action, jobs):
            self._add(text, partial(self._job_actions.run, action, [job.id for job in fitting]))

    def _add(self, text: str, act: Callable[[], object]) -> None:
        self.addAction(text).triggered.connect(lambda: act())


def _due_first(jobs: list[JobView]) -> list[JobView]:
    """A plan is for one due time. The jobs that are due later may then have room or not."""
    timed = [job for job in jobs if job.ready_time is not None] or jobs
    return [job for job in timed if job.due == timed[0].due]
