"""`service.log`: its lines, its size, and keeping secrets out of it.

The watchdog, the queue process and their children all have that file as their standard error.
"""

import contextlib
import logging
import os
import re
import shutil
import sys
import time
from collections.abc import Iterable

from prioq_gui.common import limits
from prioq_gui.home import Home

_TIME = "%Y-%m-%d %H:%M:%S"
_LONGEST_MESSAGE = 1000
_SECONDS_BETWEEN_REPEATS = 60.0
_SECRETS = re.compile(
    r"(?P<kept>\b[a-z][a-z-]{1,11}://)(?:[^\s/]*@)?(?P<host>[^\s/?#]*)[/?#]?\S*"  # a URL's path
    r"|\b[0-9a-f]{32,}\b"  # a token
    r"|-----BEGIN [^-]*-----[^-]*"  # a key
)
_ONE_LINE = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0x2028, 0x2029], " ")


def begin(handler: logging.Handler | None = None) -> None:
    """Send this process's log to standard error, or to this handler."""
    handler = handler or logging.StreamHandler()
    handler.setFormatter(_Formatter("%(asctime)s %(levelname)s %(message)s", _TIME))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)


def write_all(entries: Iterable[tuple[str, str]]) -> None:
    """Log these levels and texts in one write. `logging` would slow trivial commands by 7%."""
    now = time.strftime(_TIME)
    lines = "".join(f"{now} {level} {_safe_line(text)}\n" for level, text in entries)
    with contextlib.suppress(OSError):  # a full disk must not stop the queue
        os.write(sys.stderr.fileno(), lines.encode(errors="replace"))


def rotate(home: Home) -> None:
    """Move a log that is past its limit to `service.old`, in place of the one there."""
    with contextlib.suppress(OSError):
        if home.service_log.stat().st_size > limits.SERVICE_LOG_BYTES:
            # Not renamed, because other processes hold it open. On a full disk it is only emptied.
            with contextlib.suppress(OSError):
                shutil.copyfile(home.service_log, home.service_log.with_suffix(".old"))
            os.truncate(home.service_log, 0)


class RepeatFilter(logging.Filter):
    """Lets each line of code log once a minute, so that a flood cannot push the night out."""

    def __init__(self) -> None:
        super().__init__()
        self._last: dict[tuple[str, int], tuple[float, int]] = {}  # when, and how many held since

    def filter(self, record: logging.LogRecord) -> bool:
        place, now = (record.pathname, record.lineno), time.monotonic()
        last, held = self._last.get(place, (now - _SECONDS_BETWEEN_REPEATS - 1, 0))
        if now - last < _SECONDS_BETWEEN_REPEATS:
            self._last[place] = (last, held + 1)
            return False
        self._last[place] = (now, 0)
        if held:
            record.msg, record.args = f"{record.getMessage()} ({held:,} like it were left out)", ()
        return True


class _Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        record.message = _safe_line(record.message)
        return super().formatMessage(record)

    def formatException(self, ei: "logging._SysExcInfoType") -> str:
        return _without_secrets(super().formatException(ei))


def _safe_line(text: str) -> str:
    """Cut to one line with no secret, so that a job's name cannot pass for an entry of its own."""
    line = _without_secrets(text[:_LONGEST_MESSAGE])
    return line if line.isprintable() else line.translate(_ONE_LINE)


def _without_secrets(text: str) -> str:
    return _SECRETS.sub(lambda m: m["kept"] + m["host"] if m["kept"] else "[hidden]", text)
