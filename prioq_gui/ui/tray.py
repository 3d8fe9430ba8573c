"""The tray icon, which shows progress and notifies when jobs end."""

from PySide6.QtCore import QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QApplication, QMenu, QSystemTrayIcon, QWidget

from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import counted, joined, named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.theme import icon
from prioq_gui.ui.widgets import paint

_BATCH_MILLISECONDS = 2000


def ending_message(jobs: list[JobView]) -> tuple[str, str]:
    """One title and text for all the jobs that have just ended."""
    failed = [job for job in jobs if job.state == "failed"]
    done = [job for job in jobs if job.state == "done"]
    if failed:
        others = tr("{} finished.").format(named(done)) if done else ""
        return tr("{} failed").format(named(failed)), f"{failed[0].error or ''} {others}".strip()
    warnings = [warning for job in done for warning in job.problems]
    return tr("{} finished").format(named(done)), warnings[0] if warnings else done[0].folder


class Tray(QSystemTrayIcon):
    window_wanted = Signal()

    def __init__(self, window: QWidget, session: Session, *actions: QAction) -> None:
        super().__init__(icon("prioq"), window)
        queue_copy = self._queue_copy = session.queue_copy
        self._window, self._rights = window, session.rights
        self._percent: int | None = None
        self._ended: list[JobView] = []
        menu = QMenu(window)
        menu.addAction(tr("Show PrioQ"), self.window_wanted.emit)
        menu.addActions(actions)
        self.setContextMenu(menu)
        self._batch_timer = QTimer(self, singleShot=True, interval=_BATCH_MILLISECONDS)
        self._batch_timer.timeout.connect(self._notify)
        self.activated.connect(self._clicked)
        self.messageClicked.connect(self.window_wanted)
        queue_copy.jobs_changed.connect(self._show_progress)
        queue_copy.job_ended.connect(self._note_ending)
        queue_copy.job_sent_back.connect(self._tell_of_review)

    def _clicked(self, reason: QSystemTrayIcon.ActivationReason) -> None:
        if reason == self.ActivationReason.Trigger:
            self.window_wanted.emit()

    def _show_progress(self) -> None:
        running = self._queue_copy.find(self._queue_copy.running)
        percent = (
            round(100 * sum(job.progress for job in running) / len(running)) if running else None
        )
        left = counted(self._queue_copy.unfinished, tr("1 job left"), tr("{} jobs left"))
        self.setToolTip(joined("PrioQ", "" if percent is None else f"{percent}%", left))
        if percent != self._percent:
            self._percent = percent
            self.setIcon(icon("prioq") if percent is None else _with_bar(percent / 100))

    def _note_ending(self, job: JobView) -> None:
        if self._queue_copy.status is not None and not self._queue_copy.status.notify:
            return
        self._ended.append(job)
        if not self._batch_timer.isActive():
            self._batch_timer.start()

    def _tell_of_review(self, job: JobView) -> None:
        is_wanted = self._queue_copy.status is not None and self._queue_copy.status.notify
        is_away = self.isVisible() and QApplication.activeWindow() is None
        if is_wanted and is_away and self._rights.is_own(job):
            title = tr("{} was sent back").format(job.name)
            self.showMessage(title, tr("Open PrioQ to see the note."), icon("prioq"))

    def _notify(self) -> None:
        ended, self._ended = self._ended, []
        if self.isVisible() and not self._window.isActiveWindow():
            title, text = ending_message(ended)
            # Some desktops read a notification's text as markup.
            self.showMessage(title, text.replace("<", "\u2039"), icon("prioq"))


def _with_bar(fraction: float) -> QIcon:
    pixmap = QPixmap(64, 64)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter, paint.smooth(painter):
        icon("prioq").paint(painter, 6, 0, 52, 52)
        paint.bar(painter, QRectF(2, 51, 60, 12), fraction, "good")
    return QIcon(pixmap)
