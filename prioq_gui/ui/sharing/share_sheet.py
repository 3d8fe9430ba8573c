"""Sharing this computer's queue: the switch, the folders and the guests."""

from collections.abc import Awaitable, Callable
from functools import partial

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QBoxLayout, QWidget

from prioq_gui.api.sharing import (
    CAUTION,
    Guest,
    GuestView,
    SharedFolder,
    SharingView,
)
from prioq_gui.models.formatting import joined, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.sharing.rights_form import RightsForm, RightsSheet
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    Banner,
    OneLine,
    button,
    check_box,
    column,
    discard,
    frame,
    heading,
    label,
    row,
    scrolling,
)
from prioq_gui.ui.widgets.fields import InvitationBox, Text
from prioq_gui.ui.widgets.sheet import Sheet


class ShareSheet(Sheet):
    """Edits the shared folders and the guests. Each change takes effect at once."""

    def __init__(self, session: Session, sharing: SharingView) -> None:
        super().__init__(session, tr("Share this queue"), tr("Done"), QSize(820, 660))
        self.close_button.hide()
        self._sharing = session.sharing
        self._listed: list[QWidget] = []
        self.switch = check_box(tr("Let invited people connect"))
        self.switch.clicked.connect(self._switch)
        self.listen = Text(sharing.listen, tr("On every network"))
        self.listen.setAccessibleName(tr("Address to listen on"))
        self.listen.setToolTip(tr("To use one network only, type this computer's address on it."))
        self.listen.setFixedWidth(220)
        self.address = OneLine("muted")
        caution = Banner("warning")
        self._folders, self._guests = column(spacing=4), column(spacing=4)
        add = button(tr("+ Share a folder"), self._choose_folder)
        body = column(
            row(self.switch, self.address, self.listen, spacing=14),
            caution,
            heading(tr("Folders")),
            label(tr("Guests' jobs use these. Their other files are sent here."), "muted"),
            self._folders,
            row(add, STRETCH),
            heading(tr("Guests")),
            self._guests,
            *self._make_invitation_form(),
            STRETCH,
            spacing=10,
        )
        self.set_body(column(scrolling(body)))
        caution.set_text(tr(CAUTION))
        self.setFocusProxy(self.name)
        self._show(sharing)

    def _make_invitation_form(self) -> tuple[QBoxLayout, QBoxLayout, QWidget]:
        self.name = Text("", tr("Their name"))
        self.name.setAccessibleName(tr("Guest's name"))
        self.rights = RightsForm(Guest(name="", role="artist"))
        self.invitation = InvitationBox(tr("Invitation"))
        invite = button(tr("Make an invitation"), self.invite)
        return (
            row(self.name, self.rights.role, self.rights.ceiling),
            row(column(self.rights.commands, self.rights.lends, spacing=6), STRETCH, invite),
            self.invitation,
        )

    def accept(self) -> None:
        if self.name.hasFocus() and self.name.text().strip():
            self.invite()
        elif not isinstance(self.focusWidget(), Text) or self.name.hasFocus():
            self.dismiss()

    def _change(self, work: Callable[[], Awaitable[object]]) -> None:
        async def change() -> None:
            try:
                await work()
            finally:
                sharing = await self._sharing.view()
                if self.is_open:
                    self._show(sharing)

        self.run_request(change, then_close=False)

    def _switch(self, on: bool) -> None:
        self._change(partial(self._sharing.switch, on, self._where()))

    def _where(self) -> str:
        return self.listen.text().strip() or "0.0.0.0"

    def _choose_folder(self) -> None:
        file_dialogs.choose_folder(self, "", self.share_folder)

    def share_folder(self, path: str, aliases: str = "") -> None:
        folder = SharedFolder(path, tuple(aliases.split(";")))
        self._change(partial(self._sharing.share_folder, folder))

    def invite(self) -> None:
        async def invite() -> None:
            guest = self.rights.of(self.name.text())
            text = await self._sharing.invite(guest, self._where())
            about = tr("Send this to {} alone, to paste into PrioQ. It is shown only now.")
            if self.is_open:
                self.invitation.reveal(text, about.format(guest.name.strip()))
                self.name.clear()

        self._change(invite)

    def _show(self, sharing: SharingView) -> None:
        self.switch.setChecked(sharing.on)
        self.address.setText(tr("at {}").format(sharing.address) if sharing.on else "")
        while self._listed:
            discard(self._listed.pop())
        for folder in sharing.folders:
            self._listed.append(self._folder_row(folder))
            self._folders.addWidget(self._listed[-1])
        for guest in sharing.guests:
            self._listed.append(self._guest_row(guest))
            self._guests.addWidget(self._listed[-1])

    def _folder_row(self, folder: SharedFolder) -> QWidget:
        path = OneLine()
        path.setText(folder.path)
        aliases = Text("; ".join(folder.aliases), tr("Its other names: P:\\show; /Volumes/show"))
        aliases.setAccessibleName(tr("What guests' computers call {}").format(folder.path))
        aliases.setFixedWidth(300)
        aliases.committed.connect(partial(self.share_folder, folder.path))
        stop = partial(self._change, partial(self._sharing.unshare_folder, folder.path))
        return frame(row(path, aliases, button(tr("Remove"), stop, "link")))

    def _guest_row(self, guest: GuestView) -> QWidget:
        about = OneLine("muted")
        about.setText(joined(guest.rights, tr("connected") if guest.connected else ""))
        revoke = partial(self._change, partial(self._sharing.revoke, guest.name))
        change = button(tr("Change…"), partial(self.open_rights, guest), "link")
        change.setAccessibleName(tr("Change the rights of {}").format(guest.name))
        parts = (label(guest.name), about, change, button(tr("Revoke"), revoke, "link"))
        return frame(row(*parts, spacing=12))

    def open_rights(self, guest: Guest) -> None:
        def save(changed: Guest) -> None:
            self._change(partial(self._sharing.change_guest, changed))

        self.open_over(RightsSheet(self.session, guest, save))
