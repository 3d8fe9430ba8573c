"""A supervisor's decisions about an artist's job, which that artist cannot undo."""

from collections.abc import Iterable
from datetime import datetime
from itertools import takewhile
from typing import NamedTuple

from prioq_gui.api.sharing import Guest
from prioq_gui.api.studio import Lock
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job
from prioq_gui.jobs.scheduler import rank

_DECISIONS: dict[Lock, str] = {
    "lowered": "set the priority of {name} to {priority}, so you cannot raise it",
    "raised": "set the priority of {name} to {priority}, so you cannot lower it",
    "moved": "put {name} in its place in the queue, so you cannot move it",
    "held": "held {name}, so you cannot resume it",
    "due": "set when {name} is due, so you cannot change that",
    "project": "set the project of {name}, so you cannot change that",
    "cancelled": "cancelled {name}, so you cannot bring it back",
}
_AGAINST_A_COPY: tuple[Lock, ...] = ("held", "cancelled", "lowered")


class Standing(NamedTuple):
    """All of a job that a supervisor can decide."""

    priority: int
    place: tuple[int, ...]
    held: bool
    due: datetime | None
    project: str
    is_cancelled: bool
    is_removed: bool

    @classmethod
    def of(cls, live: LiveJob) -> "Standing":
        job, progress = live.job, live.progress
        is_cancelled = progress.cancelling or progress.end in ("cancelled", "failed")
        return cls(
            job.priority, job.place, job.held, job.due, job.project, is_cancelled, progress.removed
        )

    @property
    def is_out(self) -> bool:
        return self.is_cancelled or self.is_removed


def check_allowed(guest: Guest | None, job: Job, before: Standing, after: Standing) -> None:
    """Refuse an artist's change that would undo a decision."""
    if guest is None or guest.role != "artist":
        return
    undone: dict[Lock, bool] = {
        "cancelled": before.is_out and not after.is_out,
        "held": not after.held and before.held,
        "lowered": after.priority > max(job.decided_priority, before.priority),
        "raised": after.priority < min(job.decided_priority, before.priority),
        "moved": (before.priority, before.place) != (after.priority, after.place),
        "due": before.due != after.due,
        "project": before.project != after.project,
    }
    for lock in (lock for lock in undone if undone[lock] and lock in job.locks):
        what = _DECISIONS[lock].format(name=job.title, priority=job.decided_priority)
        raise PrioQError(f"{job.locks[lock]} {what}. Ask a supervisor.")


def check_passes_none(
    moved: list[LiveJob], side: str, target: LiveJob, order: Iterable[LiveJob]
) -> None:
    """Refuse an artist's move that overtakes a job which a supervisor has put in its place."""
    last = max(map(rank, moved), default=rank(target))
    for live in takewhile(lambda live: rank(live) < last, order):
        job = live.job
        is_passed = rank(live) > rank(target) or (live is target and side == "before")
        if is_passed and "moved" in job.locks and job.priority == target.job.priority:
            raise PrioQError(
                f"{job.locks['moved']} put {job.title} in its place in the queue, so you cannot "
                "move a job ahead of it. Ask a supervisor."
            )


def check_may_copy(guest: Guest | None, job: Job) -> None:
    for lock in _AGAINST_A_COPY if guest and guest.role == "artist" else ():
        if lock in job.locks:
            raise PrioQError(
                f"{job.locks[lock]} {lock} {job.title}, so you cannot copy it. Ask a supervisor."
            )


def note_decisions(guest: Guest | None, who: str, live: LiveJob, before: Standing) -> None:
    """Call after anyone's change, and before it is saved."""
    job, after = live.job, Standing.of(live)
    locks = dict(job.locks) if guest or job.by_guest else {}  # nothing binds the host
    if not after.held:
        locks.pop("held", None)
    if not after.is_out:
        locks.pop("cancelled", None)
    if _decides_for_another(guest, job):
        if after.priority != before.priority:
            locks.pop("moved", None)
            locks["raised" if after.priority > before.priority else "lowered"] = who
            job.decided_priority = after.priority
        decided: dict[Lock, bool] = {
            "moved": after.place != before.place,
            "held": after.held and not before.held,
            "due": after.due != before.due,
            "project": after.project != before.project,
            "cancelled": after.is_cancelled > before.is_cancelled
            or after.is_removed > before.is_removed,
        }
        locks |= {lock: who for lock in decided if decided[lock]}
    job.locks = locks


def confirm_hold(guest: Guest | None, who: str, live: LiveJob) -> bool:
    """Make an artist's own hold a supervisor's. False if that changes nothing."""
    job = live.job
    if is_new := _decides_for_another(guest, job) and "held" not in job.locks:
        job.locks = {**job.locks, "held": who}
    return is_new


def _decides_for_another(guest: Guest | None, job: Job) -> bool:
    if guest is None:
        return job.by_guest
    return guest.role == "supervisor" and not guest.owns(job.owner, job.by_guest)
