"""The links to this queue's phone page."""

from prioq_gui.api import phone
from prioq_gui.models.connection import QueueConnection


class PhoneModel:
    def __init__(self, connection: QueueConnection) -> None:
        self._send = connection.send

    async def view(self) -> phone.PhoneView:
        return await self._send(phone.GetPhone())

    async def make_link(self, request: phone.StartPhone) -> str:
        return await self._send(request)

    async def revoke(self, link: int) -> None:
        await self._send(phone.RevokePhoneLink(str(link)))

    async def stop(self) -> None:
        await self._send(phone.StopPhone())
