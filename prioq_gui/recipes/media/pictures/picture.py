"""A decoded picture, and the ways to size it and to show it."""

from dataclasses import dataclass, replace

import numpy as np
import OpenImageIO as oiio

from prioq_gui.recipes.media.colour.convert import doubt_about, to_light, to_screen
from prioq_gui.recipes.media.colour.spaces import SCREEN, Colour
from prioq_gui.recipes.media.description import Alpha, Geometry
from prioq_gui.recipes.media.pictures.file import Header, Pixels

_CLEAR = 1e-4
_GLOWING_SHARE = 0.001


@dataclass(frozen=True)
class Picture:
    pixels: Pixels  # upright RGB, with a fourth channel unless `alpha` is "none"
    colour: Colour = SCREEN
    alpha: Alpha = "none"
    pixel_aspect: float = 1.0
    header: Header | None = None  # of the file that it came from

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.pixels.shape[1], self.pixels.shape[0], 1, self.pixel_aspect)

    @property
    def is_deep(self) -> bool:
        return self.pixels.itemsize > 1

    @property
    def dpi(self) -> float:
        """The pixels to the inch at which it prints as large as its file does, or 0."""
        if self.header is None:
            return 0.0
        stored = self.header.geometry
        across = self.geometry.width if stored.orientation < 5 else self.geometry.height
        return self.header.dpi * across / stored.width

    def warnings(self, name: str, keeps_alpha: bool) -> list[str]:
        """What `for_screen` cannot carry over. A render's own frames stay, so it loses no layer."""
        found = self.header.warnings(name) if self.header and not self.colour.look else []
        found += filter(None, [doubt_about(self.colour)])
        if keeps_alpha and self.alpha == "premultiplied":
            values = as_floats(self.pixels[::2, ::2])
            glows = (values[:, :, 3] <= _CLEAR) & (values[:, :, :3].max(axis=2) > 0.02)
            if glows.mean() > _GLOWING_SHARE:
                found.append(
                    f"{name} has light where it is clear, such as fire or a glow. This format's "
                    "alpha hides that; a format with no alpha shows it."
                )
        return found

    def fitted(self, frame: Geometry, enlarge: bool = False) -> "Picture":
        """Scaled to fit within this frame with its pixel shape, and undistorted on screen."""
        own = self.geometry
        relative = Geometry(*own.size, 1, own.pixel_aspect / frame.pixel_aspect)
        width, height = relative.square.within(*frame.size, enlarge).size
        return self.resized(Geometry(width, height, 1, frame.pixel_aspect))

    def resized(self, frame: Geometry) -> "Picture":
        width, height = frame.size
        if frame.size == self.geometry.size:
            return replace(self, pixel_aspect=frame.pixel_aspect)
        pixels = as_floats(self.pixels) if self.pixels.dtype.kind == "f" else self.pixels
        if self.alpha != "straight":
            pixels = _resized(pixels, width, height)
        else:  # or the colours hidden in clear pixels would bleed into the edges
            values = as_floats(pixels)
            cover = values[:, :, 3:]
            values = _resized(np.dstack([values[:, :, :3] * cover, cover]), width, height)
            values[:, :, :3] = unmultiplied(values[:, :, :3], values[:, :, 3:])
            pixels = values if pixels.dtype.kind == "f" else _as_integers(values, self.is_deep)
        return replace(self, pixels=pixels, pixel_aspect=frame.pixel_aspect)

    def for_screen(self, keep_alpha: bool = False, deep: bool = False) -> Pixels:
        """RGB laid over black, or RGBA with straight alpha. 16 bits if `deep`, and otherwise 8."""
        pixels, kind = self.pixels, np.uint16 if deep else np.uint8
        if self.colour.is_for_screen and pixels.dtype == kind:
            if keep_alpha and self.alpha == "straight":
                return pixels
            if not keep_alpha and (
                self.alpha != "straight" or pixels[:, :, 3].min() == np.iinfo(kind).max
            ):
                return pixels[:, :, :3]
        values = as_floats(pixels)
        colour, cover = values[:, :, :3], values[:, :, 3:]
        if self.alpha == "premultiplied" and self.colour.transfer == "linear" and not keep_alpha:
            cover = cover[:, :, :0]  # this is light over black already, with any glow in it
        elif self.alpha == "premultiplied":
            colour = unmultiplied(colour, cover)
        colour = np.clip(to_screen(colour, self.colour), 0, 1)
        if keep_alpha:
            colour = np.dstack([colour, cover if cover.size else np.ones_like(colour[:, :, :1])])
        elif cover.size:
            colour = colour * cover
        return _as_integers(colour, deep)

    def as_light(self) -> Pixels:
        """Linear Rec.709, multiplied by any alpha, as an EXR holds it."""
        values = as_floats(self.pixels)
        colour, cover = values[:, :, :3], values[:, :, 3:]
        if self.alpha == "premultiplied" and self.colour.transfer == "linear":
            return np.dstack([to_light(colour, self.colour), cover])
        if self.alpha == "premultiplied":
            colour = unmultiplied(colour, cover)
        light = to_light(colour, self.colour)
        return np.dstack([light * cover, cover]) if cover.size else light


def halving(width: int, least_width: int) -> int:
    """The largest power of two by which a picture can be shrunk and stay that wide."""
    return 1 << (max(width // least_width, 1).bit_length() - 1) if least_width > 0 else 1


def as_floats(pixels: Pixels) -> Pixels:
    if pixels.dtype.kind == "f":
        return np.nan_to_num(pixels, posinf=65504.0, neginf=0.0)
    return pixels.astype(np.float32) / np.float32(np.iinfo(pixels.dtype).max)


def unmultiplied(colour: Pixels, cover: Pixels) -> Pixels:
    return np.divide(colour, cover, out=colour.copy(), where=cover > _CLEAR)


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


def _as_integers(values: Pixels, deep: bool) -> Pixels:
    kind = np.uint16 if deep else np.uint8
    return np.asarray(np.clip(values, 0, 1) * np.iinfo(kind).max + 0.5, kind)


def _resized(pixels: Pixels, width: int, height: int) -> Pixels:
    size = oiio.ROI(0, width, 0, height, 0, 1, 0, pixels.shape[2])
    source = oiio.ImageBuf(np.ascontiguousarray(pixels))
    return _pixels_of(oiio.ImageBufAlgo.resize(source, "triangle", roi=size))


def _pixels_of(buffer: oiio.ImageBuf) -> Pixels:
    pixels = buffer.get_pixels(buffer.spec().format)
    assert pixels is not None
    return pixels
