"""Making a link to the phone page, with its QR code, and revoking links."""

from functools import partial
from typing import cast

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

from prioq_gui.api.phone import NOT_ENCRYPTED, LinkView, PhoneView, StartPhone
from prioq_gui.api.sharing import Role
from prioq_gui.common.parsing import full_path
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.phone import PhoneModel
from prioq_gui.models.session import Session
from prioq_gui.ui.phone.qr_code import qr_code
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    Banner,
    OneLine,
    button,
    column,
    frame,
    heading,
    label,
    row,
    scrolling,
)
from prioq_gui.ui.widgets.fields import Choice, InvitationBox, Text
from prioq_gui.ui.widgets.listing_sheet import ListingSheet

_CODE_SIDE = 210


class PhoneSheet(ListingSheet[PhoneView]):
    def __init__(self, session: Session) -> None:
        self._phone = PhoneModel(session.connection)
        super().__init__(session, tr("Phone page"), QSize(780, 640), self._phone.view)
        self._shown = 0  # the id of the link whose code is shown
        self.name = _field(tr("Whose link it is"), tr("Their name, if it is not for you"))
        roles = {
            "viewer": tr("Viewer: only looks"),
            "artist": tr("Artist: changes their own jobs"),
            "supervisor": tr("Supervisor: changes any job"),
        }
        self.role = Choice(roles, "viewer")
        self.role.setMinimumContentsLength(26)
        self.role.setAccessibleName(tr("Role"))
        self.listen = _field(tr("Address to listen on"), tr("On every network"))
        self.certificate = _field(tr("Certificate file"), tr("Certificate file, to encrypt"))
        self.key = _field(tr("Key file"), tr("Its key file"))
        self.code, self.link = label(), InvitationBox(tr("Link"))
        self.code.setAccessibleName(tr("QR code of the link"))
        self.caution, self.trouble = Banner("warning"), Banner("bad")
        self.address = OneLine("muted")
        self.stop = button(
            tr("Revoke all and turn off"), partial(self.change, self._phone.stop), "link"
        )
        body = column(
            row(self.name, self.role, button(tr("Make a link"), self.make_link)),
            row(self.listen, self.certificate, self.key),
            row(self.code, column(self.link, self.caution, self.trouble, STRETCH), spacing=14),
            row(heading(tr("Links")), self.address, self.stop, spacing=12),
            self.listing,
            STRETCH,
            spacing=10,
        )
        about = tr(
            "See what runs and what failed, watch frames, and retry, from a phone on this network."
        )
        self.set_body(column(label(about, "muted", wrap=True), scrolling(body)))
        self.code.hide()
        self.stop.hide()

    def accept(self) -> None:
        if isinstance(self.focusWidget(), Text):
            self.make_link()
        else:
            self.dismiss()

    def make_link(self) -> None:
        async def make() -> None:
            role, name = cast(Role, self.role.value), self.name.text()
            certificate, key = (
                full_path(e.text().strip(' "')) for e in (self.certificate, self.key)
            )
            listen = self.listen.text().strip() or "0.0.0.0"
            request = StartPhone(role, name, listen=listen, certificate=certificate, key=key)
            link = await self._phone.make_link(request)
            links = (await self._phone.view()).links
            if self.is_open and links:
                self._reveal(link, links[-1])

        if self.view is not None:  # or the empty fields would undo the address and certificate
            self.change(make)

    def _reveal(self, link: str, made: LinkView) -> None:
        self._shown = made.id
        self.code.setPixmap(qr_code(link, _CODE_SIDE, self.devicePixelRatioF()))
        self.code.show()
        about = tr(
            "Point the phone's camera at the code. Whoever has this link can use the page as "
            "{} ({}). It is shown only now."
        )
        self.link.reveal(link, about.format(made.name, made.role))
        self.name.clear()

    def show_view(self, view: PhoneView) -> list[QWidget]:
        if self.view is None:
            self.listen.follow(view.listen)
            self.certificate.follow(view.certificate)
            self.key.follow(view.key)
        if all(each.id != self._shown for each in view.links):
            self.code.hide()
            self.link.hide()
        self.caution.set_text(tr(NOT_ENCRYPTED) if view.on and not view.certificate else "")
        self.trouble.set_text(view.problem)
        self.address.setText(view.address if view.on else tr("None, so the page is off."))
        self.stop.setVisible(view.on)
        return [*map(self._row, view.links)]

    def _row(self, link: LinkView) -> QWidget:
        about = OneLine()
        about.setText(joined(link.name, link.role, tr("made {}").format(moment(link.made))))
        revoke = partial(self.change, partial(self._phone.revoke, link.id))
        return frame(row(about, button(tr("Revoke"), revoke, "link")))


def _field(name: str, placeholder: str) -> Text:
    field = Text("", placeholder)
    field.setAccessibleName(name)
    return field
