"""Changing a job's request or its file. It keeps its id, and the work that is still right."""

import contextlib
import dataclasses
import os
from collections.abc import AsyncIterator, Callable, Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Added
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError, PrioQError, UnsharedError
from prioq_gui.common.uploads import folder_of
from prioq_gui.jobs.duplicates import command_identity
from prioq_gui.jobs.live_job import LiveJob
from prioq_gui.jobs.records import Job, Plan, Source
from prioq_gui.jobs.state_machine import StateMachine
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.planning.stamps import Newer, newer_than
from prioq_gui.service.app import App
from prioq_gui.service.intake import validate
from prioq_gui.service.intake.file_plans import FilePlanner
from prioq_gui.service.intake.inspector import Inspector
from prioq_gui.service.intake.kept_work import KeptWork, Work
from prioq_gui.service.intake.outputs import ChosenOutputs
from prioq_gui.service.intake.resting import Seen, at_rest
from prioq_gui.service.intake.saving import as_requested
from prioq_gui.service.off_thread import off_thread
from prioq_gui.service.sharing import locks
from prioq_gui.service.sharing.locks import Standing
from prioq_gui.service.sharing.roles import Caller, own_key

# A command's work, and any job's plan, do not depend on these.
_URGENCY = ("priority", "due", "hold", "timeout")
_AROUND_A_COMMAND = (
    *_URGENCY,
    "name",
    "project",
    "fields",
    "key",
    "after",
    "lane",
    "needs",
    "retries",
)
_KEEPS_ITS_FRAMES = (
    "This job keeps the frames that exist, so they do not show what has changed. For that, edit it "
    "to make a new version (prioq edit {} --existing version), and update it again."
)


@dataclass
class _Remake:
    seen: Seen
    access: GuestAccess | None
    edited: JobRequest | None = None  # with none, the job starts afresh from its own request
    file: str = ""  # or from that with another file
    what: str = ""  # for its record of changes

    def request(self, live: LiveJob) -> JobRequest:
        return self.edited or replace(live.request, file=self.file or live.request.file)


@dataclass
class _Remade:
    plan: Plan
    identity: str = ""
    kept: KeptWork | None = None  # with none, it starts afresh
    is_same_work: bool = False  # so it need not even be stopped


class JobEditor:
    def __init__(self, app: App, inspector: Inspector, caller: Caller) -> None:
        self.app, self.caller = app, caller
        self._queue, self._intake = app.queue, app.intake
        self._inspector = inspector

    async def refresh(self, job_ids: list[int], file: str, newest: bool) -> Added:
        remakes = []
        for live in [*map(self._queue.find, dict.fromkeys(job_ids))]:
            if not live.request.file:
                raise BadInputError(
                    f"Job {live.id} is a command, so it has no file to update from."
                )
            if not file:
                self.check_has_latest(live)
            remake = _Remake(Seen(live), self.access_for_new_file(live), file=file)
            if folder_of(file):  # each save has a parcel of its own
                newer = Newer(save=file != live.job.plan.source.path)
            elif newest:
                newer = await off_thread(
                    live.job.plan.source.path, newer_than, live.job.plan.source
                )
                remake.file = newer.version
            if not newest or any(newer):
                remakes.append(remake)
        if newest and not remakes:
            raise PrioQError("No file has been saved since, and none has a higher version.")
        return await self._remake(remakes)

    async def edit(
        self,
        requests: Mapping[int, JobRequest],
        report: Callable[[str], None],
        what: str = "edited it",
        then: Callable[[StateMachine], None] = lambda _: None,
    ) -> Added:
        """`then` makes further changes, which are saved together with these."""
        remakes = []
        for job_id, request in requests.items():
            validate.check_request(request)
            for earlier in request.after:
                if self._queue.find(earlier).id >= job_id:
                    raise BadInputError(f"Job {job_id} can only run after jobs added before it.")
            seen, now = Seen(live := self._queue.find(job_id)), Standing.of(live)
            priority = validate.checked_priority(request.priority)
            due = validate.checked_due(request.due)
            wanted = now._replace(
                priority=priority, held=request.hold, due=due, project=request.project
            )
            locks.check_allowed(self.caller.guest, live.job, now, wanted)  # before it is stopped
            access = self.caller.access and self.caller.access.for_job(live.request)
            remakes.append(_Remake(seen, access, request, what=what))
        report("Working out what stays right")
        return await self._remake(remakes, then)

    def access_for_new_file(self, live: LiveJob) -> GuestAccess | None:
        """The rights with which to read a job's file again. They are its author's."""
        plan = live.job.plan
        if self.caller.access is not None and any(stop.needs_leave for stop in plan.stops):
            self.caller.access.check_may_run(f"Reading {plan.source.name} again")
        if not plan.guest:
            return None
        access, asking = self.app.sharing.access(plan.guest), self.caller.access
        if asking is not None and asking.has_courier:  # whose parcel the new file is in
            access = dataclasses.replace(asking, guest=access.guest, commands=access.commands)
        return access.for_job(live.request)

    def check_has_latest(self, live: LiveJob) -> None:
        """Only the computer that sent a job's file has its later saves."""
        source, access = live.job.plan.source, self.caller.access
        if folder := folder_of(source.path):
            is_sender = access is not None and access.uploads == folder and access.may_send
            raise (UnsharedError if is_sender else PrioQError)(
                f"{source.name} was sent from another computer, so job {live.id} can be updated "
                "only from there."
            )

    async def _remake(
        self, remakes: list[_Remake], then: Callable[[StateMachine], None] = lambda _: None
    ) -> Added:
        """All or none. Jobs are stopped only once their new plans have proved good."""
        queue, outputs = self._queue, self._intake.outputs()
        async with contextlib.AsyncExitStack() as held:
            stopped: dict[int, Seen] = {}
            while True:
                all_remade = await held.enter_async_context(self._planned(remakes, outputs))
                pairs = list(zip(remakes, all_remade, strict=True))
                more = [
                    e.seen for e, new in pairs if not (new.is_same_work or e.seen.id in stopped)
                ]
                stopped |= {seen.id: seen for seen in more}
                await held.enter_async_context(at_rest(self.app, more))
                # One that has run meanwhile has more files.
                if outputs.still_free() and not any(seen.has_run_since(queue) for seen in more):
                    break
            added = Added([each.seen.id for each in remakes], [])
            with queue.editing(self.caller.call) as state_machine:
                changed = []
                for remake, remade in pairs:
                    old = remake.seen.unchanged(queue)
                    before, standing = old.job.plan.warnings, Standing.of(old)
                    changed.append((live := self._apply(state_machine, remake, remade), standing))
                    known = before if remade.kept or remade.is_same_work else ()
                    fresh = (each for each in remade.plan.warnings if each not in known)
                    added.warnings += (f"{live.job.name}: {each}" for each in fresh)
                then(state_machine)
                for live, standing in changed:
                    self.caller.decided(live, standing)
            for remake, remade in pairs:
                if not (remade.kept or remade.is_same_work):
                    self.app.previews.start_over(remake.seen.id)
        return added

    def _apply(self, state_machine: StateMachine, remake: _Remake, remade: _Remade) -> LiveJob:
        live = remake.seen.unchanged(self._queue)
        request, plan, was_draft = remake.request(live), remade.plan, live.job.is_draft
        job = replace(with_file(live.job, request.file, plan), **as_requested(request, plan))
        if live.progress.end:  # so it is in no order that would have to follow
            job.priority = validate.checked_priority(request.priority)
        if remade.is_same_work:
            state_machine.relabel(live, job)
            if not live.progress.end:
                state_machine.hold(live, request.hold)
                if job.due != live.job.due:
                    state_machine.set_due(live, job.due)
        elif remade.kept:
            job.identity, job.revision = "", remade.kept.revision(live)
            live = state_machine.revise(live, job)
        else:
            job.identity = own_key(job.owner if job.by_guest else "", remade.identity)
            job.first_task, job.revision, job.promise = live.next_task + 1, None, None
            if live.job.plan.stops[0].frames and live.made_at(0):
                job.earlier_output = live.job.plan.stops[0].folder
            live = state_machine.replace(job, live.progress.pictures + bool(live.progress.pictures))
        if not live.progress.end and (request.priority, request.draft) != (job.priority, was_draft):
            state_machine.set_priority(live, request.priority)
        name = os.path.basename(remake.file) or "the latest save"
        state_machine.note(live, self.caller.name, remake.what or f"updated it to {name}")
        return live

    @contextlib.asynccontextmanager
    async def _planned(
        self, remakes: Iterable[_Remake], outputs: ChosenOutputs
    ) -> AsyncIterator[list[_Remade]]:
        outputs.forget()
        all_remade, copies = [], []
        for remake in remakes:
            live = remake.seen.unchanged(self._queue)
            request = remake.request(live)
            remade = await self._keeping(live, remake, outputs) if remake.edited else None
            if remade is None:
                remade = _Remade(*await self.plan_again(live, request, remake.access, outputs))
            if remake.file and remade.plan.source.kind != live.job.plan.source.kind:
                raise BadInputError(
                    f"{remade.plan.source.name} is another kind of file than "
                    f"{live.job.plan.source.name}. Add it as a job of its own."
                )
            if not remake.edited and request.existing == "keep" and remade.plan.stops[0].frames:
                remade.plan.warnings.append(_KEEPS_ITS_FRAMES.format(live.id))
            all_remade.append(remade)
            copies += [remade.plan] if remade.plan.snapshot != live.job.plan.snapshot else []
        async with self._intake.snapshots.taken(copies):
            yield all_remade

    async def _keeping(
        self, live: LiveJob, remake: _Remake, outputs: ChosenOutputs
    ) -> _Remade | None:
        """The plan with which an edited job goes on. None if none of its work is still right."""
        old, request = live.job.plan, remake.request(live)
        fields = JobRequest.__struct_fields__
        changed = {name for name in fields if getattr(request, name) != getattr(live.request, name)}
        is_old = old.time is None  # planned by an earlier release, which stored other facts
        labels = ("name", "project", "fields") if request.command or is_old else ()
        if changed <= {*_URGENCY, *labels}:
            return _Remade(old, is_same_work=True)
        if request.command:
            if remake.access is not None:
                remake.access.check_may_run("A command")
            if not changed <= set(_AROUND_A_COMMAND):
                return None
            if live.runs:
                raise PrioQError(
                    f"{live.job.title} is running, and would have to start again for that. "
                    "Cancel it first, or wait until it has ended."
                )
            plan, _ = await self.plan_again(live, request, remake.access, outputs)
            return _Remade(plan, kept=KeptWork(Work.of(live).files([0]), [0], 1))
        work, files = Work.of(live), await self._planner(live, request, remake.access, outputs)
        # Otherwise it goes on with the file as it was queued, even if that has been saved since.
        is_read_again = is_old or not changed.isdisjoint(("file", "frames"))
        source = await self._inspect(live, request, files) if is_read_again else old.source

        def plan_it() -> _Remade | None:
            single = _single(files, request, source)
            if (kept := work.kept_under(files, single, source)) is None:
                return None
            plan = files.plan(single, source, live.id, kept.files)
            plan.warnings = list(dict.fromkeys([*old.warnings, *plan.warnings]))
            for index, earlier in kept.earlier.items():
                plan.stops[index].earlier = earlier
            if not is_read_again or kept.back_to:
                plan.source, plan.snapshot = old.source, old.snapshot
            is_same = changed.isdisjoint(("key", "after")) and work.is_unchanged_in(plan, files)
            return _Remade(old, is_same_work=True) if is_same else _Remade(plan, kept=kept)

        return await off_thread(old.source.path, plan_it)

    async def plan_again(
        self, live: LiveJob, request: JobRequest, access: GuestAccess | None, outputs: ChosenOutputs
    ) -> tuple[Plan, str]:
        """A plan from the file as it now is, and the request's identity."""
        if not request.file:
            cwd, environment = live.job.cwd, self.environment(live)
            commands = await self._intake.command_planner([request], cwd, environment, access)
            return await off_thread(cwd, commands.plan, request), command_identity(request, cwd)
        files = await self._planner(live, request, access, outputs)
        source = await self._inspect(live, request, files)

        def plan() -> tuple[Plan, str]:
            single = _single(files, request, source)
            return files.plan(single, source, live.id), files.identity(single, source)

        return await off_thread(source.path, plan)

    async def _planner(
        self, live: LiveJob, request: JobRequest, access: GuestAccess | None, outputs: ChosenOutputs
    ) -> FilePlanner:
        watched = live.job.plan.watched if request.file == live.request.file else ""
        watch = self.app.watches.rule_of(watched) if watched else None
        return await self._intake.planner(
            live.job.cwd, self.environment(live), access, outputs, watch
        )

    async def _inspect(self, live: LiveJob, request: JobRequest, files: FilePlanner) -> Source:
        self._inspector.forget()
        path = await off_thread(os.path.join(live.job.cwd, request.file), files.path_of, request)
        return await self._inspector.inspect(path, files.library, self.environment(live))

    def environment(self, live: LiveJob) -> dict[str, str]:
        return self._queue.store.environment(live.job) or dict(os.environ)


def with_file(job: Job, file: str, plan: Plan) -> Job:
    """The job as one of that file. Frames of the files that it had can still be reused."""
    before = job.plan.source.path
    if job.request is None or before == plan.source.path:
        return job
    request = replace(job.request, file=file)
    earlier = [*dict.fromkeys([before, *job.earlier_files])][: limits.EARLIER_FILES]
    name = as_requested(request, plan)["name"]
    return replace(job, request=request, name=name, earlier_files=earlier)


def _single(files: FilePlanner, request: JobRequest, source: Source) -> JobRequest:
    single, *others = files.split(request, source)
    if others:
        raise BadInputError("That would be several jobs. Add them as new ones instead.")
    return single
