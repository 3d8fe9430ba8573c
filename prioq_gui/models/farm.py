"""Running a farm for this queue, and lending this computer to another's."""

import asyncio
from typing import TypeVar

from prioq_gui.api import protocol
from prioq_gui.api.farm import FarmView, LendingTerms, LendingView, MachineView
from prioq_gui.client import Client, invitations
from prioq_gui.models.connection import Link
from prioq_gui.models.queue_copy import Mirror
from prioq_gui.models.words import counted, tr

Result = TypeVar("Result")

_JOBS_NAMED = 2


class Farm:
    def __init__(self, link: Link, mirror: Mirror) -> None:
        self._link, self._mirror = link, mirror

    @staticmethod
    def is_invitation(text: str) -> bool:
        return invitations.is_invitation(text, invitations.FARM_SCHEME)

    @property
    def machines(self) -> list[MachineView]:
        """None while the farm is off."""
        status = self._mirror.status
        return status.machines if status is not None and status.farm_at else []

    def name_of(self, machine: str) -> str:
        visit = self._mirror.status.visit if self._mirror.status else None
        return machine or (visit.host if visit else tr("This computer"))

    def work_of(self, machine: MachineView) -> str:
        names = [job.name for job in self._mirror.find(dict.fromkeys(machine.jobs))]
        more = len(names) - _JOBS_NAMED
        rest = [counted(more, tr("1 more"), tr("{} more"))] if more > 0 else []
        return ", ".join(names[:_JOBS_NAMED] + rest)

    async def view(self) -> FarmView:
        return await self._link.send(protocol.GetFarm())

    async def start(self, listen: str = "", renew: bool = False) -> str:
        return await self._link.send(protocol.StartFarm(listen, renew=renew))

    async def stop(self) -> None:
        await self._link.send(protocol.StopFarm())

    async def drain(self, machine: str, drained: bool) -> None:
        await self._link.send(protocol.SetMachine(machine, drained=drained))

    async def set_hours(self, machine: str, hours: str) -> None:
        await self._link.send(
            protocol.SetMachine(machine, hours=hours)
            if machine
            else protocol.SetSetting("hours", hours)
        )

    async def remove(self, machine: str) -> None:
        await self._link.send(protocol.RemoveMachine(machine))

    async def lending(self) -> LendingView:
        return await self._ask_this_computer(protocol.GetLending())

    async def lend(self, offer: LendingTerms | None) -> None:
        await self._ask_this_computer(protocol.Lend(offer))

    async def _ask_this_computer(self, request: protocol.Request[Result]) -> Result:
        """Its own queue process does the lending, even while the window shows another's."""
        if not self._link.is_guest:
            return await self._link.send(request)

        def ask() -> Result:
            with Client(self._link.home.chosen or None, local=True) as client:
                return client.send(request)

        return await asyncio.to_thread(ask)
