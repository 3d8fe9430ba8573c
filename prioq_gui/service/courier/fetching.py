"""Bringing results home from one host, for as long as it has any to come."""

import asyncio
import contextlib
import logging
import os
import sqlite3
import time
from pathlib import Path

from prioq_gui.api.travel import ListResults, ReadResult, Result, TellHome
from prioq_gui.client.invitations import Invitation
from prioq_gui.client.remote_queue import UnreachableError
from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.files import hide
from prioq_gui.common.wording import explain_os_error
from prioq_gui.recipes.media.file_types import IMAGES, VIDEOS, extension_of
from prioq_gui.recipes.planning.drives import refuse_bare_mount_point
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.service.courier import homes
from prioq_gui.service.courier.host_line import HostLine, Pace
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.store.contents import Contents, SpoiledError, digest_of
from prioq_gui.store.courier_ledger import CourierLedger

_ARRIVING = ".prioq-arriving"
_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 60.0  # before what has failed is tried again
_SECONDS_BETWEEN_TELLINGS = 1.0
# After so long, a host is left until its results are next asked for.
_SECONDS_AWAY, _SECONDS_REFUSED = 7 * 86400.0, 120.0

_log = logging.getLogger(__name__)


class _NotAllowedError(PrioQError):
    """Trying again cannot help."""


class Fetcher:
    def __init__(self, queue: Queue, ledger: CourierLedger, invitation: Invitation) -> None:
        self._queue, self._ledger, self._host = queue, ledger, invitation.fingerprint
        self.line = HostLine(invitation)
        self.holds = 0  # requests under way, which may yet make jobs
        self._pace, self._reached = Pace(), 0.0
        self._task: asyncio.Task[None] | None = None
        self._asked = asyncio.Event()

    @property
    def is_busy(self) -> bool:
        return self._task is not None and not self._task.done()

    def start(self) -> None:
        self._asked.set()
        if not self.is_busy:
            self._task = asyncio.create_task(self._run())

    async def _run(self) -> None:
        self._reached, pause = time.monotonic(), _FIRST_PAUSE
        while True:
            pause = _FIRST_PAUSE if self._asked.is_set() else min(2 * pause, _LONGEST_PAUSE)
            self._asked.clear()
            try:
                if await self._fetch_all() and not (self._asked.is_set() or self.holds):
                    return self._ledger.expect_no_more(self._host)
            except (PrioQError, OSError, sqlite3.Error) as error:
                patience = (
                    _SECONDS_AWAY if isinstance(error, UnreachableError) else _SECONDS_REFUSED
                )
                if time.monotonic() - self._reached > patience:
                    return _log.warning("No more results are fetched for now. %s", error)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), pause)

    async def _fetch_all(self) -> bool:
        """False if some are to be tried again."""
        after, told, stuck = 0, TellHome([], {}, {}), set[int]()
        while True:
            listed = await self.line.ask(ListResults(after))
            self._reached = time.monotonic()
            if not listed.files and (stuck or self._asked.is_set() or not listed.more):
                return not stuck
            for result in listed.files:
                after = max(after, result.number)
                if result.job not in stuck and not await self._fetch(result, told):
                    stuck.add(result.job)
                is_due = time.monotonic() - self._reached > _SECONDS_BETWEEN_TELLINGS
                if is_due or result is listed.files[-1]:
                    await self._tell(told)

    async def _tell(self, told: TellHome) -> None:
        told.rate = self._pace.rate
        await self.line.ask(told)
        told.arrived, told.notes, self._reached = [], {}, time.monotonic()

    async def _fetch(self, result: Result, told: TellHome) -> bool:
        try:
            if (path := await self._bring(result)) != result.path:
                told.notes[result.job] = f"{result.path} was there already, so it came as {path}."
            told.arrived.append(result.number)
        except UnreachableError:
            raise
        except SpoiledError:
            return False
        except (PrioQError, OSError) as error:
            folder = os.path.dirname(result.path)
            why = explain_os_error(error, folder) if isinstance(error, OSError) else error
            why = str(why).replace(", then retry", "")  # which happens unasked
            told.problems[result.job] = f"The results cannot come home. {why}"
            return isinstance(error, _NotAllowedError)
        return True

    async def _bring(self, result: Result) -> str:
        """Returns where it now is."""
        path, ledger = result.path, self._ledger
        if not homes.is_allowed(path, ledger.folders(self._host)):
            raise _NotAllowedError(
                f"Nothing that was sent from this computer asked for {path[:300]} to be written. "
                "Give the job an output folder."
            )
        terms = ledger.terms(self._host, result.job)
        existing = terms.existing if homes.is_allowed(path, terms.folders) else "version"
        if await off_thread(path, _is_there, result, existing == "keep"):
            return path
        arriving = Path(path).with_name(_ARRIVING)
        file = await self._download(result, arriving)
        stamp, earlier = (
            await off_thread(path, stamp_of, file),
            ledger.written(self._host, result.job, path),
        )
        is_input = ledger.was_sent(path) and not ledger.is_result(path)
        is_media = extension_of(path) in (*IMAGES, *VIDEOS)
        may_replace = existing == "replace" and is_media and not is_input

        def gives_way(name: str) -> bool:
            return os.path.isfile(name) and (
                may_replace or earlier.get(name) == stamp_of(name) or _is_same(name, result)
            )

        def choose() -> tuple[str, bool]:
            names = homes.names_for(path, result.is_frame)
            name = next(each for each in names if not os.path.lexists(each) or gives_way(each))
            return name, gives_way(name)

        while True:
            target, replacing = await off_thread(path, choose)
            if await off_thread(path, homes.put, file, target, replacing):
                break
        ledger.note_written(self._host, result.job, path, target, stamp)
        await off_thread(path, _tidy, arriving)
        return target

    async def _download(self, result: Result, folder: Path) -> str:
        """It arrives beside its place, so that naming it takes no copy."""
        contents, digest, path = Contents(folder, durable=True), result.digest, result.path
        drives = self._queue.drives_seen.points

        def begin() -> int:
            refuse_bare_mount_point(str(folder), drives)
            folder.mkdir(parents=True, exist_ok=True)
            hide(folder)
            contents.append(digest, received := contents.received(digest), [])
            return received

        offset = await off_thread(path, begin)
        while offset < result.size:
            began, count = time.monotonic(), min(self._pace.part, result.size - offset)
            if not (data := await self.line.read(ReadResult(result.number, offset, count))):
                break  # it has been made again, so what has come fails its check
            await off_thread(path, contents.append, digest, offset, [data])
            self._pace.note(len(data), time.monotonic() - began)
            offset += len(data)
        return str(await off_thread(path, contents.finish, digest, checkpoint))


def _is_there(result: Result, any_will_do: bool) -> bool:
    is_kept = any_will_do and os.path.isfile(result.path) and os.path.getsize(result.path) > 0
    return is_kept or _is_same(result.path, result)


def _is_same(path: str, result: Result) -> bool:
    has_its_size = os.path.isfile(path) and os.path.getsize(path) == result.size
    return has_its_size and digest_of(path, checkpoint) == result.digest


def _tidy(folder: Path) -> None:
    """A part is left of any file that was made again while it was on its way."""
    with contextlib.suppress(OSError):
        for part in folder.glob("*.part"):
            part.unlink()
        folder.rmdir()
