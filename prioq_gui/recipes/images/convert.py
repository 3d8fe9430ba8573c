"""Converting pictures, and laying them out on a contact sheet."""

import math
import os

import msgspec
import numpy as np

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.media import colour, pictures, thumbnails
from prioq_gui.recipes.media.look import Look
from prioq_gui.recipes.media.pictures import Picture, Pixels
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.running.task import RunningTask

_MOST_ON_A_SHEET = 48
_SHEET_WIDTH = 1920
_GUTTER = 4


def convert(task: RunningTask) -> None:
    stop, settings, inputs = task.order.stop, task.settings, task.inputs()
    look, suffix = _look(task), f".{settings['format']}"
    pattern = Pattern(stop.folder, settings.get("head", ""), 4, suffix)
    with task.scratch(stop.folder) as scratch:
        for index, passenger in enumerate(inputs):
            frame = passenger.frame if "head" in settings else None
            target = stop.output if frame is None else pattern.path(frame)
            if frame is None and len(inputs) > 1:
                stem = os.path.splitext(os.path.basename(passenger.path))[0]
                target = os.path.join(stop.folder, stem + suffix)
            if not task.keep(target, frame):
                picture = _read(passenger.path)
                if longest := settings["max_size"]:
                    picture = pictures.fitted(picture, longest, longest)
                made = scratch / f"picture{suffix}"
                pictures.write_picture(made, _as_format(picture, look, settings["format"]))
                pictures.read_picture(made)
                task.place(made, target, frame)
            task.progress((index + 1) / len(inputs))


def make_contact_sheet(task: RunningTask) -> None:
    stop, inputs, look = task.order.stop, task.inputs(), _look(task)
    if task.keep(stop.output):
        return
    shown = min(len(inputs), _MOST_ON_A_SHEET)
    chosen = [inputs[round(index)] for index in np.linspace(0, len(inputs) - 1, shown)]
    columns = math.ceil(math.sqrt(shown))
    first = _read(chosen[0].path)
    width = max((task.settings["max_size"] or _SHEET_WIDTH) // columns - 2 * _GUTTER, 16)
    height = min(max(round(width * first.height / first.width), 1), 4 * width)
    cells = []
    for passenger in chosen:
        picture = pictures.fitted(_read(passenger.path), width, height, enlarge=True)
        cell = pictures.centred(colour.for_screen(picture, look), width, height)
        label = os.path.basename(passenger.path) if passenger.frame is None else passenger.frame
        cell = pictures.labelled(cell, str(label))
        cells.append(pictures.centred(cell, width + 2 * _GUTTER, cell.shape[0] + 2 * _GUTTER))
        task.progress(len(cells) / shown)
    cells += [np.zeros_like(cells[0])] * (-shown % columns)
    rows = [np.hstack(cells[start : start + columns]) for start in range(0, len(cells), columns)]
    sheet = Picture(np.vstack(rows), is_linear=False)
    if longest := task.settings["max_size"]:
        sheet = pictures.fitted(sheet, longest, longest)
    with task.scratch(stop.folder) as scratch:
        made = scratch / f"sheet.{task.settings['format']}"
        pictures.write_picture(made, _as_format(sheet, None, task.settings["format"]))
        thumbnails.show(task, pictures.read_picture(made), None, None)
        task.place(made, stop.output)


def _look(task: RunningTask) -> Look | None:
    look = task.settings["look"]
    return msgspec.convert(look, Look) if look else None


def _read(path: str) -> Picture:
    try:
        return pictures.read_picture(path)
    except pictures.UnreadableError as error:
        raise BadInputError(f"{error} Copy or make it again, then retry.") from None


def _as_format(picture: Picture, look: Look | None, kind: str) -> Pixels:
    if kind == "exr":
        return colour.as_light(picture)
    alpha = kind != "jpg" and picture.pixels.shape[2] == 4
    deep = kind in ("png", "tif") and picture.pixels.dtype != np.uint8
    return colour.for_screen(picture, look, alpha, deep)
