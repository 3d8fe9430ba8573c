"""What a dropped picture or sequence is, and what is wrong with it."""

import hashlib
import os
from collections import Counter

import msgspec

from prioq_gui.common import limits
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.frames import format_frames
from prioq_gui.common.wording import counted, frames_are
from prioq_gui.jobs.records import Source
from prioq_gui.recipes.media import pictures, thumbnails
from prioq_gui.recipes.media.ffprobe import cached_picture
from prioq_gui.recipes.media.sequences import Folders, Pattern, usual_step
from prioq_gui.recipes.programs.find import Tools


def inspect_images(path: str, tools: Tools) -> Source:
    if sequence := Folders().sequence_of(path):
        return _inspect_sequence(*sequence, tools)
    try:
        picture = pictures.read_picture(path)
    except pictures.UnreadableError as error:
        raise BadInputError(f"{error} Copy or make it again.") from None
    return Source(
        kind="image",
        path=path,
        name=os.path.basename(path),
        summary="Picture",
        width=picture.width,
        height=picture.height,
        picture=_thumbnail(path, tools),
    )


def _inspect_sequence(pattern: Pattern, frames: list[int], tools: Tools) -> Source:
    """Describe a sequence from its headers alone, to be quick."""
    name = os.path.basename(pattern.text)
    if len(frames) > limits.FRAMES_PER_JOB:
        raise BadInputError(f"A job can have at most {limits.FRAMES_PER_JOB:,} frames.")
    sizes: dict[int, tuple[int, int]] = {}
    stamp, fps = hashlib.blake2b(digest_size=12), 0.0
    for frame in frames:
        try:
            found = os.stat(pattern.path(frame))
            stamp.update(f"{frame} {found.st_size} {found.st_mtime_ns};".encode())
            header = pictures.read_header(pattern.path(frame))
        except (OSError, pictures.UnreadableError):
            continue
        sizes[frame] = (header.full_width, header.full_height)
        fps = fps or header.get_float_attribute("FramesPerSecond")
    if not sizes:
        raise BadInputError(f"No frame of {name} can be read. They are empty or damaged.")
    (width, height), _ = Counter(sizes.values()).most_common(1)[0]
    odd = [frame for frame, size in sizes.items() if size != (width, height)]
    step, summary = usual_step(frames), f"Sequence · {counted(len(frames), 'frame')}"
    return Source(
        kind="sequence",
        path=pattern.text,
        name=name,
        summary=f"{summary} on {step}s" if step > 1 else summary,
        frames=format_frames(frames),
        width=width,
        height=height,
        fps=fps if 1 <= fps <= 1000 else 0.0,
        picture=_thumbnail(pattern.path(list(sizes)[len(sizes) // 2]), tools),
        stamp=stamp.hexdigest(),
        warnings=[f"{frames_are(odd)} not {width}×{height} like the rest, and will be fitted."]
        if odd
        else [],
        facts={
            "pattern": msgspec.to_builtins(pattern),
            "unreadable": [frame for frame in frames if frame not in sizes],
        },
    )


def _thumbnail(path: str, tools: Tools) -> str:
    try:
        pixels = thumbnails.shrunk(pictures.read_picture(path), None)
    except pictures.UnreadableError:
        return ""
    file = cached_picture(path, tools)
    return str(file) if thumbnails.save(file, pixels) else ""
