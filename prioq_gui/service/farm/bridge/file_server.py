"""Answers a worker's requests for the files of its own attempts, on its connection's thread."""

import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import lru_cache
from typing import Any, BinaryIO, TypeVar

from prioq_gui.common import limits
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.wording import explain_os_error
from prioq_gui.recipes.guests.access import check_still_within
from prioq_gui.service.farm import file_messages
from prioq_gui.service.farm.bridge.attempt_copy import AttemptCopy
from prioq_gui.service.farm.bridge.outputs import Outputs
from prioq_gui.service.farm.bridge.workers import Workers
from prioq_gui.service.farm.channel import Channel, Refused, is_of_the_disk
from prioq_gui.service.farm.grants import Grant
from prioq_gui.store.contents import SpoiledError, blocks_of, digest_of

Result = TypeVar("Result")

_SECONDS_BETWEEN_SIGNS = 2.0


class _Files:
    """Of one attempt."""

    def __init__(self, grant: Grant) -> None:
        self.grant, self.known = grant, grant.known()
        self.outputs: Outputs | None = None
        self.placing = threading.Lock()
        self._listed: dict[str, file_messages.Input] | None = None

    def inputs(self) -> file_messages.Inputs:
        inputs = self.grant.inputs()
        self._listed = {each.path: each for each in inputs.files}
        return inputs

    def is_offered_to_keep(self, path: str) -> bool:
        return (found := self._find(path)) is not None and found.is_output

    def open(self, path: str) -> BinaryIO | None:
        """None if it has gone, or is no longer the frame that it was."""
        is_input = self._find(path) is not None
        if not is_input:
            if path not in self.known:
                raise PrioQError(f"{path[:300]} is not a file of this task.")
            check_still_within(self.grant.order.within, [path])
        try:
            file = open(path, "rb", buffering=0)  # noqa: SIM115
        except FileNotFoundError:
            return None
        if is_input or self.known[path].is_still(os.fstat(file.fileno())):
            return file
        file.close()
        return None

    def _find(self, path: str) -> file_messages.Input | None:
        if self._listed is None:
            self.inputs()
        return (self._listed or {}).get(path)


class FileServer:
    def __init__(self, workers: Workers) -> None:
        self._workers = workers
        self._files = weakref.WeakKeyDictionary[AttemptCopy, _Files]()

    def serve(self, worker: str, channel: Channel) -> None:
        """Until the connection ends. A refusal ends it too, as bytes may be under way."""
        with ThreadPoolExecutor(1) as thread:

            def slowly(work: Callable[[], Result]) -> Result:
                done = thread.submit(work)
                while not wait([done], _SECONDS_BETWEEN_SIGNS).done:
                    channel.send(None)
                return done.result()

            try:
                while True:
                    request = channel.receive(file_messages.FileRequest)
                    self._answer(worker, request, channel, slowly)
            except PrioQError as error:
                channel.send(Refused(str(error), is_final=not isinstance(error, SpoiledError)))
            except OSError as error:
                if is_of_the_disk(error):
                    channel.send(Refused(explain_os_error(error, "the queue's computer")))

    def _answer(
        self,
        worker: str,
        request: file_messages.FileRequest,
        channel: Channel,
        slowly: Callable[[Callable[[], Any]], Any],
    ) -> None:
        copy = self._workers.attempt_of(worker, request.secret)
        if copy is None or copy.grant is None or not copy.grant.travels:
            raise PrioQError("This computer has no such task.")
        files = self._files.get(copy) or self._files.setdefault(copy, _Files(copy.grant))
        match request:
            case file_messages.ListInputs():
                channel.send(slowly(files.inputs))
            case file_messages.GetDigests(_, paths):
                digests = slowly(lambda: [_digest(files, path) for path in paths])
                channel.send(file_messages.Digests(digests))
            case file_messages.Fetch(_, wanted):
                for path, offset in wanted:
                    _send(copy, files.open(path), offset, channel)
            case file_messages.Put(file=file):
                while not files.placing.acquire(timeout=_SECONDS_BETWEEN_SIGNS):
                    channel.send(None)
                try:
                    outputs = files.outputs = files.outputs or Outputs(copy, files.grant)
                    outputs.receive(request, channel)
                    was_offered = slowly(lambda: files.is_offered_to_keep(file.path))
                    placed, warnings = slowly(lambda: outputs.place(request, was_offered))
                finally:
                    files.placing.release()
                self._workers.announce(copy, warnings)
                channel.send(file_messages.Placed(placed))


def _send(copy: AttemptCopy, file: BinaryIO | None, offset: int, channel: Channel) -> None:
    if file is None:
        return channel.send(file_messages.Part(0))
    with file:
        size = max(os.fstat(file.fileno()).st_size - file.seek(max(offset, 0)), 0)
        channel.send(file_messages.Part(size))
        for block in blocks_of(file, size):
            if copy.is_over:
                break
            channel.socket.sendall(block)
            size -= len(block)
    if size:  # it has shrunk meanwhile
        raise ConnectionAbortedError
    return None


def _digest(files: _Files, path: str) -> tuple[str, int]:
    if (file := files.open(path)) is None:
        return "", 0
    with file:
        found = os.fstat(file.fileno())
    return _digest_as_of(path, found.st_size, found.st_mtime_ns, found.st_ctime_ns), found.st_size


@lru_cache(maxsize=limits.FILES_SENT_AT_ONCE)
def _digest_as_of(path: str, *stamp: int) -> str:
    return digest_of(path)
