"""The files through which an attempt outlives the queue process."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from prioq_gui.common.blocking_calls import BRIEF_SECONDS, BlockingCall
from prioq_gui.common.drives import is_connected
from prioq_gui.common.errors import PrioQError
from prioq_gui.common.files import remove_folder
from prioq_gui.home import Home
from prioq_gui.jobs import task_messages
from prioq_gui.jobs.records import Passenger
from prioq_gui.recipes.planning.snapshots import remove_litter

_FORMAT = "prioq1"
_FOLDER = "attempts"
_decoder = msgspec.json.Decoder(task_messages.News)


class Status(NamedTuple):
    pid: int
    secret: str
    exit_status: int | None


def attempts_folder(home: Home) -> Path:
    return home.data / _FOLDER


def log_file(home: Home, tag: str) -> str:
    return os.path.join(home.logs, f"{tag}.log")


class AttemptFiles:
    def __init__(self, home: Home, tag: str) -> None:
        # Text, since making and printing a `Path` costs more than using the file does.
        stem = os.path.join(home.data, _FOLDER, tag)
        self.status, self.order = f"{stem}.status", f"{stem}.order"
        self.news, self.give_way = f"{stem}.news", f"{stem}.yield"
        self.more = f"{stem}.more"
        self.grant, self.incoming = f"{stem}.grant", f"{stem}.incoming"  # of one on a worker
        self.log = log_file(home, tag)
        self._home = home
        self._news_read = 0

    def write_status(self, pid: int, secret: str) -> None:
        """Record the keeper's pid. The keeper adds the exit status as a second line."""
        with open(self.status, "wb", buffering=0) as file:
            file.write(f"{_FORMAT} {pid} {secret}\n".encode())

    def give_more(self, order: task_messages.TaskOrder) -> None:
        with contextlib.suppress(OSError):  # then the task gives up waiting, and leaves the frames
            Path(self.order).write_bytes(msgspec.json.encode(order))
            os.replace(self.order, self.more)

    def read_status(self) -> Status | None:
        try:
            _, pid, secret, *exit_status = Path(self.status).read_text(encoding="ascii").split()
            return Status(int(pid), secret, int(exit_status[0]) if exit_status else None)
        except (OSError, ValueError):
            return None

    def fresh_news(self) -> list[task_messages.News]:
        """What the task has written since the last call."""
        news, self._news_read = self._news_from(self._news_read)
        return news

    def _news_from(self, offset: int) -> tuple[list[task_messages.News], int]:
        news: list[task_messages.News] = []
        if not os.access(self.news, os.F_OK):  # as for most commands; it is quicker than an error
            return news, offset
        with contextlib.suppress(OSError), open(self.news, "rb") as file:
            file.seek(offset)
            for line in file:
                if line.endswith(b"\n"):
                    offset += len(line)
                    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                        news.append(_decoder.decode(line))
        return news, offset

    def announced(self) -> list[Passenger]:
        """The files that the attempt has placed, or was about to."""
        news = self._news_from(0)[0]
        kinds = task_messages.Placing, task_messages.Made
        return [each.passenger for each in news if isinstance(each, kinds)]

    def tidy_up(self, drives: Sequence[str] = ()) -> task_messages.Leftovers:
        """Remove a dead task's temporary files, and find what it placed but never reported."""
        scratch: list[str] = []
        placing: dict[str, task_messages.Placing] = {}
        for news in self._news_from(0)[0]:
            match news:
                case task_messages.Scratch(path) if self._may_remove(Path(path)):
                    scratch.append(path)
                case task_messages.Placing(passenger):
                    placing[passenger.path] = news
                case task_messages.Made(passenger):
                    placing.pop(passenger.path, None)

        def look() -> list[task_messages.Made] | None:
            remove_litter(scratch)
            placed = [news for news in placing.values() if _is_in_place(news.passenger)]
            is_sure = all(map(is_connected, drives))
            is_sure = is_sure and all(
                os.path.isdir(os.path.dirname(p)) for p in [*scratch, *placing]
            )
            return [task_messages.Made(n.passenger, n.time) for n in placed] if is_sure else None

        if not (scratch or placing):
            return task_messages.Leftovers()
        with contextlib.suppress(PrioQError):
            placed = BlockingCall(look, [*placing, *scratch][0], BRIEF_SECONDS).result()
            if placed is not None:
                return task_messages.Leftovers(placed)
        return task_messages.Leftovers([], [news.passenger for news in placing.values()], scratch)

    def _may_remove(self, path: Path) -> bool:
        # A recipe that names the wrong path by mistake must not cost anyone their work.
        hidden = path.name.startswith(".") and path.name != ".."
        return hidden or path.parent.is_relative_to(self._home.data / "jobs")

    def delete(self) -> None:
        """Delete all of them but the log. Call it once the attempt's end is saved."""
        for path in (self.order, self.news, self.give_way, self.more, self.status):
            with contextlib.suppress(OSError):
                os.unlink(path)
        with contextlib.suppress(OSError):
            os.unlink(self.grant)
            remove_folder(self.incoming)


def _is_in_place(passenger: Passenger) -> bool:
    try:
        return passenger.is_still(os.stat(passenger.path))
    except OSError:
        return False
