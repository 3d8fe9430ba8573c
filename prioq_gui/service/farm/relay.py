"""Carries the connections of `prioq` inside a worker's tasks to the queue, within the heartbeats.

So a worker needs no other way to the queue than the farm's. When a heartbeat is lost, its
connections are closed, and each client connects again and repeats its call.
"""

import asyncio
import contextlib
import os
import secrets
from collections.abc import Callable

import msgspec

from prioq_gui import __version__
from prioq_gui.api import protocol
from prioq_gui.client.connection import read_endpoint
from prioq_gui.common import limits
from prioq_gui.engine.durable import write_durably
from prioq_gui.home import Home
from prioq_gui.service.farm.messages import Segment
from prioq_gui.service.sharing.listening import task_token

_SEGMENT_BYTES = 256 * 1024


class _End:
    """One of the two ends of a connection. It reads no more until the last segment is taken."""

    def __init__(self, writer: asyncio.StreamWriter, wake: Callable[[], None]) -> None:
        self.is_sent = False
        self._writer, self._wake = writer, wake
        self._segment = Segment()
        self._taken = asyncio.Event()

    async def read_from(self, reader: asyncio.StreamReader) -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(_SEGMENT_BYTES):
                self._segment = Segment(data)
                self._taken.clear()
                self._wake()
                await self._taken.wait()
        self._segment = Segment(is_last=True)
        self._wake()

    def take(self) -> Segment:
        segment, self._segment, self.is_sent = self._segment, Segment(), True
        self._taken.set()
        return segment

    def give(self, segment: Segment) -> None:
        if self._writer.transport.get_write_buffer_size() > limits.MESSAGE_BYTES:
            self._writer.transport.abort()
        elif not self._writer.is_closing():
            self._writer.write(segment.data)

    def close(self) -> None:
        self._writer.close()


class _Relay:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._ends: dict[str, _End] = {}
        self._readers: dict[str, asyncio.Task[None]] = {}

    def outgoing(self) -> dict[str, Segment]:
        """A segment for each open connection, if only an empty one."""
        segments = {name: end.take() for name, end in self._ends.items()}
        for name in (name for name, segment in segments.items() if segment.is_last):
            self._close(name)
        return segments

    def _deliver(self, segments: dict[str, Segment]) -> None:
        """A connection that the other side knows of, and leaves out, has ended."""
        for name, end in list(self._ends.items()):
            if (segment := segments.get(name)) is not None:
                end.give(segment)
            if end.is_sent if segment is None else segment.is_last:
                self._close(name)

    def _close(self, name: str) -> None:
        self._ends.pop(name).close()
        self._readers.pop(name).cancel()


class WorkerRelay(_Relay):
    """It has a home with an endpoint, and greets clients as a queue does."""

    async def listen(self, home: Home) -> None:
        self._server = await asyncio.start_server(self._greet, "127.0.0.1", 0)
        port = self._server.sockets[0].getsockname()[1]
        self._endpoint = protocol.Endpoint(
            1, os.getpid(), port, secrets.token_hex(32), secrets.token_hex(32)
        )
        await asyncio.to_thread(write_durably, home.endpoint, protocol.encode(self._endpoint))

    def incoming(self, segments: dict[str, Segment]) -> None:
        self._deliver(segments)

    async def _greet(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            line = await asyncio.wait_for(reader.readline(), limits.GREETING_SECONDS)
            token = msgspec.json.decode(line, type=protocol.Hello).token
        except (OSError, ValueError, msgspec.DecodeError):
            token = ""
        is_ours = secrets.compare_digest(token.encode(), self._endpoint.token.encode())
        if not is_ours or len(self._ends) >= limits.RELAYED_CONNECTIONS:
            return writer.close()
        welcome = protocol.Welcome(protocol.VERSION, self._endpoint.proof, __version__)
        writer.write(protocol.encode(welcome))
        end = self._ends[name := secrets.token_hex(8)] = _End(writer, self._wake)
        self._readers[name] = asyncio.create_task(end.read_from(reader))
        return None


class BridgeRelay(_Relay):
    def __init__(self, home: Home, wake: Callable[[], None], is_trusted: bool) -> None:
        """The workers of an existing cluster are trusted, since they can run anything anyway."""
        super().__init__(wake)
        self._home, self._is_trusted = home, is_trusted

    async def incoming(self, segments: dict[str, Segment], has_tasks: bool) -> None:
        """Only a worker that runs a task can open a connection."""
        for name in segments.keys() - self._ends.keys() if has_tasks else ():
            if len(self._ends) < limits.RELAYED_CONNECTIONS and not segments[name].is_last:
                with contextlib.suppress(OSError):
                    await self._connect(name)
        self._deliver(segments)

    def close_all(self) -> None:
        self._deliver(dict.fromkeys(self._ends, Segment(is_last=True)))

    async def _connect(self, name: str) -> None:
        if (endpoint := read_endpoint(self._home)) is None:
            return
        reader, writer = await asyncio.open_connection("127.0.0.1", endpoint.port)
        token = endpoint.token if self._is_trusted else task_token(endpoint.token)
        writer.write(protocol.encode(protocol.Hello(protocol.VERSION, token)))
        end = self._ends[name] = _End(writer, self._wake)

        async def read() -> None:
            with contextlib.suppress(OSError):
                await reader.readline()  # the welcome, which the worker has given already
            await end.read_from(reader)

        self._readers[name] = asyncio.create_task(read())
