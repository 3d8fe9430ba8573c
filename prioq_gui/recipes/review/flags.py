"""What makes a frame worth a person's look. docs/review.md has the hits and the false alarms."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from prioq_gui.api.review import FlagKind
from prioq_gui.jobs.clips import Measures
from prioq_gui.recipes.media.colour.convert import Floats
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.pictures.picture import Picture, as_floats

MEASURED_WIDTH = 320
_OUTLINE = Geometry(48, 48)
_MAGENTA_SHARE = 0.001
# Squares of an outline: that in which a frame may be odd, and that in which motion excuses it.
_PATCH, _SURROUND = 6, 24
_NOISE = 0.012  # of full brightness
_LEAST_ODD_PATCH, _LEAST_ODD_FRAME = 0.025, 0.008


def measure(picture: Picture) -> Measures:
    kinds: list[FlagKind] = []
    if picture.pixels.dtype.kind == "f" and not np.isfinite(picture.pixels).all():
        kinds.append("invalid")
    stride = max(picture.geometry.width // MEASURED_WIDTH, 1)
    shown = replace(picture, pixels=picture.pixels[::stride, ::stride]).for_screen()
    if _magenta_share(as_floats(shown)) >= _MAGENTA_SHARE:
        kinds.append("magenta")
    return Measures(kinds, Picture(shown).resized(_OUTLINE).pixels.tobytes())


def differ(one: Picture, other: Picture) -> bool:
    if one.pixels.dtype == other.pixels.dtype and one.alpha == other.alpha:
        return not np.array_equal(one.pixels, other.pixels, equal_nan=True)
    return not np.array_equal(one.for_screen(), other.for_screen())


def is_odd(outlines: list[bytes]) -> bool:
    """Whether the middle frame is further outside its two neighbours than motion explains.

    At a cut it is like one of them. Where motion turns round, the frames beyond show as much.
    """
    earlier, before, this, after, later = (_unpacked(each) if each else None for each in outlines)
    assert before is not None and this is not None and after is not None
    outside = np.maximum(this - np.maximum(before, after), np.minimum(before, after) - this)
    oddness = np.maximum(outside.max(axis=2) - _NOISE, 0)
    pairs = ((earlier, before), (later, after))
    beyond = [_change(far, near) for far, near in pairs if far is not None]
    motion = np.maximum(_change(before, after), min(beyond, key=np.sum, default=0))
    if oddness.mean() > max(motion.mean(), _LEAST_ODD_FRAME):
        return True
    patches = _sums(oddness, _PATCH)
    around = _sums(np.pad(motion, (_SURROUND - _PATCH) // 2), _SURROUND)
    return bool((patches > np.maximum(around, _LEAST_ODD_PATCH * _PATCH**2)).any())


def _magenta_share(shown: Floats) -> float:
    """Red and blue alike, and little green. A view such as AgX pales it, so some is allowed."""
    red, green, blue = np.moveaxis(shown, 2, 0)
    low, high = np.minimum(red, blue), np.maximum(red, blue)
    return float(((low > 0.2) & (low > 0.82 * high) & (green < 0.6 * low)).mean())


def _unpacked(outline: bytes) -> Floats:
    return as_floats(np.frombuffer(outline, np.uint8).reshape(*_OUTLINE.size, 3))


def _change(one: Floats, other: Floats) -> Floats:
    return np.asarray(np.maximum(np.abs(one - other).max(axis=2) - _NOISE, 0))


def _sums(values: Floats, side: int) -> Floats:
    rows = sliding_window_view(values, side, axis=0).sum(axis=-1)
    return np.asarray(sliding_window_view(rows, side, axis=1).sum(axis=-1))
