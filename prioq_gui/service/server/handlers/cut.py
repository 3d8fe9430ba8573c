"""Several jobs end to end: a job that makes their movie, or a timeline."""

import asyncio
import dataclasses
import hashlib
import os
import shutil

import msgspec
from msgspec.structs import replace

from prioq_gui.api import review_requests as requests
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Add, Added
from prioq_gui.api.sharing import SharedFolder
from prioq_gui.common.errors import BadInputError
from prioq_gui.engine.durable import make_folder, write_durably
from prioq_gui.jobs.clips import CUT_EXTENSION, CUT_FORMAT, Clip, CutList
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.intake.submission import Terms
from prioq_gui.service.off_thread import let_others_in
from prioq_gui.service.review.clips import check_shot_count
from prioq_gui.service.review.notes import notes_on
from prioq_gui.service.review.scene_sound import mixed_sound
from prioq_gui.service.review.timeline import timeline_text
from prioq_gui.service.review.versions import Versions
from prioq_gui.service.server.context import Context

_FORMATS = {".mp4": "h264", ".mov": "h264", ".mkv": "h264", ".webm": "webm", ".gif": "gif"}


async def make_cut(context: Context, request: requests.MakeCut) -> Added:
    folder, name = os.path.split(os.path.normpath(os.path.join(request.cwd, request.output)))
    stem, extension = os.path.splitext(name)
    if (movie_format := _FORMATS.get(extension.lower())) is None or "\0" in name:
        endings = ", ".join(_FORMATS)
        raise BadInputError(f'The name of a cut ends in {endings} or .otio, and "{name}" does not.')
    caller, shots = context.caller, await _shots(context, request.jobs)
    key = hashlib.sha256(caller.own(request.submission).encode()).hexdigest()[:16]
    own = context.queue.home.cuts / key
    make_folder(own)
    for index, (live, clip) in enumerate(shots):
        context.report(f"Getting the sound of {clip.name}")
        if not clip.movie and (mixed := await mixed_sound(context, live, clip)):
            clip.sound = str(own / f"{index}.flac")  # since an update clears the job's folder
            await asyncio.to_thread(shutil.copyfile, mixed, clip.sound)
    cut = CutList(format=CUT_FORMAT, movie=stem + extension.lower(), clips=[c for _, c in shots])
    file = own / f"cut{CUT_EXTENSION}"
    await asyncio.to_thread(lambda: write_durably(file, msgspec.json.encode(cut)))
    projects = {live.job.project for live, _ in shots}
    job = JobRequest(
        file=str(file),
        output=folder,
        settings={"format": movie_format},
        project=projects.pop() if len(projects) == 1 else "",
        existing="replace" if request.replace else "version",
        priority=min(JobRequest().priority, caller.ceiling),
    )
    if caller.access is not None:  # to read the list; its task gets only the shared folders
        folders = (*caller.access.folders, SharedFolder(str(own)))
        theirs = (each for live, _ in shots for each in live.job.plan.within or ())
        access = dataclasses.replace(caller.access.lending(theirs), folders=folders)
        caller = caller._replace(access=access)
    add = Add([job], request.submission, folder, request.environment)
    terms = Terms(caller=caller, report=context.report, merging=False)
    added = await context.app.intake.add([add], context.inspector, terms)
    added.warnings += filter(None, (_shortfall(live, clip) for live, clip in shots))
    added.warnings += [f"The movie is called {cut.movie}."] * (cut.movie != name)
    return added


async def get_timeline(context: Context, request: requests.GetTimeline) -> str:
    shots = []
    for live, clip in await _shots(context, request.jobs):
        movie = (await context.app.clips.find(live, "movie", Versions(context.queue))).clip
        shots.append((movie if movie.movie else clip, notes_on(context.queue, live)))
    return await asyncio.to_thread(timeline_text, request.name, shots)


async def _shots(context: Context, job_ids: list[int]) -> list[tuple[LiveJob, Clip]]:
    check_shot_count(len(job_ids))
    versions, shots = Versions(context.queue), []
    for live in map(context.queue.find, job_ids):
        if live.job.plan.source.kind == "command":
            raise BadInputError(f"Job {live.id} is a command, so it has no pictures.")
        found = await context.app.clips.find(live, "own", versions)
        if found.problem:
            raise BadInputError(f"{found.clip.name} (job {live.id}): {found.problem}")
        shots.append((live, replace(found.clip)))
        await let_others_in()
    return shots


def _shortfall(live: LiveJob, clip: Clip) -> str:
    if not (clip.movie or clip.pictures):
        return f"{clip.name} has no frames yet, so it gets a card."
    is_partial = live.job.plan.stops[0].frames and live.trip.position == 0
    return f"{clip.name} is not finished, so its best frames so far are used." * bool(is_partial)
