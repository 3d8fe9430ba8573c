"""What ffprobe can tell about a movie."""

import hashlib
import os
import subprocess
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import msgspec

from prioq_gui.common.errors import BadInputError
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.media.ffmpeg_program import FFMPEG, ffprobe_beside
from prioq_gui.recipes.programs.find import Tools

THUMBNAIL_SIDE = 640
_PROBE_SECONDS = 120
_CODECS = {"h264": "H.264", "hevc": "H.265", "prores": "ProRes", "dnxhd": "DNxHD"}
_PLAYLISTS = ("concat", "hls", "dash", "imf")
_WITH_ALPHA = ("yuva", "rgba", "argb", "bgra", "abgr", "gbrap", "ya")
# A file is a file, even if it is named like a playlist of addresses or holds one.
LOCAL_ONLY = ("-protocol_whitelist", "file")


@dataclass(frozen=True, kw_only=True)
class Video:
    stream: int
    codec: str
    width: int
    height: int
    rate: Fraction
    start: float
    delay: float  # after the start of the sound
    seconds: float  # 0 if the file does not say
    has_sound: bool
    has_alpha: bool
    is_interlaced: bool
    matrix: str
    transfer: str
    packets: int  # only if they were counted

    @property
    def slack(self) -> float:
        """How far two honest measures of this video's length may differ."""
        return 3 / float(self.rate) + 0.25


def as_file(path: Path | str) -> str:
    """Mark a path as a file, so that ffmpeg takes no name for a protocol or an option."""
    return f"file:{path}"


def probe(path: Path | str, tools: Tools, count: bool = False) -> Video:
    name = os.path.basename(path)
    counting = ["-count_packets"] if count else []
    found = _ffprobe(path, tools, "-show_streams", "-show_format", *counting)
    if found.get("format", {}).get("format_name") in _PLAYLISTS:
        raise BadInputError(f"{name} is a list of other files, not a video. Add those instead.")
    streams = found.get("streams", [])
    pictures = [
        stream
        for stream in streams
        if stream.get("codec_type") == "video"
        and not stream.get("disposition", {}).get("attached_pic")
    ]
    if streams and not pictures:
        raise BadInputError(f"{name} has no picture, only sound or data.")
    if not pictures or not pictures[0].get("width"):
        raise BadInputError(
            f"{name} is not a video that ffmpeg can read. It may be damaged, or its copy may "
            "not have finished. Copy or export it again."
        )
    video, container = pictures[0], found.get("format", {})
    turned = any(abs(each.get("rotation", 0)) == 90 for each in video.get("side_data_list", []))
    width, height = (video["width"], video["height"])[:: -1 if turned else 1]
    return Video(
        stream=video["index"],
        codec=video.get("codec_name", "unknown"),
        width=width,
        height=height,
        rate=_rate(video),
        start=float(video.get("start_time", 0)),
        delay=float(video.get("start_time", 0)) - float(container.get("start_time", 0)),
        seconds=_seconds(video, container, len(streams)),
        has_sound=any(stream.get("codec_type") == "audio" for stream in streams),
        has_alpha=video.get("pix_fmt", "").startswith(_WITH_ALPHA),
        is_interlaced=video.get("field_order") in ("tt", "bb", "tb", "bt"),
        matrix=video.get("color_space", ""),
        transfer=video.get("color_transfer", ""),
        packets=int(video.get("nb_read_packets", 0)),
    )


def _ffprobe(path: Path | str, tools: Tools, *arguments: str) -> dict[str, Any]:
    command = [
        ffprobe_beside(tools.find(FFMPEG)),
        "-v",
        "quiet",
        "-of",
        "json",
        *LOCAL_ONLY,
        *arguments,
    ]
    limit = None if "-count_packets" in arguments else _PROBE_SECONDS
    try:
        result = subprocess.run([*command, as_file(path)], capture_output=True, timeout=limit)
        return msgspec.json.decode(result.stdout.decode(errors="replace"), type=dict[str, Any])
    except (subprocess.TimeoutExpired, msgspec.DecodeError):
        return {}


def _rate(video: dict[str, Any]) -> Fraction:
    """The nominal rate, unless it is only a fine clock or counts fields."""
    nominal, average = (
        Fraction(text) if not text.endswith("/0") else Fraction(0)
        for text in (video.get("r_frame_rate", "0"), video.get("avg_frame_rate", "0"))
    )
    if average and (not nominal or nominal > average * Fraction(3, 2)):
        return average.limit_denominator(1001) or Fraction(1)
    return nominal or Fraction(24)


def _seconds(video: dict[str, Any], container: dict[str, Any], streams: int) -> float:
    if container.get("format_name") == "avi" and video.get("nb_frames"):
        return int(video["nb_frames"]) / float(_rate(video))
    if "duration" in video:
        return float(video["duration"])
    try:  # Matroska notes each stream's end in a tag
        hours, minutes, seconds = map(float, video.get("tags", {})["DURATION"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - float(video.get("start_time", 0))
    except (KeyError, ValueError):
        return float(container.get("duration", 0)) if streams == 1 else 0.0


def find_damage(path: str, video: Video, tools: Tools) -> str:
    """A sentence if the file ends before its header says; only its last part is read."""
    if not video.seconds:
        return ""
    end = 0.0
    for start in (f"{video.start + max(video.seconds - 5, 0)}%", "%"):
        packets = _ffprobe(
            path,
            tools,
            *("-select_streams", str(video.stream), "-read_intervals", start),
            *("-show_entries", "packet=pts_time,dts_time,duration_time"),
        ).get("packets", [])
        for packet in packets:
            begins = float(packet.get("pts_time") or packet.get("dts_time") or 0)
            end = max(end, begins + float(packet.get("duration_time", 0)) - video.start)
        if end >= video.seconds - video.slack:
            return ""
    return (
        f"{os.path.basename(path)} is cut off: it should be {video.seconds:.1f} s long, "
        f"and ends at {end:.1f} s."
    )


def is_whole(path: str, tools: Tools) -> bool:
    try:
        return not find_damage(path, probe(path, tools), tools)
    except BadInputError:
        return False


def inspect_video(path: str, tools: Tools) -> Source:
    video = probe(path, tools)
    codec = _CODECS.get(video.codec, video.codec.upper())
    picture = cached_picture(path, tools)
    return Source(
        kind="video",
        path=path,
        name=os.path.basename(path),
        summary=f"Video · {codec}",
        width=video.width,
        height=video.height,
        fps=float(video.rate),
        picture=str(picture) if save_still(path, video, picture, tools) else "",
        facts={"codec": codec, "seconds": video.seconds, "damage": find_damage(path, video, tools)},
    )


def cached_picture(path: str, tools: Tools) -> Path:
    """Where a file's thumbnail goes. Each save has its own, as earlier jobs show theirs."""
    key = os.fsencode(f"{path} {os.stat(path).st_mtime_ns}")
    return Path(tools.cache, hashlib.blake2b(key, digest_size=12).hexdigest() + ".jpg")


def save_still(path: Path | str, video: Video, picture: Path, tools: Tools) -> bool:
    size = f"'min(iw,{THUMBNAIL_SIDE})':'min(ih,{THUMBNAIL_SIDE})'"
    command = [
        *(tools.find(FFMPEG), "-nostdin", "-ss", f"{min(video.seconds / 3, 10):.3f}"),
        *(*LOCAL_ONLY, "-i", as_file(path), "-map", f"0:{video.stream}", "-frames:v", "1"),
        *("-vf", f"scale={size}:force_original_aspect_ratio=decrease:out_color_matrix=bt601"),
        *("-c:v", "mjpeg", "-q:v", "3", "-f", "image2pipe", "-"),
    ]
    try:
        jpeg = subprocess.run(command, capture_output=True, timeout=_PROBE_SECONDS).stdout
        return bool(jpeg and picture.write_bytes(jpeg))
    except (subprocess.TimeoutExpired, OSError):
        return False
