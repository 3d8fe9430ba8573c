"""The words in a job's row, and in a group's heading."""

import os
from typing import NamedTuple

from prioq_gui.api.activity import describe_activity
from prioq_gui.api.views import JobView
from prioq_gui.models.formatting import counted, duration, joined, moment, tr
from prioq_gui.models.queue_copy import QueueCopy
from prioq_gui.models.reasons import reason_for_failure, without_folders
from prioq_gui.models.review.captions import verdict_title

_STATE_INKS = {"failed": "bad", "held": "warning", "running": "text", "done": "good"}


class Phrase(NamedTuple):
    text: str
    ink: str = "muted"  # a colour of the theme


def progress_phrase(job: JobView, queue_copy: QueueCopy) -> Phrase:
    if job.fetch_error:
        return Phrase(tr("Results are held up"), "bad")
    if job.files_to_fetch and job.state == "done" and queue_copy.status:
        return Phrase(describe_activity(job, queue_copy.status), "text")
    if job.end_time is not None:
        text, ink = _result(job)
        return Phrase(joined(text, job.value or job.recovered), ink)
    if job.silent:
        return Phrase(tr("Silent for unusually long"), "warning")
    if job.missing:
        return Phrase(tr("A file has gone"), "bad")
    if job.waiting_for:
        name = os.path.basename(job.waiting_for) or job.waiting_for
        return Phrase(tr("Waiting for {}").format(name), "warning")
    if job.state == "failed" and job.error:
        return Phrase(reason_for_failure(job), "bad")
    text = describe_activity(job, queue_copy.status) if queue_copy.status else job.activity
    if text == "Waiting for a slot" and queue_copy.is_alone:
        text = tr("Waiting its turn")
    return Phrase(without_folders(text), _STATE_INKS.get(job.state, "muted"))


def _result(job: JobView) -> Phrase:
    if job.review or (job.flagged and job.state == "done"):
        return review_phrase(job)
    if job.state == "failed" and job.error:
        return Phrase(reason_for_failure(job), "bad")
    if job.state == "done" and (count := len(job.problems)):
        return Phrase(counted(count, tr("Done, 1 warning"), tr("Done, {} warnings")), "warning")
    return Phrase(job.activity, _STATE_INKS.get(job.state, "muted"))


def review_phrase(job: JobView) -> Phrase:
    if job.review:
        return Phrase(verdict_title(job.review), "good" if job.review == "approved" else "warning")
    flagged = counted(job.flagged, tr("1 flagged frame"), tr("{} flagged frames"))
    return Phrase(flagged if job.flagged else "", "warning")


def quality_text(job: JobView) -> str:
    if not job.samples:
        return tr("Draft") if job.draft else ""
    return joined(tr("Draft") if job.draft else tr("Final"), f"{job.samples:,}")


def lateness_text(job: JobView) -> str:
    """Short enough for a cell."""
    hours = round(job.lateness / 3600)
    if hours >= 48:
        return tr("{} days late").format(round(hours / 24))
    return tr("{} late").format(duration(job.lateness if hours < 10 else hours * 3600))


def lateness_sentence(job: JobView) -> str:
    if job.due is None or not job.late:
        return ""
    if job.end_time is not None:
        return tr("It ended {} late.").format(duration(job.lateness))
    if job.ready_time is None:
        return tr("Its due time, {}, has passed.").format(moment(job.due))
    return tr("It will be {} late.").format(duration(job.lateness))


def group_title(field: str, group: str) -> str:
    return group or {"owner": tr("No owner"), "project": tr("No project")}.get(
        field, tr("No route")
    )


def locks_sentence(job: JobView) -> str:
    """Who has decided what, so that its artist knows before trying to change that."""
    decided = {
        "lowered": tr("its priority"),
        "raised": tr("its priority"),
        "moved": tr("its place"),
        "held": tr("its hold"),
        "due": tr("its due time"),
        "project": tr("its project"),
        "cancelled": tr("its cancellation"),
    }
    if not job.locks or job.state == "done":
        return ""
    who, what = dict.fromkeys(job.locks.values()), dict.fromkeys(map(decided.get, job.locks))
    return tr("Locked by {}: {}.").format(", ".join(who), ", ".join(map(str, what)))
