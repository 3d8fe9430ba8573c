"""From what a file stores to what a screen should show."""

import os

import numpy as np
import OpenImageIO as oiio

from prioq_gui.recipes.media.look import Look
from prioq_gui.recipes.media.pictures import Picture, Pixels


def for_screen(
    picture: Picture, look: Look | None, alpha: bool = False, deep: bool = False
) -> Pixels:
    """RGB laid over black, or with `alpha` RGBA. 16 bits if `deep`, and otherwise 8."""
    pixels, kind = picture.pixels, np.uint16 if deep else np.uint8
    channels = 4 if alpha else 3
    if not picture.is_linear and pixels.dtype == kind:
        is_opaque = pixels.shape[2] == 3 or pixels[:, :, 3].min() == np.iinfo(kind).max
        if pixels.shape[2] == channels or (is_opaque and not alpha):
            return pixels[:, :, :channels]
    values = _as_floats(pixels)
    colour, cover = values[:, :, :3], values[:, :, 3:]
    if picture.is_linear:
        if alpha and cover.size:
            colour = np.divide(colour, cover, out=colour.copy(), where=cover > 1e-4)
        colour = _viewed(colour, look)
    elif cover.size and not alpha:
        colour = colour * cover
    if alpha:
        colour = np.dstack([colour, cover if cover.size else np.ones_like(colour[:, :, :1])])
    return np.asarray(np.clip(colour, 0, 1) * np.iinfo(kind).max + 0.5, kind)


def as_light(picture: Picture) -> Pixels:
    values = _as_floats(picture.pixels)
    if picture.is_linear:
        return values
    colour, cover = values[:, :, :3], values[:, :, 3:]
    light = np.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
    return np.dstack([light * cover, cover]) if cover.size else light


def doubt_about(look: Look | None) -> str | None:
    """Why linear frames may not look here as they do in Blender."""
    if look is None:
        return None
    if _through_config(np.zeros((1, 1, 3), np.float32), look) is None:
        return f"Blender's {look.view} view could not be loaded, so plain sRGB is used."
    if look.is_approximate:
        return "The scene's colour curves and white balance are not applied to EXR frames here."
    return None


def _as_floats(pixels: Pixels) -> Pixels:
    if pixels.dtype.kind == "f":
        return np.nan_to_num(pixels, posinf=65504.0, neginf=0.0)
    return pixels.astype(np.float32) / np.float32(np.iinfo(pixels.dtype).max)


def _viewed(light: Pixels, look: Look | None) -> Pixels:
    if look is not None and look.exposure:
        light = light * np.float32(2**look.exposure)
    shown = _through_config(light, look) if look else None
    if shown is None:
        light = np.clip(light, 0, 1)
        shown = np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    if look is not None and look.gamma != 1:
        shown = np.maximum(shown, 0) ** (1 / max(look.gamma, 1e-3))
    return shown


def _through_config(light: Pixels, look: Look) -> Pixels | None:
    """Apply the view from the renderer's own OpenColorIO files. None if that fails."""
    if not os.path.isfile(look.config):
        return None
    result = oiio.ImageBufAlgo.ociodisplay(
        oiio.ImageBuf(np.ascontiguousarray(light, np.float32)),
        look.display,
        look.view,
        fromspace=look.space,
        looks=look.look,
        colorconfig=look.config,
    )
    return None if result.geterror() else result.get_pixels(oiio.FLOAT)
