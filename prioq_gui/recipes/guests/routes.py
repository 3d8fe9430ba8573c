"""Keeps a guest on the host's routes, and the host's secrets out of what a guest is shown."""

from collections.abc import Mapping

from msgspec.structs import replace

from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import Catalog, Option, RouteStop, Value
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.guests.access import GuestAccess
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.options import normal_key
from prioq_gui.recipes.planning.plan import route_stops

_SECRET = "webhook"  # whoever has such an address can post to it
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


def _hosts_stops(request: JobRequest, source: Source, library: Library) -> list[RouteStop]:
    """The route with none of the guest's settings but those that decide which stops it has."""
    recipe = library.recipe_for(source.path)
    deciding = recipe.route_options if recipe else ()
    settings = {key: value for key, value in request.settings.items() if _key_of(key) in deciding}
    return route_stops(replace(request, settings=settings), source, library)


def _shape(stops: list[RouteStop]) -> list[tuple[str, str, str]]:
    return [(stop.recipe, stop.name, stop.lane) for stop in stops]


def _is_open(option: Option) -> bool:
    return option.for_guests or option.type in _CLOSED_TYPES


def _key_of(typed: str) -> str:
    return normal_key(typed.rpartition(".")[2])


def _told(settings: Mapping[str, Value]) -> dict[str, Value]:
    return {key: value for key, value in settings.items() if _key_of(key) != _SECRET}


def stops_for_guests(stops: list[RouteStop]) -> list[RouteStop]:
    return [replace(stop, settings=_told(stop.settings)) for stop in stops]


def request_for_guests(request: JobRequest) -> JobRequest:
    return replace(request, stops=stops_for_guests(request.stops), settings=_told(request.settings))


def catalog_for_guests(catalog: Catalog) -> Catalog:
    routes = [replace(route, stops=stops_for_guests(route.stops)) for route in catalog.routes]
    return replace(catalog, routes=routes, problems=[])
