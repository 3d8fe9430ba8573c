"""Sound that follows the playhead. The device asks for samples on a thread of its own."""

import asyncio
import contextlib
import time
from collections.abc import Generator
from typing import Any

from PySide6.QtCore import QObject, Signal

from prioq_gui.api.review import SOUND_PIECE_SECONDS, SOUND_RATE, SOUND_SAMPLE_BYTES, ClipName
from prioq_gui.api.review_requests import GetSound
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.formatting import tr
from prioq_gui.models.refresher import Refresher
from prioq_gui.models.review.cut import Shot
from prioq_gui.models.review.player import Player, Run

_PERIOD_MILLISECONDS, _PERIODS = 15, 3
_LATENCY = (_PERIODS - 1) * _PERIOD_MILLISECONDS / 1000  # of samples that are handed over now
_LARGEST_SLIP, _LARGEST_DRIFT = 0.1, 0.015
_SMOOTHING = 0.05
_SECONDS_AHEAD = 8
_PIECES_KEPT = 24
_PIECE_SAMPLES = SOUND_PIECE_SECONDS * SOUND_RATE

Piece = tuple[ClipName, str, int]  # with the edition and the piece's number


class Sound(QObject):
    failed = Signal(str)

    def __init__(self, connection: QueueConnection, player: Player) -> None:
        super().__init__()
        self._connection, self._player = connection, player
        self.is_muted = False
        self._pieces: dict[Piece, bytes] = {}
        self._device: Any = None
        self._has_tried = False
        self._loader = Refresher(connection, self._load, 0.25)
        self._run: Run | None = None
        self._cursor = self._drift = 0.0  # the first in the cut's time, which is not wrapped

    def follow(self) -> None:
        self._loader.request()

    def close(self) -> None:
        self._loader.stop()
        if self._device is not None:
            self._connection.spawn(asyncio.to_thread(self._device.close))
        self._pieces, self._device, self._has_tried = {}, None, False

    def samples(self, count: int, now: float) -> bytes:
        """What to play next. It runs on evenly, and jumps only if it has left the clock."""
        run = self._player.run
        if run is None or run.speed != 1 or self.is_muted:
            self._run = None
            return bytes(count * SOUND_SAMPLE_BYTES)
        due = run.time_at(now + _LATENCY)
        self._drift += (self._cursor - due - self._drift) * _SMOOTHING
        is_new = self._run is None or self._run.began != run.began
        if is_new or abs(self._cursor - due) > _LARGEST_SLIP or abs(self._drift) > _LARGEST_DRIFT:
            self._cursor, self._drift = due, 0.0
        self._run, parts = run, []
        while count:
            parts.append(part := self._stretch(run, count))
            count -= len(part) // SOUND_SAMPLE_BYTES
            self._cursor += len(part) / SOUND_SAMPLE_BYTES / SOUND_RATE
        return b"".join(parts)

    def _stretch(self, run: Run, most: int) -> bytes:
        """From the cursor, to no further than the end of its piece, its shot or the loop."""
        if (now := run.wrapped(self._cursor)) is None:
            return bytes(most * SOUND_SAMPLE_BYTES)
        index = run.cut.index_at_time(now)
        piece, start = divmod(round((now - run.cut.times[index]) * SOUND_RATE), _PIECE_SAMPLES)
        left = round((min(run.cut.times[index + 1], run.end) - now) * SOUND_RATE)
        size = max(min(most, left, _PIECE_SAMPLES - start), 1) * SOUND_SAMPLE_BYTES
        data, at = (
            self._pieces.get(_piece(run.cut.shots[index], piece), b""),
            start * SOUND_SAMPLE_BYTES,
        )
        return data[at : at + size].ljust(size, b"\0")

    async def _load(self) -> None:
        for piece in self._wanted():
            if (data := self._pieces.get(piece)) is None:
                try:
                    data = await self._connection.send(GetSound(piece[0], piece[2]))
                except PrioQError as error:
                    data = b""
                    self.failed.emit(str(error))
            # A new dict, since the device's thread reads it.
            others = [each for each in self._pieces.items() if each[0] != piece]
            self._pieces = dict([*others[-_PIECES_KEPT:], (piece, data)])
        if self._pieces and not self._has_tried:
            self._has_tried = True
            self._device = await asyncio.to_thread(self._open)
            if self._device is None:
                self.failed.emit(tr("This computer has no sound output, so it plays in silence."))

    def _wanted(self) -> list[Piece]:
        cut, wanted, seconds = self._player.cut, dict[Piece, None](), 0.0
        for position in self._player.upcoming() if self._player.speed >= 0 else ():
            shot, frame = cut.at(position)
            if shot.view.has_sound:
                number = int((frame - shot.span.start) / shot.view.fps / SOUND_PIECE_SECONDS)
                wanted[_piece(shot, number)] = None
            if (seconds := seconds + 1 / shot.view.fps) > _SECONDS_AHEAD:
                break
        return list(wanted)[:_PIECES_KEPT]

    def _open(self) -> Any:
        import miniaudio

        def feed() -> Generator[bytes, int, None]:
            count = yield b""
            while True:
                count = yield self.samples(count, time.perf_counter())

        with contextlib.suppress(miniaudio.MiniaudioError):
            device = miniaudio.PlaybackDevice(
                sample_rate=SOUND_RATE,
                buffersize_msec=_PERIOD_MILLISECONDS,
                callback_periods=_PERIODS,
                app_name="PrioQ",
            )
            if device.backend != "Null":
                next(feeder := feed())
                device.start(feeder)
                return device
            device.close()
        return None


def _piece(shot: Shot, number: int) -> Piece:
    return shot.view.clip, shot.view.edition, number
