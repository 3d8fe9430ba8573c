"""The shape of one bar on the timeline, and the name on it."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from prioq_gui.models.short_names import Neighbours
from prioq_gui.ui.theme import font
from prioq_gui.ui.widgets import paint

_LEAST_THICKNESS, _LEAST_LENGTH = 12, 36  # for a name
_LENGTH_FOR_A_CUT_NAME = 95  # one with no shot or version to keep


class BarShape:
    def __init__(self, rows: list[QRectF], is_thin: bool) -> None:
        """It has a rectangle in each of some neighbouring rows, and may be stepped."""
        self._rows = rows
        self.is_thin = is_thin  # too much so for an edge or a name

    @property
    def middle(self) -> QPointF:
        return self._rows[len(self._rows) // 2].center()

    def contains(self, point: QPointF) -> bool:
        return any(row.contains(point) for row in self._rows)

    def fill(self, painter: QPainter, ink: QColor) -> None:
        for row in self._rows:
            painter.fillRect(row.adjusted(0, 0, -1, 0), ink)

    def draw(self, painter: QPainter, ink: QColor, edge: QPen) -> None:
        rows, first = self._rows, self._rows[0]
        painter.setPen(edge)
        painter.setBrush(ink)
        if all((row.left(), row.right()) == (first.left(), first.right()) for row in rows):
            painter.drawRoundedRect(first.united(rows[-1]), 3, 3)
        else:
            right = [point for row in rows for point in (row.topRight(), row.bottomRight())]
            left = [point for row in rows for point in (row.topLeft(), row.bottomLeft())]
            painter.drawPolygon(QPolygonF(right + left[::-1]))

    def underline(self, painter: QPainter, ink: QColor) -> None:
        last = self._rows[-1]
        painter.fillRect(last.adjusted(0, last.height() - 4, 0, 0), ink)

    def write(self, painter: QPainter, name: str, neighbours: Neighbours, ink: str) -> None:
        """Along its longest way, and not at all if the shot and version do not fit."""
        rows = self._rows
        left, right = max(row.left() for row in rows), min(row.right() for row in rows)
        is_wide = all(row.width() >= _LEAST_THICKNESS for row in rows)
        if (
            is_wide and _LEAST_THICKNESS / 2 < right - left < _LEAST_THICKNESS
        ):  # only its steps pinch
            left = (left + right - _LEAST_THICKNESS) / 2
            right = left + _LEAST_THICKNESS + 0.01
        through_all = QRectF(
            left, rows[0].top(), max(right - left, 0), rows[-1].bottom() - rows[0].top()
        )
        places = [e for e in (through_all, *rows) if min(e.width(), e.height()) >= _LEAST_THICKNESS]
        place = max(places, key=lambda each: max(each.width(), each.height()), default=QRectF())
        thickness, length = sorted((place.width(), place.height()))
        if length < _LEAST_LENGTH:
            return
        face, inner = font(0.85), QRectF(5, 0, length - 8, thickness)
        name = paint.fitted_name(name, face, inner.width(), neighbours)
        if paint.width_of(name, face) > inner.width() and length < _LENGTH_FOR_A_CUT_NAME:
            return
        with paint.smooth(painter):
            is_upright = place.height() > place.width()
            painter.translate(place.bottomLeft() if is_upright else place.topLeft())
            painter.rotate(-90 * is_upright)
            paint.text(painter, inner, name, ink, face, elide=Qt.TextElideMode.ElideMiddle)
