"""Running a farm for this queue, and lending this computer to another's."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from prioq_gui.api import protocol
from prioq_gui.api.bad_machines import KeepOff, ListMade, MadeThere, MakeElsewhere
from prioq_gui.api.farm import FarmView, LendingTerms, LendingView, MachineView
from prioq_gui.api.joining import InviteMachine
from prioq_gui.client import Client, invitations
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.formatting import counted, machine_name, tr
from prioq_gui.models.queue_copy import QueueCopy

Result = TypeVar("Result")

_JOBS_NAMED = 2
_LOAN_POLL_SECONDS = 1.0
_PROBLEMS_NAMED = 3


class FarmModel:
    def __init__(self, connection: QueueConnection, queue_copy: QueueCopy) -> None:
        self._connection, self._queue_copy = connection, queue_copy

    @staticmethod
    def is_invitation(text: str) -> bool:
        return invitations.is_invitation(text, invitations.FARM_SCHEME)

    @property
    def machines(self) -> list[MachineView]:
        """The farm's machines, or an empty list while the farm is off."""
        status = self._queue_copy.status
        return status.machines if status is not None and status.farm_at else []

    def name_of(self, machine: str) -> str:
        return machine_name(self._queue_copy.status, machine)

    def work_of(self, machine: MachineView) -> str:
        names = [job.name for job in self._queue_copy.find(dict.fromkeys(machine.jobs))]
        more = len(names) - _JOBS_NAMED
        rest = [counted(more, tr("1 more"), tr("{} more"))] if more > 0 else []
        return ", ".join(names[:_JOBS_NAMED] + rest)

    async def view(self) -> FarmView:
        return await self._connection.send(protocol.GetFarm())

    async def start(self, listen: str = "", renew: bool = False) -> str:
        return await self._connection.send(protocol.StartFarm(listen, renew=renew))

    async def invite(self, machine: str, listen: str) -> str:
        return await self._connection.send(InviteMachine(machine, listen))

    async def stop(self) -> None:
        await self._connection.send(protocol.StopFarm())

    async def drain(self, machine: str, drained: bool) -> None:
        await self._connection.send(protocol.SetMachine(machine, drained=drained))

    async def set_hours(self, machine: str, hours: str) -> None:
        await self._connection.send(
            protocol.SetMachine(machine, hours=hours)
            if machine
            else protocol.SetSetting("hours", hours)
        )

    async def remove(self, machine: str) -> None:
        await self._connection.send(protocol.RemoveMachine(machine))

    async def made_by(self, machine: str) -> list[MadeThere]:
        return await self._connection.send(ListMade(machine))

    async def make_elsewhere(self, machine: str, job_ids: list[int]) -> None:
        """With no ids, for every job. It raises if any of them could not be retried."""
        jobs = await self._connection.send(MakeElsewhere(machine, job_ids))
        if stuck := [f"{job.name}: {job.problem}" for job in jobs if job.problem]:
            raise PrioQError("\n".join(stuck[:_PROBLEMS_NAMED]))

    async def keep_off(self, machine: str, job_ids: list[int], off: bool) -> None:
        await self._connection.send(KeepOff(machine, job_ids, off))

    async def lending(self) -> LendingView:
        return await self._ask_this_computer(protocol.GetLending())

    async def lend(self, terms: LendingTerms | None) -> None:
        await self._ask_this_computer(protocol.Lend(terms))

    async def take_back(self, hours: float) -> None:
        """With 0, lend this computer again."""
        await self._ask_this_computer(protocol.TakeBack(hours))

    async def follow_lending(self, show: Callable[[LendingView | None], None]) -> None:
        """Asks only while it is lent, or once the file that says so has changed."""
        file, seen = self._connection.home.config / "lending.json", 0
        while True:
            if (written := await asyncio.to_thread(_time_of, file)) != seen:
                loan = None
                with contextlib.suppress(PrioQError, OSError):
                    if self._connection.is_guest or self._connection.state == "up":
                        loan = await self._ask_this_computer(protocol.GetLending(), start=False)
                seen = written if loan is not None and not loan.on else -1
                show(loan)
            await asyncio.sleep(_LOAN_POLL_SECONDS)

    async def _ask_this_computer(
        self, request: protocol.Request[Result], start: bool = True
    ) -> Result:
        """Send a request to this computer's own queue, even while the window shows another."""
        if not self._connection.is_guest:
            return await self._connection.send(request)

        def ask() -> Result:
            with Client(self._connection.home.chosen or None, local=True, start=start) as client:
                return client.send(request)

        return await asyncio.to_thread(ask)


def _time_of(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0
