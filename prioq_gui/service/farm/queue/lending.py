"""Lending this computer: the queue process keeps a worker going for another queue's farm."""

import asyncio
import contextlib
import logging
import time
from datetime import datetime

import msgspec
from msgspec.structs import asdict, replace

from prioq_gui.api.farm import STARTING, LendingTerms, LendingView, require_dask
from prioq_gui.client.invitations import checked_terms
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.service.farm.child_process import ChildProcess
from prioq_gui.service.farm.loan_messages import LoanNews, TakenBack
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
        self._earlier: LendingTerms | None = None  # they go on if the new ones never get in
        self._switching = asyncio.Lock()
        self._news = LoanNews(text="")
        self._keeping = asyncio.create_task(self._keep_worker_running())

    @property
    def is_on(self) -> bool:
        return self._stored.on

    def view(self) -> LendingView:
        news, until = self._news, self._stored.back_until
        return LendingView(
            on=self.is_on,
            offer=self._stored.offer,
            news=news.text,
            connected=news.connected,
            tasks=news.tasks,
            rest=news.rest,
            in_use=news.in_use,
            back_until=datetime.fromtimestamp(until).astimezone() if until > time.time() else None,
        )

    async def take_back(self, hours: float) -> None:
        """Stop the farm's work here now, for so long. With 0, lend this computer again."""
        if not 0 <= hours <= limits.TAKEN_BACK_HOURS:
            raise BadInputError(
                f"A computer can be taken back for up to {limits.TAKEN_BACK_HOURS} hours. "
                "For longer, stop lending it."
            )
        async with self._switching:
            if not self.is_on:
                raise PrioQError("This computer is not lent.")
            until = hours and time.time() + hours * 3600
            if self._worker is not None:  # first, so that a full disk cannot keep it from its owner
                self._worker.send(msgspec.json.encode(TakenBack(until)))
            self._save(replace(self._stored, back_until=until))

    async def lend(self, offer: LendingTerms | None) -> None:
        """Lend this computer on these terms, or with none stop lending it."""
        if offer is not None:
            require_dask()
            offer = checked_terms(offer)
        async with self._switching:
            back_until = self._stored.back_until  # new terms do not end that
            earlier = self._earlier or (self._stored.offer if self.is_on else None)
            self._save(LendingFile(on=False, offer=self._stored.offer))
            if self._worker is not None:
                self._worker.close()
            await self._keeping
            self.problem.clear()
            self._news, self._earlier = LoanNews(text=""), None
            if offer is not None:
                if earlier is not None and earlier.invitation != offer.invitation:
                    self._earlier = earlier
                self._save(LendingFile(on=True, offer=offer, back_until=back_until))
                self._keeping = asyncio.create_task(self._keep_worker_running())

    async def _keep_worker_running(self) -> None:
        while self.is_on:
            self._news = LoanNews(text=STARTING)
            self._worker = worker = ChildProcess("worker")
            first = asdict(self._stored.offer) | asdict(TakenBack(self._stored.back_until))
            worker.send(msgspec.json.encode(first))
            async for line in worker.lines():
                self._hear(line)
            self._news = LoanNews(text=self._news.text)
            is_shut_out = self.is_on and worker.exit_status in (0, 1)  # sent away, or refused
            if is_shut_out and not self._return_to_earlier():
                self.problem.report(self._news.text)
                with contextlib.suppress(SaveError):
                    self._save(LendingFile(on=False, offer=self._stored.offer))
                return
            if self.is_on:
                await asyncio.sleep(_SECONDS_BETWEEN_WORKERS)

    def _return_to_earlier(self) -> bool:
        """So a mistyped invitation does not cost the one that works, which is shown nowhere."""
        earlier, self._earlier = self._earlier, None
        if earlier is None:
            return False
        try:
            self._save(replace(self._stored, offer=earlier))
        except SaveError:
            return False
        self._news = LoanNews(text=f"{self._news.text} This computer stays lent as before.")
        self.problem.report(self._news.text)
        return True

    def _hear(self, line: bytes) -> None:
        try:
            news = msgspec.json.decode(line, type=LoanNews)
        except msgspec.DecodeError:  # a worker's last words are plain
            news = LoanNews(text=line.decode(errors="replace").strip())
        if news.text != self._news.text:
            _log.info("Lending: %s", news.text)
        self._news = news
        if news.connected:
            self._earlier = None

    def _save(self, stored: LendingFile) -> None:
        save_document(self._file, stored)
        self._stored = stored
        self._queue.wake()
