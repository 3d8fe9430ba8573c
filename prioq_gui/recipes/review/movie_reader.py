"""A movie's frames by their index. ffmpeg stays open for as long as they are asked for in order."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.files import remove_folder
from prioq_gui.jobs.clips import MovieFacts
from prioq_gui.recipes.media.description import Geometry
from prioq_gui.recipes.media.ffmpeg import decoding
from prioq_gui.recipes.media.ffprobe import read_packets
from prioq_gui.recipes.media.movie_formats import FORMATS
from prioq_gui.recipes.media.pictures.picture import Picture, halving
from prioq_gui.recipes.media.reading import Reading
from prioq_gui.recipes.media.video import filters, timing
from prioq_gui.recipes.media.video.probe import probe
from prioq_gui.recipes.programs.find import Tools

_FRAMES_WORTH_SKIPPING = 24  # in place of a seek
_FRAMES_SHORT = 3  # by which a whole movie may fall short of its stated length
_BROADCAST_RUN_UP_SECONDS = 10  # a seek in one lands after a key frame, and not on it


class MovieReader:
    def __init__(self, path: str, reading: Reading, tools: Tools) -> None:
        self._path, self._tools = path, tools
        video = self._video = reading.applied_to(probe(path, tools))
        if not video.is_steady and (
            frames := read_packets(path, tools).by_stream.get(video.stream)
        ):
            start, end = timing.span_of(video, frames)
            video.rate, video.seconds = timing.steady_rate(video, frames), end - start
        self._folder = Path(tempfile.mkdtemp(prefix="prioq-"))
        self._process: subprocess.Popen[bytes] | None = None
        self._geometry = video.geometry.upright
        self._next = 0
        self._last: Picture | None = None
        self.facts = MovieFacts(
            frames=min(max(round(video.seconds * video.rate), 1), limits.FRAMES_PER_JOB),
            fps=float(video.rate),
            width=self._geometry.width,
            height=self._geometry.height,
            pixel_aspect=self._geometry.pixel_aspect,
            has_sound=bool(video.sound),
        )

    def close(self) -> None:
        self._stop()
        remove_folder(self._folder)

    def picture(self, index: int, least_width: int) -> Picture:
        full = self._video.geometry.upright
        factor = halving(full.width, least_width)
        geometry = full.within(full.width / factor, full.height)
        is_near = -1 <= index - self._next <= _FRAMES_WORTH_SKIPPING
        if not (is_near and self._last and geometry == self._geometry):
            is_at_end = index >= self.facts.frames - _FRAMES_SHORT
            self._start(max(index - _FRAMES_SHORT * is_at_end, 0), geometry)
        while self._next <= index and self._read():
            self._next += 1
        has_all = self._next > index or self._next >= self.facts.frames - _FRAMES_SHORT
        if self._last is None or not has_all:
            name = os.path.basename(self._path)
            raise BadInputError(f"{name} is damaged or cut off at this frame.")
        return self._last

    def _start(self, index: int, geometry: Geometry) -> None:
        self._stop()
        video, self._geometry, self._next, self._last = self._video, geometry, index, None
        # Like a GIF, the viewer is given RGB with no padding.
        target = filters.Target(format=FORMATS["gif"], geometry=geometry, rate=video.rate)
        time = video.start - video.file_start + float(index / video.rate)
        run_up = _BROADCAST_RUN_UP_SECONDS if video.is_broadcast else 0.25 / float(video.rate)
        seek = max(time - run_up, 0)
        # From the key frame before, so that a frame that lasts long is not passed over.
        ticks = f"setpts=PTS-{time - seek:.6f}/TB,fps={video.rate}:start_time=0"
        picture = ",".join(filters.from_video(video, target, self._folder))
        if video.alpha != "none":
            alpha = "format=rgba,alphaextract,scale={}:{}".format(*geometry.size)
            picture = f"split[c][a];[c]{picture}[rgb];[a]{alpha}[cover];[rgb][cover]alphamerge"
        before = [*(("-noaccurate_seek", "-ss", f"{seek:.6f}") if seek else ()), *video.decoder]
        after = ["-map", f"0:{video.stream}", "-vf", f"{ticks},{picture}", "-f", "rawvideo"]
        after += ["-pix_fmt", "rgb24" if video.alpha == "none" else "rgba"]
        self._process = decoding(self._tools, before, self._path, after, self._folder)

    def _read(self) -> bool:
        assert self._process is not None and self._process.stdout is not None
        has_alpha = self._video.alpha != "none"
        shape = self._geometry.height, self._geometry.width, 3 + has_alpha
        data = self._process.stdout.read(size := shape[0] * shape[1] * shape[2])
        if len(data) == size:
            self._last = Picture(
                np.frombuffer(data, np.uint8).reshape(shape),
                alpha="premultiplied" if has_alpha else "none",
                pixel_aspect=self._geometry.pixel_aspect,
            )
        return len(data) == size

    def _stop(self) -> None:
        if self._process is not None:
            with self._process as process:
                process.kill()
        self._process = None
