"""What each request does."""

import asyncio
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from prioq_gui.client import protocol
from prioq_gui.jobs.describe import detail_job, view_job
from prioq_gui.jobs.errors import BadInputError
from prioq_gui.jobs.filtering import job_query
from prioq_gui.jobs.live import attempt_tag
from prioq_gui.jobs.views import JobView
from prioq_gui.jobs.work import PICTURE_NAME
from prioq_gui.service import checks
from prioq_gui.service.attempt_files import log_file
from prioq_gui.service.inspector import Inspector
from prioq_gui.service.intake import Intake, read_picture
from prioq_gui.service.logs import read_log
from prioq_gui.service.owner import Owner
from prioq_gui.service.retrying import retry


class Desk:
    """Answers one connection."""

    def __init__(self, owner: Owner, intake: Intake, stop: Callable[[], None]) -> None:
        self._owner = owner
        self._intake = intake
        self._stop = stop
        self._inspector = Inspector(owner)

    async def answer(self, request: protocol.Request[Any]) -> object:
        owner, intake, inspector = self._owner, self._intake, self._inspector
        match request:
            case protocol.Add():
                try:
                    return await intake.add(request, inspector)
                finally:
                    inspector.forget()
            case protocol.FindSources(paths, cwd):
                inspector.forget()
                return await intake.find_sources(paths, cwd)
            case protocol.DraftJob():
                return await intake.draft(request, inspector)
            case protocol.MakeSamples(environment):
                return await inspector.make_samples(environment)
            case protocol.Diagnose(environment):
                return await inspector.diagnose(environment)
            case protocol.GetCatalog():
                return await asyncio.to_thread((await intake.library()).catalog)
            case protocol.SaveRoute(route, replacing):
                await asyncio.to_thread((await intake.library()).save_route, route, replacing)
            case protocol.ListJobs(finished, where):
                return self._list(finished, where)
            case protocol.Show(job_id, outputs):
                return detail_job(owner.find(job_id), time.time(), outputs)
            case protocol.ReadLog(job_id, task, attempt, start):
                return read_log(log_file(owner.home, attempt_tag(job_id, task, attempt)), start)
            case protocol.GetPicture(job_id):
                first = Path(owner.find(job_id).job.plan.source.picture)
                return read_picture(owner.home.job_folder(job_id) / PICTURE_NAME, first)
            case protocol.Cancel(job_ids) | protocol.Remove(job_ids):
                await self._cancel(job_ids, remove=isinstance(request, protocol.Remove))
            case protocol.Retry(job_ids, frames):
                await retry(owner, job_ids, frames)
            case protocol.GetStatus():
                return owner.status()
            case protocol.GetSettings():
                return owner.settings.listed()
            case protocol.Stop():
                self._stop()
            case _:
                self._edit(request)
        return None

    def _edit(self, request: protocol.Request[Any]) -> None:
        owner, settings = self._owner, self._owner.settings
        match request:
            case protocol.SetPriority(job_ids, priority):
                with owner.editing() as board:
                    for job_id in job_ids:
                        board.set_priority(
                            owner.unfinished(job_id), checks.checked_priority(priority)
                        )
            case protocol.Move(job_ids, target, side):
                with owner.editing() as board:
                    board.move([*map(owner.unfinished, job_ids)], side, owner.unfinished(target))
            case protocol.Hold(job_ids, held):
                with owner.editing() as board:
                    for job_id in job_ids:
                        board.hold(owner.unfinished(job_id), held)
            case protocol.Pause(paused):
                owner.change_settings(replace(settings, paused=paused))
            case protocol.SetSetting(key, value):
                changed = settings.with_value(key, value)
                for name, path in changed.programs.items():
                    if path not in ("", settings.programs[name]) and not os.path.exists(path):
                        raise BadInputError(f"There is no {path}. Give the full path of {name}.")
                owner.change_settings(changed)
            case protocol.DismissNotice(notice):
                dismissed = [*settings.dismissed_notices, notice]
                owner.change_settings(replace(settings, dismissed_notices=dismissed))
            case _:
                raise BadInputError(f"The queue does not answer {type(request).__name__}.")

    def _list(self, finished: bool, where: str | None) -> list[JobView]:
        matches = None if where is None else job_query(where)
        owner, now = self._owner, time.time()
        lives = sorted(owner.board.scheduler, key=lambda live: not live.runs)
        if finished:
            lives += owner.store.with_history(lambda history: list(history.ended_jobs()))[::-1]
        return list(filter(matches, (view_job(live, now) for live in lives)))

    async def _cancel(self, job_ids: list[int], remove: bool) -> None:
        with self._owner.editing() as board:
            # Followers go first, or they would count as failed for want of the job before them.
            for live in [self._owner.find(job_id) for job_id in sorted(set(job_ids), reverse=True)]:
                board.cancel(live, remove)
        stopping = {run.live.id for run in board.runs.values()}.intersection(job_ids)
        await self._owner.until(
            lambda: (
                not any(
                    job_id in board.jobs and board.jobs[job_id].progress.cancelling
                    for job_id in stopping
                )
            )
        )
