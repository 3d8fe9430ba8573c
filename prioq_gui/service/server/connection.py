"""One client's calls and updates, a JSON line each."""

import asyncio
import contextlib
import functools
import hashlib
import logging
import operator
from collections.abc import Callable, Coroutine
from typing import Any

import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.protocol import Call, Refusal, Reply, Request, Update, Working
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError, UnsharedError
from prioq_gui.common.json_size import check_json_size
from prioq_gui.common.uploads import as_guests_see, uploads_folder
from prioq_gui.service.app import App
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.server import requests
from prioq_gui.service.server.context import Attached, Context, LongAnswer
from prioq_gui.service.server.updates import UpdateStream
from prioq_gui.service.sharing.roles import HOST, Caller

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)

_CALLS_IN_FLIGHT = 256
_GUEST_CALLS_IN_FLIGHT = 16
_PARTING_SECONDS = 1.0  # for a quick call from a client that does not wait for its answer
_SECONDS_BETWEEN_REPORTS = 0.3
_LAST_FIELD_BYTES = 40

_log = logging.getLogger(__name__)
_request_decoder = msgspec.json.Decoder(functools.reduce(operator.or_, Request.__subclasses__()))


class _Attachment(msgspec.Struct):
    attached: int = 0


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
        self._abortable: dict[asyncio.Task[Any], int] = {}  # each with the id of its call
        self._streaming: asyncio.Task[None] | None = None
        self._long_line = asyncio.Lock()
        self._held_back: list[tuple[msgspec.Struct, bytes]] = []  # until that line has ended
        self._uploads = msgspec.json.encode(_as_text(uploads_folder(app.queue.home.data)))[1:-1]

    def post(self, message: msgspec.Struct, attached: bytes = b"") -> None:
        if self._writer.is_closing():
            return
        if self._long_line.locked():
            self._held_back.append((message, attached))
        elif self._is_guest and self._unread > limits.GUEST_BACKLOG_BYTES:
            self._writer.transport.abort()
        else:
            self._writer.write(self._as_seen(protocol.encode(message)) + attached)

    def _as_seen(self, text: bytes) -> bytes:
        """Guests are told the artists' own paths, and not where the host keeps its copies."""
        if self._is_guest and self._uploads in text:
            return as_guests_see(self._uploads.decode(), text.decode()).encode()
        return text

    def close(self) -> None:
        """End the updates and the connection, and soon any slow call that nobody waits for."""
        if self._abortable:
            asyncio.get_running_loop().call_later(_PARTING_SECONDS, self._abort, None)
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
            if (size := _attached_to(line)) > limits.TRANSFER_PART_BYTES:
                most = limits.TRANSFER_PART_BYTES >> 20
                return self.post(Refusal(0, f"A part of a file may be at most {most} MB.", True))
            try:
                attached = await reader.readexactly(size)
            except asyncio.IncompleteReadError:
                return None
            await self._drain()  # a client that does not read is not read either
            await self._room.acquire()
            answering = self._spawn(self._answer(line, attached))
            answering.add_done_callback(lambda _: self._room.release())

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

    async def _answer(self, line: bytes, attached: bytes) -> None:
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
            result = await self._carry_out(call, request, caller, attached)
            self._app.queue.save_before_telling()
            if isinstance(result, LongAnswer):
                await self._post_long(call_id, result)
            elif isinstance(result, Attached):
                self.post(Reply(call_id, msgspec.Raw(b"%d" % len(result.data))), result.data)
            else:
                self.post(Reply(call_id, msgspec.Raw(msgspec.json.encode(result))))
        except asyncio.CancelledError:
            self.post(Refusal(call_id, "It was cancelled, and nothing was changed."))
        except PrioQError as error:
            kinds = (isinstance(error, kind) for kind in (BadInputError, UnsharedError))
            self.post(Refusal(call_id, str(error), *kinds))
        except OSError as error:
            subject = error.filename or "A file"
            self.post(Refusal(call_id, f"{subject} cannot be used: {error.strerror or error}."))
        except Exception:
            _log.exception("A request went wrong")
            log = self._app.queue.home.service_log
            self.post(Refusal(call_id, f"PrioQ itself failed at that request. See {log}."))

    async def _carry_out(
        self, call: Call, request: Request[Any], caller: Caller, attached: bytes
    ) -> object:
        self._app.queue.leave_if_replaced()
        rule, task = requests.rule_for(request), asyncio.current_task()
        if call.key and rule.is_remembered:
            keyed = f"{caller.own(call.key)}\n".encode() + bytes(call.request)
            caller = caller._replace(call=hashlib.sha256(keyed).hexdigest()[:32])
        if rule.is_abortable and task is not None:
            self._abortable[task] = call.id
            task.add_done_callback(self._abortable.pop)
            if self._writer.is_closing():
                asyncio.get_running_loop().call_later(_PARTING_SECONDS, task.cancel)
        if call.sent is not None and caller.access is not None:
            caller = caller._replace(access=caller.access.with_sent(call.sent))
        report = self._reporter(call)
        context = Context(
            self._app, caller, self._inspector, self._subscribe, self._abort, report, attached
        )
        answer = functools.partial(requests.answer, context, request)
        return await (self._app.calls.once(caller.call, answer) if caller.call else answer())

    def _abort(self, call_id: int | None) -> None:
        for task, its_id in list(self._abortable.items()):
            if call_id in (None, its_id):
                task.cancel()

    def _reporter(self, call: Call) -> Callable[[str], None]:
        """It sends the latest text after a pause, so a quick call says nothing."""
        task, unsent = asyncio.current_task(), list[str]()

        def send() -> None:
            if task is not None and not task.done():
                self.post(Working(call.id, unsent.pop()))

        def report(text: str) -> None:
            if call.progress and not unsent:
                asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_REPORTS, send)
            unsent[:] = [text]

        return report

    async def _post_long(self, call_id: int, answer: LongAnswer) -> None:
        start = protocol.encode(Reply(call_id, msgspec.Raw(b"0"))).removesuffix(b"0}\n")
        try:
            async with self._long_line:
                for piece in (start, *answer.pieces, b"}\n"):
                    if self._writer.is_closing():
                        return
                    self._writer.write(self._as_seen(piece))
                    await self._drain()
                    await asyncio.sleep(0)
        except BaseException:  # half a line cannot be taken back
            self._writer.transport.abort()
            raise
        held_back, self._held_back = self._held_back, []
        for message, attached in held_back:
            self.post(message, attached)

    def _subscribe(self, request: protocol.Subscribe) -> None:
        if self._writer.is_closing():
            return
        stream = UpdateStream(
            self._app, request, lambda: self.caller() or HOST
        )  # with none, it is closed
        if self._streaming is not None:
            self._streaming.cancel()
        self._streaming = self._spawn(stream.run(self._send_update))
        self._streaming.add_done_callback(lambda _: stream.close())
        if request.notifies and not self._is_guest:
            self._app.notifier.window_opened(self)

    async def _send_update(self, update: Update) -> None:
        async with self._long_line:
            pass  # so that updates do not pile up behind it
        self._app.queue.save_before_telling()
        self.post(update)
        await self._drain()


def _attached_to(line: bytes) -> int:
    """The number of bytes that follow a call. A line that cannot be read is refused later."""
    if b'"attached"' in line[-_LAST_FIELD_BYTES:]:
        with contextlib.suppress(*UNREADABLE):
            return max(msgspec.json.decode(line, type=_Attachment).attached, 0)
    return 0


def _as_text(path: str) -> str:
    return path.encode(errors="replace").decode()
