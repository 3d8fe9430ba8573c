"""Small sheets that ask one thing."""

from collections.abc import Callable
from datetime import datetime

from PySide6.QtCore import QSize

from prioq_gui.api.views import JobView
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.parsing import parse_due
from prioq_gui.models.formatting import named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import column, label
from prioq_gui.ui.widgets.fields import Text
from prioq_gui.ui.widgets.sheet import Sheet


class Question(Sheet):
    def __init__(
        self, session: Session, title: str, about: str, yes: str, act: Callable[[], object]
    ) -> None:
        super().__init__(session, title, yes, QSize(520, 0))
        self._act = act
        self.about = label(about, wrap=True)
        self.set_body(column(self.about))

    def accept(self) -> None:
        self.dismiss()
        self._act()


class DueSheet(Sheet):
    def __init__(self, session: Session, jobs: list[JobView]) -> None:
        super().__init__(
            session, tr("Due time for {}").format(named(jobs)), tr("Set"), QSize(520, 0)
        )
        self._jobs = jobs
        due = jobs[0].due
        self.time = Text(f"{due.astimezone():%Y-%m-%d %H:%M}" if due else "")
        self.time.setAccessibleName(tr("Due time"))
        self.time.selectAll()
        hint = tr("Such as 09:00, tomorrow 9am or 2030-01-31 09:00. Leave it empty for none.")
        self.set_body(column(self.time, label(hint, "muted", wrap=True)))
        self.setFocusProxy(self.time)

    def accept(self) -> None:
        typed = self.time.text().strip()
        try:
            due = parse_due(typed, datetime.now().astimezone()) if typed else None
        except BadInputError as error:
            self.problem.set_text(str(error))
        else:
            self.session.actions.set_due(self._jobs, due)
            self.dismiss()
