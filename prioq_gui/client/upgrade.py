"""A newer client has an older queue process make way for its own."""

import contextlib
import socket
from collections.abc import Iterator

from prioq_gui.home import Home

_LOCK = "handover.lock"
_PARTING_SECONDS = 30.0


@contextlib.contextmanager
def sole_starter(home: Home) -> Iterator[bool]:
    """Whether we alone may start a queue now.

    The older queue's clients connect again as it leaves, and would start their own version first.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(home.data / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()


def is_under_way(home: Home) -> bool:
    if not (home.data / _LOCK).exists():
        return False
    with sole_starter(home) as free:
        return not free


def ask_to_leave(connection: socket.socket, stop_call: bytes) -> None:
    """Returns once it has gone or refused. Its running tasks go on, for the next one to adopt."""
    with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
        connection.settimeout(_PARTING_SECONDS)
        connection.sendall(stop_call)
        for line in stream:
            if line.startswith(b'{"type":"refusal"'):
                return
