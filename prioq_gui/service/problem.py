"""A lasting problem of one part of the queue process, which the status shows as a notice."""

import logging
import time
from collections.abc import Callable

from prioq_gui.api.views import Notice

_log = logging.getLogger(__name__)


class Problem:
    def __init__(self, subject: str, on_change: Callable[[], None]) -> None:
        self.notice: Notice | None = None
        self._subject = subject
        self._on_change = on_change

    def report(self, text: str, for_log: str = "") -> None:
        """Show and log it. Each new text has a new id, so dismissing one hides no later one."""
        if self.notice is None or self.notice.text != text:
            self.notice = Notice(id=f"{self._subject}-{time.time_ns()}", text=text)
            _log.warning("%s", for_log or text)
        self._on_change()

    def clear(self) -> None:
        self.notice = None
        self._on_change()
