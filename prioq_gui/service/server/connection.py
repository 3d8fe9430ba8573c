"""One client's calls and updates, a JSON line each."""

import asyncio
import contextlib
import functools
import logging
import operator
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.protocol import Call, Refusal, Reply, Request, Update
from prioq_gui.api.views import QueueStatus
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.json_size import check_json_size
from prioq_gui.service.app import App
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.server import requests
from prioq_gui.service.server.context import Context
from prioq_gui.service.server.updates import UpdateStream
from prioq_gui.service.sharing.guest_answers import status_for
from prioq_gui.service.sharing.roles import HOST, Caller

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

_CALLS_IN_FLIGHT = 256
_GUEST_CALLS_IN_FLIGHT = 16

_log = logging.getLogger(__name__)
_request_decoder = msgspec.json.Decoder(functools.reduce(operator.or_, Request.__subclasses__()))


class Connection:
    def __init__(
        self, writer: asyncio.StreamWriter, app: App, caller: Callable[[], Caller | None]
    ) -> None:
        """`caller` is asked at every request, since the host can change a guest's rights."""
        self.caller = caller
        self._is_guest = caller() is not HOST
        self._writer = writer
        self._app = app
        self._inspector = Inspector(app.queue)
        self._room = asyncio.Semaphore(
            _GUEST_CALLS_IN_FLIGHT if self._is_guest else _CALLS_IN_FLIGHT
        )
        self._tasks: set[asyncio.Task[None]] = set()
        self._streaming: asyncio.Task[None] | None = None

    def post(self, message: msgspec.Struct) -> None:
        if self._writer.is_closing():
            return
        if self._is_guest and self._unread > limits.GUEST_BACKLOG_BYTES:
            self._writer.transport.abort()
        else:
            self._writer.write(protocol.encode(message))

    def close(self) -> None:
        """End the updates and the connection.

        Calls under way still finish: a job is added even if its sender has left.
        """
        if self._streaming is not None:
            self._streaming.cancel()
        self._app.notifier.window_closed(self)
        if not self._writer.is_closing():
            self._writer.close()

    async def serve(self, reader: asyncio.StreamReader) -> None:
        while True:
            try:
                line = await reader.readline()
            except ValueError:
                most = limits.GUEST_MESSAGE_BYTES if self._is_guest else limits.MESSAGE_BYTES
                return self.post(Refusal(0, f"A message may be at most {most >> 20} MB.", True))
            if not line.endswith(b"\n") or self._writer.is_closing():
                return None
            await self._drain()  # a client that does not read is not read either
            await self._room.acquire()
            self._spawn(self._answer(line)).add_done_callback(lambda _: self._room.release())

    @property
    def _unread(self) -> int:
        return self._writer.transport.get_write_buffer_size()

    async def _drain(self) -> None:
        """Wait until the client has read what was sent. A guest who reads nothing is cut off."""
        while self._is_guest and (before := self._unread):
            with contextlib.suppress(TimeoutError):
                return await asyncio.wait_for(self._writer.drain(), limits.GUEST_STALL_SECONDS)
            if not self._writer.is_closing() and self._unread >= before:
                self._writer.transport.abort()
                raise ConnectionResetError
        return await self._writer.drain()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _answer(self, line: bytes) -> None:
        call_id = 0
        try:
            try:
                call = msgspec.json.decode(line, type=Call)
                call_id = call.id
                check_json_size(line, "That request")
                request = _request_decoder.decode(call.request)
            except UNREADABLE as error:
                raise BadInputError(f"The queue cannot read that request: {error}") from None
            if (caller := self.caller()) is None:
                return
            context = Context(self._app, caller, self._inspector, self._subscribe)
            result = await requests.answer(context, request)
            self.post(Reply(call_id, msgspec.Raw(msgspec.json.encode(result))))
        except PrioQError as error:
            self.post(Refusal(call_id, str(error), isinstance(error, BadInputError)))
        except OSError as error:
            subject = error.filename or "A file"
            self.post(Refusal(call_id, f"{subject} cannot be used: {error.strerror or error}."))
        except Exception:
            _log.exception("A request went wrong")
            log = self._app.queue.home.service_log
            self.post(Refusal(call_id, f"PrioQ itself failed at that request. See {log}."))

    def _subscribe(self, request: protocol.Subscribe) -> None:
        if self._writer.is_closing():
            return
        stream = UpdateStream(self._app, request)
        if self._streaming is not None:
            self._streaming.cancel()
        self._streaming = self._spawn(stream.run(self._send_update, self._status_for))
        self._streaming.add_done_callback(lambda _: stream.close())
        if request.notifies and not self._is_guest:
            self._app.notifier.window_opened(self)

    async def _send_update(self, update: Update) -> None:
        self.post(update)
        await self._drain()

    def _status_for(self, status: QueueStatus) -> QueueStatus:
        return status_for(status, self.caller() or HOST)  # with none, nothing is sent any more
