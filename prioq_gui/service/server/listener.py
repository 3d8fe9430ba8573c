"""Letting clients in: this user's on loopback, and guests over TLS."""

import asyncio
import logging
import os
import secrets
from collections import Counter
from collections.abc import Callable

import msgspec

from prioq_gui import __version__
from prioq_gui.api import protocol
from prioq_gui.api.protocol import Endpoint, Hello, Refusal
from prioq_gui.client.keepalive import keep_alive
from prioq_gui.common import limits
from prioq_gui.engine.durable import outwait_readers, write_durably
from prioq_gui.service.app import App
from prioq_gui.service.server.connection import UNREADABLE, Connection
from prioq_gui.service.service_log import RepeatFilter
from prioq_gui.service.sharing import listening
from prioq_gui.service.sharing.listening import hash_of
from prioq_gui.service.sharing.roles import HOST, TASK, Caller

_NOT_INVITED = "This invitation is wrong, or the host has revoked it. Ask the host for a new one."
_log = logging.getLogger(__name__)
_log.addFilter(RepeatFilter())


class Server:
    def __init__(self, app: App) -> None:
        self._app = app
        self._queue, self._sharing = app.queue, app.sharing
        self._token, self._proof = secrets.token_hex(32), secrets.token_hex(32)
        self._from: Counter[str] = Counter()  # guests' connections, by address
        self.connections: set[Connection] = set()
        self._sharing.attach(self._serve_guest, self._disconnect_revoked_guests)

    async def listen(self) -> None:
        self._listener = await asyncio.start_server(
            self._serve_host, "127.0.0.1", 0, limit=limits.MESSAGE_BYTES, backlog=512
        )
        await self._sharing.resume()
        port = self._listener.sockets[0].getsockname()[1]
        endpoint = Endpoint(1, os.getpid(), port, self._token, self._proof)
        write_durably(self._queue.home.endpoint, protocol.encode(endpoint))

    async def listen_again_if_closed(self) -> None:
        if listening.has_closed(self._listener):
            _log.warning("The queue's port was closed by an error, and is opened again")
            await self.listen()
        elif self._sharing.has_stopped_listening:
            await self._sharing.resume()

    def close(self) -> None:
        outwait_readers(lambda: self._queue.home.endpoint.unlink(missing_ok=True))
        self._listener.close()
        self._sharing.close()
        for connection in self.connections:
            connection.post(protocol.Goodbye(self._app.handing_over))

    async def _serve_host(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        token = await _read_token(reader)
        if secrets.compare_digest(token.encode(), self._token.encode()):
            await self._serve(reader, writer, lambda: HOST, self._proof)
        elif secrets.compare_digest(token.encode(), listening.task_token(self._token).encode()):
            await self._serve(reader, writer, lambda: TASK, "")
        else:
            _refuse(writer, "That is not this queue's token.")

    async def _serve_guest(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        address = (writer.get_extra_info("peername") or ("",))[0]
        if self._from[address] >= limits.CONNECTIONS_PER_ADDRESS:
            return _refuse(writer, "This computer has too many connections to the queue.")
        self._from[address] += 1
        try:
            key = hash_of(await _read_token(reader))
            if (caller := self._sharing.caller(key)) is None:
                _log.warning("A guest from %s was refused: the invitation is not valid", address)
                return _refuse(writer, _NOT_INVITED)
            keep_alive(writer.get_extra_info("socket"))
            with self._sharing.connected(key, caller.name, address):
                await self._serve(reader, writer, lambda: self._sharing.caller(key), "")
        finally:
            self._from -= Counter([address])

    async def _serve(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        caller: Callable[[], Caller | None],
        proof: str,
    ) -> None:
        connection = Connection(writer, self._app, caller)
        connection.post(protocol.Welcome(protocol.VERSION, proof, __version__))
        self.connections.add(connection)
        try:
            await connection.serve(reader)
        except OSError:
            pass
        finally:
            self.connections.discard(connection)
            connection.close()

    def _disconnect_revoked_guests(self) -> None:
        for connection in self.connections:
            if connection.caller() is None:
                off = "The host has stopped sharing the queue."
                connection.post(Refusal(0, _NOT_INVITED if self._sharing.is_on else off))
                connection.close()


async def _read_token(reader: asyncio.StreamReader) -> str:
    """Read the greeting a byte at a time, so that a stranger cannot make us hold a long line."""
    line = bytearray()
    try:
        async with asyncio.timeout(limits.GREETING_SECONDS):
            while len(line) < limits.GREETING_BYTES and (byte := await reader.read(1)) not in b"\n":
                line += byte
        return msgspec.json.decode(line, type=Hello).token
    except (OSError, *UNREADABLE):
        return ""


def _refuse(writer: asyncio.StreamWriter, reason: str) -> None:
    if not writer.is_closing():
        writer.write(protocol.encode(Refusal(0, reason)))
        writer.close()
