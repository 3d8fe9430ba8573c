"""The shapes that rows, the route map and sheets share."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QImage, QPainter, QPainterPath, QPen
from PySide6.QtWidgets import QWidget

from prioq_gui.models.short_names import NO_NEIGHBOURS, Neighbours
from prioq_gui.ui.theme import color, font, kind_icon

LEFT = Qt.AlignmentFlag.AlignLeft
RIGHT = Qt.AlignmentFlag.AlignRight
CENTER = Qt.AlignmentFlag.AlignHCenter
_ON_ONE_LINE = {each: each | Qt.AlignmentFlag.AlignVCenter for each in (LEFT, RIGHT, CENTER)}
_SMOOTH = QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
TOP_PRIORITY = 10
URGENT = 8
_TINTS = 6  # job_0 and so on, in the theme

STATE_COLORS = {
    "queued": "faint",
    "held": "warning",
    "running": "accent",
    "done": "good",
    "failed": "bad",
    "cancelled": "faint",
}
# Each state's symbol, as strokes on a circle of radius 1, so that colour is not the only cue.
_MARKS = {
    "done": [(-0.42, 0.02, -0.12, 0.32), (-0.12, 0.32, 0.42, -0.28)],
    "failed": [(-0.33, -0.33, 0.33, 0.33), (-0.33, 0.33, 0.33, -0.33)],
    "held": [(-0.22, -0.34, -0.22, 0.34), (0.22, -0.34, 0.22, 0.34)],
    "cancelled": [(-0.38, 0.0, 0.38, 0.0)],
}


@contextmanager
def painting(widget: QWidget) -> Iterator[QPainter]:
    with QPainter(widget) as painter, smooth(painter):
        yield painter


@contextmanager
def smooth(painter: QPainter) -> Iterator[None]:
    painter.save()
    painter.setRenderHints(_SMOOTH)
    try:
        yield
    finally:
        painter.restore()


def box(
    painter: QPainter, rect: QRectF, radius: float, fill: QColor, edge: QColor | None = None
) -> None:
    painter.setPen(Qt.PenStyle.NoPen if edge is None else QPen(edge, 1))
    painter.setBrush(fill)
    inner = rect if edge is None else rect.adjusted(0.5, 0.5, -0.5, -0.5)
    painter.drawRoundedRect(inner, radius, radius)


def dashed_box(painter: QPainter, rect: QRectF, radius: float, edge: QColor, width: float) -> None:
    painter.setPen(QPen(edge, width, Qt.PenStyle.DashLine))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(rect, radius, radius)


def line(painter: QPainter, start: QPointF, end: QPointF, ink: QColor, width: float) -> None:
    painter.setPen(QPen(ink, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.RoundCap))
    painter.drawLine(start, end)


def text(
    painter: QPainter,
    rect: QRectF,
    text: str,
    ink: str = "text",
    face: QFont | None = None,
    align: Qt.AlignmentFlag = LEFT,
    elide: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> None:
    """Draw one line of text, elided to fit. To be elided in the middle, it is taken for a name."""
    face = face or font()
    painter.setFont(face)
    painter.setPen(color(ink))
    text = " ".join(text.splitlines())
    if elide == Qt.TextElideMode.ElideMiddle:
        text = fitted_name(text, face, rect.width())
    fitting = QFontMetricsF(face).elidedText(text, elide, rect.width())
    painter.drawText(rect, _ON_ONE_LINE[align], fitting)


def text_in_two_lines(painter: QPainter, rect: QRectF, sentence: str, ink: str) -> None:
    words, face = sentence.split(), font()
    count = 1
    while count < len(words) and width_of(" ".join(words[: count + 1]), face) <= rect.width():
        count += 1
    half = QFontMetricsF(face).height() / 2 + 1
    text(painter, rect.translated(0, -half), " ".join(words[:count]), ink)
    text(painter, rect.translated(0, half), " ".join(words[count:]), ink)


def fitted_name(
    name: str, face: QFont, width: float, neighbours: Neighbours = NO_NEIGHBOURS
) -> str:
    """The fullest form of the name that fits, or else the shortest, which may be too wide."""
    return _fitted_name(name, face, round(width), neighbours)


@lru_cache(maxsize=1024)
def _fitted_name(name: str, face: QFont, width: int, neighbours: Neighbours) -> str:
    if width_of(name, face) < width:
        return name
    forms = neighbours.shorter_forms(name)
    return next((form for form in forms if width_of(form, face) < width), forms[-1])


def width_of(text: str, face: QFont) -> float:
    return QFontMetricsF(face).horizontalAdvance(text) + 1


def two_lines(painter: QPainter, rect: QRectF, title: str, below: str, ink: str = "muted") -> None:
    """Draw a name over a smaller line."""
    height = QFontMetricsF(font(1.05)).height() + 3
    upper = QRectF(rect.left(), rect.center().y() - height, rect.width(), height)
    text(painter, upper, title, face=font(1.05, True), elide=Qt.TextElideMode.ElideMiddle)
    text(painter, upper.translated(0, height), below, ink, font(0.92))


def bar(painter: QPainter, rect: QRectF, fraction: float, ink: str) -> None:
    radius = rect.height() / 2
    box(painter, rect, radius, color("line"))
    if fraction > 0:
        filled = QRectF(rect)
        filled.setWidth(max(rect.width() * min(fraction, 1), rect.height()))
        box(painter, filled, radius, color(ink))


def state_mark(painter: QPainter, center: QPointF, radius: float, state: str) -> None:
    ink, stroke = color(STATE_COLORS[state]), max(radius / 4.2, 1.5)
    hollow = state in ("queued", "running")
    painter.setPen(QPen(ink, stroke))
    painter.setBrush(color("panel") if hollow else ink)
    inner = radius - stroke / 2
    if state == "failed":
        square = QRectF(center.x() - inner, center.y() - inner, 2 * inner, 2 * inner)
        painter.drawRoundedRect(square, radius / 4, radius / 4)
    else:
        painter.drawEllipse(center, inner, inner)
    if state == "running":
        painter.setBrush(ink)
        painter.drawEllipse(center, radius * 0.36, radius * 0.36)
    for x1, y1, x2, y2 in _MARKS.get(state, ()):
        start, end = center + QPointF(x1, y1) * radius, center + QPointF(x2, y2) * radius
        line(painter, start, end, color("panel"), stroke)


def picture(painter: QPainter, rect: QRectF, image: QImage, radius: float) -> None:
    """Draw an image that fills the rectangle, cropping what does not fit."""
    outline = QPainterPath()
    outline.addRoundedRect(rect, radius, radius)
    scale = min(image.width() / rect.width(), image.height() / rect.height())
    part = QRectF(0, 0, rect.width() * scale, rect.height() * scale)
    part.moveCenter(QRectF(image.rect()).center())
    with smooth(painter):
        painter.setClipPath(outline, Qt.ClipOperation.IntersectClip)
        painter.drawImage(rect, image, part)


def thumbnail(painter: QPainter, rect: QRectF, image: QImage, kind: str) -> None:
    if not image.isNull():
        picture(painter, rect, image, 5)
        return
    box(painter, rect, 5, color("control"))
    place = QRect(0, 0, 24, 24)
    place.moveCenter(rect.center().toPoint())
    kind_icon(kind).paint(painter, place)


def slider_track(rect: QRectF) -> QRectF:
    """Where the knob travels, in a rectangle that also holds the number."""
    return QRectF(rect.left() + 8, rect.center().y() - 2, rect.width() - 44, 4)


def priority_at(rect: QRectF, x: float) -> int:
    track = slider_track(rect)
    return min(max(round((x - track.left()) / track.width() * TOP_PRIORITY), 0), TOP_PRIORITY)


def priority_slider(painter: QPainter, rect: QRectF, priority: int, lit: bool = False) -> None:
    track, fraction = slider_track(rect), priority / TOP_PRIORITY
    bar(painter, track, fraction, "warning" if priority >= URGENT else "muted")
    painter.setPen(QPen(color("accent"), 2) if lit else QPen(color("faint"), 1))
    painter.setBrush(color("knob"))
    knob = QPointF(track.left() + track.width() * fraction, track.center().y())
    is_small = rect.height() < 24
    painter.drawEllipse(knob, *((5, 5) if is_small else (7, 7)))
    number = QRectF(rect.right() - 26, rect.top(), 26, rect.height())
    text(
        painter, number, str(priority), face=font() if is_small else font(1.05, True), align=CENTER
    )


def arrow(painter: QPainter, center: QPointF, folded: bool, ink: str = "muted") -> None:
    """Points down, or to the right if what it belongs to is folded."""
    first, tip, last = ((-2, -4), (2, 0), (-2, 4)) if folded else ((-4, -2), (0, 2), (4, -2))
    for end in (first, last):
        line(painter, center + QPointF(*end), center + QPointF(*tip), color(ink), 1.7)


def project_ink(number: int) -> str:
    return f"job_{number % _TINTS}"
