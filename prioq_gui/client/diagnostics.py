"""The text of "Copy diagnostics", which is safe to post in public.

Every line is a chosen fact: a number, a version or the name of a setting or a program. No message,
command, log line or variable is quoted, since any of those may hold a secret.
"""

import builtins
import os
import platform
import re
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import psutil

from prioq_gui import __version__, bundle
from prioq_gui.api import protocol
from prioq_gui.api.routes import Value
from prioq_gui.api.views import Finding, JobView, QueueStatus
from prioq_gui.client import login_item
from prioq_gui.client.invitations import joined
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home

_VERSION = re.compile(r"[nN]?-?\d{1,6}(\.\d{1,4}){0,3}")
_FRAME = re.compile(r'^  File ".*prioq_gui[/\\]([a-z_/\\]+)\.py", line (\d{1,5}),')
_LOG_TAIL_BYTES = 256 * 1024
_FAULTS_TOLD = 5


class QueueFacts(NamedTuple):
    status: QueueStatus
    settings: dict[str, Value]
    jobs: list[JobView]
    findings: list[Finding]


def describe(home: Home, queue: QueueFacts | None, window: Mapping[str, str]) -> str:
    """The report's text. Blocks on the disk. `queue` is None if it does not answer."""
    facts = {**_computer(home), **window, **(_queue(queue) if queue else {"Queue": _why_not(home)})}
    for log in (home.service_log, home.logs / "window.log"):
        facts[f"Faults in {log.name}"] = "".join(f"\n  {each}" for each in _faults(log)) or "none"
    return "".join(f"{name}: {fact}\n" for name, fact in facts.items())


def _computer(home: Home) -> dict[str, str]:
    try:
        free = f"{shutil.disk_usage(home.data).free / 1e9:.1f} GB free"
    except OSError:
        free = "cannot be read"
    memory = psutil.virtual_memory().total / 2**30
    return {
        "PrioQ": f"{__version__}, {'packaged' if bundle.IS_BUNDLE else 'from source'}, "
        f"protocol {protocol.VERSION}",
        "System": platform.platform(),
        "Python": platform.python_version(),
        "Computer": f"{os.cpu_count()} processors, {memory:.0f} GiB of memory",
        "Data folder": f"{'PRIOQ_HOME' if home.chosen else 'standard'}, {free}",
        "Resumes at log-in": "yes" if login_item.is_on() else "no",
    }


def _why_not(home: Home) -> str:
    try:
        return "another computer's, joined as a guest" if joined(home) else "no answer"
    except (PrioQError, OSError):
        return "the note of which one was joined cannot be read"


def _queue(queue: QueueFacts) -> dict[str, str]:
    status, states = queue.status, Counter(job.state for job in queue.jobs)
    settings = (
        f"{key}={value if not isinstance(value, str) else '(set)' if value else '(empty)'}"
        for key, value in queue.settings.items()
    )
    facts = {
        "Queue": f"{_version_in(status.version)}, {'paused' if status.paused else 'running'}, "
        f"{status.busy} of {status.slots} slots busy",
        "Unfinished jobs": ", ".join(f"{n} {state}" for state, n in states.items()) or "none",
        "Lanes": str(len(status.lanes)),
        "Watch folders": str(len(status.watches)),
        "Notices": str(len(status.notices)),
        "Settings": ", ".join(settings),
        "Faulty recipes and routes": str(
            sum(found.name == "Recipes" and not found.ok for found in queue.findings)
        ),
    }
    for found in queue.findings:
        if found.program:
            facts[found.name] = _version_in(found.detail) if found.ok else "missing or not working"
    return facts


def _version_in(text: str) -> str:
    found = _VERSION.match(text)
    return found[0] if found else "an unnumbered version"


def _faults(log: Path) -> list[str]:
    """The kind of each recent traceback, and the lines of ours that it passed through."""
    try:
        with log.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
            text = file.read().decode(errors="replace")
    except OSError:
        return []
    tracebacks = text.split("Traceback (most recent call last):")[1:]
    return [_outline(traceback) for traceback in tracebacks[-_FAULTS_TOLD:]]


def _outline(traceback: str) -> str:
    places: list[str] = []
    package = Path(bundle.__file__).parent
    for line in traceback.splitlines()[1:]:
        if not line.startswith(" "):
            name = line.partition(":")[0]
            kind = name if isinstance(getattr(builtins, name, None), type) else "An error"
            return f"{kind} at {' > '.join(places) or 'no line of PrioQ'}"
        if frame := _FRAME.match(line):
            module = frame[1].replace("\\", "/").strip("/")
            if any(os.path.exists(package / f"{module}{end}") for end in (".py", ".pyc")):
                places.append(f"{module}:{frame[2]}")
    return "A traceback that was cut off"
