"""The farm's one port. It finds out which machine is calling, and hands the connection on."""

import asyncio
import contextlib
import logging
import secrets
import socket
import ssl
import threading
import weakref
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
from distributed.comm.core import Comm, CommClosedError, Connector
from distributed.comm.registry import backends

from prioq_gui.common import limits
from prioq_gui.service.farm import channel, dask_setup, messages
from prioq_gui.service.farm.bridge import dask_filter
from prioq_gui.service.farm.bridge.dask_filter import FilteredComm
from prioq_gui.service.farm.certificates import credentials_from, fingerprint_of
from prioq_gui.service.farm.channel import Admitted, Channel, Greeting, Refused
from prioq_gui.service.farm.worker.agent import topic_of
from prioq_gui.service.service_log import RepeatFilter
from prioq_gui.service.sharing import listening
from prioq_gui.service.sharing.listening import hash_of

_REMOVED = "This computer was removed from the farm. Ask for an invitation of its own."
_IN_USE = "Another computer is using this invitation, which is for one machine."
_CALLER = f"{dask_setup.SCHEME}://worker:0"
_SECONDS_TO_LEAVE = 2.0  # in which a removed machine is told to stop its tasks
_log = logging.getLogger(__name__)
_log.addFilter(RepeatFilter())


@dataclass(eq=False)
class _Session:
    """One stay of a worker, from joining until its connection breaks."""

    identity: str  # empty for a worker of 0.1.0
    computer: str
    name: str
    address: str = field(default_factory=lambda: f"{dask_setup.SCHEME}://{secrets.token_hex(8)}:0")
    waiting: asyncio.Queue[ssl.SSLSocket] = field(default_factory=asyncio.Queue)
    sockets: weakref.WeakSet[ssl.SSLSocket] = field(default_factory=weakref.WeakSet)
    listens_at: tuple[str, int] | None = None  # as a worker of 0.1.0 does


class Gate(Connector):
    """To Dask, it is also the way to each worker: by a connection that the worker left waiting."""

    def __init__(
        self,
        setup: messages.Setup,
        private_folder: Path,
        serve_files: Callable[[str, Channel], None],
    ) -> None:
        self._loop, self._setup, self._serve_files = asyncio.get_running_loop(), setup, serve_files
        ca, certificate, key = credentials_from(setup.secret, setup.key)
        self.fingerprint = fingerprint_of(ssl.PEM_cert_to_DER_cert(certificate))
        self._context = listening.server_context(key, certificate, private_folder)
        self._context.set_alpn_protocols([channel.PROTOCOL])
        self._context.load_verify_locations(cadata=ca)
        self._context.verify_mode = ssl.CERT_OPTIONAL
        self._calling = dask_setup.Security(credentials_from(setup.secret))
        self._keys = messages.Keys()
        self._greetings = threading.Semaphore(limits.FARM_GREETINGS_AT_ONCE)
        self._sessions: dict[str, _Session] = {}  # by identity
        self._at: dict[str, _Session] = {}  # by address
        self._moving_files: dict[ssl.SSLSocket, tuple[str, str]] = {}  # each identity and key
        self._key_of: dict[str, str] = {}  # that each identity came in with
        self._tasks: set[asyncio.Task[None]] = set()
        backends[dask_setup.SCHEME] = dask_setup.FarmBackend(self)

    def open(self, door: socket.socket, serve: Callable[[Comm], Awaitable[None]]) -> None:
        self._serve = serve
        threading.Thread(target=self._accept, args=(door,), daemon=True).start()

    def identity_at(self, address: str) -> str:
        """Empty for a worker of 0.1.0, which has none that can be checked."""
        return session.identity if (session := self._at.get(address)) else ""

    def may_claim(self, identity: str) -> bool:
        """Whether a holder of the common invitation may go by this identity."""
        return identity not in self._keys.removed and identity not in self._keys.own.values()

    def set_keys(self, keys: messages.Keys) -> None:
        self._keys = keys
        for connection, (identity, key) in list(self._moving_files.items()):
            if not self._opens(key, identity):
                channel.cut(connection)
        for session in self._sessions.values():
            if session.identity and not self._opens(
                self._key_of[session.identity], session.identity
            ):
                self._loop.call_later(_SECONDS_TO_LEAVE, self._end, session)

    def _opens(self, key: str, identity: str) -> bool:
        if key in self._keys.own:
            return self._keys.own[key] == identity
        return secrets.compare_digest(key, hash_of(self._setup.secret)) and self.may_claim(identity)

    # Threads

    def _accept(self, door: socket.socket) -> None:
        while True:
            self._greetings.acquire()
            try:
                plain, (host, *_) = door.accept()
                threading.Thread(target=self._greet, args=(plain, host), daemon=True).start()
            except (OSError, RuntimeError) as error:
                _log.warning("A worker could not be let in: %s", error)
                threading.Timer(1.0, self._greetings.release).start()

    def _greet(self, plain: socket.socket, host: str) -> None:
        with contextlib.suppress(OSError), contextlib.ExitStack() as closing:
            try:
                channel.prepare(closing.enter_context(plain))
                secure = closing.enter_context(self._context.wrap_socket(plain, server_side=True))
                is_current = secure.selected_alpn_protocol() == channel.PROTOCOL
                line = Channel(secure)
                greeting = line.receive(Greeting, limits.GREETING_BYTES) if is_current else None
            finally:
                self._greetings.release()
            if greeting is None:
                if secure.getpeercert():
                    closing.pop_all()
                    self._loop.call_soon_threadsafe(self._spawn, self._serve_old(secure, host))
                return
            admitting = self._admit(greeting, secure, host)
            admitted = asyncio.run_coroutine_threadsafe(admitting, self._loop).result()
            try:
                line.send(admitted if isinstance(admitted, Refused) else Admitted())
                if isinstance(admitted, str):
                    secure.settimeout(limits.TRANSFER_SILENCE_SECONDS)
                    self._serve_files(admitted, line)
            finally:
                self._moving_files.pop(secure, None)
            if isinstance(admitted, _Session):
                closing.pop_all()
                self._loop.call_soon_threadsafe(self._hand_to_dask, admitted, greeting, secure)

    # The loop

    async def _admit(
        self, greeting: Greeting, secure: ssl.SSLSocket, host: str
    ) -> Refused | _Session | str:
        """For a connection that moves files, it returns the machine's identity."""
        key = hash_of(greeting.secret)
        identity = self._keys.own.get(key, greeting.computer)
        if not (identity and self._opens(key, identity)):
            _log.warning("A worker from %s was refused: the invitation is not valid", host)
            return Refused(_REMOVED if key == hash_of(self._setup.secret) else "")
        session = self._sessions.get(identity)
        if session is not None and session.computer != greeting.computer:
            return Refused(_IN_USE, is_final=False)
        moving = sum(each == identity for each, _ in list(self._moving_files.values()))
        if moving + len(session.sockets if session else ()) > limits.CONNECTIONS_PER_MACHINE:
            return Refused("This computer has too many connections to the farm.", is_final=False)
        if greeting.purpose == "files":
            self._moving_files[secure] = identity, key
            return identity
        if session is None or session.name != greeting.session:
            if session is not None:
                self._end(session)
            session = self._sessions[identity] = _Session(
                identity, greeting.computer, greeting.session
            )
            self._at[session.address], self._key_of[identity] = session, key
        session.sockets.add(secure)
        return session

    def _hand_to_dask(self, session: _Session, greeting: Greeting, secure: ssl.SSLSocket) -> None:
        if greeting.purpose == "wait":
            session.waiting.put_nowait(secure)
        else:
            self._spawn(self._serve_calls(secure, lambda _: session))

    async def _serve_calls(
        self, secure: ssl.SSLSocket, session_of: Callable[[Any], _Session]
    ) -> None:
        """`session_of` is given the first message."""
        session: _Session | None = None
        is_stream = False

        def rewrite(message: Any) -> Any:
            nonlocal session, is_stream
            session = session or session_of(message)
            call = dask_filter.calls_of(session.address, topic_of(self._setup.farm))(message)
            is_stream |= isinstance(call, dict) and call["op"] == "register-worker"
            return call

        comm = FilteredComm(dask_setup.stream_of(secure), _CALLER, rewrite)
        try:
            with contextlib.suppress(CommClosedError):
                await dask_setup.shake_hands(comm)
                await self._serve(comm)
        finally:
            comm.abort()
            if session is not None and is_stream:
                self._end(session)

    async def _serve_old(self, secure: ssl.SSLSocket, host: str) -> None:
        """It is heard through the same filter, so that it can say who it is. It gets no work."""

        def session_of(message: Any) -> _Session:
            at = host, int(msgspec.convert(message["address"], str).rpartition(":")[2])
            known = next((each for each in self._at.values() if each.listens_at == at), None)
            session = known or _Session("", "", "", listens_at=at)
            if message["op"] == "register-worker":
                self._at[session.address] = session
            return session

        await self._serve_calls(secure, session_of)

    async def connect(self, address: str, deserialize: bool = True, **_: Any) -> Comm:
        if (session := self._at.get(f"{dask_setup.SCHEME}://{address}")) is None:
            raise dask_setup.GoneError
        if session.listens_at is None:
            stream = dask_setup.stream_of(await session.waiting.get())
        else:
            stream = dask_setup.stream_of(
                await asyncio.to_thread(self._call_old, session.listens_at)
            )
        return FilteredComm(stream, session.address, dask_filter.answers)

    def _call_old(self, address: tuple[str, int]) -> ssl.SSLSocket:
        context = self._calling.get_connection_args("scheduler")["ssl_context"]
        secure: ssl.SSLSocket = context.wrap_socket(socket.create_connection(address, 5))
        return secure

    def _end(self, session: _Session) -> None:
        self._at.pop(session.address, None)
        if self._sessions.get(session.identity) is session:
            del self._sessions[session.identity]
        for connection in list(session.sockets):
            channel.cut(connection)
        while not session.waiting.empty():
            session.waiting.get_nowait().close()

    def _spawn(self, work: Any) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
