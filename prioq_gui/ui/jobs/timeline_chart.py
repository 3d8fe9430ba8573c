"""The timeline's chart: what it shows, and what the mouse and the keys do there."""

from datetime import timedelta

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QNativeGestureEvent,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from prioq_gui.api.views import Forecast
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.job_text import lateness_sentence
from prioq_gui.models.session import Session
from prioq_gui.models.timeline import LEAST_SECONDS, TimeRange
from prioq_gui.ui.jobs.timeline_drawing import TimelineDrawing, height_for
from prioq_gui.ui.theme import color
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import announce, tip

_ZOOM_STEP = 1.6
_WHEEL_STEP = 120
_JOBS_NAMED = 12


class TimelineChart(QWidget):
    job_chosen = Signal(int)
    remedies_wanted = Signal(object, QPoint)
    zoomed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._forecast: Forecast | None = None
        self._drawing: TimelineDrawing | None = None
        self._slots, self._is_short = 0, False
        self._grabbed: tuple[float, float] | None = None  # the pointer's x, and the range's start
        self._is_panning = False
        self.range = TimeRange()
        self.setAccessibleName(tr("Timeline"))
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMouseTracking(True)
        self._fit_height()
        session.view_choices.changed.connect(self._redraw)

    def show_forecast(self, forecast: Forecast | None, keep_scale: bool) -> None:
        """Draw a forecast. `keep_scale` holds the height in a drag, so that rows stay put."""
        self._forecast = forecast
        if forecast is not None and forecast.bookings:
            end = max(each.end for each in forecast.bookings)
            work = max((end - forecast.time).total_seconds(), LEAST_SECONDS)
            jobs = self._session.queue_copy.find(forecast.jobs)
            dues = ((job.due - forecast.time).total_seconds() for job in jobs if job.due)
            whole = max([work, *(due for due in dues if due < 2 * work)]) * 1.03
            self.range.set_whole(max(whole, self.range.whole) if keep_scale else whole)
            if not keep_scale:
                self._slots = len({(each.machine, each.slot) for each in forecast.bookings})
                self._fit_height()
        self._redraw()

    def set_short(self, is_short: bool) -> None:
        """In a low window, the list needs the room more."""
        self._is_short = is_short
        self._fit_height()

    def _fit_height(self) -> None:
        self.setFixedHeight(height_for(self._slots, self._is_short))

    @property
    def drawing(self) -> TimelineDrawing | None:
        if self._drawing is None and self._forecast is not None and self._forecast.bookings:
            place = QRectF(self.rect())
            self._drawing = TimelineDrawing(self._session, self._forecast, self.range, place)
        return self._drawing

    def _redraw(self) -> None:
        self._drawing = None
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        whole = QRectF(self.rect())
        with paint.painting(self) as painter:
            if self.drawing is not None:
                self.drawing.draw(painter, self._session.selected_job.job_id)
            elif self._forecast is not None:
                paint.text(
                    painter, whole, tr("Nothing is due to run."), "muted", align=paint.CENTER
                )
            if self.hasFocus():
                paint.dashed_box(painter, whole.adjusted(1, 1, -1, -1), 4, color("accent"), 1)

    # Zooming

    def zoom_in(self) -> None:
        self._zoom_on_selected(_ZOOM_STEP)

    def zoom_out(self) -> None:
        self._zoom_on_selected(1 / _ZOOM_STEP)

    def show_all(self) -> None:
        self._zoom_on_selected(self.range.length / self.range.whole)

    def _zoom_on_selected(self, factor: float) -> None:
        """The selected job stays where it is, or else the left edge does."""
        shown = self.drawing.bars if self.drawing else []
        selected = self._session.selected_job.job_id
        self._zoom(factor, next((e.middle.x() for e, bar in shown if bar.job == selected), 0))
        self._announce_range()

    def _zoom(self, factor: float, x: float) -> None:
        if self.drawing is not None:
            self.range.zoom(factor, self.drawing.fraction_at(x))
            self._redraw()
            self.zoomed.emit()

    def _pan_to(self, start: float) -> None:
        self.range.show(start, self.range.length)
        self._redraw()

    def _announce_range(self) -> None:
        announce(self, self._span_text(self.range.start, self.range.start + self.range.length))

    def _span_text(self, *seconds: float) -> str:
        if self._forecast is None:
            return ""
        times = (self._forecast.time + timedelta(seconds=each) for each in seconds)
        return tr("{} to {}").format(*map(moment, times))

    def wheelEvent(self, event: QWheelEvent) -> None:
        across, down = event.angleDelta().x() / _WHEEL_STEP, event.angleDelta().y() / _WHEEL_STEP
        if abs(across) > abs(down) or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._pan_to(self.range.start - (across or down) * self.range.length / 8)
        else:
            self._zoom(_ZOOM_STEP ** (down / 2), event.position().x())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        start, step = self.range.start, self.range.length / 4
        goals = {
            Qt.Key.Key_Left.value: start - step,
            Qt.Key.Key_Right.value: start + step,
            Qt.Key.Key_Home.value: 0,
            Qt.Key.Key_End.value: self.range.whole,
        }
        zooms = {"+": self.zoom_in, "=": self.zoom_in, "-": self.zoom_out, "0": self.show_all}
        if event.key() in goals:
            self._pan_to(goals[event.key()])
            self._announce_range()
        elif event.text() in zooms:
            zooms[event.text()]()
        else:
            super().keyPressEvent(event)

    # Pointing

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._grabbed, self._is_panning = (event.position().x(), self.range.start), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if (drawing := self.drawing) is None:
            return
        if self._grabbed is not None and self.range.is_zoomed:
            moved = event.position().x() - self._grabbed[0]
            self._is_panning |= abs(moved) >= QApplication.startDragDistance()
            if self._is_panning:
                self._pan_to(self._grabbed[1] - moved * drawing.seconds_per_pixel)
        elif drawing.late_jobs_at(event.position()):
            self.setCursor(Qt.CursorShape.PointingHandCursor)
        else:
            self.unsetCursor()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._grabbed, point = None, event.position()
        if self.drawing is None or self._is_panning:
            return
        if late := self.drawing.late_jobs_at(point):
            self.remedies_wanted.emit(late, event.globalPosition().toPoint())
        elif (bar := self.drawing.bar_at(point)) is not None:
            self.job_chosen.emit(bar.job)

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._redraw()
        elif isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:
                self._zoom(max(1 + event.value(), 0.1), event.position().x())
        elif isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip:
            QToolTip.showText(event.globalPos(), tip(self.explain(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def explain(self, point: QPointF) -> str:
        if self.drawing is None:
            return ""
        if (label := self.drawing.label_at(point)) is not None:
            jobs, line = label.mark.jobs, tr("{} is due {}")
            lines = [
                line.format(job.name, moment(job.due)) for job in jobs[:_JOBS_NAMED] if job.due
            ]
            more = len(jobs) - _JOBS_NAMED
            return "\n".join(lines + [tr("And {} more.").format(more)] * (more > 0))
        bar = self.drawing.bar_at(point)
        if bar is None or (job := self._session.queue_copy.jobs.get(bar.job)) is None:
            return ""
        stops = ", ".join(bar.stops) if len(job.stops) > 1 else ""
        when = joined(stops, self._span_text(bar.start, bar.end), bar.machine)
        about = self._session.queue.about(job)
        return "\n".join(filter(None, (job.name, about, when, lateness_sentence(job))))
