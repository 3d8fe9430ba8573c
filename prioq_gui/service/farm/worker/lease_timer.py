"""Ends a worker's tasks once the worker is dead, frozen or cut off from its queue.

Each line on standard input is the seconds within which the next must come.
"""

import math
import queue
import sys
import threading
from pathlib import Path

from prioq_gui.home import Home
from prioq_gui.service.attempts.process import end_strays

_SECONDS_BETWEEN_SWEEPS = 1.0


def main(arguments: list[str]) -> int:
    home = Home.inside(Path(arguments[0]))
    leases: queue.SimpleQueue[float] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(leases,), daemon=True).start()
    seconds = threading.TIMEOUT_MAX
    while not math.isnan(seconds):
        try:
            seconds = leases.get(timeout=seconds)
        except queue.Empty:
            end_strays(home)
            seconds = _SECONDS_BETWEEN_SWEEPS
    end_strays(home)
    return 0


def _listen(leases: queue.SimpleQueue[float]) -> None:
    for line in sys.stdin:
        leases.put(float(line))
    leases.put(math.nan)
