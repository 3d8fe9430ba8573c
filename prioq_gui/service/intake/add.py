"""From requests to saved jobs."""

import asyncio
import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Add, Added
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.engine.priority import conform_priority
from prioq_gui.jobs import duplicates
from prioq_gui.jobs.duplicates import Merger, Wish
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, Plan, Source
from prioq_gui.jobs.state_machine import Board
from prioq_gui.recipes.guests.access import Fence
from prioq_gui.service.intake import validate
from prioq_gui.service.intake.command_plans import CommandPlanner
from prioq_gui.service.intake.file_plans import FilePlanner
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.intake.snapshots import Snapshots
from prioq_gui.service.queue import Owner
from prioq_gui.service.sharing.roles import HOST, Caller

Planned = dict[Merger, Plan]


class Submission:
    """All or nothing, unless there is a `refused` to collect the reasons, by request."""

    def __init__(
        self, add: Add, refused: dict[int, str] | None, merging: bool, caller: Caller
    ) -> None:
        self.add = add
        self.caller = caller
        self._merging = merging
        self.commands = CommandPlanner(add.cwd, add.environment)
        self._refused = refused

    def identity(self, of_work: str) -> str:
        return self.caller.own(of_work) * self._merging

    @contextlib.contextmanager
    def blaming(self, index: int) -> Iterator[None]:
        try:
            yield
        except PrioQError as error:
            if self._refused is not None:
                self._refused[index] = str(error)
            elif index < len(self.add.origins):
                raise type(error)(f"{self.add.origins[index]}: {error}") from None
            else:
                raise


class Intake:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self.snapshots = Snapshots(owner)
        self.planning = asyncio.Lock()  # or two submissions could choose one output

    async def planner(self, cwd: str, fence: Fence | None) -> FilePlanner:
        owner = self._owner
        return await asyncio.to_thread(
            FilePlanner, owner.home.config, cwd, owner.board.claims.will_write, fence
        )

    async def add(
        self,
        add: Add,
        inspector: Inspector,
        *,
        caller: Caller = HOST,
        refused: dict[int, str] | None = None,
        merging: bool = True,
    ) -> Added:
        if len(add.jobs) > limits.JOBS_PER_SUBMISSION:
            raise BadInputError(f"Add at most {limits.JOBS_PER_SUBMISSION:,} jobs at a time.")
        add = replace(add, submission=caller.own(add.submission))
        if repeated := self._added_before(add.submission):
            return repeated
        validate.check_environment(add.environment)
        submission, wishes = Submission(add, refused, merging, caller), []
        for index, request in enumerate(add.jobs):
            with submission.blaming(index):
                validate.check_request(request)
                for job_id in request.after:
                    self._owner.find(job_id)
                identity = submission.identity(duplicates.command_identity(request, add.cwd))
                wishes.append(Wish(index, request, identity=identity))
        if not any(wish.request.file for wish in wishes):
            return self._save(
                submission, wishes, _plan(submission, wishes, self._twins(wishes), None)
            )
        files = await self.planner(add.cwd, caller.fence)
        wishes = await _inspect(submission, wishes, files, inspector)
        async with self.planning:
            while not (added := self._added_before(add.submission)):
                twins = self._twins(wishes)
                planned = await asyncio.to_thread(_plan, submission, wishes, twins, files)
                async with contextlib.AsyncExitStack() as held:
                    for merger in [merger for merger, plan in planned.items() if plan.snapshot]:
                        await self._take_snapshot(submission, planned, merger, held)
                    # Otherwise a twin was started or edited meanwhile.
                    if self._twins(wishes) == twins:
                        return self._save(submission, wishes, planned)
        return added

    async def _take_snapshot(
        self,
        submission: Submission,
        planned: Planned,
        merger: Merger,
        held: contextlib.AsyncExitStack,
    ) -> None:
        plan = planned[merger]
        if merger.twin is None or plan is not merger.twin.plan:
            with submission.blaming(merger.wishes[0].index):
                await held.enter_async_context(self.snapshots.taken([plan]))
                return
            del planned[merger]

    def _twins(self, wishes: list[Wish]) -> dict[str, Job]:
        found = (self._owner.board.waiting_twin(wish.identity) for wish in wishes)
        return {live.job.identity: replace(live.job) for live in found if live is not None}

    def _added_before(self, submission: str) -> Added | None:
        if not submission:
            return None
        ended = self._owner.store.with_history(lambda history: history.ids_submitted_as(submission))
        ids = self._owner.board.submitted_as(submission).union(ended)
        return Added(sorted(ids), []) if ids else None

    def _check_room(self, wanted: int) -> None:
        most, queued = self._owner.settings.max_jobs, len(self._owner.board.jobs)
        if wanted and queued + wanted > most:
            raise PrioQError(
                f"The queue is full: it has {queued:,} of at most {most:,} jobs, with no room for "
                f"{wanted:,} more. Wait, remove some, or raise it: prioq config set max_jobs N"
            )

    def _save(self, submission: Submission, wishes: list[Wish], planned: Planned) -> Added:
        add, caller = submission.add, submission.caller
        self._check_room(sum(merger.twin is None for merger in planned))
        added, ids = Added([], []), {}
        job_id, now = self._owner.store.last_id, datetime.now().astimezone()
        with self._owner.editing() as board:
            for merger, plan in planned.items():
                if merger.twin is None:
                    job_id += 1
                    job = Job(
                        id=job_id,
                        owner=caller.name,
                        by_guest=caller.guest is not None,
                        add_time=now,
                        cwd=add.cwd,
                        submission=add.submission,
                        priority=conform_priority(merger.request.priority),
                        identity=merger.wishes[0].identity,
                        **as_requested(merger.request, plan),
                    )
                    board.add(LiveJob(job), add.environment)
                else:
                    job = _join(board, merger.twin, merger.request, plan, add.submission)
                    added.merged.append(job.id)
                told = [*plan.warnings, *self._lane_warnings(merger.request)]
                if merger.twin or len(merger.wishes) > 1:
                    told.insert(0, duplicates.explain_merger(merger, job))
                added.warnings += (f"{job.name}: {warning}" for warning in told)
                ids.update(dict.fromkeys(merger.wishes, job.id))
        added.ids = [ids[wish] for wish in wishes if wish in ids]
        return added

    def _lane_warnings(self, request: JobRequest) -> list[str]:
        if not request.lane or request.lane in self._owner.settings.lanes:
            return []
        return [f'There is no lane "{request.lane}" yet, so it limits nothing. See: prioq lane']


def as_requested(request: JobRequest, plan: Plan) -> dict[str, Any]:
    """The fields of a job that its request decides, apart from the priority."""
    return {
        "name": request.name or plan.source.name,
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


def _join(board: Board, twin: Job, request: JobRequest, plan: Plan, submission: str) -> Job:
    job = replace(twin, plan=plan, request=request, due=request.due)
    job.joined = [*twin.joined, submission]
    live = board.replace(job)
    if request.priority > job.priority:
        board.set_priority(live, request.priority)
    return job


async def _inspect(
    submission: Submission, wishes: list[Wish], files: FilePlanner, inspector: Inspector
) -> list[Wish]:
    def per_source() -> list[Wish]:
        found = []
        for wish in wishes:
            with submission.blaming(wish.index):
                if wish.request.file:
                    found += [Wish(wish.index, each) for each in files.per_source(wish.request)]
                else:
                    found.append(wish)
        return found

    def per_camera(sources: dict[str, Source | PrioQError]) -> list[Wish]:
        found = []
        for wish in singles:
            with submission.blaming(wish.index):
                if (source := sources.get(wish.request.file)) is None:
                    found.append(wish)
                elif isinstance(source, PrioQError):
                    raise source
                else:
                    for request in files.per_camera(wish.request, source):
                        identity = submission.identity(files.identity(request, source))
                        found.append(Wish(wish.index, request, source, identity))
        return found

    singles = await asyncio.to_thread(per_source)
    paths = [wish.request.file for wish in singles if wish.request.file]
    sources = await inspector.inspect_all(paths, files.library, submission.add.environment)
    return await asyncio.to_thread(per_camera, sources)


def _plan(
    submission: Submission, wishes: list[Wish], twins: dict[str, Job], files: FilePlanner | None
) -> Planned:
    planned = {}
    if files is not None:
        files.forget_claims()
    for merger in duplicates.merge(wishes, twins):
        request, twin, source = merger.request, merger.twin, merger.wishes[0].source
        with submission.blaming(merger.wishes[0].index):
            if twin is not None and twin.request and twin.request.frames == request.frames:
                planned[merger] = twin.plan
            elif source is None or files is None:
                planned[merger] = submission.commands.plan(request)
            else:
                if twin is not None:  # its own paths may be relative to another folder
                    request = replace(merger.wishes[0].request, frames=request.frames)
                planned[merger] = files.plan(request, source, twin.id if twin else 0)
    return planned
