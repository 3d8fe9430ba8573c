"""The About sheet, and "Copy diagnostics"."""

import platform
from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, qVersion
from PySide6.QtWidgets import QApplication, QLabel

from prioq_gui import __version__, bundle
from prioq_gui.models.formatting import joined, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.theme import icon
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.basic import STRETCH, Banner, button, column, label, row, scrolling
from prioq_gui.ui.widgets.sheet import Sheet


async def copy_diagnostics(session: Session, tell: Callable[[str], None]) -> None:
    screen = QApplication.primaryScreen()
    size = f"{screen.size().width()}x{screen.size().height()} at {screen.devicePixelRatio():g}x"
    window = {"Window": f"Qt {qVersion()} on {QApplication.platformName()}, {size}"}
    tell(tr("Gathering the diagnostics…"))
    QApplication.clipboard().setText(await session.setup_check.diagnostics(window))
    tell(tr("Copied. They hold no passwords, tokens, or names of files or jobs."))


class AboutSheet(Sheet):
    def __init__(self, session: Session) -> None:
        super().__init__(session, f"PrioQ {__version__}", tr("Close"), QSize(680, 440))
        self.close_button.hide()
        about = (
            tr("Drop a file, set its priority, get the render."),
            joined(
                tr("MIT licence"), f"Qt {qVersion()} (LGPL)", f"Python {platform.python_version()}"
            ),
        )
        self.findings = label(tr("Checking this computer…"), "muted", wrap=True)
        self.findings.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message = Banner("note")
        top = row(
            QLabel(pixmap=icon("prioq").pixmap(64)), label("\n".join(about), wrap=True), spacing=14
        )
        self.set_body(
            column(top, scrolling(column(self.findings, STRETCH)), self.message, spacing=14)
        )
        self.footer.insertWidget(0, button(tr("Copy diagnostics"), self._copy))
        if bundle.licences():
            self.footer.insertWidget(1, button(tr("Licences"), self._open_licences))
        self.run_request(self._diagnose, then_close=False)

    async def _diagnose(self) -> None:
        await self.session.setup_check.check()
        lines = [
            f"{'✓' if found.ok else '✗'}  {found.name}: {found.detail} {found.remedy}".strip()
            for found in self.session.setup_check.findings
        ]
        if self.is_open:
            self.findings.setText("\n\n".join(lines))

    def _copy(self) -> None:
        self.session.spawn(copy_diagnostics(self.session, self._tell))

    def _tell(self, text: str) -> None:
        if self.is_open:
            self.message.set_text(text)

    def _open_licences(self) -> None:
        self.session.spawn(file_dialogs.open_path(bundle.licences()))
