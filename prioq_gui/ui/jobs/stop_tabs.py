"""Under the route map: one stop's tasks, files and log, and who changed the job."""

import os
from datetime import datetime

from PySide6.QtCore import QPointF, QRectF, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from prioq_gui.api.views import ChangeView, JobDetail, TaskView
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.route_captions import task_caption
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.log_view import LogView, most_relevant_task
from prioq_gui.ui.widgets import file_dialogs, paint
from prioq_gui.ui.widgets.basic import column
from prioq_gui.ui.widgets.painted_list import PaintedList, name_and_note

_ROW = 1.85


class StopTabs(QWidget):
    log_wanted = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._job: JobDetail | None = None
        self._stop = 0
        self.tasks = PaintedList[TaskView](tr("Tasks"), _ROW, lambda task: task.name, _draw_task)
        self.tasks.when_empty = tr("Nothing has started at this stop yet.")
        self.files = PaintedList[str](tr("Files"), _ROW, str, _draw_file)
        self.files.when_empty = tr("This stop has made no files.")
        self.log = LogView(session)
        self.changes = PaintedList[ChangeView](tr("Changes"), _ROW, lambda c: c.what, _draw_change)
        self.changes.when_empty = tr("Nobody has changed this job.")
        self.bar = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.bar.setAccessibleName(tr("About this stop"))
        self._pages = QStackedWidget()
        for page in (self.tasks, self.files, self.log, self.changes):
            self.bar.addTab(page.accessibleName())
            self._pages.addWidget(page)
        self.setLayout(column(self.bar, self._pages, spacing=6))
        self.setMinimumHeight(96)
        self.bar.currentChanged.connect(self._turn_to)
        self.tasks.activated.connect(self.log_wanted)
        self.files.activated.connect(self._open_file)
        clock = QTimer(self, interval=1000)
        clock.timeout.connect(self.tasks.viewport().update)
        clock.start()

    def sizeHint(self) -> QSize:
        return QSize(320, 110)

    def show_stop(self, job: JobDetail, stop: int) -> None:
        same = self._job is not None and (self._job.id, self._stop) == (job.id, stop)
        picked = self.tasks.current if same else None
        self._job, self._stop = job, stop
        tasks = [task for task in reversed(job.tasks) if task.stop == stop]
        self.tasks.show_items(tasks)
        numbers = [task.number for task in tasks]
        row = numbers.index(picked.number) if picked and picked.number in numbers else -1
        if row != self.tasks.currentIndex().row():
            self.tasks.go_to(row)
        detail = job.stop_details[stop]
        self.files.show_items(detail.files)
        self.bar.setTabText(1, f"{tr('Files')}  {detail.made:,}" if detail.made else tr("Files"))
        self.changes.show_items(job.changes[::-1])
        self._follow_log()

    def task(self) -> TaskView | None:
        return self.tasks.current or (
            most_relevant_task(self._job, self._stop) if self._job else None
        )

    def _turn_to(self, page: int) -> None:
        self._pages.setCurrentIndex(page)
        self._follow_log()

    def _follow_log(self) -> None:
        if self._job is not None:
            wanted = self._pages.currentWidget() is self.log
            self.log.follow(self._job.id, self.task() if wanted else None)

    def _open_file(self) -> None:
        if self.files.current is not None:
            self._session.spawn(
                file_dialogs.open_from_queue(self._session.rights, self.files.current)
            )


def _draw_task(painter: QPainter, rect: QRectF, task: TaskView) -> None:
    paint.state_mark(painter, QPointF(rect.left() + 6, rect.center().y()), 6, task.state)
    caption = task_caption(task, datetime.now().astimezone())
    ink = "bad" if task.state == "failed" else "muted"
    name_and_note(painter, rect.adjusted(20, 0, 0, 0), task.name, caption, ink)


def _draw_file(painter: QPainter, rect: QRectF, path: str) -> None:
    paint.text(painter, rect, os.path.basename(path), elide=Qt.TextElideMode.ElideMiddle)


def _draw_change(painter: QPainter, rect: QRectF, change: ChangeView) -> None:
    what = change.what[:1].upper() + change.what[1:]
    name_and_note(painter, rect, what, joined(change.who, moment(change.time)))
