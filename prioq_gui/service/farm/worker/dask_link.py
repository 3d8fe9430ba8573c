"""Dask's connections of one stay at the farm. The worker opens them all, so it listens nowhere."""

import asyncio
import contextlib
import secrets
from collections.abc import Awaitable, Callable
from typing import Any

from distributed.comm.core import Comm, Connector, Listener
from distributed.comm.registry import backends
from distributed.comm.tcp import TLS

from prioq_gui.service.farm import dask_setup
from prioq_gui.service.farm.channel import Dialler, Purpose, RefusedError

SCHEDULER = f"{dask_setup.SCHEME}://queue:0"
WORKER = f"{dask_setup.SCHEME}://worker:0"  # the farm gives it another
_WAITING = 2
_SECONDS_BETWEEN_TRIES = 1.0


class DaskLink(Connector, Listener):
    """To be called by the scheduler, it keeps a few connections waiting there."""

    listen_address = contact_address = WORKER
    prefix = f"{dask_setup.SCHEME}://"

    def __init__(self, dialler: Dialler) -> None:
        self._dialler, self._session = dialler, secrets.token_hex(8)
        self._tasks: list[asyncio.Task[None]] = []
        self._is_over = False
        backends[dask_setup.SCHEME] = dask_setup.FarmBackend(self, self._listen)

    async def knock(self) -> None:
        """Raises `RefusedError`, which Dask would take for a scheduler that is not up yet."""
        (await asyncio.to_thread(self._dialler.dial, "files")).close()

    async def connect(self, address: str, deserialize: bool = True, **_: Any) -> Comm:
        try:
            return await self._open("call", deserialize)
        except RefusedError:
            raise dask_setup.GoneError from None

    async def _open(self, purpose: Purpose, deserialize: bool) -> Comm:
        if self._is_over:
            raise dask_setup.GoneError
        channel = await asyncio.to_thread(self._dialler.dial, purpose, self._session)
        return TLS(dask_setup.stream_of(channel.socket), WORKER, SCHEDULER, deserialize)

    def _listen(self, serve: Callable[[Comm], Awaitable[None]], deserialize: bool) -> Listener:
        self._serve, self._deserialize = serve, deserialize
        return self

    async def start(self) -> None:
        self._tasks = [asyncio.create_task(self._keep_one_waiting()) for _ in range(_WAITING)]

    def stop(self) -> None:
        self._is_over = True
        for task in self._tasks:
            task.cancel()

    def abort_handshaking_comms(self) -> None:
        pass

    async def _keep_one_waiting(self) -> None:
        while True:
            try:
                with contextlib.ExitStack() as on_failure:
                    comm = await self._open("wait", self._deserialize)
                    on_failure.callback(comm.abort)
                    await dask_setup.shake_hands(comm)  # which lasts until the scheduler calls
                    on_failure.pop_all()
            except (OSError, RefusedError):
                await asyncio.sleep(_SECONDS_BETWEEN_TRIES)
            else:
                await self._serve(comm)  # which only starts to
