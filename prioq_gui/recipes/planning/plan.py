"""From a request and an inspected file to a job's stops."""

import os
from collections.abc import Callable, Collection
from datetime import datetime

import msgspec
from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.machine_needs import parse_tags
from prioq_gui.api.routes import RouteStop
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames, parse_frames, unpack_frames
from prioq_gui.common.suggestions import suggestion
from prioq_gui.common.wording import frames_are
from prioq_gui.jobs.records import COMMAND_RETRIES, RECIPE_RETRIES, Lane, Plan, Source, Stop
from prioq_gui.recipes.base import Recipe, Settings
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.options import checked_value, normal_key
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.programs.program import program_titles

_MEDIA = ("video", "sequence", "image")


class _WrongRouteError(BadInputError):
    """A stop cannot take what would arrive at it."""


def routes_for(source: Source, library: Library) -> list[str]:
    """The routes that can take this file, with its default first."""
    fitting = []
    for route in library.catalog().routes:
        request = JobRequest(file=source.path, route=route.name, existing="replace")
        try:
            plan_job(request, source, library, cwd="", is_taken=lambda _: False, now=datetime.now())
        except _WrongRouteError:
            continue
        except PrioQError:
            pass  # the route fits, and choosing it will show the problem
        fitting.append(route.name)
    usual = _route_name(JobRequest(), source, library)
    twin = {"encode": "transcode", "transcode": "encode"}.get(usual)
    return sorted((name for name in fitting if name != twin), key=lambda name: name != usual)


def route_stops(request: JobRequest, source: Source, library: Library) -> list[RouteStop]:
    """The route as this job would ride it, with the request's settings put into its stops."""
    stops = list(request.stops) or _adapted_route(request, source, library)
    stops = library.checked_stops(stops)
    recipes, first = [stop.recipe for stop in stops], library.recipe(stops[0].recipe)
    if first is library.recipe_for(source.path):
        settings = _with_settings(request, stops[:1], library, strict=False)[0].settings
        wanted = first.following_stops(source, _with_defaults(first, settings))
        stops[1:1] = [stop for stop in wanted if stop.recipe not in recipes]
    if request.deliver and "deliver" not in recipes:
        stops.append(RouteStop(recipe="deliver"))
    stops = _with_settings(request, library.checked_stops(stops), library, strict=True)
    return _draft_stops(stops, source, library) if request.draft else stops


def _draft_stops(stops: list[RouteStop], source: Source, library: Library) -> list[RouteStop]:
    """A draft is rendered, and made into a movie that plays anywhere. It goes no further."""
    if not library.recipe(stops[0].recipe).has_drafts:
        raise BadInputError(f"{source.name} has no draft, since only a Blender scene can have one.")
    encode = next((stop for stop in stops if stop.recipe == "encode"), RouteStop(recipe="encode"))
    settings = encode.settings | {"format": "h264", "pass_on": False}
    return library.checked_stops([stops[0], replace(encode, settings=settings)])


def final_of(draft: JobRequest) -> JobRequest:
    """It fills in coarse to fine, so that it soon replaces draft frames all through the shot."""
    return replace(draft, draft=False, settings={"coarse_first": True} | draft.settings)


def split_request(request: JobRequest, source: Source, library: Library) -> list[JobRequest]:
    """One request for each job that the file's recipe makes of it, such as one for each camera."""
    first = route_stops(request, source, library)[0]
    recipe = library.recipe(first.recipe)
    if request.draft_first:
        plain = replace(request, draft_first=False)
        both = [replace(plain, draft=True), final_of(plain)] if recipe.has_drafts else [plain]
        return [part for each in both for part in split_request(each, source, library)]
    if recipe is not library.recipe_for(source.path):
        return [request]
    parts = recipe.split(source, _with_defaults(recipe, first.settings))
    if len(parts) < 2:
        return [request]

    def part(label: str, own: Settings) -> JobRequest:
        rest = {
            key: value
            for key, value in request.settings.items()
            if normal_key(key.rpartition(".")[2]) not in own
        }
        return replace(
            request, name=f"{request.name or source.name} ({label})", settings=rest | own
        )

    return [part(label, own) for label, own in parts.items()]


def plan_job(
    request: JobRequest,
    source: Source,
    library: Library,
    *,
    cwd: str,
    is_taken: Callable[[str], bool],
    now: datetime,
    access: GuestAccess | None = None,
    drives_seen: Collection[str] = (),
    own: Collection[str] = (),
) -> Plan:
    source = replace(source, facts=dict(source.facts))  # recipes adjust it to the settings
    planner = Planner(
        request=request,
        source=source,
        cargo=_first_cargo(request, source),
        cwd=cwd,
        now=now,
        is_taken=is_taken,
        access=access,
        drives_seen=drives_seen,
        own=own,
    )
    stops, wanted = [], route_stops(request, source, library)
    for index, stop in enumerate(wanted):
        if request.draft and len(planner.cargo.frames) == 1:  # a still needs no movie
            break
        planner.stops_ahead = wanted[index + 1 :]
        stops.append(_plan_stop(planner, stop, library, is_first=index == 0))
    if request.frames and source.kind != "sequence" and not stops[0].frames:
        raise BadInputError(f"{source.name} has no frames to choose from, so leave them out.")
    return Plan(
        source=source,
        route=_route_name(request, source, library),
        stops=stops,
        warnings=planner.warnings,
        snapshot=planner.snapshot,
        guest=access.guest if access else "",
        within=access.paths if access else None,
        time=now,
    )


def _route_name(request: JobRequest, source: Source, library: Library) -> str:
    recipe = library.recipe_for(source.path)
    if request.stops and request.route:
        return request.route
    return library.route(request.route or (recipe.default_route(source) if recipe else "")).name


def _adapted_route(request: JobRequest, source: Source, library: Library) -> list[RouteStop]:
    """The route's stops. In a built-in route, Render becomes this file's renderer, or goes."""
    route = library.route(_route_name(request, source, library))
    first, *rest = route.stops
    is_another_renderer = library.recipe(first.recipe).renders and first.recipe != source.kind
    if not (route.built_in and is_another_renderer and rest):
        return list(route.stops)
    if source.kind in _MEDIA:
        return rest
    return [RouteStop(recipe=source.kind, name=first.name), *rest]


def _with_settings(
    request: JobRequest, stops: list[RouteStop], library: Library, strict: bool
) -> list[RouteStop]:
    stops = [replace(stop, settings=dict(stop.settings)) for stop in stops]
    options = [(stop, option) for stop in stops for option in library.recipe(stop.recipe).options]
    # Those that name their stop come last, so that they win.
    for typed, value in sorted(request.settings.items(), key=lambda item: "." in item[0]):
        stop_name, _, key = typed.rpartition(".")
        matching = [
            (stop, option)
            for stop, option in options
            if option.key == normal_key(key)
            and stop_name.strip().casefold() in ("", stop.name.casefold(), stop.recipe)
        ]
        if strict and not matching:
            hint = suggestion(key, dict.fromkeys(option.key for _, option in options))
            raise BadInputError(f'No stop of this route has a setting "{typed}". {hint}')
        for stop, option in matching:
            stop.settings[option.key] = checked_value(option, value)
    return stops


def _first_cargo(request: JobRequest, source: Source) -> Cargo:
    stem, frames = os.path.splitext(os.path.basename(source.path))[0], []
    if source.kind == "sequence":
        stem = msgspec.convert(source.facts["pattern"], Pattern).stem
        frames = unpack_frames(source.frames)
        if request.frames:
            wanted = parse_frames(request.frames)
            frames = sorted(set(wanted).intersection(frames))
            if not frames:
                raise BadInputError(
                    f"{frames_are(wanted)} not in {source.name}, which has {source.frames[:60]}."
                )
            source.frames = format_frames(frames)
    return Cargo(
        path=source.path,
        stem=stem,
        frames=frames,
        width=source.width,
        height=source.height,
        fps=source.fps,
        seconds=source.facts.get("seconds", 0.0),
        facts={"movie": source.facts["movie"]} if source.kind == "cut" else {},
    )


def _plan_stop(planner: Planner, wanted: RouteStop, library: Library, is_first: bool) -> Stop:
    recipe, request, arriving = library.recipe(wanted.recipe), planner.request, planner.cargo
    if not recipe.takes(arriving):
        raise _WrongRouteError(
            f"The stop {wanted.name} cannot take {os.path.basename(arriving.path)}. "
            "Choose another route."
        )
    settings = _with_defaults(recipe, wanted.settings)
    stop = recipe.plan(planner, settings)
    stop.folders, planner.folders = planner.folders, []
    if planner.access is not None and stop.runs_code:
        planner.access.check_may_run(f"The {wanted.name} stop of {planner.source.name}")
    if planner.access is not None and stop.output:
        planner.access.check_writing(stop.output)
    if settings.get("pass_on") or stop.hands_on:
        stop.hands_on, planner.cargo = True, arriving
    usual = COMMAND_RETRIES if recipe.name == "command" else RECIPE_RETRIES
    stop.retries = next(n for n in (request.retries, wanted.retries, usual) if n is not None)
    stop.name, stop.recipe = wanted.name, recipe.name
    _add_lanes(stop, recipe, library, [wanted.lane, request.lane if is_first else ""])
    _add_needs(stop, recipe, library, planner.source)
    if is_first and request.needs:
        stop.needs = replace(stop.needs, tags=parse_tags(request.needs))
    return stop


def _with_defaults(recipe: Recipe, settings: Settings) -> Settings:
    return {option.key: option.default for option in recipe.options} | settings


def _add_lanes(stop: Stop, recipe: Recipe, library: Library, asked_for: list[str]) -> None:
    """Put the stop in its lanes. One that only the recipe's `plan` names has room for one."""
    known = dict.fromkeys(stop.lanes, Lane(1, per_machine=True)) | library.lanes | stop.recipe_lanes
    own = [*stop.recipe_lanes] or [recipe.lane]  # a lane that `plan` has made replaces the recipe's
    stop.lanes = tuple(dict.fromkeys(filter(None, [*own, *stop.lanes, *asked_for])))
    stop.recipe_lanes = {name: known[name] for name in stop.lanes if name in known}


def _add_needs(stop: Stop, recipe: Recipe, library: Library, source: Source) -> None:
    """Ask for the recipe's programs, of the series that inspected the file."""
    wanted = {
        each.name: each.series(source.versions.get(each.name, "")) for each in recipe.programs
    }
    if wanted := wanted | dict(stop.needs.programs):
        titles = program_titles(filter(None, map(library.programs.get, wanted)))
        stop.needs = replace(stop.needs, programs=tuple(wanted.items()), titles=titles)
