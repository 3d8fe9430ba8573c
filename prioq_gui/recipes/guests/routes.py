"""Keeps a guest on the host's routes, and the host's secrets out of what a guest is shown."""

import dataclasses
from collections.abc import Iterable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from prioq_gui.api.branches import stops_before
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Catalog, Option, RecipeInfo, RouteStop, Value
from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.options import normal_key
from prioq_gui.recipes.planning.route_stops import route_stops

_CLOSED_TYPES = ("switch", "integer", "number", "choice")


def on_hosts_route(
    request: JobRequest, source: Source, library: Library, access: GuestAccess
) -> JobRequest:
    """The request with any stops of its own turned into settings of the route that it names."""
    if access.commands:
        return request
    if request.stops:
        own = library.checked_stops(request.stops)
        settings = {f"{stop.name}.{key}": v for stop in own for key, v in stop.settings.items()}
        request = replace(request, stops=[], settings=settings | request.settings)
        theirs = _hosts_stops(request, source, library)
        if _shape(own) != _shape(theirs):
            access.check_may_run("A route of your own")
    usual = _hosts_stops(request, source, library)
    for stop, hosts in zip(route_stops(request, source, library), usual, strict=True):
        for option in library.recipe(stop.recipe).options:
            given = stop.settings.get(option.key, option.default)
            if not _is_open(option) and given != hosts.settings.get(option.key, option.default):
                access.check_may_run(f'Changing "{option.label}"')
    return request


def needs_commands(
    request: JobRequest, source: Source, library: Library, access: GuestAccess
) -> bool:
    """Whether a guest can have these stops and settings only with leave to run commands."""
    try:
        on_hosts_route(request, source, library, dataclasses.replace(access, commands=False))
    except PrioQError:
        return True
    return False


def _hosts_stops(request: JobRequest, source: Source, library: Library) -> list[RouteStop]:
    """The route with none of the guest's settings but those that decide which stops it has."""
    recipe = library.recipe_for(source.path)
    deciding = recipe.route_options if recipe else ()
    settings = {key: value for key, value in request.settings.items() if _key_of(key) in deciding}
    return route_stops(replace(request, settings=settings), source, library)


def _shape(stops: list[RouteStop]) -> object:
    return [(stop.recipe, stop.name, stop.lane) for stop in stops], stops_before(stops)


def _is_open(option: Option) -> bool:
    return option.for_guests or option.type in _CLOSED_TYPES


def _key_of(typed: str) -> str:
    return normal_key(typed.rpartition(".")[2])


def _told(
    settings: Mapping[str, Value], recipes: Iterable[str], library: Library
) -> dict[str, Value]:
    """The settings that a guest may change. Any other may be a command line or hold a secret."""
    options: list[Option] = []
    for name in recipes:
        with suppress(PrioQError):  # its file was deleted since
            options += library.recipe(name).options
    told = {each.key for each in options} - {each.key for each in options if not _is_open(each)}
    return {key: value for key, value in settings.items() if _key_of(key) in told}


def stops_for_guests(stops: list[RouteStop], library: Library) -> list[RouteStop]:
    return [replace(stop, settings=_told(stop.settings, [stop.recipe], library)) for stop in stops]


def request_for_guests(request: JobRequest, recipes: list[str], library: Library) -> JobRequest:
    settings = _told(request.settings, recipes, library)
    return replace(request, stops=stops_for_guests(request.stops, library), settings=settings)


def catalog_for_guests(catalog: Catalog, library: Library) -> Catalog:
    routes = [replace(each, stops=stops_for_guests(each.stops, library)) for each in catalog.routes]
    recipes = [*map(_without_defaults, catalog.recipes)]
    return replace(catalog, routes=routes, recipes=recipes, problems=[])


def _without_defaults(recipe: RecipeInfo) -> RecipeInfo:
    options = [
        each if _is_open(each) else replace(each, default=type(each.default)())
        for each in recipe.options
    ]
    return replace(recipe, options=options)
