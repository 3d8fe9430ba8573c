"""The timeline: what each slot will run and when, with a marker for each due time."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QFrame, QToolTip, QWidget

from prioq_gui.api.views import LATE_SECONDS, Booking, Forecast
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.theme import color, font, tinted
from prioq_gui.ui.widgets import paint
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    OneLine,
    button,
    column,
    heading,
    label,
    row,
    set_look,
    tip,
)

_CLOCK_HEIGHT = 20
_DUE_HEIGHT = 18
_ROW_HEIGHT = 26
_TALLEST_ROWS = 130
_LEAST_ROW_HEIGHT_FOR_TEXT = 14
_LEAST_SPAN = timedelta(minutes=2)
_TICK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440)
_TICK_SPACING = 90
_TINTS = 6  # job_0 and so on, in the theme


class Timeline(QFrame):
    fit_wanted = Signal(object)  # the jobs that are late

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setProperty("look", "card")
        self.chart = TimelineChart(session)
        self.guess_note, self.headline = OneLine("muted", Qt.TextElideMode.ElideRight), label()
        self.headline.setMinimumWidth(1)  # or a long name would widen the window
        self.remedies = button(tr("Ready by…"), self._ask_fit, "link")
        self.remedies.hide()
        top = row(
            heading(tr("Timeline")), self.guess_note, self.headline, self.remedies, spacing=14
        )
        self.chart.fit_wanted.connect(self.fit_wanted)
        self.setLayout(column(top, self.chart, STRETCH, spacing=4, margins=(16, 10)))
        session.forecast_model.changed.connect(self._show)

    def _ask_fit(self) -> None:
        """For the jobs that miss the first due time; later ones may then have room or not."""
        late = self._session.forecast_model.late_jobs()
        first = min((job.due for job in late if job.due), default=None)
        self.fit_wanted.emit([job for job in late if job.due == first])

    def _show(self) -> None:
        forecast_model = self._session.forecast_model
        text, look = forecast_model.headline()
        self.headline.setText(text)
        set_look(self.headline, look)
        late = forecast_model.late_jobs()
        self.remedies.setVisible(any(map(self._session.rights.may_change, late)))
        self.guess_note.setText(forecast_model.guess_note())
        self.chart.setAccessibleDescription(text)
        self.chart.show_forecast(
            forecast_model.shown, keep_scale=forecast_model.if_dropped is not None
        )


class TimelineChart(QWidget):
    job_chosen = Signal(int)
    fit_wanted = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._forecast: Forecast | None = None
        self._rows: dict[tuple[str, int], int] = {}
        self._start, self._span = datetime.now().astimezone(), _LEAST_SPAN
        self._left = 0.0
        self._late_labels: list[tuple[QRectF, datetime]] = []
        self.setAccessibleName(tr("Timeline"))
        self.setFixedHeight(_CLOCK_HEIGHT + 2 * _ROW_HEIGHT + _DUE_HEIGHT)

    def show_forecast(self, forecast: Forecast | None, keep_scale: bool) -> None:
        """Draw a forecast. `keep_scale` holds the height in a drag, so that rows stay put."""
        self._forecast = forecast
        if forecast is not None and forecast.bookings:
            slots = sorted({(each.machine, each.slot) for each in forecast.bookings})
            self._rows = {slot: at for at, slot in enumerate(slots)}
            work = max(max(each.end for each in forecast.bookings) - forecast.time, _LEAST_SPAN)
            dues = (due - forecast.time for due, _, _ in self._dues())
            span = max([work, *(due for due in dues if due < 3 * work)]) * 1.03
            self._start, self._span = forecast.time, max(span, self._span) if keep_scale else span
            names = [self._row_name(*slot) for slot in slots]
            self._left = min(max(paint.width_of(name, font(0.88)) for name in names), 120) + 10
            if not keep_scale:
                rows = min(max(len(slots), 2) * _ROW_HEIGHT, _TALLEST_ROWS)
                self.setFixedHeight(_CLOCK_HEIGHT + rows + _DUE_HEIGHT)
        self.update()

    def _row_name(self, machine: str, slot: int) -> str:
        if all(not name for name, _ in self._rows):
            return tr("Slot {}").format(slot + 1)
        return self._session.farm.name_of(machine)

    def _dues(self) -> Iterator[tuple[datetime, str, bool]]:
        """Each due time, its job's name, and whether the job will miss it."""
        outlooks = self._forecast.jobs if self._forecast else {}
        for job in self._session.queue_copy.find(outlooks):
            if job.due is not None:
                by = (outlooks[job.id].ready_time - job.due).total_seconds()
                yield job.due, job.name, by >= LATE_SECONDS

    def _x(self, time: datetime) -> float:
        return self._left + (self.width() - self._left) * ((time - self._start) / self._span)

    @property
    def _row_height(self) -> float:
        room = self.height() - _CLOCK_HEIGHT - _DUE_HEIGHT
        return min(room / max(len(self._rows), 1), _ROW_HEIGHT)

    def place_of(self, booking: Booking) -> QRectF:
        height, left = self._row_height, self._x(booking.start)
        top = _CLOCK_HEIGHT + self._rows[booking.machine, booking.slot] * height
        gap = min(height / 8, 3)
        return QRectF(left, top + gap / 2, max(self._x(booking.end) - left - 1, 3), height - gap)

    def _booking_at(self, point: QPointF) -> Booking | None:
        bookings = reversed(self._forecast.bookings) if self._forecast else ()
        return next((each for each in bookings if self.place_of(each).contains(point)), None)

    def _caption(self, booking: Booking) -> str:
        job = self._session.queue_copy.jobs.get(booking.job)
        return "" if job is None else joined(job.name, booking.stop if len(job.stops) > 1 else "")

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (booking := self._booking_at(event.position())) is not None:
            self.job_chosen.emit(booking.job)
        elif event.position().y() > self.height() - _DUE_HEIGHT:
            for place, due in self._late_labels:
                if place.adjusted(0, 0, 10, 0).contains(event.position()):
                    late = self._session.forecast_model.late_jobs()
                    self.fit_wanted.emit([job for job in late if job.due == due])

    def event(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or event.type() != QEvent.Type.ToolTip:
            return super().event(event)
        text = ""
        if (booking := self._booking_at(QPointF(event.pos()))) is not None:
            span = tr("{} to {}").format(moment(booking.start), moment(booking.end))
            text = f"{self._caption(booking)}\n{joined(span, booking.machine)}"
        QToolTip.showText(event.globalPos(), tip(text), self)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        with paint.painting(self) as painter:
            if self._forecast is None or not self._forecast.bookings:
                text = tr("Nothing is due to run.") if self._forecast else ""
                paint.text(painter, QRectF(self.rect()), text, "muted", align=paint.CENTER)
                return
            self._paint_clock(painter)
            self._paint_row_names(painter)
            for booking in self._forecast.bookings:
                self._paint_booking(painter, booking, self._forecast)
            self._paint_dues(painter)

    def _paint_clock(self, painter: QPainter) -> None:
        least = self._span * _TICK_SPACING / max(self.width() - self._left, 1)
        steps = (timedelta(minutes=minutes) for minutes in _TICK_MINUTES)
        step = next((step for step in steps if step >= least), timedelta(days=least.days + 1))
        midnight = self._start.astimezone().replace(hour=0, minute=0, second=0, microsecond=0)
        time = midnight + step * ((self._start - midnight) // step + 1)
        while (x := self._x(time)) < self.width():
            bottom = QPointF(x, self.height() - _DUE_HEIGHT)
            paint.line(painter, QPointF(x, _CLOCK_HEIGHT - 3), bottom, color("line"), 1)
            local = time.astimezone()
            text = f"{local:%H:%M}" if local.hour or local.minute else f"{local:%a %d}"
            if x + 22 < self.width():
                place = QRectF(x - 40, 0, 80, _CLOCK_HEIGHT - 4)
                paint.text(painter, place, text, "muted", font(0.85), paint.CENTER)
            time += step

    def _paint_row_names(self, painter: QPainter) -> None:
        last_name, free_from = "", 0.0
        for slot, at in self._rows.items():
            name, top = self._row_name(*slot), _CLOCK_HEIGHT + at * self._row_height
            if name != last_name and top >= free_from:
                place = QRectF(
                    0, top, self._left - 6, max(self._row_height, _LEAST_ROW_HEIGHT_FOR_TEXT)
                )
                paint.text(painter, place, name, "muted", font(0.88))
                last_name, free_from = name, place.bottom() - 0.5

    def _paint_booking(self, painter: QPainter, booking: Booking, forecast: Forecast) -> None:
        """Paint one block of work. If its time is only a guess, it is pale and dashed."""
        place, tint = self.place_of(booking), f"job_{booking.job % _TINTS}"
        outlook = forecast.jobs.get(booking.job)
        guessed = outlook is None or outlook.basis == "guess"
        if place.width() < 8 or place.height() < 6:
            painter.fillRect(place, color(tint))
            return
        paint.box(painter, place, 4, tinted(tint, 60) if guessed else color(tint))
        if guessed:
            paint.dashed_box(painter, place.adjusted(0.5, 0.5, -0.5, -0.5), 4, color(tint), 1)
        if booking.job == self._session.selected_job.job_id:
            paint.box(painter, place, 4, tinted(tint, 0), color("text"))
        if place.width() > 40 and place.height() >= _LEAST_ROW_HEIGHT_FOR_TEXT:
            ink, inner = "text" if guessed else "on_job", place.adjusted(7, 0, -3, 0)
            paint.text(painter, inner, self._caption(booking), ink, font(0.88, True))

    def _paint_dues(self, painter: QPainter) -> None:
        face, taken, self._late_labels = font(0.85), list[QRectF](), []
        for due, name, late in sorted(self._dues(), key=lambda each: (not each[2], each[0])):
            x, ink = max(self._x(due), self._left), "bad" if late else "warning"
            if x <= self.width():
                painter.setPen(QPen(color(ink), 1.5, Qt.PenStyle.DashLine))
                painter.drawLine(QPointF(x, _CLOCK_HEIGHT - 3), QPointF(x, self.height()))
                text = tr("{} due").format(name)
            else:
                text = tr("{} due {} →").format(name, moment(due))
            width = min(paint.width_of(text, face), 220)
            left = min(x, self.width()) - width - 6
            place = QRectF(left if left > 0 else x + 6, self.height() - _DUE_HEIGHT, width, 18)
            if not any(map(place.intersects, taken)):
                taken.append(place)
                self._late_labels += [(place, due)] if late else []
                paint.text(painter, place, text, ink, face, elide=Qt.TextElideMode.ElideMiddle)
