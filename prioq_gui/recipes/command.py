"""The recipe that runs any program, with the passengers as its arguments."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace

from prioq_gui.api.reports import FIELD_PREFIX, field_variable
from prioq_gui.api.routes import Option
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.records import Stop
from prioq_gui.recipes.base import Recipe, Settings
from prioq_gui.recipes.guests.arguments import check_stay_text
from prioq_gui.recipes.media.sequences import split_name
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.planning.templates import check_template, names_used
from prioq_gui.recipes.running import user_programs
from prioq_gui.recipes.running.task import RunningTask

_PLACEHOLDERS = ("files", "file", user_programs.LIST, "name", "project", "output")
_FIELD = "field_"


class CommandRecipe(Recipe):
    name = "command"
    title = "Command"
    description = "Runs any program, with the arriving files as its arguments."
    takes_branches = True
    options = (
        Option(
            key="command",
            label="Program and arguments",
            type="arguments",
            default=[],
            help="The files go at the end, or where {files} or {file} stands. "
            "{list} is a text file that names them all. "
            "What the program writes into the folder {output} rides on in their place.",
        ),
    )

    def check_settings(self, settings: Settings) -> None:
        user_programs.check_files_stand_alone(settings["command"])
        for part in settings["command"][1:]:
            of_fields = (name for name in names_used(part) if name.startswith(_FIELD))
            check_template(part, (*_PLACEHOLDERS, f"{_FIELD}KEY", *of_fields))

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        command: list[str] = settings["command"]
        if not command:
            raise BadInputError("A Command stop needs a program to run.")
        used = set().union(*map(names_used, command[1:]))
        if used.isdisjoint({"files", "file", user_programs.LIST}):
            command, used = [*command, user_programs.ALL_FILES], used | {"files"}
        _check_fields(command[1:], planner.request.fields)
        if len(planner.cargo.frames) > 1 and used.isdisjoint({"files", user_programs.LIST}):
            planner.warnings.append(f"{planner.stop_name} gets only the first frame, as {{file}}.")
        if "files" in used:
            user_programs.check_files_fit(len(planner.cargo.frames), planner.cargo.path)
        folder = planner.folder(planner.cargo.folder) if "output" in used else ""
        stem = planner.cargo.stem
        # Such a guest has only the host's routes, and cannot change this setting.
        is_hosts = planner.access is not None and not planner.access.commands
        if is_hosts:
            values = {"name": stem, "project": planner.request.project, "output": folder}
            values |= _field_values(planner.request.fields)
            check_stay_text(command[1:], values | {"file": planner.cargo.path.replace("#", "0")})
        if folder:
            planner.check_folder(folder)
            named = [part for part in command if "output" in names_used(part)]
            ending = os.path.splitext(named[0])[1] or planner.cargo.extension
            planner.cargo = replace(planner.cargo, path=os.path.join(folder, stem + ending))
        return Stop(
            name=self.title,
            recipe=self.name,
            settings={"command": command, "cwd": "" if is_hosts else planner.cwd, "name": stem},
            folder=folder,
            hands_on=not folder,
            runs_code=True,
            hosts_command=is_hosts,
        )

    def run(self, task: RunningTask) -> None:
        (name, *arguments), cwd = task.settings["command"], task.settings["cwd"]
        if task.order.stop.hosts_command:  # a guest could leave a script in any folder of theirs
            task.folder.mkdir(parents=True, exist_ok=True)
            cwd = str(task.folder)
        program = user_programs.find_user_program(name, cwd, "the stop")
        files, folder = [passenger.path for passenger in task.inputs()], task.order.stop.folder
        values = {"file": files[0], "name": task.settings["name"], "project": task.order.project}
        values |= _field_values(task.order.fields)
        if task.order.stop.hosts_command:
            check_stay_text(arguments, values | {"output": folder})
        values = user_programs.with_list(task, arguments, values, files)
        with task.scratch(folder) if folder else nullcontext() as scratch:
            command = [
                program,
                *user_programs.expand(arguments, values | {"output": scratch}, files),
            ]
            if problem := user_programs.run_user_program(command, cwd, lambda _: None):
                raise PrioQError(problem)
            if scratch is None:
                return
            if not (made := user_programs.files_in(scratch)):
                raise PrioQError(f"{name} finished without writing anything into {{output}}.")
            for path in made:
                parts = split_name(path.name) if len(made) > 1 else None
                target = os.path.join(folder, path.relative_to(scratch))
                task.place(path, target, int(parts[1]) if parts else None)


def _placeholder(key: str) -> str:
    return _FIELD + field_variable(key).removeprefix(FIELD_PREFIX).lower()


def _field_values(fields: Mapping[str, str]) -> dict[str, str]:
    return {_placeholder(key): text for key, text in fields.items()}


def _check_fields(arguments: list[str], fields: Mapping[str, str]) -> None:
    for part in arguments:
        for name in sorted(names_used(part).difference(_PLACEHOLDERS, _field_values(fields))):
            key = name.removeprefix(_FIELD)
            raise BadInputError(f"This route needs the field {key}. Give it (--field {key}=VALUE).")
        for key in fields:  # such as {task-id}, which is no placeholder and would stay as it is
            is_meant = f"{{{key}}}" in part or f"{{{_FIELD}{key}}}" in part
            if is_meant and not names_used(f"{{{key}}}"):
                raise BadInputError(f"In a command, write that field as {{{_placeholder(key)}}}.")
