"""From a request and an inspected file to a job's stops."""

import os
from collections.abc import Callable, Collection
from datetime import datetime

import msgspec
from msgspec.structs import replace

from prioq_gui.api.branches import stops_before
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.machine_needs import parse_tags
from prioq_gui.api.routes import RouteStop
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.frames import format_frames, parse_frames, unpack_frames
from prioq_gui.common.wording import frames_are
from prioq_gui.jobs.records import (
    COMMAND_RETRIES,
    DROPPED,
    RECIPE_RETRIES,
    Lane,
    Plan,
    Source,
    Stop,
)
from prioq_gui.recipes.base import Recipe, Settings
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.options import normal_key, with_defaults
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.planning.route_stops import route_name, route_stops
from prioq_gui.recipes.programs.program import program_titles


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
    usual = route_name(JobRequest(), source, library)
    twin = {"encode": "transcode", "transcode": "encode"}.get(usual)
    return sorted((name for name in fitting if name != twin), key=lambda name: name != usual)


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
    parts = recipe.split(source, with_defaults(recipe.options, first.settings))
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
    wanted, dropped = route_stops(request, source, library), planner.cargo
    stops: list[Stop] = []
    sent: list[dict[int, Cargo]] = []  # by the stop that makes each
    for index, (stop, before) in enumerate(zip(wanted, stops_before(wanted), strict=True)):
        arriving = {maker: cargo for at in before for maker, cargo in sent[at].items()}
        planner.branches = arriving or {DROPPED: dropped}
        planner.cargo = next(iter(planner.branches.values()))
        planner.frames_flow = len(before) == 1 and _sends_frame_by_frame(stops[before[0]])
        if request.draft and len(planner.cargo.frames) == 1:  # a still needs no movie
            break
        planner.stops_ahead = wanted[index + 1 :]
        stops.append(_plan_stop(planner, stop, library, is_first=index == 0))
        stops[-1].after = None if before == tuple(range(index)[-1:]) else before
        sent.append(planner.branches if stops[-1].hands_on else {index: planner.cargo})
    if request.frames and source.kind != "sequence" and not stops[0].frames:
        hint = (
            " For a part of a video, use a trim (--set trim=f25-f96)."
            if source.kind == "video"
            else ""
        )
        raise BadInputError(f"{source.name} has no frames to choose from, so leave them out.{hint}")
    planner.warnings += _undelivered_movies(stops)
    return Plan(
        source=source,
        route=route_name(request, source, library),
        stops=stops,
        warnings=planner.warnings,
        snapshot=planner.snapshot,
        guest=access.guest if access else "",
        within=access.paths if access else None,
        time=now,
    )


def _undelivered_movies(stops: list[Stop]) -> list[str]:
    """In a straight route, an Encode stop sends on its own movie alone."""
    if any(stop.after is not None for stop in stops):
        return []
    return [
        f"Only {second.name} is delivered, and not {first.name}, from which it is made. "
        "To deliver both, make them branches of the route, or use presets."
        for first, second, third in zip(stops, stops[1:], stops[2:], strict=False)
        if (first.recipe, second.recipe, third.recipe) == ("encode", "encode", "deliver")
        and not (first.hands_on or second.hands_on)
    ]


def _sends_frame_by_frame(stop: Stop) -> bool:
    """One run that is cut off starts again, so its frames are final only at its end."""
    return bool(stop.frames) and not (stop.hands_on or stop.is_one_run)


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
    if len(planner.branches) > 1 and not recipe.takes_branches:
        raise BadInputError(
            f"The stop {wanted.name} can take only one branch, and several lead to it."
        )
    settings = with_defaults(recipe.options, wanted.settings)
    planner.stop_name, planner.preset = wanted.name, wanted.preset
    try:
        recipe.check_settings(settings)
    except BadInputError as error:
        raise BadInputError(f"{wanted.name}: {error}") from None
    stop = recipe.plan(planner, settings)
    if stop.frames:
        stop.in_order, stop.chunk = recipe.in_order, recipe.chunk
    stop.flows &= planner.frames_flow and not stop.in_order
    stop.folders, planner.folders = planner.folders, []
    if planner.access is not None and stop.needs_leave:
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
