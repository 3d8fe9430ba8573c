"""Paints the rows of a list of jobs: as cards, or as the lines of a compact table."""

from datetime import datetime, timedelta
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QFont, QPainter

from prioq_gui.api.views import JobView
from prioq_gui.models.columns import Column
from prioq_gui.models.formatting import moment, tr
from prioq_gui.models.job_table import Heading, JobTable
from prioq_gui.models.job_text import lateness_text, progress_phrase, review_phrase
from prioq_gui.models.session import Session
from prioq_gui.models.short_names import Neighbours
from prioq_gui.ui.jobs.route_line import paint_route_line
from prioq_gui.ui.theme import color, font, kind_icon
from prioq_gui.ui.widgets import paint

_GAP = 3
_PADDING = 10
_NARROW_NAME = 270  # a card's picture is smaller in less room than this


class Cell(NamedTuple):
    column: Column
    left: int
    width: int


def inside(cell: QRectF) -> QRectF:
    return cell.adjusted(_PADDING, _GAP, -_PADDING, -_GAP)


def button_in(cell: QRectF) -> QRectF:
    height = min(cell.height() - 4, 28)
    top = cell.center().y() - height / 2
    return QRectF(cell.left() + 4, top, cell.width() - 4 - _PADDING, height)


def row_button(job: JobView) -> str:
    """The label of the button that a failed or held job shows for its ready time, or ""."""
    if job.end_time is not None:
        return ""
    if job.missing:
        return tr("Locate…")
    return tr("Retry") if job.state == "failed" else tr("Resume") if job.held else ""


class RowPainter:
    """Paints a whole row in one call, which is far quicker than a delegate's call for each cell."""

    def __init__(self, table: JobTable, session: Session) -> None:
        self._table, self._queue_copy = table, session.queue_copy
        self._thumbnails, self._rights = session.thumbnails, session.rights
        self.is_table = False
        self.priorities: dict[int, int] = {}  # by job, on a slider and not yet confirmed
        self.dragged_ids: set[int] = set()

    def background(self, painter: QPainter, row: QRectF, selected: bool, current: bool) -> None:
        fill = color("selected" if selected else "panel")
        if self.is_table:
            painter.fillRect(row.adjusted(0, 0, 0, -1), fill)
            if current:
                paint.box(painter, row.adjusted(0, 0, 0, -1), 2, fill, color("accent"))
        else:
            edge = color("accent") if selected else color("faint") if current else None
            paint.box(painter, row.adjusted(0, _GAP, 0, -_GAP), 8, fill, edge)

    def job(
        self, painter: QPainter, row: QRectF, cells: list[Cell], job: JobView, names: Neighbours
    ) -> None:
        for column, left, width in cells:
            cell = QRectF(left, row.top(), width, row.height())
            if column == Column.JOB:
                self._name(painter, inside(cell), job, names)
            elif column == Column.PRIORITY:
                self._slider(painter, inside(cell), job)
            elif column == Column.ROUTE:
                paint_route_line(painter, inside(cell), job.stops)
            elif column == Column.PROGRESS:
                self._progress(painter, inside(cell), job)
            elif column == Column.READY:
                self._ready(painter, cell, job)
            elif text := self._table.text(job, column):
                self._plain(painter, cell.adjusted(_PADDING, 0, -2, 0), job, column, text)

    def heading(self, painter: QPainter, row: QRectF, heading: Heading, current: bool) -> None:
        if current:
            paint.box(painter, row.adjusted(0, 0, 0, -1), 4, color("window"), color("accent"))
        paint.arrow(painter, QPointF(row.left() + 17, row.center().y()), heading.is_folded)
        rest, bold = row.adjusted(32, 0, -_PADDING, 0), font(bold=True)
        width = min(paint.width_of(heading.title, bold), rest.width() / 3)
        paint.text(painter, rest.adjusted(0, 0, width - rest.width(), 0), heading.title, face=bold)
        rest.adjust(width + 14, 0, 0, 0)
        for text, ink in heading.totals.counts():
            paint.text(painter, rest, text, ink)
            rest.setLeft(min(rest.left() + paint.width_of(text, font()) + 14, rest.right()))
        if not self._table.finished:
            outlook = heading.totals.outlook()
            if paint.width_of(outlook, font()) <= rest.width():
                paint.text(painter, rest, outlook, "muted", align=paint.RIGHT)

    def _name(self, painter: QPainter, rect: QRectF, job: JobView, names: Neighbours) -> None:
        if self.is_table:
            place = QRectF(rect.left() - 1, rect.center().y() - 8, 16, 16)
            kind_icon(job.kind).paint(painter, place.toRect())
            rect.adjust(22, 0, _PADDING, 0)
            name = paint.fitted_name(job.name, font(), rect.width(), names)
            paint.text(painter, rect, name, elide=Qt.TextElideMode.ElideMiddle)
            return
        width = 42 if rect.width() < _NARROW_NAME else 72
        picture = QRectF(rect.left() - 2, rect.center().y() - 21, width, 42)
        paint.thumbnail(painter, picture, self._thumbnails.of(job), job.kind)
        rect.adjust(width + 10, 0, 0, 0)
        name = paint.fitted_name(job.name, font(1.05, True), rect.width(), names)
        paint.two_lines(painter, rect, name, self._table.about(job))

    def _slider(self, painter: QPainter, rect: QRectF, job: JobView) -> None:
        opacity = painter.opacity()
        if not self._rights.may_change(job):
            painter.setOpacity(opacity / 2)
        priority = self.priorities.get(job.id, job.priority)
        paint.priority_slider(painter, rect, priority, job.id in self.priorities)
        painter.setOpacity(opacity)

    def _progress(self, painter: QPainter, rect: QRectF, job: JobView) -> None:
        text, ink = progress_phrase(job, self._queue_copy)
        if job.end_time is not None:
            paint.text(painter, rect, text, ink)
            return
        middle, bar_ink = rect.center().y(), paint.STATE_COLORS[job.state]
        if (
            not self.is_table
            and job.state == "failed"
            and paint.width_of(text, font()) > rect.width()
        ):
            paint.text_in_two_lines(painter, rect, text, ink)  # the reason matters more than a bar
            return
        if not self.is_table:
            paint.bar(
                painter, QRectF(rect.left(), middle + 6, rect.width(), 6), job.progress, bar_ink
            )
            rect = QRectF(rect.left(), middle - 20, rect.width(), 22)
        elif job.progress or job.state == "running":
            paint.bar(
                painter,
                QRectF(rect.left(), rect.bottom() - 1, rect.width(), 2),
                job.progress,
                bar_ink,
            )
            rect.translate(0, -1)
        if job.warnings and job.problems:
            paint.text(painter, rect, "⚠", "warning", align=paint.RIGHT)
            rect.adjust(0, 0, -16, 0)
        paint.text(painter, rect, text, ink)

    def _ready(self, painter: QPainter, cell: QRectF, job: JobView) -> None:
        is_late = job.late
        if (text := row_button(job)) and self._rights.may_change(job):
            edge = color("bad" if is_late else "line")
            paint.box(painter, button_in(cell), 5, color("control"), edge)
            paint.text(painter, button_in(cell), text, align=paint.CENTER)
            return
        rect, when = cell.adjusted(_PADDING, 0, 0, 0), job.end_time or job.ready_time
        span = job.ready_range(datetime.now().astimezone()) if job.ready_time else None
        text, ink = f"{'~' if span else ''}{moment(when)}" if when else "", "text"
        below, face = "", font(0.92 if self.is_table else 0.85)
        if is_late:
            below, ink, face = lateness_text(job), "bad", QFont(face)
            face.setUnderline(job.end_time is None and self._rights.may_change(job))
        elif span is not None and span[1] - span[0] < timedelta(days=1):
            below = "\u2013".join(f"{time.astimezone():%H:%M}" for time in span)
        elif span is not None:
            below = tr("a rough guess")
        if is_late and (not text or (self.is_table and job.end_time is None)):
            paint.text(painter, rect, below, ink, face)
        elif below and not self.is_table:
            paint.text(painter, rect.translated(0, -9), text, ink)
            paint.text(painter, rect.translated(0, 9), below, ink if is_late else "muted", face)
        elif text:
            paint.text(painter, rect, text, ink)

    def _plain(
        self, painter: QPainter, rect: QRectF, job: JobView, column: Column, text: str
    ) -> None:
        ink = "muted"
        if column == Column.PROJECT:  # in the colour that the timeline gives it
            tint = color(paint.project_ink(self._queue_copy.projects.get(job.project, 0)))
            paint.box(painter, QRectF(rect.left(), rect.center().y() - 4, 8, 8), 2, tint)
            rect.adjust(13, 0, 0, 0)
        elif column == Column.REVIEW:
            ink = review_phrase(job).ink
        elif column == Column.DUE and job.late:
            ink = "bad"
        paint.text(painter, rect, text, ink)
