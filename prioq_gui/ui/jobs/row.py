"""Paints a job's row, one cell at a time."""

import os
from datetime import datetime, timedelta

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QFont, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from prioq_gui.api.views import JobView, StopView
from prioq_gui.models.arrangement import Column
from prioq_gui.models.forks import Forks, forks_of
from prioq_gui.models.formatting import counted, duration, joined, tr
from prioq_gui.models.job_table import Heading, Index, JobTable
from prioq_gui.models.review.captions import verdict_title
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.fork_lines import paint_forks
from prioq_gui.ui.theme import color, font
from prioq_gui.ui.widgets import paint

_GAP = 3
_PADDING = 10
_STOP_SPACING = 32
_MOST_LINES = 5
_CLOSEST_STOPS = 11


def inside(cell: QRectF) -> QRectF:
    return cell.adjusted(_PADDING, _GAP, -_PADDING, -_GAP)


def button_in(cell: QRectF) -> QRectF:
    return QRectF(cell.left() + 4, cell.center().y() - 14, cell.width() - 4 - _PADDING, 28)


def row_button(job: JobView) -> str:
    """The label of the button that a failed or held job shows for its ready time, or ""."""
    if job.end_time is not None:
        return ""
    if job.missing:
        return tr("Locate…")
    return tr("Retry") if job.state == "failed" else tr("Resume") if job.held else ""


class JobRowDelegate(QStyledItemDelegate):
    def __init__(self, view: QTableView, table: JobTable, session: Session) -> None:
        super().__init__(view)
        self._view = view
        self._table = table
        self._thumbnails, self._rights = session.thumbnails, session.rights
        self.priorities: dict[int, int] = {}  # by job, on a slider and not yet confirmed
        self.dragged_ids: set[int] = set()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        cell, job = QRectF(option.rect), self._table.job(index.row())
        card = QRectF(0, cell.top() + _GAP, self._view.viewport().width(), cell.height() - 2 * _GAP)
        with paint.smooth(painter):
            painter.setClipRect(cell)
            if job is None:
                self._heading(painter, card, self._table.heading(index.row()))
                return
            if job.id in self.dragged_ids:
                painter.setOpacity(0.4)
            selected = bool(option.state & QStyle.StateFlag.State_Selected)
            current = self._view.hasFocus() and self._view.currentIndex().row() == index.row()
            edge = color("accent") if selected else color("faint") if current else None
            paint.box(painter, card, 8, color("selected" if selected else "panel"), edge)
            match index.column():
                case Column.JOB:
                    self._name(painter, inside(cell), job)
                case Column.PRIORITY:
                    priority = self.priorities.get(job.id, job.priority)
                    if not self._rights.may_change(job):
                        painter.setOpacity(0.5)
                    paint.priority_slider(
                        painter, inside(cell), priority, job.id in self.priorities
                    )
                case Column.ROUTE:
                    _route_line(painter, inside(cell), job.stops)
                case Column.PROGRESS:
                    self._progress(painter, inside(cell), job)
                case Column.READY:
                    self._ready(painter, cell, job)

    def _heading(self, painter: QPainter, card: QRectF, heading: Heading | None) -> None:
        assert heading is not None
        text = joined(
            heading.group or tr("None"), counted(heading.jobs, tr("1 job"), tr("{} jobs"))
        )
        place = card.adjusted(_PADDING, 0, 0, 0)
        paint.text(painter, place, text, "muted", font(bold=True))

    def _name(self, painter: QPainter, rect: QRectF, job: JobView) -> None:
        picture = QRectF(rect.left() - 2, rect.center().y() - 21, 72, 42)
        paint.thumbnail(painter, picture, self._thumbnails.of(job), job.kind)
        paint.two_lines(painter, rect.adjusted(82, 0, 0, 0), job.name, self._table.about(job))

    def _progress(self, painter: QPainter, rect: QRectF, job: JobView) -> None:
        text = self._table.text(job, Column.PROGRESS)
        ink = {"failed": "bad", "held": "warning", "running": "text"}.get(job.state, "muted")
        if job.silent:
            text, ink = tr("Silent for unusually long"), "warning"
        elif job.missing and job.end_time is None:
            text = tr("A file has gone")
        elif job.waiting_for:
            name = os.path.basename(job.waiting_for) or job.waiting_for
            text, ink = tr("Waiting for {}").format(name), "warning"
        elif job.state == "done":
            ink = "warning" if job.warnings else "good"
            if job.warnings:
                text = counted(len(job.warnings), tr("Done, 1 warning"), tr("Done, {} warnings"))
            if job.flagged:
                ink, text = (
                    "warning",
                    counted(job.flagged, tr("1 flagged frame"), tr("{} flagged frames")),
                )
        if job.review and job.end_time is not None:
            text, ink = verdict_title(job.review), "good" if job.review == "approved" else "warning"
        if job.end_time is not None:
            paint.text(painter, rect, joined(text, job.value or job.recovered), ink)
            return
        middle = rect.center().y()
        upper = QRectF(rect.left(), middle - 20, rect.width(), 22)
        if job.warnings:
            paint.text(painter, upper, "⚠", "warning", align=paint.RIGHT)
            upper.adjust(0, 0, -16, 0)
        paint.text(painter, upper, text, ink)
        track = QRectF(rect.left(), middle + 6, rect.width(), 6)
        paint.bar(painter, track, job.progress, paint.STATE_COLORS[job.state])

    def _ready(self, painter: QPainter, cell: QRectF, job: JobView) -> None:
        if (text := row_button(job)) and self._rights.may_change(job):
            paint.box(painter, button_in(cell), 6, color("control"), color("line"))
            paint.text(painter, button_in(cell), text, align=paint.CENTER)
            return
        rect, text = inside(cell).adjusted(0, 0, _PADDING, 0), self._table.text(job, Column.READY)
        span, below = job.ready_range(datetime.now().astimezone()), ""
        face = QFont(font(0.85))
        if job.late:
            hours = round(job.lateness / 3600)  # with minutes too, many would not fit
            below = tr("{} late").format(duration(job.lateness if hours < 10 else hours * 3600))
            face.setUnderline(job.end_time is None and self._rights.may_change(job))
        elif span is not None and span[1] - span[0] < timedelta(days=1):
            below = "\u2013".join(f"{time.astimezone():%H:%M}" for time in span)
        elif span is not None:
            below = tr("a rough guess")
        ink, quiet = ("bad", "bad") if job.late else ("text", "muted")
        upper = rect.translated(0, -9) if below else rect
        paint.text(painter, upper, f"~{text}" if span else text, ink)
        paint.text(painter, rect.adjusted(0, 18, 0, 0), below, quiet, face)


def _route_line(painter: QPainter, rect: QRectF, stops: list[StopView]) -> None:
    room = int((rect.width() - 14) // _CLOSEST_STOPS) + 1
    if (forks := forks_of(stops)) and forks.columns <= room and forks.lines <= _MOST_LINES:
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
        paint.state_mark(painter, point, min(7, step / 2 - 0.5), stop.state)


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
