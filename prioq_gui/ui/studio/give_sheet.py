"""The sheet that gives jobs to another owner."""

from PySide6.QtCore import QSize

from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import check_box, column, label
from prioq_gui.ui.widgets.fields import Choice
from prioq_gui.ui.widgets.sheet import Sheet


class GiveSheet(Sheet):
    def __init__(self, session: Session, jobs: list[JobView], names: list[str]) -> None:
        super().__init__(session, tr("Give {} to").format(named(jobs)), tr("Give"), QSize(560, 0))
        self._ids, self._owner = [job.id for job in jobs], jobs[0].owner
        has_one_owner = all(job.owner == self._owner for job in jobs)
        others = [name for name in names if not has_one_owner or name != self._owner]
        self.to = Choice({name: name for name in others}, next(iter(others), ""))
        self.to.setAccessibleName(tr("New owner"))
        self.everything = check_box(tr("With all the other jobs of {}").format(self._owner))
        about = tr("They can then change these jobs as their own. No work is lost.")
        nobody = tr("Nobody else is invited as an artist or a supervisor.")
        note = label(about if others else nobody, "muted", wrap=True)
        self.set_body(column(self.to, self.everything, note, spacing=12))
        self.everything.setVisible(has_one_owner and bool(others))
        self.to.setVisible(bool(others))
        self.accept_button.setEnabled(bool(others))

    def accept(self) -> None:
        give, to = self.session.studio.give, self.to.value
        if self.everything.isChecked():
            self.run_request(lambda: give(to, None, self._owner))
        else:
            self.run_request(lambda: give(to, self._ids))
