"""Follows one attempt's log as it grows."""

import asyncio
import contextlib
import re
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from prioq_gui.api import protocol
from prioq_gui.common import limits
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.formatting import tr

_SECONDS_BETWEEN_READS = 0.5
_SECONDS_BETWEEN_PIECES = 0.002
# Text is appended in pieces small enough for Qt to lay out without a visible pause.
_PIECE = re.compile(r"(?:[^\r\n]{1,200}[\r\n]?|[\r\n]){1,200}")
_TERMINAL_CODES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class LogName(NamedTuple):
    job: int
    task: int
    attempt: int


class LogTail(QObject):
    cleared = Signal()
    grew = Signal(str)

    def __init__(self, connection: QueueConnection) -> None:
        super().__init__()
        self._connection = connection
        self._name: LogName | None = None
        self._growing = False
        self._task: asyncio.Task[None] | None = None

    def follow(self, name: LogName | None, growing: bool = False) -> None:
        self._growing = growing
        if name != self._name:
            self._name = name
            if self._task is not None:
                self._task.cancel()
            self.cleared.emit()
            self._task = None if name is None else self._connection.spawn(self._read(name))

    async def _read(self, name: LogName) -> None:
        most = limits.LOG_PART_BYTES
        start, shown_to = -most, 0
        while True:
            last_read = not self._growing
            with contextlib.suppress(PrioQError):
                part = await self._connection.send(protocol.ReadLog(*name, start))
                if part.size - part.end > most:  # too far behind, so skip to the end
                    start = -most
                    continue
                if part.start > shown_to:
                    self.grew.emit(tr("[Earlier lines are left out here.]") + "\n")
                text = _TERMINAL_CODES.sub("", part.text).replace("\r\n", "\n")
                for piece in _PIECE.findall(text):
                    self.grew.emit(piece)
                    await asyncio.sleep(_SECONDS_BETWEEN_PIECES)
                start = shown_to = part.end
                if part.text and part.end < part.size:
                    continue
                if last_read:
                    return
            await asyncio.sleep(_SECONDS_BETWEEN_READS)
