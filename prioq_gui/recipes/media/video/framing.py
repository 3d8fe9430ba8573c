"""The size of a movie's frame, and of the picture that is cropped or padded to fill it."""

import math
from typing import NamedTuple

from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.movie_formats import MovieFormat

_UNNOTICED = 2  # pixels, by which a picture is stretched in place of being cropped or padded


class Framing(NamedTuple):
    picture: Geometry  # the whole source, scaled
    frame: Geometry  # which has the picture at its centre


def as_it_is(source: Geometry, movie_format: MovieFormat, max_height: int) -> Framing:
    """A movie notes its pixels' shape, so that they need no resampling. A picture file cannot."""
    whole = source.square if movie_format.rgb else source.upright
    fitted = whole.within(math.inf, max_height or math.inf)
    if fitted != whole:
        width = _even(whole.width * fitted.height / whole.height)
        whole = Geometry(width, fitted.height, 1, whole.pixel_aspect)
    return Framing(whole, whole)


def in_shape(source: Geometry, aspect: float, crops: bool, max_height: int) -> Framing:
    """In a frame of this shape. The picture is never enlarged."""
    whole = source.square
    keeps_height = (whole.aspect > aspect) == crops
    height = min(whole.height if keeps_height else whole.width / aspect, max_height or math.inf)
    height = max(int(height + 0.5) // 2 * 2, 2)
    return in_size(source, (_even(height * aspect), height), crops)


def in_size(source: Geometry, size: tuple[int, int], crops: bool) -> Framing:
    whole = source.square
    scale = (max if crops else min)(size[0] / whole.width, size[1] / whole.height)
    sides = [_even(side * scale) for side in whole.size]
    width, height = (
        wanted if abs(side - wanted) <= _UNNOTICED else side
        for side, wanted in zip(sides, size, strict=True)
    )
    return Framing(Geometry(width, height), Geometry(*size))


def _even(length: float) -> int:
    return max(round(length / 2) * 2, 2)
