"""One client's stream of updates."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterable
from itertools import islice

from prioq_gui.api.protocol import Subscribe, Update
from prioq_gui.api.views import Forecast, QueueStatus
from prioq_gui.common import limits
from prioq_gui.jobs.describe import view_job
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.forecaster import Forecaster
from prioq_gui.service.queue import Queue

Send = Callable[[Update], Awaitable[None]]

_JOBS_PER_UPDATE = 250
_SECONDS_BETWEEN_UPDATES = 0.05


class UpdateStream:
    """Remembers which jobs changed, not each change: a slow client costs no more than a fast."""

    def __init__(self, queue: Queue, forecaster: Forecaster, request: Subscribe) -> None:
        self._queue, self._forecaster, only = queue, forecaster, request.jobs
        self._wants_forecasts = request.forecasts
        self._untold: Forecast | None = None
        self._only = None if only is None else set(only)
        self._changed: dict[int, LiveJob] = {}
        self._news = asyncio.Event()
        if only is None:
            self._note(queue.state_machine.scheduler)
            self._note(queue.ended_jobs(limits.FINISHED_JOBS_IN_WINDOW))
        else:
            self._note([queue.find(job_id) for job_id in only])
        queue.listeners.append(self._note)

    def close(self) -> None:
        self._queue.listeners.remove(self._note)

    def _note(self, live_jobs: Iterable[LiveJob]) -> None:
        for live in live_jobs:
            if self._only is None or live.id in self._only:
                self._changed[live.id] = live
        self._news.set()

    def _note_forecast(self, forecast: Forecast) -> None:
        self._untold = forecast
        self._news.set()

    async def run(self, send: Send, status_for: Callable[[QueueStatus], QueueStatus]) -> None:
        with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
            if self._wants_forecasts:
                following = asyncio.create_task(self._forecaster.follow(self._note_forecast))
                stack.callback(following.cancel)
            await self._tell(send, status_for)

    async def _tell(self, send: Send, status_for: Callable[[QueueStatus], QueueStatus]) -> None:
        number, told = 0, None
        while True:
            await self._news.wait()
            live_jobs = [
                self._changed.pop(key) for key in list(islice(self._changed, _JOBS_PER_UPDATE))
            ]
            more, status, forecast = bool(self._changed), status_for(self._queue.status()), None
            if not more:
                forecast, self._untold = self._untold, None
                self._news.clear()
            if live_jobs or forecast or status != told:
                number, told = number + 1, status
                removed = [live.id for live in live_jobs if live.progress.removed]
                latest = self._forecaster.latest
                views = [view_job(live, latest) for live in live_jobs if not live.progress.removed]
                await send(Update(number, views, removed, status, more, forecast))
            await asyncio.sleep(0 if more else _SECONDS_BETWEEN_UPDATES)
