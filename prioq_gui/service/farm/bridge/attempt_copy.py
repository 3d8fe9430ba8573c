"""An attempt on a worker, as the bridge follows it: its files, copied to where they belong."""

import contextlib
import os
import re
import time
from pathlib import Path

import msgspec

from prioq_gui.engine.durable import flush_file
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.transfers import Transfer
from prioq_gui.service.attempts.files import AttemptFiles
from prioq_gui.service.farm.messages import AttemptControl, AttemptUpdate, StartAttempt

_PICTURE = re.compile(
    rf"{re.escape(task_messages.PICTURE_NAME)}|{task_messages.FRAME_PICTURES}/(-?\d+)\.jpg"
)


class AttemptCopy:
    def __init__(self, home: Home, send: StartAttempt) -> None:
        self.secret, self.tag, self.worker = send.secret, send.tag, send.worker
        self.is_fenced = send.fenced
        self.control = AttemptControl(is_late=send.request is None)
        self.address = ""  # of the worker, when its Dask task was pinned there
        self.since = time.monotonic()
        self.percent: float | None = None
        self.transfer: Transfer | None = None
        self._files = AttemptFiles(home, send.tag)
        self._folder = home.job_folder(send.job)
        self._pictured: set[int] = set()
        if send.request is None:
            self._catch_up()

    def _catch_up(self) -> None:
        with contextlib.suppress(OSError), open(self._files.news, "r+b") as file:
            saved = file.read()
            file.truncate(saved.rfind(b"\n") + 1)
            self.control.news_saved = saved.count(b"\n")
        with contextlib.suppress(OSError):
            self.control.log_saved = os.path.getsize(self._files.log)

    def save(self, update: AttemptUpdate) -> tuple[list[task_messages.News], list[str]]:
        """Write an update to disk, and return its fresh news and any warnings. Blocks."""
        control = self.control
        news = update.news[control.news_saved - update.news_start :]
        if log := update.log[control.log_saved - update.log_start :]:
            with contextlib.suppress(OSError), open(self._files.log, "ab") as file:
                file.write(log)
            control.log_saved += len(log)
        if not news:
            return [], []
        warnings = [text for each in update.pictures.items() for text in self._save_picture(*each)]
        try:
            with open(self._files.news, "ab") as file:
                file.write(msgspec.json.Encoder().encode_lines(news))
                if any(isinstance(each, task_messages.Placing) for each in news):
                    file.flush()
                    flush_file(file.fileno())
        except OSError:
            self._catch_up()
            raise
        control.news_saved += len(news)
        return news, warnings

    def _save_picture(self, name: str, jpeg: bytes) -> list[str]:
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
