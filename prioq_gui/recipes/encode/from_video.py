"""A movie from another movie. A long one is made in parts, which outlive a crash."""

import math
import os
import shutil
from fractions import Fraction
from itertools import count
from pathlib import Path

from prioq_gui.common.errors import BadInputError
from prioq_gui.engine.durable import flush_file
from prioq_gui.jobs import task_messages
from prioq_gui.recipes.media import ffmpeg, ffprobe
from prioq_gui.recipes.media.ffprobe import LOCAL_ONLY, Video, as_file
from prioq_gui.recipes.media.movie_formats import FORMATS, container_arguments, frame_rate
from prioq_gui.recipes.planning.stamps import stamp_of
from prioq_gui.recipes.running.subprocesses import write_log
from prioq_gui.recipes.running.task import RunningTask

PART_SECONDS = 30
_RUN_UP_SECONDS = 0.06
WAY_PAST_DAMAGE = (
    'Copy or make it again, or turn on "Go on past damage" (--set allow_damage=yes) '
    "to use what is there."
)
_TO_STANDARD_RANGE = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:desat=0,"
    "zscale=t=bt709:m=bt709:r=tv,format=yuv444p10le"
)


def transcode(task: RunningTask, source: str, movie: Path) -> None:
    os.stat(source)  # a missing file is not a damaged one
    _Transcode(task, source, ffprobe.probe(source, task.tools)).make(movie)
    task.folder.mkdir(parents=True, exist_ok=True)
    still = task.folder / task_messages.PICTURE_NAME
    if ffprobe.save_still(movie, ffprobe.probe(movie, task.tools), still, task.tools):
        task.tell(task_messages.Pictured())


class _Transcode:
    def __init__(self, task: RunningTask, source: str, video: Video) -> None:
        self._task, self._source, self._video = task, source, video
        self._format = FORMATS[task.settings["format"]]
        self._rate = frame_rate(task.settings["fps"]) if task.settings["fps"] else video.rate
        self._expected = round(video.seconds * self._rate)
        self._input = [*LOCAL_ONLY, "-i", as_file(source)]
        self._frames = 0

    def make(self, movie: Path) -> None:
        ending = [*container_arguments(movie.name), movie.name]
        if self._video.seconds < 2 * PART_SECONDS or self._format.is_gif:
            self._encode(movie.parent, 0, [*self._sound(0), *ending])
        else:
            self._make_in_parts(movie, ending)
        ffmpeg.check_movie(self._task, movie, self._frames)

    def _sound(self, input_number: int) -> list[str]:
        if not (self._video.has_sound and self._format.audio):
            return ["-an"]
        return ["-map", f"{input_number}:a", *self._format.audio]

    def _encode(self, folder: Path, skip: int, ending: list[str]) -> None:
        """Encode from frame `skip`. It decodes up to there, since a seek could land a frame out."""
        filters = [
            *self._picture_filters(),
            *([f"trim=start_frame={skip},setpts=PTS-STARTPTS"] if skip else []),
            *self._colour_filters(),
            *ffmpeg.finishing_filters(self._task, skip + 1, folder),
        ]
        arguments = [
            *(*self._input, "-map", f"0:{self._video.stream}", "-vf", ",".join(filters)),
            *("-r", str(self._rate), *self._format.video_arguments(), *ending),
        ]

        def on_frame(frames: int) -> None:
            self._frames = skip + frames
            self._task.progress(min(self._frames / max(self._expected, 1), 0.99))

        self._frames = skip
        complaints = ffmpeg.run_ffmpeg(self._task.tools, arguments, folder, on_frame)
        seconds = float(self._frames / self._rate)
        if seconds < self._video.seconds - self._video.slack or not self._frames:
            self._damaged(f"only {seconds:.1f} s of its {self._video.seconds:.1f} s can be read")
        elif complaints.damaged:
            self._damaged("parts of it cannot be decoded")

    def _damaged(self, how: str) -> None:
        sentence = f"{os.path.basename(self._source)} is damaged: {how}."
        if not (self._task.settings["allow_damage"] and self._frames):
            shutil.rmtree(self._task.settings["parts"], ignore_errors=True)
            raise BadInputError(f"{sentence} {WAY_PAST_DAMAGE}")
        self._task.warn(sentence)

    def _picture_filters(self) -> list[str]:
        """Filters for a steady rate. A late start is filled, unless it is only a sound's run-up."""
        filters = ["yadif=deint=interlaced"] if self._video.is_interlaced else []
        if self._video.delay < _RUN_UP_SECONDS:
            filters.append("setpts=PTS-STARTPTS")
        return [*filters, f"fps={self._rate}:start_time=0"]

    def _colour_filters(self) -> list[str]:
        video = self._video
        if video.transfer in ("smpte2084", "arib-std-b67"):
            return [_TO_STANDARD_RANGE]
        filters = []
        if video.matrix in ("", "unknown") and video.height > 576:
            # Players take untagged HD for BT.709, and ffmpeg would take it for BT.601.
            filters.append("setparams=colorspace=bt709")
        if video.has_alpha and not self._format.keeps_alpha:
            filters.append("scale,format=gbrap16le,premultiply=inplace=1")
        return filters

    def _make_in_parts(self, movie: Path, ending: list[str]) -> None:
        root = Path(self._task.settings["parts"])
        folder = root / stamp_of(self._source)
        folder.mkdir(parents=True, exist_ok=True)
        length = math.ceil(PART_SECONDS * self._rate)
        suffix = ".mov" if movie.suffix == ".mov" else ".mp4"
        # The last part is always made again, so that ffmpeg has the source's end to report on.
        finished = self._finished_parts(folder, suffix, length)
        if finished:
            write_log(f"Going on after {finished * length:,} frames that were encoded earlier.")
        cuts = range(length, self._expected + 100 * length, length)
        segments = [
            *("-an", "-force_key_frames", f"expr:eq(mod(n,{length}),0)", "-f", "segment"),
            *("-segment_frames", ",".join(map(str, cuts)), "-reset_timestamps", "1"),
            *("-segment_start_number", str(finished), f"%d{suffix}"),
        ]
        self._encode(folder, finished * length, segments)
        seconds = Fraction(length) / self._rate
        listing = "".join(
            f"file {index}{suffix}\n"
            f"duration {round((index + 1) * seconds * 10**6) - round(index * seconds * 10**6)}us\n"
            for index in range(math.ceil(self._frames / length))
        )
        (folder / "parts.txt").write_text(listing, encoding="ascii")
        # The sound is encoded in one piece, so it has no joins at all.
        joining = [
            *("-f", "concat", "-i", "parts.txt", *self._input, "-map", "0:v", "-c:v", "copy"),
            *(*self._sound(1), *ending[:-1], as_file(movie)),
        ]
        complaints = ffmpeg.run_ffmpeg(self._task.tools, joining, folder)
        self._task.tell(task_messages.Scratch(str(root)))
        if complaints.damaged:
            self._damaged("parts of its sound cannot be decoded")

    def _finished_parts(self, folder: Path, suffix: str, length: int) -> int:
        for index in count():
            part = folder / f"{index}{suffix}"
            is_followed = (folder / f"{index + 1}{suffix}").exists()
            if not is_followed or ffmpeg.count_frames(part, self._task.tools) != length:
                break
            with part.open("r+b") as file:
                flush_file(file.fileno())
        return index
