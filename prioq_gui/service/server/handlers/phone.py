"""The host's requests about the phone page."""

from prioq_gui.api import phone
from prioq_gui.service.server.context import Context


async def view(context: Context, request: phone.GetPhone) -> phone.PhoneView:
    return context.app.phone.view()


async def start(context: Context, request: phone.StartPhone) -> str:
    return await context.app.phone.start(request)


async def revoke(context: Context, request: phone.RevokePhoneLink) -> None:
    await context.app.phone.revoke(request.link)


async def stop(context: Context, request: phone.StopPhone) -> None:
    await context.app.phone.stop()
