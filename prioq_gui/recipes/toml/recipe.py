"""Recipes that users describe in TOML files."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from prioq_gui.api.routes import Option, Value
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import format_frames, parse_frames
from prioq_gui.common.wording import counted
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.recipes.base import Recipe, Settings
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.options import checked_value
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.planning.templates import check_template, fill, names_used
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import Program
from prioq_gui.recipes.running import user_programs
from prioq_gui.recipes.running.task import RunningTask
from prioq_gui.recipes.toml import run
from prioq_gui.recipes.toml.files import read_toml

_FRAME_NAMES = {"frame", "first", "last"}
_PLACEHOLDERS = ("file", "files", "folder", "name", "output", *sorted(_FRAME_NAMES))
_FRAME_FIELD = re.compile(r"\{frame(?::0?([1-9]))?\}", re.IGNORECASE)
_Type = Literal["text", "integer", "number", "switch", "choice", "folder", "arguments"]


class _Setting(Struct, kw_only=True, forbid_unknown_fields=True):
    default: Value
    label: str = ""
    type: _Type | None = None
    choices: list[str] | dict[str, str] = []
    minimum: float | None = None
    maximum: float | None = None
    help: str = ""


class _Program(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """The fields of a `Program`, whose name is the command's first word."""

    title: str = ""
    places: list[str] = []
    version_arguments: list[str] | None = None
    version_pattern: str = ""
    matching_parts: Annotated[int, Meta(ge=0)] = 0
    website: str = ""


class _RecipeFile(Struct, kw_only=True, forbid_unknown_fields=True):
    command: Annotated[list[str], Meta(min_length=1)]
    outputs: list[str] | str = []
    prints_output: bool = False
    extensions: list[str] | str = []
    title: str = ""
    description: str = ""
    progress: str = ""
    frames: str = "1"
    program: _Program | None = None
    lane: Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)] = ""
    lane_limit: Annotated[int, Meta(ge=1, le=limits.LANE_LIMIT)] = 1
    lane_per_machine: bool = True
    slots: Annotated[int, Meta(ge=1, le=limits.SLOTS)] = 1
    in_order: bool = False
    chunk: Annotated[int, Meta(ge=0, le=limits.FRAMES_PER_JOB)] = 0
    flows: bool | None = None
    runs_scripts: bool = False
    untested: bool = False
    settings: dict[str, _Setting] = {}


def read_recipe(path: Path) -> Recipe:
    return TomlRecipe(path, read_toml(path, _RecipeFile))


class TomlRecipe(Recipe):
    def __init__(self, path: Path, file: _RecipeFile) -> None:
        self._path, self._file = path, file
        self.name, self.title = path.stem.casefold(), file.title or path.stem
        self.description, self.untested = file.description, file.untested
        self.lane, self.lane_limit = file.lane.strip(), file.lane_limit
        self.runs_scripts, self.in_order, self.chunk = file.runs_scripts, file.in_order, file.chunk
        self.lane_per_machine = file.lane_per_machine
        endings = file.extensions
        endings = re.split(r"[,;\s]+", endings) if isinstance(endings, str) else endings
        self.extensions = ["." + each.strip("*. ").lower() for each in endings if each.strip()]
        self._outputs = [file.outputs] if isinstance(file.outputs, str) else file.outputs
        self._used = set().union(*map(names_used, file.command))
        key = "settings"
        try:
            self.options = [_option(name, setting) for name, setting in file.settings.items()]
            key = "command"
            user_programs.check_files_stand_alone(file.command)
            for part in file.command:
                check_template(part, [*_PLACEHOLDERS, user_programs.LIST, *file.settings])
            key = "program"
            self.programs = [_program(file.command[0], file.program)] if file.program else []
            key = "frames"
            parse_frames(file.frames)
            key = "in_order" if file.in_order else "chunk"
            self._check_chunks()
            key = "outputs"
            self._check_outputs()
            key = "progress"
            _check_progress(file.progress)
        except BadInputError as error:
            raise BadInputError(f"{key}: {error}") from None

    @property
    def _has_frames(self) -> bool:
        return not self._used.isdisjoint(_FRAME_NAMES)

    def _check_chunks(self) -> None:
        if self.in_order and self.chunk:
            raise BadInputError("One run in order has no chunks, so leave one of the two out.")
        if (self.in_order or self.chunk) and not self._has_frames:
            raise BadInputError("It needs a command with {frame}, or with {first} and {last}.")

    def _check_outputs(self) -> None:
        for output in self._outputs:
            check_template(output, ["name", "frame", *self._file.settings])
            if os.path.isabs(output) or ".." in re.split(r"[/\\]", output) or not output:
                raise BadInputError(f'"{output}" must be a name inside the folder {{output}}.')
            if self._has_frames != ("frame" in names_used(output)):
                raise BadInputError(
                    f'"{output}" must have {{frame}} in it if, and only if, the command has '
                    "{frame}, {first} or {last}."
                )
        writes = "output" in self._used or self._file.prints_output
        if bool(self._outputs) != writes or (self._has_frames and not writes):
            raise BadInputError("List what the command writes, and have it write into {output}.")
        if self._file.prints_output and not self._used.isdisjoint({"first", "last"}):
            raise BadInputError("A command that prints its output takes one {frame} at a time.")

    def inspect(self, path: str, tools: Tools) -> Source:
        source = super().inspect(path, tools)
        if self._has_frames:
            source.frames = format_frames(parse_frames(self._file.frames))
        return source

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        cargo, file = planner.cargo, self._file
        values = settings | {"name": cargo.stem}
        is_first = cargo.path == planner.source.path
        folder = planner.folder(
            os.path.join(cargo.folder, "render") if self._has_frames and is_first else cargo.folder
        )
        frames, output = [], ""
        if self._has_frames:
            frames = cargo.frames or parse_frames(planner.request.frames or file.frames)
            pattern = planner.claim_frames(_pattern(folder, self._outputs[0], values), frames)
            output, folder = pattern.text, pattern.folder
            if is_first:
                planner.source.summary = f"{self.title} · {counted(len(frames), 'frame')}"
        elif self._outputs:
            name = fill(self._outputs[0], values).replace("*", "")
            output = planner.claim_file(os.path.join(folder, os.path.basename(name)))
        if output:
            planner.check_room(folder, 0)
            planner.cargo = Cargo(
                path=output, stem=cargo.stem, frames=sorted(frames), fps=cargo.fps
            )
        orders = run.Instructions(
            command=file.command,
            outputs=self._outputs,
            prints_output=file.prints_output,
            progress=file.progress,
            values=values,
            recipe_file=str(self._path),
            pattern=pattern if self._has_frames else None,
            program=next(iter(self.programs), None),
        )
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Rendering" if frames else "Running",
            settings={run.INSTRUCTIONS: msgspec.to_builtins(orders)},
            frames=format_frames(frames),
            weight=file.slots,
            share=20.0 if frames else 3.0,
            heavy=bool(frames),
            runs_code=file.runs_scripts,
            output=output,
            folder=folder if output else "",
            hands_on=not output,
            # With {folder}, the program may well read other frames than its own.
            flows=bool(frames)
            and ("folder" not in self._used if file.flows is None else file.flows),
            one_by_one="frame" in self._used,
        )

    def run(self, task: RunningTask) -> None:
        run.run(task)


def _pattern(folder: str, template: str, values: Settings) -> Pattern:
    name = os.path.basename(template).replace("*", "")
    if (found := _FRAME_FIELD.search(name)) is None:
        raise BadInputError(f'{{frame}} must be in the file name of "{template}", not its folder.')
    head, tail = fill(name[: found.start()], values), fill(name[found.end() :], values)
    return Pattern(folder, head, int(found[1] or 1), tail)


def _option(key: str, setting: _Setting) -> Option:
    if key in _PLACEHOLDERS or not key.isidentifier() or not key.isascii():
        raise BadInputError(f'"{key}" cannot be the name of a setting.')
    choices = setting.choices
    by_default: dict[type, _Type] = {
        bool: "switch",
        int: "integer",
        float: "number",
        list: "arguments",
    }
    option = Option(
        key=key,
        label=setting.label or key.replace("_", " ").capitalize(),
        type=setting.type
        or ("choice" if choices else by_default.get(type(setting.default), "text")),
        default=setting.default,
        choices=choices if isinstance(choices, dict) else {each: each for each in choices},
        minimum=setting.minimum,
        maximum=setting.maximum,
        help=setting.help,
    )
    option.default = checked_value(option, setting.default)
    return option


def _program(name: str, table: _Program) -> Program:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise BadInputError(
            f'The command must begin with the program\'s plain name, not "{name[:60]}". '
            "Its folder goes in places."
        )
    program = Program(name=name, **msgspec.to_builtins(table))
    if _count_groups(program.version_pattern) != 1:
        raise BadInputError("version_pattern needs one group, which is the version.")
    return program


def _check_progress(pattern: str) -> None:
    if pattern and _count_groups(pattern) not in (1, 2):
        raise BadInputError("It needs one group (a percentage) or two (so many of so many).")


def _count_groups(pattern: str) -> int:
    try:
        return re.compile(pattern).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise BadInputError(f"it is not a regular expression: {error}.") from None
