"""Starts the queue process, and explains a start that failed."""

import contextlib
import os
import shutil
import subprocess
import sys
from typing import Any

from prioq_gui.api.reports import ADDRESS_VARIABLE, NEWS_VARIABLE, QUEUE_VARIABLE, SECRET_VARIABLE
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.files import open_log
from prioq_gui.home import Home
from prioq_gui.launch import detached, own_program

_LEAST_FREE_BYTES = 64 * 1024


def start_queue(home: Home) -> subprocess.Popen[bytes]:
    """Start the watchdog, which starts the queue. If either is there already, it just exits."""
    # Drop a task's variables, or a queue started from inside one would count as part of it.
    task_variables = (ADDRESS_VARIABLE, NEWS_VARIABLE, QUEUE_VARIABLE, SECRET_VARIABLE)
    environment = {name: value for name, value in os.environ.items() if name not in task_variables}

    def start(options: dict[str, Any]) -> subprocess.Popen[bytes]:
        with open_log(home.service_log) as log:
            return subprocess.Popen(
                own_program("watchdog", *map(str, home)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=home.data,
                env=environment,
                **options,
            )

    try:
        home.create()
        if sys.platform == "win32":
            # Out of the job object of a terminal or a task, unless that forbids it.
            with contextlib.suppress(PermissionError):
                flags = detached()["creationflags"] | subprocess.CREATE_BREAKAWAY_FROM_JOB
                return start({"creationflags": flags})
        return start(detached())
    except OSError as error:
        raise PrioQError(
            f"The queue cannot start in {home.data}: {error.strerror or error}."
        ) from None


def start_error(home: Home) -> PrioQError:
    try:
        reason = home.start_error.read_text(encoding="utf-8")
    except OSError:
        reason = ""
    with contextlib.suppress(OSError):
        if shutil.disk_usage(home.data).free < _LEAST_FREE_BYTES:
            reason = f"The disk is full, so the queue cannot start in {home.data}. Free some space."
    return PrioQError(reason or f"The queue did not start. See {home.service_log}.")
