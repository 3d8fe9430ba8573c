"""What making a movie from frames and from a video have in common."""

import os
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import msgspec

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.files import remove_folder
from prioq_gui.jobs.records import Absence
from prioq_gui.recipes.encode import hardware, size_limit
from prioq_gui.recipes.encode.check.movie import SMALLEST_COMPARED, MismatchError, Movie
from prioq_gui.recipes.encode.extra_files import check_there
from prioq_gui.recipes.encode.plan import WAY_PAST_DAMAGE, slower_than
from prioq_gui.recipes.encode.settings import EncodeSettings
from prioq_gui.recipes.encode.soundtrack import Soundtrack
from prioq_gui.recipes.encode.target import target_for
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.ffmpeg import run_ffmpeg
from prioq_gui.recipes.media.file_types import extension_of
from prioq_gui.recipes.media.movie_formats import MovieFormat
from prioq_gui.recipes.media.sequences import Pattern
from prioq_gui.recipes.media.video import tracks
from prioq_gui.recipes.media.video.timecode import Timecode
from prioq_gui.recipes.running.requirements import AbsentError
from prioq_gui.recipes.running.subprocesses import write_log
from prioq_gui.recipes.running.task import RunningTask

_DULL_KILOBITS = 24  # for each channel
_FIRST_PASS_SHARE = 0.3
_LONGEST_IN_TWO_PASSES = 60.0  # seconds; a longer movie gets near its size in one, and can resume


class MovieMaker(ABC):
    def __init__(
        self,
        task: RunningTask,
        scratch: Path,
        source: Geometry,
        rate: Fraction,
        seconds: float,
        timecode: str = "",
        first_frame: int = 0,
    ) -> None:
        """`seconds` is the whole source's length, and `timecode` its first, at this rate.

        With no timecode, a burnt-in one counts from `first_frame`.
        """
        self._task, self._scratch = task, scratch
        self._pass_share = (0.0, 1.0)
        self._settings = settings = EncodeSettings.of(task.settings)
        for path in settings.files.values() if task.is_on_farm else ():
            if not os.path.isfile(path):  # another computer may see it
                raise AbsentError(Absence(path=path, kind="file"))
        check_there(settings)
        check_still_within(task.order.within, settings.guests_files)
        movie_format = settings.movie_format
        ending = ".mov" if movie_format.is_sequence else extension_of(task.order.stop.output)
        self._movie = scratch / f"movie{ending}"
        for warning in slower_than(rate, movie_format):
            task.warn(warning)
        held = movie_format.rate_for(rate)
        start, end = settings.span or (0.0, None)
        self._cut = round(start * held)  # frames that the trim takes off the start
        self._length = round(min(end or seconds, seconds) * held) - self._cut
        if settings.span and self._length < 1:
            raise BadInputError(f"The trim starts after the source's end, at {seconds:.1f} s.")
        stated = tracks.timecode_for(timecode, rate, held, ".mov")
        first = Timecode.of(stated, held).later(self._cut + (0 if stated else first_frame))
        self._target = target_for(settings, source, held, self._length, first)
        self._timecode = ""  # of the file, so that the picture has its own after a slate
        if stated or settings.timecode:
            at_start = str(first.later(-self._target.lead))
            self._timecode = tracks.timecode_for(at_start, held, held, ending)

    @abstractmethod
    def _encode(self) -> None:
        """Write `self._movie`."""

    @abstractmethod
    def _compare(self, movie: Movie) -> None:
        """Raise `MismatchError` unless this is the source's movie."""

    @abstractmethod
    def _own_sound(self) -> Soundtrack | None:
        """The source's."""

    def _copy(self) -> bool:
        """Write `self._movie` with the source's picture as it is stored, if that will do."""
        return False

    def _show(self, movie: Movie) -> None:  # noqa: B027
        """Give the job a picture of the checked movie."""

    @property
    def _picture_span(self) -> tuple[float, float]:
        """From when to when the movie shows the source, in seconds."""
        lead, rate = self._target.lead, self._target.rate
        return float(lead / rate), float((lead + self._length) / rate)

    @property
    def _limit(self) -> float:
        return self._settings.max_mb * 1e6

    def _progress(self, fraction: float) -> None:
        """Of the pass under way."""
        start, end = self._pass_share
        self._task.progress(start + (end - start) * fraction)

    def _budget(self, sound: Soundtrack | None) -> size_limit.Budget:
        seconds, rate = self._picture_span[1], float(self._target.rate)
        return size_limit.Budget(self._limit, seconds, rate, sound.channels if sound else 0)

    @cached_property
    def _sound(self) -> Soundtrack | None:
        task, settings, encoder = self._task, self._settings, self._target.format.sound
        if settings.audio:
            sound = Soundtrack.of_file(settings.audio, encoder, self._picture_span, task.tools)
        elif (own := self._own_sound()) is not None:
            sound = own
        else:
            return None
        if self._limit:
            sound.keep_within(kilobits := self._budget(sound).kilobits_a_channel)
            if kilobits < _DULL_KILOBITS:
                task.warn(
                    f"To fit in {settings.max_mb:g} MB, the sound has only {sound.kilobits} kbit "
                    "a second, and may be dull."
                )
        if settings.loudness:
            sound.level(settings.loudness, task.tools, self._scratch, task.warn)
        elif settings.audio:
            sound.note_loudness(task.tools, self._scratch)
        return sound

    def run(self) -> None:
        task, output = self._task, self._task.order.stop.output
        is_sequence = self._target.format.is_sequence
        if not is_sequence and task.keep(output, mismatch=self._mismatch):
            return
        if movie := self._copied() or self._made_in_hardware() or self._made_in_software():
            if min(size := self._target.shown.size) < SMALLEST_COMPARED:
                task.warn(
                    f"The picture is only {size[0]}×{size[1]}, which is too small to check. "
                    "Compression may change its colours."
                )
            self._show(movie)
        if is_sequence:
            self._place_frames()
        else:
            task.place(self._movie, output)

    def _copied(self) -> Movie | None:
        if self._settings.copy and self._copy():
            with suppress(MismatchError):
                movie = self._checked(self._movie)
                write_log("The picture needed no change, so it was copied.")
                return movie
        return None

    def _made_in_hardware(self) -> Movie | None:
        task, usual = self._task, self._target
        if not self._settings.hardware:
            return None
        found = hardware.working_format(usual, self._settings.quality, task.tools, self._scratch)
        if found is None:
            why = f"No graphics card here can make this {usual.format.label}"
        else:
            try:
                self._encode_within_limit(found)
                return self._checked(self._movie)
            except AbsentError:
                raise
            except (MismatchError, PrioQError) as error:
                write_log(str(error))
                why, self._target = f"The graphics card failed with {found.encoders[0]}", usual
        task.warn(f"{why}, so the processor made it.")
        return None

    def _made_in_software(self) -> Movie | None:
        """None if it fails the check, and is allowed to."""
        self._encode_within_limit(self._target.format)
        began = time.monotonic()
        try:
            movie = self._checked(self._movie)
        except MismatchError as error:
            self._refuse(str(error))
            return None
        write_log(f"The movie was checked in {time.monotonic() - began:.2f} s.")
        return movie

    def _encode_within_limit(self, movie_format: MovieFormat) -> None:
        settings = self._settings
        if not self._limit or settings.quality or settings.bitrate:
            self._encode_as(movie_format)
            if not self._limit or self._movie.stat().st_size <= self._limit:
                return
        budget = self._budget(self._sound)
        first = budget.bitrate(self._sound.kilobits if self._sound else 0)
        if movie_format.encoders[0] == "libx264" and budget.seconds < _LONGEST_IN_TWO_PASSES:
            looking = replace(movie_format, video=(*movie_format.video, "-pass", "1"))
            self._pass_share = (0.0, _FIRST_PASS_SHARE)
            self._encode_as(looking.with_bitrate(min(max(first, 1e4), 1e8)))
            self._pass_share = (_FIRST_PASS_SHARE, 1.0)
            movie_format = replace(movie_format, video=(*movie_format.video, "-pass", "2"))
        size_limit.fit(
            self._movie,
            self._limit,
            first,
            lambda bitrate: self._encode_as(movie_format.with_bitrate(bitrate)),
        )

    def _encode_as(self, movie_format: MovieFormat) -> None:
        self._target = replace(self._target, format=movie_format)
        self._encode()

    def _place_frames(self) -> None:
        """Each frame of the checked movie is a whole picture file already."""
        task, pattern = self._task, msgspec.convert(self._task.settings["pattern"], Pattern)
        splitting = ["-i", self._movie.name, "-map", "0:v", "-c", "copy", "-f", "image2"]
        run_ffmpeg(task.tools, [*splitting, f"frame-%09d{pattern.tail}"], self._scratch)
        self._movie.unlink()
        made = sorted(self._scratch.glob("frame-*"))
        for number, path in enumerate(made, task.settings["first_number"]):
            task.place(path, pattern.path(number), number)
            task.progress(1.0)

    def _checked(self, path: Path | str) -> Movie:
        movie = Movie(path, self._target, self._task.tools, self._scratch / "made")
        self._compare(movie)
        movie.check_slate()
        if self._limit and (size := os.path.getsize(path)) > self._limit:
            raise MismatchError(f"it has {size / 1e6:.4g} MB, which is over the limit")
        if (self._settings.audio or self._settings.loudness) and (sound := self._sound):
            movie.check_loudness(sound.loudness)
            if self._settings.audio:
                movie.check_sound_file(sound, self._picture_span)
        return movie

    def _mismatch(self, path: str) -> str:
        for file in self._settings.files.values():
            if os.path.getmtime(file) > os.path.getmtime(path):
                return f"{os.path.basename(file)} has changed since it was made"
        try:
            self._checked(path)
        except MismatchError as error:
            return str(error)
        return ""

    def _refuse(self, fault: str) -> None:
        task = self._task
        if task.settings["allow_damage"]:
            task.warn(f"The movie does not match its source: {fault}.")
            return
        remove_folder(task.settings["parts"])
        raise PrioQError(
            f"The movie came out wrong, so it was thrown away: {fault}. Check that the disk of "
            f"{os.path.dirname(task.order.stop.output)} is not full. If it is not, the source may "
            f"be at fault. {WAY_PAST_DAMAGE}"
        )
