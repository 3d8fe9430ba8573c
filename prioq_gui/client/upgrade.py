"""Stops a queue process of an older version, so that this version's can take over."""

import contextlib
import socket
from collections.abc import Iterator

from prioq_gui.home import Home

_LOCK = "handover.lock"
_PARTING_SECONDS = 30.0


@contextlib.contextmanager
def sole_starter(home: Home) -> Iterator[bool]:
    """Try to take the lock that keeps other clients from starting a queue; yield whether we did.

    Without it, the older queue's clients would start their own version again as it stops.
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
    """Whether another client is replacing the queue process now."""
    if not (home.data / _LOCK).exists():
        return False
    with sole_starter(home) as free:
        return not free


def ask_to_leave(connection: socket.socket, stop_call: bytes) -> None:
    """Ask the queue to stop, and wait until it has or refuses. Its running tasks go on."""
    with contextlib.suppress(OSError), connection, connection.makefile("rb") as stream:
        connection.settimeout(_PARTING_SECONDS)
        connection.sendall(stop_call)
        for line in stream:
            if line.startswith(b'{"type":"refusal"'):
                return
