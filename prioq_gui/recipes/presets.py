"""Presets: the settings of an Encode stop, each in a file of its own."""

import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from prioq_gui.api.routes import Preset, Value
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.shipped import shipped
from prioq_gui.common.suggestions import suggestion
from prioq_gui.recipes.base import Recipe
from prioq_gui.recipes.options import checked_settings, normal_key, with_defaults
from prioq_gui.recipes.planning.names import OF_A_JOB, OF_A_MOVIE, check_placeholders, fields_used
from prioq_gui.recipes.toml import files

_BUILT_IN_ORDER = ("master", "web", "vertical", "proxy", "chat")


class _PresetFile(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    settings: dict[str, Value]
    description: str = ""


def stop_name_for(preset: Preset) -> str:
    return preset.name[:1].upper() + preset.name[1:]


def own_fields_of(preset: Preset) -> list[str]:
    """Those that a job needs for it. It raises for a slip of the keyboard."""
    return fields_used(_templates(preset))


def check_fields(preset: Preset, fields: Iterable[str]) -> None:
    """Raise unless a job with these fields has all that the preset's names need."""
    check_placeholders(_templates(preset), {*OF_A_JOB, *OF_A_MOVIE, *map(normal_key, fields)})


def _templates(preset: Preset) -> str:
    return " ".join(str(preset.settings.get(key, "")) for key in ("file_name", "text"))


class Presets:
    def __init__(self, recipe: Recipe, folder: Path) -> None:
        self.recipe, self.folder = recipe, folder
        self.unloaded: dict[str, str] = {}  # why, by name
        self._presets: dict[str, Preset] = {}
        for path in [*files.files_in(shipped("presets")), *files.files_in(folder)]:
            name = path.stem.casefold()
            try:
                self._presets[name] = self._read(path)
            except BadInputError as error:
                self._presets.pop(name, None)  # or a built-in one would stand in for it unasked
                self.unloaded[name] = f"{path} did not load: {error}"

    def all(self) -> list[Preset]:
        usual = [name for name in _BUILT_IN_ORDER if name in self._presets]
        return [self._presets[name] for name in dict.fromkeys([*usual, *sorted(self._presets)])]

    def find(self, name: str) -> Preset:
        key = name.strip().casefold()
        if (preset := self._presets.get(key)) is None:
            hint = suggestion(key, [each.name for each in self.all()])
            raise BadInputError(
                self.unloaded.get(key) or f'There is no preset "{name[:60]}". {hint}'
            )
        return preset

    def checked(self, preset: Preset) -> Preset:
        """With its settings in their proper types, and its files' paths in full."""
        settings = checked_settings(self.recipe.options, preset.settings)
        for option in self.recipe.options:
            if option.type == "file" and (typed := str(settings.get(option.key, ""))):
                path = os.path.join(self.folder, os.path.expanduser(typed))
                settings[option.key] = os.path.normpath(path)
        self.recipe.check_settings(with_defaults(self.recipe.options, settings))
        return replace(preset, settings=settings)

    def save(self, preset: Preset, replacing: bool) -> None:
        if {*",;"}.intersection(preset.name):
            raise BadInputError("A preset's name cannot have a comma or a semicolon in it.")
        own_fields_of(preset)
        contents = _PresetFile(self.checked(preset).settings, preset.description)
        is_known = preset.name.strip().casefold() in self._presets
        files.save_toml(self.folder, "preset", preset.name, contents, replacing, is_known)

    def _read(self, path: Path) -> Preset:
        contents = files.read_toml(path, _PresetFile)
        preset = Preset(
            name=path.stem,
            description=contents.description,
            settings=contents.settings,
            built_in=path.parent == shipped("presets"),
        )
        return self.checked(preset)
