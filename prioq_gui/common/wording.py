"""Small pieces of the sentences that artists read."""

import errno
import re
from collections.abc import Collection

from prioq_gui.common.frames import format_frames

CAUSES_OF_A_KILL = "by a person or because the computer ran out of memory"


def counted(number: int, thing: str) -> str:
    return f"1 {thing}" if number == 1 else f"{number:,} {thing}s"


def frames_are(frames: Collection[int]) -> str:
    """Such as "Frame 3 is" or "Frames 3-5,9 are"."""
    text = format_frames(sorted(frames))
    if len(text) > 60:
        text = text[:60].rpartition(",")[0] + " and more"
    return f"Frame {text} is" if len(frames) == 1 else f"Frames {text} are"


def size_text(size: float) -> str:
    if 0 < size < 999_500:
        return f"{max(size / 1e3, 1):.0f} kB"
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"


def explain_os_error(error: OSError, fallback: str) -> str:
    # A temporary name would only puzzle, so its folder stands for it.
    where = re.sub(r"[/\\]\.prioq-.*", "", str(error.filename2 or error.filename or fallback))
    if error.errno == errno.EROFS:
        return f"The drive of {where} is read-only. Connect it for writing, then retry."
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return disk_is_full(fallback)
    if error.errno in (errno.EACCES, errno.EPERM):
        return f"PrioQ is not allowed to use {where}. Change its permissions, then retry."
    if error.errno == errno.ENOENT:
        return f"{where} is gone. Put it back, or reconnect its drive, then retry."
    return f"{where} cannot be used: {error.strerror or error}."


def disk_is_full(folder: str) -> str:
    return f"The disk of {folder} is full. Free some space, then retry."
