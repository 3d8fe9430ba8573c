"""Ready by: the ways to meet a time, and how fewer samples would look."""

import asyncio
from datetime import datetime
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QButtonGroup, QRadioButton

from prioq_gui.api import protocol
from prioq_gui.api.fit import Fit, Offer, OfferedJob
from prioq_gui.api.views import JobView
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.parsing import parse_due
from prioq_gui.models.formatting import counted, moment, named, tr
from prioq_gui.models.pictures import decode_picture
from prioq_gui.models.session import Session
from prioq_gui.ui.jobs.picture_view import PictureView
from prioq_gui.ui.widgets.basic import STRETCH, column, discard, frame, label, row, scrolling
from prioq_gui.ui.widgets.fields import Form, Text
from prioq_gui.ui.widgets.sheet import Sheet

_WIDTH, _WIDTH_WITH_PICTURES = 760, 1020
_PICTURE_HEIGHT = 270
_INDENT = 24


class FitSheet(Sheet):
    def __init__(self, session: Session, jobs: list[JobView]) -> None:
        super().__init__(session, tr("Have {} ready in time").format(named(jobs)), "", QSize())
        self._job_ids = [job.id for job in jobs]
        self.fit: Fit | None = None
        self._showing: asyncio.Task[None] | None = None
        dues = (job.due for job in jobs if job.due and job.due > datetime.now().astimezone())
        due = min(dues, default=None)
        self.time = Text(
            f"{due.astimezone():%Y-%m-%d %H:%M}" if due else "",
            tr("Such as 09:00, or tomorrow 9am"),
        )
        self.time.selectAll()
        form = Form()
        form.add(tr("Ready by"), self.time)
        self.about, self.ways = label(look="muted", wrap=True), QButtonGroup(self)
        self.pictures = PictureView(), PictureView()
        for view in self.pictures:
            view.setMinimumHeight(_PICTURE_HEIGHT)
        self._caption = label(look="muted", wrap=True)
        self._comparison = frame(column(row(*self.pictures), self._caption, spacing=4))
        self._list = column(spacing=10)
        self._found = scrolling(column(self._list, self._comparison, STRETCH, spacing=14))
        self.set_body(column(form, self.about, self._found, spacing=12))
        self.setFocusProxy(self.time)
        self.time.textEdited.connect(self._forget)
        self.closed.connect(self._stop_showing)
        self._show(None)
        if due is not None:
            self.accept()

    def accept(self) -> None:
        if self.fit is not None and self.fit.offers:
            self.run_request(partial(self._apply, self.fit, self.fit.offers[self.ways.checkedId()]))
            return
        try:
            by = parse_due(self.time.text(), datetime.now().astimezone())
        except BadInputError as error:
            self.problem.set_text(str(error))
        else:
            self.run_request(partial(self._plan, by), then_close=False, abortable=True)

    async def _plan(self, by: datetime) -> None:
        typed, request = self.time.text(), protocol.PlanFit(self._job_ids, by)
        fit = await self.session.connection.send(request, self.show_progress)
        if self.is_open and typed == self.time.text():
            self._show(fit)

    async def _apply(self, fit: Fit, offer: Offer) -> None:
        await self.session.connection.send(protocol.ApplyFit(self._job_ids, fit.by, offer))

    def _forget(self) -> None:
        self._show(None)

    def _show(self, fit: Fit | None) -> None:
        self.fit, offers = fit, fit.offers if fit else []
        self._stop_showing()
        for button in self.ways.buttons():
            self.ways.removeButton(button)
        while (item := self._list.takeAt(0)) is not None:
            if widget := item.widget():
                discard(widget)
        for number, offer in enumerate(offers):
            self._add_offer(number, offer)
        self.about.setText(_about(fit))
        self.accept_button.setText(tr("Use this plan") if offers else tr("See what fits"))
        self._found.setVisible(bool(offers))
        lowered = [job for offer in offers for job in offer.jobs if job.samples < job.full_samples]
        self._comparison.setVisible(bool(lowered))
        if lowered:
            job = min(lowered, key=lambda each: each.samples)
            self._showing = self.session.spawn(self._show_pictures(job))
        height = 190 + 62 * len(offers) + (_PICTURE_HEIGHT + 20 if lowered else 0)
        self.resize_card(
            QSize(_WIDTH_WITH_PICTURES if lowered else _WIDTH, height if offers else 0)
        )

    def _add_offer(self, number: int, offer: Offer) -> None:
        titles = {
            "as-is": tr("As it is: ready at {}"),
            "order": tr("Another order: ready at {}"),
            "samples": tr("Fewer samples: ready at {}"),
            "halves": tr("Every second frame first: those at {}"),
        }
        choice = QRadioButton(titles[offer.way].format(moment(offer.ready_time)))
        choice.setAccessibleDescription(offer.text)
        self.ways.addButton(choice, number)
        choice.setChecked(number == 0)
        notes = column(label(offer.text, "muted", wrap=True), spacing=2)
        if offer.makes_late:
            late = tr("Then late: {}").format(", ".join(offer.makes_late))
            notes.addWidget(label(late, "caution", wrap=True))
        notes.setContentsMargins(_INDENT, 0, 0, 0)
        self._list.addWidget(frame(column(choice, notes, spacing=2)))

    async def _show_pictures(self, job: OfferedJob) -> None:
        for view in self.pictures:
            view.show_image(QImage(), tr("Rendering a sample…"))
        self._caption.setText(tr("The middle of a frame of {}.").format(job.name))
        try:
            jpegs = await self.session.connection.send(protocol.ShowSamples(job.id, job.samples))
        except PrioQError as error:
            jpegs = [b"", b""]
            self._caption.setText(tr("No sample could be rendered. {}").format(error))
        for view, jpeg, count in zip(
            self.pictures, jpegs, (job.samples, job.full_samples), strict=True
        ):
            view.show_image(
                await decode_picture(jpeg), counted(count, tr("1 sample"), tr("{} samples"))
            )

    def _stop_showing(self) -> None:
        if self._showing is not None:
            self._showing.cancel()


def _about(fit: Fit | None) -> str:
    if fit is None:
        return tr("PrioQ times a few trial frames, and shows what fits. You then choose.")
    now = tr("As things are, it is ready at {}.").format(moment(fit.ready_time))
    nothing = tr("Nothing is quick enough. Choose a later time, fewer frames or a smaller size.")
    return " ".join([now, *fit.warnings] if fit.offers else [now, nothing])
