"""Requests about this queue's farm, and about lending this computer to another."""

import contextlib

from prioq_gui.api import joining, protocol
from prioq_gui.api.farm import FarmView, LendingView
from prioq_gui.api.studio_requests import ChangeGuest
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.service.server.context import Context
from prioq_gui.service.sharing.roles import only_the_host


async def view(context: Context, request: protocol.GetFarm) -> FarmView:
    return context.app.farm.view()


async def start(context: Context, request: protocol.StartFarm) -> str:
    return await context.app.farm.start(request.listen, request.cluster, request.renew)


async def invite(context: Context, request: joining.InviteMachine) -> str:
    return (await context.app.farm.invite(request.name, request.listen)).text


async def join(context: Context, request: joining.JoinFarm) -> str:
    if (guest := context.caller.guest) is None or not guest.lends:
        raise PrioQError("This invitation does not let you lend your computer. Ask the host.")
    return context.app.farm.join(request.name, guest.name, request.host).text


async def stop(context: Context, request: protocol.StopFarm) -> None:
    await context.app.farm.stop()


async def set_machine(context: Context, request: protocol.SetMachine) -> None:
    if context.caller.guest and request.hours is not None:
        raise only_the_host()
    context.app.farm.change_machine(request.name, request.drained, request.hours)


async def remove_machine(context: Context, request: protocol.RemoveMachine) -> None:
    if guest := context.app.farm.lender_of(request.name):  # or they could lend it again
        with contextlib.suppress(BadInputError):
            context.app.sharing.change(ChangeGuest(guest, lends=False))
    await context.app.farm.remove_machine(request.name)


async def view_lending(context: Context, request: protocol.GetLending) -> LendingView:
    return context.app.lending.view()


async def lend(context: Context, request: protocol.Lend) -> None:
    await context.app.lending.lend(request.offer)


async def take_back(context: Context, request: protocol.TakeBack) -> None:
    await context.app.lending.take_back(request.hours)
