"""An attempt on a worker, as the bridge follows it: its files, copied to where they belong."""

import contextlib
import errno
import os
import re
import threading
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import msgspec

from prioq_gui.common.errors import PrioQError
from prioq_gui.engine.durable import flush_file
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.transfers import Transfer
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.farm.grants import Grant
from prioq_gui.service.farm.messages import AttemptControl, AttemptUpdate, StartAttempt

_PICTURE = re.compile(
    rf"{re.escape(task_messages.PICTURE_NAME)}|{task_messages.FRAME_PICTURES}/(-?\d+)\.jpg"
)
_OURS = b" "  # begins each line of news that the worker has not counted


class AttemptCopy:
    def __init__(self, home: Home, send: StartAttempt) -> None:
        self.is_over = False  # from then on, nothing that its worker sends is taken
        self.secret, self.tag, self.worker = send.secret, send.tag, send.worker
        self.is_fenced = send.fenced
        self.control = AttemptControl(is_late=send.request is None)
        self.address = ""  # of the worker, when its Dask task was pinned there
        self.since = time.monotonic()
        self.percent: float | None = None
        self.transfer: Transfer | None = None
        self.files = AttemptFiles(home, send.tag)
        self._folder = home.job_folder(send.job)
        self._pictured: set[int] = set()
        self._announced: set[str] = set()
        self._writing = threading.Lock()
        if send.request is None:
            self._catch_up()

    @cached_property
    def grant(self) -> Grant | None:
        """A command has none."""
        with contextlib.suppress(FileNotFoundError, msgspec.DecodeError):
            return msgspec.json.decode(Path(self.files.grant).read_bytes(), type=Grant)
        return None

    def _catch_up(self) -> None:
        with contextlib.suppress(OSError), open(self.files.news, "r+b") as file:
            saved = file.read()
            file.truncate(saved.rfind(b"\n") + 1)
            self.control.news_saved = saved.count(b"\n") - (b"\n" + saved).count(b"\n" + _OURS)
        with contextlib.suppress(OSError):
            self.control.log_saved = os.path.getsize(self.files.log)

    def save(
        self, update: AttemptUpdate, is_trusted: bool
    ) -> tuple[list[task_messages.News], list[str]]:
        """Write an update to disk, and return its fresh news and any warnings. Blocks."""
        control = self.control
        news = update.news[control.news_saved - update.news_start :]
        if log := update.log[control.log_saved - update.log_start :]:
            with contextlib.suppress(OSError), open(self.files.log, "ab") as file:
                file.write(log)
            control.log_saved += len(log)
        if not news:
            return [], []
        warnings = [text for each in update.pictures.items() for text in self.save_picture(*each)]
        believed = news if is_trusted else [*map(self._believed, news)]
        self._append(b"", believed)
        control.news_saved += len(news)
        return news, warnings

    def tell(self, *news: task_messages.News, flush: bool = False) -> None:
        """Add the bridge's own news, of a file that it places for the worker."""
        if not self.is_over:
            self._append(_OURS, news)
        if self.is_over:  # so the queue may have read the news for the last time
            raise PrioQError("That task has ended.")

    def _believed(self, news: task_messages.News) -> task_messages.News | None:
        if self.grant is not None:
            return self.grant.believed(news, self._announced)
        return news if isinstance(news, task_messages.Returned | task_messages.Warned) else None

    def _append(self, start: bytes, news: Sequence[task_messages.News | None]) -> None:
        with self._writing, open(self.files.news, "ab", buffering=0) as file:
            size, lines = file.tell(), [start + msgspec.json.encode(each) for each in news]
            try:
                if file.write(text := b"\n".join([*lines, b""])) < len(text):
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                if any(isinstance(each, task_messages.Placing) for each in news):
                    flush_file(file.fileno())
            except OSError:
                file.truncate(size)
                raise

    def save_picture(self, name: str, jpeg: bytes) -> list[str]:
        if (named := _PICTURE.fullmatch(name)) is None:
            return []
        path = Path(self._folder, name)
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            (partial := path.with_name(f".{self.tag}.jpg")).write_bytes(jpeg)
            partial.replace(path)
        if named[1] is None or int(named[1]) in self._pictured:
            return []
        from prioq_gui.recipes.media.thumbnails import black_frames_near

        # Only here are the frames of all the machines side by side.
        self._pictured.add(int(named[1]))
        return black_frames_near(self._folder, int(named[1]))
