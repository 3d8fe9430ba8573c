"""The settings of an Encode stop, which are also those of a preset."""

from msgspec.structs import replace

from prioq_gui.api.routes import Option, Value
from prioq_gui.common import limits
from prioq_gui.recipes.base import PASS_ON
from prioq_gui.recipes.media.movie_formats import FORMATS
from prioq_gui.recipes.media.reading import READING_OPTIONS
from prioq_gui.recipes.media.video.overlays import PLACES

_IN_THE_FIRST_RELEASE = ("format", "fps", "max_height", "burn_in", "gaps", "allow_damage", "slots")


def _text(key: str, label: str, hint: str) -> Option:
    return Option(key=key, label=label, type="text", default="", help=hint, for_guests=True)


def _file(key: str, label: str, hint: str) -> Option:
    return replace(_text(key, label, hint), type="file")


def _switch(key: str, label: str, hint: str = "") -> Option:
    return Option(key=key, label=label, type="switch", default=False, help=hint)


def _number(
    key: str, label: str, usual: float, span: tuple[float, float], hint: str = ""
) -> Option:
    """It takes only whole numbers if the usual one is an int."""
    return Option(
        key=key,
        label=label,
        type="integer" if isinstance(usual, int) else "number",
        default=usual,
        minimum=span[0],
        maximum=span[1],
        help=hint,
    )


def _choice(key: str, label: str, usual: Value, choices: dict[str, str]) -> Option:
    return Option(key=key, label=label, type="choice", default=usual, choices=choices)


_GROUPS = {
    "File": (
        _choice("format", "Format", "h264", {key: each.label for key, each in FORMATS.items()}),
        _number("quality", "Quality", 0, (0, 100), "From 1 to 100. 0 is the usual, about 75."),
        _number("bitrate", "Mbit a second", 0.0, (0, 100), "0 goes by the quality."),
        _number(
            "max_mb", "Largest file, MB", 0.0, (0, 1e6), "In millions of bytes. 0 is any size."
        ),
        _text("file_name", "File name", "Such as {project}_{shot}_{version}_{preset}"),
        _text("subfolder", "Subfolder", "Used when the job has no output folder"),
    ),
    "Picture": (
        _number("max_height", "Largest height", 0, (0, 32768), "In pixels. 0 keeps the size."),
        _text("aspect", "Shape", "Such as 9:16, 1:1 or 2.39"),
        _text("size", "Exact size", "Such as 1080x1920"),
        _choice("reframe", "To fill the frame", "crop", {"crop": "Crop", "pad": "Pad with black"}),
        _number(
            "fps",
            "Frame rate",
            0.0,
            (0, 1000),
            "0 takes it from the scene or the video; bare frames play at 24.",
        ),
        _text("trim", "Trim", "Seconds as in 2-10, or frames as in f25-f96"),
        _file("lut", "LUT", "A .cube file"),
    ),
    "Sound": (
        _file("audio", "Sound file", "In place of the source's sound"),
        _number(
            "loudness", "Loudness, LUFS", 0.0, (-70, 0), "Such as -14 or -23. 0 leaves it as it is."
        ),
    ),
    "On the picture": (
        _switch("slate", "Open with a slate"),
        _number("slate_seconds", "Slate's seconds", 2.0, (0, 10)),
        _switch("timecode", "Burn in the timecode"),
        _switch("burn_in", "Burn in name and frame"),
        _text("text", "Text", "Such as {project} work in progress"),
        _file("watermark", "Watermark", "A picture, such as a PNG with alpha"),
        _choice(
            "watermark_place",
            "Watermark's place",
            "top_right",
            {key: key.replace("_", " ").capitalize() for key in PLACES},
        ),
        _number("watermark_size", "Its size %", 20, (1, 100)),
        _number("watermark_opacity", "Its opacity %", 50, (1, 100)),
    ),
    "Source": (
        _choice(
            "gaps",
            "Missing frames",
            "hold",
            {"hold": "Hold the frame before", "close": "Close the gaps"},
        ),
        *READING_OPTIONS,
        _switch(
            "allow_damage",
            "Go on past damage",
            "Make what can be made of a damaged source, and warn.",
        ),
    ),
    "Speed": (
        _switch("copy", "Copy what needs no change", "It is quicker, and loses nothing."),
        _switch("hardware", "Use a graphics card (untested)", "If none works, the processor does."),
        _number(
            "slots",
            "Slots it takes",
            0,
            (0, limits.SLOTS),
            "0 means two for full HD and larger, and otherwise one.",
        ),
        PASS_ON,
    ),
}
_AT_ZERO = {
    "quality": "The usual",
    "bitrate": "By the quality",
    "max_mb": "No limit",
    "loudness": "As it is",
    "slots": "By the picture's size",
}
OPTIONS = tuple(
    replace(each, group=group, at_zero=_AT_ZERO.get(each.key, ""))
    for group, some in _GROUPS.items()
    for each in some
)
LATER_OPTIONS = tuple(
    {each.key for each in OPTIONS}
    - {*_IN_THE_FIRST_RELEASE, *(each.key for each in (*READING_OPTIONS, PASS_ON))}
)
