"""The stops that a request asks for: its route, with its presets and settings put in."""

from msgspec.structs import replace

from prioq_gui.api.branches import names_after
from prioq_gui.api.job_request import JobRequest
from prioq_gui.api.routes import SOURCE, Option, RouteStop
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.suggestions import suggestion
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.options import checked_value, normal_key, with_defaults

_MEDIA = ("video", "sequence", "image")
_AFTER_THE_MOVIES = ("deliver", "notify")


def route_stops(request: JobRequest, source: Source, library: Library) -> list[RouteStop]:
    """The route as this job would ride it, with the request's settings put into its stops."""
    stops = list(request.stops) or _adapted_route(request, source, library)
    stops = library.checked_stops(stops)
    recipes, first = [stop.recipe for stop in stops], library.recipe(stops[0].recipe)
    if first is library.recipe_for(source.path):
        settings = _with_settings(request, stops, library, strict=False)[0].settings
        wanted = first.following_stops(source, with_defaults(first.options, settings))
        stops[1:1] = [stop for stop in wanted if stop.recipe not in recipes]
    if request.deliver and "deliver" not in recipes:
        stops.append(RouteStop(recipe="deliver"))
    stops = library.checked_stops(stops)
    if request.presets:
        stops = library.checked_stops(_with_presets(request.presets, stops, library))
    for stop in filter(lambda stop: stop.preset, stops):
        stop.settings = library.presets.find(stop.preset).settings | stop.settings
    stops = _with_settings(request, stops, library, strict=True)
    return _draft_stops(stops, source, library) if request.draft else stops


def _with_presets(names: list[str], stops: list[RouteStop], library: Library) -> list[RouteStop]:
    """A branch for each preset, in place of the route's Encode stop or else before Deliver."""
    encodes = [index for index, stop in enumerate(stops) if stop.recipe == "encode"]
    if len(encodes) > 1 or any(stop.after for stop in stops):
        raise BadInputError(
            "This route has branches or several Encode stops of its own, so it cannot take presets "
            "too. Leave them out, or give its stops their presets in the route."
        )
    last_ones = (index for index, stop in enumerate(stops) if stop.recipe in _AFTER_THE_MOVIES)
    at = encodes[0] if encodes else next(last_ones, len(stops))
    above, rest = stops[:at], stops[at + len(encodes) :]
    presets = dict.fromkeys(library.presets.find(name).name for name in names)
    after = [above[-1].name if above else SOURCE]
    branches = [RouteStop(recipe="encode", preset=name, after=after) for name in presets]
    named = library.checked_stops([*above, *branches])
    ends = [stop.name for stop in named[at:]]
    return [*named, *(replace(stop, after=ends) for stop in rest[:1]), *rest[1:]]


def _draft_stops(stops: list[RouteStop], source: Source, library: Library) -> list[RouteStop]:
    """A draft is rendered, and made into a movie that plays anywhere. It goes no further."""
    if not library.recipe(stops[0].recipe).has_drafts:
        raise BadInputError(f"{source.name} has no draft, since only a Blender scene can have one.")
    plain = (stop for stop in stops if stop.recipe == "encode" and not stop.preset)
    encode = replace(next(plain, RouteStop(recipe="encode")), after=[])
    settings = encode.settings | {"format": "h264", "pass_on": False}
    return library.checked_stops([stops[0], replace(encode, settings=settings)])


def route_name(request: JobRequest, source: Source, library: Library) -> str:
    recipe = library.recipe_for(source.path)
    if request.stops and request.route:
        return request.route
    return library.route(request.route or (recipe.default_route(source) if recipe else "")).name


def _adapted_route(request: JobRequest, source: Source, library: Library) -> list[RouteStop]:
    """The route's stops. Its Render stop becomes this file's renderer, or goes."""
    if request.presets and source.kind in _MEDIA and not request.route:
        return [RouteStop(recipe="encode")]
    route = library.route(route_name(request, source, library))
    first, *rest = route.stops
    is_another_renderer = library.recipe(first.recipe).renders and first.recipe != source.kind
    is_renderer_alone = not rest and (route.built_in or source.kind in _MEDIA)
    if is_renderer_alone or not is_another_renderer:
        return list(route.stops)
    if source.kind in _MEDIA:
        return [_from_source(stop, first.name) for stop in rest]
    keys = {option.key for option in library.recipe(source.kind).options}
    settings = {key: value for key, value in first.settings.items() if key in keys}
    return [replace(first, recipe=source.kind, settings=settings), *rest]


def _from_source(stop: RouteStop, gone: str) -> RouteStop:
    """The stop, with the dropped file in place of one that it was to come after."""
    names = names_after(stop)
    after = [SOURCE if name.strip().casefold() == gone.casefold() else name for name in names]
    return replace(stop, after=after)


def _with_settings(
    request: JobRequest, stops: list[RouteStop], library: Library, strict: bool
) -> list[RouteStop]:
    stops = [replace(stop, settings=dict(stop.settings)) for stop in stops]
    options = [(stop, option) for stop in stops for option in library.recipe(stop.recipe).options]
    for typed, value in sorted(request.settings.items(), key=lambda item: _turn(item[0])):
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
        for stop, option in matching if stop_name else _best_suited(matching, library):
            stop.settings[option.key] = checked_value(option, value)
    return stops


def _turn(typed: str) -> tuple[bool, bool]:
    """Those that name their stop come last, so that they win. Others may depend on the format."""
    return normal_key(typed.rpartition(".")[2]) != "format", "." in typed


def _best_suited(
    matching: list[tuple[RouteStop, Option]], library: Library
) -> list[tuple[RouteStop, Option]]:
    """Of the stops that have a setting, those that take it when it names none."""
    older = [e for e in matching if e[1].key not in library.recipe(e[0].recipe).later_options]
    suited = [e for e in matching if library.recipe(e[0].recipe).suits(e[1].key, e[0].settings)]
    return older or suited or matching
