"""One of PrioQ's own programs that talks in lines, and ends when its pipe from us closes."""

import asyncio
import contextlib
import os
import queue
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterable

from prioq_gui.launch import Role, detached, own_program


class ChildProcess:
    def __init__(self, role: Role, *arguments: str) -> None:
        self._process = subprocess.Popen(
            own_program(role, *arguments),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **detached(),
        )
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, line: bytes) -> None:
        """Send a line, without blocking."""
        self._unsent.put(line + b"\n")

    def close(self) -> None:
        self._unsent.put(None)

    def lines(self) -> AsyncIterator[bytes]:
        """The lines that it prints, until it ends."""
        return lines_of(self._read())

    @property
    def exit_status(self) -> int | None:
        return self._process.poll()

    def _read(self) -> Iterable[bytes]:
        assert self._process.stdout is not None
        with self._process.stdout as pipe:
            yield from pipe
        self.close()
        self._process.wait()

    def _write(self) -> None:
        assert self._process.stdin is not None
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            while (line := self._unsent.get()) is not None:
                pipe.write(line)
                pipe.flush()


async def lines_of(blocking: Iterable[bytes]) -> AsyncIterator[bytes]:
    """Read lines in a thread, since Windows cannot wait for a pipe and sockets together."""
    loop = asyncio.get_running_loop()
    arrived: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        for line in blocking:
            if line.endswith(b"\n"):
                loop.call_soon_threadsafe(arrived.put_nowait, line)
        loop.call_soon_threadsafe(arrived.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    while line := await arrived.get():
        yield line


def lines_from_parent() -> AsyncIterator[bytes]:
    return lines_of(os.fdopen(sys.stdin.fileno(), "rb", closefd=False))
