"""The one job being looked at: its detail and its picture."""

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from prioq_gui.api import protocol
from prioq_gui.api.views import JobDetail
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.pictures import decode_picture
from prioq_gui.models.queue_copy import QueueCopy
from prioq_gui.models.refresher import Refresher

_SECONDS_BETWEEN_DETAILS = 0.2


class SelectedJob(QObject):
    detail_changed = Signal()
    picture_changed = Signal()

    def __init__(self, connection: QueueConnection, queue_copy: QueueCopy) -> None:
        super().__init__()
        self._connection = connection
        self.job_id: int | None = None
        self.detail: JobDetail | None = None
        self.picture = QImage()
        self.frame: int | None = None  # the one in the picture; None for the newest
        self._wanted_frame: int | None = None
        self._details = Refresher(connection, self._fetch_detail, _SECONDS_BETWEEN_DETAILS)
        self._pictures = Refresher(connection, self._fetch_picture)
        queue_copy.jobs_changed.connect(self._follow)

    def select(self, job_id: int | None) -> None:
        if job_id == self.job_id:
            return
        self.job_id, self._wanted_frame = job_id, None
        self._pictures.stop()
        self._details.restart()

    def scrub_to(self, frame: int | None) -> None:
        if frame != self._wanted_frame:
            self._wanted_frame = frame
            self._pictures.request()

    def refresh(self) -> None:
        self._details.request()

    def _follow(self, job_ids: set[int]) -> None:
        if self.job_id in job_ids:
            self.refresh()

    async def _fetch_detail(self) -> None:
        before, job_id = self.detail, self.job_id
        now = (
            None
            if job_id is None
            else await self._connection.send(protocol.Show(job_id, False, False))
        )
        self.detail = now
        if before is None or now is None or before.id != now.id:
            self.picture, self.frame = QImage(), None
            self.picture_changed.emit()
        if now is not None and (
            self.picture.isNull() or before is None or before.pictures != now.pictures
        ):
            self._pictures.request()
        self.detail_changed.emit()

    async def _fetch_picture(self) -> None:
        if self.detail is not None and self.detail.pictures:
            frame = self._wanted_frame
            jpeg = await self._connection.send(protocol.GetPicture(self.detail.id, frame))
            self.picture, self.frame = await decode_picture(jpeg), frame
            self.picture_changed.emit()
