"""Runs a fetch again whenever it is out of date, never twice at once."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

from prioq_gui.common.errors import PrioQError
from prioq_gui.models.connection import QueueConnection


class Refresher:
    """Repeats a fetch on request.

    Refusals are ignored: either the job is gone, or the status bar shows that the queue is down.
    """

    def __init__(
        self, connection: QueueConnection, fetch: Callable[[], Awaitable[None]], rest: float = 0.0
    ) -> None:
        self._connection = connection
        self._fetch = fetch
        self._rest = rest
        self._stale = False
        self._task: asyncio.Task[None] | None = None

    def request(self) -> None:
        self._stale = True
        if self._task is None or self._task.done():
            self._task = self._connection.spawn(self._run())

    def restart(self) -> None:
        """Cancel the fetch under way and start another."""
        self.stop()
        self.request()

    def stop(self) -> None:
        if self._task is not None:
            self._task.cancel()
        self._task = None

    async def _run(self) -> None:
        while self._stale:
            self._stale = False
            with contextlib.suppress(PrioQError):
                await self._fetch()
            await asyncio.sleep(self._rest)
