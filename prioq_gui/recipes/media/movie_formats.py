"""The movie formats, and the ffmpeg arguments for each."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

_BT709 = ("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709")


@dataclass(frozen=True, kw_only=True)
class MovieFormat:
    label: str
    extensions: tuple[str, ...]  # the usual one first
    video: tuple[str, ...]
    pixels: str
    sound: str  # the encoder, if it holds sound
    codec: str  # as ffprobe names it
    bits_per_pixel: float  # roughly, for judging disk space
    smallest: tuple[int, int] = (2, 2)
    fastest: int = 1000  # frames a second
    profile: str = ""  # as ffprobe names it, where a codec has several of ours
    rate_control: tuple[str, ...] = ()  # empty if the profile alone decides the bitrate
    crf: tuple[int, int] = (0, 0)  # for the lowest quality and the highest
    is_sequence: bool = False  # it is made as a movie, which is then split into its frames

    @property
    def encoders(self) -> tuple[str, ...]:
        """That of the picture, and then that of the sound."""
        return (self.video[1], self.sound) if self.sound else (self.video[1],)

    @property
    def keeps_alpha(self) -> bool:
        return self.pixels.startswith(("yuva", "rgba"))

    @property
    def is_gif(self) -> bool:
        return self.pixels == "pal8"

    @property
    def is_deep(self) -> bool:
        return "10" in self.pixels or "48" in self.pixels

    @property
    def rgb(self) -> str:
        """The pixels that its pictures are drawn in, unless it is a video's YUV."""
        if not (self.is_gif or self.is_sequence):
            return ""
        return self.pixels if self.pixels.startswith("rgb") else "rgb24"

    def with_quality(self, quality: int) -> "MovieFormat":
        """From 1, the smallest, to 100."""
        worst, best = self.crf
        crf = round(worst + (best - worst) * quality / 100)
        return replace(self, rate_control=("-crf", str(crf), *self.rate_control[2:]))

    def with_bitrate(self, bits_a_second: float) -> "MovieFormat":
        return replace(self, rate_control=("-b:v", str(round(bits_a_second))))

    def padded(self, width: int, height: int) -> tuple[int, int]:
        """The size of the frame that holds such a picture, at its top left."""
        if self.rgb:
            return width, height
        return max(self.smallest[0], width + width % 2), max(self.smallest[1], height + height % 2)

    def rate_for(self, wanted: Fraction) -> Fraction:
        """This rate, or the fastest whole fraction of it that the format can hold."""
        return wanted / math.ceil(wanted / self.fastest)

    def video_arguments(self) -> list[str]:
        colour = () if self.rgb else (*_BT709, "-color_range", "tv")
        return [*self.video, *self.rate_control, *colour]


def container_arguments(path: str, timecode: str = "") -> list[str]:
    quick_time = ["-movflags", "+faststart+write_colr"] if path.endswith((".mp4", ".mov")) else []
    return [*quick_time, *(("-metadata", f"timecode={timecode}") if timecode else ())]


def frame_rate(fps: float) -> Fraction:
    """The exact rate that a number stands for, such as 24000/1001 for 23.976."""
    whole = round(fps * 1.001)
    if whole >= 6 and abs(fps - whole / 1.001) < 0.005:
        return Fraction(whole * 1000, 1001)
    return Fraction(fps).limit_denominator(1001)


def _prores(label: str, profile: str, bits: float, pixels: str = "yuv422p10le") -> MovieFormat:
    return MovieFormat(
        label=label,
        extensions=(".mov",),
        video=("-c:v", "prores_ks", "-profile:v", profile.lower()),
        pixels=pixels,
        sound="pcm_s24le",
        codec="prores",
        profile=profile,
        bits_per_pixel=bits,
    )


def _dnxhr(profile: str, bits: float, pixels: str = "yuv422p") -> MovieFormat:
    return MovieFormat(
        label=f"DNxHR {profile}",
        extensions=(".mov",),
        video=("-c:v", "dnxhd", "-profile:v", f"dnxhr_{profile.lower()}"),
        pixels=pixels,
        sound="pcm_s24le",
        codec="dnxhd",
        profile=f"DNXHR {profile}",
        bits_per_pixel=bits,
        smallest=(256, 120),
    )


def _frames(
    kind: str, extension: str, encoder: tuple[str, ...], pixels: str, bits: float
) -> MovieFormat:
    return MovieFormat(
        label=f"{kind} frames",
        extensions=(extension,),
        video=("-c:v", *encoder),
        pixels=pixels,
        sound="",
        codec=encoder[0],
        bits_per_pixel=bits,
        is_sequence=True,
    )


FORMATS = {
    "h264": MovieFormat(
        label="H.264",
        extensions=(".mp4", ".mov", ".mkv"),
        video=("-c:v", "libx264", "-preset", "medium"),
        rate_control=("-crf", "18"),
        crf=(42, 10),
        pixels="yuv420p",
        sound="aac",
        codec="h264",
        bits_per_pixel=0.25,
    ),
    "h265": MovieFormat(
        label="H.265",
        extensions=(".mp4", ".mov"),
        # QuickTime plays only the hvc1 tag. Closed groups let segments be joined.
        video=(
            *("-c:v", "libx265", "-tag:v", "hvc1", "-forced-idr", "1"),
            *("-x265-params", "log-level=error:open-gop=0"),
        ),
        rate_control=("-crf", "20"),
        crf=(44, 12),
        pixels="yuv420p10le",
        sound="aac",
        codec="hevc",
        bits_per_pixel=0.15,
        smallest=(64, 64),
    ),
    "av1": MovieFormat(
        label="AV1",
        extensions=(".mp4", ".mkv"),
        video=("-c:v", "libaom-av1", "-usage", "realtime", "-cpu-used", "7", "-row-mt", "1"),
        rate_control=("-crf", "26", "-b:v", "0"),
        crf=(60, 14),
        pixels="yuv420p",
        sound="aac",
        codec="av1",
        bits_per_pixel=0.15,
    ),
    "prores_proxy": _prores("ProRes 422 Proxy", "Proxy", 0.75),
    "prores_lt": _prores("ProRes 422 LT", "LT", 1.7),
    "prores_standard": _prores("ProRes 422 Standard", "Standard", 2.4),
    "prores422": _prores("ProRes 422 HQ", "HQ", 3.6),
    "prores4444": _prores("ProRes 4444 with alpha", "4444", 6.0, "yuva444p10le"),
    "dnxhr_lb": _dnxhr("LB", 0.75),
    "dnxhr_sq": _dnxhr("SQ", 2.4),
    "dnxhr": _dnxhr("HQ", 3.6),
    "dnxhr_hqx": _dnxhr("HQX", 3.6, "yuv422p10le"),
    "webm": MovieFormat(
        label="WebM",
        extensions=(".webm",),
        video=("-c:v", "libvpx-vp9", "-row-mt", "1", "-cpu-used", "3"),
        rate_control=("-crf", "28", "-b:v", "0"),
        crf=(60, 16),
        pixels="yuv420p",
        sound="libopus",
        codec="vp9",
        bits_per_pixel=0.15,
    ),
    "gif": MovieFormat(
        label="GIF",
        extensions=(".gif",),
        # Whole frames: ffmpeg finds what changed by palette index, though each palette is new.
        video=("-c:v", "gif", "-gifflags", "0"),
        pixels="pal8",
        sound="",
        codec="gif",
        bits_per_pixel=3.0,
        fastest=50,  # players slow down any GIF that asks for more
    ),
    "png_frames": _frames("PNG", ".png", ("png",), "rgba", 12.0),
    "tif_frames": _frames(
        "TIFF", ".tif", ("tiff", "-compression_algo", "deflate"), "rgb48le", 36.0
    ),
    "jpg_frames": _frames("JPEG", ".jpg", ("mjpeg", "-q:v", "2"), "yuvj444p", 2.0),
}
