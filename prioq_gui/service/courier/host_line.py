"""The courier's connection to a host, which is opened again whenever it is lost."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from prioq_gui.api.protocol import Abort, Call, Ping, Refusal, Reply, Request, Working, encode
from prioq_gui.api.protocol_core import Sent
from prioq_gui.api.travel import ReadResult
from prioq_gui.client.connection import decode, result_of
from prioq_gui.client.invitations import Invitation, within_guests_limit
from prioq_gui.client.remote_queue import UnreachableError, visit_streaming
from prioq_gui.common import limits

Result = TypeVar("Result")
Report = Callable[[str], None]
_Answer = tuple[Reply | Refusal, bytes]

_PATIENT_SECONDS = 300.0
_IDLE_SECONDS = 60.0
_BEAT_SECONDS = 2.0
_FIRST_PAUSE, _LONGEST_PAUSE = 0.3, 5.0
_SMALLEST_PART = 32 * 1024


class Pace:
    """The speed of a transfer, and so a size of part that takes about half a second."""

    def __init__(self) -> None:
        self.rate, self.part = 0.0, _SMALLEST_PART

    def note(self, size: int, seconds: float) -> None:
        if size >= _SMALLEST_PART:
            rate = size / max(seconds, 1e-4)
            self.rate = (self.rate + rate) / 2 if self.rate else rate
            self.part = int(
                max(min(rate / 2, 4 * size, limits.TRANSFER_PART_BYTES), _SMALLEST_PART)
            )


class HostLine:
    def __init__(self, invitation: Invitation) -> None:
        self.invitation = invitation
        self._writer: asyncio.StreamWriter | None = None
        self._listening: asyncio.Task[None] | None = None
        self._opening = asyncio.Lock()
        self._calls = 0
        self._waiting: dict[int, tuple[asyncio.Future[_Answer], Request[Any], Report]] = {}
        self._heard = self._used = 0.0

    async def ask(
        self, request: Request[Result], report: Report = lambda _: None, attached: bytes = b""
    ) -> Result:
        return result_of(request, (await self.call(request, report, attached=attached))[0])

    async def read(self, request: ReadResult) -> bytes:
        answer, data = await self.call(request, lambda _: None)
        result_of(request, answer)
        return data

    async def call(
        self,
        request: Request[Any],
        report: Report,
        key: str = "",
        sent: Sent | None = None,
        attached: bytes = b"",
    ) -> _Answer:
        """It is sent again after a break, for some minutes. Cancelling asks the host to give up."""
        self._calls += 1
        call_id, deadline, pause = self._calls, None, _FIRST_PAUSE
        body = msgspec.Raw(encode(request)[:-1])
        line = within_guests_limit(encode(Call(call_id, body, key, bool(key), sent, len(attached))))
        while True:
            try:
                return await self._exchange(call_id, request, line + attached, report)
            except (UnreachableError, ConnectionResetError):
                deadline = deadline or time.monotonic() + _PATIENT_SECONDS
                if time.monotonic() > deadline:
                    raise UnreachableError(
                        f"The connection to {self.invitation.address} is lost. What was sent is "
                        "kept, so try again when it is back."
                    ) from None
            report(f"Waiting for {self.invitation.address}, which cannot be reached")
            await asyncio.sleep(pause := min(1.25 * pause, _LONGEST_PAUSE))

    async def _exchange(
        self, call_id: int, request: Request[Any], data: bytes, report: Report
    ) -> _Answer:
        async with self._opening:
            if (writer := self._writer) is None:
                reader, writer = await visit_streaming(self.invitation, limits.MESSAGE_BYTES)
                self._writer = writer
                self._listening = asyncio.create_task(self._listen(reader, writer))
        if not self._waiting:
            self._heard = time.monotonic()
        answer = asyncio.get_running_loop().create_future()
        self._waiting[call_id] = answer, request, report
        try:
            writer.write(data)
            answered: _Answer = await answer
            return answered
        except asyncio.CancelledError:
            self._tell(Abort(call_id))
            raise
        finally:
            self._used = time.monotonic()
            del self._waiting[call_id]

    def _tell(self, request: Request[None]) -> None:
        if self._writer is not None:
            self._writer.write(encode(Call(0, msgspec.Raw(encode(request)[:-1]))))

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        watching = asyncio.create_task(self._watch(writer))
        try:
            with contextlib.suppress(OSError, EOFError, ValueError, msgspec.DecodeError):
                while (line := await reader.readline()).endswith(b"\n"):
                    await self._hear(line, reader)
                    self._heard = time.monotonic()
        finally:
            self._writer = None
            watching.cancel()
            writer.transport.abort()
            for answer, _, _ in self._waiting.values():
                if not answer.done():
                    answer.set_exception(ConnectionResetError())

    async def _hear(self, line: bytes, reader: asyncio.StreamReader) -> None:
        message = decode(line)
        if not isinstance(message, Reply | Refusal | Working) or message.id not in self._waiting:
            return
        answer, request, report = self._waiting[message.id]
        if isinstance(message, Working):
            report(message.text)
            return
        is_read = isinstance(request, ReadResult) and isinstance(message, Reply)
        if (size := result_of(request, message) if is_read else 0) > limits.TRANSFER_PART_BYTES:
            raise ValueError(size)
        data = await reader.readexactly(size)
        if not answer.done():
            answer.set_result((message, data))

    async def _watch(self, writer: asyncio.StreamWriter) -> None:
        """A pulled cable says nothing, so a quiet host is pinged and a silent one is left."""
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            now = time.monotonic()
            if not self._waiting:
                if now - self._used > _IDLE_SECONDS:
                    break
            elif now - self._heard > limits.TRANSFER_SILENCE_SECONDS:
                break
            elif now - self._heard > _BEAT_SECONDS:
                self._tell(Ping())
        writer.transport.abort()
