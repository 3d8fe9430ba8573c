"""A finished movie as the check sees it, and the faults that it can have whatever its source."""

from bisect import bisect_right
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec.structs import replace as struct_replace

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.encode.check.likeness import picture_fault, sound_fault
from prioq_gui.recipes.encode.check.sampling import (
    LEVELS_A_SECOND,
    Frame,
    Run,
    Sampler,
    middle_of,
    shrunk,
)
from prioq_gui.recipes.encode.soundtrack import Soundtrack, loudness_of
from prioq_gui.recipes.media.colour.convert import Floats
from prioq_gui.recipes.media.ffprobe import read_packets
from prioq_gui.recipes.media.video.filters import Target
from prioq_gui.recipes.media.video.probe import probe
from prioq_gui.recipes.media.video.timing import span_of
from prioq_gui.recipes.programs.find import Tools

SOUND_SLACK = 0.1  # seconds, which covers an encoder's run-up and its last block
SOUND_SECONDS = 4.0  # that are listened to
CONVERTED_LEEWAY = 3.0  # the samples are shrunk first and converted after, and the movie is not
_LOUDNESS_SLACK = 2.0  # LU, of which a low bitrate takes some
SMALLEST_COMPARED = 16  # pixels; in fewer, a block of compression is most of the picture


class MismatchError(Exception):
    """The movie is not what was asked for. The text is a clause, such as "it has no sound"."""


class Movie:
    """Its times count from its first frame."""

    def __init__(self, path: Path | str, target: Target, tools: Tools, folder: Path) -> None:
        try:
            self.video = video = probe(path, tools)
        except BadInputError:
            raise MismatchError("it cannot be read") from None
        self.target = target
        self._packets = read_packets(path, tools).by_stream
        frames = sorted(self._packets.get(video.stream, ()))
        self.start = frames[0].time if frames else 0.0
        self.times = [frame.time - self.start for frame in frames]
        self.keys = [frame.time - self.start for frame in frames if frame.is_key] or [0.0]
        if target.format.is_gif:  # whose frames build on each other, whatever they are called
            self.keys = [0.0]
        folder.mkdir(exist_ok=True)
        shown, frame = target.shown, target.frame
        middle = shown.width / frame.width, shown.height / frame.height
        self.sampler = Sampler(path, video, tools, folder, shown.aspect, frame.size, middle)

    def check_form(self, frames: int, slack: int = 0) -> None:
        """Its format, size and length, and that no frame is out of place, as at a bad join."""
        video, target = self.video, self.target
        size = target.format.padded(*target.frame.size)
        if video.codec != target.format.codec or (
            target.format.keeps_alpha and video.alpha == "none"
        ):
            raise MismatchError(f"it is not {target.format.label}")
        if video.geometry.upright.size != size:
            found = video.geometry.upright
            raise MismatchError(f"it is {found.width}×{found.height}, not {size[0]}×{size[1]}")
        if video.geometry.orientation != 1:
            raise MismatchError("it is marked to be turned")
        if abs(video.geometry.pixel_aspect / target.geometry.pixel_aspect - 1) > 0.02:
            raise MismatchError("it is stretched")
        if abs(len(self.times) - frames) > slack or not self.times:
            raise MismatchError(f"it has {len(self.times):,} frames, not {frames:,}")
        rate = float(target.rate)
        for index, time in enumerate(self.times):
            if abs(time - index / rate) > max(0.4 / rate, 0.011 if target.format.is_gif else 0.002):
                raise MismatchError(f"its frames are out of step from {index / rate:.1f} s on")

    def check_tracks(self, count: int) -> None:
        if (found := len(self.video.sound)) != count:
            raise MismatchError(f"the number of its sound tracks is {found}, not {count}")

    def check_track(self, index: int, start: float, end: float, slack: float = 0.0) -> None:
        """A track may open with silence, but it must hold these times and end with them."""
        packets = self._packets.get(self.video.sound[index].stream)
        if not packets:
            raise MismatchError(f"its sound track {index + 1} is empty")
        first, last = (time - self.start for time in span_of(self.video, packets))
        if first > max(start, 0) + SOUND_SLACK or abs(last - end) > SOUND_SLACK + slack:
            raise MismatchError(
                f"its sound track {index + 1} runs from {first:.2f} to {last:.2f} s, "
                f"not from {max(start, 0):.2f} to {end:.2f} s"
            )

    def frames_at(self, times: list[float]) -> list[Frame]:
        """The frame at each of these times."""
        runs, early = [], 0.45 / float(self.target.rate)
        for time in times:
            key = self.keys[max(bisect_right(self.keys, time + early) - 1, 0)]
            runs.append(Run(self.start + key if key else None, self.start + time - early, 1))
        found = self.sampler.frames(runs)
        for time, run in zip(times, found, strict=True):
            if not run:
                raise MismatchError(f"its picture cannot be decoded at {time:.1f} s")
        return [Frame(time, run[0].pixels) for time, run in zip(times, found, strict=True)]

    def check_frame(self, made: Frame, source: list[Frame], leeway: float = 1.0) -> None:
        """`source` has samples of as much of the picture as is shown, before any LUT or mark."""
        target = self.target
        if target.lut:
            from prioq_gui.recipes.media.colour.ocio import through_lut

            source = [Frame(time, through_lut(pixels, target.lut)) for time, pixels in source]
            leeway = max(leeway, CONVERTED_LEEWAY)
        if self._marks is not None:
            colour, cover = self._marks
            source = [Frame(time, colour + (1 - cover) * pixels) for time, pixels in source]
        if fault := self._fault(made, source, target.burn_in_share, leeway):
            raise MismatchError(f"its picture {fault} at {made.time:.1f} s")

    def check_slate(self) -> None:
        target = self.target
        if target.slate is not None:
            card = shrunk(middle_of(np.asarray(target.slate.draw(target.frame)), target.shown.size))
            for made in self.frames_at([0.0, float((target.lead - 1) / target.rate)]):
                if self._fault(made, [Frame(made.time, card)], 0, 1.0):
                    raise MismatchError(f"it does not show its slate at {made.time:.1f} s")

    def _fault(self, made: Frame, source: list[Frame], covered: float, leeway: float) -> str:
        if (side := min(self.target.shown.size)) < SMALLEST_COMPARED:
            return ""
        leeway *= 2 if side < 64 else 1
        return picture_fault(made, source, 1 / float(self.target.rate), covered, leeway)

    @cached_property
    def _marks(self) -> tuple[Floats, Floats] | None:
        """Samples of the watermark and text over black, and of how much they hide."""
        target = self.target
        if target.marks is None:
            return None
        layer = middle_of(np.asarray(target.marks.draw(target.frame)), target.shown.size)
        return shrunk(layer), shrunk(layer[:, :, 3:].repeat(3, 2))

    def check_loudness(self, wanted: dict[int, float]) -> None:
        for index, level in wanted.items():
            found = loudness_of(
                self.sampler.path, self.video.sound[index].stream, self.sampler.tools
            )
            if abs(found - level) > _LOUDNESS_SLACK:
                raise MismatchError(
                    f"its sound track {index + 1} is at {found:g} LUFS, not {level:g}"
                )

    def check_sound_file(self, sound: Soundtrack, span: tuple[float, float]) -> None:
        """That it has this file's sound, from the picture's start to its end."""
        self.check_tracks(len(sound.tracks))
        reader = replace(
            self.sampler, path=sound.path, video=struct_replace(self.video, alpha="none")
        )
        seconds = min(span[1] - span[0], SOUND_SECONDS)
        for index, (own, new) in enumerate(zip(self.video.sound, sound.tracks, strict=True)):
            self.check_track(index, *span)
            if new.channels == (source := new.source).channels:
                (made,) = self.sampler.loudness(
                    [(own.stream, own.channels, self.start + span[0])], SOUND_SECONDS
                )
                (power,) = reader.loudness(
                    [(source.stream, source.channels, source.start)], SOUND_SECONDS
                )
                if fault := sound_fault(made, as_heard(power, seconds, sound.gain)):
                    raise MismatchError(f"its sound track {index + 1} {fault}")


def as_heard(power: Floats, seconds: float, gain: float) -> Floats:
    """A source's sound as the movie should have it: for so long, and turned down by so many dB."""
    power = power * np.float32(10 ** (min(gain, 0) / 10))
    power[max(round(seconds * LEVELS_A_SECOND), 0) :] = 0
    return power
