"""The small pictures that the window shows, and that the preview is made of."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.media.description import THUMBNAIL
from prioq_gui.recipes.media.pictures.file import Pixels
from prioq_gui.recipes.media.pictures.picture import Picture
from prioq_gui.recipes.media.pictures.read import read_picture
from prioq_gui.recipes.media.pictures.write import write_picture
from prioq_gui.recipes.running.task import RunningTask

_BLACK, _LIT = 2, 40  # the brightest value in a picture, of 255
_NEIGHBOURS = 12


def shrunk(picture: Picture) -> Pixels:
    stride = max(max(picture.geometry.size) // (2 * THUMBNAIL.width), 1)
    sampled = replace(picture, pixels=picture.pixels[::stride, ::stride])
    if picture.is_deep or not picture.colour.is_for_screen:
        return sampled.fitted(THUMBNAIL).for_screen()
    # Pillow shrinks 8-bit pixels much faster, and this time is taken from the render.
    size = sampled.geometry.square.within(*THUMBNAIL.size).size
    return np.array(Image.fromarray(sampled.for_screen()).resize(size, Image.Resampling.BILINEAR))


def save(path: Path, pixels: Pixels) -> bool:
    """Write a thumbnail. False if that fails, which is no reason to fail a job."""
    with contextlib.suppress(OSError, PrioQError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{os.getpid()}.jpg")
        write_picture(partial, pixels)
        partial.replace(path)
        return True
    return False


def show(task: RunningTask, picture: Picture, frame: int | None) -> None:
    """Make this the job's picture and, given a frame, that frame's."""
    pixels = shrunk(picture)
    if frame is not None:
        save(_frame_file(task.folder, frame), pixels)
        for warning in black_frames_near(task.folder, frame):
            task.warn(warning)
    if save(task.folder / task_messages.PICTURE_NAME, pixels):
        task.tell(task_messages.Pictured())


class BlackWatch:
    """Looks at frames in order, for an all-black one beside a lit one."""

    def __init__(self, task: RunningTask) -> None:
        self._task = task
        self._last: tuple[int, int] | None = None

    def see(self, frame: int, pixels: Pixels) -> None:
        this = (_brightest(pixels), frame)
        for warning in _compare(this, self._last) if self._last else ():
            self._task.warn(warning)
        self._last = this


def _brightest(pixels: Pixels) -> int:
    return int(pixels[::2, ::2, :3].max()) >> 8 * (pixels.itemsize - 1)


def _compare(*frames: tuple[int, int]) -> list[str]:
    """Warn if one frame is black and the other lit. A fade passes, as it has dim frames."""
    (darker, frame), (lighter, _) = sorted(frames)
    is_odd = darker <= _BLACK and lighter >= _LIT
    return [f"Frame {frame} is all black, though a frame beside it is lit."] if is_odd else []


def _frame_file(folder: Path, frame: int) -> Path:
    return folder / task_messages.FRAME_PICTURES / f"{frame}.jpg"


def black_frames_near(folder: Path, frame: int) -> list[str]:
    """Warnings from comparing a frame's picture in a job's folder with the nearest on each side."""

    def brightest(number: int) -> tuple[int, int]:
        return _brightest(read_picture(_frame_file(folder, number)).pixels), number

    warnings = []
    for direction in (-1, 1):
        near = (frame + direction * distance for distance in range(1, _NEIGHBOURS + 1))
        other = next((each for each in near if _frame_file(folder, each).exists()), None)
        if other is not None:
            with contextlib.suppress(PrioQError):
                warnings += _compare(brightest(frame), brightest(other))
    return warnings
