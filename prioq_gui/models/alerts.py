"""Where this queue's alerts go."""

from prioq_gui.api import alerts
from prioq_gui.models.connection import QueueConnection


class AlertsModel:
    def __init__(self, connection: QueueConnection) -> None:
        self._send = connection.send

    async def addresses(self) -> list[alerts.AlertView]:
        return await self._send(alerts.ListAlerts())

    async def add(self, request: alerts.AddAlert) -> None:
        await self._send(request)

    async def remove(self, address: int) -> None:
        await self._send(alerts.RemoveAlert(str(address)))

    async def try_out(self, address: int) -> None:
        await self._send(alerts.TryAlert(str(address)))
