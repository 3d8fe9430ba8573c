"""Planning an Encode stop: its length, its name, and what is known to be wrong with it."""

import operator
import os
import secrets
from bisect import bisect_left
from dataclasses import replace
from fractions import Fraction

import msgspec

from prioq_gui.api.machine_needs import Needs
from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.wording import frames_are
from prioq_gui.jobs.clips import CUT_EXTENSION
from prioq_gui.jobs.records import Stop
from prioq_gui.recipes.base import STARTING_SECONDS, Settings
from prioq_gui.recipes.encode.extra_files import with_full_paths
from prioq_gui.recipes.encode.settings import EncodeSettings
from prioq_gui.recipes.encode.size_limit import Budget
from prioq_gui.recipes.encode.trim import span_of_trim
from prioq_gui.recipes.media.description import Description, Geometry
from prioq_gui.recipes.media.file_types import IMAGES, VIDEOS, extension_of
from prioq_gui.recipes.media.movie_formats import FORMATS, MovieFormat, frame_rate
from prioq_gui.recipes.media.reading import plan_reading
from prioq_gui.recipes.media.sequences import Pattern, usual_step
from prioq_gui.recipes.media.video import burn_in, tracks
from prioq_gui.recipes.media.video.streams import Video
from prioq_gui.recipes.media.video.timecode import Timecode
from prioq_gui.recipes.options import normal_key
from prioq_gui.recipes.planning import names
from prioq_gui.recipes.planning.planner import Planner
from prioq_gui.recipes.planning.templates import as_file_name, fill

USUAL_FPS = 24.0
WAY_PAST_DAMAGE = (
    'Copy or make it again, or turn on "Go on past damage" (--set allow_damage=yes) '
    "to use what is there."
)
_HEAVY_PIXELS = 1920 * 800
_PIXELS_A_SECOND = 4e7
_ON_THE_SLATE = ("project", "shot", "version", "date")
_FIELDS_ON_THE_SLATE = 6
_SHORT_NAMES = {"prores422": "prores_hq", "dnxhr": "dnxhr_hq"}


def plan_encode(planner: Planner, settings: Settings) -> Stop:
    cargo, source = planner.cargo, planner.source
    settings = with_full_paths(planner, plan_reading(planner, settings))
    wanted, movie_format = EncodeSettings.of(settings), FORMATS[settings["format"]]
    fps = settings["fps"] or cargo.fps or USUAL_FPS
    seconds = cargo.seconds or _length_in_frames(planner, settings) / fps
    skipped = 0.0
    if wanted.trim:
        skipped, end = settings["span"] = _span(planner, settings, fps, seconds)
        seconds = max(min(end or seconds, seconds or end or 0) - skipped, 0)
    seconds += wanted.slate_seconds if wanted.slate else 0
    frame = wanted.framing(_geometry(planner)).frame if cargo.width else Geometry(0, 0)
    pixels, values = frame.width * frame.height, _values(planner, wanted, frame)
    path, frames = _wanted_path(planner, wanted, values), []
    if movie_format.is_sequence:
        first = settings["first_number"] = (cargo.frames or [1])[0] + round(skipped * fps)
        frames = list(range(first, first + max(round(seconds * fps), 1)))
        folder, ending = os.path.splitext(path)
        pattern = Pattern(folder, f"{os.path.basename(folder)}.", 4, ending)
        pattern = planner.claim_frames(pattern, frames)
        path, stem, settings["pattern"] = pattern.text, pattern.stem, msgspec.to_builtins(pattern)
    else:
        path = planner.claim_file(path)
        stem = os.path.splitext(os.path.basename(path))[0]
    folder, limit = os.path.dirname(path), wanted.max_mb * 1e6
    planner.check_room(folder, limit or seconds * fps * pixels * movie_format.bits_per_pixel / 8)
    sound = None if wanted.audio else cargo.facts.get("sound")
    channels = 2 if wanted.audio or sound else 0
    if cargo.path == source.path:
        _check_source(planner, settings)
        if source.kind == "video":
            own = _describe_video(planner, wanted, extension_of(path))
            channels = channels or own
    if limit and seconds:
        Budget(limit, seconds, fps, channels).check(pixels)
    if wanted.loudness and not channels and "converted" not in cargo.facts and source.kind != "cut":
        planner.warnings.append(f"{source.name} has no sound, so it has no loudness to set.")
    if sound and movie_format.sound and cargo.fps and frame_rate(fps) != frame_rate(cargo.fps):
        planner.warnings.append(
            f"At {fps:.5g} frames a second the picture of {source.name} changes its speed and the "
            "sound does not, so they drift apart."
        )
    if wanted.slate_seconds != EncodeSettings().slate_seconds and not wanted.slate:
        planner.warnings.append("The slate has a length, but is not turned on (--set slate=yes).")
    planner.warnings += slower_than(frame_rate(fps), movie_format)
    planner.cargo = replace(
        cargo,
        path=path,
        stem=stem,
        frames=frames,
        width=frame.width,
        height=frame.height,
        fps=fps,
        seconds=0.0 if frames else seconds,
        facts={"converted": True, "names": {key: values[key] for key in names.OF_A_MOVIE}},
    )
    work = seconds * fps * max(pixels, cargo.width * cargo.height) * (2 if limit else 1)
    return Stop(
        name=planner.stop_name,
        recipe="encode",
        verb="Encoding",
        settings=settings
        | _words(planner, wanted, values, planner.request.name or cargo.stem)
        | {
            "frames_fps": fps,
            "may_have_sound": bool(channels) or cargo.extension not in IMAGES,
            "webm_alpha": settings["format"] == "webm" and cargo.facts.get("movie_alpha", False),
            "sound": sound,
            "parts": os.path.join(folder, f".prioq-parts-{secrets.token_hex(4)}"),
        },
        weight=settings["slots"] or (2 if cargo.width * cargo.height >= _HEAVY_PIXELS else 1),
        needs=Needs(
            programs=tuple(sound["needs"].items()) if sound else (),
            at_home=cargo.extension == CUT_EXTENSION,
        ),
        share=3.0,
        heavy=True,
        opens_source=bool(sound),
        effort=STARTING_SECONDS + work / _PIXELS_A_SECOND,
        method=f"{cargo.extension} to {settings['format']}",
        output=path,
        folder=folder,
    )


def _description(planner: Planner) -> Description | None:
    facts = planner.source.facts
    if planner.cargo.path != planner.source.path or "description" not in facts:
        return None
    return msgspec.convert(facts["description"], Description)


def _geometry(planner: Planner) -> Geometry:
    if (described := _description(planner)) is not None:
        return described.geometry
    cargo = planner.cargo
    shape = (cargo.facts.get("look") or {}).get("pixel_aspect") or 1.0
    return Geometry(cargo.width, cargo.height, 1, shape)


def _span(
    planner: Planner, settings: Settings, fps: float, seconds: float
) -> tuple[float, float | None]:
    cargo, name, typed = planner.cargo, planner.source.name, settings["trim"]
    if cargo.extension == CUT_EXTENSION:
        raise BadInputError("A cut cannot be trimmed. Trim its movie instead.")
    rate, first = frame_rate(fps if cargo.frames else cargo.fps or fps), (cargo.frames or [1])[0]

    def frames_before(number: int) -> int:
        is_closed = cargo.frames and settings["gaps"] == "close" and number >= first
        return bisect_left(cargo.frames, number) if is_closed else number - first

    described = _description(planner)
    by_number = str(Timecode.of("", rate).later(max(first, 0) if cargo.frames else 0))
    start, end = span_of_trim(
        typed, rate, (described and described.timecode) or by_number, frames_before
    )
    if seconds and round((seconds - start) * rate) < 1:
        raise BadInputError(
            f'The trim "{typed}" starts at {start:g} s, and {name} has only {seconds:.4g} s. '
            "Frames are written as in f25-f96."
        )
    if seconds and end and end > seconds + 1 / rate:
        planner.warnings.append(f'{name} ends at {seconds:.4g} s, before the trim "{typed}" does.')
    return start, end


def _describe_video(planner: Planner, wanted: EncodeSettings, extension: str) -> int:
    """Say what becomes of the dropped video. Returns the number of its sound's channels."""
    source, movie_format = planner.source, FORMATS[wanted.format]
    label = ", ".join(planner.request.presets) or movie_format.label
    source.summary = f"Video · {source.facts['codec']} to {label}"
    video = msgspec.convert(source.facts["description"], Video, dec_hook=operator.call)
    planner.warnings += tracks.left_behind(source.name, video, movie_format, extension)
    if wanted.trim and (video.subtitles or video.chapters):
        planner.warnings.append(
            f"A trimmed movie goes without the subtitles and chapters of {source.name}."
        )
    return sum(track.channels for track in video.sound)


def _values(planner: Planner, wanted: EncodeSettings, frame: Geometry) -> dict[str, str]:
    width, height = FORMATS[wanted.format].padded(*frame.size) if frame.width else ("", "")
    return {
        "preset": planner.preset or planner.stop_name,
        "codec": _SHORT_NAMES.get(wanted.format, wanted.format.removesuffix("_frames")),
        "size": f"{width}x{height}" if width else "",
        "width": str(width),
        "height": str(height),
    } | names.job_values(planner)


def _words(
    planner: Planner, wanted: EncodeSettings, values: dict[str, str], title: str
) -> Settings:
    """All that is written on the picture."""
    names.check_placeholders(wanted.text, values)
    words: Settings = {"title": title, "text": fill(wanted.text, values)}
    drawn = words["text"] + (title if wanted.burn_in else "")
    if wanted.slate:
        own = [key for key in map(normal_key, planner.request.fields) if key not in _ON_THE_SLATE]
        keys = [*_ON_THE_SLATE, *own[:_FIELDS_ON_THE_SLATE]]
        rows = [[key.replace("_", " ").capitalize(), values[key]] for key in keys if values[key]]
        words |= {"slate_title": title, "slate_rows": rows}
        drawn += title + "".join(map("".join, rows))
    if drawn and (lacking := burn_in.undrawable(drawn)):
        planner.warnings.append(
            f"The burn-in's font has no {lacking[:10]}, and shows boxes there. "
            "Give the job another name or text to avoid that."
        )
    return words


def _wanted_path(planner: Planner, wanted: EncodeSettings, values: dict[str, str]) -> str:
    cargo, movie_format = planner.cargo, FORMATS[wanted.format]
    stem, extension = os.path.splitext(cargo.facts.get("movie") or "")
    folder, name = os.path.split(stem) if stem else (cargo.folder, cargo.stem)
    if extension not in movie_format.extensions or planner.preset:
        extension = movie_format.extensions[0]
    if typed := wanted.file_name:
        plain, ending = os.path.splitext(typed)
        if ending.lower() in movie_format.extensions:
            typed, extension = plain, ending.lower()
        elif ending.lower() in (*VIDEOS, *IMAGES):
            raise BadInputError(
                f"The name of {movie_format.label} cannot end in {ending}. Leave the ending out."
            )
        name = names.file_name(planner, typed, values) or name
    elif planner.preset:
        name = f"{name}_{as_file_name(planner.preset)}"
    folder = planner.folder(os.path.join(folder, wanted.subfolder) if wanted.subfolder else folder)
    path = os.path.join(folder, name + extension)
    if path.casefold() == cargo.path.casefold():
        return os.path.join(folder, f"{name}_{wanted.format}{extension}")
    return path


def slower_than(rate: Fraction, movie_format: MovieFormat) -> list[str]:
    """A warning if the format cannot hold this frame rate."""
    if (held := movie_format.rate_for(rate)) == rate:
        return []
    return [
        f"{movie_format.label} cannot play {float(rate):.5g} frames a second, so this has "
        f"{float(held):.5g}, at the same speed."
    ]


def _length_in_frames(planner: Planner, settings: Settings) -> int:
    frames = planner.cargo.frames
    if not frames or settings["gaps"] == "close":
        return len(frames) or 1
    step = usual_step(frames)
    length = frames[-1] - frames[0] + step
    if length > limits.FRAMES_PER_JOB:
        raise BadInputError(
            f"The frames run from {frames[0]:,} to {frames[-1]:,}, which is too long to hold "
            'each gap. Set "Missing frames" to close them (--set gaps=close).'
        )
    if missing := set(range(frames[0], frames[-1], step)).difference(frames):
        planner.warnings.append(f"{frames_are(missing)} missing, so the frame before is held.")
    return length


def _check_source(planner: Planner, settings: Settings) -> None:
    sentence = planner.source.facts.get("damage")
    if planner.source.kind == "sequence":
        empty = set(planner.source.facts["unreadable"]).intersection(planner.cargo.frames)
        sentence = empty and f"{frames_are(empty)} empty or damaged in {planner.source.name}."
    if sentence and not settings["allow_damage"]:
        raise BadInputError(f"{sentence} {WAY_PAST_DAMAGE}")
    if sentence:
        planner.warnings.append(sentence)
