"""Running work at a low system priority, so that the artist's own programs come first."""

import contextlib
import os
import sys

import psutil

BEHIND_THE_WINDOW = 5
BELOW_NORMAL = 10
IDLE = 19


def lower_priority(pid: int, level: int) -> None:
    """Lower the priority of a process that leads its own session, and of its later children."""
    with contextlib.suppress(psutil.Error, OSError):
        if sys.platform == "win32":  # its idle class would get no time at all beside a render
            psutil.Process(pid).nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
        else:
            os.setpriority(os.PRIO_PROCESS, pid, level)
        if sys.platform == "linux":
            # Most desktops share the processor among sessions first, whatever their nice values.
            with open(f"/proc/{pid}/autogroup", "wb", buffering=0) as file:
                file.write(b"%d" % level)
