"""Carries out a guest's request that the host could not, for want of this computer's files."""

import asyncio
import hashlib
import os
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.api import protocol
from prioq_gui.api.protocol import Added, DraftJob
from prioq_gui.api.protocol_core import Sent
from prioq_gui.api.travel import Forward, Forwarded, Leaving
from prioq_gui.client.connection import result_of
from prioq_gui.client.invitations import Invitation, parse_invitation
from prioq_gui.client.remote_queue import UnreachableError
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.planning.stamps import Newer, newer_than
from prioq_gui.service.courier.errand import Errand
from prioq_gui.service.courier.fetching import Fetcher
from prioq_gui.service.courier.host_line import HostLine, Report
from prioq_gui.service.courier.output_names import settle_names
from prioq_gui.service.courier.requests import Forwardable, Work, prepare
from prioq_gui.service.courier.sending import Shipment
from prioq_gui.service.intake.add import Intake
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.queue import Queue
from prioq_gui.store.courier_ledger import CourierLedger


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
            line, visit.folders, library, inspector, asked.environment, report, self._ledger
        )
        work = await prepare(errand, request)
        if self._sending.locked():
            report("Waiting for other files to be sent")
        async with self._sending:
            shipment = await self._shipment(errand)
            token = hashlib.sha256(
                msgspec.json.encode(sorted(files := shipment.leaving))
            ).hexdigest()
            if files and token != asked.agreed:
                others = shipment.count - len(files)
                leaving = Leaving(host=visit.host, files=files, there_already=others, token=token)
                return Forwarded(leaving=leaving)
            sent = Sent(await self._send(errand, shipment), [])
        if work.answer is not None:
            return Forwarded(msgspec.Raw(msgspec.json.encode(work.answer)))
        for job in work.jobs:
            await settle_names(errand, job, sent)
        result = await self._carry_out(errand, work, sent, asked.key)
        return Forwarded(msgspec.Raw(msgspec.json.encode(result)))

    async def newer(self, parcel: str, file: str) -> Newer:
        path = os.path.normpath(file)
        if not (stamp := self._ledger.save_in(parcel, path)):
            return Newer()
        try:
            return await off_thread(path, newer_than, Source(kind="", path=path, stamp=stamp))
        except OSError:
            return Newer()

    async def _send(self, errand: Errand, shipment: Shipment) -> dict[str, str]:
        """Returns its parcels. If the host finds something spoiled, that goes once more."""
        try:
            await shipment.send()
        except PrioQError as error:
            if isinstance(error, BadInputError | UnreachableError):
                raise
            agreed, shipment = shipment.leaving, await self._shipment(errand)
            if not shipment.leaving.keys() <= agreed.keys():
                raise
            await shipment.send()
        return shipment.parcels

    async def _shipment(self, errand: Errand) -> Shipment:
        """One that the host has room for. The earlier version gives way only if it must."""
        await (shipment := Shipment(errand)).prepare(from_earlier=True)
        try:
            await shipment.make_room()
        except BadInputError:
            if not shipment.leans_on_earlier:
                raise
            await (shipment := Shipment(errand)).prepare(from_earlier=False)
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
