"""Checking a movie against the video that it was made from."""

import math
from bisect import bisect_left, bisect_right
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from prioq_gui.recipes.encode.check.likeness import sound_fault
from prioq_gui.recipes.encode.check.movie import (
    CONVERTED_LEEWAY,
    SOUND_SECONDS,
    MismatchError,
    Movie,
    as_heard,
)
from prioq_gui.recipes.encode.check.sampling import Frame, Run, Sampler
from prioq_gui.recipes.media.colour.convert import Floats
from prioq_gui.recipes.media.ffprobe import Packets
from prioq_gui.recipes.media.video.streams import Video
from prioq_gui.recipes.media.video.timing import first_jump, span_of

_AROUND = 2  # frames on each side of the one that is compared
_QUICKLY_DECODED_PIXELS = 5e7  # so small a movie is sampled far from its key frames too


class VideoCheck:
    """`zero` is the source's time at which the movie should start, counting any slate."""

    def __init__(
        self, movie: Movie, path: str, video: Video, packets: Packets, zero: float, folder: Path
    ) -> None:
        self._movie, self._video, self._zero = movie, video, zero
        self._packets = packets.by_stream
        self._rate = float(movie.target.rate)
        folder.mkdir(exist_ok=True)
        shown, whole = movie.target.shown, movie.target.geometry
        middle = shown.width / whole.width, shown.height / whole.height
        self._sampler = Sampler(
            path, video, movie.sampler.tools, folder, shown.aspect, None, middle
        )
        self._lead = movie.target.lead / self._rate
        self._frames = self._packets.get(video.stream, [])
        self._jump = first_jump(video, self._frames)

    def run(
        self, part_seconds: float, subtitles: int, trimmed_to: float | None, gain: float | None
    ) -> bool:
        """Raise `MismatchError`, or say whether any of the source's frames could be compared.

        `trimmed_to` is the movie's length if it is trimmed. `gain` is in dB, and None if the movie
        does not have the source's sound.
        """
        movie = self._movie
        if not self._frames:
            return False
        end = span_of(self._video, self._frames)[1]
        end = end if trimmed_to is None else min(end, self._zero + trimmed_to)
        # Files disagree with their own packets on how long the last frame stays.
        slack = 1.5 / float(self._video.rate) + (1.0 if self._jump else 0.0)
        movie.check_form(round((end - self._zero) * self._rate), math.ceil(slack * self._rate))
        if (found := len(movie.video.subtitles)) < subtitles:
            raise MismatchError(f"the number of its subtitle tracks is {found}, not {subtitles}")
        groups = [] if gain is None else self._check_sound_lengths(trimmed_to)
        moments = self._moments(part_seconds)
        with ThreadPoolExecutor(1) as pool:
            sampling = pool.submit(self._sample_source, moments, groups)
            made = movie.frames_at([time for _, time in moments])
            tracks = [(movie.video.sound[at], start) for start, group in groups for at in group]
            wanted = [(each.stream, each.channels, movie.start + start) for each, start in tracks]
            made_sound = movie.sampler.loudness(wanted, SOUND_SECONDS)
            source, source_sound = sampling.result()
        leeway = 1.0 if self._video.colour.is_for_screen else CONVERTED_LEEWAY
        for frame, around in zip(made, source, strict=True):
            movie.check_frame(frame, around, leeway * (2 if self._video.is_interlaced else 1))
        for (start, group), power in zip(groups, source_sound, strict=True):
            seconds = SOUND_SECONDS if trimmed_to is None else trimmed_to - start
            power = as_heard(power, seconds, gain or 0)
            if fault := sound_fault(sum((made_sound[at] for at in group), 0 * power), power):
                raise MismatchError(f"its sound track {group[0] + 1} {fault}")
        return any(source)

    def _check_sound_lengths(self, trimmed_to: float | None) -> list[tuple[float, list[int]]]:
        """For each source track, where to listen to it and the movie's tracks that hold it."""
        movie, groups, at = self._movie, [], 0
        tracks = movie.video.sound
        for number, track in enumerate(self._video.sound, 1):
            group: list[int] = []
            packets = self._packets[track.stream]
            # A track of many channels may have become several.
            while at < len(tracks) and (
                not group
                or (track.channels > 8 and sum(tracks[i].channels for i in group) < track.channels)
            ):
                group.append(at)
                at += 1
            if not group:
                raise MismatchError(f"it lacks sound track {number}")
            if (
                (channels := sum(tracks[index].channels for index in group))
                <= 2
                < track.channels - 1
            ):
                raise MismatchError(
                    f"its sound track {number} has {channels} of {track.channels} channels"
                )
            start, end = (time - self._zero for time in span_of(self._video, packets))
            slack = max((end - start) / len(packets), packets[-1].seconds) + bool(self._jump)
            end = end if trimmed_to is None else trimmed_to
            for index in group:
                movie.check_track(index, max(start, self._lead), end, slack)
            groups.append((max(start - 0.5, self._lead), group))
        movie.check_tracks(at)
        return [] if self._jump else groups

    def _moments(self, part_seconds: float) -> list[tuple[Run, float]]:
        """A frame in each part, or a few in a short movie, where both files are quick to decode."""
        movie, frames = self._movie, sorted(self._frames[: self._jump])
        times = [frame.time - self._zero for frame in frames]
        keys = [frame.time - self._zero for frame in frames if frame.is_key]
        first = keys[0] if keys else times[0]
        if self._jump or not all(frame.has_time for frame in frames):  # a seek would land anywhere
            keys, times = [first], [time for time in times if time < first + 2]
        length = min(times[-1], movie.times[-1])
        every = (
            min(part_seconds, max(length / 3, 0.1)) if length < 2 * part_seconds else part_seconds
        )
        margin = _AROUND / min(self._rate, float(self._video.rate))

        def cost(time: float) -> float:
            return sum(time - _latest(each, time) for each in (keys, movie.keys))

        cheapest: dict[int, float] = {}
        sizes = (math.prod(each.geometry.size) for each in (self._video, movie.video))
        is_small = max(sizes) * len(times) < _QUICKLY_DECODED_PIXELS
        others = times[:: max(len(times) // 4, 1)] if is_small else []
        for time in sorted(max(key, self._lead) for key in (first, *keys, *others, *movie.keys)):
            part = int((time + margin) / every)
            is_better = part not in cheapest or cost(time) < cost(cheapest[part])
            if first <= time + 1e-6 and (time + margin <= length or not cheapest) and is_better:
                cheapest[part] = time
        moments = []
        for time in cheapest.values():
            at = movie.times[
                min(bisect_left(movie.times, time + margin - 1e-3), len(movie.times) - 1)
            ]
            low = max(bisect_right(times, time + 1e-3) - 1, 0)
            count = bisect_right(times, at + margin + 1e-3) - low + 1
            key = _latest(keys, times[low])
            run = Run(
                None if key <= first else key + self._zero, times[low] + self._zero - 2e-3, count
            )
            moments.append((run, at))
        return moments

    def _sample_source(
        self, moments: list[tuple[Run, float]], groups: list[tuple[float, list[int]]]
    ) -> tuple[list[list[Frame]], list[Floats]]:
        runs = self._sampler.frames([run for run, _ in moments])
        zero = self._zero
        if runs and runs[0] and not all(frame.has_time for frame in self._frames):
            zero += runs[0][0].time - min(self._frames).time  # the decoder's delay
        wanted = [
            (track.stream, track.channels, self._zero + start)
            for track, (start, _) in zip(self._video.sound, groups, strict=False)
        ]
        frames = [[Frame(time - zero, pixels) for time, pixels in run] for run in runs]
        return frames, self._sampler.loudness(wanted, SOUND_SECONDS)


def _latest(times: list[float], time: float) -> float:
    """The last of these that is not after `time`."""
    return times[max(bisect_right(times, time + 1e-3) - 1, 0)] if times else 0.0
