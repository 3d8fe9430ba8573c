"""One window for each data directory: a second start hands its files to the first."""

import os
import sys
import time
from collections.abc import Callable

import msgspec
from filelock import FileLock, Timeout
from PySide6.QtCore import QObject, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

from prioq_gui import __version__
from prioq_gui.common.errors import PrioQError
from prioq_gui.home import Home
from prioq_gui.models.formatting import tr
from prioq_gui.versions import compared_with_ours

_TIMEOUT_SECONDS = 30
_TAKEN, _LEAVING = b"taken\n", b"leaving\n"
_ANY_PROCESS = -1


class _OpenRequest(msgspec.Struct):
    version: str
    paths: list[bytes]


class SingleInstance(QObject):
    open_requested = Signal(object)  # the paths, which may be none
    replaced = Signal()  # a newer PrioQ waits for this window to leave
    outdated = Signal()  # a newer one came, but this window could not leave

    def __init__(self, home: Home) -> None:
        super().__init__()
        self.may_exit: Callable[[], bool] = lambda: True
        self._lock = FileLock(home.data / "window.lock")
        self._address = home.data / "window.address"
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._accept_connections)

    def claim_or_hand_over(self, paths: list[str]) -> bool:
        """Become the only window and return True, or give the paths to the open one."""
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        while time.monotonic() < deadline:  # the other may be just starting, or just leaving
            try:
                self._lock.acquire(blocking=False)
            except Timeout:
                if self._hand_over(paths):
                    return False
                time.sleep(0.1)
            else:
                self._listen()
                return True
        raise PrioQError(tr("PrioQ's window is open already, but does not answer."))

    def close(self) -> None:
        self._server.close()
        self._lock.release()

    def _name(self) -> str:
        return self._address.read_text() if self._address.exists() else ""

    def _listen(self) -> None:
        if left_by_a_crash := self._name():
            QLocalServer.removeServer(left_by_a_crash)
        # Random, so that another user of a shared temporary folder cannot take it first.
        name = f"prioq-{os.urandom(8).hex()}"
        if self._server.listen(name):
            self._address.write_text(self._server.fullServerName())

    def _hand_over(self, paths: list[str]) -> bool:
        socket = QLocalSocket()
        socket.connectToServer(self._name())
        if not socket.waitForConnected(1000):
            return False
        if sys.platform == "win32":
            import ctypes

            # Only the program that the user has just started may put a window in front.
            ctypes.windll.user32.AllowSetForegroundWindow(_ANY_PROCESS)
        request = _OpenRequest(__version__, [os.fsencode(path) for path in paths])
        socket.write(msgspec.json.encode(request) + b"\n")
        return (
            socket.waitForReadyRead(_TIMEOUT_SECONDS * 1000) and socket.readAll().data() != _LEAVING
        )

    def _accept_connections(self) -> None:
        while (socket := self._server.nextPendingConnection()) is not None:
            socket.readyRead.connect(self._answer)
            socket.disconnected.connect(socket.deleteLater)

    def _answer(self) -> None:
        socket = self.sender()
        if isinstance(socket, QLocalSocket) and socket.canReadLine():
            request = msgspec.json.decode(socket.readLine().data(), type=_OpenRequest)
            newer = compared_with_ours(request.version) > 0
            leaving = newer and self.may_exit()
            socket.write(_LEAVING if leaving else _TAKEN)
            socket.flush()
            if leaving:
                self.replaced.emit()
                return
            self.open_requested.emit([os.fsdecode(path) for path in request.paths])
            if newer:
                self.outdated.emit()
