"""A guest's files on their way to the host, by way of the queue process on this computer."""

import asyncio
import contextlib
import os
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from prioq_gui.api.protocol import Request, Update
from prioq_gui.api.travel import FetchResults, Forwarded, GetNewer, Leaving
from prioq_gui.api.views import JobDetail
from prioq_gui.client.blocking import caller_environment
from prioq_gui.client.forwarding import DeclinedError, Forwarding
from prioq_gui.client.invitations import Invitation
from prioq_gui.client.streaming import StreamingClient
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home

Result = TypeVar("Result")
Spawn = Callable[[Coroutine[Any, Any, Any]], asyncio.Task[Any]]


class Sending(QObject):
    """One list of files, from the question to the end of its transfer."""

    progressed = Signal(str)
    ended = Signal()

    def __init__(self, leaving: Leaving) -> None:
        super().__init__()
        self.leaving = leaving
        self._agreed, self._stopped = asyncio.Event(), False
        self._work: asyncio.Task[Forwarded] | None = None

    @property
    def is_agreed(self) -> bool:
        return self._agreed.is_set()

    def agree(self) -> None:
        self._agreed.set()

    def stop(self) -> None:
        self._stopped = True
        if self._work is not None:
            self._work.cancel()

    async def run(
        self, send: Callable[[Callable[[str], None]], Coroutine[Any, Any, Forwarded]]
    ) -> Forwarded:
        async def once_agreed() -> Forwarded:
            await self._agreed.wait()
            return await send(self.progressed.emit)

        self._work = asyncio.ensure_future(once_agreed())
        try:
            return await self._work
        except asyncio.CancelledError:
            caller = asyncio.current_task()
            if self._stopped and not (caller and caller.cancelling()):
                raise DeclinedError from None
            raise
        finally:
            self.ended.emit()


class Sender(QObject):
    asked = Signal(object)  # a Sending

    def __init__(self, home: Home, spawn: Spawn) -> None:
        super().__init__()
        self._home, self._spawn = home, spawn
        self._own_queue = StreamingClient(home, lambda _: None, lambda *_: None)
        self._running: asyncio.Task[None] | None = None
        self._asking = asyncio.Lock()  # one question at a time
        self._declined: list[str] = []  # the tokens of lists
        self._fetching: set[int] = set()  # jobs

    async def forward(
        self,
        invitation: Invitation,
        request: Request[Result],
        on_progress: Callable[[str], None] | None,
    ) -> Result:
        forwarding, declined = (
            Forwarding(invitation, request, caller_environment()),
            len(self._declined),
        )
        answer = await self._send(forwarding.message, on_progress)
        while (leaving := answer.leaving) is not None:
            has_waited = self._asking.locked()
            async with self._asking:
                if leaving.token in self._declined[declined:]:
                    raise DeclinedError
                if has_waited:  # so its files may have gone with another's
                    answer = await self._send(forwarding.message, on_progress)
                if answer.leaving is not None:
                    answer = await self._ask(forwarding, answer.leaving)
        return forwarding.result(answer)

    def follow(self, invitation: Invitation, update: Update) -> None:
        """Have results fetched that are waiting, as after this computer was off."""
        waiting = {job.id for job in update.jobs if job.comes_to(update.status)}
        if waiting - self._fetching:
            self._spawn(self._fetch(invitation))
        self._fetching = self._fetching.difference(job.id for job in update.jobs) | waiting

    async def note_newer(self, job: JobDetail) -> None:
        """The host has only a copy, so it cannot tell that the file was saved again."""
        if await asyncio.to_thread(os.path.exists, self._home.courier_file):
            with contextlib.suppress(PrioQError):
                newer = await self._send(GetNewer(job.parcel, job.file), None)
                job.newer_save, job.newer_version = newer

    async def _fetch(self, invitation: Invitation) -> None:
        if await asyncio.to_thread(os.path.exists, self._home.courier_file):
            with contextlib.suppress(PrioQError):
                await self._send(FetchResults(invitation.text), None)

    async def _ask(self, forwarding: Forwarding[Any], leaving: Leaving) -> Forwarded:
        sending = Sending(leaving)
        if not forwarding.is_news(leaving):
            sending.agree()
        forwarding.agree(leaving)
        self.asked.emit(sending)
        try:
            return await sending.run(lambda show: self._send(forwarding.message, show))
        except DeclinedError:
            self._declined.append(leaving.token)
            raise

    async def _send(self, request: Request[Result], show: Callable[[str], None] | None) -> Result:
        if self._running is None or self._running.done():
            self._own_queue = StreamingClient(self._home, lambda _: None, lambda *_: None)
            self._running = self._spawn(self._own_queue.run())
        self._own_queue.start_queue()
        return await self._own_queue.send(request, show)
