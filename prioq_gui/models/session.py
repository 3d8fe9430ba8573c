"""Everything that the window knows of one queue, and can ask of it."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.api.routes import Catalog, Route, Value
from prioq_gui.api.shot_lists import read_shot_list
from prioq_gui.api.views import ShotList
from prioq_gui.client.blocking import caller_environment, submission
from prioq_gui.common.errors import PrioQError
from prioq_gui.engine.durable import write_durably
from prioq_gui.home import Home
from prioq_gui.models.actions import Steering
from prioq_gui.models.connection import Link
from prioq_gui.models.farm import Farm
from prioq_gui.models.forecast import Foresight
from prioq_gui.models.job_table import JobTable
from prioq_gui.models.pictures import Thumbnails
from prioq_gui.models.preferences import Preferences
from prioq_gui.models.queue_copy import Mirror
from prioq_gui.models.rights import Rights
from prioq_gui.models.selected_job import Focus
from prioq_gui.models.setup_check import Readiness
from prioq_gui.models.sharing import Sharing
from prioq_gui.models.words import tr


class Session:
    def __init__(self, home: Home) -> None:
        self.preferences = Preferences(home)
        self.link = Link(home)
        self.mirror = Mirror()
        self.link.updated.connect(self.mirror.apply)
        self.link.switched.connect(self.mirror.clear)
        self.rights = Rights(self.link, self.mirror)
        self.sharing = Sharing(self.link)
        self.farm = Farm(self.link, self.mirror)
        self.foresight = Foresight(self.link, self.mirror)
        self.queue = JobTable(self.mirror, finished=False)
        self.finished = JobTable(self.mirror, finished=True)
        self.steering = Steering(self.link, self.mirror)
        self.thumbnails = Thumbnails(self.link)
        self.focus = Focus(self.link, self.mirror)
        self.readiness = Readiness(self.link, self.preferences)
        self.spawn = self.link.spawn

    async def add_samples(self) -> None:
        requests = await self.link.send(protocol.MakeSamples(caller_environment()))
        self.steering.announce(await self.link.send(submission(requests)))

    async def read_list(self, path: str) -> ShotList:
        if not self.rights.is_host:  # the file is here, where the host cannot read it
            return await asyncio.to_thread(read_shot_list, Path(path))
        return await self.link.send(protocol.ReadList(path))

    async def add_list(self, shots: ShotList) -> None:
        add = replace(submission(shots.jobs), cwd=shots.folder, origins=shots.origins)
        self.steering.announce(await self.link.send(add))

    async def export_history(self, path: str) -> None:
        text = await self.link.send(protocol.ExportHistory())
        try:
            await asyncio.to_thread(write_durably, Path(path), text.encode("utf-8-sig"))
        except OSError as error:
            raise PrioQError(tr("{} cannot be written: {}.").format(path, error.strerror)) from None

    async def load_older_jobs(self) -> None:
        self.mirror.take_older(await self.link.send(protocol.ListJobs(finished=True)))

    async def set_lane(self, name: str, limit: int | None, gap: float, per_machine: bool) -> None:
        await self.link.send(protocol.SetLane(name, limit, gap, per_machine))

    async def remove_lane(self, name: str) -> None:
        await self.link.send(protocol.RemoveLane(name))

    async def catalog(self) -> Catalog:
        return await self.link.send(protocol.GetCatalog())

    async def save_route(self, route: Route, replace: bool) -> None:
        await self.link.send(protocol.SaveRoute(route, replace))

    async def settings(self) -> dict[str, Value]:
        return await self.link.send(protocol.GetSettings())

    async def set_setting(self, key: str, value: Value) -> None:
        await self.link.send(protocol.SetSetting(key, value))

    async def install_addon(self) -> str:
        return await self.link.send(protocol.InstallAddon(environment=caller_environment()))
