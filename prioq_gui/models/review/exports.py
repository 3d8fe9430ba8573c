"""Saving a cut as a movie or a timeline, and its notes as a table."""

import asyncio
import os
from collections.abc import Callable

from prioq_gui.api import review_requests as requests
from prioq_gui.api.export import notes_csv
from prioq_gui.api.protocol import Added
from prioq_gui.client.blocking import caller_environment
from prioq_gui.models.review.cut import Cut
from prioq_gui.models.saving import save_file
from prioq_gui.models.session import Session


async def export_movie(
    session: Session, cut: Cut, path: str, on_progress: Callable[[str], None]
) -> Added:
    """The file dialog has asked before it names a file that is there."""
    jobs, submission = [shot.job for shot in cut.shots], os.urandom(16).hex()
    request = requests.MakeCut(jobs, path, submission, "", caller_environment())
    request.replace = await asyncio.to_thread(os.path.exists, path)
    return await session.connection.send(request, on_progress)


async def export_timeline(session: Session, cut: Cut, path: str) -> None:
    name = os.path.splitext(os.path.basename(path))[0]
    text = await session.connection.send(requests.GetTimeline([e.job for e in cut.shots], name))
    await save_file(path, text.encode())


async def export_notes(cut: Cut, path: str) -> None:
    text = notes_csv((shot.view.name, shot.view.notes) for shot in cut.shots)
    await save_file(path, text.encode("utf-8-sig"))
