"""A movie from frames. We decode them, since ffmpeg passes over gaps, damage and EXR layers."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import msgspec

from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.encode.from_video import WAY_PAST_DAMAGE
from prioq_gui.recipes.library import Library
from prioq_gui.recipes.media import colour, ffmpeg, pictures, thumbnails
from prioq_gui.recipes.media.look import Look
from prioq_gui.recipes.media.movie_formats import FORMATS, container_arguments, frame_rate
from prioq_gui.recipes.media.pictures import Picture, Pixels
from prioq_gui.recipes.media.sequences import usual_step
from prioq_gui.recipes.running.task import RunningTask

_READERS = min(os.cpu_count() or 1, 4)


def encode_frames(task: RunningTask, inputs: list[Passenger], movie: Path) -> None:
    _Encode(task, inputs).make(movie)


def frames_held(numbers: list[int], close_gaps: bool) -> list[int]:
    """For how many of the movie's frames each picture stays, so that its length is true."""
    if close_gaps:
        return [1] * len(numbers)
    ends = [*numbers[1:], numbers[-1] + usual_step(numbers)]
    return [end - number for number, end in zip(numbers, ends, strict=True)]


class _Encode:
    def __init__(self, task: RunningTask, inputs: list[Passenger]) -> None:
        self._task, self._inputs, settings = task, inputs, task.settings
        self._format = FORMATS[settings["format"]]
        self._look = msgspec.convert(settings["look"], Look) if settings["look"] else None
        numbers = [each.frame for each in inputs if each.frame is not None]
        if len(set(numbers)) != len(inputs):
            numbers = list(range(1, len(inputs) + 1))
        self._numbers = numbers
        self._holds = frames_held(numbers, settings["gaps"] == "close")
        sample = self._sample()
        # 16 bits where the frames have them and the movie can use them.
        self._deep = sample.pixels.itemsize > 1 and "10" in self._format.pixels
        self._size = (sample.width, sample.height)
        if not task.order.passengers and task.order.source.width:
            self._size = (task.order.source.width, task.order.source.height)
        if sample.is_linear and (doubt := colour.doubt_about(self._look)):
            task.warn(doubt)
        if not task.order.passengers:
            thumbnails.show(task, sample, self._look, None)

    def make(self, movie: Path) -> None:
        task, total, first = self._task, sum(self._holds), self._numbers[0]
        layouts = ("rgba", "rgba64le") if self._format.keeps_alpha else ("rgb24", "rgb48le")
        rate = frame_rate(task.settings["frames_fps"])
        arguments = [
            *("-f", "rawvideo", "-pix_fmt", layouts[self._deep], "-framerate", str(rate)),
            *("-video_size", "x".join(map(str, self._size)), "-i", "pipe:0"),
        ]
        if task.settings["sound"] and self._format.audio:
            renderer = Library(None).recipe(task.order.source.kind)
            sound = renderer.mix_sound(task, first, first + total - 1, movie.parent)
            arguments += ["-t", f"{float(total / rate):.6f}", "-i", sound.name, *self._format.audio]
        arguments += [
            *("-vf", ",".join(ffmpeg.finishing_filters(task, first, movie.parent))),
            *(*self._format.video_arguments(), *container_arguments(movie.name), movie.name),
        ]
        ffmpeg.run_ffmpeg(
            task.tools,
            arguments,
            movie.parent,
            lambda frames: task.progress(frames / total),
            self._raw_frames(),
        )
        ffmpeg.check_movie(task, movie, total)

    def _sample(self) -> Picture:
        middle = len(self._inputs) // 2
        for index in (*range(middle, len(self._inputs)), *range(middle)):
            try:
                return pictures.read_picture(self._inputs[index].path)
            except pictures.UnreadableError as error:
                self._damaged(index, error)
        raise BadInputError("None of the frames can be read.")

    def _damaged(self, index: int, error: Exception) -> None:
        sentence = f"Frame {self._numbers[index]} cannot be used: {error}"
        if not self._task.settings["allow_damage"]:
            raise BadInputError(f"{sentence} {WAY_PAST_DAMAGE}")
        self._task.warn(f"{sentence} Its neighbour stands in for it.")

    def _prepare(self, passenger: Passenger) -> Pixels:
        picture = pictures.fitted(pictures.read_picture(passenger.path), *self._size, enlarge=True)
        shown = colour.for_screen(picture, self._look, self._format.keeps_alpha, self._deep)
        return pictures.centred(shown, *self._size)

    def _read_ahead(self) -> Iterator[Future[Pixels]]:
        with ThreadPoolExecutor(_READERS) as pool:
            ahead: deque[Future[Pixels]] = deque()
            for passenger in self._inputs:
                ahead.append(pool.submit(self._prepare, passenger))
                if len(ahead) > _READERS:
                    yield ahead.popleft()
            yield from ahead

    def _raw_frames(self) -> Iterator[bytes]:
        data, owed = b"", 0
        watch = None if self._task.order.passengers else thumbnails.BlackWatch(self._task)
        for index, reading in enumerate(self._read_ahead()):
            try:
                pixels = reading.result()
                data = pixels.tobytes()
                if watch is not None:  # a render has flagged its own
                    watch.see(self._numbers[index], pixels)
            except pictures.UnreadableError as error:
                self._damaged(index, error)
            owed += self._holds[index]
            while data and owed:
                owed -= 1
                yield data
