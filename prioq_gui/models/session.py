"""Everything that the window knows of one queue, and can ask of it."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from prioq_gui.api import protocol
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Catalog, Preset, PresetLook, Route, Sample, Value
from prioq_gui.api.shot_lists import read_shot_list
from prioq_gui.api.views import ShotList
from prioq_gui.client.blocking import caller_environment, submission
from prioq_gui.home import Home
from prioq_gui.models.actions import Actions
from prioq_gui.models.attention import Attention
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.farm import FarmModel
from prioq_gui.models.forecast import ForecastModel
from prioq_gui.models.job_table import JobTable
from prioq_gui.models.pictures import Thumbnails
from prioq_gui.models.preferences import Preferences
from prioq_gui.models.queue_copy import QueueCopy
from prioq_gui.models.rights import Rights
from prioq_gui.models.saving import save_file
from prioq_gui.models.selected_job import SelectedJob
from prioq_gui.models.setup_check import SetupCheck
from prioq_gui.models.sharing import SharingModel
from prioq_gui.models.sounds import PRESET_FOR_A_SOUND
from prioq_gui.models.studio import StudioModel
from prioq_gui.models.view_choices import ViewChoices


class Session:
    def __init__(self, home: Home) -> None:
        self.preferences = Preferences(home)
        self.connection = QueueConnection(home)
        self.queue_copy = QueueCopy()
        self.connection.updated.connect(self.queue_copy.apply)
        self.connection.switched.connect(self.queue_copy.clear)
        self.rights = Rights(self.connection, self.queue_copy)
        self.sharing = SharingModel(self.connection)
        self.studio = StudioModel(self.connection)
        self.farm = FarmModel(self.connection, self.queue_copy)
        self.attention = Attention(self.queue_copy)
        self.forecast_model = ForecastModel(self.connection, self.queue_copy, self.attention)
        self.view_choices = ViewChoices(self.preferences, self.queue_copy)
        self.queue = JobTable(self.queue_copy, finished=False)
        self.finished = JobTable(self.queue_copy, finished=True)
        self.actions = Actions(self.connection, self.queue_copy)
        self.thumbnails = Thumbnails(self.connection)
        self.selected_job = SelectedJob(self.connection, self.queue_copy)
        self.setup_check = SetupCheck(self.connection, self.preferences)
        self.spawn = self.connection.spawn

    async def add_samples(self) -> None:
        requests = await self.connection.send(protocol.MakeSamples(caller_environment()))
        self.actions.announce(await self.connection.send(submission(requests)))

    async def read_list(self, path: str) -> ShotList:
        if not self.rights.is_host:  # the file is here, where the host cannot read it
            return await asyncio.to_thread(read_shot_list, Path(path))
        return await self.connection.send(protocol.ReadList(path))

    async def add_list(
        self, shots: ShotList, on_progress: Callable[[str], None] | None = None
    ) -> None:
        add = replace(submission(shots.jobs), cwd=shots.folder, origins=shots.origins)
        self.actions.announce(await self.connection.send(add, on_progress))

    async def export_history(self, path: str) -> None:
        text = await self.connection.send(protocol.ExportHistory())
        await save_file(path, text.encode("utf-8-sig"))

    async def load_older_jobs(self) -> None:
        self.queue_copy.add_older(await self.connection.send(protocol.ListJobs(finished=True)))

    async def set_lane(self, name: str, limit: int | None, gap: float, per_machine: bool) -> None:
        await self.connection.send(protocol.SetLane(name, limit, gap, per_machine))

    async def remove_lane(self, name: str) -> None:
        await self.connection.send(protocol.RemoveLane(name))

    async def catalog(self) -> Catalog:
        return await self.connection.send(protocol.GetCatalog())

    async def save_route(self, route: Route, replace: bool) -> None:
        await self.connection.send(protocol.SaveRoute(route, replace))

    async def save_preset(self, preset: Preset, replace: bool) -> None:
        await self.connection.send(protocol.SavePreset(preset, replace))

    async def try_preset(self, preset: Preset, sample: Sample) -> PresetLook:
        return await self.connection.send(protocol.TryPreset(preset, sample, caller_environment()))

    async def add_sound(self, job_id: int, path: str) -> None:
        """Have the job's movies made with this sound."""
        detail = await self.connection.send(protocol.Show(job_id))
        changes, fields = JobRequest(settings={"audio": path}), ["settings"]
        if not any(stop.recipe == "encode" for stop in detail.stop_details):
            changes.presets, fields = [PRESET_FOR_A_SOUND], [*fields, "presets"]
        await self.connection.send(protocol.EditMany([job_id], changes, fields))

    async def settings(self) -> dict[str, Value]:
        return await self.connection.send(protocol.GetSettings())

    async def set_setting(self, key: str, value: Value) -> None:
        await self.connection.send(protocol.SetSetting(key, value))

    async def install_addon(self) -> str:
        return await self.connection.send(protocol.InstallAddon(environment=caller_environment()))
