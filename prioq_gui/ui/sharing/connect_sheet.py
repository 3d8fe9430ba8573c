"""Joining another computer's queue."""

from PySide6.QtCore import QSize

from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import check_box, column, label
from prioq_gui.ui.widgets.fields import Text
from prioq_gui.ui.widgets.sheet import Sheet


class ConnectSheet(Sheet):
    def __init__(self, session: Session, pasted: str = "") -> None:
        super().__init__(session, tr("Connect to a shared queue"), tr("Connect"), QSize(620, 0))
        about = tr(
            "Paste the invitation that the host sent you. This window then shows their queue, and "
            "what you drop goes there. Jobs on this computer go on meanwhile."
        )
        self.invitation = Text(pasted, "prioq://…")
        self.invitation.setAccessibleName(tr("Invitation"))
        self.invitation.setCursorPosition(0)
        self.lend = check_box(tr("Also lend this computer to their farm"))
        lending = tr(
            "Their queue can then run its jobs, and any program, here. You can take the computer "
            "back at any time."
        )
        parts = label(about, wrap=True), self.invitation, self.lend, label(lending, "muted", True)
        self.set_body(column(*parts, spacing=12))
        self.setFocusProxy(self.invitation)

    def accept(self) -> None:
        pasted, lend = self.invitation.text(), self.lend.isChecked()
        self.run_request(lambda: self.session.sharing.join(pasted, lend))
