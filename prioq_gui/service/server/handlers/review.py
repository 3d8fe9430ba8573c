"""Notes, approving and sending back."""

import logging

from prioq_gui.api import review_requests as requests
from prioq_gui.api.review import Note, Stroke
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames, parse_frames
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.off_thread import in_slices
from prioq_gui.service.review.notes import new_note, notes_on
from prioq_gui.service.server.context import Context
from prioq_gui.store.reviews import Decision

_log = logging.getLogger(__name__)


async def add_note(context: Context, request: requests.AddNote) -> None:
    queue, live = context.queue, context.queue.find(request.job)
    await _check_frames(context, live, [] if request.frame is None else [request.frame])
    note = new_note(queue, context.caller, live, request.text, request.frame, request.strokes)
    queue.reviews.record({}, [note])
    queue.announce_again(live.id)


async def get_drawing(context: Context, request: requests.GetDrawing) -> list[Stroke]:
    return _note(context, request.note)[2]


async def remove_note(context: Context, request: requests.RemoveNote) -> None:
    (note, by_guest, _), guest = _note(context, request.note), context.caller.guest
    if guest and guest.role != "supervisor" and not guest.owns(note.who, by_guest):
        raise PrioQError(f"That note is by {note.who}. You can delete only your own.")
    context.queue.reviews.remove_note(request.note)
    context.queue.announce_again(note.job)


async def approve(context: Context, request: requests.Approve) -> None:
    decisions: dict[int, Decision | None] = {}
    async for job_id in in_slices(request.jobs):
        live = context.queue.find(job_id)
        if live.trip.position == 0 or live.progress.back_to == 0:
            raise PrioQError(
                f"{live.job.title} (job {job_id}) has not finished its first stop, "
                f"{live.job.plan.stops[0].name}, so it cannot be approved yet."
            )
        who = context.caller.name
        decisions[job_id] = Decision(edition=live.edition, verdict="approved", who=who)
    context.queue.reviews.record(decisions)
    await _announce(context, request.jobs, "approved it")


async def send_back(context: Context, request: requests.SendBack) -> None:
    queue, caller, live = context.queue, context.caller, context.queue.find(request.job)
    frames = sorted(parse_frames(request.frames)) if request.frames.strip() else []
    frame = next(iter(frames), None) if request.frame is None else request.frame
    await _check_frames(context, live, [*frames, *([] if frame is None else [frame])])
    has_note = request.text.strip() or any(request.strokes)
    if not (has_note or notes_on(queue, live)):
        raise BadInputError("Say in a note what is to change.")
    notes = (
        [new_note(queue, caller, live, request.text, frame, request.strokes)] if has_note else []
    )
    decision = Decision(
        edition=live.edition, verdict="sent_back", who=caller.name, frames=format_frames(frames)
    )
    queue.reviews.record({live.id: decision}, notes)
    if caller.guest and queue.settings.notify and not live.job.by_guest:
        context.app.notifier.tell(f"{caller.name} sent {live.job.name} back", request.text)
    await _announce(context, [live.id], "sent it back")


async def clear_review(context: Context, request: requests.ClearReview) -> None:
    job_ids = [context.queue.find(job_id).id async for job_id in in_slices(request.jobs)]
    context.queue.reviews.record(dict.fromkeys(job_ids))
    await _announce(context, job_ids, "took its review back")


def _note(context: Context, number: int) -> tuple[Note, bool, list[Stroke]]:
    if (found := context.queue.reviews.note(number)) is None:
        raise BadInputError(f"There is no note {number}.")
    return found


async def _check_frames(context: Context, live: LiveJob, frames: list[int]) -> None:
    if not frames:
        return
    found = await context.app.clips.own(live)
    if not found.frames:
        raise BadInputError(found.problem or f"Job {live.id} has no frames, so name none.")
    own = range(found.clip.first, found.clip.first + found.clip.length)
    if strangers := sorted({frame for frame in frames if frame not in own}):
        raise BadInputError(
            f"Job {live.id} has frames {found.frames[:60]}, not {format_frames(strangers)[:60]}."
        )


async def _announce(context: Context, job_ids: list[int], what: str) -> None:
    async for job_id in in_slices(job_ids):
        _log.info("Job %d: %s %s", job_id, context.caller.name, what)
        context.queue.announce_again(job_id)
