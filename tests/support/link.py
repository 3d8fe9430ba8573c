"""A way between two processes that a test can measure and cut."""

import contextlib
import socket
import threading


class Link:
    """Passes connections on and counts their bytes, "up" to the host and "down" from it."""

    def __init__(self, target):
        self._target, self._listener = target, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.bytes = {"up": 0, "down": 0}
        self.is_cut = False
        self._cut_at = {}
        threading.Thread(target=self._accept, daemon=True).start()

    def cut_after(self, count, way):
        self._cut_at = {way: self.bytes[way] + count}

    def cut(self):
        self.is_cut = True

    def mend(self):
        self._cut_at, self.is_cut = {}, False

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                threading.Thread(target=self._join, args=(near,), daemon=True).start()

    def _join(self, near):
        with contextlib.suppress(OSError), near, socket.create_connection(self._target) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            back = threading.Thread(target=self._pass, args=(far, near, "down"), daemon=True)
            back.start()
            self._pass(near, far, "up")
            back.join()

    def _pass(self, source, target, way):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and not self.is_cut:
                self.bytes[way] += len(data)
                target.sendall(data)
                self.is_cut |= self.bytes[way] >= self._cut_at.get(way, float("inf"))
        for end in (source, target):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
