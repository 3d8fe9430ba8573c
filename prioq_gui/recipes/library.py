"""Every recipe, route and preset there is: built in, from packages, and from the user's files."""

from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from importlib import metadata
from pathlib import Path

import msgspec
from msgspec.structs import replace

from prioq_gui.api.branches import stops_before
from prioq_gui.api.routes import Catalog, Route, RouteStop
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.shipped import shipped
from prioq_gui.common.suggestions import suggestion
from prioq_gui.jobs.records import Lane
from prioq_gui.recipes.base import Recipe
from prioq_gui.recipes.blender.recipe import BlenderRecipe
from prioq_gui.recipes.command import CommandRecipe
from prioq_gui.recipes.commercial.after_effects import AfterEffectsRecipe
from prioq_gui.recipes.commercial.houdini import HoudiniRecipe
from prioq_gui.recipes.commercial.maya import MayaRecipe
from prioq_gui.recipes.commercial.nuke import NukeRecipe
from prioq_gui.recipes.deliver import DeliverRecipe
from prioq_gui.recipes.encode.recipe import EncodeRecipe
from prioq_gui.recipes.images.recipe import ImagesRecipe
from prioq_gui.recipes.media.file_types import LESS_USUAL, extension_of
from prioq_gui.recipes.notify import NotifyRecipe
from prioq_gui.recipes.options import checked_settings, with_defaults
from prioq_gui.recipes.presets import Presets, stop_name_for
from prioq_gui.recipes.programs.program import Program
from prioq_gui.recipes.toml import files
from prioq_gui.recipes.toml.recipe import read_recipe

ENTRY_POINTS = "prioq.recipes"
_CORE = (BlenderRecipe, EncodeRecipe, ImagesRecipe, DeliverRecipe, NotifyRecipe, CommandRecipe)
# A recipe file of the same name takes the place of one of these.
_COMMERCIAL = (AfterEffectsRecipe, HoudiniRecipe, MayaRecipe, NukeRecipe)


class _RouteFile(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    stops: list[RouteStop]
    description: str = ""


class Library:
    """A file that is wrong becomes a sentence in `problems`, and the others still load."""

    def __init__(self, config_folder: Path | str | None) -> None:
        """With no folder, it has only what comes with PrioQ and from packages."""
        self._folder = Path(config_folder or shipped("none"))
        self.problems: list[str] = []
        self.recipes: dict[str, Recipe] = {kind.name: kind() for kind in _CORE}
        self.routes: dict[str, Route] = {}
        self._unloaded: dict[str, str] = {}
        self.recipes |= {kind.name: kind() for kind in _COMMERCIAL}
        self._load(shipped("recipes"), self._add_recipe)
        self._add_packaged_recipes()
        self._load(self._folder / "recipes", self._add_recipe)
        self.programs: dict[str, Program] = {}
        self.lanes: dict[str, Lane] = {}  # that exist because a recipe names them
        for recipe in self.recipes.values():
            for program in recipe.programs:
                self.programs.setdefault(program.name, program)
            if recipe.lane and not recipe.lane_is_a_setting:
                self.lanes[recipe.lane] = _lane_of(recipe)
        self._by_extension: dict[str, Recipe] = {}
        core = [self.recipes[kind.name] for kind in _CORE]
        for recipe in (*self.recipes.values(), *core):
            for extension in recipe.extensions:
                gives_way = recipe in core and extension in LESS_USUAL
                if not (gives_way and extension in self._by_extension):
                    self._by_extension[extension] = recipe
            if recipe.extensions and recipe not in core:
                stops = [RouteStop(recipe=recipe.name)]
                self.routes[recipe.name] = Route(
                    name=recipe.name, stops=stops, description=recipe.description, built_in=True
                )
        self._load(shipped("routes"), self._add_route)
        self._load(self._folder / "routes", self._add_route)

    @cached_property
    def presets(self) -> Presets:
        return Presets(self.recipes[EncodeRecipe.name], self._folder / "presets")

    def catalog(self) -> Catalog:
        return Catalog(
            recipes=[recipe.info() for recipe in self.recipes.values()],
            routes=sorted(self.routes.values(), key=lambda route: route.name.casefold()),
            presets=self.presets.all(),
            problems=[*self.problems, *self.presets.unloaded.values()],
            programs={name: program.label for name, program in self.programs.items()},
        )

    def recipe_for(self, path: str | Path) -> Recipe | None:
        """The recipe that inspects such a file."""
        return self._by_extension.get(extension_of(str(path)))

    def recipe(self, name: str) -> Recipe:
        if (recipe := self.recipes.get(name.strip().casefold())) is None:
            raise self._unknown("recipe", name, list(self.recipes))
        return recipe

    def route(self, name: str) -> Route:
        if (route := self.routes.get(name.strip().casefold())) is None:
            raise self._unknown("route", name, list(self.routes))
        return route

    def checked_stops(self, stops: list[RouteStop]) -> list[RouteStop]:
        """The stops, each with a name of its own and its settings in their proper types."""
        if not 1 <= len(stops) <= limits.STOPS_PER_ROUTE:
            raise BadInputError(f"stops: a route has from 1 to {limits.STOPS_PER_ROUTE} of them.")
        checked: dict[str, RouteStop] = {}
        for number, stop in enumerate(stops, 1):
            try:
                recipe = self.recipe(stop.recipe)
                settings = checked_settings(recipe.options, stop.settings)
                if stop.preset and recipe is not self.presets.recipe:
                    raise BadInputError(f"only an Encode stop has a preset, not {recipe.title}.")
                usual_name = stop_name_for(self.presets.find(stop.preset)) if stop.preset else ""
                if stop.retries is not None and not 0 <= stop.retries <= limits.RETRIES:
                    raise BadInputError(f"retries must be from 0 to {limits.RETRIES}.")
            except BadInputError as error:
                raise BadInputError(f"Stop {number}: {error}") from None
            name = stop.name.strip()[: limits.NAME_CHARACTERS] or usual_name or recipe.title
            while name.casefold() in checked:
                name = f"{name} {number}"
            checked[name.casefold()] = replace(
                stop, recipe=recipe.name, name=name, settings=settings
            )
        stops_before(stops := list(checked.values()))
        return stops

    def save_route(self, route: Route, replacing: bool) -> None:
        contents = _RouteFile(self.checked_stops(route.stops), route.description)
        self._check_settings(contents.stops)
        is_known = route.name.strip().casefold() in self.routes
        files.save_toml(self._folder / "routes", "route", route.name, contents, replacing, is_known)

    def _check_settings(self, stops: list[RouteStop]) -> None:
        for stop in stops:
            recipe = self.recipe(stop.recipe)
            of_preset = self.presets.find(stop.preset).settings if stop.preset else {}
            try:
                recipe.check_settings(with_defaults(recipe.options, of_preset | stop.settings))
            except BadInputError as error:
                raise BadInputError(f"{stop.name}: {error}") from None

    def _unknown(self, kind: str, name: str, known: list[str]) -> BadInputError:
        problem = self._unloaded.get(f"{kind}s/{name.casefold()}")
        return BadInputError(problem or f'There is no {kind} "{name}". {suggestion(name, known)}')

    def _load(self, folder: Path, add: Callable[[Path], None]) -> None:
        for path in files.files_in(folder):
            try:
                add(path)
            except BadInputError as error:
                self.problems.append(f"{path} did not load: {error}")
                self._unloaded[f"{folder.name}/{path.stem.casefold()}"] = self.problems[-1]

    def _add_recipe(self, path: Path) -> None:
        recipe = read_recipe(path)
        if any(recipe.name == kind.name for kind in _CORE):
            raise BadInputError(f'"{recipe.name}" is a built-in recipe. Rename the file.')
        self.recipes[recipe.name] = recipe

    def _add_route(self, path: Path) -> None:
        contents = files.read_toml(path, _RouteFile)
        self.routes[path.stem.casefold()] = Route(
            name=path.stem,
            stops=self.checked_stops(contents.stops),
            description=contents.description,
            built_in=path.parent == shipped("routes"),
        )
        try:
            self._check_settings(self.routes[path.stem.casefold()].stops)
        except BadInputError as error:  # it stays, since a job's own settings may mend it
            self.problems.append(f"{path} has a mistake. {error}")

    def _add_packaged_recipes(self) -> None:
        for entry in _entry_points():
            try:
                recipe = entry.load()()
                recipe.info()
                _check_declarations(recipe)
                if not any(recipe.name == kind.name for kind in _CORE):
                    self.recipes[recipe.name] = recipe
            except Exception as error:  # someone else's code, which must not stop the queue
                self.problems.append(f"The recipe {entry.value} did not load: {error!r}")


def built_in_lanes() -> dict[str, Lane]:
    """The lanes with which a user's settings start."""
    kinds = (kind for kind in _CORE if kind.lane_is_a_setting)
    return {kind.lane: _lane_of(kind) for kind in kinds}


def shared_library(config_folder: Path) -> Library:
    """For callers that ask often: the same library until one of its files changes."""
    folders = (config_folder / kind for kind in ("recipes", "routes", "presets"))
    stamps = tuple(_stamp(path) for folder in folders for path in files.files_in(folder))
    return _library_at(config_folder, stamps)


@lru_cache(maxsize=1)
def _library_at(config_folder: Path, stamps: object) -> Library:
    return Library(config_folder)


def _lane_of(recipe: Recipe | type[Recipe]) -> Lane:
    return Lane(recipe.lane_limit, per_machine=recipe.lane_per_machine)


def _check_declarations(recipe: Recipe) -> None:
    """Raise now what would otherwise fail in the queue, or in every other recipe's way."""
    msgspec.convert(
        [recipe.lane, recipe.lane_limit, recipe.lane_per_machine], tuple[str, int, bool]
    )
    if not all(isinstance(program, Program) for program in recipe.programs):
        raise TypeError("programs must be a list of Program objects")


def _stamp(path: Path) -> object:
    try:
        found = path.stat()
    except OSError:
        return path
    return path, found.st_size, found.st_mtime_ns


@cache
def _entry_points() -> metadata.EntryPoints:
    return metadata.entry_points(group=ENTRY_POINTS)
