"""From requests to saved jobs: validate, inspect, plan and save."""

import asyncio
import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Add, Added
from prioq_gui.api.watches import WatchRule
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs import duplicates
from prioq_gui.jobs.duplicates import Candidate
from prioq_gui.jobs.records import Job
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.library import Library, shared_library
from prioq_gui.service.farm.queue.farm import Farm
from prioq_gui.service.intake import candidates, validate
from prioq_gui.service.intake.command_plans import CommandPlanner
from prioq_gui.service.intake.file_plans import FilePlanner
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.intake.outputs import ChosenOutputs
from prioq_gui.service.intake.saving import JOBS_IN_ONE_STEP, Saver, names_of
from prioq_gui.service.intake.snapshots import Snapshots
from prioq_gui.service.intake.submission import Submission, Terms
from prioq_gui.service.off_thread import in_slices, in_turn, off_thread
from prioq_gui.service.queue import Queue


class Intake:
    def __init__(self, queue: Queue, farm: Farm) -> None:
        self._queue, self._farm = queue, farm
        self.snapshots = Snapshots(queue)
        self._saver = Saver(queue)

    async def library(self) -> Library:
        return await asyncio.to_thread(shared_library, self._queue.home.config)

    def outputs(self) -> ChosenOutputs:
        return ChosenOutputs(self._saver.will_write)

    async def command_planner(
        self,
        requests: list[JobRequest],
        cwd: str,
        environment: dict[str, str],
        access: GuestAccess | None,
    ) -> CommandPlanner:
        """The recipes are read only if a command asks for a lane that the user has not made."""
        lanes = {}
        wanted = {each.lane for each in requests if each.command and each.lane}
        if wanted := wanted.difference(self._queue.settings.lanes):
            library = await self.library()
            lanes = {name: library.lanes[name] for name in wanted.intersection(library.lanes)}
        return CommandPlanner(cwd, environment, lanes, access.guest if access else "")

    async def planner(
        self,
        cwd: str,
        environment: dict[str, str],
        access: GuestAccess | None,
        outputs: ChosenOutputs | None = None,
        watch: WatchRule | None = None,
    ) -> FilePlanner:
        outputs = outputs or self.outputs()
        return await asyncio.to_thread(
            FilePlanner, self._queue, cwd, access, outputs, watch, environment, self._farm.is_on
        )

    async def add(self, adds: Sequence[Add], inspector: Inspector, terms: Terms) -> Added:
        """Validate, inspect, plan, and save them all or none."""
        if sum(len(add.jobs) for add in adds) > limits.JOBS_PER_SUBMISSION:
            raise BadInputError(f"Add at most {limits.JOBS_PER_SUBMISSION:,} jobs at a time.")
        adds = [replace(add, submission=terms.caller.own(add.submission)) for add in adds]
        if repeated := await self._added_after_rivals(adds, [add.submission for add in adds]):
            return repeated
        outputs = self.outputs()
        submissions = [
            await self._inspected(add, terms, inspector, outputs) async for add in in_slices(adds)
        ]
        names = list(names_of(submissions))
        # Plan again if a twin or an output was taken while the plans were being made.
        while not (added := await self._added_after_rivals(adds, names)):
            outputs.forget()
            async with contextlib.AsyncExitStack() as snapshots:
                async for submission in in_slices(submissions):
                    await self._plan(submission, snapshots)
                is_new = not (self._saver.rival(names) or self._added_before(adds))
                is_current = all(self._twins(each.candidates) == each.twins for each in submissions)
                if is_new and is_current and outputs.still_free():
                    return await self._saver.save(submissions, outputs)
        return added

    async def _added_after_rivals(self, adds: Sequence[Add], names: list[str]) -> Added | None:
        while rival := self._saver.rival(names):
            await rival.wait()
        return self._added_before(adds)

    async def _inspected(
        self, add: Add, terms: Terms, inspector: Inspector, outputs: ChosenOutputs
    ) -> Submission:
        access = terms.caller.access
        commands = await self.command_planner(add.jobs, add.cwd, add.environment, access)
        submission = Submission(add, terms, commands)
        validate.check_environment(add.environment)
        validate.check_rows_waited_for(add)
        for index in range(min(len(add.jobs), JOBS_IN_ONE_STEP)):
            self._validate(submission, index)
        async for index in in_slices(range(JOBS_IN_ONE_STEP, len(add.jobs))):
            self._validate(submission, index)
        if any(candidate.request.file for candidate in submission.candidates):
            files = submission.files = await self.planner(
                add.cwd, add.environment, access, outputs, terms.watch
            )
            terms.report("Looking for the files")
            submission.candidates = await off_thread("", candidates.per_source, submission, files)
            paths = [each.request.file for each in submission.candidates if each.request.file]
            self._check_room_for_files(set(paths))
            found = await inspector.inspect_all(paths, files.library, add.environment, terms.report)
            submission.candidates = await off_thread(
                "", candidates.per_job, submission, files, found
            )
        for candidate in submission.candidates:
            if candidate.request.after_rows:  # which say nothing in another list
                candidate.identity = ""
        return submission

    def _validate(self, submission: Submission, index: int) -> None:
        request = submission.add.jobs[index]
        with submission.refusing(index):
            validate.check_request(request)
            for job_id in request.after:
                self._queue.find(job_id)
            identity = submission.identity(duplicates.command_identity(request, submission.add.cwd))
            submission.candidates.append(Candidate(index, request, identity=identity))

    async def _plan(self, submission: Submission, snapshots: contextlib.AsyncExitStack) -> None:
        submission.twins = self._twins(submission.candidates)
        submission.terms.report("Choosing where the results go")
        is_quick = not submission.files and len(submission.candidates) <= JOBS_IN_ONE_STEP
        run = in_turn if is_quick else off_thread
        planned = await run(submission.add.cwd, candidates.plan_all, submission)
        submission.planned = planned
        for merge in [merge for merge, plan in planned.items() if plan.snapshot]:
            plan = planned[merge]
            if merge.twin is None or plan is not merge.twin.plan:
                submission.terms.report(f"Keeping a copy of {plan.source.name}")
                with submission.refusing(merge.candidates[0].index):
                    await snapshots.enter_async_context(self.snapshots.taken([plan]))
                    continue
                del planned[merge]

    def _twins(self, wanted: list[Candidate]) -> dict[str, Job]:
        twin_of = self._queue.state_machine.waiting_twin
        found = (twin_of(each.identity) for each in wanted if each.identity)
        return {live.job.identity: replace(live.job) for live in found if live is not None}

    def _added_before(self, adds: Sequence[Add]) -> Added | None:
        queue, ids = self._queue, set[int]()
        submissions = [add.submission for add in adds if add.submission]
        ids.update(*map(queue.state_machine.submitted_as, submissions))
        ids.update(
            *queue.store.with_history(lambda past: [*map(past.ids_submitted_as, submissions)])
        )
        return Added(sorted(ids), []) if ids else None

    def _check_room_for_files(self, paths: set[str]) -> None:
        """Before they are inspected. One that is waiting already may join that job."""
        jobs = self._queue.state_machine.jobs
        if len(jobs) + len(paths) > self._queue.settings.max_jobs:
            waiting = (live.job.plan.source.path for live in jobs.values() if not live.tasks)
            self._saver.check_room(len(paths.difference(waiting)))
