"""Lending this computer: the queue process keeps a worker going for another queue's farm."""

import asyncio
import contextlib
import logging

import msgspec

from prioq_gui.api.farm import LendingTerms, LendingView, require_dask
from prioq_gui.client.invitations import checked_terms
from prioq_gui.service.farm.child_process import ChildProcess
from prioq_gui.service.problem import Problem
from prioq_gui.service.queue import Queue
from prioq_gui.store.documents import load_document, save_document
from prioq_gui.store.errors import SaveError
from prioq_gui.store.farms import LendingFile

_SECONDS_BETWEEN_WORKERS = 2.0
_log = logging.getLogger(__name__)


class Lending:
    def __init__(self, queue: Queue) -> None:
        self.problem = Problem("lending", queue.wake)
        self._queue = queue
        self._file = queue.home.config / "lending.json"
        self._stored = load_document(self._file, LendingFile, queue.home.data / "damaged")
        self._worker: ChildProcess | None = None
        self._switching = asyncio.Lock()
        self._news = ""
        self._keeping = asyncio.create_task(self._keep_worker_running())

    @property
    def is_on(self) -> bool:
        return self._stored.on

    def view(self) -> LendingView:
        return LendingView(on=self.is_on, offer=self._stored.offer, news=self._news)

    async def lend(self, offer: LendingTerms | None) -> None:
        """Lend this computer on these terms, or with none stop lending it."""
        if offer is not None:
            require_dask()
            offer = checked_terms(offer)
        async with self._switching:
            self._save(LendingFile(on=False, offer=self._stored.offer))
            if self._worker is not None:
                self._worker.close()
            await self._keeping
            self.problem.clear()
            self._news = ""
            if offer is not None:
                self._save(LendingFile(on=True, offer=offer))
                self._keeping = asyncio.create_task(self._keep_worker_running())

    async def _keep_worker_running(self) -> None:
        while self.is_on:
            self._news = "Starting…"
            self._worker = worker = ChildProcess("worker")
            worker.send(msgspec.json.encode(self._stored.offer))
            async for line in worker.lines():
                self._news = line.decode(errors="replace").strip()
                _log.info("Lending: %s", self._news)
            if self.is_on and worker.exit_status in (0, 1):  # sent away, or refused
                self.problem.report(self._news)
                with contextlib.suppress(SaveError):
                    self._save(LendingFile(on=False, offer=self._stored.offer))
                return
            if self.is_on:
                await asyncio.sleep(_SECONDS_BETWEEN_WORKERS)

    def _save(self, stored: LendingFile) -> None:
        save_document(self._file, stored)
        self._stored = stored
        self._queue.wake()
