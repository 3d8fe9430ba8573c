"""From requests to saved jobs."""

import asyncio
import getpass
import os
import shlex
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from prioq_gui.client.protocol import Add, Added, DraftJob
from prioq_gui.jobs import limits
from prioq_gui.jobs.errors import BadInputError, PrioQError
from prioq_gui.jobs.live import LiveJob
from prioq_gui.jobs.model import COMMAND_RETRIES, Job, Plan, Source, Stop
from prioq_gui.jobs.relations import output_claim
from prioq_gui.jobs.request import JobRequest
from prioq_gui.jobs.views import Draft
from prioq_gui.recipes import planning
from prioq_gui.recipes.catalog import Library
from prioq_gui.recipes.sources import find_sources
from prioq_gui.service import checks, endings, keeper
from prioq_gui.service.inspector import Inspector
from prioq_gui.service.owner import Owner

_LONGEST_COMMAND_NAME = 80


class Intake:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner
        self._planning = asyncio.Lock()  # or two submissions could choose one output
        self._submitted: dict[str, set[int]] = {}
        for live in owner.board.jobs.values():
            self._submitted.setdefault(live.job.submission, set()).add(live.id)

    async def library(self) -> Library:
        return await asyncio.to_thread(Library, self._owner.home.config)

    async def find_sources(self, paths: list[str], cwd: str) -> list[str]:
        return await asyncio.to_thread(find_sources, paths, cwd, await self.library())

    async def add(self, add: Add, inspector: Inspector) -> Added:
        if len(add.jobs) > limits.JOBS_PER_SUBMISSION:
            raise BadInputError(f"Add at most {limits.JOBS_PER_SUBMISSION:,} jobs at a time.")
        if repeated := self._added_before(add.submission):
            return repeated
        checks.check_environment(add.environment)
        for request in add.jobs:
            checks.check_request(request)
        self._check_room(len(add.jobs))
        if not any(request.file for request in add.jobs):
            return self._save(add, self._plan_all(add, [(job, None) for job in add.jobs], None))
        library = await self.library()
        requests = await asyncio.to_thread(_one_per_source, add, library)
        sources = await asyncio.gather(
            *(inspector.inspect(job.file, add.environment) for job in requests if job.file),
            return_exceptions=True,
        )
        found = iter(sources)
        inspected: list[tuple[JobRequest, Source | None]] = []
        for request in requests:
            source = next(found) if request.file else None
            if isinstance(source, BaseException):
                raise source
            inspected.append((request, source))
        async with self._planning:
            planned = await asyncio.to_thread(self._plan_all, add, inspected, library)
            return self._added_before(add.submission) or self._save(add, planned)

    async def draft(self, ask: DraftJob, inspector: Inspector) -> Draft:
        checks.check_request(ask.job)
        request, library = ask.job, await self.library()
        source = await inspector.inspect(os.path.join(ask.cwd, request.file), ask.environment)

        def sketch() -> Draft:
            plan = self._plan_file(request, source, library, ask.cwd, set())
            folders = [stop.folder for stop in plan.stops if stop.folder]
            return Draft(
                kind=source.kind,
                name=request.name or source.name,
                summary=plan.source.summary,
                frames=plan.stops[0].frames or plan.source.frames,
                frames_editable=bool(source.frames),
                width=plan.source.width,
                height=plan.source.height,
                route=plan.route,
                routes=planning.routes_for(source, library),
                stops=planning.route_stops(request, source, library),
                choices=source.choices,
                outputs=[stop.output for stop in plan.stops],
                folder=folders[0] if folders else "",
                warnings=plan.warnings,
                picture=read_picture(Path(source.picture)),
            )

        return await asyncio.to_thread(sketch)

    def _added_before(self, submission: str) -> Added | None:
        ended = self._owner.store.with_history(lambda history: history.ids_submitted_as(submission))
        ids = self._submitted.get(submission, set()).union(ended)
        return Added(sorted(ids), []) if submission and ids else None

    def _check_room(self, wanted: int) -> None:
        most, queued = self._owner.settings.max_jobs, len(self._owner.board.jobs)
        if queued + wanted > most:
            raise PrioQError(
                f"The queue is full: it has {queued:,} of at most {most:,} jobs, with no room for "
                f"{wanted:,} more. Wait, remove some, or raise it: prioq config set max_jobs N"
            )

    def _plan_all(
        self, add: Add, inspected: list[tuple[JobRequest, Source | None]], library: Library | None
    ) -> list[tuple[JobRequest, Plan]]:
        find_program = cache(partial(keeper.find_program, cwd=add.cwd, environment=add.environment))
        claimed: set[str] = set()
        planned = []
        for request, source in inspected:
            if source is not None and library is not None:
                plan = self._plan_file(request, source, library, add.cwd, claimed)
                claimed.update(output_claim(stop.output) for stop in plan.stops if stop.output)
            else:
                plan = _plan_command(request, add.environment)
                program = plan.stops[0].command[0]
                # An earlier job may be about to build it.
                if not request.after and find_program(program) is None:
                    raise BadInputError(endings.explain_missing_program(program, add.cwd))
            planned.append((request, plan))
        return planned

    def _plan_file(
        self, request: JobRequest, source: Source, library: Library, cwd: str, claimed: set[str]
    ) -> Plan:
        def is_taken(output: str) -> bool:
            return output_claim(output) in claimed or self._owner.board.claims.will_write(output)

        now = datetime.now().astimezone()
        plan = planning.plan_job(request, source, library, cwd=cwd, is_taken=is_taken, now=now)
        plan.warnings = list(dict.fromkeys([*source.warnings, *plan.warnings]))
        return plan

    def _save(self, add: Add, planned: list[tuple[JobRequest, Plan]]) -> Added:
        self._check_room(len(planned))
        for job_id in {job_id for request, _ in planned for job_id in request.after}:
            self._owner.find(job_id)
        owner_name, now = _user_name(), datetime.now().astimezone()
        jobs = [
            Job(
                id=job_id,
                name=request.name or plan.source.name,
                owner=owner_name,
                add_time=now,
                plan=plan,
                cwd=add.cwd,
                submission=add.submission,
                priority=checks.checked_priority(request.priority),
                held=request.hold,
                project=request.project,
                existing=request.existing,
                key=request.key,
                after=request.after,
                due=request.due and request.due.astimezone(),
                timeout=request.timeout,
            )
            for job_id, (request, plan) in enumerate(planned, self._owner.store.last_id + 1)
        ]
        with self._owner.editing() as board:
            for job in jobs:
                board.add(LiveJob(job), add.environment)
        self._submitted[add.submission] = {job.id for job in jobs}
        warnings = [f"{job.name}: {warning}" for job in jobs for warning in job.plan.warnings]
        return Added([job.id for job in jobs], warnings)


def read_picture(*candidates: Path) -> bytes:
    for path in candidates:
        try:
            return path.read_bytes()
        except OSError:
            continue
    return b""


def _one_per_source(add: Add, library: Library) -> list[JobRequest]:
    """A folder stands for all that is in it."""
    return [
        replace(request, file=path)
        for request in add.jobs
        for path in (find_sources([request.file], add.cwd, library) if request.file else [""])
    ]


def _plan_command(request: JobRequest, environment: dict[str, str]) -> Plan:
    if isinstance(request.command, str):
        line, command = request.command, keeper.in_shell(request.command, environment)
    else:
        line, command = shlex.join(request.command), request.command
    name = " ".join(line[: 2 * _LONGEST_COMMAND_NAME].split())
    if len(name) > _LONGEST_COMMAND_NAME:
        name = name[: _LONGEST_COMMAND_NAME - 1] + "…"
    stop = Stop(
        name="Command",
        recipe="command",
        command=command,
        lanes=(request.lane,) if request.lane else (),
        retries=COMMAND_RETRIES if request.retries is None else request.retries,
    )
    return Plan(source=Source(kind="command", name=name, summary="Command"), route="", stops=[stop])


@cache
def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # an account with no name, as in some containers
        return ""
