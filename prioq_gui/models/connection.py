"""The window's one connection to the queue, and the tasks that wait on it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from prioq_gui.api.protocol import DraftJob, Request, Update
from prioq_gui.api.views import Draft, JobDetail
from prioq_gui.client import invitations
from prioq_gui.client.forwarding import can_forward
from prioq_gui.client.frozen import end_frozen_queue
from prioq_gui.client.streaming import LinkState, StreamingClient
from prioq_gui.common.errors import PrioQError, UnsharedError
from prioq_gui.home import Home
from prioq_gui.models.formatting import tr
from prioq_gui.models.sending import Sender

Result = TypeVar("Result")

_log = logging.getLogger(__name__)


class QueueConnection(QObject):
    updated = Signal(object)  # a protocol.Update
    state_changed = Signal()
    switched = Signal()  # to another queue
    refused = Signal(str)  # an error message to show

    def __init__(self, home: Home) -> None:
        super().__init__()
        self.home = home
        self.state: LinkState = "connecting"
        self.trouble = ""
        self.is_guest = False
        self._client = StreamingClient(home, self.updated.emit, self._set_state)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._closed = False
        self.sender_of_files = Sender(home, self.spawn)
        self.updated.connect(self._follow_results)
        self.start_queue = self._client.start_queue

    async def send(
        self, request: Request[Result], on_progress: Callable[[str], None] | None = None
    ) -> Result:
        """A guest's request goes with the files that the host cannot see."""
        try:
            result = await self._client.send(request, on_progress)
        except UnsharedError:
            if (invitation := self._client.invitation) is None or not can_forward(request):
                raise
            result = await self.sender_of_files.forward(invitation, request, on_progress)
        if self.is_guest and isinstance(request, DraftJob) and isinstance(result, Draft):
            result.warnings += invitations.colour_warnings(request.job.file)
        if self.is_guest and isinstance(result, JobDetail) and result.parcel:
            await self.sender_of_files.note_newer(result)
        return result

    def _follow_results(self, update: Update) -> None:
        if self._client.invitation is not None:
            self.sender_of_files.follow(self._client.invitation, update)

    def open(self, notifies: bool = False) -> None:
        self._client.notifies = notifies
        try:
            self._run(invitations.joined(self.home))
        except PrioQError as error:
            self.is_guest = True
            self._set_state("down", str(error))

    @property
    def address(self) -> str:
        """The address of the shared queue in use, or "" for this computer's own."""
        return self._client.invitation.address if self._client.invitation else ""

    async def join(self, invitation: invitations.Invitation | None) -> None:
        """Switch to the invitation's queue, or with None, to this computer's own."""
        if invitation is not None:
            from prioq_gui.client.remote_queue import visit

            (await asyncio.to_thread(visit, invitation)).close()
        await asyncio.to_thread(invitations.join, self.home, invitation)
        # Cancel pending requests, so that none meant for the old queue is resent to the new one.
        await self._cancel(self._tasks - {asyncio.current_task()})
        self._run(invitation)

    def _run(self, invitation: invitations.Invitation | None) -> None:
        self._client.invitation, self.is_guest = invitation, invitation is not None
        self._set_state("connecting", "")
        self.switched.emit()
        self.spawn(self._client.run())

    async def replace_frozen_queue(self) -> None:
        """The client starts another as soon as this one is gone."""
        await asyncio.to_thread(end_frozen_queue, self.home)

    async def close(self) -> None:
        self._closed = True
        await self._cancel(self._tasks)

    async def _cancel(self, tasks: set[asyncio.Task[Any]]) -> None:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def spawn(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        """Run work in the background. If it fails, the artist is told."""
        task = asyncio.ensure_future(work)
        if self._closed:
            task.cancel()
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, PrioQError):
            self.refused.emit(str(error))
        elif error is not None:
            _log.error("A task of the window failed", exc_info=error)
            self.refused.emit(tr("PrioQ itself failed at that. See {}.").format(self.home.logs))

    def _set_state(self, state: LinkState, trouble: str) -> None:
        if (state, trouble) != (self.state, self.trouble):
            self.state, self.trouble = state, trouble
            self.state_changed.emit()
