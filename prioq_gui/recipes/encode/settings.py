"""An Encode stop's settings as typed values, and what is wrong with them whatever the file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import msgspec

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.encode.trim import parse_trim
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.movie_formats import FORMATS, MovieFormat
from prioq_gui.recipes.media.video import framing
from prioq_gui.recipes.planning.names import check_name
from prioq_gui.recipes.planning.templates import as_file_name

_NUMBER = r"(\d{1,5}(?:[.,]\d{1,6})?)"
_ASPECT = re.compile(rf"{_NUMBER}(?:\s*[:x×/]\s*{_NUMBER})?", re.IGNORECASE)
_SIZE = re.compile(r"(\d{1,6})\s*(?:[x×*:]|by)\s*(\d{1,6})(?:\s*px)?", re.IGNORECASE)
_MOST_ASPECT = 10
_SIDES = range(16, 16384 + 1)


class EncodeSettings(msgspec.Struct, kw_only=True):
    """Its fields are keys of a stop's settings. Jobs of earlier releases lack most of them."""

    format: str = "h264"
    quality: int = 0
    bitrate: float = 0.0
    max_mb: float = 0.0
    file_name: str = ""
    subfolder: str = ""
    max_height: int = 0
    aspect: str = ""
    size: str = ""
    reframe: str = "crop"
    trim: str = ""
    lut: str = ""
    audio: str = ""
    loudness: float = 0.0
    slate: bool = False
    slate_seconds: float = 2.0
    timecode: bool = False
    burn_in: bool = False
    text: str = ""
    watermark: str = ""
    watermark_place: str = "top_right"
    watermark_size: int = 20
    watermark_opacity: int = 50
    copy: bool = False
    hardware: bool = False
    # The rest come from the plan.
    title: str = ""
    webm_alpha: bool = False
    span: tuple[float, float | None] | None = None  # the trim, in seconds from the source's start
    slate_title: str = ""
    slate_rows: list[tuple[str, str]] = []
    guests_files: list[str] = []  # those that must still be in a shared folder

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return msgspec.convert(settings, cls)

    @property
    def movie_format(self) -> MovieFormat:
        chosen = FORMATS[self.format]
        if self.webm_alpha:
            chosen = replace(chosen, pixels="yuva420p")
        if self.bitrate:
            return chosen.with_bitrate(self.bitrate * 1e6)
        return chosen.with_quality(self.quality) if self.quality else chosen

    @property
    def files(self) -> dict[str, str]:
        """The paths of those that it reads beside the source, by what a sentence calls each."""
        named = {"sound file": self.audio, "watermark": self.watermark, "LUT": self.lut}
        return {what: path for what, path in named.items() if path}

    def framing(self, source: Geometry) -> framing.Framing:
        crops = self.reframe == "crop"
        if self.size:
            return framing.in_size(source, _size(self.size), crops)
        if self.aspect:
            return framing.in_shape(source, _aspect(self.aspect), crops, self.max_height)
        return framing.as_it_is(source, FORMATS[self.format], self.max_height)

    def check(self) -> None:
        chosen = FORMATS[self.format]
        for key in ("quality", "bitrate", "max_mb"):
            if getattr(self, key) and not chosen.rate_control:
                raise BadInputError(
                    f'{chosen.label} has a fixed quality, so it cannot take "{key}". Set that '
                    "to 0, or choose H.264, H.265, AV1 or WebM."
                )
        if self.quality and self.bitrate:
            raise BadInputError("Give a quality or a bitrate, not both.")
        if (self.audio or self.loudness) and not chosen.sound:
            raise BadInputError(f"There can be no sound in {chosen.label}.")
        if self.slate and chosen.is_sequence:
            raise BadInputError("Only a movie can open with a slate.")
        shape = _aspect(self.aspect) if self.aspect else None
        size = Geometry(*_size(self.size)) if self.size else None
        if shape and size and abs(size.aspect / shape - 1) > 0.02:
            raise BadInputError(f"The size {self.size} does not have the shape {self.aspect}.")
        if self.trim:
            parse_trim(self.trim)
        check_name(self.file_name)
        if self.subfolder != as_file_name(self.subfolder):
            raise BadInputError(
                f'The subfolder must be one plain name, not "{self.subfolder[:60]}".'
            )


def _aspect(text: str) -> float:
    if found := _ASPECT.fullmatch(text.strip()):
        across, down = (float((each or "1").replace(",", ".")) for each in found.groups())
        if down and 1 / _MOST_ASPECT <= across / down <= _MOST_ASPECT:
            return across / down
    raise BadInputError(f'The shape is width to height, such as 9:16 or 2.39, not "{text[:40]}".')


def _size(text: str) -> tuple[int, int]:
    if not (found := _SIZE.fullmatch(text.strip())):
        raise BadInputError(f'The size is in pixels, such as 1920x1080, not "{text[:40]}".')
    width, height = map(int, found.groups())
    if width not in _SIDES or height not in _SIDES or width % 2 or height % 2:
        raise BadInputError(
            f"Each side must be an even number from {_SIDES[0]} to {_SIDES[-1]:,}, and the size "
            f"is {width}×{height}."
        )
    return width, height
