"""Captions for the route map and the task list."""

from datetime import datetime
from functools import lru_cache

from prioq_gui.api.views import JobDetail, JobView, TaskView
from prioq_gui.common.frames import unpack_frames
from prioq_gui.models.formatting import counted, duration, joined, tr

frames_of = lru_cache(maxsize=16)(unpack_frames)


def current_stop(job: JobView) -> int:
    """The first stop that has failed, or else the first that is not done, or the last."""
    states = [stop.state for stop in job.stops]
    if "failed" in states:
        return states.index("failed")
    return next((at for at, state in enumerate(states) if state != "done"), len(states) - 1)


def stop_caption(job: JobDetail, index: int) -> str:
    stop, detail = job.stops[index], job.stop_details[index]
    total, done = len(frames_of(detail.frames)), len(frames_of(detail.frames_done))
    if stop.state == "failed":
        failed = len(frames_of(detail.frames_failed))
        return (
            counted(failed, tr("1 frame failed"), tr("{} frames failed"))
            if failed
            else tr("failed")
        )
    if stop.state == "done":
        if not detail.made:
            return tr("done")
        text = tr("{} delivered") if detail.recipe == "deliver" else tr("{} made")
        return text.format(f"{done or detail.made:,}")
    if detail.recipe == "deliver" and detail.made and job.state == "failed":
        return tr("{} so far").format(f"{detail.made:,}")
    if stop.state in ("held", "cancelled"):
        return tr("held") if stop.state == "held" else tr("cancelled")
    if total and (done or stop.state == "running"):
        return tr("{} of {} made").format(f"{done:,}", f"{total:,}")
    if stop.state == "running":
        return f"{stop.progress:.0%}" if stop.progress else tr("working")
    if index == 1 and job.preview_frames and not detail.waiting:
        return tr("preview has {}").format(f"{job.preview_frames:,}")
    waiting = detail.waiting or total
    return tr("{} waiting").format(f"{waiting:,}") if waiting else tr("to come")


def bus_caption(job: JobDetail) -> str:
    at = current_stop(job)
    here = job.stop_details[at]
    if job.state == "done":
        return tr("Arrived")
    if job.state == "failed":
        return tr("Stopped at {}").format(job.stops[at].name)
    if frames := len(frames_of(here.frames_done)):
        return counted(frames, tr("1 frame aboard"), tr("{} frames aboard"))
    if here.waiting:
        return counted(here.waiting, tr("1 file aboard"), tr("{} files aboard"))
    return {"running": tr("Boarding"), "queued": tr("Waiting to leave")}.get(job.state, "")


def task_caption(task: TaskView, now: datetime) -> str:
    text = {
        "queued": tr("waiting"),
        "held": tr("held"),
        "running": tr("running"),
        "done": tr("done"),
        "failed": tr("failed"),
        "cancelled": tr("cancelled"),
    }[task.state]
    if not task.attempts:
        return text
    last = task.attempts[-1]
    failures = sum(attempt.outcome == "failed" for attempt in task.attempts[:-1])
    if task.state == "queued":
        return tr("will try again") if last.outcome == "failed" else text
    tries = tr("try {}").format(failures + 1) if failures else ""
    took = duration(((last.end_time or now) - last.start_time).total_seconds())
    return joined(text, last.machine, tries, took)


def failed_branches(job: JobDetail) -> str:
    """While the rest of the job goes on."""
    pairs = zip(job.stops, job.stop_details, strict=True)
    failed = [(stop.name, detail.error) for stop, detail in pairs if detail.error]
    if job.end_time or not failed:
        return ""
    return tr("{} failed, and the rest goes on. {}").format(*failed[0])
