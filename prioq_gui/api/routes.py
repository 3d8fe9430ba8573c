"""Routes and recipes, as clients choose from them."""

from typing import Literal

from msgspec import Struct

Value = bool | int | float | str | list[str]

SOURCE = "source"  # in `RouteStop.after`: the dropped file


class RouteStop(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """One stop of a route, before it is planned for any file."""

    recipe: str
    name: str = ""
    settings: dict[str, Value] = {}
    lane: str = ""
    retries: int | None = None
    after: list[str] | str = []  # names of earlier stops, or SOURCE; with none, the stop before
    preset: str = ""  # whose settings it has, apart from its own


class Preset(Struct, kw_only=True):
    """The settings of one Encode stop, under a name."""

    name: str
    description: str = ""
    settings: dict[str, Value] = {}
    built_in: bool = False


class Sample(Struct, kw_only=True):
    """A shot to try a preset on."""

    file: str = "sh010_v003"
    project: str = "Project"
    fields: dict[str, str] = {}
    width: int = 1920
    height: int = 1080
    picture: bytes = b""  # a JPEG; with none, a test card


class PresetLook(Struct, kw_only=True):
    """What a preset would make of a picture."""

    picture: bytes  # a JPEG
    slate: bytes  # likewise, or empty
    name: str  # of the file
    summary: str  # "H.264 · 1080×1920"
    warnings: list[str]


class Route(Struct, kw_only=True):
    name: str
    stops: list[RouteStop]
    description: str = ""
    built_in: bool = False


class Option(Struct, kw_only=True):
    """A setting of a recipe, described well enough to draw a control for it."""

    key: str
    label: str
    type: Literal["text", "integer", "number", "switch", "choice", "folder", "file", "arguments"]
    default: Value
    choices: dict[str, str] = {}  # value: label
    minimum: float | None = None
    maximum: float | None = None
    help: str = ""
    for_guests: bool = False  # text that can make it run nothing, so a guest may change it
    at_zero: str = ""  # what a form shows in place of 0, such as "No limit"
    group: str = ""  # the heading under which a long form shows it


class RecipeInfo(Struct, kw_only=True):
    name: str
    title: str  # the default name of a stop that uses it, such as "Encode"
    description: str
    extensions: list[str] = []  # dropped files it takes; none if it only follows other stops
    options: list[Option] = []
    untested: bool = False


class Catalog(Struct, kw_only=True):
    recipes: list[RecipeInfo]
    routes: list[Route]
    presets: list[Preset] = []
    problems: list[str] = []  # a sentence for each recipe, route or preset file that did not load
    programs: dict[str, str] = {}  # the title of each that a recipe declares, by name
