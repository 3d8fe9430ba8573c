"""What the viewer is told of a job's pictures, and what people have said of them."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Verdict = Literal["approved", "sent_back"]
Version = Literal["own", "previous", "draft", "movie", "source"]
FlagKind = Literal["damaged", "invalid", "magenta", "odd"]
Flags = dict[FlagKind, str]  # the frames of each kind, as compact ranges
Channel = Literal["rgb", "r", "g", "b", "a"]
Stroke = list[tuple[float, float]]  # across and down the picture, from 0 to 1

# Sound travels as pairs of 16-bit samples, in pieces of one length.
SOUND_RATE, SOUND_SAMPLE_BYTES, SOUND_PIECE_SECONDS = 48_000, 4, 5

FLAG_WORDS: dict[FlagKind, str] = {
    "damaged": "cannot be read",
    "invalid": "NaN or infinite pixels",
    "magenta": "magenta, as from a missing texture",
    "odd": "unlike the frames on both sides",
}
VIEW_FLAG = "--view"  # among the window's arguments, before jobs' ids


class Note(Struct, kw_only=True):
    id: int
    who: str
    time: datetime
    frame: int | None  # None if it is about the whole shot
    text: str
    job: int  # that it was written on, which may be of another version
    file: str  # the name of that job's file at the time
    drawn: bool = False
    edition: str = ""  # of that job's frames at the time


class ClipName(Struct, frozen=True):
    job: int
    version: Version = "own"


class ClipView(Struct, kw_only=True):
    """A job as something to play. Frames are compact ranges, in rising order."""

    clip: ClipName
    name: str
    edition: str  # changes whenever a frame that it had may look different
    first: int
    length: int  # in frames at `fps`, with those that are held over a gap
    step: int = 1  # 2 on twos
    fps: float
    width: int
    height: int
    frames: str  # all that it will have
    frames_shown: str  # those with a picture now
    frames_drafted: str = ""  # those of them that are the draft's
    frames_reused: str = ""
    frames_changed: str = ""
    is_movie: bool = False
    has_sound: bool = False
    problem: str = ""  # why it has no picture, unless that is yet to come
    versions: list[Version] = []  # to compare it with
    flags: Flags = {}
    is_examined: bool = False  # so `flags` is complete
    notes: list[Note] = []
    frames_noted: list[int] = []  # since they were last rendered
    review: Verdict | None = None
    frames_sent_back: str = ""


class Showing(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How a frame is to be shown."""

    layer: str = ""
    channel: Channel = "rgb"
    exposure: float = 0.0  # in stops
    least_width: int = 0  # it is halved for as long as it stays this wide; 0 keeps every pixel


class FrameImage(Struct, kw_only=True):
    width: int  # of the pixels here
    height: int
    full_width: int
    aspect: float  # width over height, on screen
    layers: list[str]
    file: str = ""  # for the host: rows of 0xffRRGGBB numbers, to read once and delete
    jpeg: bytes = b""  # for a guest


class Pixel(Struct):
    x: int
    y: int
    values: list[str]  # as stored. They are text, since JSON has no NaN
