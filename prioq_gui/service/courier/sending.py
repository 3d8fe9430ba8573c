"""Sending a host the files of some parcels that it lacks."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from prioq_gui.api.travel import Compare, MakeRoom, SendPart, Stamp, Unpack
from prioq_gui.common import limits
from prioq_gui.common.blocking_calls import checkpoint
from prioq_gui.common.copies import in_copy
from prioq_gui.common.errors import BadInputError
from prioq_gui.common.file_versions import shot_of
from prioq_gui.common.wording import counted, size_text
from prioq_gui.recipes.planning.source_files import files_under
from prioq_gui.service.courier.errand import Errand
from prioq_gui.service.courier.host_line import Pace
from prioq_gui.service.off_thread import let_others_in, off_thread
from prioq_gui.store.contents import digest_of
from prioq_gui.store.manifests import encode_manifest, is_shared, parcel_name, shared_mark

Item = TypeVar("Item")

_ASKED_AT_ONCE = 1000
_READ_AT_ONCE = 20
_SMALL_BYTES, _SMALL_AT_ONCE = 256 * 1024, 8  # for which the wait for an answer is most of the time
_DIGESTS_KEPT = 40_000  # as many as fit in a message


@dataclass
class _Parcel:
    files: dict[str, str]  # see `Manifest`
    base: dict[str, str]  # the files of an earlier one
    name: str = field(init=False)
    is_there: bool = False

    def __post_init__(self) -> None:
        self.name = parcel_name(self.files)


class Shipment:
    """`prepare` tells the host only digests, and the names of files in its shared folders."""

    def __init__(self, errand: Errand) -> None:
        self._errand, self._ledger, self._line = errand, errand.ledger, errand.line
        self._host, self._report = errand.line.invitation.fingerprint, errand.report
        self._found: dict[str, os.stat_result] = {}
        self._parcels: dict[str, _Parcel] = {}
        self._paths: dict[str, str] = {}  # by digest, a file that the host may lack
        self._received: dict[str, int] = {}  # by the same; -1 for all
        self._pace = Pace()
        self._done = self._total = 0
        self._began = 0.0, 0  # the time, and the bytes that were done by then

    @property
    def parcels(self) -> dict[str, str]:
        return {head: parcel.name for head, parcel in self._parcels.items()}

    @property
    def leaving(self) -> dict[str, int]:
        """Every file whose content the host lacks, with its size."""
        return {
            path: self._found[path].st_size
            for parcel in self._parcels.values()
            for path, content in parcel.files.items()
            if self._received.get(content, -1) >= 0
        }

    @property
    def count(self) -> int:
        return len(self._found)

    @property
    def leans_on_earlier(self) -> bool:
        return any(each.base and not each.is_there for each in self._parcels.values())

    async def prepare(self, from_earlier: bool) -> None:
        listed = {}
        for head, needs in self._errand.needs.items():
            listed[head] = await off_thread(head, _list, needs, self._found)
        contents = await self._shared_marks()
        contents |= await self._digests([path for path in self._found if path not in contents])
        for head, paths in listed.items():
            base = self._ledger.last_parcel(self._host, shot_of(head)) if from_earlier else {}
            parcel = self._parcels[head] = _Parcel({path: contents[path] for path in paths}, base)
            asked = Compare(parcels=[parcel.name, parcel_name(base)])
            there = (await self._line.ask(asked, self._report)).parcels
            parcel.is_there = parcel.name in there
            parcel.base = base if asked.parcels[1] in there else {}
            had = set((parcel.files if parcel.is_there else parcel.base).values())
            new = ((e, path) for path, e in parcel.files.items() if not (e in had or is_shared(e)))
            self._paths.update(new)
        for digests in _batches([*self._paths], _ASKED_AT_ONCE):
            held = await self._line.ask(Compare(digests=digests), self._report)
            self._received |= {each: held.received.get(at, 0) for at, each in enumerate(digests)}
        lacking = {each: count for each, count in self._received.items() if count >= 0}
        self._total = sum(self._found[self._paths[each]].st_size for each in lacking)
        self._done = sum(lacking.values())

    async def make_room(self) -> None:
        new = [each for each in self._parcels.values() if not each.is_there]
        if new:
            lists = sum(len(encode_manifest(each.files, each.base)) for each in new)
            kept = [*self.parcels.values(), *(parcel_name(each.base) for each in new)]
            begun = [each for each, count in self._received.items() if count][:_DIGESTS_KEPT]
            room = MakeRoom(self._total - self._done + lists, kept, begun)
            await self._line.ask(room, self._report)

    async def send(self) -> None:
        lacking = [digest for digest, offset in self._received.items() if offset >= 0]
        sizes = {digest: self._found[self._paths[digest]].st_size for digest in lacking}
        self._began = time.monotonic(), self._done
        for batch in _batches([e for e in lacking if sizes[e] <= _SMALL_BYTES], _SMALL_AT_ONCE):
            for ending in await asyncio.gather(
                *map(self._send_file, batch), return_exceptions=True
            ):
                if ending is not None:
                    raise ending
        for digest in (each for each in lacking if sizes[each] > _SMALL_BYTES):
            await self._send_file(digest)
        for head, parcel in self._parcels.items():
            if not parcel.is_there:
                await self._unpack(parcel)
            if parcel.files != parcel.base:
                self._ledger.note_parcel(self._host, shot_of(head), parcel.files)
            if found := self._found.get(head):
                self._ledger.note_save(parcel.name, head, f"{found.st_size}-{found.st_mtime_ns}")

    async def _send_file(self, digest: str) -> None:
        found = self._found[path := self._paths[digest]]
        read = partial(_read, path, found)
        await self._send(digest, self._received[digest], found.st_size, path, read)

    async def _unpack(self, parcel: _Parcel) -> None:
        import blake3

        text = encode_manifest(parcel.files, parcel.base)
        digest = blake3.blake3(text).hexdigest()
        await self._send(digest, 0, len(text), "", lambda at, count: text[at : at + count])
        await self._line.ask(Unpack(parcel.name, digest), self._report)

    async def _send(
        self, digest: str, offset: int, size: int, path: str, read: Callable[[int, int], bytes]
    ) -> None:
        while True:  # an empty file has one part too
            if path:
                self._report(self._progress(path))
            began, data = time.monotonic(), await off_thread(path, read, offset, self._pace.part)
            await self._line.ask(SendPart(digest, offset, size), self._report, data)
            self._pace.note(len(data), time.monotonic() - began)
            offset, self._done = offset + len(data), self._done + len(data)
            if offset >= size:
                return

    def _progress(self, path: str) -> str:
        text = f"Sending {self._done / max(self._total, 1):.0%} of {size_text(self._total)}"
        seconds, sent = time.monotonic() - self._began[0], self._done - self._began[1]
        if seconds > 1 and sent and (left := (self._total - self._done) * seconds / sent) >= 5:
            text += f", {left / 60:.0f} min left" if left >= 90 else f", {left:.0f} s left"
        return f"{text}: {os.path.basename(path)}"

    async def _shared_marks(self) -> dict[str, str]:
        def stamps() -> list[Stamp]:
            likely = (e for e in self._found.items() if self._errand.looks_shared(e[0]))
            return [Stamp(path, found.st_size, found.st_mtime_ns) for path, found in likely]

        marks: dict[str, str] = {}
        for batch in _batches(await off_thread("", stamps), _ASKED_AT_ONCE):
            same = set((await self._line.ask(Compare(shared=batch), self._report)).shared)
            marks |= {e.path: shared_mark(e) for at, e in enumerate(batch) if at in same}
        return marks

    async def _digests(self, paths: list[str]) -> dict[str, str]:
        stamps = {path: _stamp(self._found[path]) for path in paths}
        digests: dict[str, str] = {}
        for batch in _batches(paths, _ASKED_AT_ONCE):
            digests |= self._ledger.digests({path: stamps[path] for path in batch})
            await let_others_in()
        unread = [path for path in paths if path not in digests]
        for at, batch in enumerate(_batches(unread, _READ_AT_ONCE)):
            self._report(f"Reading {at * _READ_AT_ONCE + 1:,} of {counted(len(unread), 'file')}")
            read = await off_thread(batch[0], _digests_of, batch, self._found)
            self._ledger.note_digests((path, stamps[path], read[path]) for path in batch)
            digests |= read
        return digests


def _list(needs: list[str], found: dict[str, os.stat_result]) -> list[str]:
    """The files that are there. Those that are missing are missing from the copy too."""
    paths = {}
    for path in map(os.path.normpath, files_under(needs)):
        checkpoint(path)
        if path.encode(errors="replace").decode() != path:
            raise BadInputError(f"{path!a} is not valid Unicode text. Rename it and try again.")
        if not os.access(path, os.R_OK):
            raise BadInputError(f"{path} is not a file that you may read, so it cannot be sent.")
        in_copy("", path)
        paths[path] = found.setdefault(path, os.stat(path))
        if len(found) > limits.FILES_SENT_AT_ONCE:
            raise BadInputError(
                f"That needs more than {limits.FILES_SENT_AT_ONCE:,} files, which is the most "
                "that can be sent at a time. Put them in a folder that the host shares."
            )
    return [*paths]


def _digests_of(paths: list[str], found: dict[str, os.stat_result]) -> dict[str, str]:
    digests = {}
    for path in paths:
        digests[path] = digest_of(path, partial(checkpoint, path))
        _check_unchanged(path, found[path], os.stat(path))
    return digests


def _read(path: str, found: os.stat_result, offset: int, count: int) -> bytes:
    with open(path, "rb") as file:
        file.seek(offset)
        data = file.read(count)
    _check_unchanged(path, found, os.stat(path))
    return data


def _check_unchanged(path: str, before: os.stat_result, now: os.stat_result) -> None:
    if (before.st_size, before.st_mtime_ns) != (now.st_size, now.st_mtime_ns):
        raise BadInputError(f"{path} was saved again while it was being sent. Try again.")


def _stamp(found: os.stat_result) -> str:
    return f"{found.st_size}-{found.st_mtime_ns}-{found.st_ctime_ns}-{found.st_ino}"


def _batches(items: Sequence[Item], size: int) -> Iterator[list[Item]]:
    return ([*items[start : start + size]] for start in range(0, len(items), size))
