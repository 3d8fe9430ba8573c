"""One guest's uploads: files by their content, and parcels of links to them. It blocks."""

import contextlib
import os
import shutil
import threading
from collections.abc import Callable, Collection
from pathlib import Path

from prioq_gui.api.travel import Manifest
from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import checkpoint, nearest_existing
from prioq_gui.common.copies import FOLDER, in_copy
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.files import remove_folder
from prioq_gui.common.uploads import is_parcel, parcel_root
from prioq_gui.common.wording import size_text
from prioq_gui.engine.durable import flush_folder, make_folder, write_durably
from prioq_gui.store.contents import Contents, SpoiledError
from prioq_gui.store.manifests import encode_manifest, is_shared, parcel_name, read_manifest

_MANIFEST = "manifest.json"
_GONE = "The host no longer has some of the files that were sent. Send them again."


class Parcels:
    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._contents = Contents(self._folder / "contents", durable=True)
        self._lock = threading.Lock()
        self._used: int | None = None  # bytes

    def has(self, parcel: str) -> bool:
        """Asking counts as using it."""
        try:
            os.utime(self._manifest(parcel))
        except FileNotFoundError:
            return False
        return True

    def received(self, digest: str) -> int:
        """The bytes of this file that are here, or -1 for all."""
        return -1 if self._contents.has(digest) else self._contents.received(digest)

    def make_room(self, size: int, most: int, kept: Collection[str], wanted: set[str]) -> None:
        """Delete the longest unused of what is not `kept` or `wanted`, until `size` bytes fit."""
        if size > most:
            raise _too_much(size, most)
        with self._lock:
            spare = [name for _, name in self._by_age() if name not in kept]
            held = sum(map(self._bytes_of, wanted))
            while not self._contents.shrink_to(most - size - held, wanted) and spare:
                self._remove(spare.pop(0))
            self._used = self._contents.size()
            if self._used + size > most:
                raise _too_much(size, most, self._used)
        free = shutil.disk_usage(nearest_existing(str(self._folder))).free
        if size and free - size < limits.HOST_SPARE_BYTES:
            raise PrioQError(f"The host's disk has no room for {size_text(size)} more.")

    def take(self, digest: str, offset: int, data: bytes, size: int, most: int) -> None:
        if not 0 <= offset <= size - len(data):
            raise BadInputError("That part lies outside its file.")
        with self._lock:
            if self._contents.has(digest):
                return
            used = self._contents.size() if self._used is None else self._used
            used += offset - self._contents.received(digest)
            if used + size - offset > most:
                raise _too_much(size - offset, most, used)
            self._used = None
            make_folder(self._folder, 0o700)
            self._contents.append(digest, offset, [data])
            if offset + len(data) == size:
                self._contents.finish(digest, checkpoint)
            self._used = used + len(data)

    def unpack(self, parcel: str, digest: str, shared: Callable[[str], str | None]) -> None:
        """Make the parcel that a received manifest describes. `shared` finds a shared file."""
        with self._lock:
            if self.has(parcel):
                return
            files = self._listed(digest)
            if parcel_name(files) != parcel:
                raise SpoiledError("The list of files changed on its way.")
            self._remove(parcel)
            root = parcel_root(str(self._folder), parcel)
            for path, content in files.items():
                checkpoint()
                target = in_copy(root, path)
                if is_shared(content) and (there := shared(path)):
                    _point_at(there, target)
                elif not is_shared(content) and self._contents.has(content):
                    self._contents.link(content, target)
                else:
                    raise SpoiledError(_GONE)
            for folder, _, _ in os.walk(root):
                checkpoint()
                flush_folder(folder)
            write_durably(self._manifest(parcel), encode_manifest(files))
            flush_folder(self._folder)
            self._contents.path(digest).unlink()
            self._used = None

    def prune(self, before: float, kept: Collection[str]) -> None:
        """Delete what was last used before that time, and is not in a parcel that is `kept`."""
        with self._lock:
            # Removing a link changes a file's time, so those that were unused already come first.
            fresh = {
                each.stem
                for each in self._folder.glob("contents/*")
                if (found := each.stat()).st_nlink == 1 and found.st_ctime >= before
            }
            for used, name in self._by_age():
                if used < before and name not in kept:
                    self._remove(name)
            self._contents.shrink_to(0, fresh)
            self._used = None

    def _listed(self, digest: str) -> dict[str, str]:
        if (size := self._bytes_of(digest)) > limits.MANIFEST_BYTES:
            raise BadInputError(f"A list of files may not be as long as {size_text(size)}.")
        manifest = read_manifest(self._contents.path(digest))
        base: Manifest | None = Manifest(format=0, files={})
        if manifest and manifest.base:
            base = read_manifest(self._manifest(manifest.base))
        if manifest is None or base is None:
            raise SpoiledError(_GONE)
        gone = set(manifest.without)
        files = {path: each for path, each in base.files.items() if path not in gone}
        if not 0 < len(files := files | manifest.files) <= limits.FILES_SENT_AT_ONCE:
            raise BadInputError(f"Send from 1 to {limits.FILES_SENT_AT_ONCE:,} files at a time.")
        return files

    def _bytes_of(self, digest: str) -> int:
        received = self.received(digest)
        return self._contents.path(digest).stat().st_size if received < 0 else received

    def _manifest(self, parcel: str) -> Path:
        """It is written last, so a parcel that has one is whole."""
        return Path(parcel_root(str(self._folder), parcel)).with_name(_MANIFEST)

    def _by_age(self) -> list[tuple[float, str]]:
        found = []
        for name in (each.name for each in self._folder.glob("*") if is_parcel(each.name)):
            manifest = self._manifest(name)
            found.append((manifest.stat().st_mtime if manifest.exists() else 0, name))
        return sorted(found)

    def _remove(self, parcel: str) -> None:
        checkpoint()
        self._manifest(parcel).unlink(missing_ok=True)
        remove_folder(self._folder / parcel / FOLDER)
        with contextlib.suppress(OSError):
            (self._folder / parcel).rmdir()


def _point_at(shared: str, target: str) -> None:
    os.makedirs(os.path.dirname(target), exist_ok=True)
    try:
        os.symlink(shared, target)
    except OSError:  # Windows lets few users make links
        shutil.copy2(shared, target)


def _too_much(size: int, most: int, used: int = 0) -> BadInputError:
    taken = f", of which your other jobs and files take {size_text(used)}" if used else ""
    return BadInputError(
        f"That is {size_text(size)} to send, and the host keeps {size_text(most)} for each "
        f"guest{taken}. The host can raise that: prioq config set guest_gb N"
    )
