"""Lays out and paints one forecast, at one size and zoom."""

from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from prioq_gui.api.views import Forecast, JobView
from prioq_gui.models.formatting import machine_name, moment, tr
from prioq_gui.models.session import Session
from prioq_gui.models.short_names import neighbours_of
from prioq_gui.models.timeline import Bar, DueMark, TimeRange, due_marks, join_bookings
from prioq_gui.ui.jobs.timeline_bar import BarShape
from prioq_gui.ui.theme import color, font, tinted
from prioq_gui.ui.widgets import paint

_CLOCK_HEIGHT = 20
_DUE_HEIGHT = 24
_ROW_HEIGHT = 26
_TALLEST_ROWS, _TALLEST_SHORT_ROWS = 104, 44
_LEAST_HEIGHT_FOR_TEXT = 14
_TICK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)
_TICK_SPACING = 90
_JOINING_PIXELS = 3
_LABEL_WIDTH, _LABEL_GAP, _LABEL_PADDING = 190, 8, 8
_LINE_REACH = 3


class DueLabel(NamedTuple):
    mark: DueMark
    is_late: bool
    x: float  # of its line
    place: QRectF
    text: str


def height_for(slots: int, is_short: bool) -> int:
    rows = min(max(slots, 2) * _ROW_HEIGHT, _TALLEST_SHORT_ROWS if is_short else _TALLEST_ROWS)
    return _CLOCK_HEIGHT + rows + _DUE_HEIGHT


class TimelineDrawing:
    def __init__(
        self, session: Session, forecast: Forecast, shown: TimeRange, place: QRectF
    ) -> None:
        self._queue_copy, self._forecast, self._range = session.queue_copy, forecast, shown
        jobs = session.queue_copy.find(forecast.jobs)
        late = session.forecast_model.late_jobs()
        self._late = {job.id for job in late}
        self._names = neighbours_of(tuple(job.name for job in jobs))
        colours = session.view_choices.choice("timeline_colours")
        self._by_lateness = colours == "lateness" or (colours == "automatic" and bool(late))
        self._by_project = len({job.project for job in jobs}) > 1
        slots = sorted({(each.machine, each.slot) for each in forecast.bookings})
        self._row_names = [self._row_name(*slot) for slot in slots]
        widest = max(paint.width_of(name, font(0.88)) for name in self._row_names)
        left = min(widest, 120) + 10 if any(self._row_names) else 0
        self._plot = place.adjusted(left, _CLOCK_HEIGHT, 0, -_DUE_HEIGHT)
        self._row_height = min(self._plot.height() / len(slots), _ROW_HEIGHT)
        self.seconds_per_pixel = shown.length / max(self._plot.width(), 1)
        rows = {slot: at for at, slot in enumerate(slots)}
        bars = join_bookings(forecast, rows, _JOINING_PIXELS * self.seconds_per_pixel)
        if shown.is_zoomed:
            bars = [e for e in bars if e.end > shown.start and e.start < shown.start + shown.length]
        self.bars = [*self._shape(bars)]
        self.labels: list[DueLabel] = []
        self._label_late(late)
        self._label_on_time([job for job in jobs if job.id not in self._late])

    # Where things are

    def fraction_at(self, x: float) -> float:
        return min(max((x - self._plot.left()) / max(self._plot.width(), 1), 0), 1)

    def bar_at(self, point: QPointF) -> Bar | None:
        return next((bar for shape, bar in reversed(self.bars) if shape.contains(point)), None)

    def label_at(self, point: QPointF) -> DueLabel | None:
        return next((label for label in self.labels if label.place.contains(point)), None)

    def late_jobs_at(self, point: QPointF) -> list[JobView]:
        """On a late label, or on its line."""
        for label in self.labels:
            is_hit = label.place.contains(point) or abs(point.x() - label.x) <= _LINE_REACH
            if label.is_late and is_hit:
                return label.mark.jobs
        return []

    def _x(self, seconds: float) -> float:
        return self._plot.left() + (seconds - self._range.start) / self.seconds_per_pixel

    def _row_name(self, machine: str, slot: int) -> str:
        if self._queue_copy.has_farm:
            return machine_name(self._queue_copy.status, machine)
        return tr("Slot {}").format(slot + 1) if self._queue_copy.has_team else ""

    def _shape(self, bars: list[Bar]) -> Iterator[tuple[BarShape, Bar]]:
        """There may be thousands, and a drag brings new ones at each row that it passes."""
        least, top, most = self._plot.left(), self._plot.top(), self._plot.right()
        zero, scale, height = self._x(0), 1 / self.seconds_per_pixel, self._row_height
        gap = min(height / 8, 3)
        for bar in bars:
            places, widest = [], 0.0
            for row, (start, end) in enumerate(bar.spans, bar.first_row):
                left = min(max(zero + start * scale, least), most)
                width = max(min(zero + end * scale, most) - left, 2)
                widest = max(widest, width)
                places.append(QRectF(left, top + row * height, width, height))
            places[-1].setHeight(height - gap)
            yield BarShape(places, is_thin=widest < 8 or len(places) * height < 7), bar

    def _marks(self, jobs: list[JobView]) -> list[DueMark]:
        gap = _JOINING_PIXELS * self.seconds_per_pixel
        return due_marks(jobs, self._forecast, self._range.start, gap)

    def _label_late(self, jobs: list[JobView]) -> None:
        """Every late job is in a label. One that has no room joins the label before it."""
        for mark in self._marks(jobs):
            label = self._label(mark, True)
            while self._is_crowded(label):
                before = self.labels.pop().mark
                label = self._label(DueMark(before.time, before.jobs + label.mark.jobs), True)
            self.labels.append(label)

    def _label_on_time(self, jobs: list[JobView]) -> None:
        free_from = 0.0
        for mark in self._marks(jobs):
            is_gone = mark.time <= self._range.start and self._range.start > 0
            if is_gone or min(self._x(mark.time), self._plot.right()) < free_from:
                continue
            if not self._is_crowded(label := self._label(mark, False)):
                self.labels.append(label)
                free_from = label.place.right() + _LABEL_GAP

    def _is_crowded(self, label: DueLabel) -> bool:
        room = label.place.adjusted(-_LABEL_GAP, 0, _LABEL_GAP, 0)
        return any(room.intersects(other.place) for other in self.labels)

    def _label(self, mark: DueMark, is_late: bool) -> DueLabel:
        face, x, first = font(0.85), self._x(mark.time), mark.jobs[0]
        due = moment(first.due) if first.due else ""
        if len(mark.jobs) == 1:
            name = paint.fitted_name(first.name, face, _LABEL_WIDTH / 2, self._names)
            text = (tr("{} late for {}") if is_late else tr("{} due {}")).format(name, due)
        elif first.due == mark.jobs[-1].due:
            text = (tr("{} late for {}") if is_late else tr("{} due {}")).format(
                len(mark.jobs), due
            )
        else:
            text = (tr("{} late, due from {}") if is_late else tr("{} due from {}")).format(
                len(mark.jobs), due
            )
        text += " ▾" if is_late else " →" * (x > self._plot.right())
        width = min(paint.width_of(text, face), 1.4 * _LABEL_WIDTH) + 2 * _LABEL_PADDING
        left = max(min(x - _LABEL_PADDING, self._plot.right() - width), 0)
        place = QRectF(left, self._plot.bottom() + 4, width, _DUE_HEIGHT - 5)
        return DueLabel(mark, is_late, x, place, text)

    # Painting

    def draw(self, painter: QPainter, selected: int | None) -> None:
        self._draw_clock(painter)
        self._draw_row_names(painter)
        for shape, bar in sorted(self.bars, key=lambda each: each[1].job == selected):
            if (job := self._queue_copy.jobs.get(bar.job)) is not None:
                self._draw_bar(painter, shape, job, job.id == selected)
        for label in self.labels:
            self._draw_label(painter, label)
        if self._range.is_zoomed:  # which part of the whole this is
            scale = self._plot.width() / self._range.whole
            left, y = self._plot.left() + self._range.start * scale, self._plot.top() - 2
            right = left + self._range.length * scale
            paint.line(painter, QPointF(left, y), QPointF(right, y), color("accent"), 2)

    def _draw_clock(self, painter: QPainter) -> None:
        least = timedelta(seconds=self.seconds_per_pixel * _TICK_SPACING)
        steps = (timedelta(minutes=minutes) for minutes in _TICK_MINUTES)
        step = next((step for step in steps if step >= least), timedelta(days=least.days + 1))
        start = self._forecast.time + timedelta(seconds=self._range.start)
        midnight = start.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        time, plot = midnight + step * ((start - midnight) // step + 1), self._plot
        while (x := self._x((time - self._forecast.time).total_seconds())) < plot.right():
            top, bottom = QPointF(x, plot.top() - 3), QPointF(x, plot.bottom())
            paint.line(painter, top, bottom, color("line"), 1)
            local = time.astimezone()
            text = f"{local:%H:%M}" if local.hour or local.minute else f"{local:%a %d}"
            if 22 < x < plot.right() - 22:
                place = QRectF(x - 40, 0, 80, _CLOCK_HEIGHT - 4)
                paint.text(painter, place, text, "muted", font(0.85), paint.CENTER)
            time += step

    def _draw_row_names(self, painter: QPainter) -> None:
        last_name, free_from = "", 0.0
        for at, name in enumerate(self._row_names):
            top = self._plot.top() + at * self._row_height
            if name != last_name and top >= free_from:
                height = max(self._row_height, _LEAST_HEIGHT_FOR_TEXT)
                place = QRectF(0, top, self._plot.left() - 6, height)
                paint.text(painter, place, name, "muted", font(0.88))
                last_name, free_from = name, place.bottom() - 0.5

    def ink_of(self, job: JobView) -> str:
        if self._by_lateness:
            return "late" if job.id in self._late else "job_1" if job.due else "no_due"
        if not self._by_project:
            return paint.project_ink(job.id)
        number = self._queue_copy.projects.get(job.project)
        return "no_due" if number is None else paint.project_ink(number)

    def _draw_bar(
        self, painter: QPainter, shape: BarShape, job: JobView, is_selected: bool
    ) -> None:
        """If its time is only a guess, it is pale and dashed, unless it must be seen to be late."""
        ink, is_late = self.ink_of(job), job.id in self._late
        outlook = self._forecast.jobs.get(job.id)
        is_guess = (outlook is None or outlook.basis == "guess") and ink != "late"
        fill = tinted(ink, 90) if is_guess else color(ink)
        if shape.is_thin:
            shape.fill(
                painter, color("text") if is_selected else color("late") if is_late else fill
            )
            return
        edge = QPen(color(ink), 1, Qt.PenStyle.DashLine) if is_guess else QPen(color("panel"))
        shape.draw(painter, fill, QPen(color("text"), 2) if is_selected else edge)
        if is_late and not self._by_lateness:
            shape.underline(painter, color("bad"))
        text_ink = "text" if is_guess or ink == "no_due" else "on_job"
        shape.write(painter, job.name, self._names, text_ink)

    def _draw_label(self, painter: QPainter, label: DueLabel) -> None:
        ink = "bad" if label.is_late else "warning"
        if label.x <= self._plot.right():
            painter.setPen(QPen(color(ink), 1.5, Qt.PenStyle.DashLine))
            top, bottom = self._plot.top() - 3, label.place.top()
            painter.drawLine(QPointF(label.x, top), QPointF(label.x, bottom))
        if label.is_late:
            paint.box(painter, label.place, 9, color("bad_wash"), color("bad"))
        inner = label.place.adjusted(_LABEL_PADDING, 0, -_LABEL_PADDING + 1, 0)
        paint.text(painter, inner, label.text, ink, font(0.85), elide=Qt.TextElideMode.ElideMiddle)
