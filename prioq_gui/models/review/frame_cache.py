"""Decoded frames, fetched in the order in which they are wanted and kept within a size."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QImage

from prioq_gui.api.review import ClipName, FrameImage
from prioq_gui.api.review_requests import GetFrame
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.formatting import tr
from prioq_gui.models.review.cut import FrameKey

_FETCHES_AT_ONCE = 3
_MOST_FRAMES = 3000  # however small they are
_LEAST_FRAMES = 2  # however large: both sides of a comparison
_USUAL_BYTES = 1920 * 1080 * 4
_SECONDS_BEFORE_TRYING_AGAIN = 10.0


class Loaded(NamedTuple):
    image: QImage
    facts: FrameImage | None
    problem: str = ""
    time: float = 0.0

    @property
    def bytes(self) -> int:
        return self.image.sizeInBytes()


class FrameCache(QObject):
    arrived = Signal(object, bool)  # a FrameKey, and whether it is the first of its size

    def __init__(self, connection: QueueConnection, most_bytes: int) -> None:
        super().__init__()
        self._connection = connection
        self.most_bytes, self.bytes = most_bytes, 0
        self.frames: dict[FrameKey, Loaded] = {}  # oldest first
        self._wanted: dict[FrameKey, None] = {}
        self._missing: deque[FrameKey] = deque()
        self._fetching: dict[FrameKey, asyncio.Task[None]] = {}
        self._sizes: dict[tuple[ClipName, int, bool], int] = {}

    def is_wanted(self, key: FrameKey) -> bool:
        return key in self._wanted

    def want(self, keys: Iterable[FrameKey]) -> None:
        """The most urgent first. As many are fetched as there is room for."""
        room, self._wanted = self.most_bytes, {}
        for key in keys:
            if key not in self._wanted:
                room -= self._sizes.get(_kind(key), _USUAL_BYTES)
                if room < 0 and len(self._wanted) >= _LEAST_FRAMES:
                    break
                self._wanted[key] = None
        self._missing = deque(filter(self._is_missing, self._wanted))
        self._make_room()
        self._fetch_more()

    def clear(self) -> None:
        for task in self._fetching.values():
            task.cancel()
        self._missing.clear()
        self.frames, self._wanted, self._fetching, self._sizes, self.bytes = {}, {}, {}, {}, 0

    def _is_missing(self, key: FrameKey) -> bool:
        if (loaded := self.frames.get(key)) is None:
            return True
        return (
            bool(loaded.problem) and time.monotonic() > loaded.time + _SECONDS_BEFORE_TRYING_AGAIN
        )

    def _fetch_more(self) -> None:
        # The very first has the processors to itself.
        while self._missing and len(self._fetching) < (_FETCHES_AT_ONCE if self.frames else 1):
            key = self._missing.popleft()
            if key not in self._fetching and self._is_missing(key):
                self._fetching[key] = self._connection.spawn(self._fetch(key))

    async def _fetch(self, key: FrameKey) -> None:
        try:
            facts = await self._connection.send(GetFrame(key.clip, key.frame, key.showing))
            is_host = not self._connection.is_guest  # so no other computer names a file to delete
            loaded = Loaded(await asyncio.to_thread(_read, facts, is_host), facts)
        except PrioQError as error:
            loaded = Loaded(QImage(), None, str(error), time.monotonic())
        del self._fetching[key]
        is_new_size = loaded.facts is not None and _kind(key) not in self._sizes
        self._sizes |= {_kind(key): loaded.bytes} if loaded.facts else {}
        self._drop(key)
        self.frames[key] = loaded
        self.bytes += loaded.bytes
        self._make_room()
        self._fetch_more()
        self.arrived.emit(key, is_new_size)

    def _make_room(self) -> None:
        def is_over() -> bool:
            return self.bytes > self.most_bytes or len(self.frames) > _MOST_FRAMES

        if is_over():
            unwanted = [key for key in self.frames if key not in self._wanted]
            for key in (*unwanted, *reversed([*self._wanted][_LEAST_FRAMES:])):
                self._drop(key)
                if not is_over():
                    return

    def _drop(self, key: FrameKey) -> None:
        if (loaded := self.frames.pop(key, None)) is not None:
            self.bytes -= loaded.bytes


def _kind(key: FrameKey) -> tuple[ClipName, int, bool]:
    """Frames of one kind are of one size."""
    return key.clip, key.showing.least_width, key.is_draft


def _read(facts: FrameImage, is_host: bool) -> QImage:
    if not is_host:
        image, facts.jpeg = QImage.fromData(facts.jpeg), b""
        return image
    image = QImage(facts.width, facts.height, QImage.Format.Format_RGB32)
    if image.isNull():
        raise PrioQError(tr("There is not enough memory for this picture."))
    try:
        with open(facts.file, "rb") as file:
            file.readinto(memoryview(image.bits()))
        os.unlink(facts.file)
    except OSError as error:
        raise PrioQError(tr("The frame was not handed over: {}.").format(error.strerror)) from None
    return image
