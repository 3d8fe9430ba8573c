"""The Queue tab's table, where the mouse also works sliders and drags rows."""

from PySide6.QtCore import QPoint, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication

from prioq_gui.api.views import JobView
from prioq_gui.models.columns import Column
from prioq_gui.models.drop_target import DropTarget, Side, drop_target_at
from prioq_gui.models.formatting import counted, joined, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.row import button_in, inside, row_button
from prioq_gui.ui.jobs.table import JobTableView
from prioq_gui.ui.theme import color, font
from prioq_gui.ui.widgets import paint

_SCROLL_EDGE = 36
_SLIDER_REACH = 14
_UNCONFIRMED_MILLISECONDS = 3000


class QueueTableView(JobTableView):
    cannot_drag = Signal()
    locate_wanted = Signal(object)
    remedies_wanted = Signal(object, QPoint)  # late jobs, and where on the screen

    def __init__(self, session: Session) -> None:
        super().__init__(session, session.queue)
        self._pressed: tuple[JobView, QPoint] | None = None
        self._narrows = False  # a click with no drag selects the pressed row alone
        self._sliding: list[JobView] = []
        self._dragged: list[JobView] = []
        self._pointer = QPoint()
        self._scroll_timer = QTimer(self, interval=30)
        self._scroll_timer.timeout.connect(self._scroll_at_edge)
        self._confirmation_timer = QTimer(self, singleShot=True, interval=_UNCONFIRMED_MILLISECONDS)
        self._confirmation_timer.timeout.connect(self._show_true_priorities)
        session.queue_copy.jobs_changed.connect(self._forget_confirmed)
        session.forecast_model.changed.connect(self.viewport().update)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        index = self.indexAt(point)
        job, cell = self.table.job(index.row()), QRectF(self.visualRect(index))
        plain = event.button() == Qt.MouseButton.LeftButton and not event.modifiers()
        if job is None or not plain:
            super().mousePressEvent(event)
            return
        selected = self.selectionModel().isSelected(index)
        if not selected:
            super().mousePressEvent(event)
        on_track = abs(point.y() - cell.center().y()) <= _SLIDER_REACH
        on_track &= point.x() <= paint.slider_track(inside(cell)).right() + 10
        if not self.session.rights.may_change(job):
            self._pressed, self._narrows = (job, point), selected
        elif index.column() == Column.PRIORITY and on_track:
            self._sliding = self._changeable()
            self._slide_to(point)
        elif index.column() == Column.READY and row_button(job) and button_in(cell).contains(point):
            if job.missing:
                self.locate_wanted.emit([job])
            elif job.state == "failed":
                self.session.actions.retry([job])
            else:
                self.session.actions.hold([job], False)
        elif index.column() == Column.READY and job.late and not row_button(job):
            self.remedies_wanted.emit([job], event.globalPosition().toPoint())
        else:
            self._pressed, self._narrows = (job, point), selected

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        before = self._drop() if self._dragged else None
        self._pointer = event.position().toPoint()
        if self._sliding:
            self._slide_to(self._pointer)
        elif self._pressed is not None:
            travelled = (self._pointer - self._pressed[1]).manhattanLength()
            if travelled >= QApplication.startDragDistance():
                self._start_drag(self._pressed[0])
        self._preview_move()
        if self._dragged and (before is None or before != self._drop()):
            self.viewport().update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position().toPoint()
        if self._sliding:
            jobs = self.session.queue_copy.find(job.id for job in self._sliding)
            priority = self.rows.priorities[self._sliding[0].id]
            self.session.actions.set_priority([j for j in jobs if j.end_time is None], priority)
            self._confirmation_timer.start()
        elif self._dragged:
            jobs = self.session.queue_copy.find(job.id for job in self._dragged)
            jobs = [job for job in jobs if job.end_time is None]
            if jobs and (drop := self._drop()) is not None:
                self.session.actions.move(jobs, drop[0])
        elif self._pressed is not None and self._narrows:
            self.choose([self._pressed[0].id])
        self._end_gesture()
        self._forget_confirmed()
        self.setState(self.State.NoState)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (section := self.columnAt(round(event.position().x()))) == Column.PRIORITY:
            self.mousePressEvent(event)
        elif section != Column.READY:  # which may hold a button
            super().mouseDoubleClickEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape and (self._dragged or self._sliding):
            self._end_gesture()
            self._show_true_priorities()
        else:
            super().keyPressEvent(event)

    def _end_gesture(self) -> None:
        self._pressed, self._sliding, self._dragged = None, [], []
        self.rows.dragged_ids = set()
        self._scroll_timer.stop()
        self._preview_move()
        self.viewport().unsetCursor()
        self.viewport().update()

    # The slider. Its row stays where it is until the button is let go.

    def _slide_to(self, point: QPoint) -> None:
        left, width = (
            self.columnViewportPosition(Column.PRIORITY),
            self.columnWidth(Column.PRIORITY),
        )
        priority = paint.priority_at(inside(QRectF(left, 0, width, 20)), point.x())
        priority = min(priority, self.session.rights.ceiling)
        self.rows.priorities.update({job.id: priority for job in self._sliding})
        self.viewport().update()

    def _forget_confirmed(self) -> None:
        if self.rows.priorities and not self._sliding:
            shown = self.rows.priorities
            jobs = self.session.queue_copy.find(shown)
            self.rows.priorities = {j.id: shown[j.id] for j in jobs if j.priority != shown[j.id]}

    def _show_true_priorities(self) -> None:
        if not self._sliding:
            self.rows.priorities = {}
            self.viewport().update()

    # Dragging rows

    def _changeable(self) -> list[JobView]:
        return list(filter(self.session.rights.may_change, self.chosen()))

    def _start_drag(self, pressed: JobView) -> None:
        self._pressed = None
        if not self.session.rights.may_change(pressed):
            self.session.actions.message_posted.emit(self.session.rights.why_not(pressed))
            return
        if not self.table.in_run_order:
            self.cannot_drag.emit()
            return
        self._dragged = self._changeable()
        self.rows.dragged_ids = {job.id for job in self._dragged}
        self.viewport().setCursor(Qt.CursorShape.ClosedHandCursor)
        self._scroll_timer.start()

    def _scroll_at_edge(self) -> None:
        y, bar = self._pointer.y(), self.verticalScrollBar()
        past = min(y - _SCROLL_EDGE, 0) + max(y - self.viewport().height() + _SCROLL_EDGE, 0)
        bar.setValue(bar.value() + past // 2)
        self._preview_move()
        if past:  # the marker is painted over the rows, and does not scroll with them
            self.viewport().update()

    def _preview_move(self) -> None:
        drop = self._drop() if self._dragged else None
        self.session.forecast_model.preview_move(self._dragged, drop[0] if drop else None)

    def _drop(self) -> tuple[DropTarget, int] | None:
        """Where the dragged jobs would go, and the y position of the drop marker."""
        if not 0 <= self._pointer.x() <= self.viewport().width():
            return None
        y = min(max(self._pointer.y(), 0), self.viewport().height() - 1)
        row = self.rowAt(y)
        row = self.table.rowCount() - 1 if row < 0 else row
        top, height = self.rowViewportPosition(row), self.rowHeight(row)
        side: Side = "before" if y < top + height / 2 else "after"
        target = drop_target_at(self.table, row, side, self.rows.dragged_ids)
        return None if target is None else (target, top + height if side == "after" else top)

    def marker_text(self) -> str:
        drop = self._drop() if self._dragged else None
        if drop is None:
            return ""
        priority = drop[0].neighbour.priority
        if priority > (ceiling := self.session.rights.ceiling):
            return tr("Not here: you can give priorities up to {}").format(ceiling)
        changes = any(job.priority != priority for job in self._dragged)
        return joined(
            counted(len(self._dragged), tr("Drop here"), tr("Drop {} jobs here")),
            (tr("priority becomes {}") if changes else tr("priority stays {}")).format(priority),
            self.session.forecast_model.effect(),
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with paint.painting(self.viewport()) as painter:
            if self._dragged and (drop := self._drop()) is not None:
                self._paint_marker(painter, drop[1])
            elif not self._dragged:
                self._paint_drop_hint(painter)

    def _paint_marker(self, painter: QPainter, y: float) -> None:
        width, height = self.viewport().width(), self.viewport().height()
        y = min(max(y, 2), height - 2)
        paint.line(painter, QPointF(4, y), QPointF(width - 4, y), color("warning"), 2.5)
        text, face = self.marker_text(), font(0.95, True)
        pill = QRectF(0, 0, min(paint.width_of(text, face) + 30, width - 8), 24)
        pill.moveCenter(QPointF(width / 2, min(max(y, 12), height - 12)))
        paint.box(painter, pill, 12, color("warning"))
        paint.text(painter, pill, text, "on_accent", face, paint.CENTER)

    def _paint_drop_hint(self, painter: QPainter) -> None:
        last = self.table.rowCount() - 1
        top = self.rowViewportPosition(last) + self.rowHeight(last) + 10
        place = QRectF(1, top, self.viewport().width() - 2, 54)
        if last >= 0 and place.bottom() < self.viewport().height() and self.session.rights.may_add:
            paint.dashed_box(painter, place, 8, color("line"), 1.2)
            text = tr("Drop more files anywhere in this window")
            paint.text(painter, place, text, "muted", align=paint.CENTER)
