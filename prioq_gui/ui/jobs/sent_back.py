"""Above the list, for as long as a shot of the user's own is sent back."""

from collections.abc import Callable

from PySide6.QtCore import QTimer

from prioq_gui.api.shots import is_superseded
from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import named, tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets.basic import Banner, button

_JOBS_LOOKED_AT = 20


class SentBackBanner(Banner):
    def __init__(self, session: Session, show: Callable[[JobView], None]) -> None:
        super().__init__("warning", button(tr("See the note"), self._show_next, "link"))
        self._session, self._show_job = session, show
        self._jobs: list[JobView] = []
        self._turn = 0
        self._timer = QTimer(self, singleShot=True, interval=500)
        self._timer.timeout.connect(self._look)
        session.queue_copy.jobs_changed.connect(self._look_soon)

    def _look_soon(self) -> None:
        if (self._jobs or self._session.queue_copy.sent_back) and not self._timer.isActive():
            self._timer.start()

    def _look(self) -> None:
        queue_copy = self._session.queue_copy
        own = [*filter(self._session.rights.is_own, queue_copy.find(sorted(queue_copy.sent_back)))]
        others = queue_copy.jobs.values()
        self._jobs = [job for job in own[-_JOBS_LOOKED_AT:] if not is_superseded(job, others)]
        text = tr("{} was sent back.") if len(self._jobs) == 1 else tr("{} were sent back.")
        self.set_text(text.format(named(self._jobs)) if self._jobs else "")

    def _show_next(self) -> None:
        self._show_job(self._jobs[self._turn % len(self._jobs)])
        self._turn += 1
