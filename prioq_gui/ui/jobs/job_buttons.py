"""The buttons under the selected job."""

from PySide6.QtGui import QAction, QResizeEvent
from PySide6.QtWidgets import QFrame, QMenu, QPushButton, QSizePolicy

from prioq_gui.models.formatting import tr
from prioq_gui.models.selected_job import SelectedJob
from prioq_gui.ui.jobs.actions import JobActions
from prioq_gui.ui.widgets.basic import STRETCH, button, row, set_look

_SPACING = 6


class JobButtons(QFrame):
    """Shows as many as fit with their whole labels. The rest are in the menu at the end."""

    def __init__(self, selected_job: SelectedJob, actions: JobActions) -> None:
        super().__init__()
        self._selected_job, self._actions = selected_job, actions
        mending = (actions.locate, actions.retry, actions.resume, actions.final)
        looking = (actions.play, actions.show_folder, actions.show_log)
        self.buttons: dict[QAction, QPushButton] = {
            action: button(action.iconText(), action.trigger)
            for action in (*mending, *looking, actions.hold)
        }
        self.buttons[actions.locate].setProperty("look", "primary")
        self._more, menu = QPushButton("•••"), QMenu(self)
        self._more.setAccessibleName(tr("More actions"))
        self._more.clicked.connect(
            lambda: menu.popup(self._more.mapToGlobal(self._more.rect().topLeft()))
        )
        actions.fill(menu)
        self.setLayout(row(*self.buttons.values(), STRETCH, self._more, spacing=_SPACING))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        actions.changed.connect(self._show)

    def _show(self) -> None:
        job, actions = self._selected_job.detail, self._actions
        is_lost = bool(job and job.missing)
        set_look(self.buttons[actions.retry], "" if is_lost else "primary")
        unwanted = set() if is_lost else {actions.locate}
        if job is None or job.state != "done":
            unwanted.add(actions.final)
        room = self.width() - self._more.sizeHint().width()
        for action, each in self.buttons.items():
            needed = each.sizeHint().width() + _SPACING
            is_shown = action in actions.applicable and action not in unwanted and needed <= room
            room -= needed * is_shown
            each.setVisible(is_shown)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show()
