"""The actions that users take on jobs, with undo and redo."""

import asyncio
import os
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Signal

from prioq_gui.api import protocol, review_requests, studio_requests
from prioq_gui.api.studio import SortPlan
from prioq_gui.api.views import FinishAction, JobView, Loss
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.frames import format_frames
from prioq_gui.models.connection import QueueConnection
from prioq_gui.models.drop_target import DropTarget
from prioq_gui.models.formatting import counted, named, tr
from prioq_gui.models.queue_copy import QueueCopy, rank

Requests = Sequence[protocol.Request[Any]]
Shared = TypeVar("Shared", bound=Hashable)

_STEPS_REMEMBERED = 100


class UndoStep(NamedTuple):
    text: str
    forward: Requests
    back: Requests


class Actions(QObject):
    history_changed = Signal()
    undo_offered = Signal(str)  # a message to show with an Undo button, once jobs leave the list
    message_posted = Signal(str)
    added = Signal(object)  # the ids of jobs just queued from this window

    def __init__(self, connection: QueueConnection, queue_copy: QueueCopy) -> None:
        super().__init__()
        self._connection = connection
        self._queue_copy = queue_copy
        self._lock = asyncio.Lock()
        self.undoable: list[UndoStep] = []
        self.redoable: list[UndoStep] = []
        connection.switched.connect(self._forget)

    def _forget(self) -> None:
        self.undoable.clear()
        self.redoable.clear()
        self.history_changed.emit()

    def set_priority(self, jobs: list[JobView], priority: int) -> None:
        if jobs := [job for job in jobs if job.priority != priority]:
            before = _by(jobs, lambda job: job.priority)
            self._do(
                tr("Set {} to priority {}").format(named(jobs), priority),
                [protocol.SetPriority(_ids(jobs), priority)],
                [protocol.SetPriority(ids, old) for old, ids in before.items()],
            )

    def shift_priority(self, jobs: list[JobView], by: int) -> None:
        before = _by([job for job in jobs if 0 <= job.priority + by <= 10], lambda j: j.priority)
        if before:
            self._do(
                tr("Change the priority of {}").format(named(jobs)),
                [protocol.SetPriority(ids, old + by) for old, ids in before.items()],
                [protocol.SetPriority(ids, old) for old, ids in before.items()],
            )

    def move(self, jobs: list[JobView], target: DropTarget) -> None:
        move = protocol.Move(_ids(jobs), target.neighbour.id, target.side)
        self._do(tr("Move {}").format(named(jobs)), [move], self._moves_back(jobs))

    def sort(self, plan: SortPlan) -> None:
        forward, back = studio_requests.Sort(plan.first), studio_requests.UndoSort()
        self._do(tr("Reorder the queue"), [forward], [back], tr("The queue is reordered."))

    async def weigh_run_now(self, job: JobView) -> list[Loss]:
        return await self._connection.send(protocol.WeighRunNow(job.id))

    def run_now(self, jobs: list[JobView], losses: list[Loss]) -> None:
        """Run the first job at once, and put the others next.

        Undo moves them back, but cannot restore the work that was stopped.
        """
        first, *rest = _ids(jobs)
        forward: list[protocol.Request[Any]] = [protocol.RunNow(first, [e.job for e in losses])]
        if rest:
            forward += [protocol.Hold(rest, False), protocol.Move(rest, first, "after")]
        held = [job.id for job in jobs if job.held]
        back = [*self._moves_back(jobs), *([protocol.Hold(held)] if held else [])]
        self._do(tr("Run {} now").format(named(jobs)), forward, back)

    def hold(self, jobs: list[JobView], held: bool) -> None:
        if jobs := [job for job in jobs if job.held != held]:
            self._do(
                (tr("Hold {}") if held else tr("Resume {}")).format(named(jobs)),
                [protocol.Hold(_ids(jobs), held)],
                [protocol.Hold(_ids(jobs), not held)],
            )

    def set_due(self, jobs: list[JobView], due: datetime | None) -> None:
        self._do(
            tr("Change the due time of {}").format(named(jobs)),
            [protocol.SetDue(_ids(jobs), due)],
            [protocol.SetDue(ids, old) for old, ids in _by(jobs, lambda job: job.due).items()],
        )

    def cancel(self, jobs: list[JobView]) -> None:
        self._do(
            tr("Cancel {}").format(named(jobs)),
            [protocol.Cancel(_ids(jobs))],
            [protocol.Restore(_ids(jobs))],
            tr("Moved {} to Finished.").format(named(jobs)),
        )

    def remove(self, jobs: list[JobView]) -> None:
        self._do(
            tr("Remove {}").format(named(jobs)),
            [protocol.Remove(_ids(jobs))],
            [protocol.Restore(_ids(jobs))],
            tr("Removed {}. Files already made are kept.").format(named(jobs)),
        )

    def retry(self, jobs: list[JobView], frames: Sequence[int] = (), latest: bool = False) -> None:
        self._send(protocol.Retry(_ids(jobs), format_frames(frames), latest))

    def patch(self, job: JobView, frames: Sequence[int], file: str) -> None:
        self._send(protocol.Retry([job.id], format_frames(frames), True, file))

    def locate(self, jobs: list[JobView], folder: str) -> None:
        self._connection.spawn(self._locate(jobs, folder))

    async def _locate(self, jobs: list[JobView], folder: str) -> None:
        """One job at a time, since the queue refuses them all if one is not there."""
        mended, refusals = set[int](), list[PrioQError]()
        for job in jobs:
            try:
                if job.id not in mended:
                    mended.update(await self._connection.send(protocol.Locate([job.id], folder)))
            except PrioQError as error:
                refusals.append(error)
        if not (found := [job for job in jobs if job.id in mended]):
            raise refusals[0]
        parts = [tr("Found the files of {}.").format(named(found))]
        if others := len(mended) - len(found):
            one, many = tr("1 more job had moved with it."), tr("{} more jobs had moved with it.")
            parts.append(counted(others, one, many))
        if lost := [job for job in jobs if job.id not in mended]:
            parts.append(tr("Those of {} are not there.").format(named(lost)))
        self.message_posted.emit(" ".join(parts))

    def restart(self, jobs: list[JobView]) -> None:
        self._send(protocol.Restart(_ids(jobs)))

    def duplicate(self, jobs: list[JobView]) -> None:
        self._add(protocol.Duplicate(_ids(jobs), os.urandom(16).hex()))

    def refresh(self, jobs: list[JobView]) -> None:
        self._add(protocol.Refresh(_ids(jobs), newest=True))

    def make_finals(self, drafts: list[JobView]) -> None:
        self._add(protocol.MakeFinals(_ids(drafts), os.urandom(16).hex()))

    def approve(self, job_ids: list[int]) -> None:
        self._send(review_requests.Approve(job_ids))

    def clear_review(self, job_ids: list[int]) -> None:
        self._send(review_requests.ClearReview(job_ids))

    def when_finished(self, action: FinishAction) -> None:
        self._send(protocol.WhenFinished(action))

    def pause(self, paused: bool) -> None:
        self._send(protocol.Pause(paused))

    def dismiss_notice(self, notice: str) -> None:
        self._send(protocol.DismissNotice(notice))

    def undo(self) -> None:
        self._connection.spawn(self._replay(self.undoable, self.redoable))

    def redo(self) -> None:
        self._connection.spawn(self._replay(self.redoable, self.undoable))

    def _send(self, request: protocol.Request[Any]) -> None:
        self._connection.spawn(self._connection.send(request))

    def _add(self, request: protocol.Request[protocol.Added]) -> None:
        async def add() -> None:
            self.announce(await self._connection.send(request))

        self._connection.spawn(add())

    def announce(self, added: protocol.Added) -> None:
        self.added.emit(added.ids)
        if added.merged:
            jobs = self._queue_copy.find(added.merged)
            text = (
                tr("{} was waiting already, so the two are now one job.")
                if len(jobs) == 1
                else tr("{} were waiting already, so each took in its duplicate.")
            )
            self.message_posted.emit(text.format(named(jobs)))

    def _do(self, text: str, forward: Requests, back: Requests, undo_message: str = "") -> None:
        async def do() -> None:
            async with self._lock:
                for request in forward:
                    await self._connection.send(request)
                self.undoable.append(UndoStep(text, forward, back))
                del self.undoable[:-_STEPS_REMEMBERED]
                self.redoable.clear()
            self.history_changed.emit()
            if undo_message:
                self.undo_offered.emit(undo_message)

        self._connection.spawn(do())

    async def _replay(self, source: list[UndoStep], sink: list[UndoStep]) -> None:
        """Undo or redo the newest step of `source`. If the queue refuses it, it is forgotten."""
        async with self._lock:
            if not source:
                return
            step, undoing = source.pop(), source is self.undoable
            try:
                for request in step.back if undoing else step.forward:
                    await self._connection.send(request)
                sink.append(step)
            finally:
                self.history_changed.emit()
        self.message_posted.emit(
            (tr("Undone: {}") if undoing else tr("Redone: {}")).format(step.text)
        )

    def _moves_back(self, jobs: list[JobView]) -> Requests:
        """Requests that undo a move, by returning each run of adjacent jobs to its neighbour."""
        moved = set(_ids(jobs))
        back: list[protocol.Request[Any]] = []
        for priority, same in groupby(sorted(jobs, key=rank), lambda job: job.priority):
            runs: list[list[JobView]] = []
            for job in same:
                ahead = next(self._queue_copy.neighbours(job, ahead=True), None)
                if runs and ahead is not None and ahead.id == runs[-1][-1].id:
                    runs[-1].append(job)
                else:
                    runs.append([job])
            back += [
                request for run in runs for request in self._move_run_back(run, priority, moved)
            ]
        return back

    def _move_run_back(self, run: list[JobView], priority: int, moved: set[int]) -> Requests:
        for edge, ahead in ((run[0], True), (run[-1], False)):
            anchor = next(self._queue_copy.neighbours(edge, ahead), None)
            if anchor is not None and anchor.priority == priority and anchor.id not in moved:
                return [protocol.Move(_ids(run), anchor.id, "after" if ahead else "before")]
        first, *rest = _ids(run)
        return [protocol.SetPriority([first], priority), protocol.Move(rest, first, "after")]


def _ids(jobs: list[JobView]) -> list[int]:
    return [job.id for job in jobs]


def _by(jobs: list[JobView], shared: Callable[[JobView], Shared]) -> dict[Shared, list[int]]:
    groups: dict[Shared, list[int]] = {}
    for job in jobs:
        groups.setdefault(shared(job), []).append(job.id)
    return groups
