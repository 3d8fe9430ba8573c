"""From what ffprobe says of a file to its description."""

import math
import os
import re
from fractions import Fraction
from pathlib import Path
from typing import Any

from prioq_gui.common.errors import BadInputError
from prioq_gui.common.wording import counted
from prioq_gui.recipes.media import boxes, ffprobe
from prioq_gui.recipes.media.colour.spaces import from_codes
from prioq_gui.recipes.media.description import Geometry, UnsupportedError, likely_pixel_aspect
from prioq_gui.recipes.media.video import matroska
from prioq_gui.recipes.media.video.streams import SoundTrack, Subtitles, Video
from prioq_gui.recipes.programs.find import Tools

Stream = dict[str, Any]

_PLAYLISTS = ("concat", "hls", "dash", "imf")
_WITH_ALPHA = ("yuva", "rgba", "argb", "bgra", "abgr", "gbrap", "ya", "pal8", "ayuv", "vuya")
_NOT_YUV = re.compile(r"rgb|bgr|gbr|pal8|mono|xyz|bayer")
_STEADY_BY_NATURE = ("mxf", "dv", "yuv4mpegpipe")
_FIELD_ORDERS = ("tt", "bb", "tb", "bt")
_UNKNOWN_LENGTH = 2**32 - 1
# ffprobe's names for the numbers of ITU-T H.273.
_PRIMARIES = {"bt709": 1, "bt470m": 4, "bt470bg": 5, "smpte170m": 6, "smpte240m": 7, "film": 8}
_PRIMARIES |= {"bt2020": 9, "smpte428": 10, "smpte431": 11, "smpte432": 12, "ebu3213": 22}
_TRANSFERS = {"bt470m": 4, "bt470bg": 5, "linear": 8, "log100": 9, "log316": 10}
_TRANSFERS |= {"iec61966-2-1": 13, "smpte2084": 16, "smpte428": 17, "arib-std-b67": 18}
_MATRICES = {"bt709": "bt709", "bt470bg": "bt601", "smpte170m": "bt601", "fcc": "fcc"}
_MATRICES |= {"smpte240m": "smpte240m", "bt2020nc": "bt2020"}
_NO_MATRIX = ("unknown", "reserved", "gbr")
# By the signs of a display matrix's a, b, c and d.
_ORIENTATIONS = {(1, 0, 0, 1): 1, (-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4}
_ORIENTATIONS |= {(0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}


def probe(path: Path | str, tools: Tools) -> Video:
    name, found = os.path.basename(path), ffprobe.read_headers(path, tools)
    container, streams = found.get("format", {}), found.get("streams", [])
    kind = container.get("format_name", "").partition(",")[0]
    if kind in _PLAYLISTS:
        raise BadInputError(f"{name} is a list of other files, not a video. Add those instead.")
    video, remarks = _main_picture(name, streams)
    side = {each.get("side_data_type"): each for each in video.get("side_data_list", [])}
    _check_supported(name, video, side)
    orientation, pixels = _orientation(side.get("Display Matrix")), video["pix_fmt"]
    nominal, average = _ratio(video.get("r_frame_rate")), _ratio(video.get("avg_frame_rate"))
    rate = _rate(nominal, average)
    has_alpha = pixels.startswith(_WITH_ALPHA) or _tags(video).get("alpha_mode") == "1"
    sound = _sound(streams, remarks)
    if video["codec_name"] == "hevc" and not has_alpha and _has_layers(path, video, tools):
        remarks.append("has a second layer, for alpha or for the other eye, which is left out.")
    remarks += _marks_not_obeyed(path, kind, video, side)
    has_fields = video.get("field_order") in _FIELD_ORDERS or video["codec_name"] == "dvvideo"
    timecodes = (_tags(each).get("timecode", "") for each in (video, container, *streams))
    return Video(
        geometry=_geometry(video, side.get("Frame Cropping", {}), orientation or 1),
        colour=from_codes(
            # ffmpeg 7 and later often write Rec.2020's matrix with no primaries.
            _PRIMARIES.get(
                video.get("color_primaries", ""), 9 if _matrix(video) == "bt2020" else 2
            ),
            _TRANSFERS.get(video.get("color_transfer", ""), 2),
        ),
        alpha="straight" if has_alpha else "none",
        timecode=next(filter(None, timecodes), ""),
        remarks=remarks,
        container=kind,
        stream=video["index"],
        codec=video["codec_name"],
        profile=str(video.get("profile", "")),
        pixels=pixels,
        matrix="" if _NOT_YUV.search(pixels) else _matrix(video),
        is_full_range=video.get("color_range") == "pc" or pixels.startswith(("yuvj", "gray", "ya")),
        is_interlaced=has_fields or video["codec_name"] == "mpeg2video",
        has_fields=has_fields,
        is_tilted=orientation is None,
        rate=rate,
        is_steady=kind in _STEADY_BY_NATURE
        or (kind == "mov" and "nb_frames" in video and nominal == average),
        start=float(video.get("start_time", 0)),
        file_start=float(container.get("start_time", 0)),
        seconds=_seconds(video, container, rate, len(streams)),
        sound=sound,
        subtitles=[
            Subtitles(
                stream=each["index"],
                codec=each.get("codec_name", "unknown"),
                is_default=bool(each.get("disposition", {}).get("default")),
                is_forced=bool(each.get("disposition", {}).get("forced")),
            )
            for each in _of_kind(streams, "subtitle")
        ],
        chapters=len(found.get("chapters", ())),
        has_captions=bool(video.get("closed_captions")),
    )


def probe_sound(path: Path | str, tools: Tools) -> list[SoundTrack]:
    """None for a playlist, which could lead to any file at all."""
    found = ffprobe.read_headers(path, tools)
    kind = found.get("format", {}).get("format_name", "").partition(",")[0]
    return [] if kind in _PLAYLISTS else _sound(found.get("streams", []), [])


def _marks_not_obeyed(
    path: Path | str, container: str, video: Stream, side: dict[str, Stream]
) -> list[str]:
    remarks = []
    is_flat = side.get("Stereo 3D", {}).get("type", "2D") in ("2D", "unspecified")
    if "Spherical Mapping" in side or not is_flat:
        remarks.append("is marked as 360° or 3D, and players may not see that in the new movie.")
    if video["pix_fmt"].startswith(("gbr", "gray")) and video.get("color_range") == "tv":
        # Old writers mark it so by default.
        kind = "grey" if video["pix_fmt"].startswith("gray") else "RGB"
        remarks.append(
            f"is {kind} that is marked as limited range. Its colours are read as full range."
        )
    described = boxes.description_of(path) if container == "mov" else b""
    aperture = boxes.clean_aperture(described, video["width"], video["height"])
    is_cropped = aperture or (container == "matroska" and matroska.is_cropped(path))
    if is_cropped and "Frame Cropping" not in side:
        remarks.append(
            "is marked to be cropped, but that needs ffmpeg 7.1 or later, so it is whole."
        )
    return remarks


def _has_layers(path: Path | str, video: Stream, tools: Tools) -> bool:
    """An HEVC stream's first parameter set counts them, whether or not ffmpeg can decode them."""
    header = ffprobe.read_codec_header(path, video["index"], tools)
    found = re.search(rb"(?s)\x40\x01(..)\xff\xff", header)
    return bool(found and int.from_bytes(found[1]) & 0x03F0)


def _of_kind(streams: list[Stream], kind: str) -> list[Stream]:
    return [stream for stream in streams if stream.get("codec_type") == kind]


def _tags(stream: Stream) -> dict[str, str]:
    return {key.lower(): value for key, value in stream.get("tags", {}).items()}


def _ratio(text: str | None) -> Fraction:
    above, _, below = (text or "0/0").replace(":", "/").partition("/")
    return Fraction(int(above), int(below)) if below.strip("0") else Fraction(0)


def _main_picture(name: str, streams: list[Stream]) -> tuple[Stream, list[str]]:
    """The picture that a player would choose, and a remark on any others."""
    every = _of_kind(streams, "video")
    pictures = [each for each in every if not each.get("disposition", {}).get("attached_pic")]
    if streams and not pictures:
        raise BadInputError(f"{name} has no picture, only sound or data.")
    if not pictures:
        raise _unreadable(name)

    def rank(each: Stream) -> tuple[int, ...]:
        is_default = each.get("disposition", {}).get("default", 0)
        is_moving = each.get("nb_frames") not in ("0", "1")
        return (
            "pix_fmt" in each,
            is_moving,
            is_default,
            each.get("width", 0) * each.get("height", 0),
        )

    remarks = ["has a cover picture, which is left out."] * (len(every) > len(pictures))
    if len(pictures) > 1:
        remarks.append(f"has {len(pictures)} video tracks, and only the main one is used.")
    return max(pictures, key=rank), remarks


def _unreadable(name: str) -> BadInputError:
    return BadInputError(
        f"{name} is not a video that ffmpeg can read. It may be damaged, or its copy may "
        "not have finished. Copy or export it again."
    )


def _codec_of(stream: Stream) -> str:
    name = stream.get("codec_name", "unknown")
    return str(stream.get("codec_tag_string", name) if name == "unknown" else name)


def _check_supported(name: str, video: Stream, side: dict[str, Stream]) -> None:
    advice = "Export it again as ProRes or H.264"
    if video.get("codec_name", "unknown") == "unknown":
        raise UnsupportedError(name, f"this ffmpeg cannot decode {_codec_of(video)}. {advice}")
    if not (video.get("width") and video.get("pix_fmt")):
        raise BadInputError(
            f"ffmpeg finds no picture that it can decode in {name}. It is cut off, or its kind "
            f"of {_codec_of(video)} is not supported. Copy it again, or export it as H.264."
        )
    if (matrix := video.get("color_space", "unknown")) not in (*_MATRICES, *_NO_MATRIX):
        raise UnsupportedError(name, f"its colours are coded as {matrix}. {advice}")
    dolby = side.get("DOVI configuration record")
    if dolby and dolby.get("dv_profile") == 5:
        raise UnsupportedError(name, f"its colours are coded for Dolby Vision alone. {advice}")


def _geometry(video: Stream, crop: Stream, orientation: int) -> Geometry:
    return Geometry(
        video["width"] - crop.get("crop_left", 0) - crop.get("crop_right", 0),
        video["height"] - crop.get("crop_top", 0) - crop.get("crop_bottom", 0),
        orientation,
        likely_pixel_aspect(float(_ratio(video.get("sample_aspect_ratio")))),
    )


def _orientation(stated: Stream | None) -> int | None:
    """None for an angle that is not a right one."""
    rows = [line.split()[1:3] for line in (stated or {}).get("displaymatrix", "").split("\n")]
    numbers = [int(number) for row in [*filter(None, rows)][:2] for number in row]
    if not any(numbers):
        return 1
    a, b, c, d = (
        0 if abs(n) < max(map(abs, numbers)) / 50 else math.copysign(1, n) for n in numbers
    )
    return _ORIENTATIONS.get((int(a), int(b), int(c), int(d)))


def _matrix(video: Stream) -> str:
    """Where none is stated, players go by the primaries, and then by whether the size is HD's."""
    if stated := _MATRICES.get(video.get("color_space", "")):
        return stated
    if video.get("color_primaries") == "bt2020":
        return "bt2020"
    return "bt709" if video["width"] >= 1280 or video["height"] > 576 else "bt601"


def _rate(nominal: Fraction, average: Fraction) -> Fraction:
    """The nominal rate, unless it is only a fine clock or counts fields."""
    if average and (not nominal or nominal > average * Fraction(3, 2)):
        return average.limit_denominator(1001) or Fraction(1)
    return nominal or Fraction(24)


def _seconds(video: Stream, container: Stream, rate: Fraction, streams: int) -> float:
    if container.get("format_name") == "avi" and video.get("nb_frames"):
        return int(video["nb_frames"]) / float(rate)
    if "nb_frames" not in video and video.get("duration_ts", 0) == _UNKNOWN_LENGTH:
        return 0.0
    if "duration" in video:
        return float(video["duration"])
    try:  # Matroska notes each stream's end in a tag
        hours, minutes, seconds = map(float, _tags(video)["duration"].split(":"))
        return 3600 * hours + 60 * minutes + seconds - float(video.get("start_time", 0))
    except (KeyError, ValueError):
        return float(container.get("duration", 0)) if streams == 1 else 0.0


def _sound(streams: list[Stream], remarks: list[str]) -> list[SoundTrack]:
    tracks, lost = [], []
    for each in _of_kind(streams, "audio"):
        if each.get("sample_fmt", "unknown") == "unknown" or not each.get("channels"):
            lost.append(_codec_of(each))
        elif each.get("duration_ts") != 0 or "nb_frames" not in each:
            layout = each.get("channel_layout", "unknown")
            tracks.append(
                SoundTrack(
                    stream=each["index"],
                    channels=each["channels"],
                    layout="" if layout == "unknown" else layout,
                    start=float(each.get("start_time", 0)),
                    language=_tags(each).get("language", ""),
                    is_float=each.get("codec_name", "").startswith("pcm_f"),
                    is_dolby=each.get("codec_name") in ("ac3", "eac3"),
                    codec=each.get("codec_name", ""),
                    title=_tags(each).get("title") or _tags(each).get("name", ""),
                )
            )
    if lost:
        remarks.append(
            f"has {counted(len(lost), 'sound track')} that ffmpeg cannot decode "
            f"({', '.join(dict.fromkeys(lost))}), which the new movie goes without."
        )
    return tracks
