"""Opening a job's result in another player, and its scene in the program that made it."""

import asyncio
import os
import shutil
import sys

from PySide6.QtCore import QProcess

from prioq_gui.api import protocol
from prioq_gui.api.review_requests import GetOpener
from prioq_gui.api.views import JobDetail, JobView
from prioq_gui.common.errors import PrioQError
from prioq_gui.models.formatting import tr
from prioq_gui.models.session import Session
from prioq_gui.ui.widgets import file_dialogs

_MOVIES = (".mp4", ".mov", ".webm", ".mkv", ".mxf", ".avi", ".gif")


def movie_of(job: JobDetail) -> str:
    """The last movie that it made, or else the preview of its frames so far."""
    made = [path for stop in job.stop_details for path in stop.files]
    return next((path for path in reversed(made) if path.lower().endswith(_MOVIES)), job.preview)


async def open_in_player(session: Session, job_id: int) -> None:
    """A player from the settings is given the first frame in place of a preview."""
    job = await session.connection.send(protocol.Show(job_id, False, False))
    player, movie = session.preferences.get("player", ""), movie_of(job)
    frame = next((path for stop in job.stop_details for path in stop.files), "")
    if not (path := frame if not movie or (player and movie == job.preview and frame) else movie):
        raise PrioQError(tr("{} has made nothing to play yet.").format(job.name))
    path = await session.rights.on_this_computer(path)
    if not player:
        await file_dialogs.open_path(path)
    elif sys.platform == "darwin" and player.rstrip("/").endswith(".app"):
        await _start(["open", "-a", player, path])
    else:
        await _start([os.path.expanduser(player), path])


async def open_scene(session: Session, job: JobView) -> None:
    if session.rights.is_host:
        await _start(await session.connection.send(GetOpener(job.id)))
    else:
        await file_dialogs.open_from_queue(session.rights, job.file)


async def _start(command: list[str]) -> None:
    def start() -> bool:
        program = shutil.which(command[0])
        return program is not None and QProcess.startDetached(program, command[1:])[0]

    if not await asyncio.to_thread(start):
        raise PrioQError(tr("{} cannot be started. Check its path in Settings.").format(command[0]))
