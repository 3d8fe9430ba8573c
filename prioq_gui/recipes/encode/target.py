"""From a stop's settings to the movie that is to be made."""

from fractions import Fraction

from prioq_gui.recipes.encode.settings import EncodeSettings
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.video.filters import Target
from prioq_gui.recipes.media.video.overlays import Marks, Slate
from prioq_gui.recipes.media.video.timecode import Timecode


def target_for(
    settings: EncodeSettings, source: Geometry, rate: Fraction, frames: int, start: Timecode
) -> Target:
    """`rate`, `frames` and `start` are those of the picture in the new movie."""
    picture, frame = settings.framing(source)
    marks = Marks(
        watermark=settings.watermark,
        place=settings.watermark_place,
        size=settings.watermark_size / 100,
        opacity=settings.watermark_opacity / 100,
        text=settings.text,
    )
    movie_format = settings.movie_format
    facts = [
        ("Length", f"{float(frames / rate):.2f} s, {frames:,} frames at {float(rate):.5g}"),
        ("Format", f"{movie_format.label}, {frame.width}×{frame.height}"),
    ]
    slate = Slate(
        title=settings.slate_title,
        rows=[*settings.slate_rows, *facts],
        frames=max(round(settings.slate_seconds * rate), 1),
    )
    return Target(
        format=movie_format,
        geometry=picture,
        rate=rate,
        reframed=None if frame == picture else frame,
        lut=settings.lut,
        burn_in=settings.title if settings.burn_in else None,
        timecode=start if settings.timecode else None,
        marks=marks if settings.watermark or settings.text.strip() else None,
        slate=slate if settings.slate else None,
    )
