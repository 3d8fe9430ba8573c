"""What a worker may say to Dask.

Dask unpickles whatever a member sends, and does whatever a member asks. So no message of a worker's
is passed on. Each is read as plain data, and for the few that a worker needs, a new one is written
from the numbers and texts in it. The only bytes that get through are the results of our own calls.
"""

import struct
from collections.abc import Callable
from typing import Any, Literal

import msgpack
import msgspec
from distributed.comm.core import CommClosedError
from distributed.comm.tcp import TLS
from distributed.protocol.utils import unpack_frames
from distributed.versions import get_versions
from msgspec import Struct
from tornado.iostream import IOStream

from prioq_gui.common import limits

Message = dict[str, Any]
Rewrite = Callable[[Any], Any]

_TEXT_CHARACTERS = 300


class _Register(Struct, tag_field="op", tag="register-worker"):
    status: Literal["init", "running"]
    nthreads: int


class _Heartbeat(Struct, tag_field="op", tag="heartbeat_worker"):
    pass


class _Close(Struct, tag_field="op", tag="close"):
    pass


class _Finished(Struct, tag_field="op", tag="task-finished"):
    key: str
    run_id: int


class _Erred(Struct, tag_field="op", tag="task-erred"):
    key: str
    run_id: int
    exception_text: str = ""


class _Status(Struct, tag_field="op", tag="worker-status-change"):
    status: Literal["running", "paused", "closing", "closing_gracefully"]


class _Event(Struct, tag_field="op", tag="log-event"):
    topic: Any


class _Answer(Struct):
    status: str
    result: bytes | None = None
    data: dict[str, bytes] | None = None
    exception_text: str = ""


class FilteredComm(TLS):
    """A connection to a worker. It writes as Dask does, and never reads as Dask does."""

    def __init__(self, stream: IOStream, address: str, rewrite: Rewrite) -> None:
        super().__init__(stream, "farm://queue:0", address)
        self._rewrite, self._has_shaken_hands = rewrite, False

    def handshake_info(self) -> Message:
        return {**super().handshake_info(), "compression": None}

    async def read(self, deserializers: Any = None) -> Any:
        try:
            message = _plain(await self._read_frames())
            if self._has_shaken_hands:
                return self._rewrite(message)
            self._has_shaken_hands = True
            return self.handshake_info()
        except BaseException as error:
            self.abort()
            if isinstance(error, Exception):
                raise CommClosedError("The connection to a worker has ended.") from None
            raise

    async def _read_frames(self) -> list[Any]:
        if (stream := self.stream) is None:
            raise CommClosedError
        (size,) = struct.unpack("Q", await stream.read_bytes(8))
        if size > limits.FARM_MESSAGE_BYTES:
            raise ValueError(size)
        frames, more = unpack_frames(await stream.read_bytes(size), partial=True)
        if size + sum(more) > limits.FARM_MESSAGE_BYTES:
            raise ValueError(more)
        return [*frames, *[await stream.read_bytes(each) for each in more]]


def _plain(frames: list[Any]) -> Any:
    """Where Dask would load an object, this has the bytes that stand for it."""
    taken: set[int] = set()

    def bare(value: Message) -> Any:
        at = value.get("__Serialized__")
        if not isinstance(at, int) or at in taken:
            return value
        count = msgpack.loads(frames[at])["num-sub-frames"]
        if not taken.isdisjoint(parts := range(at, min(at + 1 + count, len(frames)))):
            raise ValueError(at)
        taken.update(parts)
        return b"".join(frames[each] for each in parts[1:])

    return msgpack.loads(frames[0], object_hook=bare, use_list=False, strict_map_key=False)


def calls_of(address: str, topic: str) -> Rewrite:
    """For what the worker at this address says to the scheduler, unasked."""

    def rewrite(message: Any) -> Message | list[Message]:
        if isinstance(message, tuple):
            return [*filter(None, (_report(each, address, topic) for each in message))]
        return _call(msgspec.convert(message, _Register | _Heartbeat | _Close), address)

    return rewrite


def _call(call: _Register | _Heartbeat | _Close, address: str) -> Message:
    if isinstance(call, _Close):
        return {"op": "close", "reply": False}
    metrics = {
        "bandwidth": {"total": 1e8, "workers": {}, "types": {}},
        "digests_total_since_heartbeat": {},
        "memory": 0,
        "managed_bytes": 0,
        "spilled_bytes": {"memory": 0, "disk": 0},
    }
    if isinstance(call, _Heartbeat):
        return {"op": "heartbeat_worker", "address": address, "metrics": metrics}
    return {
        **dict.fromkeys(("address", "name", "server_id"), address),
        **{name: {} for name in ("resources", "services", "extra")},
        "versions": get_versions(),  # PrioQ compares them itself
        **dict.fromkeys(("now", "memory_limit", "nanny")),
        "op": "register-worker",
        "reply": False,
        "status": call.status,
        "nthreads": min(max(call.nthreads, 1), limits.SLOTS),
        "metrics": metrics,
        "local_directory": "",
        "stimulus_id": "worker",
    }


def _report(message: Any, address: str, topic: str) -> Message | None:
    """One of the stream that follows a registration. Dask adds which worker it is from."""
    try:
        report = msgspec.convert(message, _Finished | _Erred | _Status | _Event)
    except msgspec.ValidationError:
        is_bare = message["op"] in ("keep-alive", "close-stream")
        return {"op": message["op"]} if is_bare else None
    if isinstance(report, _Event):
        return (
            {"op": "log-event", "topic": topic, "msg": address} if report.topic == topic else None
        )
    if isinstance(report, _Status):
        return {"op": "worker-status-change", "status": report.status, "stimulus_id": "worker"}
    task: Message = {
        "key": report.key,
        "run_id": report.run_id,
        "stimulus_id": "worker",
        "startstops": [],
    }
    if isinstance(report, _Erred):
        text = report.exception_text[:_TEXT_CHARACTERS]
        return task | {"op": "task-erred", "exception": text or "?", "exception_text": text}
    about: Message = {"nbytes": 0, "type": None, "typename": "bytes", "metadata": {}, "thread": 0}
    return task | about | {"op": "task-finished", "status": "OK"}


def answers(message: Any) -> Message:
    """For a worker's answer to the scheduler: the result of a call or of a task, or a failure."""
    answer = msgspec.convert(message, _Answer)
    if answer.status == "OK" and answer.data is not None:
        data = {key: value for key, value in answer.data.items() if key.startswith("prioq-")}
        return {"status": "OK", "data": data}
    if answer.status == "OK":
        return {"status": "OK", "result": answer.result}
    if answer.status == "busy":
        return {"status": "busy"}
    return {"status": "error", "exception": answer.exception_text[:_TEXT_CHARACTERS] or "?"}
