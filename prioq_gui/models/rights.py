"""What the user may do on this queue, for disabling controls. The queue itself enforces it."""

import asyncio
import os

from prioq_gui.api.sharing import GuestStanding
from prioq_gui.api.views import JobView
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.paths import foreign_path, translate
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.formatting import tr
from prioq_gui.models.queue_copy import QueueCopy


class Rights:
    def __init__(self, connection: QueueConnection, queue_copy: QueueCopy) -> None:
        self._connection, self._queue_copy = connection, queue_copy

    @property
    def guest_standing(self) -> GuestStanding | None:
        return self._queue_copy.status.visit if self._queue_copy.status else None

    @property
    def is_host(self) -> bool:
        return not self._connection.is_guest

    @property
    def may_add(self) -> bool:
        return self.guest_standing is None or self.guest_standing.guest.role != "viewer"

    @property
    def may_supervise(self) -> bool:
        return self.guest_standing is None or self.guest_standing.guest.role == "supervisor"

    @property
    def ceiling(self) -> int:
        return (
            10
            if self.may_supervise or self.guest_standing is None
            else self.guest_standing.guest.ceiling
        )

    def may_change(self, job: JobView) -> bool:
        if self.may_supervise or self.guest_standing is None:
            return True
        return self.may_add and self.guest_standing.guest.owns(job.owner, job.by_guest)

    def is_own(self, job: JobView) -> bool:
        visit = self.guest_standing
        return visit.guest.owns(job.owner, job.by_guest) if visit else not job.by_guest

    def why_not(self, job: JobView) -> str:
        if not self.may_add:
            return tr("You are a viewer of this queue, so you can only look.")
        return tr("{} belongs to {}. You can change only your own.").format(job.name, job.owner)

    async def on_this_computer(self, path: str) -> str:
        """Translate a path on the queue's computer to the same file's path on this one."""
        if (visit := self.guest_standing) is None:
            return path
        pairs = [(each.path, name) for each in visit.folders for name in (*each.aliases, each.path)]
        for pair in pairs:
            name = translate(foreign_path(path), [pair])
            if name is not None and await asyncio.to_thread(os.path.exists, name):
                return name
        raise PrioQError(
            tr("{} is on {}, in a folder that this computer cannot see.").format(path, visit.host)
        )
