"""Saving planned submissions as jobs, all or none."""

import asyncio
import contextlib
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Added
from prioq_gui.common.errors import queue_is_full
from prioq_gui.engine.priority import conform_priority
from prioq_gui.jobs import duplicates
from prioq_gui.jobs.duplicates import Merge
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, Plan
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.service.intake.outputs import ChosenOutputs
from prioq_gui.service.intake.submission import Submission
from prioq_gui.service.off_thread import finished_anyway, in_slices
from prioq_gui.service.queue import Queue
from prioq_gui.store.errors import SaveError

JOBS_IN_ONE_STEP = 100  # a larger add lets other requests in, and so may be overtaken


@dataclass(eq=False)
class _Arriving:
    """A large add, from when it is sure of its ids until all of its jobs are in the queue."""

    names: set[str]  # its submissions, and the identities of its jobs
    outputs: ChosenOutputs
    count: int  # of the jobs that are not in the queue yet
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class _Rows:
    """The jobs that each row of a shot list has become, for the rows that wait for it."""

    def __init__(self) -> None:
        self._ids: dict[tuple[str, str], list[int]] = {}

    def note(self, job: Job, submission: Submission, merge: Merge) -> None:
        add = submission.add
        for candidate in merge.candidates:
            for origin in add.origins[candidate.index : candidate.index + 1]:
                self._ids.setdefault((add.submission, origin), []).append(job.id)

    def link(self, job: Job, submission: Submission) -> None:
        if job.request is not None and (rows := job.request.after_rows):
            found = (self._ids.get((submission.add.submission, row), ()) for row in rows)
            job.after = sorted({*job.after, *itertools.chain(*found)})
            job.request = replace(job.request, after=job.after, after_rows=[])


class Saver:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
        self._arriving: list[_Arriving] = []

    def will_write(self, output: str, apart_from: int) -> bool:
        """Safe from any thread. Jobs that arrive are looked at first, as they become the others."""
        is_claimed = any(output in each.outputs for each in self._arriving.copy())
        return is_claimed or self._queue.state_machine.claims.will_write(output, apart_from)

    def rival(self, names: Iterable[str]) -> asyncio.Event | None:
        """The end of a large add that has one of these submissions or identities."""
        wanted = set(names) if self._arriving else set()
        return next((each.ended for each in self._arriving if each.names & wanted), None)

    def check_room(self, wanted: int) -> None:
        most = self._queue.settings.max_jobs
        queued = len(self._queue.state_machine.jobs) + sum(each.count for each in self._arriving)
        if wanted and queued + wanted > most:
            raise queue_is_full(queued, most, wanted)

    async def save(self, submissions: list[Submission], outputs: ChosenOutputs) -> Added:
        """Its first await comes after the ids, the room and the outputs are its own."""
        count = sum(merge.twin is None for each in submissions for merge in each.planned)
        self.check_room(count)
        # A job that joins a waiting one must be saved together with the change to that one.
        if count <= JOBS_IN_ONE_STEP or count < sum(len(each.planned) for each in submissions):
            return self._save_in_one_step(submissions)
        arriving = _Arriving(set(names_of(submissions)), outputs, count)
        self._arriving.append(arriving)
        try:
            return await finished_anyway(self._save_in_slices(submissions, arriving))
        finally:
            self._arriving.remove(arriving)
            arriving.ended.set()

    def _save_in_one_step(self, submissions: list[Submission]) -> Added:
        new_ids, now = itertools.count(self._queue.store.last_id + 1), datetime.now().astimezone()
        jobs, rows = {}, _Rows()
        with self._queue.editing() as state_machine:
            for submission, merge, plan in _planned(submissions):
                if merge.twin is None:
                    jobs[merge] = _new_job(next(new_ids), now, submission, merge, plan)
                    rows.link(jobs[merge], submission)
                    state_machine.add(LiveJob(jobs[merge]), submission.add.environment)
                else:
                    jobs[merge] = _join(
                        state_machine, merge.twin, merge.request, plan, submission.add.submission
                    )
                rows.note(jobs[merge], submission, merge)
            _put_drafts_first(state_machine, jobs.values())
        return _answer(submissions, jobs, set(self._queue.lanes))

    async def _save_in_slices(self, submissions: list[Submission], arriving: _Arriving) -> Added:
        """Write the jobs from another thread, and then take them in as if after a restart."""
        queue, now = self._queue, datetime.now().astimezone()
        ids, lanes = queue.store.reserve_ids(arriving.count), set(queue.lanes)
        place = queue.state_machine.scheduler.reserve_place()

        def write() -> tuple[list[Job], Added]:
            jobs, environments, rows = {}, [], _Rows()
            for job_id, (submission, merge, plan) in zip(ids, _planned(submissions), strict=True):
                job = jobs[merge] = _new_job(job_id, now, submission, merge, plan)
                job.place = (*place, job_id)
                rows.link(job, submission)
                rows.note(job, submission, merge)
                environments.append(submission.add.environment)
            added = _answer(submissions, jobs, lanes)
            queue.store.save_new(zip(jobs.values(), environments, strict=True))
            return list(jobs.values()), added

        submissions[0].terms.report(f"Saving {arriving.count:,} jobs")
        queue.leave_if_replaced()
        jobs, added = await asyncio.to_thread(write)
        with queue.starting_nothing():
            async for job in in_slices(jobs):
                queue.take_in_saved(LiveJob(job))
                arriving.count -= 1
            if any(job.is_draft for job in jobs):
                # They are added by now, even if their order cannot be saved.
                with contextlib.suppress(SaveError), queue.editing() as state_machine:
                    _put_drafts_first(state_machine, jobs)
        queue.spread_soon()
        return added


def names_of(submissions: Sequence[Submission]) -> Iterator[str]:
    for submission in submissions:
        identities = (each.identity for each in submission.candidates)
        yield from filter(None, itertools.chain([submission.add.submission], identities))


def as_requested(request: JobRequest, plan: Plan) -> dict[str, Any]:
    """The fields of a job that its request decides, apart from the priority."""
    return {
        "name": (request.name or plan.source.name) + (" (draft)" if request.draft else ""),
        "plan": plan,
        "request": request,
        "held": request.hold,
        "project": request.project,
        "existing": request.existing,
        "key": request.key,
        "after": request.after,
        "due": request.due and request.due.astimezone(),
        "timeout": request.timeout,
    }


def _put_drafts_first(state_machine: StateMachine, jobs: Iterable[Job]) -> None:
    if drafts := [state_machine.jobs.get(job.id) for job in jobs if job.is_draft]:
        state_machine.put_drafts_first([*filter(None, drafts)])


def _planned(submissions: list[Submission]) -> Iterator[tuple[Submission, Merge, Plan]]:
    return ((each, merge, plan) for each in submissions for merge, plan in each.planned.items())


def _new_job(job_id: int, now: datetime, submission: Submission, merge: Merge, plan: Plan) -> Job:
    caller = submission.terms.caller
    return Job(
        id=job_id,
        owner=caller.name,
        by_guest=caller.guest is not None,
        add_time=now,
        cwd=submission.add.cwd,
        submission=submission.add.submission,
        priority=conform_priority(merge.request.priority),
        identity=merge.candidates[0].identity,
        **as_requested(merge.request, plan),
    )


def _join(
    state_machine: StateMachine, twin: Job, request: JobRequest, plan: Plan, submission: str
) -> Job:
    job = replace(twin, plan=plan, request=request)
    job.due = twin.due if "due" in twin.locks else request.due
    job.joined = [*twin.joined, submission]
    live = state_machine.replace(job)
    if request.priority > job.priority and job.locks.keys().isdisjoint(("lowered", "moved")):
        state_machine.set_priority(live, request.priority)
    return job


def _answer(submissions: list[Submission], jobs: dict[Merge, Job], lanes: set[str]) -> Added:
    added = Added([], [])
    for submission in submissions:
        added.warnings += submission.files.folder_warnings if submission.files else ()
        ids = {}
        for merge, plan in submission.planned.items():
            job, lane, told = jobs[merge], merge.request.lane, list(plan.warnings)
            if merge.twin:
                added.merged.append(job.id)
            if merge.twin or len(merge.candidates) > 1:
                told.insert(0, duplicates.explain_merge(merge, job))
            if lane and lane not in lanes and not any(lane in s.recipe_lanes for s in plan.stops):
                told.append(f'There is no lane "{lane}" yet, so it limits nothing. See: prioq lane')
            added.warnings += (f"{job.name}: {warning}" for warning in told)
            ids.update(dict.fromkeys(merge.candidates, job.id))
        added.ids += [ids[each] for each in submission.candidates if each in ids]
    return added
