"""Running work at a low system priority, so that the artist's own programs come first."""

import contextlib
import sys
from pathlib import Path

import psutil

BELOW_NORMAL = 10
IDLE = 19


def lower_priority(pid: int, level: int) -> None:
    """For a process that leads its own session. What it starts afterwards inherits this."""
    with contextlib.suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if sys.platform == "win32":
            low = psutil.IDLE_PRIORITY_CLASS, psutil.BELOW_NORMAL_PRIORITY_CLASS
            process.nice(low[level < IDLE])
        else:
            process.nice(level)
        if sys.platform == "linux":
            # Most desktops share the processor among sessions first, whatever their nice values.
            Path(f"/proc/{pid}/autogroup").write_text(str(level), encoding="ascii")
