"""The movie formats, and the ffmpeg arguments for each."""

from dataclasses import dataclass
from fractions import Fraction

_AAC = ("-c:a", "aac", "-b:a", "192k")
_PCM = ("-c:a", "pcm_s24le")
_BT709 = ("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709")


@dataclass(frozen=True, kw_only=True)
class MovieFormat:
    label: str
    extensions: tuple[str, ...]  # the usual one first
    video: tuple[str, ...]
    pixels: str
    audio: tuple[str, ...]
    bits_per_pixel: float  # roughly, for judging disk space
    smallest: tuple[int, int] = (2, 2)

    @property
    def keeps_alpha(self) -> bool:
        return self.pixels.startswith("yuva")

    @property
    def is_gif(self) -> bool:
        return self.pixels == "pal8"

    def last_filters(self) -> list[str]:
        """The filters that turn any picture into what the encoder takes."""
        if self.is_gif:  # a palette for each frame needs no second pass, and little memory
            return [
                "format=rgb24,split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1"
            ]
        width, height = self.smallest
        # Padding comes first, and in full colour, or an odd last row would be lost.
        full = "yuva444p16le" if self.keeps_alpha else "yuv444p16le"
        clear = "black@0" if self.keeps_alpha else "black"
        return [
            "scale=out_color_matrix=bt709:out_range=tv:flags=bicubic+accurate_rnd",
            f"format={full if '10' in self.pixels else 'yuv444p'}",
            f"pad='max({width},ceil(iw/2)*2)':'max({height},ceil(ih/2)*2)':0:0:{clear}",
            f"format={self.pixels}",
            "setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=bt709",
        ]

    def video_arguments(self) -> list[str]:
        return [*self.video, *(() if self.is_gif else (*_BT709, "-color_range", "tv"))]


def container_arguments(path: str) -> list[str]:
    return ["-movflags", "+faststart+write_colr"] if path.endswith((".mp4", ".mov")) else []


def frame_rate(fps: float) -> Fraction:
    """The exact rate that a number stands for, such as 24000/1001 for 23.976."""
    whole = round(fps * 1.001)
    if whole >= 6 and abs(fps - whole / 1.001) < 0.005:
        return Fraction(whole * 1000, 1001)
    return Fraction(fps).limit_denominator(1001)


FORMATS = {
    "h264": MovieFormat(
        label="H.264",
        extensions=(".mp4", ".mov", ".mkv"),
        video=("-c:v", "libx264", "-crf", "18", "-preset", "medium"),
        pixels="yuv420p",
        audio=_AAC,
        bits_per_pixel=0.25,
    ),
    "h265": MovieFormat(
        label="H.265",
        extensions=(".mp4", ".mov"),
        # QuickTime plays only the hvc1 tag. Closed groups let segments be joined.
        video=(
            *("-c:v", "libx265", "-crf", "20", "-tag:v", "hvc1", "-forced-idr", "1"),
            *("-x265-params", "log-level=error:open-gop=0"),
        ),
        pixels="yuv420p10le",
        audio=_AAC,
        bits_per_pixel=0.15,
        smallest=(64, 64),
    ),
    "prores422": MovieFormat(
        label="ProRes 422 HQ",
        extensions=(".mov",),
        video=("-c:v", "prores_ks", "-profile:v", "hq"),
        pixels="yuv422p10le",
        audio=_PCM,
        bits_per_pixel=3.6,
    ),
    "prores4444": MovieFormat(
        label="ProRes 4444 with alpha",
        extensions=(".mov",),
        video=("-c:v", "prores_ks", "-profile:v", "4444"),
        pixels="yuva444p10le",
        audio=_PCM,
        bits_per_pixel=6.0,
    ),
    "dnxhr": MovieFormat(
        label="DNxHR HQ",
        extensions=(".mov",),
        video=("-c:v", "dnxhd", "-profile:v", "dnxhr_hq"),
        pixels="yuv422p",
        audio=_PCM,
        bits_per_pixel=3.6,
        smallest=(256, 120),
    ),
    "webm": MovieFormat(
        label="WebM",
        extensions=(".webm",),
        video=("-c:v", "libvpx-vp9", "-crf", "28", "-b:v", "0", "-row-mt", "1", "-cpu-used", "3"),
        pixels="yuv420p",
        audio=("-c:a", "libopus", "-af", "aformat=channel_layouts=7.1|5.1|stereo|mono"),
        bits_per_pixel=0.15,
    ),
    "gif": MovieFormat(
        label="GIF",
        extensions=(".gif",),
        video=("-c:v", "gif"),
        pixels="pal8",
        audio=(),
        bits_per_pixel=3.0,
    ),
}
