"""Starts the queue process, and explains a start that failed."""

import contextlib
import os
import shutil
import subprocess

from prioq_gui.api.reports import ADDRESS_VARIABLE, NEWS_VARIABLE, SECRET_VARIABLE
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.launch import detached, own_program

_LEAST_FREE_BYTES = 64 * 1024


def start_queue(home: Home) -> subprocess.Popen[bytes]:
    """Start the watchdog, which starts the queue. If either is there already, it just exits."""
    # Drop a task's variables, or a queue started from inside one would count as part of it.
    task_variables = (ADDRESS_VARIABLE, NEWS_VARIABLE, SECRET_VARIABLE)
    environment = {name: value for name, value in os.environ.items() if name not in task_variables}
    try:
        home.create()
        with home.service_log.open("ab") as log:
            return subprocess.Popen(
                own_program("watchdog", *map(str, home)),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=home.data,
                env=environment,
                **detached(),
            )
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
