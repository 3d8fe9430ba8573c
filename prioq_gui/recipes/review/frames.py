"""Reading the frames of clips, whether they are files or parts of a movie."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.clips import Frame, MovieFacts
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.pictures.picture import Picture
from prioq_gui.recipes.media.pictures.read import read_picture
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.programs.find import Tools

if TYPE_CHECKING:
    from prioq_gui.recipes.review.movie_reader import MovieReader

_KEPT = 2  # of pictures and of open movies: both sides of a comparison


class FrameReader:
    def __init__(self) -> None:
        self._pictures: dict[object, Picture] = {}  # oldest first
        self._movies: dict[object, MovieReader] = {}

    def close(self) -> None:
        while self._movies:
            self._movies.popitem()[1].close()

    def describe(self, frame: Frame, tools: Tools) -> MovieFacts:
        return self._movie(frame, tools).facts

    def picture(self, frame: Frame, tools: Tools, layer: str = "", movie_width: int = 0) -> Picture:
        """A movie's frame is halved for as long as it stays `movie_width` wide."""
        if frame.index is not None:
            _check_layer(frame, layer, ())
            whole = self._movie(frame, tools).picture(frame.index, movie_width)
            width, height = frame.size or whole.geometry.size
            return replace(whole, pixels=whole.pixels[:height, :width])
        key = _identity(frame), layer
        if (picture := self._pictures.pop(key, None)) is None:
            while len(self._pictures) >= _KEPT:
                del self._pictures[next(iter(self._pictures))]
            reading = Reading.of(frame.reading | ({"layer": layer} if layer else {}))
            picture = read_picture(frame.path, reading)
            _check_layer(frame, layer, picture.header.layers if picture.header else ())
        self._pictures[key] = picture
        return picture

    def _movie(self, frame: Frame, tools: Tools) -> "MovieReader":
        from prioq_gui.recipes.review.movie_reader import MovieReader

        if (movie := self._movies.pop(key := _identity(frame), None)) is None:
            while len(self._movies) >= _KEPT:
                self._movies.pop(next(iter(self._movies))).close()
            movie = MovieReader(frame.path, Reading.of(frame.reading), tools)
        self._movies[key] = movie
        return movie


def _identity(frame: Frame) -> object:
    check_still_within(frame.within, [frame.path])
    try:
        found = os.stat(frame.path)
    except FileNotFoundError:
        raise BadInputError(f"{frame.path} is not there any more.") from None
    return frame.path, found.st_size, found.st_mtime_ns, msgspec.json.encode(frame.reading)


def _check_layer(frame: Frame, layer: str, layers: tuple[str, ...]) -> None:
    if layer and layer not in layers:
        raise BadInputError(f'{os.path.basename(frame.path)} has no pass "{layer}".')
