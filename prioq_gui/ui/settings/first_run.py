"""The first-run card, which checks for Blender and ffmpeg. It never covers the drop area."""

from collections.abc import Awaitable
from functools import partial

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QFrame, QPushButton, QWidget

from prioq_gui.api.views import Finding
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.models.setup_check import DOWNLOAD_PAGES, how_to_get
from prioq_gui.ui.widgets import file_dialogs
from prioq_gui.ui.widgets.basic import (
    STRETCH,
    Banner,
    button,
    check_box,
    column,
    heading,
    label,
    row,
    set_look,
    tip,
)


class _ProgramRow(QWidget):
    def __init__(self, program: str, browse: QPushButton, *extras: QPushButton) -> None:
        super().__init__()
        self._program, self._extras = program, extras
        self._mark, name, self.label = label(), heading(program, 1), label(wrap=True)
        self._mark.setFixedWidth(16)
        name.setFixedWidth(name.fontMetrics().horizontalAdvance("Blender") + 16)
        page = partial(file_dialogs.open_page, DOWNLOAD_PAGES[program])
        self._fix_buttons = (button(tr("Get {}").format(program), page), browse)
        self.setLayout(row(self._mark, name, self.label, *self._fix_buttons, *extras))
        self.setMinimumHeight(browse.sizeHint().height())

    def show_finding(self, found: Finding | None) -> None:
        if found is None:
            mark, look, text = "…", "muted", tr("Looking for it…")
        elif found.ok:
            mark, look, text = "✓", "good", found.detail.partition("; also")[0]
        else:
            absent = found.detail.lower() == f"{self._program.lower()} was not found."
            problem = tr("Not found.") if absent else found.detail
            mark, look, text = "!", "caution", f"{problem} {how_to_get(self._program)}"
        self._mark.setText(mark)
        set_look(self._mark, look)
        self.label.setText(text)
        self.label.setToolTip(tip(found.detail if found else ""))
        set_look(self.label, "" if look == "caution" else "muted")
        for each in self._fix_buttons:
            each.setVisible(found is not None and not found.ok)
        for each in self._extras:
            each.setVisible(found is not None and found.ok)


class FirstRunCard(QFrame):
    """Shown while the queue is empty, a program is missing, or the user asks for it."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._setup_check = session, session.setup_check
        self._open = self._asked_for = self._has_room = self._checking = False
        self.setProperty("look", "card")
        self.addon = button(tr("Add “Send to PrioQ” to Blender"), self._install_addon)
        self.rows = {
            "Blender": _ProgramRow("Blender", self._browse_button("Blender"), self.addon),
            "ffmpeg": _ProgramRow("ffmpeg", self._browse_button("ffmpeg")),
        }
        self.at_login = check_box(tr("Resume the queue when I log in"))
        self.at_login.clicked.connect(lambda on: self._try(self._setup_check.resume_at_login(on)))
        self.problem, self.message = Banner("bad"), Banner("note")
        self._again = button(tr("Look again"), self._check, "link")
        hide = button(tr("Hide this"), self._dismiss, "link")
        top = row(heading(tr("This computer")), STRETCH, self._again, hide)
        parts = (*self.rows.values(), self.at_login, self.problem, self.message)
        self.setLayout(column(top, *parts, margins=(16, 12)))
        self._setup_check.changed.connect(self._show)
        self.hide()

    def open_unless_dismissed(self) -> None:
        if not self._setup_check.dismissed:
            self._open = True
            self._check()

    def open_again(self) -> None:
        self._open = self._asked_for = True
        self._session.connection.start_queue()
        self._check()

    def set_room(self, has_room: bool) -> None:
        if has_room != self._has_room:
            self._has_room = has_room
            self._show()

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.WindowActivate and self._setup_check.lacks_a_program:
            self._check()  # they may be back from installing it
        return super().event(event)

    def _browse_button(self, program: str) -> QPushButton:
        def take(path: str) -> None:
            self._try(self._setup_check.choose_program(program.lower(), path))

        made = button(tr("Browse…"), lambda: file_dialogs.choose_program(self, program, take))
        made.setAccessibleName(tr("Browse for {}").format(program))
        return made

    def _check(self) -> None:
        async def check() -> None:
            try:
                await self._setup_check.check()
            except PrioQError:
                pass  # the status bar already shows that the queue is down
            finally:
                self._checking = False
                self._show()

        if self._open and not self._checking:
            self._checking = True
            self._session.spawn(check())
        self._show()

    def _install_addon(self) -> None:
        async def install() -> None:
            try:
                version = await self._session.install_addon()
            finally:
                self.addon.setEnabled(True)
            done = tr("Blender {} has “Send to PrioQ” in its Render menu from its next start.")
            self.message.set_text(done.format(version))

        self.addon.setEnabled(False)
        self._try(install())

    def _try(self, work: Awaitable[None]) -> None:
        async def run() -> None:
            try:
                await work
            except PrioQError as error:
                self.problem.set_text(str(error))

        self.problem.set_text("")
        self.message.set_text("")
        self._session.spawn(run())

    def _dismiss(self) -> None:
        self._open = self._asked_for = False
        self._setup_check.dismiss()
        self._show()

    def _show(self) -> None:
        lacking = self._setup_check.lacks_a_program
        self.setVisible(self._open and (self._has_room or self._asked_for or lacking))
        for program, each in self.rows.items():
            each.show_finding(self._setup_check.finding(program))
        self._again.setVisible(lacking or not (self._setup_check.findings or self._checking))
        self._again.setEnabled(not self._checking)
        self.at_login.setChecked(self._setup_check.resumes_at_login)
