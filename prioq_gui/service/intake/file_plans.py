"""What the recipes make of requests for files. Reads the disk, so call it from a thread."""

import os
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from prioq_gui.api.found import Found
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.protocol import Survey
from prioq_gui.api.views import Draft
from prioq_gui.api.watches import WatchRule
from prioq_gui.common.drives import mount_points
from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.duplicates import identity_of
from prioq_gui.jobs.records import Plan, Source
from prioq_gui.recipes.base import Recipe
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.guests.routes import needs_commands, on_hosts_route
from prioq_gui.recipes.library import shared_library
from prioq_gui.recipes.media.sequences import Folders
from prioq_gui.recipes.planning.drives import note_drives, note_missing_reads
from prioq_gui.recipes.planning.plan import plan_job, routes_for, split_request
from prioq_gui.recipes.planning.route_stops import route_stops
from prioq_gui.recipes.planning.source_files import files_of
from prioq_gui.recipes.planning.survey import survey
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import MissingProgramError
from prioq_gui.service.intake.outputs import ChosenOutputs
from prioq_gui.service.queue import Queue


class Kept(NamedTuple):
    """What an edited job goes on with."""

    time: datetime  # of its plan
    paths: frozenset[str]  # its outputs, and the files that it has made


class FilePlanner:
    """For one submission."""

    def __init__(
        self,
        queue: Queue,
        cwd: str,
        access: GuestAccess | None,
        outputs: ChosenOutputs,
        watch: WatchRule | None,
        environment: dict[str, str],
        has_farm: bool,
    ) -> None:
        self.library = shared_library(queue.home.config)
        self.max_jobs = queue.settings.max_jobs
        self._programs = queue.settings.programs
        self._tools = Tools(self._programs, queue.home.cache, environment.get("PATH"))
        self._has_farm = has_farm
        self._drives_seen = {*queue.drives_seen.points, *mount_points()}
        self._cwd, self._access, self._outputs, self._watch = cwd, access, outputs, watch
        self._folders = Folders()
        self.folder_warnings: dict[str, None] = {}  # of what `per_source` passed over, in order

    def per_source(self, request: JobRequest) -> list[JobRequest]:
        """One request for each source in the request's file or folder."""
        found = self.survey(Survey([request.file], self._cwd), self.max_jobs)
        if any(source.root for source in found.sources):
            self.folder_warnings.update(dict.fromkeys(found.warnings))
        for path in found.paths:
            self._check_scripts(self.library.recipe_for(path), path)
        return [replace(request, file=path) for path in found.paths]

    def _check_scripts(self, recipe: Recipe | None, path: str) -> None:
        """Before the file is inspected, since that may run it too."""
        if self._watch and not self._watch.allow_scripts and recipe and recipe.runs_scripts:
            raise scripts_not_allowed(os.path.basename(path))

    def survey(self, request: Survey, max_jobs: int | None) -> Found:
        return survey(request, self.library, self._folders, self._access, max_jobs)

    def path_of(self, request: JobRequest) -> str:
        path = os.path.join(self._cwd, request.file)
        if self._access is not None:
            self._access.check_reading("The job", [path])
        self._check_scripts(self.library.recipe_for(path), path)
        return path

    def split(self, request: JobRequest, source: Source) -> list[JobRequest]:
        return split_request(self._admitted(request, source), source, self.library)

    def _admitted(self, request: JobRequest, source: Source) -> JobRequest:
        if self._access is None:
            return request
        paths = [*(file.path for file in files_of(source)), *source.reads]
        self._access.check_reading(source.name, paths)
        return on_hosts_route(request, source, self.library, self._access)

    def identity(self, request: JobRequest, source: Source) -> str:
        """The request's identity. Defaults are filled in first, so naming one changes nothing."""
        # Two parts of a render add up to a render, but two parts of a movie are two movies.
        adds_up = request.frames and self.sketch(request, source).stops[0].frames
        request = replace(
            request,
            frames="" if adds_up else request.frames,
            name=request.name or source.name,
            output=self._absolute(request.output),
            deliver=self._absolute(request.deliver),
        )
        stops = route_stops(request, source, self.library)
        for stop in stops:
            recipe = self.library.recipe(stop.recipe)
            for option in recipe.options:
                value = stop.settings.setdefault(option.key, option.default)
                if option.type in ("folder", "file"):
                    stop.settings[option.key] = self._absolute(str(value))
                if option.key in recipe.later_options and value == option.default:
                    del stop.settings[option.key]  # as in a waiting job of an earlier release
        work = replace(request, file=source.path, route="", settings={}, stops=stops)
        return identity_of(work, source.stamp)

    def sketch(
        self, request: JobRequest, source: Source, replacing: int = 0, kept: Kept | None = None
    ) -> Plan:
        """A plan that claims nothing. The outputs of job `replacing` count as free."""
        now = kept.time if kept else datetime.now().astimezone()
        plan = plan_job(
            request,
            source,
            self.library,
            cwd=self._cwd,
            is_taken=lambda output: self._outputs.is_taken(output, replacing),
            now=now,
            access=self._access,
            drives_seen=self._drives_seen,
            own=kept.paths if kept else (),
        )
        self._check_programs(plan)
        plan.warnings = list(dict.fromkeys([*source.warnings, *plan.warnings]))
        return plan

    def _check_programs(self, plan: Plan) -> None:
        """So that a later stop does not fail at night, after the render."""
        for stop in plan.stops:
            try:
                self.library.recipe(stop.recipe).check_programs(stop, self._tools)
            except MissingProgramError as error:
                if not self._has_farm:
                    raise
                plan.warnings.append(f"Only a worker can do {stop.name}, if any can. {error}")

    def plan(
        self, request: JobRequest, source: Source, replacing: int = 0, kept: Kept | None = None
    ) -> Plan:
        plan = self.sketch(request, source, replacing, kept)
        if question := _question(request, source):
            raise BadInputError(question)
        note_missing_reads(plan.source)
        note_drives(plan, self._programs, self._drives_seen)
        if self._access is not None:
            plan.needs_commands = needs_commands(request, source, self.library, self._access)
        if self._watch is not None:
            opener = self.library.recipe(plan.stops[0].recipe)
            self._check_scripts(opener, source.path)
            plan.watched, plan.file_runs_scripts = self._watch.folder, opener.runs_scripts
        self._outputs.claim(plan)
        return plan

    def draft(
        self, request: JobRequest, source: Source, replacing: int, kept: Kept | None
    ) -> Draft:
        request = self._admitted(request, source)
        first, *others = split_request(request, source, self.library)
        plans = [self.sketch(each, source, replacing, kept) for each in (first, *others)]
        # The form is about the final, even while a draft comes before it.
        plan = plans[len(plans) // 2 if request.draft_first else 0]
        stops = route_stops(replace(request, draft=False), source, self.library)
        recipe = self.library.recipe(stops[0].recipe)
        own_values: dict[str, str] = {}
        for stop in reversed(stops):
            own_values |= self.library.recipe(stop.recipe).own_values(plan.source, stop.settings)
        question = _question(request, source)
        summary = source.summary if question else plan.source.summary
        folders = [stop.folder for stop in plan.stops if stop.folder]
        return Draft(
            kind=source.kind,
            name=request.name or source.name,
            summary=f"{summary} · {len(others) + 1} jobs" if others else summary,
            frames="" if question else _frames_of(plan),
            frames_editable=bool(source.frames or source.asks_for_frames),
            width=plan.source.width,
            height=plan.source.height,
            route=plan.route,
            routes=routes_for(source, self.library),
            stops=stops,
            choices=source.choices,
            outputs=[stop.output for each in plans for stop in each.stops],
            folder=folders[0] if folders else "",
            warnings=[question]
            if question
            else [*dict.fromkeys(w for e in plans for w in e.warnings)],
            picture=read_picture(Path(source.picture)),
            jobs=len(others) + 1,
            has_drafts=recipe.has_drafts,
            own_values=own_values,
            several=[*recipe.several],
        )

    def _absolute(self, path: str) -> str:
        return path and os.path.normpath(os.path.join(self._cwd, os.path.expanduser(path)))


def _frames_of(plan: Plan) -> str:
    first = plan.stops[0]
    return plan.source.frames if first.coarse_first else first.frames or plan.source.frames


def _question(request: JobRequest, source: Source) -> str:
    if request.frames or not source.asks_for_frames:
        return ""
    return f"PrioQ cannot read the range of {source.name}. Say which frames, such as 1-100."


def scripts_not_allowed(name: str) -> BadInputError:
    return BadInputError(
        f"{name} can hold scripts, which would run on this computer, and its watch folder does "
        "not allow scripts. If you trust all who can save there, allow them in its settings."
    )


def read_picture(*candidates: Path) -> bytes:
    for path in candidates:
        try:
            return path.read_bytes()
        except OSError:
            continue
    return b""
