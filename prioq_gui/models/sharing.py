"""Letting others into this queue, and joining another's."""

import asyncio

from msgspec.structs import asdict

from prioq_gui.api import protocol
from prioq_gui.api.sharing import Guest, SharedFolder, SharingView
from prioq_gui.api.studio_requests import ChangeGuest
from prioq_gui.client import invitations
from prioq_gui.client.lend_to_host import lend_to_host
from prioq_gui.models.connection import QueueConnection


class SharingModel:
    is_invitation = staticmethod(invitations.is_invitation)

    def __init__(self, connection: QueueConnection) -> None:
        self._connection = connection

    async def view(self) -> SharingView:
        return await self._connection.send(protocol.GetSharing())

    async def switch(self, on: bool, listen: str) -> None:
        await self._connection.send(protocol.SetSharing(on, listen))

    async def invite(self, guest: Guest, listen: str) -> str:
        return await self._connection.send(protocol.Invite(guest, listen))

    async def change_guest(self, guest: Guest) -> None:
        await self._connection.send(ChangeGuest(**asdict(guest)))

    async def revoke(self, name: str) -> None:
        await self._connection.send(protocol.Revoke(name))

    async def share_folder(self, folder: SharedFolder) -> None:
        await self._connection.send(protocol.ShareFolder(folder))

    async def unshare_folder(self, path: str) -> None:
        await self._connection.send(protocol.UnshareFolder(path))

    async def join(self, pasted: str, lend: bool = False) -> None:
        await self._connection.join(invitation := invitations.parse_invitation(pasted))
        if lend:
            await asyncio.to_thread(lend_to_host, self._connection.home, invitation)
