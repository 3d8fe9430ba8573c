"""Fetches and sends one attempt's files, and goes on where it was after a break. It blocks."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from prioq_gui.common.errors import PrioQError
from prioq_gui.jobs.records import Passenger
from prioq_gui.jobs.transfers import Transfer
from prioq_gui.service.farm import file_messages
from prioq_gui.service.farm.channel import (
    Channel,
    Dialler,
    Refused,
    RefusedError,
    cut,
    is_of_the_disk,
)
from prioq_gui.store.contents import Contents, blocks_of

Result = TypeVar("Result")

_SECONDS_BETWEEN_TRIES = 0.5
_SECONDS_BEFORE_SHOWN = 0.5
_MOST_SPOILED = 3


class StoppedError(Exception):
    pass


class FileClient:
    def __init__(self, dialler: Dialler, secret: str) -> None:
        self.transfer: Transfer | None = None
        self._dialler, self._secret = dialler, secret
        self._channel: Channel | None = None
        self._stopped = threading.Event()

    def stop(self) -> None:
        """From any thread. Whatever is under way raises `StoppedError`."""
        self._stopped.set()
        if (channel := self._channel) is not None:
            cut(channel.socket)

    def check_wanted(self) -> None:
        if self._stopped.is_set():
            raise StoppedError

    def close(self) -> None:
        if self._channel is not None:
            self._channel.close()
        self._channel = None

    def inputs(self) -> file_messages.Inputs:
        request = file_messages.ListInputs(self._secret)
        inputs: file_messages.Inputs = self._ask(request, file_messages.Inputs)
        return inputs

    def digests(self, paths: list[str]) -> list[tuple[str, int]]:
        request = file_messages.GetDigests(self._secret, paths)
        digests: file_messages.Digests = self._ask(request, file_messages.Digests)
        return digests.files

    def fetch(self, missing: dict[str, tuple[str, int]], cache: Contents) -> None:
        """`missing` has a path and a size for each digest. Raises `SpoiledError`."""
        total, left = sum(size for _, size in missing.values()), dict(missing)

        def rest(channel: Channel) -> None:
            offsets = {digest: cache.received(digest) for digest in left}
            done = total - sum(size - offsets[digest] for digest, (_, size) in left.items())
            count = self._counter(Transfer(done=done, total=total))
            wanted = [(left[digest][0], offset) for digest, offset in offsets.items()]
            channel.send(file_messages.Fetch(self._secret, wanted))
            for digest, offset in offsets.items():
                size = channel.receive(file_messages.Part | Refused).size
                cache.append(digest, offset, count(channel.blocks(size)))
                cache.finish(digest, self.check_wanted)
                del left[digest]

        self._persistently(rest)

    def put(self, request: file_messages.Put, path: str) -> Passenger:
        """Returns the file as it lies on the queue's computer."""

        def rest(channel: Channel) -> Passenger:
            channel.send(request)
            size, offset = request.file.size, channel.receive(file_messages.From | Refused).offset
            count = self._counter(Transfer(is_output=True, done=offset, total=size))
            with open(path, "rb", buffering=0) as file:
                file.seek(offset)
                for block in count(blocks_of(file, size - offset)):
                    channel.socket.sendall(block)
            placed: Passenger = channel.receive(file_messages.Placed | Refused).file
            return placed

        return self._persistently(rest)

    def _ask(self, request: file_messages.FileRequest, kind: type[Result]) -> Result:
        def call(channel: Channel) -> Result:
            channel.send(request)
            answer: Result = channel.receive(kind | Refused)
            return answer

        return self._persistently(call)

    def _counter(self, start: Transfer) -> Callable[[Iterable[bytes]], Iterator[bytes]]:
        began, moved = time.monotonic(), 0

        def count(blocks: Iterable[bytes]) -> Iterator[bytes]:
            nonlocal moved
            for block in blocks:
                yield block
                moved += len(block)
                if (seconds := time.monotonic() - began) > _SECONDS_BEFORE_SHOWN:
                    self.transfer = replace(start, done=start.done + moved, rate=moved / seconds)

        return count

    def _persistently(self, work: Callable[[Channel], Result]) -> Result:
        spoiled = 0
        while True:
            try:
                self._channel = self._channel or self._dialler.dial("files")
                self.check_wanted()
                return work(self._channel)
            except (OSError, PrioQError) as error:
                self.close()
                if isinstance(error, RefusedError):
                    spoiled += 1
                    if error.is_final or spoiled >= _MOST_SPOILED:
                        raise
                elif not isinstance(error, OSError) or is_of_the_disk(error):
                    raise
            self._stopped.wait(_SECONDS_BETWEEN_TRIES)
            self.check_wanted()
