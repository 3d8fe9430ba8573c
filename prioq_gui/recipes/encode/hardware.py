"""Encoders on graphics cards. They are untested, so each has to pass a trial first."""

from dataclasses import replace
from pathlib import Path

from prioq_gui.common.errors import PrioQError
from prioq_gui.recipes.media.ffmpeg import run_ffmpeg
from prioq_gui.recipes.media.ffmpeg_program import FFMPEG, encoders_of
from prioq_gui.recipes.media.movie_formats import MovieFormat
from prioq_gui.recipes.media.video.filters import Target
from prioq_gui.recipes.programs.find import Tools

# Each with what makes a forced key frame one that a part can start with.
_MAKERS = {
    "nvenc": ("-forced-idr", "1"),
    "videotoolbox": (),
    "qsv": ("-forced_idr", "1"),
    "amf": (),
}
_TRIAL_FRAMES = 3


def working_format(target: Target, quality: int, tools: Tools, folder: Path) -> MovieFormat | None:
    """The target's format with the first hardware encoder that makes frames of its size."""
    usual, listed = target.format, encoders_of(tools.find(FFMPEG))
    width, height = usual.padded(*target.frame.size)
    if usual.rate_control[:1] == ("-crf",):  # which no hardware encoder takes
        bits = usual.bits_per_pixel * 2 ** (((quality or 75) - 75) / 20)
        usual = usual.with_bitrate(bits * width * height * float(target.rate))
    for maker, arguments in _MAKERS.items() if usual.rate_control else ():
        if (encoder := f"{usual.codec}_{maker}") not in listed:
            continue
        tag = ("-tag:v", "hvc1") if usual.codec == "hevc" else ()
        candidate = replace(usual, video=("-c:v", encoder, *arguments, *tag))
        grey = f"color=gray:size={width}x{height}:rate={target.rate},format={usual.pixels}"
        trial = ["-f", "lavfi", "-i", grey, "-frames:v", str(_TRIAL_FRAMES)]
        try:
            run_ffmpeg(tools, [*trial, *candidate.video_arguments(), "-f", "null", "-"], folder)
        except PrioQError:
            continue
        return candidate
    return None
