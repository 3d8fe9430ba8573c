"""The host's requests about sharing the queue."""

from prioq_gui.api import protocol
from prioq_gui.api.sharing import SharingView
from prioq_gui.api.studio_requests import ChangeGuest
from prioq_gui.service.server.context import Context


async def view(context: Context, request: protocol.GetSharing) -> SharingView:
    return context.app.sharing.view()


async def switch(context: Context, request: protocol.SetSharing) -> None:
    if request.on:
        await context.app.sharing.turn_on(request.listen)
    else:
        context.app.sharing.turn_off()


async def invite(context: Context, request: protocol.Invite) -> str:
    invitation = await context.app.sharing.invite(request.guest, request.listen)
    await context.app.farm.remove_machines_of(request.guest.name)  # of the one that it replaces
    if request.guest.lends:
        await _start_farm(context)
    return invitation


async def change_guest(context: Context, request: ChangeGuest) -> None:
    context.app.sharing.change(request)
    if request.lends:
        await _start_farm(context)
    elif request.lends is not None:
        await context.app.farm.remove_machines_of(request.name)


async def _start_farm(context: Context) -> None:
    """The first time, on the network that guests use."""
    if not (farm := context.app.farm).is_on:
        host = "" if farm.address else context.app.sharing.view().listen
        await farm.start(f"[{host}]" if ":" in host else host, None, renew=False)


async def revoke(context: Context, request: protocol.Revoke) -> None:
    context.app.sharing.revoke(request.name)
    await context.app.phone.revoke_all_of(request.name)
    await context.app.farm.remove_machines_of(request.name)


async def share_folder(context: Context, request: protocol.ShareFolder) -> None:
    await context.app.sharing.share_folder(request.folder)


async def unshare_folder(context: Context, request: protocol.UnshareFolder) -> None:
    context.app.sharing.unshare_folder(request.path)
