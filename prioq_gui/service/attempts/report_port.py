"""The loopback UDP port on which tasks report."""

import asyncio
import contextlib
import select
import socket
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from prioq_gui.api.reports import Report, parse_report
from prioq_gui.common import limits

_MOST_AT_ONCE = 2000  # so that a flood cannot starve everything else


class ReportPort:
    def __init__(self, port_file: Path, hear: Callable[[Report], None]) -> None:
        self._hear = hear
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 20)
        try:  # adopted tasks still report to the last process's port
            self._socket.bind(("127.0.0.1", int(port_file.read_bytes())))
        except (OSError, ValueError, OverflowError):
            self._socket.bind(("127.0.0.1", 0))
            port_file.write_text(str(self._socket.getsockname()[1]), encoding="ascii")
        self.address = f"127.0.0.1:{self._socket.getsockname()[1]}"
        loop = asyncio.get_running_loop()
        if sys.platform == "win32":  # whose event loop cannot say that a socket is readable
            threading.Thread(target=self._watch, args=(loop,), daemon=True).start()
        else:
            loop.add_reader(self._socket.fileno(), self.drain)

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        drained = threading.Semaphore(0)
        while select.select([self._socket], [], []):
            loop.call_soon_threadsafe(self._drain_and_tell, drained)
            drained.acquire()

    def _drain_and_tell(self, drained: threading.Semaphore) -> None:
        try:
            self.drain()
        finally:
            drained.release()

    def drain(self) -> None:
        with contextlib.suppress(OSError):
            for _ in range(_MOST_AT_ONCE):
                if report := parse_report(self._socket.recv(limits.DATAGRAM_BYTES + 1)):
                    self._hear(report)
