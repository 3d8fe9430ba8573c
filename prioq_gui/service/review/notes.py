"""Notes, which follow a shot, and verdicts, which end when its frames change."""

import math
from datetime import datetime

from prioq_gui.api.review import Note, Stroke
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.service.queue import Queue
from prioq_gui.service.review.versions import shot_of
from prioq_gui.service.sharing.roles import Caller
from prioq_gui.store.reviews import Decision, NewNote


def notes_on(queue: Queue, live: LiveJob) -> list[Note]:
    shots = [shot_of(live, file) for file in ("", *live.job.earlier_files)]
    return queue.reviews.notes(shots, live.id)


def decision_on(queue: Queue, live: LiveJob) -> Decision | None:
    decision = queue.reviews.decisions.get(live.id)
    return decision if decision and decision.edition == live.edition else None


def new_note(
    queue: Queue, caller: Caller, live: LiveJob, text: str, frame: int | None, strokes: list[Stroke]
) -> NewNote:
    text, points = text.strip(), [point for stroke in strokes for point in stroke]
    if not (text or points):
        raise BadInputError("A note needs some words or a drawing.")
    if len(text) > limits.NOTE_CHARACTERS:
        raise BadInputError(
            f"A note can have {limits.NOTE_CHARACTERS:,} characters, and this has {len(text):,}."
        )
    if len(points) > limits.DRAWING_POINTS:
        raise BadInputError("That drawing is too detailed for one note. Undo part of it.")
    if points and frame is None:
        raise BadInputError("A drawing needs a frame.")
    if not all(math.isfinite(share) and abs(share) < 100 for point in points for share in point):
        raise BadInputError("That drawing lies far outside the picture.")
    if len(notes_on(queue, live)) >= limits.NOTES_PER_SHOT:
        raise BadInputError(f"A shot can have {limits.NOTES_PER_SHOT:,} notes. Delete some first.")
    note = Note(
        id=0,
        who=caller.name,
        time=datetime.now().astimezone(),
        frame=frame,
        text=text,
        job=live.id,
        file=live.job.plan.source.name if live.job.plan.source.path else live.job.title,
        drawn=bool(points),
        edition=live.edition,
    )
    return NewNote(
        note=note,
        shot=shot_of(live),
        strokes=[[(round(x, 4), round(y, 4)) for x, y in each] for each in strokes if each],
        by_guest=caller.guest is not None,
        call=caller.call,
    )
