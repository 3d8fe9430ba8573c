"""The recipe that puts a verified copy in a folder."""

import filecmp
import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import count, islice, takewhile
from pathlib import Path
from typing import NamedTuple

from prioq_gui.api.export import manifest_csv
from prioq_gui.api.routes import Option
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.versioned_names import file_versions
from prioq_gui.engine.durable import flush_file
from prioq_gui.jobs.records import DROPPED, Passenger, Stop
from prioq_gui.recipes.base import STARTING_SECONDS, Recipe, Settings
from prioq_gui.recipes.planning import names
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.planning.source_files import files_of
from prioq_gui.recipes.planning.templates import as_file_name, fill, fill_path, names_used
from prioq_gui.recipes.running.task import RunningTask

_PIXELS_A_SECOND = 5e7


class DeliverRecipe(Recipe):
    name = "deliver"
    title = "Deliver"
    description = "Puts a verified copy in a folder. It never replaces another's file."
    options = (
        Option(
            key="folder",
            label="Folder",
            type="folder",
            default="dailies/{name}/{date}",
            help="It may use {name}, {project}, {shot}, {version}, {date} and {time}. "
            "A relative folder starts beside the dropped file, or in the output folder.",
            for_guests=True,
        ),
        Option(
            key="name",
            label="File name",
            type="text",
            default="",
            help="Such as {name}_{date}. Leave it empty to keep the name.",
            for_guests=True,
        ),
        Option(
            key="manifest",
            label="Add a list of sizes and checksums",
            type="switch",
            default=False,
        ),
    )
    later_options = ("manifest",)
    takes_branches = True
    takes_over = "any"

    def check_settings(self, settings: Settings) -> None:
        for key in ("folder", "name"):
            names.fields_used(settings[key])

    def plan(self, planner: Planner, settings: Settings) -> Stop:
        cargos = planner.branches if len(planner.branches) > 1 else {0: planner.cargo}
        values = {key: as_file_name(text) for key, text in names.job_values(planner).items()}
        values["name"] = values["name"] or "job"
        folder = _folder(planner, settings["folder"], values)
        planner.check_room(folder, 0)
        branches: dict[str, dict[str, str]] = {}
        outputs: list[str] = []
        for index, cargo in cargos.items():
            own = dict.fromkeys(names.OF_A_MOVIE, "") | cargo.facts.get("names", {}) | values
            names.check_placeholders(settings["name"], own)
            name = as_file_name(fill(settings["name"], own))
            for key in sorted(key for key in names_used(settings["name"]) if not own[key]):
                planner.warnings.append(f"{{{key}}} is empty, so a delivery is called {name}.")
            if _output(folder, name, cargo).casefold() in map(str.casefold, outputs):
                name = f"{name or cargo.stem}_{as_file_name(own['preset']) or index}"
            outputs.append(_output(folder, name, cargo))
            branches[str(index)] = {"name": name, "stem": cargo.stem}
        planned: Settings = {"folder": folder} | next(iter(branches.values()))
        if len(cargos) > 1:
            planned["branches"] = branches
        if settings["manifest"]:
            planned["manifest"] = (
                f"{values['name'].replace(planner.source.name, planner.stem)}_manifest.csv"
            )
        planner.cargo = replace(planner.cargo, path=outputs[0], made_in=planner.cargo.folder)
        return Stop(
            name=self.title,
            recipe=self.name,
            verb="Delivering",
            settings=planned,
            effort=STARTING_SECONDS + sum(e.pixels for e in cargos.values()) / _PIXELS_A_SECOND,
            output=outputs[0],
            folder=folder,
            gathers=len(cargos) > 1,
        )

    def run(self, task: RunningTask) -> None:
        settings, inputs = task.settings, task.inputs()
        planned = settings.get("branches", {"0": settings})
        arriving, copied = iter(inputs), count(1)
        branches = {
            index: files_of(task.order.source) if index == DROPPED else [*islice(arriving, number)]
            for index, number in task.order.branches or [(0, len(inputs))]
        }
        total = sum(map(len, branches.values()))
        rows: list[tuple[str, int, str]] = []
        with task.scratch(settings["folder"]) as scratch:
            for index, files in branches.items():
                if files:
                    together = scratch / f"files{index}"
                    copies = _copy(files, together, lambda: task.progress(next(copied) / total))
                    rows += _place(task, together, copies, planned[str(index)])
            # A list of some of the files would pass for the whole delivery.
            if settings.get("manifest") and len(branches) == len(planned):
                listing = scratch / "manifest.csv"
                listing.write_text(manifest_csv(rows), encoding="utf-8-sig", newline="")
                target = os.path.join(settings["folder"], settings["manifest"])
                task.place(listing, target, extra=True, may_replace=False)


class _Copy(NamedTuple):
    frame: int | None
    size: int
    checksum: str


def _folder(planner: Planner, usual: str, values: dict[str, str]) -> str:
    if planner.request.deliver:
        base, template = planner.cwd, planner.request.deliver
    else:
        base, template = planner.folder(os.path.dirname(planner.source.path)), usual
    if template in planner.request.settings.values():  # and not the host's own, from its route
        template = planner.senders(template) or template
    template = (planner.access and planner.access.on_host(template)) or template
    if os.path.isdir(os.path.join(base, template)):  # a folder that is really called "{x}"
        folder = planner.absolute(template, base)
    else:
        names.check_placeholders(template, values)
        folder = planner.absolute(fill_path(template, values), base)
        for key in sorted(key for key in names_used(template) if not values[key]):
            planner.warnings.append(f"The job has no {key}, so it is delivered to {folder}.")
    planner.check_folder(folder)
    return folder


def _output(folder: str, name: str, cargo: Cargo) -> str:
    if cargo.frames:
        return os.path.join(folder, name or cargo.stem, os.path.basename(cargo.path))
    return os.path.join(folder, (name or Path(cargo.path).stem) + cargo.extension)


def _copy(files: list[Passenger], folder: Path, on_each: Callable[[], None]) -> dict[str, _Copy]:
    folder.mkdir()
    copies: dict[str, _Copy] = {}
    for index, passenger in enumerate(files):
        copy = folder / os.path.basename(passenger.path)
        if copy.name in copies:
            copy = copy.with_stem(f"{copy.stem}_{index}")
        checksum = _copy_verified(passenger.path, copy)
        copies[copy.name] = _Copy(passenger.frame, copy.stat().st_size, checksum)
        on_each()
    return copies


def _place(
    task: RunningTask, together: Path, copies: dict[str, _Copy], branch: dict[str, str]
) -> list[tuple[str, int, str]]:
    """One file goes straight into the folder, and several into one of their own.

    Returns the manifest's rows.
    """
    folder, name, first = task.settings["folder"], branch["name"], together / next(iter(copies))
    if len(copies) == 1 and copies[first.name].frame is None:
        target = os.path.join(folder, (name or first.stem) + first.suffix)
        paths = [
            _delivered_before(task, first, target) or task.place(first, target, may_replace=False)
        ]
    else:
        frames = {each: copy.frame for each, copy in copies.items()}
        paths = task.place_folder(together, os.path.join(folder, name or branch["stem"]), frames)
    return [
        (Path(path).relative_to(folder).as_posix(), copy.size, copy.checksum)
        for path, copy in zip(paths, copies.values(), strict=True)
    ]


def _delivered_before(task: RunningTask, copy: Path, target: str) -> str:
    """The same file, if the job delivered it there before it was edited."""
    for path in takewhile(os.path.lexists, file_versions(target)):
        is_ours = path in (each.path for each in task.order.stop.earlier)
        if is_ours and filecmp.cmp(copy, path, shallow=False) and task.take_over(path):
            return path
    return ""


def _copy_verified(original: str, copy: Path) -> str:
    """Returns its SHA-256."""
    shutil.copyfile(original, copy)
    with open(original, "rb") as first, copy.open("r+b") as second:
        flush_file(second.fileno())
        if sys.platform == "linux":  # so that the disk is read back, and not our own cache
            os.posix_fadvise(second.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        digests = {hashlib.file_digest(file, "sha256").hexdigest() for file in (first, second)}
    if len(digests) > 1:
        raise PrioQError(
            f"The copy of {os.path.basename(original)} did not match the original, so it was "
            "not delivered. The disk or the network may be failing."
        )
    return digests.pop()
