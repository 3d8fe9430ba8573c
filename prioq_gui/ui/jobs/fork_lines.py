"""The lines of a route that forks and joins."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPen

from prioq_gui.api.views import StopView
from prioq_gui.models.forks import START, Forks
from prioq_gui.ui.theme import color


def paint_forks(
    painter: QPainter,
    forks: Forks,
    stops: list[StopView],
    point_of: Callable[[int], QPointF],
    column_width: float,
    thickness: float,
) -> None:
    """A line changes level halfway between two columns, clear of the names."""

    def is_travelled(leg: tuple[int, int]) -> bool:
        start, end = leg
        return (
            stops[end].state not in ("queued", "held")
            if start == START
            else stops[start].state == "done"
        )

    for start, end in sorted(forks.legs, key=is_travelled):
        here, there = point_of(start), point_of(end)
        is_fork = there.y() > here.y()
        turn = here.x() + column_width / 2 if is_fork else there.x() - column_width / 2
        bend = min(abs(there.y() - here.y()) / 2, column_width / 4, 14)
        down = bend if is_fork else -bend
        leg = QPainterPath(here)
        leg.lineTo(turn - bend, here.y())
        leg.quadTo(turn, here.y(), turn, here.y() + down)
        leg.lineTo(turn, there.y() - down)
        leg.quadTo(turn, there.y(), turn + bend, there.y())
        leg.lineTo(there)
        pen = QPen(color("good" if is_travelled((start, end)) else "line"), thickness)
        pen.setCapStyle(Qt.PenCapStyle.RoundCap)
        painter.strokePath(leg, pen)
