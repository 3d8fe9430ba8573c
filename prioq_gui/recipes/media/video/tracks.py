"""What becomes of a video's sound, subtitles, chapters and timecode in each format."""

import re
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from prioq_gui.common.wording import counted
from prioq_gui.recipes.media.ffprobe import Packet
from prioq_gui.recipes.media.movie_formats import MovieFormat
from prioq_gui.recipes.media.video.streams import SoundTrack, Video
from prioq_gui.recipes.media.video.timecode import TIMECODE, Timecode

_LAYOUTS = {
    "aac": "mono|stereo|2.1|3.0|4.0|quad|3.1|5.0|4.1|5.1|6.0|6.1|7.0|7.1",
    "libopus": "mono|stereo|3.0|quad|5.0|5.1|6.1|7.1",
}
# For channels with no names. Only the likely 5.1 has a bass channel, which AAC would muffle.
_GUESSED_LAYOUTS = {3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1", 7: "7.0", 8: "octagonal"}
_MOST_CHANNELS = 8
_LAYOUT_NAME = re.compile(r"[\w.()-]+")
# Some languages have two codes, and ffmpeg writes only one of them to a MOV.
_QUICKTIME_LANGUAGES = {"fre": "fra", "deu": "ger", "nld": "dut", "swe": "sve", "ell": "gre"}
_QUICKTIME_LANGUAGES |= {"isl": "ice", "zho": "chi", "cze": "ces", "rum": "ron", "slo": "slk"}
_QUICKTIME_LANGUAGES |= {"fas": "per", "cym": "wel"}
_TEXT = ("subrip", "srt", "ass", "ssa", "mov_text", "webvtt", "text")
_TEXT_CODECS = {".mp4": "mov_text", ".mov": "mov_text", ".mkv": "copy", ".webm": "webvtt"}
_PICTURES_IN_MATROSKA = ("dvd_subtitle", "dvb_subtitle", "hdmv_pgs_subtitle")
_LONGEST_HANDLER = 60  # characters, since a MOV has 255 bytes for them
_UNSEEN_OVERLAP = 0.1  # seconds


class NewTrack(NamedTuple):
    source: SoundTrack
    channels: int
    filter: str
    is_discrete: bool = False  # its channels are for no loudspeakers in particular
    most_kilobits: int = 10_000  # a second, to stay within a size

    def kilobits(self, encoder: str) -> int:
        usual = max(192, 96 * self.channels) if encoder == "aac" else 64 * self.channels
        return min(usual, self.most_kilobits)

    def chain(self, timing: str) -> str:
        # A broadcast may open in stereo, and the first sound would decide for the whole track.
        layout = self.source.layout
        steady = [f"aformat=channel_layouts={layout}"] if _LAYOUT_NAME.fullmatch(layout) else []
        return ",".join([timing, *steady, self.filter])


def new_tracks(sound: list[SoundTrack], encoder: str) -> list[NewTrack]:
    return [new for track in sound if encoder for new in _new_tracks(track, encoder)]


def _new_tracks(track: SoundTrack, encoder: str) -> list[NewTrack]:
    count = track.channels
    if encoder not in _LAYOUTS:
        return [NewTrack(track, count, "anull")]
    if count <= 2:  # a lone channel may be called "front left", which no encoder takes
        return [NewTrack(track, count, f"aformat=channel_layouts={('mono', 'stereo')[count - 1]}")]
    if track.layout and count <= _MOST_CHANNELS and "ambisonic" not in track.layout:
        return [NewTrack(track, count, f"aformat=channel_layouts={_LAYOUTS[encoder]}")]
    if encoder == "libopus":
        return [NewTrack(track, count, "anull", is_discrete=True)]
    if count <= _MOST_CHANNELS:
        return [NewTrack(track, count, _picked(range(count), _GUESSED_LAYOUTS[count]))]
    pairs = [range(first, min(first + 2, count)) for first in range(0, count, 2)]
    return [NewTrack(track, len(p), _picked(p, ("mono", "stereo")[len(p) - 1])) for p in pairs]


def _picked(channels: range, layout: str) -> str:
    return "|".join([f"pan={layout}", *(f"c{new}=c{old}" for new, old in enumerate(channels))])


def sound_arguments(tracks: list[NewTrack], encoder: str, file: int, timing: str) -> list[str]:
    """To encode these tracks of input `file`. `timing` is the filters that come first."""
    arguments = ["-c:a", encoder] if tracks else []
    for index, track in enumerate(tracks):
        arguments += ["-map", f"{file}:{track.source.stream}"]
        arguments += [f"-filter:a:{index}", track.chain(timing)]
        if track.source.is_float and encoder.startswith("pcm"):
            arguments += [f"-c:a:{index}", "pcm_f32le"]
        if encoder in _LAYOUTS:
            arguments += [f"-b:a:{index}", f"{track.kilobits(encoder)}k"]
        if track.is_discrete:
            arguments += [f"-mapping_family:a:{index}", "255"]
    return arguments


def label_arguments(tracks: list[NewTrack], extension: str) -> list[str]:
    """Each track's language and name. Players look for the name in one of two places."""
    spellings = _QUICKTIME_LANGUAGES if extension == ".mov" else {}
    arguments = []
    for index, track in enumerate(tracks):
        if code := track.source.language:
            arguments += [f"-metadata:s:a:{index}", f"language={spellings.get(code, code)}"]
        if title := track.source.title:
            for tag in (f"title={title}", f"handler_name={title[:_LONGEST_HANDLER]}"):
                arguments += [f"-metadata:s:a:{index}", tag]
    return arguments


def subtitle_codecs(video: Video, extension: str) -> dict[int, str]:
    """The codec to write, for each subtitle stream that this kind of file can hold."""
    codecs = {}
    for each in video.subtitles:
        if extension == ".mkv" and each.codec in ("mov_text", "text"):
            codecs[each.stream] = "srt"
        elif extension == ".mkv" and each.codec in _PICTURES_IN_MATROSKA:
            codecs[each.stream] = "copy"
        elif each.codec in _TEXT and extension in _TEXT_CODECS:
            codecs[each.stream] = _TEXT_CODECS[extension]
    return codecs


def overlap(lines: list[Packet]) -> bool:
    """Whether a subtitle comes while the one before is still shown."""
    return any(a.time + a.seconds > b.time + _UNSEEN_OVERLAP for a, b in pairwise(sorted(lines)))


def timecode_for(timecode: str, old_rate: Fraction, rate: Fraction, extension: str) -> str:
    """The same moment at the new rate, or nothing if the file cannot hold it."""
    if not (found := TIMECODE.fullmatch(timecode)) or extension == ".gif" or not 1 <= rate <= 120:
        return ""
    frames = min(int(int(found[5]) * rate / old_rate), round(rate) - 1)
    return f"{timecode[:8]}{Timecode.of(timecode, rate).separator}{frames:02}"


def left_behind(name: str, video: Video, movie_format: MovieFormat, extension: str) -> list[str]:
    """Warnings about what of the video this format cannot hold as it is."""
    codecs = subtitle_codecs(video, extension)
    converted = [each for each in video.subtitles if codecs.get(each.stream, "copy") != "copy"]
    lost_subtitles = len(video.subtitles) - len(codecs)
    lost = [
        "sound" * bool(video.sound and not movie_format.sound),
        counted(lost_subtitles, "subtitle track") * bool(lost_subtitles),
        "subtitle fonts and positions" * any(each.codec in ("ass", "ssa") for each in converted),
        '"forced" mark on the subtitles'
        * any(each.is_forced and extension == ".mov" for each in converted),
        "broadcast captions" * (video.has_captions and movie_format.codec != "h264"),
        "chapters" * bool(video.chapters and movie_format.rgb),
        "timecode" * bool(video.timecode and movie_format.rgb),
    ]
    warnings = []
    if what := " and ".join(filter(None, lost)):
        warnings.append(f"{movie_format.label} cannot hold the {what} of {name}.")
    for track in video.sound if movie_format.sound == "aac" else ():
        has = f"{name} has a sound track of {track.channels} channels"
        if track.channels > _MOST_CHANNELS:
            warnings.append(f"{has}, which become tracks of two each. ProRes keeps them together.")
        elif track.channels == 6 and not track.layout:
            warnings.append(f"{has} with no names, which are taken for 5.1.")
    return warnings
