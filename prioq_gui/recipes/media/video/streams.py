"""The description of a video file."""

from fractions import Fraction

from msgspec import Struct

from prioq_gui.recipes.media.description import Description


class SoundTrack(Struct, kw_only=True):
    stream: int
    channels: int
    layout: str  # empty if the file does not say which loudspeaker each channel is for
    start: float
    language: str  # by ISO 639-2, or empty
    is_float: bool  # so it may be louder than whole numbers can hold
    is_dolby: bool = False
    title: str = ""
    codec: str = ""


class Subtitles(Struct, kw_only=True):
    stream: int
    codec: str
    is_default: bool = False
    is_forced: bool = False


class Video(Description, kw_only=True):
    """Times are in seconds, on the file's own clock. The packets have the last word on them."""

    container: str
    stream: int
    codec: str
    pixels: str  # ffmpeg's name for how they are stored
    matrix: str  # from YUV to RGB, as ffmpeg's scale filter names it; empty for RGB
    is_full_range: bool
    is_interlaced: bool  # some of its frames may be
    has_fields: bool  # its header says that they are
    is_tilted: bool  # it is to be turned by some other angle than a right one
    rate: Fraction  # as the header says
    is_steady: bool  # the header shows that every frame is as long as the next
    start: float
    file_start: float  # of the earliest stream of any kind
    seconds: float  # 0 if the file does not say
    sound: list[SoundTrack]  # the tracks that can be decoded
    subtitles: list[Subtitles]
    chapters: int
    has_captions: bool  # broadcast captions inside the picture's own stream
    profile: str = ""

    @property
    def is_broadcast(self) -> bool:
        """Whether it is a stream with no index, which may start, jump or end at any point."""
        return self.container in ("mpegts", "mpeg", "mpegvideo")

    @property
    def decoder(self) -> list[str]:
        """Input arguments. Only libvpx reads the alpha that WebM keeps beside the picture."""
        name = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(self.codec)
        picture = [f"-c:{self.stream}", name] if name and self.alpha != "none" else []
        # ffmpeg would even out loud and quiet, as Dolby's tracks suggest for small loudspeakers.
        return picture + ["-drc_scale", "0"] * any(track.is_dolby for track in self.sound)

    @property
    def slack(self) -> float:
        """How far two honest measures of this video's length may differ."""
        return 3 / float(self.rate) + 0.25
