"""One movie of several shots, end to end. Each is decoded as the viewer decodes it."""

import textwrap
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from itertools import accumulate, chain, groupby
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from prioq_gui.api.review import SOUND_PIECE_SECONDS, SOUND_RATE, SOUND_SAMPLE_BYTES
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frame_set import FrameSet
from prioq_gui.common.frames import format_frames
from prioq_gui.common.shipped import shipped
from prioq_gui.recipes.encode.check.movie import Movie
from prioq_gui.recipes.encode.check.sampling import Frame, middle_of, shrunk
from prioq_gui.recipes.encode.cuts import read_cut
from prioq_gui.recipes.encode.maker import MovieMaker
from prioq_gui.recipes.encode.soundtrack import Soundtrack
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media import thumbnails
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.ffmpeg import run_ffmpeg
from prioq_gui.recipes.media.movie_formats import container_arguments, frame_rate
from prioq_gui.recipes.media.pictures.file import DamagedError, Pixels
from prioq_gui.recipes.media.pictures.picture import Picture, centred
from prioq_gui.recipes.media.video import filters
from prioq_gui.recipes.review.frames import FrameReader
from prioq_gui.recipes.review.sound import sound_piece
from prioq_gui.recipes.running.task import RunningTask

_SHOTS_CHECKED = 8
_CARD_GREY, _CARD_COLUMNS = 40, 36

Shown = tuple[int, int | None]  # a shot's index, and its frame, or None for its card


class CutEncode(MovieMaker):
    def __init__(self, task: RunningTask, scratch: Path) -> None:
        source = task.order.source
        rate = frame_rate(task.settings["frames_fps"])
        self._clips = read_cut(source.path).clips
        seconds = sum(each.length / each.fps for each in self._clips)
        super().__init__(task, scratch, Geometry(source.width, source.height), rate, seconds)
        self._present = [FrameSet(format_frames(sorted(each.pictures))) for each in self._clips]
        self._rate = float(self._target.rate)
        lengths = (max(round(each.length / each.fps * self._rate), 1) for each in self._clips)
        self._starts = [0, *accumulate(lengths)]
        self._length = self._starts[-1]
        self._has_sound = bool(self._target.format.sound and any(e.sound for e in self._clips))
        self._reader = FrameReader()
        every = -(-len(self._clips) // _SHOTS_CHECKED)
        self._checked_frames = [
            (self._starts[at] + self._starts[at + 1]) // 2
            for at in range(0, len(self._clips), every)
        ]

    def run(self) -> None:
        with closing(self._reader):
            super().run()

    def _encode(self) -> None:
        task, target, total = self._task, self._target, self._starts[-1]
        size = "x".join(map(str, target.geometry.size))
        arguments = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-framerate", str(target.rate)]
        arguments += ["-video_size", size, "-i", "pipe:0"]
        if (sound := self._sound) is not None:
            arguments += [*sound.input, "-map", "0:v", *sound.arguments(1), "-map_metadata", "-1"]
        finishing = filters.finishing(target, self._scratch, range(1, total + 1))
        arguments += ["-vf", ",".join([*filters.from_rgb(target, self._scratch), *finishing])]
        arguments += target.format.video_arguments()
        arguments += container_arguments(self._movie.name, self._timecode)
        run_ffmpeg(
            task.tools,
            [*arguments, self._movie.name],
            self._scratch,
            lambda done: self._progress(done / (target.lead + total)),
            self._raw_frames(),
        )

    def _raw_frames(self) -> Iterator[bytes]:
        under_slate = [0] * self._target.lead
        for shown, frames in groupby(chain(under_slate, range(self._length)), self._shown_at):
            data = self._pixels(shown).tobytes()
            yield from (data for _ in frames)

    def _shown_at(self, frame: int) -> Shown:
        index = bisect_right(self._starts, frame) - 1
        clip = self._clips[index]
        offset = int((frame - self._starts[index] + 0.5) / self._rate * clip.fps)
        number = clip.first + min(offset, clip.length - 1)
        return index, number if clip.movie else self._present[index].standing_in_for(number)

    def _pixels(self, shown: Shown) -> Pixels:
        (index, number), geometry = shown, self._target.geometry
        clip = self._clips[index]
        if number is None or (frame := clip.frame(number)) is None:
            return _card(clip.name, geometry)
        check_still_within(self._task.order.within, [frame.path])
        try:
            picture = self._reader.picture(frame, self._task.tools)
        except (DamagedError, BadInputError) as error:
            raise BadInputError(
                f"Frame {number} of {clip.name} cannot be used: {error} Make it again and retry, "
                "or export the cut without that shot."
            ) from None
        return centred(picture.fitted(geometry, enlarge=True).for_screen(), *geometry.size)

    def _own_sound(self) -> Soundtrack | None:
        if not self._has_sound:
            return None
        self._write_sound(self._scratch / "sound.raw")
        raw = ["-f", "s16le", "-ar", str(SOUND_RATE), "-ac", "2", "-i", "sound.raw"]
        run_ffmpeg(self._task.tools, [*raw, "-c", "copy", "sound.w64"], self._scratch)
        path, encoder = str(self._scratch / "sound.w64"), self._target.format.sound
        return Soundtrack.of_file(path, encoder, self._picture_span, self._task.tools)

    def _write_sound(self, path: Path) -> None:
        """Each shot's is cut or padded to the sample, so that none drifts."""
        ends = [round(start / self._rate * SOUND_RATE) for start in self._starts]
        piece_bytes = SOUND_PIECE_SECONDS * SOUND_RATE * SOUND_SAMPLE_BYTES
        with path.open("wb") as file:
            for clip, start, end in zip(self._clips, ends, ends[1:], strict=False):
                wanted = (end - start) * SOUND_SAMPLE_BYTES
                source = clip.sound_source()
                for piece, done in enumerate(range(0, wanted, piece_bytes)):
                    samples = sound_piece(source, piece, self._task.tools) if source else b""
                    file.write(samples.ljust(piece_bytes, b"\0")[: wanted - done])

    def _compare(self, movie: Movie) -> None:
        total, lead, size = self._starts[-1], self._target.lead, self._target.shown.size
        movie.check_form(lead + total)
        if not self._settings.audio:
            movie.check_tracks(int(self._has_sound))
        if self._has_sound:
            movie.check_track(0, *self._picture_span)
        made = movie.frames_at([(lead + frame) / self._rate for frame in self._checked_frames])
        for frame, found in zip(self._checked_frames, made, strict=True):
            around = []
            for near in range(max(frame - 1, 0), min(frame + 2, total)):
                pixels = middle_of(self._pixels(self._shown_at(near)), size)
                around.append(Frame((lead + near) / self._rate, shrunk(pixels)))
            movie.check_frame(found, around)

    def _show(self, movie: Movie) -> None:
        first = self._pixels(self._shown_at(self._checked_frames[0]))
        thumbnails.show(self._task, Picture(first), None)


def _card(name: str, geometry: Geometry) -> Pixels:
    width, height = geometry.size
    card = Image.new("RGB", geometry.size, (_CARD_GREY,) * 3)
    font = ImageFont.truetype(shipped("fonts", "DejaVuSans.ttf"), max(width // 30, 6))
    lines = [*textwrap.wrap(name, _CARD_COLUMNS, max_lines=3, placeholder="…"), "No frames yet"]
    middle = width / 2, height / 2
    ImageDraw.Draw(card).text(middle, "\n".join(lines), "white", font, "mm", align="center")
    return np.asarray(card)
