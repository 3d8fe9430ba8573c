"""How PrioQ starts its own programs, and how that differs by platform."""

import subprocess
import sys
from typing import Any, Literal

Role = Literal["watchdog", "service", "recipe", "keeper", "window"]


def own_program(role: Role, *arguments: str) -> list[str]:
    # -P and -E keep a job's folder and PYTHONPATH from replacing our modules.
    return [sys.executable, "-P", "-E", "-m", "prioq_gui", f"--role={role}", *arguments]


def detached() -> dict[str, Any]:
    """Popen options for a child that outlives its parent and the parent's terminal."""
    if sys.platform == "win32":
        flags = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return {"creationflags": flags}
    return {"start_new_session": True}
