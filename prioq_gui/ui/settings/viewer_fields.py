"""The viewer's settings. They are this computer's, so a guest has them too."""

from PySide6.QtCore import QSize

from prioq_gui.models.formatting import tr
from prioq_gui.models.preferences import Preferences
from prioq_gui.models.review.viewing import USUAL_CACHE_MB
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import column
from prioq_gui.ui.widgets.fields import Form, Number, Text, with_browse
from prioq_gui.ui.widgets.sheet import Sheet

_LEAST_MB, _MOST_MB = 100, 256_000


class ViewerFields:
    def __init__(self, preferences: Preferences, form: Form) -> None:
        self._preferences = preferences
        self.player = Text(preferences.get("player", ""), tr("The desktop's own"))
        self.memory = Number(_LEAST_MB, _MOST_MB, preferences.get("viewer_mb", USUAL_CACHE_MB))
        self.memory.setSingleStep(500)
        self.memory.setSuffix(tr(" MB"))
        about = tr("The program for Open in another player, such as DJV or RV")
        form.add(tr("Other player"), with_browse(tr("the player"), self.player), about)
        form.add(tr("Viewer's memory"), self.memory, tr("For frames. A full HD frame takes 8 MB."))

    def save(self) -> None:
        self.memory.interpretText()
        self._preferences.set("player", self.player.text().strip().strip('"'))
        self._preferences.set("viewer_mb", int(self.memory.value()))
        self._preferences.save()


class ViewerSettingsSheet(Sheet):
    def __init__(self, session: Session) -> None:
        super().__init__(session, tr("Viewer settings"), tr("Save"), QSize(600, 0))
        self.fields = ViewerFields(session.preferences, form := Form())
        self.set_body(column(form))

    def accept(self) -> None:
        self.fields.save()
        self.dismiss()
