"""The viewer's requests: clips, and their frames, pixels and sound."""

from pathlib import Path

from msgspec.structs import replace

from prioq_gui.api import review_requests as requests
from prioq_gui.api.review import ClipName, ClipView, FrameImage, Pixel
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames
from prioq_gui.jobs import clips
from prioq_gui.jobs.describe import detail_stop
from prioq_gui.service.off_thread import let_others_in, off_thread
from prioq_gui.service.review.clip_files import reading_after
from prioq_gui.service.review.clips import Found, check_shot_count
from prioq_gui.service.review.notes import decision_on, notes_on
from prioq_gui.service.review.scene_sound import mixed_sound, sound_settings
from prioq_gui.service.review.versions import Versions
from prioq_gui.service.server.context import Context

_MOST_STOPS = 30  # of exposure
_MOST_PAIRS = 100


async def get_clips(context: Context, request: requests.GetClips) -> list[ClipView]:
    check_shot_count(len(request.clips))
    versions, views = Versions(context.queue), []
    for name in request.clips:
        views.append(await _view(context, name, versions))
        await let_others_in()
    return views


async def _view(context: Context, name: ClipName, versions: Versions) -> ClipView:
    app, live = context.app, context.queue.find(name.job)
    found = await app.clips.find(live, name.version, versions)
    clip = found.clip
    view = ClipView(
        clip=name,
        name=clip.name,
        edition=found.edition,
        first=clip.first,
        length=clip.length,
        step=clip.step,
        fps=clip.fps,
        width=clip.width,
        height=clip.height,
        frames=found.frames,
        frames_shown=found.frames if clip.movie else format_frames(sorted(clip.pictures)),
        frames_drafted=format_frames(found.drafted),
        is_movie=bool(clip.movie),
        problem=found.problem,
    )
    if name.version == "own":
        view.has_sound = bool(clip.sound or await sound_settings(context, live))
        view.versions = app.clips.versions_of(live, found, versions)
        view.notes = notes_on(context.queue, live)
        recent = (e for e in view.notes if (e.job, e.edition) == (live.id, live.edition))
        view.frames_noted = [note.frame for note in recent if note.frame is not None]
        stop = detail_stop(live, 0)
        view.frames_reused, view.frames_changed = stop.frames_copied, stop.frames_changed
        view.flags, view.is_examined = app.flagger.flags_of(live)
        if decision := decision_on(context.queue, live):
            view.review, view.frames_sent_back = decision.verdict, decision.frames
    return view


async def prepare(context: Context, request: requests.PrepareToView) -> None:
    reading = reading_after(context.queue.find(request.job), 0)
    await context.app.decoders.ask(clips.Prepare(reading), type(None), None)


async def get_frame(context: Context, request: requests.GetFrame) -> FrameImage:
    if not abs(request.showing.exposure) <= _MOST_STOPS:
        raise BadInputError(f"Exposure goes from -{_MOST_STOPS} to {_MOST_STOPS} stops.")
    decoders, found = context.app.decoders, await context.app.clips.last_found(request.clip)
    file = "" if context.caller.guest else decoders.new_file()
    question = clips.Draw(_frame(context, found, request.frame), request.showing, file)
    try:
        return await decoders.ask(question, FrameImage, found.search_path)
    finally:
        if file:
            decoders.remove_soon(file)


async def examine(context: Context, request: requests.Examine) -> None:
    check_shot_count(len(request.jobs))
    for job_id in request.jobs:
        context.app.flagger.ask(context.queue.find(job_id))
        await let_others_in()


async def get_pixel(context: Context, request: requests.GetPixel) -> Pixel:
    if not all(0 <= share <= 1 for share in request.place):
        raise BadInputError("That place is outside the picture.")
    found = await context.app.clips.last_found(request.clip)
    question = clips.Pick(_frame(context, found, request.frame), request.place, request.layer)
    return await context.app.decoders.ask(question, Pixel, found.search_path)


async def get_sound(context: Context, request: requests.GetSound) -> bytes:
    found = await context.app.clips.last_found(request.clip)
    if not 0 <= request.piece <= limits.FRAMES_PER_JOB:
        raise BadInputError(f"There is no piece {request.piece} of its sound.")
    live, clip = context.queue.find(request.clip.job), found.clip
    if clip.movie:
        source = _frame(context, found, clip.first) if clip.sound else None
    else:
        source = replace(clip, sound=await mixed_sound(context, live, clip)).sound_source()
    if source is None:
        return b""
    decoders, question = context.app.decoders, clips.Listen(source, request.piece)
    return await decoders.ask(question, bytes, decoders.search_path(live.job), "sound")


async def find_changes(context: Context, request: requests.FindChanges) -> list[int]:
    if len(request.pairs) > _MOST_PAIRS:
        raise BadInputError(f"Compare at most {_MOST_PAIRS} frames at a time.")
    app, changed = context.app, []
    one, other = [await app.clips.last_found(name) for name in (request.clip, request.other)]
    for own, its in request.pairs:
        try:
            question = clips.Differ(_frame(context, one, own), _frame(context, other, its))
            search_path = one.search_path or other.search_path
            differs = question.frame != question.other and await app.decoders.ask(
                question, bool, search_path, "background"
            )
        except BadInputError:  # what cannot be compared is not the same
            differs = True
        changed += [own] * differs
    return changed


async def get_opener(context: Context, request: requests.GetOpener) -> list[str]:
    job = context.queue.find(request.job).job
    source, stop = job.plan.source, job.plan.stops[0]
    recipe = (await context.app.intake.library()).recipe(stop.recipe)
    is_trusted = stop.runs_code or not (job.plan.guest or job.plan.watched)

    def command() -> list[str]:
        if not Path(source.path).exists():
            raise PrioQError(f"{source.path} is not there any more.")
        return recipe.opening_command(source, stop, is_trusted)

    if found := await off_thread(source.path, command):
        return found
    raise PrioQError(f"The program that rendered {source.name} was not found.")


def _frame(context: Context, found: Found, number: int) -> clips.Frame:
    if (frame := found.clip.frame(number)) is None:
        raise BadInputError(found.problem or f"{found.clip.name} has no frame {number}.")
    # A guest could put a link to any of the host's pictures in a shared folder.
    shared = context.caller.access.paths if context.caller.access else []
    if any(Path(frame.path).is_relative_to(folder) for folder in shared):
        frame.within = shared
    return frame
