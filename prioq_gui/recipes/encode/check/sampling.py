"""Small samples of a movie's picture and sound, with their times.

It uses none of the filters that make movies, and it turns pictures upright by itself.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from prioq_gui.recipes.media.colour.convert import Floats, to_screen
from prioq_gui.recipes.media.ffmpeg_program import FFMPEG
from prioq_gui.recipes.media.ffprobe import LOCAL_ONLY, as_file
from prioq_gui.recipes.media.orientation import set_upright
from prioq_gui.recipes.media.video.streams import Video
from prioq_gui.recipes.programs.find import Tools

SIDE = 32  # of a sampled frame, whatever its shape
LEVELS_A_SECOND = 100  # of a sampled sound
_SOUND_RATE = 8000
_RUNS_AT_ONCE = 4  # each has a decoder of its own
# ffmpeg aims a seek up to 3/23 s early, and a broadcast's seek lands between key frames.
_PAST_KEY_FRAME, _BEFORE_BROADCAST_KEY_FRAME = 0.135, 1.0
_SHOWN = re.compile(r"n: *\d+ pts: *(-?\d+)")


class Frame(NamedTuple):
    time: float
    pixels: Floats  # upright RGB as a screen shows it over black, from 0 to 1


class Run(NamedTuple):
    """Some frames in a row."""

    key: float | None  # the key frame to decode from; None is the file's start
    start: float
    frames: int


def shrunk(pixels: NDArray[Any]) -> Floats:
    """A sample of RGB or straight RGBA pixels of 8 or 16 bits, each cell the mean of its area."""
    top = np.float32(np.iinfo(pixels.dtype).max)
    values = pixels[:, :, :3] * (pixels[:, :, 3:] / top if pixels.shape[2] == 4 else 1)
    edges = np.arange(SIDE + 1)[:, None]
    for _ in range(2):  # down, and then across
        length = len(values)
        covered = np.clip(edges * length / SIDE - np.arange(length), 0, 1).astype(np.float32)
        shares = np.diff(covered, axis=0) * np.float32(SIDE / length)
        values = np.tensordot(shares, values, 1).swapaxes(0, 1)
    return np.asarray(values / top, np.float32)


def middle_of(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    left, top = (pixels.shape[1] - size[0]) // 2, (pixels.shape[0] - size[1]) // 2
    return pixels[top : top + size[1], left : left + size[0]]


@dataclass(frozen=True)
class Sampler:
    path: Path | str
    video: Video
    tools: Tools
    folder: Path
    shape: float  # of the movie's picture on screen, inside which each frame is fitted
    crop: tuple[int, int] | None = None  # the part of the frame that is not padding
    middle: tuple[float, float] = (1, 1)  # of its upright width and height, the share to sample

    def frames(self, runs: list[Run]) -> list[list[Frame]]:
        starts = range(0, len(runs), _RUNS_AT_ONCE)
        return [run for at in starts for run in self._frames(runs[at : at + _RUNS_AT_ONCE])]

    def loudness(self, tracks: list[tuple[int, int, float]], seconds: float) -> list[Floats]:
        """The power of each track over time. A track is its stream, channels and start."""
        arguments = self._input(None)
        for index, (stream, channels, start) in enumerate(tracks):
            timed = f"asetpts=PTS-({start:.6f})/TB,atrim=end={seconds}"
            filled = f"aresample={_SOUND_RATE}:async=1:min_hard_comp=0.02:first_pts=0"
            arguments += ["-map", f"0:{stream}", "-af", f"{timed},{filled}"]
            arguments += ["-ac", str(channels), "-f", "f32le", f"{index}.raw"]
        if tracks:
            self._run(arguments)
        found = []
        for index, (_, channels, _) in enumerate(tracks):
            samples = self._take(index, np.float32)
            block = channels * _SOUND_RATE // LEVELS_A_SECOND
            blocks = np.zeros((round(seconds * LEVELS_A_SECOND), block), np.float32)
            blocks.ravel()[: len(samples)] = samples[: blocks.size]
            found.append((blocks**2).sum(axis=1) * channels / block)
        return found

    def _frames(self, runs: list[Run]) -> list[list[Frame]]:
        inputs, outputs = [], []
        for index, run in enumerate(runs):
            inputs += self._input(run.key)
            chosen = f"trim=start={run.start:.6f},trim=end_frame={run.frames}"
            # Each frame's time is printed, and it is then numbered, so that none is repeated.
            # The time's last digit is the run's number, as threads may garble a line's start.
            timed = f"settb=1/1000000,setpts=PTS*10+{index},showinfo=checksum=0,settb=1,setpts=N"
            outputs += ["-map", f"{index}:{self.video.stream}", "-r", "1", "-f", "rawvideo"]
            outputs += ["-vf", f"{chosen},{self._shrinking()},{timed}", f"{index}.raw"]
        shown = [divmod(int(each), 10) for each in _SHOWN.findall(self._run([*inputs, *outputs]))]
        found = []
        for index in range(len(runs)):
            times = [time / 1e6 for time, run in shown if run == index]
            pictures = self._take(index, np.uint16).reshape(-1, SIDE, SIDE, 4) / np.float32(65535)
            found.append([*map(Frame, times, map(self._for_screen, pictures))])
        return found

    def _input(self, key: float | None) -> list[str]:
        video, seek = self.video, []
        if key is not None:
            key += -_BEFORE_BROADCAST_KEY_FRAME if video.is_broadcast else _PAST_KEY_FRAME
            key -= _PAST_KEY_FRAME * (video.container == "mov")  # whose seek is exact
            seek = ["-noaccurate_seek", "-ss", f"{key - video.file_start + 0.001:.6f}"]
            seek *= key > video.start
        turning = [] if video.is_tilted else ["-noautorotate"]
        return [*seek, *turning, *LOCAL_ONLY, *video.decoder, "-i", as_file(self.path)]

    def _shrinking(self) -> str:
        video = self.video
        shape = 1 / self.shape if video.geometry.orientation > 4 else self.shape
        across, down = (
            f"max(1,round({SIDE}*min(1,{x})))" for x in (f"dar/{shape}", f"{shape}/dar")
        )
        levels = "pc" if video.is_full_range else "tv"
        coding = f"in_color_matrix={video.matrix}:in_range={levels}:" if video.matrix else ""
        flags = "flags=area+accurate_rnd+full_chroma_int"
        filters = []
        if self.crop and self.crop != video.geometry.size:
            filters.append(f"crop={self.crop[0]}:{self.crop[1]}:0:0:exact=1")
        if self.middle != (1, 1):
            wide, high = self.middle[:: -1 if video.geometry.orientation > 4 else 1]
            # In full colour first, since ffmpeg garbles 10-bit 4:2:0 that is cut at an odd column.
            filters += [
                f"scale={coding}{flags}",
                "format=gbrap16le" if video.alpha == "straight" else "format=gbrp16le",
            ]
            filters.append(f"crop=round(iw*{wide}):round(ih*{high})")
            coding = ""
        if video.alpha == "straight":
            filters += [f"scale={coding}{flags}", "format=gbrap16le", "premultiply=inplace=1"]
        filters += [f"scale=w='{across}':h='{down}':{coding}{flags}", "format=gbrap16le"]
        return ",".join([*filters, f"pad={SIDE}:{SIDE}:-1:-1:black@0", "format=rgba64le"])

    def _for_screen(self, pixels: Floats) -> Floats:
        pixels = set_upright(pixels, self.video.geometry.orientation)
        colour, cover = pixels[:, :, :3], pixels[:, :, 3:]
        if self.video.colour.is_for_screen:
            return colour
        cover = np.ones_like(cover) if self.video.alpha == "none" else cover
        straight = np.minimum(colour / np.maximum(cover, 1e-4), 1)
        return np.clip(to_screen(straight, self.video.colour), 0, 1) * cover

    def _run(self, arguments: list[str]) -> str:
        command = [self.tools.find(FFMPEG), "-nostdin", "-hide_banner", "-nostats", "-y", "-copyts"]
        result = subprocess.run([*command, *arguments], capture_output=True, cwd=self.folder)
        return result.stderr.decode(errors="replace")

    def _take(self, index: int, kind: type[np.generic]) -> NDArray[Any]:
        file = self.folder / f"{index}.raw"
        data = file.read_bytes() if file.exists() else b""
        file.unlink(missing_ok=True)
        return np.frombuffer(data, kind)
