"""A frame as the viewer shows it. Its colour is `Picture.for_screen`, as in a movie."""

import io
import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec.structs import replace as replace_fields

from prioq_gui.api.review import FrameImage, Pixel, Showing
from prioq_gui.jobs.clips import Frame
from prioq_gui.recipes.media.colour.spaces import LINEAR, SCREEN
from prioq_gui.recipes.media.description import Alpha
from prioq_gui.recipes.media.pictures.file import Pixels
from prioq_gui.recipes.media.pictures.picture import Picture, as_floats, halving
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.review.frames import FrameReader

_BAND_PIXELS = 40_000  # few enough that the steps of the conversion stay in the processor's cache
_JPEG_QUALITIES, _LARGEST_JPEG = (95, 80, 50, 20), 2_000_000
_LARGEST_JPEG_SIDE = 8192
_DEPTH = re.compile(r"(?i)(^|\.)(depth|z)$")
_NOTHING_THERE = 65_000  # the largest half float stands for it, as do larger numbers

_pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))


def draw(
    reader: FrameReader, tools: Tools, frame: Frame, showing: Showing, file: str
) -> FrameImage:
    picture = reader.picture(frame, tools, showing.layer, showing.least_width)
    picture = _as_distances(picture) if _DEPTH.search(showing.layer) else picture
    full = picture.geometry
    full_width = frame.size[0] if frame.size else full.width
    factor = halving(full.width, showing.least_width)
    if not file:
        factor = max(factor, -(-max(full.size) // _LARGEST_JPEG_SIDE))
    pixels = _converted(picture.resized(full.within(full.width / factor, full.height)), showing)
    image = FrameImage(
        width=pixels.shape[1],
        height=pixels.shape[0],
        full_width=full_width,
        aspect=full.aspect,
        layers=list(picture.header.layers) if picture.header else [],
        file=file,
    )
    if file:
        pixels.tofile(file)
    else:
        image.jpeg = _as_jpeg(pixels)
    return image


def load_view(reading: dict[str, Any]) -> None:
    colour = replace_fields(LINEAR, look=Reading.of(reading).look)
    Picture(np.zeros((1, 1, 3), np.float32), colour).for_screen()


def pick(picture: Picture, place: tuple[float, float]) -> Pixel:
    x, y = (
        min(max(int(share * side), 0), side - 1)
        for share, side in zip(place, picture.geometry.size, strict=True)
    )
    values = picture.pixels[y, x]
    return Pixel(x, y, [f"{v:.4g}" if values.dtype.kind == "f" else str(v) for v in values])


def _as_distances(depth: Picture) -> Picture:
    """From black for the nearest to white for the farthest, and for where nothing is."""
    values = as_floats(depth.pixels[:, :, :3])
    found = values[values < _NOTHING_THERE]
    near, far = (float(found.min()), float(found.max())) if found.size else (0, 1)
    greys = np.clip((values - near) / max(far - near, 1e-9), 0, 1)
    return replace(depth, pixels=greys, colour=SCREEN, alpha="none")


def _converted(picture: Picture, showing: Showing) -> Pixels:
    """Blue, green, red and 255."""
    width, height = picture.geometry.size
    result = np.full((height, width, 4), 255, np.uint8)
    rows = max(_BAND_PIXELS // width, 1)

    def convert(top: int) -> None:
        band = replace(picture, pixels=picture.pixels[top : top + rows])
        shown = _shown(band, showing)
        for at in range(3):
            result[top : top + rows, :, 2 - at] = shown[:, :, at % shown.shape[2]]

    convert(0)  # alone, since it loads the view
    list(_pool.map(convert, range(rows, height, rows)))
    return result


def _shown(picture: Picture, showing: Showing) -> Pixels:
    """Three channels, or one for grey."""
    if showing.channel == "a":
        if picture.alpha == "none":
            return np.full((1, 1, 1), 255, np.uint8)
        return np.asarray(np.clip(as_floats(picture.pixels[:, :, 3:]), 0, 1) * 255 + 0.5, np.uint8)
    pixels = _exposed(picture, showing.exposure).for_screen()
    return pixels if showing.channel == "rgb" else pixels[:, :, ["rgb".index(showing.channel)]]


def _exposed(picture: Picture, stops: float) -> Picture:
    """Light is scaled before its view. A finished picture is turned back into light for that."""
    if not stops:
        return picture
    if picture.colour.transfer != "linear":
        view = "aces" if picture.colour.transfer == "camera" else "auto"
        chosen = view if picture.colour.view == "auto" else picture.colour.view
        colour = replace_fields(LINEAR, view=chosen if picture.colour.is_light else "auto")
        alpha: Alpha = "none" if picture.alpha == "none" else "premultiplied"
        picture = Picture(picture.as_light(), colour, alpha)
    gain = np.array([2**stops] * 3 + [1], np.float32)[: picture.pixels.shape[2]]
    return replace(picture, pixels=as_floats(picture.pixels) * gain)


def _as_jpeg(pixels: Pixels) -> bytes:
    from PIL import Image

    picture = Image.fromarray(np.ascontiguousarray(pixels[:, :, 2::-1]))
    for quality in _JPEG_QUALITIES:
        picture.save(jpeg := io.BytesIO(), "JPEG", quality=quality, subsampling=0)
        if jpeg.tell() <= _LARGEST_JPEG:
            break
    return jpeg.getvalue()
