"""The timeline's card: who is late, when all is ready, and the chart."""

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame

from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.timeline_chart import TimelineChart
from prioq_gui.ui.widgets.basic import (
    OneLine,
    button,
    column,
    frame,
    heading,
    literal,
    row,
    set_look,
)

_FEW_JOBS = 8  # which need no buttons to zoom
_LEAST_WIDTH_FOR_NOTE = 760


class Timeline(QFrame):
    remedies_wanted = Signal(object, QPoint)  # late jobs, and where on the screen

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.setProperty("look", "card")
        self.chart = chart = TimelineChart(session)
        self.guess_note = OneLine("muted", Qt.TextElideMode.ElideRight)
        self.headline = OneLine("", Qt.TextElideMode.ElideRight)
        self.headline.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.remedies = button("", self._offer_remedies, "count_late")
        self.remedies.setToolTip(tr("See what can be done"))
        self.remedies.hide()
        self._farther, self._closer = (
            button(sign, act, "link")
            for sign, act in (("\u2212", chart.zoom_out), ("+", chart.zoom_in))
        )
        for each, name in ((self._farther, tr("Zoom out")), (self._closer, tr("Zoom in"))):
            each.setAccessibleName(name)
            each.setToolTip(name)
        self._zoom = frame(row(self._farther, self._closer, spacing=0))
        parts = (self.remedies, self.guess_note, self.headline, self._zoom)
        top = row(heading(tr("Timeline")), *parts, spacing=12)
        top.addStrut(self._closer.sizeHint().height() + 2)  # so that a button moves nothing
        self.setLayout(column(top, chart, spacing=2, margins=(16, 6)))
        chart.remedies_wanted.connect(self.remedies_wanted)
        chart.zoomed.connect(self._show_zoom)
        session.forecast_model.changed.connect(self._show)
        self._show_zoom()

    def _offer_remedies(self) -> None:
        corner = self.remedies.mapToGlobal(self.remedies.rect().bottomLeft())
        self.remedies_wanted.emit(self._session.forecast_model.late_jobs(), corner)

    def _show(self) -> None:
        forecast_model = self._session.forecast_model
        (text, look), late = forecast_model.headline(), forecast_model.late_line()
        self.headline.setText(text)
        set_look(self.headline, look)
        self.remedies.setText(literal(f"{late} ▾"))
        self.remedies.setVisible(bool(late))
        self._show_note()
        self.chart.setAccessibleDescription(". ".join(filter(None, (late, text))))
        self.chart.show_forecast(
            forecast_model.shown, keep_scale=forecast_model.if_dropped is not None
        )
        self._show_zoom()

    def _show_note(self) -> None:
        forecast_model = self._session.forecast_model
        self.guess_note.setText(note := forecast_model.guess_note())
        has_room = self.width() >= _LEAST_WIDTH_FOR_NOTE or self.remedies.isHidden()
        self.guess_note.setVisible(bool(note) and has_room and not forecast_model.if_dropped)

    def _show_zoom(self) -> None:
        is_zoomed = self.chart.range.is_zoomed
        self._zoom.setVisible(is_zoomed or self._session.queue_copy.unfinished > _FEW_JOBS)
        self._farther.setEnabled(is_zoomed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_note()
