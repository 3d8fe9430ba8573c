"""Turning this queue's farm on, and lending this computer to another's."""

import asyncio
from collections.abc import Awaitable
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QSize

from prioq_gui.api.farm import CAUTION, LENDING_CAUTION, FarmView, LendingTerms, LendingView
from prioq_gui.common import limits
from prioq_gui.models.formatting import tr
from prioq_gui.models.loan_text import loan_sentence
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import Banner, OneLine, button, check_box, column, label, row
from prioq_gui.ui.widgets.fields import Choice, Form, InvitationBox, Number, Text
from prioq_gui.ui.widgets.sheet import Sheet

Result = TypeVar("Result")

_POLL_SECONDS = 0.5
_IDLE_MINUTES = (0, 5, 15, 30, 60)


class FarmSheet(Sheet):
    """Turns the farm on or off, and invites computers. Each change takes effect at once."""

    def __init__(self, session: Session, farm: FarmView) -> None:
        super().__init__(session, tr("The farm"), tr("Done"), QSize(720, 0))
        self.close_button.hide()
        self.switch = check_box(tr("Let other computers work for this queue"), farm.on)
        self.switch.clicked.connect(lambda on: self.run_request(partial(self._switch, on), False))
        self.listen = Text(farm.listen, tr("On every network"))
        self.listen.setAccessibleName(tr("Address to listen on"))
        self.listen.setToolTip(tr("To use one network only, type this computer's address on it."))
        self.listen.setFixedWidth(200)
        self.address, self.invitation = OneLine("muted"), InvitationBox(tr("The farm's invitation"))
        self.name = Text("", tr("A name for the computer, such as laptop"))
        self.name.setAccessibleName(tr("The computer's name"))
        common = partial(self.run_request, self._show_common, False)
        self.common = button(tr("One invitation for many computers"), common, "link")
        renew = partial(self.run_request, partial(self._show_common, renew=True), False)
        self.renew = button(tr("Replace that invitation"), renew, "link")
        self.renew.setToolTip(tr("Every computer that joined with it then needs the new one."))
        self.renew.hide()
        self.footer.insertWidget(0, self.common)
        self.footer.insertWidget(0, self.renew)
        about = tr("Each computer needs its own Blender. Files travel if there is no shared drive.")
        caution = Banner("warning")
        top = row(self.switch, self.address, self.listen, spacing=14)
        naming = row(self.name, button(tr("Invite it"), self.invite))
        parts = top, label(about, "muted", True), caution, naming, self.invitation
        self.set_body(column(*parts, spacing=12))
        caution.set_text(tr(CAUTION))
        self.setFocusProxy(self.name)
        self._show(farm)

    def accept(self) -> None:
        if self.name.hasFocus() and self.name.text().strip():
            self.invite()
        else:
            super().accept()

    def invite(self) -> None:
        async def invite() -> None:
            name = self.name.text().strip()
            text = await self._changing(self.session.farm.invite(name, self._where()))
            about = tr("Paste this into PrioQ on {} alone. It is shown only now.").format(name)
            if self.is_open:
                self._reveal(text, about, is_common=False)
                self.name.clear()

        self.run_request(invite, then_close=False)

    async def _show_common(self, renew: bool = False) -> None:
        text = await self._changing(self.session.farm.start(self._where(), renew))
        about = tr("Paste this into PrioQ on each computer. Whoever has it can lend more of them.")
        if self.is_open:
            self._reveal(text, about, is_common=True)

    def _reveal(self, text: str, about: str, is_common: bool) -> None:
        self.invitation.reveal(text, about)
        self.renew.setVisible(is_common)
        self.common.setVisible(not is_common)

    async def _switch(self, on: bool) -> None:
        farm = self.session.farm
        await self._changing(farm.start(self._where()) if on else farm.stop())

    def _where(self) -> str:
        return self.listen.text().strip() or "0.0.0.0"

    async def _changing(self, change: Awaitable[Result]) -> Result:
        self.switch.setEnabled(False)
        try:
            return await change
        finally:
            view = await self.session.farm.view()
            if self.is_open:
                self._show(view)

    def _show(self, farm: FarmView) -> None:
        self.switch.setEnabled(True)
        self.switch.setChecked(farm.on)
        self.listen.setEnabled(not farm.on)
        self.address.setText(tr("at {}").format(farm.address) if farm.on else "")
        if not farm.on or farm.cluster:
            self.invitation.hide()
            self.renew.hide()
            self.common.setVisible(not farm.on)


class LendSheet(Sheet):
    def __init__(self, session: Session, lending: LendingView, pasted: str = "") -> None:
        super().__init__(session, tr("Lend this computer"), tr("Lend it"), QSize(720, 0))
        terms = lending.offer
        self.invitation = Text(pasted or terms.invitation, "prioq-farm://…")
        self.invitation.setCursorPosition(0)
        self.slots = Number(1, limits.SLOTS, terms.slots)
        self.name = Text(terms.name, tr("The computer's own"))
        self.tags = Text(terms.tags, tr("Such as gpu"))
        self.maps = Text("; ".join(terms.maps), "/mnt/show=P:\\show")
        minutes = sorted({*_IDLE_MINUTES, terms.idle_minutes})
        self.idle = Choice(
            {f"{each:g}": _idle_title(each) for each in minutes}, f"{terms.idle_minutes:g}"
        )
        self.room = Number(0, 1e6, terms.cache_gb, int(terms.cache_gb % 1 > 0), tr("None"))
        self.room.setSuffix(tr(" GB"))
        form = Form()
        form.add(tr("Invitation"), self.invitation)
        form.add(tr("Lend it"), self.idle, tr("When you return, a render stops after its frame"))
        room = tr("For copies of the jobs' files, where this computer has no shared drive")
        form.add(tr("Room for files"), self.room, room)
        form.add(tr("Slots"), self.slots, tr("How many of the farm's tasks may run here at once"))
        form.add(tr("Name"), self.name)
        form.add(tr("Tags"), self.tags, tr("What this computer has that jobs can ask for"))
        mapping = tr(
            "Only if a shared drive has another name here: its path for the queue, =, and its "
            "path on this computer. Put ; between several."
        )
        form.add(tr("Folder names"), self.maps, mapping)
        caution, self.message = Banner("warning"), Banner("note")
        self.stop = button(
            tr("Stop lending"), lambda: self.run_request(partial(self._lend, None), False)
        )
        self.footer.insertWidget(0, self.stop)
        self.set_body(column(caution, form, self.message, spacing=12))
        caution.set_text(tr(LENDING_CAUTION))
        self.setFocusProxy(self.invitation)
        self._show(lending)
        self.closed.connect(session.spawn(self._follow()).cancel)

    def accept(self) -> None:
        terms = LendingTerms(
            invitation=self.invitation.text(),
            idle_minutes=float(self.idle.value),
            cache_gb=self.room.value(),
            name=self.name.text(),
            slots=int(self.slots.value()),
            tags=self.tags.text(),
            maps=tuple(filter(str.strip, self.maps.text().split(";"))),
        )
        self.run_request(partial(self._lend, terms), then_close=False)

    async def _lend(self, terms: LendingTerms | None) -> None:
        await self.session.farm.lend(terms)
        self._show(await self.session.farm.lending())

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            self._show(await self.session.farm.lending())

    def _show(self, lending: LendingView) -> None:
        if self.is_open:
            self.message.set_text(loan_sentence(lending) if lending.rest else lending.news)
            self.stop.setVisible(lending.on)
            self.accept_button.setText(tr("Apply changes") if lending.on else tr("Lend it"))
            self.close_button.setText(tr("Close") if lending.on else tr("Cancel"))


def _idle_title(minutes: float) -> str:
    if not minutes:
        return tr("At any time")
    return tr("Once nobody has used it for {:g} min").format(minutes)
