"""The viewer's words for frames, versions and reviews."""

from prioq_gui.api.review import FLAG_WORDS, Note, Verdict, Version
from prioq_gui.api.views import JobDetail
from prioq_gui.common.file_versions import version_in
from prioq_gui.common.frame_set import FrameSet
from prioq_gui.models.formatting import joined, moment, tr
from prioq_gui.models.review.cut import Shot

_LONGEST_QUOTE, _LONGEST_RANGE = 200, 40


def version_title(version: Version) -> str:
    return {
        "own": tr("This version"),
        "previous": tr("Previous version"),
        "draft": tr("Draft"),
        "movie": tr("Its movie"),
        "source": tr("Its source"),
    }[version]


def verdict_title(verdict: Verdict | None) -> str:
    return {"approved": tr("Approved"), "sent_back": tr("Sent back"), None: ""}[verdict]


def frame_remarks(shot: Shot, frame: int) -> list[tuple[str, str]]:
    """What to know of the picture that stands for this frame, each with the name of a colour."""
    shown, own = shot.shown.standing_in_for(frame), shot.numbered(frame)
    if shown is None:
        return []
    remarks = [(tr("Draft"), "warning")] * (shown in shot.drafted)
    if own is not None and shown != own:
        coming = tr("No frame {} yet, so this is {}")
        text = coming if own in shot.planned else tr("There is no frame {}, so this is {}")
        remarks.append((text.format(own, shown), "warning"))
    kinds = (kind for kind, frames in shot.flags.items() if shown in frames)
    return remarks + [(tr("Flagged: {}").format(tr(FLAG_WORDS[kind])), "bad") for kind in kinds]


def note_heading(note: Note) -> str:
    where = tr("Whole shot") if note.frame is None else tr("Frame {}").format(note.frame)
    return joined(
        f"{where} ✎" if note.drawn else where, note.who, version_in(note.file), moment(note.time)
    )


def flags_text(job: JobDetail) -> str:
    """Nothing once a person has approved them."""
    flags = {} if job.review == "approved" else job.flags
    return "\n".join(
        (tr("Frame {}: {}.") if len(FrameSet(frames)) == 1 else tr("Frames {}: {}.")).format(
            frames
            if len(frames) < _LONGEST_RANGE
            else f"{frames[:_LONGEST_RANGE].rpartition(',')[0]}…",
            tr(FLAG_WORDS[kind]),
        )
        for kind, frames in flags.items()
    )


def sent_back_text(job: JobDetail) -> str:
    if job.review != "sent_back":
        return ""
    frames = job.frames_sent_back[:60]
    text = tr("{0} sent back frames {1}.") if frames else tr("{0} sent it back.")
    words = next((note.text for note in reversed(job.notes) if note.text), "")
    quote = words if len(words) <= _LONGEST_QUOTE else f"{words[:_LONGEST_QUOTE]}…"
    return "\n".join(filter(None, [text.format(job.reviewed_by, frames), quote]))
