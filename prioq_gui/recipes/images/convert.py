"""Converting pictures, and laying them out on a contact sheet."""

import math
import os
from functools import partial
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.encode.check.sampling import shrunk
from prioq_gui.recipes.media import thumbnails
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.pictures.file import DamagedError, Pixels
from prioq_gui.recipes.media.pictures.picture import Picture, centred, labelled
from prioq_gui.recipes.media.pictures.read import UNREADABLE, read_picture
from prioq_gui.recipes.media.pictures.write import write_picture
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.running.task import RunningTask

_MOST_ON_A_SHEET = 48
_SHEET_WIDTH = 1920
_GUTTER = 4
_MOST_DIFFERENCE = 3 / 255  # over a small area, which is more than compression makes


def convert(task: RunningTask) -> None:
    with task.scratch(task.order.stop.folder) as scratch:
        if task.order.stop.flows:
            _convert_as_they_come(task, scratch)
            return
        inputs = task.inputs()
        for index, passenger in enumerate(inputs):
            _convert_one(task, passenger, scratch, is_alone=len(inputs) == 1)
            task.progress((index + 1) / len(inputs))


def _convert_as_they_come(task: RunningTask, scratch: Path) -> None:
    done = count()
    for chunk in task.chunks():
        arrived = {passenger.frame: passenger for passenger in task.inputs()}
        for frame in takewhile(lambda _: not task.should_give_way(), chunk):
            task.begin_frame(frame, next(done))
            _convert_one(task, arrived[frame], scratch, is_alone=False)


def _convert_one(task: RunningTask, passenger: Passenger, scratch: Path, is_alone: bool) -> None:
    stop, settings, kind = task.order.stop, task.settings, task.settings["format"]
    frame = passenger.frame if "head" in settings else None
    if frame is not None:
        target = Pattern(stop.folder, settings["head"], 4, f".{kind}").path(frame)
    elif is_alone:
        target = stop.output
    else:
        target = os.path.join(stop.folder, f"{Path(passenger.path).stem}.{kind}")
    picture = _read(task, passenger, keeps_alpha=kind not in ("jpg", "exr"))
    _save(task, picture.fitted(_wanted(task, picture.geometry)), scratch, target, frame)


def make_contact_sheet(task: RunningTask) -> None:
    stop, inputs = task.order.stop, task.inputs()
    shown = min(len(inputs), _MOST_ON_A_SHEET)
    chosen = [inputs[round(index)] for index in np.linspace(0, len(inputs) - 1, shown)]
    columns = math.ceil(math.sqrt(shown))
    width = max((task.settings["max_size"] or _SHEET_WIDTH) // columns - 2 * _GUTTER, 16)
    height = min(max(round(width / _read(task, chosen[0]).geometry.aspect), 1), 4 * width)
    cells = []
    for passenger in chosen:
        picture = _read(task, passenger).fitted(Geometry(width, height), enlarge=True)
        label = os.path.basename(passenger.path) if passenger.frame is None else passenger.frame
        cell = labelled(centred(picture.for_screen(), width, height), str(label))
        cells.append(centred(cell, width + 2 * _GUTTER, cell.shape[0] + 2 * _GUTTER))
        task.progress(len(cells) / shown)
    cells += [np.zeros_like(cells[0])] * (-shown % columns)
    rows = [np.hstack(cells[start : start + columns]) for start in range(0, len(cells), columns)]
    sheet = Picture(np.vstack(rows))
    sheet = sheet.fitted(_wanted(task, sheet.geometry))
    thumbnails.show(task, sheet, None)
    with task.scratch(stop.folder) as scratch:
        _save(task, sheet, scratch, stop.output, None)


def _save(
    task: RunningTask, picture: Picture, scratch: Path, target: str, frame: int | None
) -> None:
    kind = task.settings["format"]
    made = scratch / f"picture.{kind}"
    write_picture(made, _as_format(picture, kind), picture.dpi)
    new = read_picture(made)
    if problem := _other_size(new, picture):
        raise PrioQError(f"{os.path.basename(target)} came out wrong: {problem}.")
    if not task.keep(target, frame, mismatch=partial(_mismatch, new)):
        task.place(made, target, frame)


def _wanted(task: RunningTask, source: Geometry) -> Geometry:
    longest = task.settings["max_size"] or math.inf
    return source.square.within(longest, longest)


def _mismatch(new: Picture, path: str) -> str:
    try:
        old = read_picture(path)
    except UNREADABLE:
        return "it cannot be read"
    if problem := _other_size(old, new):
        return problem
    before, now = (shrunk(each.for_screen()) for each in (old, new))
    return "it shows another picture" if np.abs(before - now).max() > _MOST_DIFFERENCE else ""


def _other_size(found: Picture, wanted: Picture) -> str:
    sizes = ["×".join(map(str, each.geometry.size)) for each in (found, wanted)]
    return "it is {}, not {}".format(*sizes) if sizes[0] != sizes[1] else ""


def _read(task: RunningTask, source: Passenger, keeps_alpha: bool = False) -> Picture:
    try:
        picture = read_picture(source.path, Reading.of(task.settings))
    except DamagedError as error:
        raise BadInputError(f"{error} Copy or make it again, then retry.") from None
    for warning in picture.warnings(task.input_name, keeps_alpha):
        task.warn(warning)
    return picture


def _as_format(picture: Picture, kind: str) -> Pixels:
    if kind == "exr":
        return picture.as_light()
    keep_alpha = kind != "jpg" and picture.alpha != "none"
    return picture.for_screen(keep_alpha, deep=kind in ("png", "tif") and picture.is_deep)
