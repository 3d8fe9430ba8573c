"""The part of a source that a movie shows, as people type it."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import Literal, NamedTuple

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.media.video.timecode import Timecode

_FRAME, _TIMECODE = r"f ?-?\d{1,9}|\d{1,9} ?f", r"\d\d:\d\d:\d\d[:;]\d\d\d?"
_SECONDS = r"(?:\d{1,4}:){0,2}\d{1,7}(?:[.,]\d{1,6})?(?: ?s)?"
_POINT = f"{_FRAME}|{_TIMECODE}|{_SECONDS}"
_TRIM = re.compile(rf"({_POINT})?\s*(?:[-–—]|to|\.\.)\s*({_POINT}|end)?")


class Point(NamedTuple):
    kind: Literal["seconds", "frame", "timecode"]
    text: str


def parse_trim(text: str) -> tuple[Point | None, Point | None]:
    """Its start and its end, either of which may be left open."""
    found = _TRIM.fullmatch(text.strip().lower())
    if found is None or not any(found.groups()):
        raise BadInputError(
            "The trim is START-END, in seconds (2-10), minutes (0:05-1:30), frames (f25-f96) or "
            f'timecode, not "{text[:40]}".'
        )
    start, end = (_point(each) if each and each != "end" else None for each in found.groups())
    if start and end and (start.kind == "frame") != (end.kind == "frame"):
        raise BadInputError(
            f'Only one end of the trim "{text}" is a frame. Mark both, as in f25-f96.'
        )
    return start, end


def _point(text: str) -> Point:
    if "f" in text:
        return Point("frame", text.strip("f \t"))
    kind: Literal["seconds", "timecode"] = (
        "timecode" if len(re.findall("[:;]", text)) == 3 else "seconds"
    )
    return Point(kind, text.strip("s \t").replace(",", "."))


def span_of_trim(
    text: str, rate: Fraction, timecode: str, frames_before: Callable[[int], int]
) -> tuple[float, float | None]:
    """In seconds from the source's start. The last frame that is named is included.

    `timecode` is the source's first, and `frames_before` counts those ahead of a frame's number.
    """

    def seconds(point: Point, past: int) -> float:
        if point.kind == "frame":
            return float(frames_before(int(point.text) + past) / rate)
        if point.kind == "timecode":
            first = Timecode.of(timecode, rate)
            if int(point.text[9:]) >= first.per_second:
                raise BadInputError(
                    f"At {first.per_second} frames a second, there is no {point.text}."
                )
            spelled = f"{point.text[:8]}{first.separator}{point.text[9:]}"
            return float((Timecode.of(spelled, rate).frame - first.frame + past) / rate)
        parts = enumerate(reversed(point.text.split(":")))
        return float(sum(float(part) * 60**power for power, part in parts))

    start, end = parse_trim(text)
    span = seconds(start, 0) if start else 0.0, seconds(end, 1) if end else None
    if span[0] < 0:
        at = f", at {Timecode.of(timecode, rate)}" if start and start.kind == "timecode" else ""
        raise BadInputError(f'The trim "{text}" starts before the source does{at}.')
    if span[1] is not None and round((span[1] - span[0]) * rate) < 1:
        raise BadInputError(f'The trim "{text}" ends before it starts.')
    return span
