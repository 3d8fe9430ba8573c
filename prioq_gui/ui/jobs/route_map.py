"""A job's stops as a transit line, with the bus where the work has got to."""

import math
from itertools import pairwise

from PySide6.QtCore import (
    QEasingCurve,
    QEvent,
    QPoint,
    QPointF,
    QRect,
    QRectF,
    QSize,
    Qt,
    QVariantAnimation,
    Signal,
)
from PySide6.QtGui import (
    QHelpEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
)
from PySide6.QtWidgets import QToolTip, QWidget

from prioq_gui.api.views import JobDetail
from prioq_gui.models.forks import START, Forks, forks_of
from prioq_gui.models.formatting import tr
from prioq_gui.models.route_captions import bus_caption, current_stop, stop_caption
from prioq_gui.ui.jobs.fork_lines import paint_forks
from prioq_gui.ui.theme import color, font, icon
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import tip

_LEAST_STOP_WIDTH = 92
_ROW_HEIGHT = 100
_LINE_Y = 48
_RADIUS = 11
_BUS = 46
_BRANCH_HEIGHT, _FIRST_BRANCH_Y, _SMALL_BUS = 66, 26, 28


class RouteMap(QWidget):
    """Draws a job's stops along a line. A long route continues on further rows.

    One that branches has a line for each branch, and a small bus at each stop that is at work.
    """

    stop_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._job: JobDetail | None = None
        self._chosen = 0
        self._forks: Forks | None = None
        self._bus = 0.0  # 1.5 is halfway from the second stop to the third
        self._bus_animation = QVariantAnimation(self, duration=600)
        self._bus_animation.setEasingCurve(QEasingCurve.Type.InOutQuad)
        self._bus_animation.valueChanged.connect(self._move_bus)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAccessibleName(tr("Route map"))

    def show_job(self, job: JobDetail, chosen: int) -> None:
        same = self._job is not None and self._job.id == job.id
        self._job, self._chosen, self._forks = job, chosen, forks_of(job.stops)
        at = current_stop(job)
        # The bus halts short of the next stop until the work has really reached it.
        end = self._count() - 1.0
        goal = end if job.state == "done" else min(at + 0.85 * job.stops[at].progress, end)
        if not same or not self.isVisible():
            self._bus_animation.stop()
            self._bus = goal
        elif goal != self._bus and goal != self._bus_animation.endValue():
            self._bus_animation.stop()
            start = self._bus
            self._bus_animation.setKeyValues([(0.0, start), (1.0, goal)])
            self._bus_animation.start()
        self.setAccessibleDescription("; ".join(map(self._describe, range(len(job.stops)))))
        self._fit()
        self.update()

    def stop_point(self, index: int) -> QPointF:
        if self._forks is not None:
            column, line = self._forks.places[index]
            return QPointF(self._cell() * (column + 0.5), _FIRST_BRANCH_Y + line * _BRANCH_HEIGHT)
        across = self._across()
        down, along = divmod(index, across)
        along = across - 1 - along if down % 2 else along
        return QPointF(self._cell() * (along + 0.5) + self._inset(), down * _ROW_HEIGHT + _LINE_Y)

    def _count(self) -> int:
        """The number of points on the line. A route of one stop gets an extra end point."""
        return max(len(self._job.stops) if self._job else 0, 2)

    def _row_count(self) -> int:
        return math.ceil(self._count() / max((self.width() - 16) // _LEAST_STOP_WIDTH, 2))

    def _across(self) -> int:
        return math.ceil(self._count() / self._row_count())

    def _inset(self) -> float:
        return 8.0 if self._row_count() > 1 else 0.0

    def _cell(self) -> float:
        if self._forks is not None:
            return self.width() / self._forks.columns
        return (self.width() - 2 * self._inset()) / self._across()

    def _fit(self) -> None:
        if self._forks is not None:
            self.setFixedHeight(_FIRST_BRANCH_Y + self._forks.lines * _BRANCH_HEIGHT - 10)
        else:
            self.setFixedHeight(self._row_count() * _ROW_HEIGHT + 2)

    def _describe(self, index: int) -> str:
        assert self._job is not None
        return f"{self._job.stops[index].name}: {stop_caption(self._job, index)}"

    def _move_bus(self, position: float) -> None:
        self._bus = position
        self.update()

    def _legs(self) -> list[QPainterPath]:
        legs = []
        for start, end in pairwise(map(self.stop_point, range(self._count()))):
            leg = QPainterPath(start)
            if start.y() != end.y():  # round the end of the row, clear of the names
                way = 1 if start.x() > self.width() / 2 else -1
                edge, bend = (self.width() - 3.0 if way > 0 else 3.0), 18
                leg.lineTo(edge - way * bend, start.y())
                leg.quadTo(edge, start.y(), edge, start.y() + bend)
                leg.lineTo(edge, end.y() - bend)
                leg.quadTo(edge, end.y(), edge - way * bend, end.y())
            leg.lineTo(end)
            legs.append(leg)
        return legs

    def paintEvent(self, event: QPaintEvent) -> None:
        job = self._job
        if job is None:
            return
        with paint.painting(self) as painter:
            if self._forks is not None:
                self._paint_branches(painter, job, self._forks)
                return
            legs = self._legs()
            for index, leg in enumerate(legs):
                painter.strokePath(leg, QPen(color("line"), 6))
                travelled = min(self._bus - index, 1.0)
                if travelled > 0:
                    pen = QPen(color(paint.STATE_COLORS[job.stops[index].state]), 6)
                    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
                    pen.setDashPattern([leg.length() * travelled / 6, leg.length()])
                    painter.strokePath(leg, pen)
            if len(job.stops) == 1:
                ink = "good" if job.state == "done" else "line"
                self._paint_terminus(painter, self.stop_point(1), tr("Ready"), ink)
            for index in range(len(job.stops)):
                self._paint_stop(painter, job, index)
            self._paint_bus(painter, job, legs)

    def _paint_branches(self, painter: QPainter, job: JobDetail, forks: Forks) -> None:
        paint_forks(painter, forks, job.stops, self.stop_point, self._cell(), 6)
        if START in forks.places:
            self._paint_terminus(painter, self.stop_point(START), tr("Source"), "good")
        for index, stop in enumerate(job.stops):
            self._paint_stop(painter, job, index)
            if stop.state == "running":
                corner = self.stop_point(index).toPoint() - QPoint(
                    _RADIUS + _SMALL_BUS + 2, _SMALL_BUS
                )
                icon("bus").paint(painter, QRect(corner, QSize(_SMALL_BUS, _SMALL_BUS)))

    def _paint_stop(self, painter: QPainter, job: JobDetail, index: int) -> None:
        stop, point = job.stops[index], self.stop_point(index)
        width = self._cell() - (6 if self._forks is None else 12)
        name = QRectF(point.x() - width / 2, point.y() + _RADIUS + 5, width, 19)
        face = font(1.0, True)
        if index == self._chosen and len(job.stops) > 1:
            pill = QRectF(0, 0, min(paint.width_of(stop.name, face) + 16, width), name.height())
            pill.moveCenter(name.center())
            edge = color("accent") if self.hasFocus() else None
            paint.box(painter, pill, 9, color("control"), edge)
        paint.state_mark(painter, point, _RADIUS, stop.state)
        paint.text(painter, name, stop.name, face=face, align=paint.CENTER)
        ink = {"failed": "bad", "held": "warning"}.get(stop.state, "muted")
        caption = stop_caption(job, index)
        paint.text(painter, name.translated(0, 18), caption, ink, font(0.88), paint.CENTER)

    def _paint_terminus(self, painter: QPainter, point: QPointF, text: str, ink: str) -> None:
        reach = QPointF(0, _RADIUS - 3)
        paint.line(painter, point - reach, point + reach, color(ink), 6)
        name = QRectF(point.x() - 50, point.y() + _RADIUS + 5, 100, 19)
        paint.text(painter, name, text, "muted", align=paint.CENTER)

    def _paint_bus(self, painter: QPainter, job: JobDetail, legs: list[QPainterPath]) -> None:
        at = min(int(self._bus), len(legs))
        point = self.stop_point(at)
        if at < len(legs):
            point = legs[at].pointAtPercent(
                legs[at].percentAtLength(legs[at].length() * (self._bus - at))
            )
        nearest = min(abs(point.x() - self.stop_point(i).x()) for i in range(self._count()))
        lift = 3 + (_RADIUS - 3) * min(max((34 - nearest) / 10, 0), 1)  # up and over a stop
        x = min(max(point.x(), _BUS / 2), self.width() - _BUS / 2)
        leftwards = round((point.y() - _LINE_Y) / _ROW_HEIGHT) % 2
        with paint.smooth(painter):
            painter.translate(x, point.y() - lift)
            painter.scale(-1 if leftwards else 1, 1)
            painter.setOpacity(0.45 if job.state == "cancelled" else 1)
            icon("bus").paint(painter, QRect(-_BUS // 2, -_BUS + 1, _BUS, _BUS))
        on_the_right = x < self.width() / 2
        left = x + _BUS / 2 + 5 if on_the_right else 12
        right = self.width() - 12 if on_the_right else x - _BUS / 2 - 5
        place = QRectF(left, point.y() - 36, right - left, 20)
        ink = {"failed": "bad", "done": "good", "running": "warning"}.get(job.state, "muted")
        align = paint.LEFT if on_the_right else paint.RIGHT
        paint.text(painter, place, bus_caption(job), ink, font(0.9), align)

    def _stop_near(self, point: QPointF) -> int:
        return min(
            range(len(self._job.stops) if self._job else 1),
            key=lambda at: (self.stop_point(at) - point).manhattanLength(),
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.stop_chosen.emit(self._stop_near(event.position()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        step = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}.get(event.key())
        if step is None or self._job is None:
            super().keyPressEvent(event)
        else:
            self.stop_chosen.emit(min(max(self._chosen + step, 0), len(self._job.stops) - 1))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit()
        elif isinstance(event, QHelpEvent) and self._job is not None:
            text = self._describe(self._stop_near(QPointF(event.pos())))
            QToolTip.showText(event.globalPos(), tip(text), self)
            return True
        return super().event(event)
