"""Keeps the frames that a job replaces, for comparing. The oldest go when room is short."""

import contextlib
import os
import shutil
from collections import OrderedDict
from functools import cached_property
from pathlib import Path

_LEAST_FREE_BYTES = 1_000_000_000


class EarlierFrames:
    def __init__(self, folder: str, most_bytes: int) -> None:
        """The limit is for this folder and those of the other jobs beside it."""
        self._folder, self._most_bytes = Path(folder), most_bytes
        self._bytes = 0

    def keep(self, path: str) -> None:
        """A frame that cannot be kept is no reason to fail its job."""
        with contextlib.suppress(OSError):
            if not 0 < (size := os.path.getsize(path)) <= self._most_bytes:
                return
            kept, sizes = self._folder / os.path.basename(path), self._sizes
            self._drop(kept)
            while sizes and self._bytes + size > self._most_bytes:
                self._drop(next(iter(sizes)))
            self._folder.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(self._folder).free > size + _LEAST_FREE_BYTES:
                partial = kept.with_name(f".{os.getpid()}.partial")
                shutil.copyfile(path, partial)
                partial.replace(kept)
                sizes[kept] = size
                self._bytes += size

    def _drop(self, path: Path) -> None:
        self._bytes -= self._sizes.pop(path, 0)
        path.unlink(missing_ok=True)

    @cached_property
    def _sizes(self) -> OrderedDict[Path, int]:
        found = [(path.stat(), path) for path in self._folder.parent.glob("*/*")]
        found.sort(key=lambda each: each[0].st_mtime_ns)
        self._bytes = sum(facts.st_size for facts, _ in found)
        return OrderedDict((path, facts.st_size) for facts, path in found)
