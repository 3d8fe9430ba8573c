"""The controls for a guest's rights, and the sheet that changes them later."""

from collections.abc import Callable
from typing import cast

from PySide6.QtCore import QSize

from prioq_gui.api import farm
from prioq_gui.api.sharing import Guest, Role
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import check_box, column, label, row
from prioq_gui.ui.widgets.fields import Choice, Number
from prioq_gui.ui.widgets.sheet import Sheet


class RightsForm:
    def __init__(self, guest: Guest) -> None:
        roles = {
            "viewer": tr("Viewer: only looks"),
            "artist": tr("Artist: adds and changes their own jobs"),
            "supervisor": tr("Supervisor: changes any job"),
        }
        self.role = Choice(roles, guest.role)
        self.role.setMinimumContentsLength(32)
        self.role.setAccessibleName(tr("Role"))
        self.role.chosen.connect(self._role_chosen)
        self.ceiling = Number(0, 10, guest.ceiling)
        self.ceiling.setPrefix(tr("Priority up to "))
        self.ceiling.setAccessibleName(tr("Highest priority"))
        about = tr("May run commands and scene scripts on this computer")
        self.commands = check_box(about, guest.commands)
        self.lends = check_box(tr("May lend their computer to the farm"), guest.lends)
        self.lends.setToolTip(tr(farm.CAUTION))
        self._role_chosen()

    def _role_chosen(self) -> None:
        self.ceiling.setEnabled(self.role.value == "artist")
        self.commands.setEnabled(self.role.value != "viewer")

    def of(self, name: str) -> Guest:
        role = cast(Role, self.role.value)
        commands = role != "viewer" and self.commands.isChecked()
        ceiling, lends = int(self.ceiling.value()), self.lends.isChecked()
        return Guest(name=name, role=role, ceiling=ceiling, commands=commands, lends=lends)


class RightsSheet(Sheet):
    def __init__(self, session: Session, guest: Guest, save: Callable[[Guest], None]) -> None:
        super().__init__(
            session, tr("What {} may do").format(guest.name), tr("Save"), QSize(640, 0)
        )
        self.rights, self._name, self._save = RightsForm(guest), guest.name, save
        note = label(tr("Their invitation goes on working."), "muted")
        choices = row(self.rights.role, self.rights.ceiling)
        self.set_body(column(choices, self.rights.commands, self.rights.lends, note, spacing=12))

    def accept(self) -> None:
        guest = self.rights.of(self._name)
        self.dismiss()
        self._save(guest)
