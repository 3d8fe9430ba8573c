"""One client's stream of updates."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice

from prioq_gui.client.protocol import Update
from prioq_gui.jobs import limits
from prioq_gui.jobs.describe import view_job
from prioq_gui.jobs.live import LiveJob
from prioq_gui.service.owner import Owner

_JOBS_PER_UPDATE = 250
_SECONDS_BETWEEN_UPDATES = 0.05


class Feed:
    """Remembers which jobs changed, not each change: a slow client costs no more than a fast."""

    def __init__(self, owner: Owner, only: list[int] | None) -> None:
        self._owner = owner
        self._only = None if only is None else set(only)
        self._changed: dict[int, LiveJob] = {}
        self._news = asyncio.Event()
        if only is None:
            self._note(owner.board.scheduler)
            self._note(owner.ended_jobs(limits.FINISHED_JOBS_IN_WINDOW))
        else:
            self._note([owner.find(job_id) for job_id in only])
        owner.listeners.append(self._note)

    def close(self) -> None:
        self._owner.listeners.remove(self._note)

    def _note(self, lives: Iterable[LiveJob]) -> None:
        for live in lives:
            if self._only is None or live.id in self._only:
                self._changed[live.id] = live
        self._news.set()

    async def run(self, send: Callable[[Update], Awaitable[None]]) -> None:
        number, told = 0, None
        while True:
            await self._news.wait()
            lives = [
                self._changed.pop(key) for key in list(islice(self._changed, _JOBS_PER_UPDATE))
            ]
            more, status, now = bool(self._changed), self._owner.status(), time.time()
            if not more:
                self._news.clear()
            if lives or status != told:
                number, told = number + 1, status
                removed = [live.id for live in lives if live.progress.removed]
                views = [view_job(live, now) for live in lives if not live.progress.removed]
                await send(Update(number, views, removed, status, more))
            await asyncio.sleep(0 if more else _SECONDS_BETWEEN_UPDATES)
