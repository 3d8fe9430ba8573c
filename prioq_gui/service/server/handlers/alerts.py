"""The host's requests about where alerts go."""

from prioq_gui.api import alerts
from prioq_gui.service.server.context import Context


async def view(context: Context, request: alerts.ListAlerts) -> list[alerts.AlertView]:
    return context.app.alerts.views()


async def add(context: Context, request: alerts.AddAlert) -> int:
    return context.app.alerts.add(request)


async def remove(context: Context, request: alerts.RemoveAlert) -> None:
    context.app.alerts.remove(request.alert)


async def try_out(context: Context, request: alerts.TryAlert) -> None:
    await context.app.alerts.try_out(request.alert)
