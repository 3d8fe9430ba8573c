"""Files that came from another computer, each kept under the digest of its content."""

import contextlib
import os
import re
import shutil
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.engine.durable import flush_file, flush_folder

if TYPE_CHECKING:
    from blake3 import blake3

BLOCK_BYTES = 1024 * 1024
_DIGEST = re.compile("[0-9a-f]{64}")


class SpoiledError(PrioQError):
    """What arrived is not what was promised. It has been thrown away."""


def blocks_of(file: BinaryIO, count: int) -> Iterator[bytes]:
    """Up to `count` bytes, from where the file stands."""
    while count > 0 and (block := file.read(min(count, BLOCK_BYTES))):
        count -= len(block)
        yield block


def _hasher() -> "blake3":
    from blake3 import blake3

    return blake3()


class _Arrival:
    """The hash of what has come of a file so far, so that it need not be read again."""

    def __init__(self, digest: str) -> None:
        self.digest, self.size, self.hasher = digest, 0, _hasher()

    def add(self, block: bytes) -> None:
        self.hasher.update(block)
        self.size += len(block)


def digest_of(path: str | Path, on_block: Callable[[], None] = lambda: None) -> str:
    total = _hasher()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(BLOCK_BYTES):
            total.update(block)
            on_block()
    return total.hexdigest()


class Contents:
    """A file that is `durable` is flushed before it takes its name, and then trusted.

    Any other is read again when a process first needs it, and whenever it has been written to.
    """

    def __init__(self, folder: Path, durable: bool = False) -> None:
        self._folder, self._is_durable = folder, durable
        self._checked: dict[str, tuple[int, int]] = {}
        self._latest: _Arrival | None = None

    def path(self, digest: str) -> Path:
        if not _DIGEST.fullmatch(digest):
            raise BadInputError("That is not the digest of a file.")
        return self._folder / digest

    def has(self, digest: str) -> bool:
        path = self.path(digest)
        try:
            stamp = _stamp(path)
        except FileNotFoundError:
            return False
        is_trusted = self._checked.get(digest, stamp if self._is_durable else None) == stamp
        if not is_trusted and digest_of(path) != digest:
            path.unlink()
            return False
        self._checked[digest] = stamp
        return True

    def received(self, digest: str) -> int:
        """The bytes that an earlier transfer left off at."""
        with contextlib.suppress(FileNotFoundError):
            return self._part(digest).stat().st_size
        return 0

    def append(self, digest: str, offset: int, blocks: Iterable[bytes]) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._part(digest).open("ab") as file:
            if not 0 <= offset <= file.tell():
                raise SpoiledError("Part of a file is missing.")
            file.truncate(offset)
            if not (offset or self._is_durable):  # which several threads may write to
                self._latest = _Arrival(digest)
            arrival = self._hashed_up_to(digest, offset)
            for block in blocks:
                file.write(block)
                if arrival is not None:
                    arrival.add(block)

    def _hashed_up_to(self, digest: str, size: int) -> _Arrival | None:
        latest = self._latest
        return latest if latest and (latest.digest, latest.size) == (digest, size) else None

    def finish(self, digest: str, on_block: Callable[[], None] = lambda: None) -> Path:
        """Check what was appended, and give it its name."""
        part, path = self._part(digest), self.path(digest)
        arrival, self._latest = self._hashed_up_to(digest, part.stat().st_size), None
        found = arrival.hasher.hexdigest() if arrival else digest_of(part, on_block)
        if found != digest:
            part.unlink()
            raise SpoiledError("A file changed on its way.")
        if self._is_durable:
            with part.open("r+b") as file:
                flush_file(file.fileno())
        part.replace(path)
        if self._is_durable:
            flush_folder(self._folder)
        self._checked[digest] = _stamp(path)
        return path

    def link(self, digest: str, target: str | Path) -> None:
        """Put the file at `target`, in place of any other. It takes no room, where disks allow."""
        path, target = self.path(digest), Path(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        beside = target.with_name(f".prioq-{threading.get_ident()}")
        beside.unlink(missing_ok=True)
        try:
            os.link(path, beside)
        except OSError:
            shutil.copy2(path, beside)
        beside.replace(target)
        beside.unlink(missing_ok=True)  # which stays if both were one file

    def date(self, digest: str, mtime_ns: int) -> bool:
        """Give a file this time. False if it is in use with another."""
        path = self.path(digest)
        if (found := path.stat()).st_mtime_ns != mtime_ns:
            if found.st_nlink > 1:
                return False
            os.utime(path, ns=(mtime_ns, mtime_ns))
            self._checked[digest] = _stamp(path)
        return True

    def size(self) -> int:
        return sum(found.st_size for _, found in self._files())

    def shrink_to(self, size: int, wanted: Collection[str] = ()) -> bool:
        """Delete files that nothing is linked to, the longest unused first. False if too few are.

        The `wanted` ones are neither deleted nor counted.
        """
        files = [each for each in self._files() if each[0].stem not in wanted]
        total = sum(found.st_size for _, found in files)
        for path, found in sorted(files, key=lambda each: each[1].st_ctime_ns):
            if total > size and found.st_nlink == 1:
                path.unlink(missing_ok=True)
                total -= found.st_size
        return total <= size

    def _files(self) -> Iterator[tuple[Path, os.stat_result]]:
        for path in self._folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                yield path, path.stat()

    def _part(self, digest: str) -> Path:
        return self.path(digest).with_suffix(".part")


def _stamp(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_size, found.st_mtime_ns
