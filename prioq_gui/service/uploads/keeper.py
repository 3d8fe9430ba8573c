"""Keeps each guest's uploads within their limit, and for as long as a job needs them."""

import logging
import sqlite3
import time
from pathlib import Path

from prioq_gui.common.errors import PrioQError
from prioq_gui.common.uploads import parcel_of, uploads_folder
from prioq_gui.service.off_thread import in_slices, off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.service.uploads.results import HomewardResults
from prioq_gui.store.parcels import Parcels

_LEAST_SECONDS_KEPT = 3600  # so that files are still there when their job is added

_log = logging.getLogger(__name__)


class Uploads:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._parcels: dict[str, Parcels] = {}
        self.results = HomewardResults(queue)

    @property
    def most_bytes(self) -> int:
        return int(self._queue.settings.guest_gb * 1e9)

    def parcels(self, folder: str) -> Parcels:
        return self._parcels.setdefault(folder, Parcels(folder))

    async def in_use(self) -> set[str]:
        """The parcels that unfinished jobs read."""
        parcels = set[str]()
        async for live in in_slices([*self._queue.state_machine.jobs.values()]):
            plan = live.job.plan
            extras = (path for stop in plan.stops for path in stop.settings.get("guests_files", ()))
            parcels.update(map(parcel_of, [plan.source.path, *extras]))
            parcels.update(parcel_of(str(each)) for each in live.request.settings.values())
        return parcels

    async def prune(self, before: float) -> None:
        uploads = Path(uploads_folder(self._queue.home.data))
        before = min(before, time.time() - _LEAST_SECONDS_KEPT)
        try:
            for folder in map(str, await off_thread("", lambda: [*uploads.glob("*/")])):
                await off_thread(folder, self.parcels(folder).prune, before, await self.in_use())
            await self.results.prune(before)
        except (OSError, sqlite3.Error, PrioQError) as error:
            _log.warning("Old uploads cannot be deleted: %s", error)
