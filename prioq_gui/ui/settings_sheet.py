"""The Settings and About sheets."""

import platform

from PySide6.QtCore import QSize, Qt, qVersion
from PySide6.QtWidgets import QLabel

from prioq_gui import __version__
from prioq_gui.jobs import limits
from prioq_gui.jobs.request import Value
from prioq_gui.models.session import Session
from prioq_gui.models.words import joined, tr
from prioq_gui.ui.fields import Choice, Form, Number, Text
from prioq_gui.ui.parts import STRETCH, column, label, row, scrolling
from prioq_gui.ui.sheet import Sheet
from prioq_gui.ui.theme import Theme, icon


class SettingsSheet(Sheet):
    def __init__(self, session: Session, theme: Theme, settings: dict[str, Value]) -> None:
        super().__init__(session, tr("Settings"), tr("Save"), QSize(620, 0))
        self._theme, self._settings = theme, settings
        looks = {"system": tr("As the system is"), "dark": tr("Dark"), "light": tr("Light")}
        self.look = Choice(looks, theme.choice)
        self.slots = Number(0, limits.SLOTS, float(str(settings["slots"])))
        self.blender = Text(str(settings["blender"]), tr("Found automatically"))
        self.ffmpeg = Text(str(settings["ffmpeg"]), tr("Found automatically"))
        form = Form()
        form.add(tr("Theme"), self.look)
        form.add(tr("Slots"), self.slots, tr("How many tasks may run at once"))
        form.add(tr("Blender"), self.blender, tr("The full path of the program"))
        form.add(tr("ffmpeg"), self.ffmpeg, tr("The full path of the program"))
        self.set_body(column(form))

    def accept(self) -> None:
        self.attempt(self._save)

    async def _save(self) -> None:
        look = self.look.value
        wanted: dict[str, Value] = {
            "blender": self.blender.text().strip().strip('"'),
            "ffmpeg": self.ffmpeg.text().strip().strip('"'),
            "slots": int(self.slots.value()),
        }
        for key, value in wanted.items():
            if value != self._settings[key]:
                await self.session.set_setting(key, value)
        if look != self._theme.choice:
            self._theme.choose(look)
            self.session.preferences.set("theme", look)


class AboutSheet(Sheet):
    def __init__(self, session: Session) -> None:
        super().__init__(session, f"PrioQ {__version__}", tr("Close"), QSize(680, 520))
        self.close_button.hide()
        about = (
            tr("Drop a file, set its priority, get the render."),
            joined(
                tr("MIT licence"), f"Qt {qVersion()} (LGPL)", f"Python {platform.python_version()}"
            ),
        )
        self.findings = label(tr("Checking this computer…"), "muted", wrap=True)
        self.findings.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        top = row(
            QLabel(pixmap=icon("prioq").pixmap(64)), label("\n".join(about), wrap=True), spacing=14
        )
        self.set_body(column(top, scrolling(column(self.findings, STRETCH)), spacing=14))
        self.attempt(self._diagnose, then_close=False)

    async def _diagnose(self) -> None:
        lines = [
            f"{'✓' if found.ok else '✗'}  {found.name}: {found.detail} {found.remedy}".strip()
            for found in await self.session.diagnose()
        ]
        if self.is_open:
            self.findings.setText("\n\n".join(lines))
