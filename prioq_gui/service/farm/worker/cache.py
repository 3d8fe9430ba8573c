"""A worker's copies of the queue's files, kept by content from one task to the next."""

import os
import shutil
import threading
from pathlib import Path

from prioq_gui.common.errors import PrioQError
from prioq_gui.common.wording import size_text
from prioq_gui.service.farm.file_messages import Input
from prioq_gui.service.farm.worker.file_client import FileClient
from prioq_gui.store.contents import Contents, SpoiledError

_TRIES = 3
_SPARE_BYTES = 500_000_000  # of the disk
_POLL_SECONDS = 0.2


class Cache:
    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._contents, self._disk, self._most_bytes = Contents(folder), folder.parent, most_bytes
        self._fetching = threading.Lock()  # so that two tasks do not fetch one file

    def bring(self, client: FileClient, files: dict[str, Input]) -> None:
        """Put each file at the path that is its key, with its own time. Blocks."""
        for tries_left in reversed(range(_TRIES if files else 0)):
            digests = client.digests([each.path for each in files.values()])
            found = [each for each in zip(files.items(), digests, strict=True) if each[1][0]]
            while not self._fetching.acquire(timeout=_POLL_SECONDS):
                client.check_wanted()
            try:
                self._fetch(client, {digest: (f.path, size) for (_, f), (digest, size) in found})
                for (target, file), (digest, _) in found:
                    self._put(digest, file, target)
                return
            except SpoiledError:
                if not tries_left:
                    raise PrioQError("The job's files keep changing while they are sent.") from None
            finally:
                self._fetching.release()

    def _fetch(self, client: FileClient, wanted: dict[str, tuple[str, int]]) -> None:
        contents, size = self._contents, sum(size for _, size in wanted.values())
        if not (missing := {key: each for key, each in wanted.items() if not contents.has(key)}):
            return
        if not contents.shrink_to(self._most_bytes - size, wanted):
            room = f"it keeps at most {size_text(self._most_bytes)} of the farm's files"
            raise PrioQError(f"The job's files are {size_text(size)}, and {room}.")
        more = sum(size - contents.received(digest) for digest, (_, size) in missing.items())
        if more + _SPARE_BYTES > shutil.disk_usage(self._disk).free:
            contents.shrink_to(0, wanted)
        if more + _SPARE_BYTES > shutil.disk_usage(self._disk).free:
            raise PrioQError(f"Its disk has no room for {size_text(more)} of the job's files.")
        client.fetch(missing, contents)

    def _put(self, digest: str, file: Input, target: str) -> None:
        if not file.is_output and self._contents.date(digest, file.mtime_ns):
            return self._contents.link(digest, target)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        shutil.copyfile(self._contents.path(digest), target)
        return os.utime(target, ns=(file.mtime_ns, file.mtime_ns))
