"""How PrioQ starts its own programs, and how that differs by platform."""

import os
import subprocess
import sys
from typing import Any, Literal

from prioq_gui import bundle

Role = Literal[
    "watchdog",
    "service",
    "recipe",
    "decoder",
    "keeper",
    "window",
    "notification",
    "foreman",
    "worker",
    "leash",
]

COULD_NOT_START = 3  # the queue's exit status once it has written `Home.start_error`

# -P and -E keep a job's folder and PYTHONPATH from replacing our modules.
_AS_MODULE = ("-P", "-E", "-m", "prioq_gui")


def own_program(role: Role, *arguments: str) -> list[str]:
    start = [bundle.program()] if bundle.IS_BUNDLE else [sys.executable, *_AS_MODULE]
    return [*start, f"--role={role}", *arguments]


def lasting_command(windowed: bool = False) -> list[str]:
    """The `prioq` command, for other programs to keep. `windowed` shows no console on Windows."""
    if bundle.IS_BUNDLE:
        return [bundle.lasting_program(windowed and sys.platform == "win32")]
    quiet = os.path.join(os.path.dirname(sys.executable), "pythonw.exe")
    return [quiet if windowed and os.path.exists(quiet) else sys.executable, *_AS_MODULE]


def detached() -> dict[str, Any]:
    """Popen options for a child that outlives its parent and the parent's terminal."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return {"creationflags": flags}
    return {"start_new_session": True}


def has_screen() -> bool:
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    return sys.platform in ("win32", "darwin") or any(map(os.environ.get, names))
