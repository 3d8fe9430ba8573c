"""Requests about the queue itself: its settings, watch folders, sharing and farm."""

import asyncio
import os
from typing import Any

from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.library import Library
from prioq_gui.service.app import App
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.store.settings import Lane

NOT_MINE = object()


class SetupDesk:
    def __init__(self, app: App, inspector: Inspector) -> None:
        self._app = app
        self._queue = app.queue
        self._inspector = inspector

    async def answer(self, request: protocol.Request[Any]) -> object:
        for counter in (self._watching, self._sharing, self._farm, self._upkeep):
            if (answer := await counter(request)) is not NOT_MINE:
                return answer
        return NOT_MINE

    async def _watching(self, request: protocol.Request[Any]) -> object:
        watches = self._app.watches
        match request:
            case protocol.AddWatch(rule, environment, new_only):
                return await watches.add(rule, environment, new_only)
            case protocol.SetWatch(watch, rule):
                await watches.change(watch, rule)
            case protocol.RemoveWatch(watch):
                watches.remove(watch)
            case protocol.ViewWatch(watch, where, group, limit):
                return watches.find(watch).contents(where, group, limit)
            case protocol.EmitWatch(watch):
                return await watches.find(watch).send_now()
            case protocol.DropFromWatch(watch, where, group, paths):
                return watches.find(watch).drop(where, group, paths)
            case _:
                return NOT_MINE
        return None

    async def _sharing(self, request: protocol.Request[Any]) -> object:
        sharing = self._app.sharing
        match request:
            case protocol.GetSharing():
                return sharing.view()
            case protocol.SetSharing(True, listen):
                await sharing.turn_on(listen)
            case protocol.SetSharing():
                sharing.turn_off()
            case protocol.Invite(guest, listen):
                return await sharing.invite(guest, listen)
            case protocol.Revoke(name):
                sharing.revoke(name)
            case protocol.ShareFolder(folder):
                await sharing.share_folder(folder)
            case protocol.UnshareFolder(path):
                sharing.unshare_folder(path)
            case _:
                return NOT_MINE
        return None

    async def _farm(self, request: protocol.Request[Any]) -> object:
        farm = self._app.farm
        match request:
            case protocol.GetFarm():
                return farm.view()
            case protocol.StartFarm(listen, cluster, renew):
                return await farm.start(listen, cluster, renew)
            case protocol.StopFarm():
                await farm.stop()
            case protocol.SetMachine(name, drained, hours):
                farm.change_machine(name, drained, hours)
            case protocol.RemoveMachine(name):
                await farm.remove_machine(name)
            case protocol.GetLending():
                return self._app.lending.view()
            case protocol.Lend(offer):
                await self._app.lending.lend(offer)
            case _:
                return NOT_MINE
        return None

    async def _upkeep(self, request: protocol.Request[Any]) -> object:
        queue, settings = self._queue, self._queue.settings
        match request:
            case protocol.Diagnose(environment):
                return await self._inspector.diagnose(environment)
            case protocol.InstallAddon(blender, environment):
                return await self._inspector.install_addon(blender, environment)
            case protocol.GetCatalog():
                return await asyncio.to_thread((await self._library()).catalog)
            case protocol.SaveRoute(route, replacing):
                await asyncio.to_thread((await self._library()).save_route, route, replacing)
            case protocol.GetSettings():
                return settings.listed()
            case protocol.SetSetting(key, value):
                changed = settings.with_value(key, value)
                for name, path in changed.programs.items():
                    if path not in ("", settings.programs[name]) and not os.path.exists(path):
                        raise BadInputError(f"There is no {path}. Give the full path of {name}.")
                queue.change_settings(changed)
            case protocol.SetLane(name, limit, gap, per_machine):
                queue.change_settings(settings.with_lane(name, Lane(limit, gap, per_machine)))
            case protocol.RemoveLane(name):
                queue.change_settings(settings.without_lane(name))
            case protocol.Pause(paused):
                queue.change_settings(replace(settings, paused=paused))
            case protocol.DismissNotice(notice):
                dismissed = (*settings.dismissed_notices, notice)
                queue.change_settings(replace(settings, dismissed_notices=dismissed))
            case protocol.WhenFinished(action):
                self._app.power.choose(action)
            case protocol.Shutdown(handover):
                self._app.handing_over = handover
                self._app.stop()
            case _:
                return NOT_MINE
        return None

    async def _library(self) -> Library:
        return await asyncio.to_thread(Library, self._queue.home.config)
