"""Makes the viewer when it is first wanted, or as soon as a person selects something to view."""

from PySide6.QtCore import QObject, QTimer, Signal

from prioq_gui.api.review_requests import PrepareToView
from prioq_gui.common import limits
from prioq_gui.models.formatting import tr
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.session import Session
from prioq_gui.ui.review.window import Viewer

_MILLISECONDS_SELECTED = 150


class ViewerLauncher(QObject):
    refused = Signal(str)

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session = session
        self.viewer: Viewer | None = None
        self._preparing = Refresher(session.connection, self._prepare)
        self._timer = QTimer(self, singleShot=True, interval=_MILLISECONDS_SELECTED)
        self._timer.timeout.connect(self._preparing.request)

    @property
    def open_viewer(self) -> Viewer | None:
        return self.viewer if self.viewer is not None and self.viewer.isVisible() else None

    def open(self, job_ids: list[int], frame: int | None = None, compare: bool = False) -> None:
        if len(job_ids) > limits.SHOTS_IN_A_CUT:
            text = tr("The viewer plays at most {} shots. Select fewer.")
            self.refused.emit(text.format(limits.SHOTS_IN_A_CUT))
        else:
            self._made().open(job_ids, frame, compare)

    def prepare_soon(self) -> None:
        self._timer.start()

    def _made(self) -> Viewer:
        self.viewer = self.viewer or Viewer(self._session)
        return self.viewer

    async def _prepare(self) -> None:
        session = self._session
        job = session.queue_copy.jobs.get(session.selected_job.job_id or 0)
        if job is not None and job.pictures and self.open_viewer is None:
            await session.connection.send(PrepareToView(job.id))
            self._made().ensurePolished()
