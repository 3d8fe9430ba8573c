"""Carries out a guest's request that the host could not, for want of this computer's files."""

import asyncio
import hashlib
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Added, DraftJob
from prioq_gui.api.protocol_core import Sent
from prioq_gui.api.travel import Forward, Forwarded, Leaving
from prioq_gui.client.connection import result_of
from prioq_gui.client.invitations import Invitation, parse_invitation
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import unpack_frames
from prioq_gui.service.courier import homes
from prioq_gui.service.courier.errand import Errand
from prioq_gui.service.courier.fetching import Fetcher
from prioq_gui.service.courier.host_line import HostLine, Report
from prioq_gui.service.courier.requests import Forwardable, Work, prepare
from prioq_gui.service.courier.sending import Shipment
from prioq_gui.service.intake.add import Intake
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.store.courier_ledger import CourierLedger

_DRAFTS_FOR_NAMES = 4


class Courier:
    def __init__(self, queue: Queue, intake: Intake) -> None:
        self._queue, self._intake = queue, intake
        self._opened: CourierLedger | None = None
        self._lines: dict[Invitation, HostLine] = {}
        self._fetchers: dict[str, Fetcher] = {}
        self._sending = asyncio.Lock()  # so that one shipment never takes another's room
        if os.path.exists(queue.home.courier_file):
            for invitation in self._ledger.expected():
                self._fetcher(parse_invitation(invitation)).start()

    @property
    def is_busy(self) -> bool:
        return any(each.is_busy for each in self._fetchers.values())

    async def fetch_from(self, text: str) -> None:
        invitation = parse_invitation(text)
        self._ledger.expect(invitation.fingerprint, invitation.text)
        self._fetcher(invitation).start()

    async def forward(self, asked: Forward, inspector: Inspector, report: Report) -> Forwarded:
        invitation = parse_invitation(asked.invitation)
        try:
            request = msgspec.json.decode(asked.request, type=Forwardable)
        except msgspec.DecodeError:
            raise BadInputError("That needs a folder that the host shares.") from None
        line = self._lines.setdefault(invitation, HostLine(invitation))
        if (visit := (await line.ask(protocol.GetStatus(), report)).visit) is None:
            raise PrioQError("That queue does not take this computer for a guest.")
        if not isinstance(request, DraftJob):
            inspector.forget_sequences()
        library = await self._intake.library()
        errand = Errand(
            line,
            visit.folders,
            library,
            inspector,
            asked.environment,
            report,
            self._ledger.was_sent,
        )
        work = await prepare(errand, request)
        async with self._sending:
            shipment = await self._shipment(errand)
            token = hashlib.sha256(
                "\0".join(sorted(files := shipment.leaving)).encode()
            ).hexdigest()
            if files and token != asked.agreed:
                others = shipment.count - len(files)
                leaving = Leaving(host=visit.host, files=files, there_already=others, token=token)
                return Forwarded(leaving=leaving)
            await shipment.send()
        if work.answer is not None:
            return Forwarded(msgspec.Raw(msgspec.json.encode(work.answer)))
        sent = Sent(shipment.parcels, [])
        for job in work.jobs:
            await _note_taken(errand, job, sent)
        result = await self._carry_out(errand, work, sent, asked.key)
        return Forwarded(msgspec.Raw(msgspec.json.encode(result)))

    async def _shipment(self, errand: Errand) -> Shipment:
        """One that the host has room for. The earlier version gives way only if it must."""
        await (shipment := Shipment(errand, self._ledger)).prepare(from_earlier=True)
        try:
            await shipment.make_room()
        except BadInputError:
            if not shipment.leans_on_earlier:
                raise
            await (shipment := Shipment(errand, self._ledger)).prepare(from_earlier=False)
            await shipment.make_room()
        return shipment

    async def _carry_out(self, errand: Errand, work: Work, sent: Sent, key: str) -> object:
        async def ask(request: protocol.Request[Any], number: int = 0) -> Any:
            answer, _ = await errand.line.call(request, errand.report, f"{key}-{number}", sent)
            return result_of(request, answer)

        if isinstance(first := work.requests[0], DraftJob):
            return await ask(first)
        invitation, fetcher = errand.line.invitation, self._fetcher(errand.line.invitation)
        folders = sorted({folder for job in work.asked for folder in errand.folders_for(job)})
        self._ledger.expect(invitation.fingerprint, invitation.text, folders)
        fetcher.holds += 1
        try:
            result = await _ask_each(work.requests, ask)
            ids = result.ids if result else []
            self._ledger.note_jobs(invitation.fingerprint, ids, work.existing, folders)
            return result
        finally:
            fetcher.holds -= 1
            fetcher.start()

    def _fetcher(self, invitation: Invitation) -> Fetcher:
        if invitation.fingerprint not in self._fetchers:
            self._fetchers[invitation.fingerprint] = Fetcher(self._queue, self._ledger, invitation)
        fetcher = self._fetchers[invitation.fingerprint]
        fetcher.line.invitation = invitation  # the host may have made a new one
        return fetcher

    @property
    def _ledger(self) -> CourierLedger:
        self._opened = self._opened or CourierLedger(Path(self._queue.home.courier_file))
        return self._opened


async def _ask_each(
    requests: list[protocol.Request[Any]],
    ask: Callable[[protocol.Request[Any], int], Awaitable[Any]],
) -> Added | None:
    """Where only what is new was asked for, a job with nothing new is no failure."""
    results, refusals = [], []
    for number, request in enumerate(requests):
        try:
            results.append(await ask(request, number))
        except PrioQError as error:
            if isinstance(error, BadInputError) or not getattr(request, "newest", False):
                raise
            refusals.append(error)
    if not results:
        raise refusals[0]
    if len(results) == 1 or results[0] is None:
        first: Added | None = results[0]
        return first
    return Added([n for e in results for n in e.ids], [w for e in results for w in e.warnings])


async def _note_taken(errand: Errand, job: JobRequest, sent: Sent) -> None:
    """Find the job's outputs that this computer has already, so that the host names others."""
    for _ in range(_DRAFTS_FOR_NAMES if job.file and job.existing == "version" else 0):
        asking = DraftJob(job, "")
        answer, _ = await errand.line.call(asking, errand.report, sent=sent)
        if isinstance(answer, protocol.Refusal):  # the request itself will say why
            return
        draft, known = result_of(asking, answer), len(sent.taken)
        folders, frames = errand.folders_for(job), unpack_frames(draft.frames)
        for output in map(os.path.normpath, draft.outputs):
            if homes.is_allowed(output, folders) and not errand.looks_shared(output):
                taken = await off_thread(output, homes.taken_from, output, frames)
                sent.taken += (each for each in taken if each not in sent.taken)
        if len(sent.taken) == known:
            return
