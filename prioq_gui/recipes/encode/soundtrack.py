"""A movie's sound: where it comes from, how it is timed, and how loud it is made."""

import re
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from prioq_gui.common.errors import BadInputError
from prioq_gui.recipes.media.ffmpeg import run_ffmpeg
from prioq_gui.recipes.media.ffmpeg_program import FFMPEG
from prioq_gui.recipes.media.ffprobe import LOCAL_ONLY, as_file
from prioq_gui.recipes.media.video import tracks
from prioq_gui.recipes.media.video.probe import probe_sound
from prioq_gui.recipes.media.video.tracks import NewTrack
from prioq_gui.recipes.programs.find import Tools

_SILENCE = -70.0  # LUFS, below which nothing is measured
_FAINT = -60.0  # LUFS, below which a measure is too unsteady to compare
_FAITHFUL_KILOBITS = 64  # for each channel
_HIGHEST_PEAK = -1.0  # dB
_LIMITER = "alimiter=limit=0.8:level=disabled"  # lower, to leave room for peaks between samples
_NEAR_ENOUGH, _WORTH_A_WORD = 0.3, 1.0
_TRIES = 5


@dataclass(kw_only=True)
class Soundtrack:
    path: str
    tracks: list[NewTrack]
    encoder: str
    timing: str  # the filters that put it on the movie's clock
    decoder: list[str] = field(default_factory=list)  # arguments for reading its file
    loudness: dict[int, float] = field(
        default_factory=dict
    )  # by track, as the movie should have it
    gain: float = 0.0  # the least that any track gets, in dB

    @classmethod
    def of_file(
        cls, path: str, encoder: str, span: tuple[float, float], tools: Tools, volume: float = 1
    ) -> "Soundtrack":
        """It starts with the picture, and is cut or padded to end with it."""
        if not (found := probe_sound(path, tools)):
            raise BadInputError(f"{path} has no sound that ffmpeg can read.")
        steps = ["asetpts=PTS-STARTPTS", f"volume={volume}"]
        if span[0]:
            steps.append(f"adelay={1000 * span[0]:.3f}:all=1")
        new = tracks.new_tracks(found, encoder)
        return cls(
            path=path, tracks=new, encoder=encoder, timing=",".join([*steps, ending_at(span[1])])
        )

    @property
    def input(self) -> list[str]:
        return [*LOCAL_ONLY, *self.decoder, "-i", as_file(self.path)]

    @property
    def channels(self) -> int:
        return sum(track.channels for track in self.tracks)

    @property
    def kilobits(self) -> int:
        return sum(track.kilobits(self.encoder) for track in self.tracks)

    def arguments(self, file: int) -> list[str]:
        """To encode it from the input of this number."""
        return tracks.sound_arguments(self.tracks, self.encoder, file, self.timing)

    def keep_within(self, kilobits_a_channel: int) -> None:
        self.tracks = [
            track._replace(most_kilobits=kilobits_a_channel * track.channels)
            for track in self.tracks
        ]

    def level(self, target: float, tools: Tools, folder: Path, warn: Callable[[str], None]) -> None:
        """Bring each track to this loudness. Peaks are limited only where they would clip."""
        gains = []
        for index, plain in enumerate(self.tracks):
            found, peak = self._measure(plain, tools, folder)
            if found <= _SILENCE:
                warn(f"Sound track {index + 1} is silent or too short, so its loudness is left.")
                continue
            gain = target - found
            limiter = f",{_LIMITER}" if peak + gain > _HIGHEST_PEAK else ""
            for _ in range(_TRIES):
                track = plain._replace(filter=f"{plain.filter},volume={gain:.2f}dB{limiter}")
                is_sure = not (limiter or self._is_squeezed(track))
                found = target if is_sure else self._measure(track, tools, folder)[0]
                if abs(found - target) < _NEAR_ENOUGH:
                    break
                gain += (1.5 if limiter else 1) * (target - found)
            if abs(found - target) > _WORTH_A_WORD:
                warn(f"The sound reaches only {found:g} LUFS, since its peaks would clip.")
            self.tracks[index], self.loudness[index] = track, found
            gains.append(gain)
        self.gain = min(gains, default=0.0)

    def note_loudness(self, tools: Tools, folder: Path) -> None:
        """Of tracks that are left as they are, for the check."""
        for index, track in enumerate(self.tracks):
            if (found := self._measure(track, tools, folder)[0]) > _FAINT:
                self.loudness[index] = found

    def _is_squeezed(self, track: NewTrack) -> bool:
        return track.most_kilobits < _FAITHFUL_KILOBITS * track.channels

    def _measure(self, track: NewTrack, tools: Tools, folder: Path) -> tuple[float, float]:
        """At a low bitrate the encoder changes the loudness, so the track is encoded first."""
        if not self._is_squeezed(track):
            return measure(self.input, track.source.stream, track.chain(self.timing), tools)
        encoding = tracks.sound_arguments([track], self.encoder, 0, self.timing)
        run_ffmpeg(tools, [*self.input, *encoding, "trial.mka"], folder, log=False)
        return measure(["-i", as_file(folder / "trial.mka")], 0, "anull", tools)


def ending_at(seconds: float) -> str:
    return f"apad=whole_dur={seconds + 1:.6f},atrim=end={seconds:.6f}"


def loudness_of(path: Path | str, stream: int, tools: Tools) -> float:
    return measure([*LOCAL_ONLY, "-i", as_file(path)], stream, "anull", tools)[0]


def measure(reading: list[str], stream: int, filters: str, tools: Tools) -> tuple[float, float]:
    """The loudness in LUFS by EBU R 128, and the true peak in dB."""
    command = [tools.find(FFMPEG), "-nostdin", "-hide_banner", "-nostats", *reading]
    command += ["-map", f"0:{stream}", "-af", f"{filters},ebur128=peak=true:framelog=verbose"]
    said = subprocess.run([*command, "-f", "null", "-"], capture_output=True).stderr
    loudness, peak = (
        float((re.findall(name + rb": +(-?[\d.]+) ", said) or [_SILENCE])[-1])
        for name in (b" I", b"Peak")
    )
    return loudness, peak
