"""A cut as an OpenTimelineIO file. It is JSON, so writing it needs no library."""

import os
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.api.review import Note
from prioq_gui.jobs.clips import Clip

Item = dict[str, Any]
_Naming = tuple[str, str, int, str]  # a sequence's folder, head, padding and tail


def timeline_text(name: str, shots: list[tuple[Clip, list[Note]]]) -> str:
    """Notes become markers. A shot whose frames are partly a draft's becomes several clips."""
    picture = [item for clip, notes in shots for item in _items(clip, notes)]
    tracks = [_schema("Track.1", name="Picture", kind="Video", children=picture)]
    if any(clip.sound for clip, _ in shots):
        sound = [_sound_item(clip) for clip, _ in shots]
        tracks.append(_schema("Track.1", name="Sound", kind="Audio", children=sound))
    stack = _schema("Stack.1", name="tracks", children=tracks)
    timeline = _schema("Timeline.1", name=name, tracks=stack)
    return msgspec.json.format(msgspec.json.encode(timeline)).decode() + "\n"


def _items(clip: Clip, notes: list[Note]) -> Iterator[Item]:
    end = clip.first + clip.length
    if clip.movie or not clip.pictures:
        reference = _file(clip.movie, clip) if clip.movie else _schema("MissingReference.1")
        yield _clip(clip, reference, range(clip.first, end), notes, clip.first)
        return
    frames = sorted(clip.pictures)
    runs = [[*run] for _, run in groupby(frames, lambda n: _naming(clip.pictures[n], n) or n)]
    starts = [clip.first, *(run[0] for run in runs[1:])]
    for run, span in zip(runs, map(range, starts, [*starts[1:], end]), strict=True):
        naming = _naming(path := clip.pictures[run[0]], run[0])
        reference = _sequence(naming, span, clip.fps) if naming else _file(path, clip)
        yield _clip(clip, reference, span, notes, 0 if naming else span.start)


def _clip(clip: Clip, reference: Item, span: range, notes: list[Note], zero: int) -> Item:
    """`zero` is the frame at which the media's own time is 0."""
    frames = ((clip.first if note.frame is None else note.frame, note) for note in notes)
    markers = [
        _schema(
            "Marker.2",
            name=f"{note.who}: {note.text}",
            color="RED",
            marked_range=_range(frame - zero, 1, clip.fps),
        )
        for frame, note in frames
        if frame in span
    ]
    return _schema(
        "Clip.1",
        name=clip.name,
        media_reference=reference,
        source_range=_range(span.start - zero, len(span), clip.fps),
        markers=markers,
    )


def _sound_item(clip: Clip) -> Item:
    if not clip.sound:
        return _schema("Gap.1", source_range=_range(0, clip.length, clip.fps))
    return _clip(clip, _file(clip.sound, clip), range(clip.length), [], 0)


def _file(path: str, clip: Clip) -> Item:
    length = _range(0, clip.length, clip.fps)
    return _schema("ExternalReference.1", target_url=Path(path).as_uri(), available_range=length)


def _sequence(naming: _Naming, span: range, fps: float) -> Item:
    folder, head, padding, tail = naming
    return _schema(
        "ImageSequenceReference.1",
        target_url_base=f"{Path(folder).as_uri().rstrip('/')}/",
        name_prefix=head,
        name_suffix=tail,
        start_frame=span.start,
        frame_step=1,
        rate=float(fps),
        frame_zero_padding=padding,
        missing_frame_policy="hold",
        available_range=_range(span.start, len(span), fps),
    )


def _naming(path: str, frame: int) -> _Naming | None:
    folder, name = os.path.split(path)
    numbers = [found for found in re.finditer("[0-9]{1,18}", name) if int(found[0]) == abs(frame)]
    if not numbers:
        return None
    head, tail = name[: numbers[-1].start()], name[numbers[-1].end() :]
    return folder, head.removesuffix("-") if frame < 0 else head, len(numbers[-1][0]), tail


def _range(start: int, length: int, fps: float) -> Item:
    times = (_schema("RationalTime.1", rate=float(fps), value=float(n)) for n in (start, length))
    return _schema("TimeRange.1", start_time=next(times), duration=next(times))


def _schema(kind: str, /, **fields: object) -> Item:
    return {"OTIO_SCHEMA": kind, **fields}
