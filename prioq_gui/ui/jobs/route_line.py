"""A job's stops as a small line, for its row."""

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from prioq_gui.api.views import StopView
from prioq_gui.models.forks import Forks, forks_of
from prioq_gui.ui.jobs.fork_lines import paint_forks
from prioq_gui.ui.theme import color
from prioq_gui.ui.widgets import paint

_STOP_SPACING = 32
_MOST_LINES = 5
_CLOSEST_STOPS = _CLOSEST_LINES = 11


def paint_route_line(painter: QPainter, rect: QRectF, stops: list[StopView]) -> None:
    room = int((rect.width() - 14) // _CLOSEST_STOPS) + 1
    lines = min(rect.height() // _CLOSEST_LINES, _MOST_LINES)
    if (forks := forks_of(stops)) and forks.columns <= room and forks.lines <= lines:
        _forked_line(painter, rect, stops, forks)
        return
    if len(stops) > room:  # show those around the one it has reached
        reached = sum(stop.state == "done" for stop in stops)
        first = min(max(reached - room // 2, 0), len(stops) - room)
        stops = stops[first : first + room]
    step = min(_STOP_SPACING, (rect.width() - 14) / max(len(stops) - 1, 1))
    points = [QPointF(rect.left() + 7 + at * step, rect.center().y()) for at in range(len(stops))]
    for stop, start, end in zip(stops, points, points[1:], strict=False):
        paint.line(painter, start, end, color("good" if stop.state == "done" else "line"), 3)
    for stop, point in zip(stops, points, strict=True):
        paint.state_mark(painter, point, min(7, step / 2 - 0.5, rect.height() / 3.4), stop.state)


def _forked_line(painter: QPainter, rect: QRectF, stops: list[StopView], forks: Forks) -> None:
    step = min(_STOP_SPACING, (rect.width() - 14) / (forks.columns - 1))
    gap = min(15, (rect.height() - 6) / forks.lines)
    top = rect.center().y() - gap * (forks.lines - 1) / 2

    def point_of(index: int) -> QPointF:
        across, down = forks.places[index]
        return QPointF(rect.left() + 7 + across * step, top + down * gap)

    paint_forks(painter, forks, stops, point_of, step, 2)
    for index, stop in enumerate(stops):
        paint.state_mark(
            painter, point_of(index), min(6, gap / 2 - 0.5, step / 2 - 0.5), stop.state
        )
