"""Reading and writing pictures, with OpenImageIO."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import OpenImageIO as oiio
from numpy.typing import NDArray

from prioq_gui.common.errors import PrioQError

Pixels = NDArray[Any]  # rows, columns, then RGB or RGBA

_LARGEST_PICTURE_MB = 16 * 1024
_RAW = oiio.ImageSpec()
_RAW.attribute("oiio:UnassociatedAlpha", 1)
oiio.attribute("limits:imagesize_MB", _LARGEST_PICTURE_MB)
oiio.attribute("imageinput:strict", 1)  # or a cut-off file is padded out, and passes
oiio.attribute("oiio:print_uncaught_errors", 0)


class UnreadableError(PrioQError):
    def __init__(self, path: Path | str) -> None:
        problem = "is damaged or cut off" if os.path.exists(path) else "is gone"
        super().__init__(f"{os.path.basename(path)} {problem}.")


@dataclass(frozen=True)
class Picture:
    """Either light, as floats multiplied by alpha, or what a screen shows, with alpha apart."""

    pixels: Pixels
    is_linear: bool

    @property
    def width(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height(self) -> int:
        return int(self.pixels.shape[0])


def read_header(path: Path | str) -> oiio.ImageSpec:
    file = _open(path)
    spec = oiio.ImageSpec(file.spec())
    file.close()
    return spec


def is_readable(path: Path | str) -> bool:
    try:
        read_picture(path)
    except UnreadableError:
        return False
    return True


def read_picture(path: Path | str) -> Picture:
    """The finished picture in a file, whatever other layers it has. Decodes to the file's end."""
    file = _open(path)
    try:
        parts: list[oiio.ImageSpec] = []
        while file.seek_subimage(len(parts), 0):
            parts.append(oiio.ImageSpec(file.spec()))
        part, channels = _main_layer(parts)
        spec = parts[part]
        stored = spec.format.basetype
        is_linear = stored in (oiio.HALF, oiio.FLOAT, oiio.DOUBLE)
        kind = "float" if is_linear else "uint8" if stored == oiio.UINT8 else "uint16"
        first = min(channels)
        pixels = file.read_image(part, 0, first, max(channels) + 1, kind)
        last = len(parts) - 1
        if pixels is None or (last != part and file.read_image(last, 0, 0, 1, kind) is None):
            raise UnreadableError(path)
        if "premature end" in file.geterror().lower():  # libjpeg fills in the rest with grey
            raise UnreadableError(path)
    finally:
        file.close()
    order = [channel - first for channel in channels]
    if order != list(range(pixels.shape[2])):
        pixels = pixels[:, :, order]
    return Picture(_in_full_window(pixels, spec), is_linear)


def _open(path: Path | str) -> oiio.ImageInput:
    file = oiio.ImageInput.open(str(path), _RAW) if os.path.isfile(path) else None
    if file is None:
        oiio.geterror()
        raise UnreadableError(path)
    return file


def _main_layer(parts: list[oiio.ImageSpec]) -> tuple[int, list[int]]:
    """Which part, and which of its channels are red, green, blue and perhaps alpha."""
    layers: dict[tuple[int, str], dict[str, int]] = {}
    for part, spec in enumerate(parts):
        for index, name in enumerate(spec.channelnames):
            layer, _, channel = name.rpartition(".")
            layers.setdefault((part, layer.lower()), {})[channel[:1].upper()] = index

    def rank(key: tuple[int, str]) -> tuple[bool, ...]:
        name = key[1]
        wanted = (name == "", name.startswith("composite"), "combined" in name, "beauty" in name)
        return (layers[key].keys() >= {"R", "G", "B"}, *wanted)

    part, name = best = max(layers, key=rank)
    found = layers[best]
    others = [index for channel, index in found.items() if channel != "A"] or [found["A"]]
    colour = [found[channel] for channel in "RGB"] if rank(best)[0] else (others * 3)[:3]
    return part, colour + [found[channel] for channel in "A" if channel in found]


def _in_full_window(pixels: Pixels, spec: oiio.ImageSpec) -> Pixels:
    """Pad or crop to the display window, since an EXR may store less or more than that."""
    if spec.roi == spec.roi_full:
        return pixels
    stored = oiio.ImageBuf(np.ascontiguousarray(pixels))
    stored.set_origin(spec.x, spec.y)
    full = spec.roi_full
    window = oiio.ROI(full.xbegin, full.xend, full.ybegin, full.yend, 0, 1, 0, pixels.shape[2])
    return _pixels_of(stored, window)


def _pixels_of(buffer: oiio.ImageBuf, window: oiio.ROI = oiio.ROI.All) -> Pixels:
    pixels = buffer.get_pixels(buffer.spec().format, window)
    assert pixels is not None
    return pixels


def fitted(picture: Picture, width: int, height: int, enlarge: bool = False) -> Picture:
    """Scaled, in proportion, to fit within this size."""
    scale = min(width / picture.width, height / picture.height)
    if scale == 1 or (scale > 1 and not enlarge):
        return picture
    new_width, new_height = (
        max(round(side * scale), 1) for side in (picture.width, picture.height)
    )
    size = oiio.ROI(0, new_width, 0, new_height, 0, 1, 0, picture.pixels.shape[2])
    source = oiio.ImageBuf(np.ascontiguousarray(picture.pixels))
    return replace(
        picture, pixels=_pixels_of(oiio.ImageBufAlgo.resize(source, "triangle", roi=size))
    )


def centred(pixels: Pixels, width: int, height: int) -> Pixels:
    spare_rows, spare_columns = height - pixels.shape[0], width - pixels.shape[1]
    if not (spare_rows or spare_columns):
        return pixels
    margins = [(spare // 2, spare - spare // 2) for spare in (spare_rows, spare_columns)]
    return np.pad(pixels, [*margins, (0, 0)])


def labelled(pixels: Pixels, text: str) -> Pixels:
    """The picture with a dark strip below it that carries the text."""
    buffer = oiio.ImageBuf(np.pad(pixels, [(0, 22), (0, 0), (0, 0)]))
    oiio.ImageBufAlgo.render_text(buffer, 4, pixels.shape[0] + 16, text, 14)
    return _pixels_of(buffer)


def write_picture(path: Path, pixels: Pixels) -> None:
    """Write a file. Floats are linear light, and whole numbers are for a screen."""
    is_linear = pixels.dtype.kind == "f"
    height, width, channels = pixels.shape
    spec = oiio.ImageSpec(width, height, channels, "half" if is_linear else str(pixels.dtype))
    if not is_linear:
        spec.attribute("oiio:UnassociatedAlpha", 1)
    if path.suffix in (".jpg", ".webp"):
        spec.attribute("compression", "jpeg:90" if path.suffix == ".jpg" else "webp:90")
    file = oiio.ImageOutput.create(str(path))
    data = np.ascontiguousarray(pixels)
    if not (file and file.open(str(path), spec) and file.write_image(data) and file.close()):
        raise PrioQError(f"{path.name} could not be written. Check that the disk is not full.")
