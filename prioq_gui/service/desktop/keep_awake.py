"""Keeps the computer from sleeping while there is work. The screen may still switch off."""

import logging
import threading

_log = logging.getLogger(__name__)


class KeepAwake:
    def __init__(self) -> None:
        self._release: threading.Event | None = None

    def keep(self, awake: bool) -> None:
        if awake and self._release is None:
            self._release = threading.Event()
            # wakepy waits for the desktop's answer, and must let go in the thread that asked.
            threading.Thread(target=_hold, args=(self._release,), daemon=True).start()
        elif not awake and self._release is not None:
            self._release.set()
            self._release = None


def _hold(release: threading.Event) -> None:
    from wakepy import keep

    logging.getLogger("wakepy").setLevel(logging.ERROR)
    with keep.running(on_fail="pass") as mode:
        if not mode.active:
            _log.info("This desktop offers no way to keep the computer awake")
            return
        _log.info("Keeping the computer awake")
        release.wait()
    _log.info("The computer may sleep again")
