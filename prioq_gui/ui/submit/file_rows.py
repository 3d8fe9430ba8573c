"""How the submit sheet's files look: lines of a tree, or cards if no folder was dropped."""

from collections.abc import Sequence
from itertools import pairwise

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter

from prioq_gui.models.drop_captions import aside_word, describe_entry
from prioq_gui.models.file_tree import Node
from prioq_gui.models.formatting import tr
from prioq_gui.models.submission_entry import SubmissionEntry
from prioq_gui.ui.theme import color, font, kind_icon
from prioq_gui.ui.widgets import paint

_INDENT = 16
_DEEPEST_INDENT = 8
_ARROW_WIDTH = 16
_TICK_WIDTH = 24


def arrow_place(rect: QRectF, node: Node) -> QRectF:
    left = rect.left() + _INDENT * min(node.depth, _DEEPEST_INDENT)
    return QRectF(left, rect.top(), _ARROW_WIDTH, rect.height())


def tick_place(rect: QRectF, node: Node, is_tree: bool) -> QRectF:
    left = arrow_place(rect, node).right() if is_tree else rect.left() - 2
    return QRectF(left, rect.top(), _TICK_WIDTH, rect.height())


def draw_line(painter: QPainter, rect: QRectF, node: Node) -> None:
    tick, ticked, entry = tick_place(rect, node, True), node.ticked, node.entry
    _draw_tick(painter, tick.center(), ticked, len(node.entries))
    rest = QRectF(QPointF(tick.right() + 3, rect.top()), rect.bottomRight())
    if entry is None:
        paint.arrow(painter, arrow_place(rect, node).center(), node.folded)
        icon = QRectF(rest.left(), rest.center().y() - 9, 18, 18)
        kind_icon("folder").paint(painter, icon.toRect())
        rest.setLeft(icon.right() + 5)
        note = tr("{} of {}").format(f"{ticked:,}", f"{len(node.entries):,}")
    elif ticked:
        _draw_state(painter, rect, entry)
        rest.setRight(rest.right() - 20)
        note = tr("{} jobs").format(entry.jobs) if entry.jobs > 1 else ""
    else:
        note = aside_word(entry)
    if note:
        paint.text(painter, rest, note, "muted", font(0.92), paint.RIGHT)
        rest.setRight(rest.right() - paint.width_of(note, font(0.92)) - 10)
    name = _shortened(node, font(), rest.width())
    paint.text(
        painter, rest, name, "text" if ticked else "muted", elide=Qt.TextElideMode.ElideMiddle
    )


def draw_card(painter: QPainter, rect: QRectF, node: Node) -> None:
    entry, tick = node.entries[0], tick_place(rect, node, False)
    _draw_tick(painter, tick.center(), entry.ticked, 1)
    picture = QRectF(tick.right() + 4, rect.center().y() - 19, 64, 38)
    painter.setOpacity(1 if entry.ticked else 0.55)
    paint.thumbnail(painter, picture, entry.picture, entry.draft.kind if entry.draft else "")
    problem = entry.error or next(iter(entry.warnings), "") if entry.ticked else ""
    ink = "muted" if not problem else "bad" if entry.error else "warning"
    text = QRectF(picture.right() + 10, rect.top(), 0, rect.height())
    text.setRight(rect.right() - 20)
    name = _shortened(node, font(1.05, True), text.width())
    paint.two_lines(painter, text, name, problem or describe_entry(entry), ink)
    if entry.ticked:
        _draw_state(painter, rect, entry)


def _shortened(node: Node, face: QFont, width: float) -> str:
    """A name that is too long loses as much as it must of the start that its neighbours share."""
    name = node.entry.name if node.entry else node.name
    if paint.width_of(name, face) <= width or not node.shared:
        return name
    cuts = [at + 1 for at, sign in enumerate(name[: node.shared]) if sign in "._ -"]
    shorter = [f"…{name[cut:]}" for cut in cuts] or [name]
    return next((each for each in shorter if paint.width_of(each, face) <= width), shorter[-1])


def _draw_state(painter: QPainter, rect: QRectF, entry: SubmissionEntry) -> None:
    if entry.ready and entry.warnings:
        paint.text(painter, rect, "⚠", "warning", align=paint.RIGHT)
    else:
        state = "queued" if entry.drafting else "failed" if entry.error else "done"
        paint.state_mark(painter, QPointF(rect.right() - 7, rect.center().y()), 7, state)


def _draw_tick(painter: QPainter, center: QPointF, ticked: int, of: int) -> None:
    square = QRectF(round(center.x()) - 8, round(center.y()) - 8, 16, 16)
    if not ticked:
        paint.box(painter, square, 4, color("field"), color("faint"))
        return
    paint.box(painter, square, 4, color("accent"))
    points = [(-4, 0.4), (-1.2, 3.2), (4, -2.8)] if ticked == of else [(-3.5, 0), (3.5, 0)]
    _draw_strokes(painter, square.center(), points, "on_accent")


def _draw_strokes(
    painter: QPainter, center: QPointF, points: Sequence[tuple[float, float]], ink: str
) -> None:
    for start, end in pairwise(center + QPointF(*point) for point in points):
        paint.line(painter, start, end, color(ink), 1.7)
