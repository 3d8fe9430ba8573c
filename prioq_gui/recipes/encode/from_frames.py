"""A movie from frames. We decode them, since ffmpeg passes over gaps, damage and EXR layers."""

import os
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import accumulate, pairwise, repeat
from pathlib import Path

import msgspec

from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.encode.check.movie import Movie
from prioq_gui.recipes.encode.check.sampling import Frame, middle_of, shrunk
from prioq_gui.recipes.encode.maker import MovieMaker
from prioq_gui.recipes.encode.plan import WAY_PAST_DAMAGE
from prioq_gui.recipes.encode.soundtrack import Soundtrack
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media import thumbnails
from prioq_gui.recipes.media.description import Description, Geometry
from prioq_gui.recipes.media.ffmpeg import run_ffmpeg
from prioq_gui.recipes.media.movie_formats import container_arguments, frame_rate
from prioq_gui.recipes.media.pictures.file import Pixels
from prioq_gui.recipes.media.pictures.picture import Picture, centred
from prioq_gui.recipes.media.pictures.read import UNREADABLE, read_header, read_picture
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.media.sequences import usual_step
from prioq_gui.recipes.media.video import filters
from prioq_gui.recipes.running.task import RunningTask

_READERS = min(os.cpu_count() or 1, 4)
_CHECKED_PLACES = (0, 0.5, 1)


def frames_held(numbers: list[int], close_gaps: bool) -> list[int]:
    """For how many of the movie's frames each picture stays, so that its length is true."""
    if close_gaps:
        return [1] * len(numbers)
    ends = [*numbers[1:], numbers[-1] + usual_step(numbers)]
    return [end - number for number, end in zip(numbers, ends, strict=True)]


class FramesEncode(MovieMaker):
    def __init__(self, task: RunningTask, scratch: Path, inputs: list[Passenger]) -> None:
        self._task, self._inputs, settings = task, inputs, task.settings
        self._reading = Reading.of(settings)
        numbers = [each.frame for each in inputs if each.frame is not None]
        if len(set(numbers)) != len(inputs):
            numbers = list(range(1, len(inputs) + 1))
        self._numbers = numbers
        self._holds = frames_held(numbers, settings["gaps"] == "close")
        sample = self._sample()
        self._frame = self._usual_geometry(sample)
        rate, timecode = frame_rate(settings["frames_fps"]), ""
        with suppress(*UNREADABLE):
            timecode = read_header(inputs[0].path).timecode
        seconds = float(sum(self._holds) / rate)
        super().__init__(task, scratch, self._frame, rate, seconds, timecode, max(numbers[0], 0))
        movie_format = self._target.format
        self._step = int(rate / self._target.rate)  # 1, unless the format is too slow
        if self._settings.span:
            self._trim(self._cut * self._step, (self._cut + self._length) * self._step)
        self._total = self._length = -(-sum(self._holds) // self._step)
        self._deep = sample.is_deep and (movie_format.is_deep or bool(self._target.lut))
        self._has_sound = bool(settings["sound"] and movie_format.sound)
        self._checked_frames = sorted({round(at * (self._total - 1)) for at in _CHECKED_PLACES})
        self._samples: dict[int, Pixels] = {}  # by the input's index
        if not task.order.passengers:
            thumbnails.show(task, sample, None)

    def _trim(self, start: int, end: int) -> None:
        """Keep what shows between these, which count the source's frames with its gaps."""
        edges = enumerate(pairwise([0, *accumulate(self._holds)]))
        kept = [(at, since, until) for at, (since, until) in edges if until > start and since < end]
        self._inputs = [self._inputs[at] for at, _, _ in kept]
        self._numbers = [self._numbers[at] + max(start - since, 0) for at, since, _ in kept]
        self._holds = [min(until, end) - max(since, start) for _, since, until in kept]

    def _usual_geometry(self, sample: Picture) -> Geometry:
        """That of most frames, which inspection found out, or else the sample's."""
        order = self._task.order
        if order.passengers or "description" not in order.source.facts:
            return sample.geometry
        return msgspec.convert(order.source.facts["description"], Description).geometry.upright

    def _encode(self) -> None:
        task, target, total, first = self._task, self._target, self._total, self._numbers[0]
        layouts = ("rgba", "rgba64le") if target.format.keeps_alpha else ("rgb24", "rgb48le")
        arguments = [
            *("-f", "rawvideo", "-pix_fmt", layouts[self._deep], "-framerate", str(target.rate)),
            *("-video_size", "x".join(map(str, target.geometry.size)), "-i", "pipe:0"),
        ]
        if (sound := self._sound) is not None:
            arguments += [*sound.input, "-map", "0:v", *sound.arguments(1), "-map_metadata", "-1"]
            arguments += ["-map_chapters", "-1"]
        elif task.settings["sound"]:
            task.warn(f"{target.format.label} cannot hold the sound of {task.order.source.name}.")
        numbers = range(first, first + total * self._step, self._step)
        chain = [
            *filters.from_rgb(target, self._scratch),
            *filters.finishing(target, self._scratch, numbers),
        ]
        # Key frames where the check looks, so that it decodes next to nothing.
        keys = "+".join(f"eq(n,{target.lead + frame})" for frame in self._checked_frames)
        arguments += [
            *("-vf", ",".join(chain), "-force_key_frames", f"expr:{keys}"),
            *target.format.video_arguments(),
            *container_arguments(self._movie.name, self._timecode),
            self._movie.name,
        ]
        feed, total = self._raw_frames(), target.lead + total
        run_ffmpeg(task.tools, arguments, self._scratch, lambda n: self._progress(n / total), feed)

    def _own_sound(self) -> Soundtrack | None:
        if not self._has_sound:
            return None
        task, first = self._task, self._numbers[0]
        renderer = Library(None).recipe(task.order.source.kind)
        mixed = renderer.mix_sound(task, first, first + self._total - 1, self._scratch)
        encoder, volume = self._target.format.sound, task.settings["sound"].get("volume", 1)
        return Soundtrack.of_file(str(mixed), encoder, self._picture_span, task.tools, volume)

    def _compare(self, movie: Movie) -> None:
        rate, lead = float(self._target.rate), self._target.lead
        movie.check_form(lead + self._total)
        if not self._settings.audio:
            movie.check_tracks(int(self._has_sound))
        if self._has_sound:
            movie.check_track(0, *self._picture_span)
        made = movie.frames_at([(lead + frame) / rate for frame in self._checked_frames])
        for frame, found in zip(self._checked_frames, made, strict=True):
            around = []
            for each in range(max(frame - 1, 0), min(frame + 2, self._total)):
                with suppress(*UNREADABLE):
                    sample = self._sample_of(self._index_at(each))
                    around.append(Frame((lead + each) / rate, sample))
            if any(each.time == found.time for each in around):
                movie.check_frame(found, around)

    def _index_at(self, frame: int) -> int:
        """Which input a frame of the movie shows. It goes by the numbers, and not by the holds."""
        if self._task.settings["gaps"] == "close":
            return frame * self._step
        return bisect_right(self._numbers, self._numbers[0] + frame * self._step) - 1

    def _sample_of(self, index: int) -> Pixels:
        if index not in self._samples:
            self._samples[index] = shrunk(middle_of(self._prepare(index), self._target.shown.size))
        return self._samples[index]

    def _sample(self) -> Picture:
        middle = len(self._inputs) // 2
        for index in (*range(middle, len(self._inputs)), *range(middle)):
            try:
                return read_picture(self._inputs[index].path, self._reading)
            except UNREADABLE as error:
                self._damaged(index, error)
        raise BadInputError("None of the frames can be read.")

    def _damaged(self, index: int, error: Exception) -> None:
        sentence = f"Frame {self._numbers[index]} cannot be used: {error}"
        if not self._task.settings["allow_damage"]:
            raise BadInputError(f"{sentence} {WAY_PAST_DAMAGE}")
        self._task.warn(f"{sentence} Its neighbour stands in for it.")

    def _prepare(self, index: int) -> Pixels:
        geometry, keeps_alpha = self._target.geometry, self._target.format.keeps_alpha
        picture = read_picture(self._inputs[index].path, self._reading)
        for warning in picture.warnings(self._task.input_name, keeps_alpha):
            self._task.warn(warning)
        if picture.geometry == self._frame:  # to the pixel, though the movie's width is rounded
            picture = picture.resized(geometry)
        elif self._task.order.passengers:  # a dropped sequence was warned of when it was added
            size = "×".join(map(str, self._frame.size))
            self._task.warn(f"Some frames are not {size} like the rest, and are fitted to that.")
        picture = picture.fitted(geometry, enlarge=True)
        return centred(picture.for_screen(keeps_alpha, self._deep), *geometry.size)

    def _read_ahead(self) -> Iterator[Future[Pixels]]:
        with ThreadPoolExecutor(_READERS) as pool:
            ahead: deque[Future[Pixels]] = deque()
            for index in range(len(self._inputs)):
                ahead.append(pool.submit(self._prepare, index))
                if len(ahead) > _READERS:
                    yield ahead.popleft()
            yield from ahead

    def _raw_frames(self) -> Iterator[bytes]:
        data, owed, sent = b"", 0, 0
        watch = None if self._task.order.passengers else thumbnails.BlackWatch(self._task)
        near = (frame + step for frame in self._checked_frames for step in (-1, 0, 1))
        sampled = {self._index_at(frame) for frame in near}
        for index, reading in enumerate(self._read_ahead()):
            try:
                pixels = reading.result()
                data = pixels.tobytes()
                if index in sampled:
                    self._samples[index] = shrunk(middle_of(pixels, self._target.shown.size))
                if watch is not None:  # a render has flagged its own
                    watch.see(self._numbers[index], pixels)
            except UNREADABLE as error:
                self._damaged(index, error)
            owed += self._holds[index]
            if data and not sent:  # for the slate to cover
                yield from repeat(data, self._target.lead)
            while data and sent < owed:
                sent += self._step
                yield data
