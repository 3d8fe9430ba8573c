"""Colour conversions as lookup tables, so that ffmpeg shows a video as we show a picture."""

from pathlib import Path

import numpy as np

from prioq_gui.recipes.media.colour.convert import Floats, signed_power, to_screen
from prioq_gui.recipes.media.colour.spaces import Colour

# The cube holds values near linear light, and unclipped, since those blend well between its points.
_POWER = 2.2
_LOOK_POINTS = 65  # which include all of those of a LUT of 17 or 33
_CURVE_POINTS = 16_384


def lut_filters(colour: Colour, folder: Path, points: int) -> list[str]:
    """Filters for 16-bit RGB, whose tables are written in `folder`, where ffmpeg must run."""
    cube = signed_power(np.clip(to_screen(_grid(points), colour), -2, 2), _POWER)
    curve = np.linspace(0, 1, _CURVE_POINTS, dtype=np.float32) ** np.float32(1 / _POWER)
    _write(folder / "colour.cube", f"LUT_3D_SIZE {points}", cube)
    _write(folder / "curve.cube", f"LUT_1D_SIZE {len(curve)}", np.repeat(curve, 3))
    return ["lut3d=colour.cube:interp=tetrahedral", "lut1d=curve.cube"]


def look_filter(path: str, folder: Path) -> str:
    """For a user's LUT. It is written anew, since ffmpeg reads only some kinds."""
    from prioq_gui.recipes.media.colour.ocio import through_lut

    cube = through_lut(_grid(_LOOK_POINTS), path)
    _write(folder / "look.cube", f"LUT_3D_SIZE {_LOOK_POINTS}", cube)
    return "lut3d=look.cube:interp=tetrahedral"


def _grid(points: int) -> Floats:
    steps = np.linspace(0, 1, points, dtype=np.float32)
    return np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], -1).reshape(-1, 3)


def _write(path: Path, heading: str, values: Floats) -> None:
    rows = "%.6f %.6f %.6f\n" * (values.size // 3) % tuple(values.ravel().tolist())
    path.write_text(f"{heading}\n{rows}", encoding="ascii")
