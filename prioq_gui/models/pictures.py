"""Jobs' pictures, fetched as rows come into view and decoded off the window's thread."""

import asyncio
import contextlib
from collections import OrderedDict

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QImage

from prioq_gui.api import protocol
from prioq_gui.api.views import JobView
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.connection import QueueConnection

THUMBNAIL = QSize(216, 126)  # three times its size in a row, for dense screens
_THUMBNAILS_KEPT = 400
_FETCHES_AT_ONCE = 4


async def decode_picture(jpeg: bytes, cover: QSize | None = None) -> QImage:
    def decode() -> QImage:
        image = QImage.fromData(jpeg)
        if cover is None or image.isNull():
            return image
        return image.scaled(
            cover,
            Qt.AspectRatioMode.KeepAspectRatioByExpanding,
            Qt.TransformationMode.SmoothTransformation,
        )

    return await asyncio.to_thread(decode) if jpeg else QImage()


class Thumbnails(QObject):
    arrived = Signal()

    def __init__(self, connection: QueueConnection) -> None:
        super().__init__()
        self._connection = connection
        self._kept: OrderedDict[int, tuple[int, QImage]] = OrderedDict()
        self._fetching: set[int] = set()
        connection.switched.connect(self._kept.clear)
        connection.switched.connect(self._fetching.clear)

    def of(self, job: JobView) -> QImage:
        """The cached thumbnail, which may be null or stale. Starts a fetch if one is needed.

        Only a few fetches run at once, so ask again after `arrived`.
        """
        version, image = self._kept.get(job.id, (0, QImage()))
        if job.id in self._kept:
            self._kept.move_to_end(job.id)
        room = len(self._fetching) < _FETCHES_AT_ONCE and self._connection.state == "up"
        if version != job.pictures and room and job.id not in self._fetching:
            self._fetching.add(job.id)
            self._connection.spawn(self._fetch(job, image))
        return image

    async def _fetch(self, job: JobView, image: QImage) -> None:
        with contextlib.suppress(PrioQError):
            jpeg = await self._connection.send(protocol.GetPicture(job.id))
            image = await decode_picture(jpeg, THUMBNAIL)
        self._fetching.discard(job.id)
        self._kept[job.id] = job.pictures, image
        while len(self._kept) > _THUMBNAILS_KEPT:
            self._kept.popitem(last=False)
        self.arrived.emit()
