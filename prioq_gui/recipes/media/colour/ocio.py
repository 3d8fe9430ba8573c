"""OpenColorIO's transforms, for named colour spaces and for views."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import PyOpenColorIO as ocio
from numpy.typing import NDArray

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.media.colour.cube import read_cube

Floats = NDArray[np.float32]

# What configurations have called linear Rec.709, the newest first.
_LINEAR_NAMES = ("lin_rec709_scene", "lin_rec709", "lin_srgb", "Linear Rec.709", "Linear")


def to_linear(values: Floats, config: str, space: str) -> Floats | None:
    """Linear Rec.709 light. None if this computer lacks the configuration."""
    return _applied(_processor(config, space, "", "", ""), values)


def through_view(light: Floats, config: str, display: str, view: str, look: str) -> Floats | None:
    """Linear Rec.709 light as the display's values. None if this computer lacks the view."""
    return _applied(_processor(config, "", display, view, look), light)


def through_lut(values: Floats, path: str) -> Floats:
    """From 0 to 1, as the values are."""
    result = np.array(values, np.float32, order="C")
    _lut_processor(path).applyRGB(result)
    return np.clip(result, 0, 1)


@cache
def _lut_processor(path: str) -> Any:
    # A copy, since OpenColorIO takes $ and % in a path for variables.
    with tempfile.TemporaryDirectory(prefix="prioq-") as folder:
        copy = Path(folder, "look.cube")
        copy.write_text(read_cube(path), encoding="ascii")
        transform = ocio.FileTransform(str(copy), interpolation=ocio.INTERP_BEST)
        try:
            return ocio.Config.CreateRaw().getProcessor(transform).getDefaultCPUProcessor()
        except ocio.Exception:
            raise BadInputError(f"{path} is not a .cube LUT that PrioQ can read.") from None


def _applied(processor: Any, values: Floats) -> Floats | None:
    if processor is None:
        return None
    result = np.array(values, np.float32, order="C")
    processor.applyRGB(result)
    return result


@cache
def _processor(path: str, space: str, display: str, view: str, look: str) -> Any:
    try:
        config = ocio.Config.CreateFromFile(path)
        linear = next(filter(config.getColorSpace, _LINEAR_NAMES), ocio.ROLE_SCENE_LINEAR)
        if space:
            return config.getProcessor(space, linear).getDefaultCPUProcessor()
        pipeline = ocio.LegacyViewingPipeline()
        pipeline.setDisplayViewTransform(ocio.DisplayViewTransform(linear, display, view))
        pipeline.setLooksOverrideEnabled(bool(look))
        pipeline.setLooksOverride(look)
        return pipeline.getProcessor(config).getDefaultCPUProcessor()
    except (ocio.Exception, ocio.ExceptionMissingFile):
        return None
