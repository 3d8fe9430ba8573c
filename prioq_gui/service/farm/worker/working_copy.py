"""An attempt that runs on copies of its files, and whose outputs are sent to the queue."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from prioq_gui.common import copies
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.common.files import remove_folder
from prioq_gui.common.paths import is_absolute
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import KnownFrame, Passenger
from prioq_gui.service.farm.file_messages import Input, Inputs, Put
from prioq_gui.service.farm.worker.cache import Cache
from prioq_gui.service.farm.worker.file_client import FileClient
from prioq_gui.service.farm.worker.path_map import PathMap
from prioq_gui.store.contents import digest_of


class WorkingCopy(PathMap):
    def __init__(self, folder: Path, client: FileClient, cache: Cache) -> None:
        super().__init__([])
        self._folder, self._client, self._cache = folder, client, cache
        self._root, self._known_root = str(folder / copies.FOLDER), str(folder / "known")
        self._folders: set[str] = set()  # in the copy, that hold a file of the task's
        self._outputs: list[str] = []  # likewise, that it writes in or below
        self._known: dict[str, Passenger] = {}  # the queue's, by where each is put
        self._sent: dict[str, tuple[Passenger, Passenger]] = {}  # as made and as placed

    def fill(self, order: task_messages.TaskOrder, inputs: Inputs, shared: dict[str, str]) -> None:
        """`shared` has this computer's path for each file that it sees on a shared drive."""
        files, stop = {self._copied(each.path): each for each in inputs.files}, order.stop
        self._outputs = [*map(self._copied, filter(None, [stop.folder, *stop.folders]))]
        self._folders = {*map(self._copied, inputs.folders), *map(os.path.dirname, files)}
        for folder in self._folders:
            os.makedirs(folder, exist_ok=True)
        for target, file in list(files.items()):
            if file.path in shared and not file.is_output:
                with contextlib.suppress(OSError):  # Windows allows few users to make links
                    os.symlink(shared[file.path], target)
                    del files[target]
        self._cache.bring(self._client, files)

    def remove(self) -> None:
        """Before the attempt counts as ended, so that the cache has its room back."""
        remove_folder(self._root)
        remove_folder(self._known_root)

    def _copied(self, path: str) -> str:
        return copies.in_copy(self._root, path)

    def here(self, text: str) -> str:
        """Other paths, such as a program's, stay as they are."""
        with contextlib.suppress(BadInputError):
            path = self._copied(text) if is_absolute(text) else ""
            is_ours = path in self._folders or os.path.dirname(path) in self._folders
            if is_ours or any(Path(path).is_relative_to(each) for each in self._outputs):
                return path + os.sep if text.endswith(("/", "\\")) else path
        return text

    def environment(self, submitted: dict[str, str]) -> dict[str, str]:
        files = {name: self.here(value) for name, value in submitted.items()}
        ours = {k: v for k, v in files.items() if v != submitted[k] and os.path.isfile(v)}
        return PathMap([]).environment(submitted) | ours

    def order(self, encoded: bytes) -> task_messages.TaskOrder:
        """What may be replaced, and where a guest may write, is the queue's to decide."""
        theirs = msgspec.json.decode(encoded, type=task_messages.TaskOrder)
        order = super().order(encoded)
        order.is_in_copy, order.within, order.watched = True, None, ""
        order.owned, order.stop.earlier = [], []
        order.known = [*map(self._awaited, theirs.known)]
        # What was brought is watched, as a link to a shared drive may break during a frame.
        source = order.source
        source.reads = [path for path in source.reads if copies.is_in_copy(self._root, path)]
        not_brought = (path for path in source.reads if not os.path.lexists(path))
        source.missing_reads = [*(source.missing_reads or ()), *not_brought]
        return order

    def _awaited(self, known: KnownFrame) -> KnownFrame:
        files = {}
        for name, file in known.files.items():
            self._known[path := copies.in_copy(self._known_root, file.path)] = file
            files[name] = replace(file, path=path)
        return replace(known, files=files)

    def fetch_known(self, paths: Iterable[str]) -> None:
        """If that fails, the frame is rendered instead."""
        known = ((path, self._known[path]) for path in paths if path in self._known)
        files = {path: Input(each.path, each.size, each.mtime_ns, True) for path, each in known}
        with contextlib.suppress(PrioQError):
            self._cache.bring(self._client, files)

    def send(self, secret: str, made: task_messages.Made, after: int) -> None:
        file, picture = made.passenger, b""
        if not file.extra:
            with contextlib.suppress(OSError):
                name = f"{task_messages.FRAME_PICTURES}/{file.frame}.jpg"
                picture = (self._folder / name).read_bytes()
        put = Put(
            secret=secret,
            file=replace(file, path=copies.original_of(self._root, file.path)),
            digest="" if file.kept else digest_of(file.path, self._client.check_wanted),
            time=made.time,
            after=after,
            picture=picture,
        )
        self._sent[file.path] = file, self._client.put(put, file.path)

    def for_queue(self, news: task_messages.News) -> task_messages.News:
        match news:
            case task_messages.Warned(text) | task_messages.Failed(text):
                return replace(news, text=self.without_root(text))
            case task_messages.Known(known):
                files = {name: self._as_placed(each) for name, each in known.files.items()}
                placed = {name: each for name, each in files.items() if each is not None}
                return task_messages.Known(replace(known, files=placed if placed == files else {}))
        return news

    def without_root(self, text: str) -> str:
        return copies.without_root(self._root, text)

    def _as_placed(self, file: Passenger) -> Passenger | None:
        """None if another file was kept in its place."""
        made, placed = self._sent.get(file.path, (None, None))
        if made is None or placed is None or made.kept or placed.kept:
            return None
        return replace(file, path=placed.path, mtime_ns=placed.mtime_ns)
