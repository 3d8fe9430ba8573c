"""Works a window with the mouse and keyboard."""

import time

from PySide6.QtCore import QMimeData, QPointF, QRectF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog

from prioq_gui.models.columns import Column
from prioq_gui.ui.jobs.row import inside
from prioq_gui.ui.widgets.paint import slider_track
from tests.models.made_up import ids_in

LEFT = Qt.MouseButton.LeftButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


def files(*paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    return data


class Artist:
    def __init__(self, window, qtbot):
        self.window = window
        self.session = window.session
        self.table_view = window.jobs.queue
        self.detail = window.jobs.detail
        self._qtbot = qtbot

    def until(self, condition):
        """The condition's first true value. The limit only ends a hang; it measures nothing."""
        deadline = time.monotonic() + 25
        while True:
            self._qtbot.wait(10)
            if value := condition():
                return value
            assert time.monotonic() < deadline, f"it never happened ({self.toast})"

    def settle(self):
        self.until(lambda: True)

    @property
    def order(self):
        return ids_in(self.session.queue)

    @property
    def sheet(self):
        return self.window.sheet_stack.sheets[-1] if self.window.sheet_stack.sheets else None

    @property
    def toast(self):
        return self.window.toast.label.text() if self.window.toast.isVisible() else ""

    def sees(self, *job_ids):
        self.until(lambda: self.order == list(job_ids))

    def looks_at(self, job_id, when=lambda job: True):
        """Select a job on whichever tab it is, and wait for its detail."""

        def shown():
            job, detail = self.session.queue_copy.jobs.get(job_id), self.session.selected_job.detail
            if job is not None and self.session.selected_job.job_id != job_id:
                self.window.tabs.setCurrentIndex(job.end_time is not None)
                self.window.jobs.table_view.choose([job_id])
            # The row and the detail arrive separately, and either can be ahead.
            agree = job and detail and (detail.id, detail.state) == (job.id, job.state)
            return agree and when(detail) and detail

        return self.until(shown)

    def drop(self, *paths, on_job=None):
        data, point = files(*paths), QPointF(300, 300)
        if on_job is not None:
            point = (
                self.table_view.viewport().mapTo(self.window, self.cell(on_job).center()).toPointF()
            )
        actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        shift = Qt.KeyboardModifier.ShiftModifier  # which asks for a move
        QApplication.sendEvent(self.window, QDragEnterEvent(point, actions, data, LEFT, shift))
        assert self.window.drop_overlay.isVisible()
        event = QDropEvent(point, actions, data, LEFT, shift)
        QApplication.sendEvent(self.window, event)
        assert event.dropAction() == Qt.DropAction.CopyAction
        assert not self.window.drop_overlay.isVisible()
        return self.sheet

    def checked(self):
        """Wait until the submit sheet knows all about its files."""
        self.until(lambda: not self.sheet.submission.busy and self.sheet.form.catalog.recipes)
        return self.sheet

    def submit(self):
        self.press("Return")
        self.until(lambda: self.sheet is None)

    def press(self, keys):
        combination = QKeySequence(keys)[0]
        target = QApplication.focusWidget() or self.window
        QTest.keyClick(target, combination.key(), combination.keyboardModifiers())

    def type(self, field, text):
        field.setFocus()
        field.selectAll()
        QTest.keyClick(field, Qt.Key.Key_Backspace)
        QTest.keyClicks(field, text)

    def pick(self, choice, value):
        assert choice.findData(value) >= 0
        choice.setCurrentIndex(choice.findData(value))
        choice.activated.emit(choice.currentIndex())

    def click(self, text, within=None):
        def button():
            found = (within or self.window).findChildren(QAbstractButton)
            usable = (each for each in found if each.isVisible() and each.isEnabled())
            return next((each for each in usable if each.text() == text), None)

        self.until(button).click()

    def choose_in_menu(self, menu, text):
        assert menu.isVisible()
        action = next(each for each in menu.actions() if each.text() == text)
        QTest.mouseClick(menu, LEFT, NO_KEYS, menu.actionGeometry(action).center())
        self.window.activateWindow()  # the offscreen platform does not give the keyboard back
        self.until(self.window.isActiveWindow)

    def choose_in_dialog(self, path):
        dialog = self.until(lambda: self.window.findChild(QFileDialog))
        dialog.fileSelected.emit(str(path))
        dialog.reject()
        self.until(lambda: not self.window.findChild(QFileDialog))

    def cell(self, job_id, column=Column.JOB):
        table = self.session.queue
        return self.table_view.visualRect(table.index(table.row_of(job_id), column))

    def knob(self, job_id, priority):
        track = slider_track(inside(QRectF(self.cell(job_id, Column.PRIORITY))))
        return QPointF(track.left() + track.width() * priority / 10, track.center().y()).toPoint()

    def click_row(self, job_id, column=Column.JOB, keys=NO_KEYS):
        QTest.mouseClick(self.table_view.viewport(), LEFT, keys, self.cell(job_id, column).center())

    def hold_mouse(self, start, *way, on=None):
        QTest.mousePress(on or self.table_view.viewport(), LEFT, NO_KEYS, start)
        for point in way:
            QTest.mouseMove(on or self.table_view.viewport(), point)

    def let_go(self, point, on=None):
        QTest.mouseRelease(on or self.table_view.viewport(), LEFT, NO_KEYS, point)
