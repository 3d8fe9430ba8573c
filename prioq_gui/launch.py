"""How PrioQ starts its own programs, and how that differs by platform."""

import os
import subprocess
import sys
from typing import Any, Literal

Role = Literal["watchdog", "service", "recipe", "keeper", "window"]

COULD_NOT_START = 3  # the queue's exit status once it has written `Home.start_error`


def own_program(role: Role, *arguments: str) -> list[str]:
    # -P and -E keep a job's folder and PYTHONPATH from replacing our modules.
    return [sys.executable, "-P", "-E", "-m", "prioq_gui", f"--role={role}", *arguments]


def detached() -> dict[str, Any]:
    """Popen options for a child that outlives its parent and the parent's terminal."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return {"creationflags": flags}
    return {"start_new_session": True}


def has_screen() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, names))
